/* Weights that lie on another NUMA node than the threads that read them. */
#include "findings/rules/rules.h"

#include "findings/memory_advice.h"

#define LEAST_PAGES 32    /* in the sample; fewer say too little */
#define LEAST_SAMPLES 100 /* of reads, likewise */
#define LEAST_SEEN 0.25   /* of what the passes read: ggml has kernels that show no address */

/* A count of one process's pages and CPU time. */
typedef struct {
    double cpu_s[IFP_NUMA_NODE_LIMIT], bytes[IFP_NUMA_NODE_LIMIT];
    double all_cpu_s, all_bytes, file_bytes, pages;
    ifp_cpuset enlarged; /* the nodes whose bytes include those of memory without CPUs */
} numa_use;

typedef struct {
    const ifp_facts *facts;
    const ifp_node_usage *usage;
    int numa_node_of[IFP_MAX_CPUS];
    double worst; /* the remote share that a process must beat */
    ifp_finding found;
} search;

/* Adds to the evidence what the loss was worked out from. */
static void set_cost(const ifp_facts *facts, ifp_finding *found, ifp_traffic_time time,
                     double cost_s)
{
    const char *basis = "The cost is unknown until `inferprof machine` has measured the bandwidth "
                        "between the nodes.";
    if (time.time_s > time.local_time_s) {
        basis = ifp_build_text(
            facts->builder,
            "At the bandwidth measured between the nodes, the reads take %.2f times as long as "
            "local ones.",
            time.time_s / time.local_time_s);
        found->cost_s = cost_s;
    } else if (!isnan(time.time_s)) {
        basis = "At the bandwidth measured between the nodes, that costs nothing.";
        found->severity = IFP_SEVERITY_INFO;
    }
    found->message = ifp_build_text(facts->builder, "%s %s", found->message, basis);
}

static bool are_telling(const ifp_facts *facts, const ifp_process_row *process,
                        const ifp_weight_reads *reads)
{
    double passed_bytes = 0;
    for (size_t i = 0; reads->samples >= LEAST_SAMPLES && i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        for (size_t part = 0; part < phase->part_count; part++)
            if (phase->parts[part]->process == process && phase->passes > 0)
                passed_bytes += fmax(phase->parts[part]->all.bytes, 0);
    }
    return reads->samples >= LEAST_SAMPLES && reads->bytes > LEAST_SEEN * passed_bytes;
}

static void judge_reads(search *job, const ifp_process_row *process, const ifp_weight_reads *reads)
{
    const ifp_facts *facts = job->facts;
    if (!(reads->remote_bytes / reads->bytes > job->worst))
        return;
    job->worst = reads->remote_bytes / reads->bytes;
    job->found = ifp_advise_on_barred_nodes(facts, job->usage, reads->traffic);
    if (!job->found.message)
        job->found = ifp_advise_on_reads(facts, process, reads);
    job->found.message = ifp_build_text(
        facts->builder, "%s of the weights that threads read came from another NUMA node. %s",
        ifp_say_percent(100 * job->worst).text, job->found.message);
    ifp_traffic_time time = ifp_time_traffic(facts, job->usage->node, reads->traffic);
    set_cost(facts, &job->found, time,
             fmin(time.time_s - time.local_time_s,
                  job->usage->team.time_s * (1 - time.local_time_s / time.time_s)));
}

/* At best, a node's pages serve the threads to which it is local, in proportion to their time. */
static void share_out(const search *job, size_t holder, double bytes, numa_use *use)
{
    double near_s[IFP_NUMA_NODE_LIMIT] = {0}, all_s = 0;
    for (size_t i = 0; i < IFP_NUMA_NODE_LIMIT; i++)
        if (use->cpu_s[i] > 0 && !ifp_is_remote(job->usage->node, (ifp_numa_path){i, holder, 0}))
            all_s += near_s[i] = use->cpu_s[i];
    if (all_s == 0)
        use->bytes[holder] += bytes;
    for (size_t i = 0; i < IFP_NUMA_NODE_LIMIT; i++) {
        if (near_s[i] == 0)
            continue;
        use->bytes[i] += bytes * (near_s[i] / all_s);
        if (i != holder)
            ifp_cpuset_add(&use->enlarged, i);
    }
}

/* Needs the process's time. */
static void add_pages(const search *job, int64_t process, size_t *next, numa_use *use)
{
    const ifp_profile *profile = job->facts->profile;
    for (; *next < profile->pages.count && profile->pages.rows[*next].process <= process; ++*next) {
        const ifp_page_row *row = &profile->pages.rows[*next];
        if (row->process != process || (uint64_t)row->numa_node >= IFP_NUMA_NODE_LIMIT ||
            row->bytes <= 0)
            continue;
        share_out(job, (size_t)row->numa_node, (double)row->bytes, use);
        use->all_bytes += (double)row->bytes;
        use->pages += (double)row->sampled_pages;
        if (strcmp(ifp_text_or(row->kind, ""), "model file") == 0)
            use->file_bytes += (double)row->bytes;
    }
}

static void add_time(const search *job, const ifp_thread_facts *thread, numa_use *use)
{
    for (unsigned i = 0; i < thread->cpu_time.count; i++) {
        int node = job->numa_node_of[thread->cpu_time.cpus[i]];
        if (node >= 0) {
            use->cpu_s[node] += thread->cpu_time.values[i];
            use->all_cpu_s += thread->cpu_time.values[i];
        }
    }
}

/* The node's share of the pages, less its share of the time. */
static double surplus(const numa_use *use, size_t node)
{
    return use->bytes[node] / use->all_bytes - use->cpu_s[node] / use->all_cpu_s;
}

/* Which thread reads which page is not seen. But threads read in proportion to their time, so at
 * best a node's reads are local as far as it holds pages. The paths have shares for bytes. */
static ifp_numa_traffic best_traffic(const search *job, const numa_use *use, double remote)
{
    ifp_numa_traffic traffic = {0};
    for (size_t from = 0; from < IFP_NUMA_NODE_LIMIT; from++) {
        double lack = fmax(-surplus(use, from), 0),
               local = use->cpu_s[from] / use->all_cpu_s - lack;
        for (size_t to = 0; use->cpu_s[from] > 0 && to < IFP_NUMA_NODE_LIMIT; to++) {
            double share = to == from ? local : lack * surplus(use, to) / remote;
            if (share > 0)
                ifp_add_traffic(job->facts->builder, &traffic, (ifp_numa_path){from, to, share});
        }
    }
    return traffic;
}

static void judge_pages(search *job, const numa_use *use)
{
    const ifp_facts *facts = job->facts;
    const ifp_node_team *team = &job->usage->team;
    if (use->pages < LEAST_PAGES || !(use->all_cpu_s > 0))
        return;
    size_t fullest = 0;
    double remote = 0;
    for (size_t i = 0; i < IFP_NUMA_NODE_LIMIT; i++) {
        remote += fmax(surplus(use, i), 0);
        fullest = surplus(use, i) > surplus(use, fullest) ? i : fullest;
    }
    if (!(remote > job->worst))
        return;
    job->worst = remote;
    ifp_numa_traffic traffic = best_traffic(job, use, remote);
    job->found = ifp_advise_on_barred_nodes(facts, job->usage, traffic);
    const char *cause = job->found.message;
    if (!cause)
        job->found = ifp_advise_on_pages(facts, team->process, traffic,
                                         use->file_bytes > use->all_bytes / 2);
    job->found.message = ifp_build_text(
        facts->builder,
        "NUMA node %zu%s holds %s of %s of weights and buffers, but gave %s of the CPU time, "
        "so about %s of reads or more are remote.%s%s",
        fullest, ifp_cpuset_has(&use->enlarged, fullest) ? ", with the memory attached to it," : "",
        ifp_say_share(use->bytes[fullest], use->all_bytes).text,
        ifp_format_bytes(use->all_bytes).text,
        ifp_say_share(use->cpu_s[fullest], use->all_cpu_s).text, ifp_say_percent(100 * remote).text,
        cause ? " " : "", ifp_text_or(cause, ""));
    ifp_traffic_time time = ifp_time_traffic(facts, job->usage->node, traffic);
    set_cost(facts, &job->found, time, team->time_s * (1 - time.local_time_s / time.time_s));
}

/* Each process is judged alone: two ranks may each hold their pages on the other's node. */
ifp_finding ifp_find_remote_memory(const ifp_facts *facts, const ifp_node_usage *usage)
{
    if (facts->profile->pages.count == 0 && facts->profile->weight_reads.count == 0)
        return (ifp_finding){0};
    search job = {facts, usage, .worst = IFP_LEAST_REMOTE};
    ifp_cpuset with_cpus = ifp_numa_nodes_with_cpus(usage->node);
    memset(job.numa_node_of, -1, sizeof job.numa_node_of);
    for (size_t i = 0; i < usage->node->cpu_count; i++) {
        const ifp_cpu *cpu = &usage->node->cpus[i].place;
        if (ifp_cpuset_has(&with_cpus, (size_t)cpu->numa_node))
            job.numa_node_of[cpu->number] = cpu->numa_node;
    }
    const ifp_node_team *team = &usage->team;
    for (size_t i = 0, page = 0; i < team->count;) { /* both are sorted by process */
        numa_use use = {0};
        const ifp_process_row *process = team->members[i].thread->process;
        for (; i < team->count && team->members[i].thread->process == process; i++)
            add_time(&job, team->members[i].thread, &use);
        add_pages(&job, process->id, &page, &use);
        ifp_weight_reads reads =
            ifp_weight_reads_of(facts, usage->node, facts->threads.of_process[process->id]);
        if (are_telling(facts, process, &reads))
            judge_reads(&job, process, &reads);
        else
            judge_pages(&job, &use);
    }
    return job.found;
}
