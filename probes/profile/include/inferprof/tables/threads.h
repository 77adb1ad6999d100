/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Processes and threads", "")

IFP_SINGLE_ROW(run, IFP_ROW_RUN, ifp_run_row, "One row.", .max_rows = 1, .order = "rowid")
IFP_TEXT(ifp_run_row, version, "of the inferprof that recorded it")
IFP_TEXT(ifp_run_row, command, "the shell line", .is_command = true)
IFP_TEXT(ifp_run_row, launcher, "`mpirun` or `srun`; NULL when started directly")
IFP_TEXT(ifp_run_row, directory, "the working directory")
IFP_TEXT(ifp_run_row, started_at, "ISO 8601, UTC")
IFP_REAL(ifp_run_row, wall_s, "the run's length")
IFP_INTEGER(ifp_run_row, exit_code, "the program's; 128 + the signal, if one ended it")
IFP_INTEGER(ifp_run_row, complete, "0 if recording stopped before the program did, else 1",
            .maximum = 1)
IFP_TEXT(
    ifp_run_row, collector,
    "`perf_event`, `preload` or `proc`; `survey` from `machine`, and `collectives` from `coll`")
IFP_TEXT(ifp_run_row, collector_note, "why this collector, what it cannot see, and the remedy")
IFP_INTEGER(ifp_run_row, lost_events, "events that the kernel dropped")
IFP_INTEGER(ifp_run_row, origin_ns,
            "the start of the run on the real-time clock, in nanoseconds since 1970; in a job, on "
            "its first rank's clock")
IFP_REAL(ifp_run_row, cpu_s,
         "the kernel's own total of the program's CPU time, against which the threads' sum is "
         "[checked](collector.md#cpu-time); in a job, the ranks' sum",
         .is_positive = true)
IFP_INTEGER(ifp_run_row, running_processes,
            "processes of the program that still ran when it ended; in a job, the ranks' sum")
IFP_CHOICE(ifp_run_row, kind, run_kinds, "")
IFP_CHOICE(
    ifp_run_row, probes, probe_levels,
    "[how far](llama-cpp.md#levels) the probes saw into it; in a job, the least of the ranks")
IFP_TEXT(ifp_run_row, probes_note, "why no further, and what would give more")
IFP_REAL(ifp_run_row, whole_s,
         "in a [window](windows.md), the length of the whole run, while `wall_s` is the "
         "window's; else NULL",
         .is_positive = true)
IFP_REAL(ifp_run_row, from_s, "where the window begins; NULL at the start of the run",
         .is_positive = true)
IFP_TEXT(ifp_run_row, window_note, "how the window differs from the one that was asked for")
IFP_INTEGER(ifp_run_row, contexts_overlap,
            "1 in a window of a run in which one context ran inside another's phases, as a draft "
            "model does",
            .maximum = 1)
IFP_TABLE_END

IFP_TABLE(nodes, IFP_ROW_NODE, ifp_node_row, "", .max_rows = FEW_ROWS, .rows = ROWS_SHARED,
          .window = WINDOW_ALL)
IFP_ID(ifp_node_row, id, "")
IFP_TEXT(ifp_node_row, host, "the host name")
IFP_TEXT(ifp_node_row, system, "such as `Linux 6.1.0 x86_64`", .join = JOIN_FIRST)
IFP_TEXT(ifp_node_row, cpu_model, "the processor's name", .join = JOIN_FIRST)
IFP_TEXT(ifp_node_row, topology_xml, "the machine, as hwloc exports it", .join = JOIN_FIRST)
IFP_TEXT(ifp_node_row, allowed_cpus,
         "of the command when it started; with `--pid`, of its cpuset cgroup", .join = JOIN_CPUS)
IFP_REAL(ifp_node_row, cpu_quota, "the cgroup's quota in CPUs; NULL when there is none",
         .join = JOIN_MOST)
IFP_INTEGER(ifp_node_row, memory_bytes, "the node's memory", .join = JOIN_FIRST)
IFP_INTEGER(ifp_node_row, vector_bits,
            "the widest vectors that its CPUs offer: 512 with AVX-512, 256 with AVX2, else 128; "
            "NULL except on x86-64",
            .join = JOIN_FIRST)
IFP_TABLE_END

IFP_TABLE(processes, IFP_ROW_PROCESS, ifp_process_row, "", .max_rows = FEW_ROWS,
          .window = WINDOW_STRETCHES)
IFP_ID(ifp_process_row, id, "")
IFP_REFERENCE(ifp_process_row, node, IFP_ROW_NODE, "")
IFP_INTEGER(ifp_process_row, pid, "the operating system's number")
IFP_INTEGER(ifp_process_row, parent_pid, "its parent's")
IFP_TEXT(ifp_process_row, name, "its short name")
IFP_TEXT(ifp_process_row, command, "its shell line", .is_command = true)
IFP_REAL(ifp_process_row, start_s, "when it started", .moment = true)
IFP_REAL(ifp_process_row, end_s, "when it ended", .moment = true, .is_end = true)
IFP_INTEGER(ifp_process_row, rank,
            "the number of the rank that it belongs to; NULL outside a rank. It means nothing "
            "without `ranks`",
            .rank_number = true)
IFP_TEXT(ifp_process_row, model_file, "the GGUF file that the command names, without its folder")
IFP_INTEGER(ifp_process_row, asked_threads,
            "the command's `-t`; 0 without one, and NULL for a list of values")
IFP_INTEGER(ifp_process_row, asked_batch_threads, "its `-tb`, likewise")
IFP_INTEGER(ifp_process_row, micro_batch,
            "the most tokens in one pass: its `-ub`, or llama.cpp's default")
IFP_INTEGER(ifp_process_row, plain_cache,
            "0 if it asks for a KV cache that is quantized or shared, else 1", .maximum = 1)
IFP_CHOICE(ifp_process_row, offload, offloads,
           "`none` comes of `--device none`, and `remote` of `--rpc`")
IFP_TEXT(ifp_process_row, program, "`name`, made whole where Linux cut it")
IFP_CHOICE(ifp_process_row, tool, tools, "`llama` is any other of llama.cpp's that takes `-t`")
IFP_TABLE_END

IFP_TABLE(words, IFP_ROW_WORD, ifp_word_row,
          "The saved command lines in parts, each of one meaning. An option and its value are one "
          "row, as are `other` words side by side.",
          .max_rows = MANY_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_word_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_INTEGER(ifp_word_row, is_own,
            "1 for the process's line; 0 for the run's, which goes with the first process",
            .key = true, .maximum = 1)
IFP_INTEGER(ifp_word_row, position, "in the line, from 0", .key = true)
IFP_TEXT(ifp_word_row, spelling, "as the line has it", .required = true, .is_command = true)
IFP_CHOICE(ifp_word_row, role, word_roles, "")
IFP_TEXT(ifp_word_row, name, "of the option, variable or program; else empty", .required = true,
         .is_command = true)
IFP_TEXT(ifp_word_row, value, "without quotes; may be empty", .required = true, .is_command = true)
IFP_INTEGER(ifp_word_row, is_joined, "1 for `NAME=VALUE`", .maximum = 1)
IFP_TEXT(ifp_word_row, cpus, "that an option pins threads to")
IFP_INTEGER(ifp_word_row, sets_mask, "1 if it names taskset, numactl or likwid-pin", .maximum = 1)
IFP_INTEGER(ifp_word_row, sets_policy,
            "1 for a numactl that sets a memory policy, without `--balancing`", .maximum = 1)
IFP_TABLE_END

IFP_PROBE(ifp_ranks_probe)
IFP_TABLE(ranks, IFP_ROW_RANK, ifp_rank_row,
          "The ranks of a job, in rising order. A rank's own file has one row, and a run without a "
          "launcher none. A rank that left no profile has no row.",
          .max_rows = FEW_ROWS, .window = WINDOW_STRETCHES)
IFP_ID(ifp_rank_row, id, "")
IFP_INTEGER(ifp_rank_row, rank, "its number in the job", .required = true, .maximum = FEW_ROWS,
            .rank_number = true)
IFP_INTEGER(ifp_rank_row, rank_count, "how many the job has", .maximum = FEW_ROWS)
IFP_REFERENCE(ifp_rank_row, node, IFP_ROW_NODE, "")
IFP_REFERENCE(ifp_rank_row, process, IFP_ROW_PROCESS, "its first process")
IFP_REAL(ifp_rank_row, start_s, "when its recording began", .moment = true)
IFP_REAL(ifp_rank_row, wall_s, "the length of that", .is_length = true)
IFP_INTEGER(ifp_rank_row, exit_code, "as in `run`")
IFP_INTEGER(ifp_rank_row, complete, "as in `run`", .maximum = 1)
IFP_TEXT(ifp_rank_row, clock, "what aligned it with the others: `measured` or `real-time`")
IFP_REAL(
    ifp_rank_row, clock_offset_s,
    "its host's real-time clock less rank 0's, if measured. The only number that may be negative",
    .is_signed = true)
IFP_REAL(ifp_rank_row, clock_error_s, "the most by which that may be wrong")
IFP_TEXT(ifp_rank_row, allowed_cpus, "its mask when it started")
IFP_TEXT(ifp_rank_row, job, "the same text in all ranks of one launch")
IFP_TABLE_END

IFP_TABLE(
    transfers, IFP_ROW_TRANSFER, ifp_transfer_row,
    "What each rank moved over MPI in `batched-bench` and `perplexity` ([Clusters](clusters.md)).",
    .max_rows = FEW_ROWS, .window = WINDOW_EVENTS)
IFP_ID(ifp_transfer_row, id, "")
IFP_INTEGER(
    ifp_transfer_row, rank,
    "its number in the job, as in `ranks.rank`. That rank may have no row, if its profile was lost",
    .required = true, .maximum = MAX_INDEX)
IFP_TEXT(ifp_transfer_row, purpose, "`model`, `text`, `work` or `profile`", .required = true)
IFP_TEXT(ifp_transfer_row, algorithm, "of a broadcast; unknown for plain messages")
IFP_REAL(ifp_transfer_row, start_s, "when the first byte moved", .moment = true)
IFP_REAL(ifp_transfer_row, time_s,
         "in MPI calls that moved something, on the rank's MPI helper. The engine does not wait "
         "for `work` to be sent")
IFP_INTEGER(ifp_transfer_row, bytes_sent,
            "with what a broadcast passes on, except inside the library's own `MPI_Bcast`")
IFP_INTEGER(ifp_transfer_row, bytes_received, "without MPI's headers")
IFP_INTEGER(ifp_transfer_row, messages, "sent or received")
IFP_TABLE_END

IFP_TABLE(settings, IFP_ROW_SETTING, ifp_setting_row,
          "Loaded by process, then in the order written.", .max_rows = MANY_ROWS,
          .order = "process, rowid", .window = WINDOW_ALL)
IFP_REFERENCE(ifp_setting_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_setting_row, scope, "`environment` (an allow-list of variables), `model` or `engine`",
         .key = true)
IFP_TEXT(ifp_setting_row, key, "the setting's name", .key = true)
IFP_TEXT(ifp_setting_row, value, "its value, as text")
IFP_TABLE_END

IFP_TABLE(threads, IFP_ROW_THREAD, ifp_thread_row, "", .max_rows = FEW_ROWS,
          .window = WINDOW_TOTALS, .is_sparse = true)
IFP_ID(ifp_thread_row, id, "")
IFP_REFERENCE(ifp_thread_row, process, IFP_ROW_PROCESS, "")
IFP_INTEGER(ifp_thread_row, tid, "the operating system's number")
IFP_TEXT(ifp_thread_row, name, "its short name")
IFP_REAL(ifp_thread_row, start_s, "when it started", .moment = true)
IFP_REAL(ifp_thread_row, end_s, "when it ended", .moment = true, .is_end = true)
IFP_REAL(ifp_thread_row, cpu_s, "time on a CPU, spinning included", .is_total = true)
IFP_REAL(ifp_thread_row, runqueue_s, "time ready to run, without a CPU", .is_total = true)
IFP_REAL(ifp_thread_row, max_same_cpu_s,
         "the longest stretch of wall time without a move to another CPU", .is_of_all = true)
IFP_INTEGER(ifp_thread_row, migrations, "moves to another CPU", .is_total = true)
IFP_INTEGER(ifp_thread_row, preemptions, "times that it lost its CPU while ready to run",
            .is_total = true)
IFP_TEXT(ifp_thread_row, allowed_cpus, "the mask that it ran under longest")
IFP_TABLE_END

IFP_TABLE(thread_cpus, IFP_ROW_THREAD_CPU, ifp_thread_cpu_row, "", .max_rows = MANY_ROWS,
          .window = WINDOW_TOTALS)
IFP_REFERENCE(ifp_thread_cpu_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_INTEGER(ifp_thread_cpu_row, cpu, "", .key = true, .maximum = MAX_INDEX)
IFP_REAL(ifp_thread_cpu_row, time_s, "the thread's time on that CPU", .is_total = true)
IFP_TABLE_END

IFP_TABLE(slices, IFP_ROW_SLICE, ifp_slice_row,
          "Stretches of each thread's life. A longer run gets longer slices.",
          .max_rows = MANY_ROWS, .window = WINDOW_STRETCHES)
IFP_REFERENCE(ifp_slice_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_REAL(ifp_slice_row, start_s, "when the slice began", .key = true, .moment = true)
IFP_REAL(ifp_slice_row, end_s, "when it ended", .required = true, .moment = true, .is_end = true)
IFP_INTEGER(ifp_slice_row, cpu, "where the thread ran most", .maximum = MAX_INDEX)
IFP_REAL(ifp_slice_row, cpu_s, "time on a CPU, spinning included", .is_total = true)
IFP_REAL(ifp_slice_row, spin_s, "the part of `cpu_s` spent spinning, estimated from samples",
         .is_total = true)
IFP_REAL(ifp_slice_row, runqueue_s, "time ready to run, without a CPU", .is_total = true)
IFP_TABLE_END

IFP_PROBE(ifp_capture_probe)
IFP_TABLE(speeds, IFP_ROW_SPEED, ifp_speed_row, "Speeds that the program printed itself.",
          .max_rows = FEW_ROWS, .window = WINDOW_EVENTS)
IFP_ID(ifp_speed_row, id, "")
IFP_TEXT(ifp_speed_row, phase,
         "`load`, `prefill`, `decode`, or `mixed` for one figure over prefill and decode",
         .required = true)
IFP_TEXT(ifp_speed_row, label, "the program's own name for it, such as `tg128`")
IFP_TEXT(ifp_speed_row, source, "whose layout it is, such as `llama-bench`")
IFP_INTEGER(ifp_speed_row, tokens, "that it counted")
IFP_REAL(ifp_speed_row, time_s, "that they took")
IFP_REAL(ifp_speed_row, tokens_per_s, "the speed")
IFP_INTEGER(ifp_speed_row, rank,
            "the number of the rank that printed it; it means nothing without `ranks`",
            .rank_number = true)
IFP_CHOICE(ifp_speed_row, role, roles, "")
IFP_INTEGER(ifp_speed_row, is_benchmark, "1 for a row of a benchmark's table, 0 for a request",
            .maximum = 1)
IFP_INTEGER(ifp_speed_row, depth, "positions in the KV cache before the first generated token")
IFP_INTEGER(ifp_speed_row, sequences, "that were decoded together")
IFP_REAL(ifp_speed_row, at_s, "when it was printed", .moment = true)
IFP_TABLE_END

/* It fills `settings`, but only once the probe above has counted the speeds. */
IFP_PROBE(ifp_model_probe)

IFP_PROBE(ifp_paging_probe)
IFP_TABLE(faults, IFP_ROW_FAULT, ifp_fault_row,
          "A stretch of a process's life. Readings without faults are joined into one row, and a "
          "longer run gets longer rows.",
          .max_rows = MANY_ROWS, .window = WINDOW_STRETCHES)
IFP_REFERENCE(ifp_fault_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_REAL(ifp_fault_row, start_s, "", .key = true, .moment = true)
IFP_REAL(ifp_fault_row, end_s, "when it was read", .required = true, .moment = true, .is_end = true)
IFP_INTEGER(ifp_fault_row, major_faults, "page faults that waited for a disk or for swap",
            .required = true, .is_total = true)
IFP_INTEGER(ifp_fault_row, swap_bytes,
            "the process's memory in swap at the end; read only where there were faults",
            .is_of_all = true)
IFP_TABLE_END

IFP_TABLE(pages, IFP_ROW_PAGE, ifp_page_row,
          "Where a process's mappings of 32 MiB or more lay, from a sample of 512 pages of each "
          "kind. Only on machines with several NUMA nodes. If the sample was refused, `omissions` "
          "has the reason.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_page_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_page_row, kind, "`model file` or `anonymous`", .key = true)
IFP_INTEGER(ifp_page_row, numa_node, "the operating system's number", .key = true,
            .maximum = MAX_INDEX)
IFP_INTEGER(ifp_page_row, sampled_pages, "how many were found on this node", .required = true)
IFP_INTEGER(ifp_page_row, bytes, "what they stand for", .required = true)
IFP_REAL(ifp_page_row, at_s, "when the sample was taken", .moment = true)
IFP_TABLE_END
