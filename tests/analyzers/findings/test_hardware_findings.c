/* The rules about cores, memory and waiting. */
#include "checks.h"

#include <inferprof/topology.h>

#define ADD(table, type, ...) SAMPLE_ADD(profile, table, ((type){__VA_ARGS__}))
#define EDIT(table, type, index) (*(type *)&profile->table.rows[index])
#define GB INT64_C(1000000000)

#define SMT "pack:1 core:4 pu:2"
#define FOUR_CORES "pack:1 core:4 pu:1"
#define TWO_NODES "pack:2 numa:1 core:2 pu:1"
#define WITH_HBM "pack:2 [numa] [numa] core:2 pu:1" /* nodes 1 and 3 have no CPUs */

static const char slow_2_and_3[] =
    "<cpukind cpuset=\"0x3\">\n<info name=\"CoreType\" value=\"IntelCore\"/>\n</cpukind>\n"
    "<cpukind cpuset=\"0xc\">\n<info name=\"CoreType\" value=\"IntelAtom\"/>\n</cpukind>\n";

/** Adds a node with one process that lives for all 20 s. */
static void add_node(ifp_profile *profile, const char *machine, const char *kinds)
{
    ifp_topology *topology;
    assert_ok(ifp_topology_from_synthetic(machine, &topology, &test_error));
    int64_t id = (int64_t)profile->nodes.count;
    int length = (int)(strstr(topology->xml, "</topology>") - topology->xml);
    ifp_arena *memory = &profile->memory;
    ADD(nodes, ifp_node_row, .id = id, .host = ifp_arena_printf(memory, "host%d", (int)id),
        .topology_xml =
            ifp_arena_printf(memory, "%.*s%s</topology>\n", length, topology->xml, kinds),
        .allowed_cpus = ifp_arena_printf(memory, "0-%zu", topology->cpu_count - 1),
        .cpu_quota = NAN);
    ADD(processes, ifp_process_row, id, id, 100, 99, "llama-bench", profile->run.command, 0, 20,
        .rank = 0);
    ifp_topology_free(topology);
}

static ifp_profile *start(const char *machine, const char *kinds)
{
    ifp_profile *profile = calloc(1, sizeof *profile);
    require(profile, "no memory");
    profile->run =
        (ifp_run_row){.command = "llama-bench -m m.gguf -t 4", .wall_s = 20, .complete = 1};
    add_node(profile, machine, kinds);
    ADD(modules, ifp_module_row, 0, "/bin/llama-bench", NULL);
    ADD(functions, ifp_function_row, 0, 0, "work", 0, "binary", NULL, IFP_UNKNOWN);
    for (int64_t waiting = 0; waiting < 2; waiting++)
        ADD(sites, ifp_site_row, waiting, 0, 1, 0, 8, NULL, IFP_UNKNOWN, 512, waiting, 0);
    return profile;
}

/** A pinned thread of the last process. In each of the 20 seconds it is on its CPU for `busy`. */
static void add_thread(ifp_profile *profile, int cpu, double busy, double spin)
{
    int64_t id = (int64_t)profile->threads.count;
    ADD(threads, ifp_thread_row, id, (int64_t)profile->processes.count - 1, 100 + id, "worker", 0,
        20, 20 * busy, 0, 20, 0, 0, ifp_arena_printf(&profile->memory, "%d", cpu));
    ADD(thread_cpus, ifp_thread_cpu_row, id, cpu, 20 * busy);
    ADD(samples, ifp_sample_row, id, 0, IFP_UNKNOWN, 1000, 20 * (busy - spin));
    ADD(samples, ifp_sample_row, id, 1, IFP_UNKNOWN, 1000, 20 * spin);
    for (int second = 0; second < 20; second++)
        ADD(slices, ifp_slice_row, id, second, second + 1, cpu, busy, spin, 0);
}

/** Threads that are always at work, on the CPUs that the digits name. */
static ifp_profile *busy_on(const char *machine, const char *kinds, const char *cpus)
{
    ifp_profile *profile = start(machine, kinds);
    for (; *cpus; cpus++)
        add_thread(profile, *cpus - '0', 1, 0);
    return profile;
}

typedef struct {
    const char *id, *severity;
    double cost_s; /* 0 for unknown */
    const char *evidence, *fix;
} expected;

/** The profile must raise exactly the findings given, in order. Releases it. */
static void check(ifp_profile *profile, const expected *rows)
{
    ifp_analysis *analysis = analyze(profile);
    const ifp_table *table = table_of(analysis, "findings");
    size_t row = 0;
    for (; rows[row].id; row++) {
        require(row < table->row_count, "%s is missing", rows[row].id);
        assert_text(table, row, "id", rows[row].id);
        assert_text(table, row, "severity", rows[row].severity);
        if (rows[row].cost_s > 0)
            assert_near(number_at(table, row, "cost_s"), rows[row].cost_s, 1e-3);
        else
            assert_kind(table, row, "cost_s", IFP_CELL_UNKNOWN);
        assert_contains(text_at(table, row, "message"), rows[row].evidence);
        assert_contains(text_at(table, row, "fix"), rows[row].fix);
    }
    require(row == table->row_count, "not expected: %s", text_at(table, row, "message"));
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
}

#define RAISES(profile, ...) check(profile, (const expected[]){__VA_ARGS__, {0}})
#define IS_HEALTHY(profile) check(profile, (const expected[]){{0}})

static void siblings_warn_only_beside_idle_cores(void **state)
{
    (void)state;
    IS_HEALTHY(busy_on(SMT, "", "0246"));
    RAISES(busy_on(SMT, "", "0123"), {"smt-sharing", "warning", 8, "2 cores (CPUs 0-3)",
                                      "taskset -c 0,2,4,6 llama-bench -m m.gguf -t 4"});
    RAISES(busy_on(SMT, "", "01234567"), {"smt-sharing", "info", 0, "4 cores", "0,2,4,6"});

    ifp_profile *profile = start(SMT, "");
    add_thread(profile, 0, 0.5, 0); /* these may have taken turns */
    add_thread(profile, 1, 0.5, 0);
    IS_HEALTHY(profile);

    profile = busy_on(SMT, "", "02");
    add_node(profile, SMT, "");
    add_thread(profile, 2, 1, 0);
    add_thread(profile, 3, 1, 0);
    RAISES(profile, {"smt-sharing", "warning", 8, "On host1: Threads ran side by side", "core"});
}

static void the_advised_cores_are_the_nearest(void **state)
{
    (void)state;
    const struct {
        const char *machine, *cpus, *advised;
    } cases[] = {
        {"pack:2 numa:1 core:2 pu:2", "45", "taskset -c 4,6 "},
        {"pack:2 numa:1 core:2 pu:2", "456", "taskset -c 0,4,6 "},
        {"pack:1 core:5 pu:2", "689", "taskset -c 0,6,8 "},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        RAISES(busy_on(cases[i].machine, "", cases[i].cpus),
               {"smt-sharing", "warning", 8, "1 core", cases[i].advised});
}

static void slow_cores_warn_when_they_hold_others_up(void **state)
{
    (void)state;
    IS_HEALTHY(busy_on(FOUR_CORES, slow_2_and_3, "01"));
    IS_HEALTHY(busy_on(FOUR_CORES, "", "0123"));
    RAISES(busy_on(FOUR_CORES, slow_2_and_3, "0123"), {"slow-cores", "info", 0, "50%", "0-1"});
    RAISES(busy_on(FOUR_CORES, slow_2_and_3, "23"),
           {"slow-cores", "warning", 0, "2 allowed fast cores stood idle", "0-1"});

    ifp_profile *profile = busy_on(FOUR_CORES, slow_2_and_3, "23");
    add_thread(profile, 0, 1, 0.55);
    add_thread(profile, 1, 1, 0.55);
    RAISES(profile,
           {"slow-cores", "warning", 11, "(CPUs 2-3)", "taskset -c 0-1 llama-bench -m m.gguf -t 2"},
           {"imbalance", "info", 5.5, "4 threads", "slow-cores first"});
}

/* A node reads its own memory at 30 GB/s. */
static ifp_profile *measured(ifp_profile *profile, double remote_gb_per_s)
{
    for (int64_t i = 0; i < 3; i++) /* node 1's way to node 0 is left to be like the other way */
        ADD(ceilings, ifp_ceiling_row, i, 0, "read", "memory", i / 2, i > 0, 2,
            .value = i == 1 ? remote_gb_per_s * GB : 30.0 * GB, .source = "inferprof");
    return profile;
}

static ifp_profile *with_pages(const char *cpus, int64_t first_gb, int64_t second_gb)
{
    ifp_profile *profile = busy_on(TWO_NODES, "", cpus);
    ADD(pages, ifp_page_row, 0, "model file", 0, 64 * first_gb, first_gb * GB, 5);
    ADD(pages, ifp_page_row, 0, "model file", 1, 64 * second_gb, second_gb * GB, 5);
    return profile;
}

static void pages_are_remote_where_threads_are_not(void **state)
{
    (void)state;
    IS_HEALTHY(with_pages("01", 8, 0));
    IS_HEALTHY(with_pages("0123", 4, 4));
    IS_HEALTHY(busy_on(TWO_NODES, "", "0123"));
    RAISES(with_pages("01", 0, 8),
           {"remote-memory", "warning", 0, "The cost is unknown", "numactl"});
    RAISES(measured(with_pages("01", 0, 8), 30),
           {"remote-memory", "info", 0, "costs nothing", "numactl"});
    RAISES(measured(with_pages("01", 0, 8), 20),
           {"remote-memory", "warning", 20 / 3.0, "node 1 holds 100% of 8",
            "numactl --cpunodebind=0 --preferred=0 llama-bench"});
    /* One node's memory serves all reads, which takes twice as long. */
    RAISES(measured(with_pages("0123", 8, 0), 20),
           {"remote-memory", "warning", 10, "about 50% of reads", "--interleave=0-1 llama-bench"});

    ifp_profile *profile = with_pages("01", 1, 0);
    ADD(pages, ifp_page_row, 0, "model file", 2, 448, 7 * GB, 5); /* a node without CPUs */
    ifp_analysis *analysis = analyze(profile);
    assert_number(table_of(analysis, "pages"), 1, "bytes", 7e9);
    ifp_analysis_free(analysis);
    IS_HEALTHY(profile);
}

/* Each thread has read 120 GB, of which `remote_pct` from the other node. The pages are even. */
static ifp_profile *reading(const char *command, const char *cpus, int64_t remote_pct, bool mapped)
{
    ifp_profile *profile = with_pages(cpus, 4, 4);
    profile->run.command = EDIT(processes, ifp_process_row, 0).command = command;
    ADD(models, ifp_model_row, .source = "m.gguf", .weight_bytes = 8 * GB);
    for (int64_t thread = 0; cpus[thread]; thread++) {
        int64_t own = (cpus[thread] - '0') / 2;
        for (int64_t node = 0; node < 2; node++) {
            int64_t pct = node == own ? 100 - remote_pct : remote_pct;
            ADD(weight_reads, ifp_weight_read_row, thread, 0, own, node, mapped, 10 * pct,
                120 * GB / 100 * pct);
        }
    }
    ADD(memory_policies, ifp_memory_policy_row, 0, "local", NULL, 8 * GB);
    return profile;
}

static ifp_profile *under(ifp_profile *profile, const char *policy, const char *nodes,
                          int64_t storage_bytes)
{
    EDIT(memory_policies, ifp_memory_policy_row, 0) =
        (ifp_memory_policy_row){0, policy, nodes, storage_bytes};
    return profile;
}

#define PLAIN "llama-bench -m m.gguf -t 4"
#define DISTRIBUTED "llama-bench -m m.gguf --numa distribute"
#define EVICT "dd iflag=nocache count=0 status=none < m.gguf && "

static void reads_show_what_even_pages_hide(void **state)
{
    (void)state;
    IS_HEALTHY(reading(DISTRIBUTED, "0123", 20, true));
    IS_HEALTHY(reading(PLAIN, "01", 0, true)); /* its other pages are not read */
    RAISES(measured(reading(PLAIN, "0123", 100, true), 20),
           {"remote-memory", "warning", 240 / 20.0 - 240 / 30.0, "take 1.50 times",
            EVICT PLAIN " --numa distribute"});

    ifp_profile *profile = reading(PLAIN, "0123", 20, true);
    EDIT(weight_reads, ifp_weight_read_row, 6).bytes = 96 * GB;
    ifp_analysis *analysis = analyze(profile);
    assert_number(table_of(analysis, "weight_reads"), 0, "bytes", 552e9);
    assert_number(table_of(analysis, "weight_reads_by_node"), 0, "bytes", 312e9);
    assert_number(table_of(analysis, "weight_reads_by_thread"), 2, "remote_pct", 20);
    assert_number(table_of(analysis, "weight_reads_by_thread"), 3, "remote_pct", 50);
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);

    profile = reading(PLAIN, "0123", 100, true);
    for (size_t i = 0; i < profile->weight_reads.count; i++)
        EDIT(weight_reads, ifp_weight_read_row, i).samples /= 100;
    IS_HEALTHY(profile);
}

/* One node has all the weights. The reads are `sampled`, or else only the pages are counted. */
static ifp_profile *served_by(const char *machine, const char *cpus, int64_t node, bool sampled)
{
    ifp_profile *profile = busy_on(machine, "", cpus);
    ifp_topology *topology;
    assert_ok(ifp_topology_from_synthetic(machine, &topology, &test_error));
    ADD(pages, ifp_page_row, 0, "anonymous", node, 512, 8 * GB, 5);
    for (int64_t thread = 0; sampled && cpus[thread]; thread++)
        ADD(weight_reads, ifp_weight_read_row, thread, 0,
            ifp_topology_find(topology, cpus[thread] - '0')->numa_node, node, 0, 1000, 120 * GB);
    ifp_topology_free(topology);
    ADD(memory_policies, ifp_memory_policy_row, 0, "bind",
        ifp_arena_printf(&profile->memory, "%d", (int)node), 0);
    return profile;
}

static void memory_without_cpus_is_local_to_its_own_socket(void **state)
{
    (void)state;
    for (int sampled = 0; sampled < 2; sampled++) {
        IS_HEALTHY(served_by(WITH_HBM, "01", 1, sampled));
        RAISES(served_by(WITH_HBM, "01", 3, sampled),
               {"remote-memory", "warning", 0, "100% of", "numactl --cpunodebind=0"});
        RAISES(served_by(WITH_HBM, "0123", 3, sampled),
               {"remote-memory", "warning", 0, "50% of", "numactl --interleave=0,2"});
        IS_HEALTHY(served_by(WITH_HBM, "01", 4, sampled)); /* the topology does not place it */
    }
    ifp_profile *profile = served_by(WITH_HBM, "01", 3, true);
    ifp_analysis *analysis = analyze(profile);
    assert_number(table_of(analysis, "weight_reads"), 0, "remote_pct", 100);
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
}

static void each_cause_of_remote_reads_has_its_fix(void **state)
{
    (void)state;
    RAISES(under(reading(DISTRIBUTED, "0123", 50, true), "local", NULL, 0),
           {"remote-memory", "warning", 0, "page cache already",
            "launch it as before: " EVICT DISTRIBUTED});
    RAISES(under(reading(PLAIN, "01", 100, true), "preferred", "0", 0),
           {"remote-memory", "warning", 0, "page cache already", "as before: " EVICT PLAIN});
    RAISES(reading("llama-bench --numa numactl -m m.gguf", "0123", 50, true),
           {"remote-memory", "warning", 0, "Without --numa distribute",
            EVICT "llama-bench --numa distribute -m m.gguf"});
    RAISES(under(reading(DISTRIBUTED, "0123", 50, true), "interleave", "0-1", 8 * GB),
           {"remote-memory", "warning", 0, "policy is interleave 0-1",
            EVICT "numactl --localalloc " DISTRIBUTED});
    RAISES(under(reading(PLAIN, "01", 100, false), "bind", "1", 0),
           {"remote-memory", "warning", 0, "policy is bind 1",
            "node: numactl --cpunodebind=0 --preferred=0 " PLAIN});
    RAISES(reading("llama-bench -m ~/'a b.gguf'", "0123", 50, true),
           {"remote-memory", "warning", 0, "50%", "none < ~/'a b.gguf' && llama-bench"});
    RAISES(reading("llama-bench '--model=a;b'", "0123", 50, true),
           {"remote-memory", "warning", 0, "50%", "none < 'a;b' && llama-bench"});
    RAISES(under(reading("numactl -i all " DISTRIBUTED, "0123", 50, true), "interleave", "0-1", 0),
           {"remote-memory", "warning", 0, "page cache already",
            EVICT "numactl -i all numactl --localalloc " DISTRIBUTED});
    RAISES(reading("llama-bench -m m-00001-of-00002.gguf", "0123", 50, true),
           {"remote-memory", "warning", 0, "50%", "each of its files"});
    RAISES(reading(PLAIN, "01", 40, false),
           {"remote-memory", "warning", 0, "may have been full", "numactl -H"});
    RAISES(reading(PLAIN, "0123", 100, false),
           {"remote-memory", "warning", 0, "100%", "numactl --interleave=0-1 " PLAIN});
    RAISES(under(reading(PLAIN, "0123", 50, false), "interleave", "0-1", 0),
           {"remote-memory", "info", 0, "50%", "one process on each NUMA node"});
}

/** Replaces the first `old` in the topology's XML. */
static ifp_profile *retouched(ifp_profile *profile, const char *old, const char *text)
{
    const char *xml = profile->nodes.rows[0].topology_xml, *at = strstr(xml, old);
    require(at, "the topology has no %s", old);
    EDIT(nodes, ifp_node_row, 0).topology_xml = ifp_arena_printf(
        &profile->memory, "%.*s%s%s", (int)(at - xml), xml, text, at + strlen(old));
    return profile;
}

static void threads_leave_a_node_that_cannot_hold_memory(void **state)
{
    (void)state;
    const char *all = "allowed_nodeset=\"0x00000003\"", *second = "allowed_nodeset=\"0x00000002\"";
    for (int sampled = 0; sampled < 2; sampled++) {
        RAISES(retouched(served_by(TWO_NODES, "0123", 1, sampled), all, second),
               {"remote-memory", "warning", 0, "cpuset.mems allows only node 1",
                "taskset -c 2-3 llama-bench -m m.gguf -t 2"});
        RAISES(
            retouched(served_by(TWO_NODES, "01", 1, sampled), " local_memory=\"1073741824\"", ""),
            {"remote-memory", "warning", 0, "node 0, which has no memory", "taskset -c 2-3 "});

        ifp_profile *profile = retouched(served_by(TWO_NODES, "01", 1, sampled), all, second);
        EDIT(nodes, ifp_node_row, 0).allowed_cpus = "0-1";
        RAISES(profile, {"remote-memory", "warning", 0, "cpuset.mems", "Give the run CPUs 2-3"});

        /* The threads' own node is allowed, so the cause is another. */
        RAISES(retouched(served_by(TWO_NODES, "23", 0, sampled), all, second),
               {"remote-memory", "warning", 0, "100%", "numactl --cpunodebind=1"});
    }
}

static ifp_profile *spinning(double first, double others)
{
    ifp_profile *profile = start(FOUR_CORES, "");
    for (int cpu = 0; cpu < 4; cpu++)
        add_thread(profile, cpu, 1, cpu == 0 ? first : others);
    return profile;
}

static void a_foreign_team_waits_in_three_ways(void **state)
{
    (void)state;
    IS_HEALTHY(spinning(0.1, 0.2));
    RAISES(spinning(0.5, 0.5), {"spin-wait", "warning", 10, "50% of 20",
                                "inferprof tune -- llama-bench -m m.gguf -t '{threads}'"});
    RAISES(spinning(0, 0.6), {"imbalance", "warning", 9, "45%", "inferprof tune"},
           {"spin-wait", "info", 9, "45%", "imbalance first"});

    ifp_profile *profile = busy_on(FOUR_CORES, "", "0");
    add_thread(profile, 1, 1, 0.55);
    for (size_t second = 0; second < 20; second++)
        EDIT(slices, ifp_slice_row, 20 + second).spin_s = second < 11;
    RAISES(profile, {"serial-phase", "warning", 5.5, "alone for 11", "inferprof tune"});

    profile = busy_on(FOUR_CORES, "", "0");
    add_thread(profile, 1, 0.25, 0);
    RAISES(profile, {"imbalance", "info", 7.5, "2 threads", "inferprof tune"});
}

/** Two probed threads load for 10 s. Then they decode, in steps of these lengths and the rest. */
static ifp_profile *probed(double busy, double serial_s, double uneven_s, double barrier_s)
{
    ifp_profile *profile = start(FOUR_CORES, "");
    ADD(phases, ifp_phase_row, 0, 0, "load", 0, 10, 0, 0, NULL, IFP_UNKNOWN);
    ADD(phases, ifp_phase_row, 1, 0, "decode", 10, 10, 100, 100, NULL, IFP_UNKNOWN);
    double even_s = 10 - serial_s - uneven_s - barrier_s;
    for (int64_t i = 0; i < 2; i++) {
        double first = i == 0, second = i == 1;
        add_thread(profile, (int)i, busy, 0);
        ADD(workers, ifp_worker_row, i, i, NULL, IFP_UNKNOWN);
        ADD(kernels, ifp_kernel_row, 1, i, "attention", 0, 0, 100, first * uneven_s,
            second * uneven_s, second * uneven_s, first * uneven_s, 0, 0, 0);
        ADD(kernels, ifp_kernel_row, 1, i, "down", 0, 0, 100, even_s, barrier_s, barrier_s,
            first * even_s, 0, 0, 0);
        ADD(kernels, ifp_kernel_row, 1, i, "sample", 0, 1, 100, first * serial_s, second * serial_s,
            second * serial_s, first * serial_s, 0, 0, 0);
    }
    return profile;
}

static void a_probed_team_names_the_kernel(void **state)
{
    (void)state;
    IS_HEALTHY(probed(1, 1, 1, 1));
    RAISES(probed(1, 5.5, 0, 0), {"serial-phase", "warning", 2.75, "is in sample", "tune"});
    RAISES(probed(1, 0, 5.5, 0), {"imbalance", "warning", 2.75, "is in attention", "tune"});
    ifp_profile *profile = probed(1, 0, 0, 4);
    profile->run.command = "inferprof run -m 'a b.gguf' -t 2";
    ((ifp_process_row *)profile->processes.rows)->name = "inferprof-engine";
    RAISES(profile,
           {"spin-wait", "warning", 4, "barriers themselves 40%", "inferprof tune -m 'a b.gguf'"});
}

static ifp_profile *faulting(ifp_profile *profile, int start_s, int end_s, int64_t each_second)
{
    for (int second = start_s; second < end_s; second++)
        ADD(faults, ifp_fault_row, 0, second, second + 1, each_second, 2 * GB);
    return profile;
}

static ifp_profile *partly_asleep(void)
{
    ifp_profile *profile = start(FOUR_CORES, "");
    add_thread(profile, 0, 0.8, 0);
    add_thread(profile, 1, 0.8, 0);
    return profile;
}

static void only_faults_after_loading_are_paging(void **state)
{
    (void)state;
    IS_HEALTHY(faulting(probed(0.7, 0, 0, 0), 0, 10, 900));
    IS_HEALTHY(faulting(probed(0.7, 0, 0, 0), 10, 20, 2));
    RAISES(faulting(probed(0.7, 0, 0, 0), 0, 20, 900),
           {"paging", "critical", 6, "9000 major faults during 10", "fit in memory"});
    IS_HEALTHY(faulting(partly_asleep(), 0, 8, 900));
    IS_HEALTHY(faulting(busy_on(FOUR_CORES, "", "01"), 0, 20, 900)); /* nobody waited */

    ifp_profile *profile = faulting(partly_asleep(), 2, 20, 900);
    ifp_analysis *analysis = analyze(profile);
    assert_number(table_of(analysis, "faults"), 0, "major_faults", 16200);
    assert_number(table_of(analysis, "faults"), 0, "first_fault_s", 2);
    ifp_analysis_free(analysis);
    RAISES(profile, {"paging", "warning", 8, "GB of its memory was in swap", "fit in memory"});
}

/* The shape of a healthy run on 96 cores: a long load, and then all threads busy to the end. */
static void a_long_load_only_informs(void **state)
{
    (void)state;
    ifp_profile *profile = start("pack:2 numa:1 core:48 pu:2", "");
    for (int64_t i = 0; i < 96; i++) {
        ADD(threads, ifp_thread_row, i, 0, 100 + i, "worker", i == 0 ? 0 : 11, 20,
            i == 0 ? 8.9 : 8.8, 0, 9, 0, 0, "0-191");
        ADD(thread_cpus, ifp_thread_cpu_row, i, 2 * i, profile->threads.rows[i].cpu_s);
    }
    RAISES(profile, {"serial-phase", "info", 11, "55% of the run", "loading"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siblings_warn_only_beside_idle_cores),
        cmocka_unit_test(the_advised_cores_are_the_nearest),
        cmocka_unit_test(slow_cores_warn_when_they_hold_others_up),
        cmocka_unit_test(pages_are_remote_where_threads_are_not),
        cmocka_unit_test(reads_show_what_even_pages_hide),
        cmocka_unit_test(memory_without_cpus_is_local_to_its_own_socket),
        cmocka_unit_test(each_cause_of_remote_reads_has_its_fix),
        cmocka_unit_test(threads_leave_a_node_that_cannot_hold_memory),
        cmocka_unit_test(a_foreign_team_waits_in_three_ways),
        cmocka_unit_test(a_probed_team_names_the_kernel),
        cmocka_unit_test(only_faults_after_loading_are_paging),
        cmocka_unit_test(a_long_load_only_informs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
