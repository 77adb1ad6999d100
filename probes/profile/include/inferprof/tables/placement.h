/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Memory placement",
            "Only on machines with several NUMA nodes, and for programs with kernel or operator "
            "probes ([method](numa.md)).")

IFP_TABLE(weight_reads, IFP_ROW_WEIGHT_READ, ifp_weight_read_row,
          "From which NUMA node each thread read weights. If the kernel "
          "refused to say, `omissions` has the reason.",
          .max_rows = MANY_ROWS, .window = WINDOW_TOTALS)
IFP_REFERENCE(ifp_weight_read_row, thread, IFP_ROW_THREAD, "", .key = true)
IFP_INTEGER(ifp_weight_read_row, team, "differs between the teams in which one thread worked",
            .key = true)
IFP_INTEGER(ifp_weight_read_row, cpu_numa_node, "on which the thread ran", .key = true,
            .maximum = MAX_INDEX)
IFP_INTEGER(ifp_weight_read_row, memory_numa_node, "that held the page", .key = true,
            .maximum = MAX_INDEX)
IFP_INTEGER(ifp_weight_read_row, mapped, "1 for pages of a mapped file, 0 for a copy", .key = true,
            .maximum = 1)
IFP_INTEGER(ifp_weight_read_row, samples, "how many reads were found so", .required = true,
            .is_total = true)
IFP_INTEGER(ifp_weight_read_row, bytes, "what they stand for", .required = true, .is_total = true)
IFP_TABLE_END

IFP_TABLE(memory_policies, IFP_ROW_MEMORY_POLICY, ifp_memory_policy_row,
          "What else placed a process's weights, as its first worker last saw it.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_memory_policy_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_memory_policy_row, policy,
         "`local`, which is the default, `bind`, `preferred` or `interleave`")
IFP_TEXT(ifp_memory_policy_row, numa_nodes, "that the policy names")
IFP_INTEGER(ifp_memory_policy_row, storage_bytes,
            "that the process had read from storage, rather than from the page cache")
IFP_INTEGER(ifp_memory_policy_row, exempt,
            "1 if the policy was set, even to `local`, and does not ask for NUMA balancing",
            .maximum = 1)
IFP_TABLE_END
