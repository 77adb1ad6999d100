/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("The system's settings, clocks and energy", "[Checks](checks.md) judges these.")

IFP_PROBE(ifp_system_probe)
IFP_TABLE(systems, IFP_ROW_SYSTEM, ifp_system_row, "How each node's Linux was set up.",
          .max_rows = FEW_ROWS, .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_system_row, node, IFP_ROW_NODE, "", .key = true)
IFP_TEXT(ifp_system_row, huge_pages,
         "when anonymous memory gets transparent huge pages: `always`, `madvise` or `never`",
         .join = JOIN_FIRST)
IFP_INTEGER(ifp_system_row, numa_balancing, "the sysctl `kernel.numa_balancing`",
            .maximum = MAX_INDEX, .join = JOIN_FIRST)
IFP_REAL(ifp_system_row, hint_faults_per_s,
         "the page faults that NUMA balancing caused in all programs, while the run was watched",
         .maximum = MAX_RATE, .join = JOIN_MOST)
IFP_INTEGER(ifp_system_row, swap_bytes, "the size of its swap space", .join = JOIN_FIRST)
IFP_INTEGER(ifp_system_row, swap_used_bytes, "the part in use at the start", .join = JOIN_FIRST)
IFP_INTEGER(ifp_system_row, available_bytes, "the memory that was available then",
            .join = JOIN_FIRST)
IFP_INTEGER(ifp_system_row, energy_readable,
            "1 if its energy counters could be read, 0 if that was refused, NULL if it has none",
            .maximum = 1, .join = JOIN_FIRST)
IFP_TABLE_END

IFP_TABLE(memory_slots, IFP_ROW_MEMORY_SLOT, ifp_memory_slot_row,
          "The slots for memory modules that the firmware lists, from udev's database.",
          .max_rows = FEW_ROWS, .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_memory_slot_row, node, IFP_ROW_NODE, "", .key = true)
IFP_INTEGER(ifp_memory_slot_row, slot, "its place in that list", .key = true, .maximum = MAX_INDEX)
IFP_INTEGER(ifp_memory_slot_row, channel,
            "the first slot of its memory channel; NULL if its label names none",
            .maximum = MAX_INDEX, .join = JOIN_FIRST)
IFP_INTEGER(ifp_memory_slot_row, bytes, "of its module; 0 if it is empty", .join = JOIN_FIRST)
IFP_TEXT(ifp_memory_slot_row, type, "such as `DDR5`; NULL for any that is no kind of DDR",
         .join = JOIN_FIRST)
IFP_INTEGER(ifp_memory_slot_row, rated_mt_per_s, "the module's own speed, in megatransfers",
            .maximum = MAX_INDEX, .join = JOIN_FIRST)
IFP_INTEGER(ifp_memory_slot_row, mt_per_s, "the speed at which it runs", .maximum = MAX_INDEX,
            .join = JOIN_FIRST)
IFP_TABLE_END

IFP_PROBE(ifp_huge_pages_probe)
IFP_TABLE(huge_pages, IFP_ROW_HUGE_PAGES, ifp_huge_pages_row,
          "The memory of a recording's largest process, when it was at or near its fullest. The "
          "two bounds are equal where its page tables were read.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_huge_pages_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_INTEGER(ifp_huge_pages_row, anonymous_bytes, "in memory, and of no file", .required = true)
IFP_INTEGER(ifp_huge_pages_row, file_bytes, "in memory, of mapped files and shared memory",
            .required = true)
IFP_INTEGER(ifp_huge_pages_row, least_huge_bytes, "at least so much of both was in huge pages",
            .required = true)
IFP_INTEGER(ifp_huge_pages_row, most_huge_bytes, "and at most so much", .required = true)
IFP_INTEGER(ifp_huge_pages_row, swap_bytes, "the most that it had in swap at any reading")
IFP_TABLE_END

IFP_PROBE(ifp_clocks_probe)
IFP_TABLE(cpu_clocks, IFP_ROW_CPU_CLOCK, ifp_cpu_clock_row,
          "The CPUs on which a thread was seen, where Linux sets their frequency (cpufreq). From "
          "`machine`, all that are allowed.",
          .max_rows = MANY_ROWS, .rows = ROWS_SHARED, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_cpu_clock_row, node, IFP_ROW_NODE, "", .key = true)
IFP_INTEGER(ifp_cpu_clock_row, cpu, "", .key = true, .maximum = MAX_INDEX)
IFP_TEXT(ifp_cpu_clock_row, driver, "such as `intel_pstate`", .join = JOIN_FIRST)
IFP_TEXT(ifp_cpu_clock_row, governor, "such as `performance`", .join = JOIN_FIRST)
IFP_TEXT(ifp_cpu_clock_row, preference, "between energy and performance, where the CPU takes one",
         .join = JOIN_FIRST)
IFP_REAL(ifp_cpu_clock_row, top_hz, "its highest frequency", .maximum = MAX_RATE,
         .join = JOIN_FIRST)
IFP_INTEGER(ifp_cpu_clock_row, readings, "of its frequency, each while a thread was busy on it",
            .join = JOIN_FIRST)
IFP_REAL(ifp_cpu_clock_row, mean_hz, "of those", .maximum = MAX_RATE, .join = JOIN_FIRST)
IFP_REAL(ifp_cpu_clock_row, least_hz, "the lowest", .maximum = MAX_RATE, .join = JOIN_FIRST)
IFP_TABLE_END

IFP_PROBE(ifp_energy_probe)
IFP_TABLE(energy_slices, IFP_ROW_ENERGY_SLICE, ifp_energy_slice_row,
          "The energy of a whole node's processors, whoever used them. A slice covers about a "
          "hundredth of the time since the start, and at the end of a complete recording one "
          "reading. In a job, each rank has its own of its node.",
          .max_rows = MANY_ROWS, .window = WINDOW_OVERLAPS)
IFP_REFERENCE(ifp_energy_slice_row, process, IFP_ROW_PROCESS, "the recording's first", .key = true)
IFP_REAL(ifp_energy_slice_row, start_s, "", .key = true, .moment = true)
IFP_REAL(ifp_energy_slice_row, end_s, "its last reading", .required = true, .moment = true,
         .is_end = true)
IFP_REAL(ifp_energy_slice_row, package_j, "joules of all the packages, cores included",
         .required = true, .maximum = MAX_RATE, .is_total = true)
IFP_REAL(ifp_energy_slice_row, memory_j, "joules of the memory modules, where those are counted",
         .maximum = MAX_RATE, .is_total = true)
IFP_TABLE_END
