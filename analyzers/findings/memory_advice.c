#include "findings/memory_advice.h"

#include "facts/model.h"
#include "findings/cores.h"
#include "findings/relaunch.h"

#define NOTABLE 0.1 /* a share of the reads */

/* The best that a policy can do without knowing which thread reads what. */
static const char *numactl_for(const ifp_facts *facts, const ifp_cpuset *used)
{
    const char *nodes = ifp_say_set(facts, used);
    if (ifp_cpuset_count(used) == 1)
        return ifp_build_text(facts->builder, "numactl --cpunodebind=%s --preferred=%s", nodes,
                              nodes);
    return ifp_build_text(facts->builder, "numactl --interleave=%s", *nodes ? nodes : "all");
}

ifp_finding ifp_advise_on_pages(const ifp_facts *facts, const ifp_process_row *process,
                                ifp_numa_traffic traffic, bool mapped)
{
    ifp_cpuset used = ifp_numa_nodes_in_use(traffic);
    const char *numactl = numactl_for(facts, &used);
    const char *goal = ifp_build_text(
        facts->builder, "%sPut the memory where the threads are%s%s",
        mapped ? "A cached file keeps its place, so first evict the model (dd if=MODEL "
                 "iflag=nocache count=0), or have the program copy it instead of mapping it. "
               : "",
        process ? "" : ", with ", process ? "" : numactl);
    return ifp_advise(facts, process, goal, (ifp_launch_change){.prefix = numactl});
}

/* The nodes whose CPUs have local memory among `holders`. */
static ifp_cpuset nodes_near(const ifp_node_facts *host, const ifp_cpuset *holders)
{
    ifp_cpuset all = ifp_numa_nodes_with_cpus(host), near = {0};
    for (int from = -1; (from = ifp_cpuset_next(&all, from)) >= 0;)
        for (int to = -1; (to = ifp_cpuset_next(holders, to)) >= 0;)
            if (!ifp_is_remote(host, (ifp_numa_path){(size_t)from, (size_t)to, 0}))
                ifp_cpuset_add(&near, (size_t)from);
    return near;
}

static const char *say_nodes(const ifp_facts *facts, const ifp_cpuset *nodes)
{
    return ifp_build_text(facts->builder, "node%s %s", ifp_plural(ifp_cpuset_count(nodes)),
                          ifp_say_set(facts, nodes));
}

static ifp_finding advise_nodes(const ifp_facts *facts, const ifp_node_usage *usage,
                                const ifp_cpuset *nodes)
{
    const ifp_node_facts *host = usage->node;
    ifp_cpuset cpus = {0};
    for (size_t i = 0; i < host->cpu_count; i++)
        if (ifp_cpuset_has(nodes, (size_t)host->cpus[i].place.numa_node))
            ifp_cpuset_add(&cpus, (size_t)host->cpus[i].place.number);
    ifp_core_use use = ifp_survey_cores(host, &usage->team);
    ifp_cpuset allowed = ifp_cpuset_common(&use.one_each, &cpus);
    if (ifp_cpuset_count(&allowed) > 0)
        return ifp_advise_cpus(facts, &usage->team, &use, "Run the threads where the memory is",
                               &allowed);
    return (ifp_finding){
        .fix = ifp_build_text(facts->builder,
                              "Give the run %s, of NUMA %s, in its cpuset.cpus or its mask.",
                              ifp_say_cpus(facts, &cpus), say_nodes(facts, nodes))};
}

ifp_finding ifp_advise_on_barred_nodes(const ifp_facts *facts, const ifp_node_usage *usage,
                                       ifp_numa_traffic traffic)
{
    const ifp_topology *topology = usage->node->topology;
    ifp_cpuset with_memory = {0}, barred = {0}, holders = {0};
    for (size_t i = 0; i < topology->numa_node_count; i++)
        if (!topology->numa_nodes[i].lacks_memory)
            ifp_cpuset_add(&with_memory, topology->numa_nodes[i].number);
    ifp_cpuset allowed = ifp_cpuset_common(&with_memory, &topology->allowed_numa_nodes);
    ifp_cpuset homes = nodes_near(usage->node, &allowed);
    double remote_bytes = 0, barred_bytes = 0;
    for (size_t i = 0; i < traffic.count; i++) {
        ifp_numa_path path = traffic.paths[i];
        if (ifp_cpuset_has(&allowed, path.memory_node))
            ifp_cpuset_add(&holders, path.memory_node);
        if (!ifp_is_remote(usage->node, path))
            continue;
        remote_bytes += path.bytes;
        if (!ifp_cpuset_has(&homes, path.cpu_node)) {
            barred_bytes += path.bytes;
            ifp_cpuset_add(&barred, path.cpu_node);
        }
    }
    if (!(barred_bytes > remote_bytes / 2) || ifp_cpuset_count(&homes) == 0)
        return (ifp_finding){0};
    if (ifp_cpuset_count(&holders) > 0)
        homes = nodes_near(usage->node, &holders);
    ifp_finding found = advise_nodes(facts, usage, &homes);
    ifp_cpuset disallowed = ifp_cpuset_common(&barred, &with_memory);
    const char *why = ifp_cpuset_count(&disallowed) > 0
                          ? ifp_build_text(facts->builder, "but cpuset.mems allows only %s",
                                           say_nodes(facts, &allowed))
                      : ifp_cpuset_count(&barred) > 1 ? "which have no memory"
                                                      : "which has no memory";
    found.message = ifp_build_text(facts->builder, "Threads ran on NUMA %s, %s.",
                                   say_nodes(facts, &barred), why);
    return found;
}

typedef struct {
    const ifp_facts *facts;
    const ifp_weight_reads *reads;
    const ifp_memory_policy_row *policy; /* may be NULL */
    ifp_launched_program program;
    ifp_cpuset used;
    bool on_one_node;
    bool policy_misplaces, strays;
} diagnosis;

/* What to change, and why the weights are remote if nothing else explains it. */
typedef struct {
    const char *goal, *cause;
    ifp_launch_change change;
    bool is_at_best; /* no launch of this one process is known to do better */
} remedy;

static bool changes_launch(const remedy *cure)
{
    return cure->change.prefix || cure->change.bind || cure->change.distribute;
}

static bool is_confined(const diagnosis *seen)
{
    const ifp_facts *facts = seen->facts;
    const ifp_process_row *process = seen->program.process;
    const ifp_node_facts *node = &facts->nodes[process->node];
    ifp_selection threads = facts->threads.of_process[process->id];
    ifp_cpuset allowed = {0};
    for (size_t i = 0; i < threads.count; i++)
        ifp_add_cell_cpus(&allowed, &facts->threads.all[threads.rows[i]].allowed);
    for (size_t i = 0; i < node->cpu_count; i++)
        if (ifp_cpuset_has(&allowed, (size_t)node->cpus[i].place.number) &&
            !ifp_cpuset_has(&seen->used, (size_t)node->cpus[i].place.numa_node))
            return false;
    return ifp_cpuset_count(&allowed) > 0;
}

static remedy for_one_node(const diagnosis *seen)
{
    if (!seen->policy_misplaces && is_confined(seen))
        return (remedy){0};
    return (remedy){"keep the threads and their memory on one node",
                    "The threads were free to run on another node as they loaded the weights.",
                    .change = {.prefix = numactl_for(seen->facts, &seen->used)}};
}

static const char *local_policy(const diagnosis *seen)
{
    return seen->policy_misplaces ? "numactl --localalloc" : NULL;
}

static remedy for_our_engine(const diagnosis *seen)
{
    return (remedy){"let each thread stay on one node, and take its memory there",
                    seen->strays ? "Threads moved between the nodes, and their pages did not."
                                 : NULL,
                    .change = {.prefix = local_policy(seen), .bind = seen->strays}};
}

/* With --numa distribute, each thread has the same rows in every pass, and is first to touch them.
 */
static remedy for_mapped_ggml(const diagnosis *seen)
{
    const ifp_word_row *given = ifp_last_word(seen->program.line, IFP_WORD_NUMA);
    bool lacks = !given || strcmp(given->value, "distribute") != 0;
    return (remedy){"have each thread load the rows that it will read",
                    lacks ? "Without --numa distribute, one thread loads all the weights, and any "
                            "thread may read any row."
                          : NULL,
                    .change = {.prefix = local_policy(seen), .distribute = lacks}};
}

static bool is_spread_evenly(const diagnosis *seen)
{
    const ifp_weight_reads *reads = seen->reads;
    double fair = 1 / (double)ifp_cpuset_count(&seen->used), held[IFP_NUMA_NODE_LIMIT] = {0};
    for (size_t i = 0; i < reads->traffic.count; i++) {
        const ifp_numa_path *path = &reads->traffic.paths[i];
        if ((held[path->memory_node] += path->bytes / reads->bytes) > fair + NOTABLE)
            return false;
    }
    return reads->remote_bytes / reads->bytes < 1 - fair + NOTABLE;
}

static remedy for_any_reader(const diagnosis *seen)
{
    return (remedy){"spread the pages over the nodes, so that all their memory serves the reads",
                    "One thread placed weights that threads on several nodes read.",
                    .change = {.prefix = numactl_for(seen->facts, &seen->used)},
                    .is_at_best = is_spread_evenly(seen)};
}

static remedy find_remedy(const diagnosis *seen)
{
    const ifp_launched_program *program = &seen->program;
    ifp_cpuset all = ifp_numa_nodes_with_cpus(&seen->facts->nodes[program->process->node]);
    if (seen->on_one_node)
        return for_one_node(seen);
    if (seen->facts->threads.run_engine)
        return for_our_engine(seen);
    if (program->is_llama && !program->under_ollama && ifp_cpuset_equal(&all, &seen->used) &&
        seen->reads->mapped_bytes > (1 - NOTABLE) * seen->reads->bytes)
        return for_mapped_ggml(seen);
    return for_any_reader(seen);
}

/* NULL unless the page cache had most of the remote weights before the run. */
static const char *say_cached(const diagnosis *seen)
{
    const ifp_model_row *model = ifp_run_model(seen->facts);
    if (seen->reads->mapped_remote_bytes < seen->reads->remote_bytes / 2 || !seen->policy ||
        !model->source || seen->policy->storage_bytes < 0 ||
        seen->policy->storage_bytes >= model->weight_bytes / 2)
        return NULL;
    return ifp_build_text(seen->facts->builder,
                          "The run read only %s from storage, so the model was in the page cache "
                          "already, wherever an earlier run or a copy had put it.",
                          ifp_format_bytes((double)seen->policy->storage_bytes).text);
}

static const char *say_cause(const diagnosis *seen, const remedy *cure)
{
    const char *cached = say_cached(seen);
    if (cached)
        return cached;
    if (seen->policy_misplaces)
        return ifp_build_text(seen->facts->builder, "The launch's memory policy is %s.",
                              ifp_say_memory_policy(seen->facts, seen->policy));
    return ifp_text_or(cure->cause,
                       seen->reads->mapped_remote_bytes > 0
                           ? "The launch does not explain it: part of the model may have been "
                             "cached already, or a node may have been full."
                           : "The launch does not explain it: a node may have been full.");
}

static ifp_finding advise_eviction(const diagnosis *seen, const remedy *cure)
{
    const ifp_facts *facts = seen->facts;
    ifp_launch_change change = cure->change;
    change.evict = true;
    change.evict = ifp_advise(facts, seen->program.process, "", change).command != NULL;
    const char *goal = ifp_build_text(
        facts->builder,
        "Cached pages keep their place. While no other process maps the model, evict it%s, and %s",
        change.evict ? "" : " (dd if=FILE iflag=nocache count=0, for each of its files)",
        changes_launch(cure) ? cure->goal : "launch it as before");
    return ifp_advise(facts, seen->program.process, goal, change);
}

static ifp_finding advise(const diagnosis *seen, const remedy *cure)
{
    if (cure->is_at_best)
        return (ifp_finding){
            .fix = "The pages are spread evenly, which is the best that a memory policy can do. To "
                   "read locally, run one process on each NUMA node. llama.cpp can also keep a "
                   "mapped model near, with --numa distribute and --no-repack, but its prefill may "
                   "then be slower.",
            .severity = IFP_SEVERITY_INFO};
    if (seen->reads->mapped_remote_bytes > NOTABLE * seen->reads->remote_bytes)
        return advise_eviction(seen, cure);
    if (!changes_launch(cure))
        return (ifp_finding){.fix = "See with numactl -H whether each node has room for its part "
                                    "of the weights. Cached files take up that room too."};
    return ifp_advise(seen->facts, seen->program.process,
                      ifp_build_text(seen->facts->builder, "Change the launch to %s", cure->goal),
                      cure->change);
}

ifp_finding ifp_advise_on_reads(const ifp_facts *facts, const ifp_process_row *process,
                                const ifp_weight_reads *reads)
{
    diagnosis seen = {.facts = facts,
                      .reads = reads,
                      .policy = ifp_memory_policy_of(facts, process->id),
                      .program = ifp_program_of(facts, process),
                      .used = ifp_numa_nodes_in_use(reads->traffic),
                      .strays = reads->strayed_bytes > NOTABLE * reads->bytes};
    seen.on_one_node = ifp_cpuset_count(&seen.used) == 1;
    /* Binding to the nodes in use leaves each page with its first user. The other policies do not.
     */
    if (seen.policy && seen.policy->numa_nodes)
        seen.policy_misplaces =
            strcmp(seen.policy->numa_nodes, ifp_say_set(facts, &seen.used)) != 0 ||
            !(seen.on_one_node || ifp_same_text(seen.policy->policy, "bind"));
    remedy cure = find_remedy(&seen);
    ifp_finding found = advise(&seen, &cure);
    found.message = say_cause(&seen, &cure);
    return found;
}
