/* The settings of Linux that bear on inference. */
#include "views/checks/checks.h"

#include "facts/placement.h"

#define LEAST_BYTES 256e6 /* of a process whose pages matter */
#define LEAST_HUGE_SHARE 0.5
#define MOST_HINT_FAULTS_PER_S 1000
#define MOST_SWAP_SHARE 0.01
#define HUGE_PAGE_SETTING "/sys/kernel/mm/transparent_hugepage/enabled"
#define ASK_FOR_HUGE_PAGES "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

static double resident_bytes(const ifp_huge_pages_row *memory)
{
    return (double)memory->anonymous_bytes + (double)memory->file_bytes;
}

static size_t count_numa_nodes(const ifp_checked_node *node)
{
    return node->node->topology ? node->node->topology->numa_node_count : 0;
}

static ifp_judgement check_huge_page_setting(const char *mode)
{
    if (!mode)
        return ifp_check_unknown("/sys does not show transparent huge pages.", NULL);
    if (ifp_same_text(mode, "never"))
        return (ifp_judgement){IFP_CHECK_WARN, mode, "Transparent huge pages are off.",
                               "As root, write madvise to " HUGE_PAGE_SETTING "."};
    return ifp_check_passes(mode, ifp_same_text(mode, "always")
                                      ? "Anonymous memory gets huge pages. Mapped files may not."
                                      : "A program gets huge pages if it asks for them.");
}

/* One thread makes the copy, so it lies on one NUMA node unless a policy spreads it. */
static const char *how_to_place_copy(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_selection threads = facts->threads.of_process[node->memory->process];
    ifp_cpuset nodes = ifp_busy_numa_nodes(facts, node->node, threads);
    if (node->node->topology)
        nodes = ifp_cpuset_common(&nodes, &node->node->topology->allowed_numa_nodes);
    if (ifp_cpuset_count(&nodes) < 2)
        return "";
    ifp_weight_reads reads = ifp_weight_reads_of(facts, node->node, threads);
    if (reads.mapped_remote_bytes < IFP_LEAST_REMOTE * reads.mapped_bytes)
        return ". But its reads are local now, and many of a copy's would be remote";
    return ifp_build_text(facts->builder, ", under numactl --interleave=%s",
                          ifp_cpus_cell(facts->builder, &nodes).text);
}

/* The setting applies to anonymous memory only, and malloc() asks only when it is told to. */
static const char *how_to_get_huge_pages(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_builder *builder = facts->builder;
    const char *mode = node->system ? node->system->huge_pages : NULL, *fix = NULL;
    int64_t tool = facts->profile->processes.rows[node->memory->process].tool;
    if (node->memory->file_bytes > node->memory->anonymous_bytes) {
        fix = ifp_build_text(builder,
                             "Most of it is mapped files, which seldom get huge pages. Try %s%s.",
                             tool == IFP_TOOL_LLAMA_BENCH ? "-mmp 0"
                             : tool >= IFP_TOOL_LLAMA     ? "--no-mmap"
                             : tool == IFP_TOOL_OLLAMA    ? "the option use_mmap: false"
                                                          : "reading the weights into memory",
                             how_to_place_copy(facts, node));
    }
    if (ifp_same_text(mode, "never"))
        fix = ifp_join(builder, fix, " ", check_huge_page_setting(mode).fix);
    if (mode && !ifp_same_text(mode, "always") && !facts->threads.run_engine)
        fix = ifp_join(builder, fix, " ",
                       "Set " ASK_FOR_HUGE_PAGES ", so that malloc asks for them (glibc 2.35 on).");
    return ifp_text_or(fix, "Memory may be fragmented. As root, write 1 to "
                            "/proc/sys/vm/compact_memory, and start the program again.");
}

ifp_judgement ifp_check_huge_pages(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_builder *builder = facts->builder;
    const ifp_huge_pages_row *memory = node->memory;
    if (!node->system && !memory)
        return ifp_check_unknown(IFP_NOT_IN_PROFILE, NULL);
    if (node->system && ifp_is_survey(facts))
        return check_huge_page_setting(node->system->huge_pages);
    if (!memory || !(resident_bytes(memory) > 0))
        return ifp_check_unknown("No process's memory was read, which takes about half a second.",
                                 NULL);
    double bytes = resident_bytes(memory);
    double least_pct = ifp_percent((double)memory->least_huge_bytes, bytes);
    double most_pct = ifp_percent((double)memory->most_huge_bytes, bytes);
    const char *value = ifp_build_text(builder, "%.0f%%", least_pct);
    const char *most = ifp_build_text(builder, "%.0f%%", most_pct);
    if (!ifp_same_text(value, most))
        value = ifp_build_text(builder, "%s to %s", value, most);
    const char *seen =
        ifp_build_text(builder, "%s had %s of its %s in huge pages.",
                       ifp_process_name(&facts->profile->processes.rows[memory->process]), value,
                       ifp_format_bytes(bytes).text);
    if (least_pct >= 100 * LEAST_HUGE_SHARE)
        return ifp_check_passes(value, seen);
    if (bytes < LEAST_BYTES || facts->gpus.only)
        return ifp_check_passes(
            value,
            ifp_join(builder, seen, " ",
                     facts->gpus.only ? "GPUs did the work." : "It is too small to gain much."));
    if (most_pct >= 100 * LEAST_HUGE_SHARE)
        return (ifp_judgement){IFP_CHECK_UNKNOWN, value,
                               ifp_join(builder, seen, " ", "Its page tables were not read."),
                               "See AnonHugePages in its /proc/PID/smaps_rollup."};
    return (ifp_judgement){IFP_CHECK_WARN, value,
                           ifp_join(builder, seen, " ", "Small pages may cost a few percent."),
                           how_to_get_huge_pages(facts, node)};
}

static bool line_sets_policy(const ifp_profile *profile)
{
    for (size_t i = 0; i < profile->words.count; i++)
        if (profile->words.rows[i].is_own == 0 && profile->words.rows[i].sets_policy == 1)
            return true;
    return false;
}

/* Only a program with probes reports its policy. */
static bool is_exempt(const ifp_facts *facts, const ifp_node_facts *node)
{
    size_t exempt = 0;
    for (size_t i = 0; i < node->processes.count; i++) {
        const ifp_memory_policy_row *row =
            ifp_memory_policy_of(facts, (int64_t)node->processes.rows[i]);
        if (row && row->exempt == 0)
            return false;
        exempt += row && row->exempt == 1;
    }
    return exempt > 0 || line_sets_policy(facts->profile);
}

/* Linux leaves alone a process with a memory policy of its own, and files mapped for reading. */
ifp_judgement ifp_check_numa_balancing(const ifp_facts *facts, const ifp_checked_node *node)
{
    static const char fix[] = "Start the program under numactl --localalloc, which exempts it. Or, "
                              "as root: sysctl kernel.numa_balancing=0";
    if (count_numa_nodes(node) == 1)
        return ifp_check_passes("one node", "With one NUMA node there is nothing to balance.");
    if (!node->system)
        return ifp_check_unknown(IFP_NOT_IN_PROFILE, NULL);
    if (node->system->numa_balancing < 0)
        return ifp_check_unknown("/proc does not show kernel.numa_balancing.", NULL);
    if (node->system->numa_balancing == 0)
        return ifp_check_passes("off", "Pages stay on the NUMA node where they were put.");
    if (is_exempt(facts, node->node))
        return ifp_check_passes("on",
                                "The program has a memory policy of its own, which exempts it.");
    double rate = ifp_known(node->system->hint_faults_per_s);
    if (isnan(rate))
        return (ifp_judgement){
            IFP_CHECK_WARN, "on",
            "Linux unmaps pages to see who uses them, and moves them. That stalls "
            "threads which share weights.",
            fix};
    const char *seen = ifp_build_text(
        facts->builder, "Over the whole run it caused %.0f page faults a second, in all programs.",
        rate);
    return rate < MOST_HINT_FAULTS_PER_S ? ifp_check_passes("on", seen)
                                         : (ifp_judgement){IFP_CHECK_WARN, "on", seen, fix};
}

/* With these drivers the CPU picks its own frequency, and "powersave" does not hold it down. */
static bool governs_itself(const ifp_cpu_clock_row *cpu)
{
    return ifp_same_text(cpu->driver, "intel_pstate") ||
           ifp_same_text(cpu->driver, "amd-pstate-epp");
}

static bool holds_back(const ifp_cpu_clock_row *cpu)
{
    if (ifp_same_text(cpu->governor, "performance"))
        return false;
    if (ifp_same_text(cpu->preference, "power") || ifp_same_text(cpu->preference, "balance_power"))
        return true;
    return (ifp_same_text(cpu->governor, "powersave") && !governs_itself(cpu)) ||
           ifp_same_text(cpu->governor, "conservative") ||
           ifp_same_text(cpu->governor, "userspace");
}

ifp_judgement ifp_check_governor(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_builder *builder = facts->builder;
    if (node->clocks.count == 0)
        return ifp_check_unknown(node->system ? "Linux does not set the CPUs' frequency here, as "
                                                "in most virtual machines."
                                              : IFP_NOT_IN_PROFILE,
                                 NULL);
    const ifp_cpu_clock_row *shown = &facts->profile->cpu_clocks.rows[node->clocks.rows[0]];
    size_t held = 0;
    for (size_t i = 0; i < node->clocks.count; i++) {
        const ifp_cpu_clock_row *cpu = &facts->profile->cpu_clocks.rows[node->clocks.rows[i]];
        if (holds_back(cpu) && held++ == 0)
            shown = cpu;
    }
    if (!shown->governor)
        return ifp_check_unknown(IFP_NOT_IN_PROFILE, NULL);
    const char *value = ifp_same_text(shown->governor, shown->preference)
                            ? shown->governor
                            : ifp_join(builder, shown->governor, ", ", shown->preference);
    if (held == 0)
        return ifp_check_passes(value, "A busy CPU may run at its full speed.");
    return (ifp_judgement){
        IFP_CHECK_WARN, value,
        ifp_build_text(builder, "On %zu of %zu CPUs, the policy may keep a busy CPU slow.", held,
                       node->clocks.count),
        "As root: cpupower frequency-set --governor performance"};
}

ifp_judgement ifp_check_swap(const ifp_facts *facts, const ifp_checked_node *node)
{
    static const char fix[] = "Stop other programs, or take a smaller model or context.";
    ifp_builder *builder = facts->builder;
    const ifp_system_row *system = node->system;
    if (node->memory && (double)node->swap_bytes > MOST_SWAP_SHARE * resident_bytes(node->memory))
        return (ifp_judgement){
            IFP_CHECK_WARN,
            ifp_build_text(builder, "%s", ifp_format_bytes((double)node->swap_bytes).text),
            "Part of the program's memory was in swap.", fix};
    if (!system || system->swap_bytes < 0 || system->swap_used_bytes < 0)
        return ifp_check_unknown(system ? "/proc/meminfo does not show swap." : IFP_NOT_IN_PROFILE,
                                 NULL);
    if (system->swap_bytes == 0)
        return ifp_check_passes("none", "The machine has no swap space.");
    const char *value =
        ifp_build_text(builder, "%s of %s", ifp_format_bytes((double)system->swap_used_bytes).text,
                       ifp_format_bytes((double)system->swap_bytes).text);
    if (node->swap_bytes >= 0)
        return ifp_check_passes(value, "Under 1% of the program's memory was ever seen in swap.");
    if (system->available_bytes < 0)
        return ifp_check_unknown("/proc/meminfo does not show the available memory.", NULL);
    if (system->swap_used_bytes > system->available_bytes)
        return (ifp_judgement){IFP_CHECK_WARN, value,
                               "Memory is short: more is in swap than is available.", fix};
    return ifp_check_passes(value, "What is in swap would fit in the available memory.");
}
