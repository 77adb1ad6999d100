/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Probes",
            "A team of threads works in **steps**: each thread works, then waits at a barrier. One "
            "thread's part in one step is a **span**. A **pass** runs the model once, for one or "
            "more tokens, and a **phase** holds passes. With `--no-probes`, `kernels` and `spans` "
            "are empty, and `passes.work_s` and `passes.wait_s` are NULL.")

IFP_PROBE(ifp_spans_probe)
IFP_TABLE(workers, IFP_ROW_WORKER, ifp_worker_row, "The threads that belong to a team.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_worker_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_INTEGER(ifp_worker_row, member, "its OpenMP thread number", .required = true,
            .maximum = MAX_INDEX)
IFP_TEXT(
    ifp_worker_row, requested_cpus,
    "its OpenMP place, or the CPUs that its replica gave it; NULL when no binding was asked for")
IFP_INTEGER(ifp_worker_row, replica, "as in `phases`", .maximum = MAX_INDEX)
IFP_TABLE_END

IFP_TABLE(phases, IFP_ROW_PHASE, ifp_phase_row,
          "A phase that was open when the program died ends at its last span or pass. Each replica "
          "has phases of its own. The time that it waits for the others is a phase named `idle`, "
          "in the same section.",
          .max_rows = FEW_ROWS, .window = WINDOW_TOTALS, .is_sparse = true)
IFP_ID(ifp_phase_row, id, "")
IFP_REFERENCE(ifp_phase_row, process, IFP_ROW_PROCESS, "")
IFP_TEXT(ifp_phase_row, name, "`load`, `prefill`, `decode`, ...; up to 199 bytes", .required = true)
IFP_REAL(ifp_phase_row, start_s, "when it began", .moment = true)
IFP_REAL(ifp_phase_row, time_s, "its length", .is_total = true)
IFP_INTEGER(ifp_phase_row, tokens, "of all its passes", .is_total = true)
IFP_INTEGER(ifp_phase_row, passes, "all of them, kept in `passes` or not", .is_total = true)
IFP_TEXT(ifp_phase_row, section,
         "the row of a benchmark's table that it belongs to, such as `pp512`; else NULL")
IFP_INTEGER(ifp_phase_row, replica,
            "its replica's number in the whole job, from 0; NULL in a run of only one",
            .maximum = MAX_INDEX)
IFP_CHOICE(ifp_phase_row, role, roles, "")
IFP_INTEGER(ifp_phase_row, prompt_tokens, "of each sequence in that row of a benchmark")
IFP_INTEGER(ifp_phase_row, generated_tokens, "likewise")
IFP_REAL(ifp_phase_row, gaps_s,
         "in a phase that gathers all later ones of its name, the time between them, "
         "which is no part of `time_s`; else NULL")
IFP_INTEGER(ifp_phase_row, sequences, "summed over its passes; NULL unless each of them has it",
            .is_total = true)
IFP_INTEGER(ifp_phase_row, decoded_tokens, "its passes' `decoded_tokens`, likewise",
            .is_total = true)
IFP_REAL(ifp_phase_row, unfinished_s,
         "while it is being recorded, the part of `time_s` since its last pass ended, whose tokens "
         "are still to come; else NULL")
IFP_TABLE_END

IFP_TABLE(kernels, IFP_ROW_KERNEL, ifp_kernel_row,
          "Totals of all spans, however long the run. If the program was killed, its last step may "
          "be missing from some threads. If the recorder was killed, the rows of the last phases "
          "may lag behind `phases`, each thread's by a different amount.",
          .max_rows = MANY_ROWS, .window = WINDOW_TOTALS, .sums_layers = true)
IFP_REFERENCE(ifp_kernel_row, phase, IFP_ROW_PHASE, "", .key = true)
IFP_REFERENCE(ifp_kernel_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_TEXT(ifp_kernel_row, kernel, "its name", .key = true)
IFP_LAYER(ifp_kernel_row, layer, "-1 outside the layers", .key = true, .maximum = MAX_INDEX)
IFP_INTEGER(ifp_kernel_row, serial,
            "1 if only the team's first thread had work in every one of these steps", .maximum = 1)
IFP_INTEGER(ifp_kernel_row, calls, "steps; the same for every thread of the team", .is_total = true)
IFP_REAL(ifp_kernel_row, work_s, "wall time until arrival at the barrier", .is_total = true)
IFP_REAL(ifp_kernel_row, wait_s,
         "wall time at the barrier; NULL if barriers were not seen, and `work_s` then includes it",
         .is_total = true)
IFP_REAL(ifp_kernel_row, spin_s, "the part of `wait_s` spent on a CPU; NULL in ggml's teams",
         .is_total = true)
IFP_REAL(ifp_kernel_row, longest_s,
         "summed over the team's rows: the sum over steps of the longest work in each. One row "
         "means nothing alone. NULL if the recorder was killed during the phase or soon after",
         .is_total = true)
IFP_INTEGER(ifp_kernel_row, last_arrivals, "steps in which this thread reached the barrier last",
            .is_total = true)
IFP_INTEGER(ifp_kernel_row, bytes, "of weights and KV cache that this thread had to read",
            .is_total = true)
IFP_INTEGER(ifp_kernel_row, ops, "arithmetic operations; a multiply-add counts as two",
            .is_total = true)
IFP_TABLE_END

IFP_TABLE(operators, IFP_ROW_OPERATOR, ifp_operator_row,
          "The steps of [ggml's graphs](llama-cpp.md), for the whole team. Nodes that ggml runs as "
          "one step count under the one that reads the most.",
          .max_rows = MANY_ROWS, .window = WINDOW_TOTALS, .sums_layers = true)
IFP_REFERENCE(ifp_operator_row, phase, IFP_ROW_PHASE, "", .key = true)
IFP_TEXT(ifp_operator_row, name, "ggml's own, such as `MUL_MAT`", .key = true)
IFP_TEXT(ifp_operator_row, kernel, "that it belongs to", .key = true)
IFP_TEXT(ifp_operator_row, tensor_type,
         "of the weights or cache that it reads, else of its result; empty if there are several",
         .key = true)
IFP_TEXT(ifp_operator_row, weight, "`ffn_down` for `blk.7.ffn_down.weight`; empty if none is known",
         .key = true)
IFP_LAYER(ifp_operator_row, layer, "-1 outside the layers", .key = true, .maximum = MAX_INDEX)
IFP_CHOICE(ifp_operator_row, arithmetic, arithmetics, "as in `kernel_kinds`")
IFP_INTEGER(ifp_operator_row, calls, "steps", .is_total = true)
IFP_REAL(ifp_operator_row, time_s, "the team's mean time, working and waiting", .is_total = true)
IFP_REAL(ifp_operator_row, wait_s, "the part of that spent at barriers", .is_total = true)
IFP_INTEGER(ifp_operator_row, bytes, "as in `kernels`, of all threads together", .is_total = true)
IFP_INTEGER(ifp_operator_row, ops, "likewise", .is_total = true)
IFP_TABLE_END

IFP_TABLE(routing, IFP_ROW_ROUTING, ifp_routing_row,
          "How a layer's tokens spread over its experts. Which experts they chose is not kept.",
          .max_rows = MANY_ROWS)
IFP_REFERENCE(ifp_routing_row, phase, IFP_ROW_PHASE, "", .key = true)
IFP_INTEGER(ifp_routing_row, layer, "from 0", .key = true, .maximum = MAX_INDEX)
IFP_INTEGER(ifp_routing_row, experts, "that the layer has, without shared ones")
IFP_INTEGER(ifp_routing_row, passes, "in which any token reached them")
IFP_INTEGER(ifp_routing_row, tokens, "that reached them")
IFP_INTEGER(ifp_routing_row, choices, "of an expert by a token")
IFP_INTEGER(ifp_routing_row, reads, "the distinct experts of each pass, summed over the passes")
IFP_INTEGER(ifp_routing_row, experts_chosen, "at least once")
IFP_INTEGER(ifp_routing_row, busiest_choices, "of the expert that was chosen most")
IFP_REAL(ifp_routing_row, effective_experts,
         "e to the entropy of the experts' shares of the choices: so many, chosen equally often, "
         "would be as spread",
         .maximum = MAX_INDEX)
IFP_TABLE_END

IFP_TABLE(kernel_kinds, IFP_ROW_KERNEL_KIND, ifp_kernel_kind_row,
          "What each kernel of a process is.", .max_rows = MANY_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_kernel_kind_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_kernel_kind_row, kernel, "its name", .key = true)
IFP_CHOICE(ifp_kernel_kind_row, family, families, "")
IFP_CHOICE(ifp_kernel_kind_row, arithmetic, arithmetics,
           "the peak that its operations are judged against")
IFP_CHOICE(ifp_kernel_kind_row, device, devices, "")
IFP_TABLE_END

IFP_TABLE(replica_gpus, IFP_ROW_REPLICA_GPU, ifp_replica_gpu_row,
          "The GPU on which each replica of our engine ran.", .max_rows = FEW_ROWS,
          .window = WINDOW_ALL)
IFP_REFERENCE(ifp_replica_gpu_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_INTEGER(ifp_replica_gpu_row, replica, "0 in a run of only one", .key = true)
IFP_INTEGER(ifp_replica_gpu_row, number, "as the process counts its GPUs")
IFP_TEXT(ifp_replica_gpu_row, bus_id, "its PCI address", .required = true)
IFP_TEXT(ifp_replica_gpu_row, name, "its model", .required = true)
IFP_REAL(ifp_replica_gpu_row, bytes_per_s, "its read bandwidth, as that replica measured it",
         .maximum = MAX_RATE, .is_positive = true)
IFP_TABLE_END

IFP_TABLE(passes, IFP_ROW_PASS, ifp_pass_row,
          "Of a long phase, only [some](windows.md#what-a-long-run-keeps): its first, latest and "
          "slowest, "
          "and an even sample.",
          .max_rows = MANY_ROWS, .window = WINDOW_EVENTS)
IFP_REFERENCE(ifp_pass_row, phase, IFP_ROW_PHASE, "", .key = true)
IFP_INTEGER(ifp_pass_row, number, "from 0 within the phase", .key = true)
IFP_INTEGER(ifp_pass_row, tokens, "that it handled")
IFP_REAL(ifp_pass_row, start_s, "the end of the pass before, or the start of the phase",
         .moment = true)
IFP_REAL(ifp_pass_row, time_s, "its length", .is_length = true)
IFP_REAL(ifp_pass_row, work_s, "the team's mean time working")
IFP_REAL(ifp_pass_row, wait_s, "the team's mean time at barriers")
IFP_INTEGER(ifp_pass_row, sequences, "that its tokens belong to, where the probe can tell")
IFP_INTEGER(ifp_pass_row, decoded_tokens,
            "those of its tokens that are a sequence's only one, as in decoding; likewise")
IFP_TABLE_END

IFP_TABLE(latencies, IFP_ROW_LATENCY, ifp_latency_row,
          "A histogram of the length of every pass. Bins are at most 0.8% wide, and empty ones "
          "have no row.",
          .max_rows = MANY_ROWS, .window = WINDOW_TOTALS, .is_sparse = true)
IFP_REFERENCE(ifp_latency_row, phase, IFP_ROW_PHASE, "", .key = true)
IFP_REAL(ifp_latency_row, low_s, "the bin's lower edge", .key = true)
IFP_REAL(ifp_latency_row, high_s, "its upper edge", .required = true)
IFP_INTEGER(ifp_latency_row, passes, "how many fell in it", .required = true, .is_total = true)
IFP_TABLE_END

IFP_TABLE(spans, IFP_ROW_SPAN, ifp_span_row,
          "The timeline: the first passes of each phase, whole. It is written when the program has "
          "ended. It has no key, and is loaded by phase, thread and start.",
          .max_rows = MANY_ROWS, .order = "phase, thread, start_s, rowid", .window = WINDOW_EVENTS)
IFP_REFERENCE(ifp_span_row, phase, IFP_ROW_PHASE, "")
IFP_REFERENCE(ifp_span_row, thread, IFP_ROW_THREAD, "")
IFP_INTEGER(ifp_span_row, pass, "the pass's number; NULL after the phase's last finished pass")
IFP_TEXT(ifp_span_row, kernel, "its name", .required = true)
IFP_LAYER(ifp_span_row, layer, "-1 outside the layers", .maximum = MAX_INDEX)
IFP_REAL(ifp_span_row, start_s, "when the work began", .required = true, .moment = true)
IFP_REAL(ifp_span_row, work_s, "until arrival at the barrier")
IFP_REAL(ifp_span_row, wait_s, "at the barrier")
IFP_INTEGER(ifp_span_row, bytes, "as in `kernels`")
IFP_INTEGER(ifp_span_row, ops, "as in `kernels`")
IFP_TABLE_END

IFP_TABLE(omissions, IFP_ROW_OMISSION, ifp_omission_row,
          "What was left out. A subject of which nothing was left out has no row.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_omission_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_omission_row, subject,
         "a table's name, `layers` for kernels that a merge summed, `cut layers` for those that a "
         "window did, or `probes` for a probe whose "
         "memory could not be read",
         .key = true)
IFP_INTEGER(ifp_omission_row, kept,
            "rows kept; for `kernels`, steps. In a window, of the whole run")
IFP_INTEGER(ifp_omission_row, dropped, "likewise, left out")
IFP_TEXT(ifp_omission_row, rule, "a sentence that says which were kept")
IFP_TABLE_END
