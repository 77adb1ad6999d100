/* Part of the list in tables.h, which explains these macros. */
IFP_SUBJECT("Tuning", "")

IFP_TABLE(candidates, IFP_ROW_CANDIDATE, ifp_candidate_row,
          "A launch that `tune` planned. Row 0 is the baseline.", .max_rows = FEW_ROWS,
          .rows = ROWS_OF_RUNS)
IFP_ID(ifp_candidate_row, id, "")
IFP_TEXT(ifp_candidate_row, name, "unique in the profile", .required = true, .is_command = true)
IFP_INTEGER(ifp_candidate_row, threads, "how many it asks for")
IFP_TEXT(ifp_candidate_row, cpus,
         "one for each thread, in their order, between commas; NULL when unpinned")
IFP_TEXT(ifp_candidate_row, memory, "`interleave` or `bind`; NULL for the default policy")
IFP_TEXT(ifp_candidate_row, numa_nodes, "the nodes of that policy")
IFP_TEXT(ifp_candidate_row, wait, "`active` or `passive`; NULL for the default policy")
IFP_TEXT(ifp_candidate_row, state,
         "`untried`, `kept`, `dropped`, `failed`, `misplaced` or `unavailable`")
IFP_TEXT(ifp_candidate_row, reason, "why it failed, was misplaced or is unavailable")
IFP_TEXT(ifp_candidate_row, shell, "its launch line for a shell", .is_command = true)
IFP_TEXT(ifp_candidate_row, llama, "for llama.cpp", .is_command = true)
IFP_TEXT(ifp_candidate_row, likwid_pin, "for likwid-pin", .is_command = true)
IFP_TEXT(ifp_candidate_row, srun, "for Slurm", .is_command = true)
IFP_INTEGER(ifp_candidate_row, replicas, "how many divide the threads and CPUs among them")
IFP_TEXT(ifp_candidate_row, settings,
         "its value of each `--vary`, as a shell's words `NAME=VALUE`; NULL without that option",
         .is_command = true)
IFP_TABLE_END

IFP_TABLE(trials, IFP_ROW_TRIAL, ifp_trial_row, "One run of a candidate.", .max_rows = FEW_ROWS,
          .rows = ROWS_OF_RUNS)
IFP_ID(ifp_trial_row, id, "")
IFP_REFERENCE(ifp_trial_row, candidate, IFP_ROW_CANDIDATE, "what ran")
IFP_LINK(ifp_trial_row, rival, IFP_ROW_CANDIDATE,
         "in the proof, the candidate that this pair sets against the baseline; -1 in the search")
IFP_REAL(ifp_trial_row, start_s, "from the start of the tuning", .moment = true)
IFP_REAL(ifp_trial_row, wall_s, "until it ended, or was ended")
IFP_TEXT(ifp_trial_row, outcome, "`finished`, `failed`, `cut off` or `stopped`", .required = true)
IFP_TEXT(ifp_trial_row, reason, "why it did not finish")
IFP_REAL(ifp_trial_row, score, "for choice 0", .maximum = INT64_MAX)
IFP_REAL(ifp_trial_row, prefill_score, "for choice 1", .maximum = INT64_MAX)
IFP_INTEGER(
    ifp_trial_row, placed,
    "1 if its threads were where they should be, 0 if not, NULL if too little work was seen",
    .maximum = 1)
IFP_TEXT(ifp_trial_row, placement, "what was seen of them")
IFP_TABLE_END

IFP_TABLE(choices, IFP_ROW_CHOICE, ifp_choice_row,
          "What `tune` concluded. Row 0 is for the main score, and row 1 for prefill where that is "
          "another.",
          .max_rows = FEW_ROWS, .rows = ROWS_OF_RUNS)
IFP_ID(ifp_choice_row, id, "")
IFP_TEXT(ifp_choice_row, goal,
         "`decode`, `prefill`, `mixed`, `metric`, `wall`, `throughput` or `goodput`",
         .required = true)
IFP_INTEGER(ifp_choice_row, lower_is_better, "1 or 0", .maximum = 1)
IFP_LINK(ifp_choice_row, challenger, IFP_ROW_CANDIDATE, "the search's winner; -1 if there is none")
IFP_REFERENCE(ifp_choice_row, best, IFP_ROW_CANDIDATE, "the candidate to use")
IFP_TEXT(ifp_choice_row, verdict, "`better`, `no better`, `unproven` or `baseline failed`",
         .required = true)
IFP_INTEGER(ifp_choice_row, pairs, "of runs in the proof")
IFP_INTEGER(ifp_choice_row, cut_pairs,
            "those in which the baseline was cut off, and which count by wall time")
IFP_REAL(ifp_choice_row, speedup, "of the challenger over the baseline")
IFP_REAL(ifp_choice_row, low, "the interval's lower end")
IFP_REAL(ifp_choice_row, high, "its upper end")
IFP_REAL(ifp_choice_row, confidence, "of the interval, such as 0.99")
IFP_TEXT(ifp_choice_row, command,
         "a launch of the engine for both phases, where one placement serves both",
         .is_command = true)
IFP_TABLE_END
