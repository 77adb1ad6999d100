/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Requests",
            "A server's requests, as [`serve-bench`](serve-bench.md) or the server itself saw "
            "them. No prompt, answer, key or address is kept.")

IFP_TABLE(requests, IFP_ROW_REQUEST, ifp_request_row,
          "A request that both the client and the server saw has a row from each. The client's "
          "warm-up has none.",
          .max_rows = FEW_ROWS, .window = WINDOW_EVENTS)
IFP_ID(ifp_request_row, id, "")
IFP_LINK(ifp_request_row, process, IFP_ROW_PROCESS,
         "the server that showed it; -1 in the client's rows")
IFP_INTEGER(ifp_request_row, by_client, "1 if the client timed it, 0 if the server did",
            .required = true, .maximum = 1)
IFP_REAL(ifp_request_row, start_s, "when it was sent, or when the server first showed it",
         .required = true, .moment = true)
IFP_REAL(ifp_request_row, queue_s, "from then until the server began on its prompt")
IFP_REAL(ifp_request_row, ttft_s, "from `start_s` to its first token")
IFP_REAL(
    ifp_request_row, e2e_s,
    "from `start_s` to its last token, or to its failure; NULL if it still ran, or was not sent",
    .is_length = true)
IFP_REAL(ifp_request_row, max_gap_s, "its longest wait from one chunk of tokens to the next")
IFP_REAL(ifp_request_row, max_gap_start_s, "when that wait began", .moment = true)
IFP_INTEGER(ifp_request_row, prompt_tokens, "by the server's count, cached ones included",
            .maximum = INT32_MAX)
IFP_INTEGER(ifp_request_row, cached_tokens, "those of them that came from the prompt cache",
            .maximum = INT32_MAX)
IFP_INTEGER(ifp_request_row, output_tokens, "by the server's count", .maximum = INT32_MAX)
IFP_INTEGER(ifp_request_row, slot, "the server's slot or sequence that held it",
            .maximum = MAX_INDEX)
IFP_TEXT(ifp_request_row, error, "why it failed, in our own words; NULL if it did not")
IFP_TABLE_END

IFP_TABLE(serving, IFP_ROW_SERVING, ifp_serving_row,
          "The load that `serve-bench` sent, without its warm-up. There is one row at most.",
          .max_rows = 1, .rows = ROWS_OF_RUNS, .window = WINDOW_STRETCHES)
IFP_ID(ifp_serving_row, id, "")
IFP_REAL(ifp_serving_row, start_s, "when the load began", .required = true, .moment = true)
IFP_REAL(ifp_serving_row, end_s, "when its last request ended", .required = true, .moment = true,
         .is_end = true)
IFP_INTEGER(ifp_serving_row, is_chat, "1 for the chat endpoint, 0 for completions", .maximum = 1)
IFP_INTEGER(ifp_serving_row, num_prompts, "requests asked for")
IFP_INTEGER(ifp_serving_row, input_len, "tokens asked for in each prompt, after the prefix")
IFP_INTEGER(ifp_serving_row, prefix_len, "tokens with which all prompts begin")
IFP_INTEGER(ifp_serving_row, output_len, "tokens asked for in each answer")
IFP_INTEGER(ifp_serving_row, max_concurrency, "the limit on requests in flight")
IFP_REAL(ifp_serving_row, request_rate, "arrivals a second; NULL if all arrived at once")
IFP_REAL(ifp_serving_row, burstiness, "the shape of the gamma distribution of their gaps")
IFP_INTEGER(ifp_serving_row, seed, "of the prompts and arrivals")
IFP_REAL(ifp_serving_row, goodput_ttft_s, "`--goodput`'s limit on the time to first token")
IFP_REAL(ifp_serving_row, goodput_tpot_s, "on the time per output token")
IFP_REAL(ifp_serving_row, goodput_e2e_s, "on the whole request")
IFP_REAL(ifp_serving_row, peak_tokens_per_s,
         "the most output tokens that arrived in one whole second of the load", .is_of_all = true)
IFP_REAL(ifp_serving_row, client_cpu_s, "the CPU time that sending the load took",
         .is_of_all = true)
IFP_INTEGER(ifp_serving_row, interrupted, "1 if a signal ended the load early", .maximum = 1)
IFP_TABLE_END

IFP_TABLE(chunk_gaps, IFP_ROW_CHUNK_GAP, ifp_chunk_gap_row,
          "A histogram of the waits from one chunk of tokens to the next, in the client's "
          "completed requests. Bins are at most 0.8% wide, and empty ones have no row.",
          .max_rows = FEW_ROWS, .rows = ROWS_OF_RUNS, .window = WINDOW_ALL)
IFP_REAL(ifp_chunk_gap_row, low_s, "the bin's lower edge", .key = true)
IFP_INTEGER(ifp_chunk_gap_row, gaps, "how many fell in it", .required = true, .maximum = MAX_RATE)
IFP_REAL(ifp_chunk_gap_row, mean_s, "their mean", .required = true)
IFP_TABLE_END
