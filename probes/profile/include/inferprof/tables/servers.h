/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Servers",
            "A server gives the model **batches**, each with tokens of one or more requests. "
            "[Servers](servers.md#how-requests-are-seen) says how requests are told from them.")

IFP_PROBE(ifp_servers_probe)
IFP_TABLE(servers, IFP_ROW_SERVER, ifp_server_row, "The processes that served requests.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_server_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_INTEGER(ifp_server_row, slots, "how many requests it can work on at once", .maximum = MAX_INDEX)
IFP_TABLE_END

IFP_TABLE(batches, IFP_ROW_BATCH, ifp_batch_row,
          "A batch with part of a prompt, or up to a second of batches that only decoded, for the "
          "same number of requests. The latest 200,000 rows are kept, so ids are not in the order "
          "of time.",
          .max_rows = FEW_ROWS, .window = WINDOW_EVENTS)
IFP_ID(ifp_batch_row, id, "")
IFP_REFERENCE(ifp_batch_row, process, IFP_ROW_PROCESS, "")
IFP_REAL(ifp_batch_row, start_s, "when the first began", .required = true, .moment = true)
IFP_REAL(ifp_batch_row, end_s, "when the last ended", .required = true, .moment = true,
         .is_end = true)
IFP_INTEGER(ifp_batch_row, batches, "how many there were", .required = true, .maximum = INT32_MAX)
IFP_REAL(ifp_batch_row, time_s, "in them, without the time between them", .required = true)
IFP_INTEGER(ifp_batch_row, decoding, "requests that got their next token from each",
            .required = true, .maximum = MAX_INDEX)
IFP_INTEGER(ifp_batch_row, prompts, "requests of whose prompt it read a part", .required = true,
            .maximum = MAX_INDEX)
IFP_INTEGER(ifp_batch_row, prompt_tokens, "in those parts", .required = true, .maximum = INT32_MAX)
IFP_REAL(ifp_batch_row, stall_s,
         "if prompts were read since a decoding request's last token: its wait for this one, the "
         "longest of any")
IFP_INTEGER(ifp_batch_row, stall_tokens, "of the prompts read during that wait",
            .maximum = INT32_MAX)
IFP_TABLE_END
