/*
 * The sections that follow a run's findings, in reading order: key, title, help and views. A view's
 * name here also declares it. This file has no guard: define IFP_SECTION, and include it.
 */
IFP_SECTION("checks", "Checks",
            "Whether the machine is set up for this work, and the run can be trusted.",
            ifp_add_checks)
IFP_SECTION("requests", "Requests", "How long a server's requests took, and what it did meanwhile.",
            ifp_add_serving, ifp_add_server, ifp_add_request_chart)
IFP_SECTION("tokens", "Tokens",
            "How fast the prompt was read (prefill) and the text was generated (decode).",
            ifp_add_phases, ifp_add_tokens, ifp_add_slow_passes, ifp_add_history)
IFP_SECTION("job", "Job", "How the ranks and replicas shared the work, and who waited for whom.",
            ifp_add_ranks, ifp_add_replicas, ifp_add_broadcast)
IFP_SECTION("limits", "Limits", "How near the run came to what this machine can read and compute.",
            ifp_add_roofline)
IFP_SECTION(
    "kernels", "Kernels",
    "Where the time goes. A kernel is one step of the model: the threads work on it, then wait "
    "for each other at a barrier.",
    ifp_add_kernels, ifp_add_operators, ifp_add_experts, ifp_add_team, ifp_add_layer_chart,
    ifp_add_timeline)
IFP_SECTION("gpus", "GPUs", "What the GPUs did, and where the threads that drove them ran.",
            ifp_add_gpus)
IFP_SECTION(
    "activity", "Active time",
    "What the threads did with their time. A thread that spins at a barrier looks active to the "
    "operating system, but does no work.",
    ifp_add_timeline_without_requests, ifp_add_activity, ifp_add_efficiency, ifp_add_thread_states)
IFP_SECTION("code", "Code", "Where samples found the threads while they were on a CPU.",
            ifp_add_flame_graph, ifp_add_functions, ifp_add_loops, ifp_add_call_chains,
            ifp_add_categories, ifp_add_thread_functions, ifp_add_modules)
IFP_SECTION("counters", "Counters", "What the CPU and the kernel counted.", ifp_add_counters,
            ifp_add_likwid, ifp_add_power)
IFP_SECTION("topology", "Topology",
            "How the run was launched, and its nodes, processes and threads.", ifp_add_run,
            ifp_add_thread_tree)
IFP_SECTION("affinity", "Affinity", "Where the threads were asked to run, and where they ran.",
            ifp_add_affinity, ifp_add_machine)
IFP_SECTION("memory", "Memory", "Whether the pages were in memory, and on which NUMA nodes.",
            ifp_add_memory)
IFP_SECTION("configuration", "Configuration",
            "The machines, the settings, and what the profile leaves out.", ifp_add_configuration)
#undef IFP_SECTION
