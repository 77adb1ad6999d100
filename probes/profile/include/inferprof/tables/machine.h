/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("The machine", "")

IFP_TABLE(facilities, IFP_ROW_FACILITY, ifp_facility_row,
          "Whether a means of measuring could be used.", .max_rows = FEW_ROWS, .rows = ROWS_SHARED,
          .window = WINDOW_ALL)
IFP_ID(ifp_facility_row, id, "")
IFP_TEXT(ifp_facility_row, name, "such as `likwid`", .required = true)
IFP_INTEGER(ifp_facility_row, available, "1 or 0", .maximum = 1)
IFP_TEXT(ifp_facility_row, detail, "what was found, or why it cannot be used")
IFP_TEXT(ifp_facility_row, remedy, "the least that would make it available")
IFP_TABLE_END

IFP_TABLE(ceilings, IFP_ROW_CEILING, ifp_ceiling_row,
          "A node's measured limits ([method](ceilings.md)). In a run's profile they come from the "
          "cache, or were measured after it. There they may be for more CPUs than the run had. "
          "Each kind has rows at several "
          "thread counts, with the threads spread over NUMA nodes and caches, one to a core until "
          "every core has one.",
          .max_rows = FEW_ROWS, .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_ceiling_row, id, "")
IFP_REFERENCE(ifp_ceiling_row, node, IFP_ROW_NODE, "")
IFP_TEXT(ifp_ceiling_row, kind, "`read`, `int8`, `float`, `bf16` or `barrier`", .required = true)
IFP_TEXT(ifp_ceiling_row, level, "of a read: `L1`, `L2`, `L3` or `memory`")
IFP_INTEGER(ifp_ceiling_row, cpu_numa_node,
            "the NUMA node that the threads were confined to; unknown for all",
            .maximum = MAX_INDEX)
IFP_INTEGER(ifp_ceiling_row, memory_numa_node, "likewise for their memory", .maximum = MAX_INDEX)
IFP_INTEGER(ifp_ceiling_row, threads, "how many worked at once", .required = true,
            .maximum = MAX_INDEX)
IFP_TEXT(ifp_ceiling_row, cpus, "that they were pinned to", .join = JOIN_FIRST)
IFP_TEXT(ifp_ceiling_row, isa, "the instruction set, such as `AVX-512 VNNI`; unknown for a barrier")
IFP_REAL(ifp_ceiling_row, value,
         "of all threads together: bytes/s, or operations/s with a multiply-add as 2; for a "
         "barrier, seconds. Up to 10¹⁸",
         .required = true, .maximum = MAX_RATE, .join = JOIN_FIRST)
IFP_TEXT(ifp_ceiling_row, source, "`inferprof`, or `likwid-bench` for the cross-check",
         .required = true)
IFP_TEXT(ifp_ceiling_row, measured_at, "ISO 8601, UTC", .join = JOIN_FIRST)
IFP_TEXT(ifp_ceiling_row, note, "why the true limit may be higher", .join = JOIN_FIRST)
IFP_INTEGER(ifp_ceiling_row, disturbed, "1 if other work took over a tenth of its CPUs' time",
            .maximum = 1, .join = JOIN_FIRST)
IFP_TABLE_END

IFP_PROBE(ifp_load_probe)
IFP_TABLE(node_loads, IFP_ROW_NODE_LOAD, ifp_node_load_row,
          "What held a node's programs back while the run was watched.", .max_rows = FEW_ROWS,
          .rows = ROWS_SHARED, .window = WINDOW_TOTALS)
IFP_REFERENCE(ifp_node_load_row, node, IFP_ROW_NODE, "", .key = true)
IFP_REAL(ifp_node_load_row, time_s,
         "the time that this row and the node's `cpu_loads` cover, from the start of the node's "
         "recording",
         .join = JOIN_MOST, .is_total = true)
IFP_REAL(ifp_node_load_row, recorder_s,
         "the CPU time of the recorder, and of its rank's MPI helper", .join = JOIN_SUM,
         .is_total = true)
IFP_INTEGER(ifp_node_load_row, periods,
            "the quota periods of the cgroup that was throttled most; unknown without a quota",
            .join = JOIN_MOST, .is_total = true)
IFP_INTEGER(ifp_node_load_row, throttled_periods, "those in which it used up its quota",
            .join = JOIN_MOST, .is_total = true)
IFP_REAL(ifp_node_load_row, throttled_s, "how long it was stopped, summed over the CPUs",
         .join = JOIN_MOST, .is_total = true)
IFP_TABLE_END

IFP_TABLE(cpu_loads, IFP_ROW_CPU_LOAD, ifp_cpu_load_row,
          "Each CPU's use by all programs, ours included, from `/proc/stat`.",
          .max_rows = MANY_ROWS, .rows = ROWS_SHARED, .window = WINDOW_TOTALS)
IFP_REFERENCE(ifp_cpu_load_row, node, IFP_ROW_NODE, "", .key = true)
IFP_INTEGER(ifp_cpu_load_row, cpu, "", .key = true, .maximum = MAX_INDEX)
IFP_REAL(ifp_cpu_load_row, busy_s, "in programs, the kernel and interrupts", .join = JOIN_MOST,
         .is_total = true)
IFP_REAL(ifp_cpu_load_row, steal_s, "what the hypervisor gave to other machines", .join = JOIN_MOST,
         .is_total = true)
IFP_TABLE_END

IFP_TABLE(neighbours, IFP_ROW_NEIGHBOUR, ifp_neighbour_row,
          "The five heaviest other processes on the run's CPUs. They are sought only while its "
          "threads wait for CPUs.",
          .max_rows = FEW_ROWS, .rows = ROWS_SHARED)
IFP_ID(ifp_neighbour_row, id, "")
IFP_REFERENCE(ifp_neighbour_row, node, IFP_ROW_NODE, "")
IFP_INTEGER(ifp_neighbour_row, pid, "the operating system's number")
IFP_TEXT(ifp_neighbour_row, name, "the system's short name, never the command line",
         .join = JOIN_FIRST)
IFP_REAL(ifp_neighbour_row, load, "the CPUs that it used, over a fraction of a second",
         .join = JOIN_MOST)
IFP_INTEGER(ifp_neighbour_row, cpu, "where its first thread last ran", .maximum = MAX_INDEX,
            .join = JOIN_FIRST)
IFP_TEXT(ifp_neighbour_row, allowed_cpus, "that thread's mask", .join = JOIN_FIRST)
IFP_TABLE_END

IFP_PROBE(ifp_gpus_probe)
IFP_TABLE(gpus, IFP_ROW_GPU, ifp_gpu_row,
          "Each GPU that NVML showed, whether or not the program used it.", .max_rows = FEW_ROWS,
          .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_ID(ifp_gpu_row, id, "")
IFP_REFERENCE(ifp_gpu_row, node, IFP_ROW_NODE, "")
IFP_TEXT(ifp_gpu_row, bus_id, "its PCI address as Linux writes it, such as `0000:3b:00.0`",
         .required = true)
IFP_INTEGER(ifp_gpu_row, number, "NVML's, as in `nvidia-smi`. CUDA may number the GPUs otherwise",
            .maximum = MAX_INDEX, .join = JOIN_FIRST)
IFP_TEXT(ifp_gpu_row, name, "the product's", .join = JOIN_FIRST)
IFP_INTEGER(ifp_gpu_row, numa_node, "the nearest", .maximum = MAX_INDEX, .join = JOIN_FIRST)
IFP_TEXT(ifp_gpu_row, cpus, "the nearest", .join = JOIN_CPUS)
IFP_INTEGER(ifp_gpu_row, memory_bytes, "installed", .join = JOIN_FIRST)
IFP_REAL(ifp_gpu_row, power_limit_w, "the limit in force", .join = JOIN_FIRST)
IFP_INTEGER(ifp_gpu_row, users_known,
            "1 if a recorded process that used it at a reading would be in `gpu_users`",
            .maximum = 1, .join = JOIN_LEAST)
IFP_TABLE_END

IFP_TABLE(gpu_slices, IFP_ROW_GPU_SLICE, ifp_gpu_slice_row,
          "A stretch of a whole GPU's time, whoever used it. A slice holds one reading at first, "
          "and later covers a hundredth of the time since the start, so a day's run has about 900 "
          "for each GPU.",
          .max_rows = MANY_ROWS, .rows = ROWS_SHARED, .window = WINDOW_MEANS)
IFP_REFERENCE(ifp_gpu_slice_row, gpu, IFP_ROW_GPU, "", .key = true)
IFP_REAL(ifp_gpu_slice_row, start_s, "", .key = true, .moment = true)
IFP_REAL(ifp_gpu_slice_row, end_s, "its last reading", .required = true, .moment = true,
         .join = JOIN_FIRST, .is_end = true)
IFP_REAL(ifp_gpu_slice_row, busy_pct, "of the time, a kernel was running", .maximum = 100,
         .join = JOIN_FIRST)
IFP_REAL(ifp_gpu_slice_row, memory_busy_pct,
         "of the time, the GPU's memory was being read or written", .maximum = 100,
         .join = JOIN_FIRST)
IFP_INTEGER(ifp_gpu_slice_row, used_bytes, "the most memory in use at a reading", .join = JOIN_MOST,
            .is_of_all = true)
IFP_REAL(ifp_gpu_slice_row, power_w, "the mean", .join = JOIN_FIRST)
IFP_TABLE_END

IFP_TABLE(gpu_users, IFP_ROW_GPU_USER, ifp_gpu_user_row, "", .max_rows = MANY_ROWS,
          .window = WINDOW_ALL)
IFP_REFERENCE(ifp_gpu_user_row, gpu, IFP_ROW_GPU, "", .key = true)
IFP_REFERENCE(ifp_gpu_user_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_gpu_user_row, evidence,
         "`nvml` if NVML listed the process; `device file` if it only had `/dev/nvidiaN` open",
         .required = true)
IFP_INTEGER(ifp_gpu_user_row, used_bytes, "the most of the GPU's memory that it held at a reading",
            .is_of_all = true)
IFP_TABLE_END
