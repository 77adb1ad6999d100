/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Disturbances", "The evidence for the causes of [slow tokens](slow-tokens.md).")

IFP_TABLE(disturbances, IFP_ROW_DISTURBANCE, ifp_disturbance_row,
          "Time that a thread lost, somewhere between two moments, in a program that reports "
          "passes. A long run keeps its first rows, its latest, and the heaviest of the others, so "
          "the ids are not in the order of time.",
          .max_rows = MANY_ROWS, .window = WINDOW_OVERLAPS)
IFP_ID(ifp_disturbance_row, id, "")
IFP_REFERENCE(ifp_disturbance_row, process, IFP_ROW_PROCESS, "")
IFP_LINK(ifp_disturbance_row, thread, IFP_ROW_THREAD, "-1 for the process as a whole")
IFP_CHOICE(ifp_disturbance_row, cause, causes, "")
IFP_REAL(ifp_disturbance_row, start_s,
         "the start of a wait that perf saw, or else about the reading before", .required = true,
         .moment = true)
IFP_REAL(ifp_disturbance_row, end_s, "the end of that wait, or else the reading that showed it",
         .required = true, .moment = true, .is_end = true)
IFP_REAL(ifp_disturbance_row, lost_s,
         "how much. For page faults it is the sleep and system time that came with them, and for "
         "the hypervisor a lower bound",
         .required = true)
IFP_INTEGER(ifp_disturbance_row, major_faults, "of page faults, those that waited for a disk")
IFP_INTEGER(ifp_disturbance_row, minor_faults, "the others")
IFP_REAL(ifp_disturbance_row, rival_load,
         "of a preemption, the CPUs used by the heaviest other process that was seen beside it")
IFP_INTEGER(ifp_disturbance_row, rival_pid, "its number; NULL if it is another user's")
IFP_TEXT(ifp_disturbance_row, rival_name, "its short name, likewise")
IFP_TABLE_END
