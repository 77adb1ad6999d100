/* The findings about threads and their CPUs, on 10 s runs. */
#include "checks.h"

#include <inferprof/topology.h>

static ifp_profile *profile;
static ifp_analysis *analysis;
static const ifp_table *findings;

static int clean_up(void **state)
{
    (void)state;
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
    analysis = NULL;
    profile = NULL;
    return 0;
}

static void add_node(const char *host, const char *allowed, double quota)
{
    ifp_node_row node = {(int64_t)profile->nodes.count, host, .allowed_cpus = allowed,
                         .cpu_quota = quota};
    SAMPLE_ADD(profile, nodes, node);
}

static void add_process(const char *name, const char *command)
{
    int64_t id = (int64_t)profile->processes.count;
    ifp_process_row process = {
        id, (int64_t)profile->nodes.count - 1, 100 + id, 1, name, command, 0, 10, .rank = 0};
    SAMPLE_ADD(profile, processes, process);
}

static void begin_with(const char *command, const char *allowed, double quota)
{
    clean_up(NULL);
    profile = calloc(1, sizeof *profile);
    require(profile, "out of memory");
    profile->run = (ifp_run_row){.command = command, .wall_s = 10, .complete = 1};
    add_node("first", allowed, quota);
    const char *program = strstr(command, "llama-bench");
    add_process(program ? "llama-bench" : "solver", program ? program : "solver");
}

static void begin(const char *command)
{
    begin_with(command, "0-3", NAN);
}

static void add_threads_like(size_t count, ifp_thread_row row)
{
    for (size_t i = 0; i < count; i++) {
        row.id = (int64_t)profile->threads.count;
        row.tid = 1000 + row.id;
        row.process = (int64_t)profile->processes.count - 1;
        SAMPLE_ADD(profile, threads, row);
    }
}

/* They want a CPU all the time. */
static void add_threads(size_t count, const char *mask, double wait_s)
{
    add_threads_like(
        count, (ifp_thread_row){
                   .end_s = 10, .cpu_s = 10 - wait_s, .runqueue_s = wait_s, .allowed_cpus = mask});
}

static void add_cpu_time(int64_t thread, int64_t cpu, double own_s, double busy_s, double steal_s)
{
    ifp_thread_cpu_row own = {thread, cpu, own_s};
    ifp_cpu_load_row all = {0, cpu, busy_s, steal_s};
    SAMPLE_ADD(profile, thread_cpus, own);
    SAMPLE_ADD(profile, cpu_loads, all);
}

static void add_load(double recorder_s, int64_t periods, int64_t throttled, double throttled_s)
{
    ifp_node_load_row row = {0, 10, recorder_s, periods, throttled, throttled_s};
    SAMPLE_ADD(profile, node_loads, row);
}

static void set_variable(const char *name, const char *value)
{
    ifp_setting_row row = {0, "environment", name, value};
    SAMPLE_ADD(profile, settings, row);
}

/* That finding is the only one about placement; "" for none. Returns its row. */
static size_t expect(const char *id)
{
    static const char *const ids[] = {"cpu-quota",      "oversubscribed",  "shared-cpu",
                                      "cpu-contention", "pinning-ignored", "migrations"};
    ifp_analysis_free(analysis);
    analysis = analyze(profile);
    findings = table_of(analysis, "findings");
    for (size_t row = 0; row < findings->row_count; row++)
        for (size_t i = 0; i < IFP_COUNT(ids); i++)
            if (strcmp(text_at(findings, row, "id"), ids[i]) == 0)
                assert_string_equal(ids[i], id);
    return *id ? row_with(findings, "id", id) : 0;
}

static void expect_text(const char *id, const char *key, const char *part)
{
    size_t row = expect(id);
    assert_contains(text_at(findings, row, key), part);
}

static void expect_command(const char *id, const char *command)
{
    size_t row = expect(id);
    if (command)
        assert_text(findings, row, "command", command);
    else
        assert_kind(findings, row, "command", IFP_CELL_EMPTY);
}

static void oversubscribed(void **state)
{
    (void)state;
    begin("llama-bench -t 8 -p 0");
    add_threads(8, "0-3", 5);
    expect_text("oversubscribed", "message", "8 busy threads share 4 allowed CPUs");
    expect_text("oversubscribed", "message", "50%");
    expect_text("oversubscribed", "message", "Spinning was not measured");
    expect_text("oversubscribed", "fix", "Use 4 threads: llama-bench -t 4 -p 0");

    begin("solver");
    add_threads_like(8, (ifp_thread_row){.end_s = 10, .cpu_s = 5, .runqueue_s = NAN});
    expect("oversubscribed");
}

static void helpers_and_successive_teams_are_no_crowd(void **state)
{
    (void)state;
    begin("llama-bench -t 4");
    add_threads_like(20, (ifp_thread_row){.end_s = 10, .cpu_s = 0.01, .runqueue_s = 0.05});
    for (int team = 0; team < 5; team++)
        add_threads_like(4, (ifp_thread_row){.start_s = 2 * team,
                                             .end_s = fmin(2 * team + 2.05, 10),
                                             .cpu_s = 1.9,
                                             .runqueue_s = 0.05,
                                             .allowed_cpus = "0-3"});
    expect("");
}

static void slurm(void **state)
{
    (void)state;
    begin("llama-bench");
    set_variable("SLURM_CPUS_PER_TASK", "2");
    add_threads(2, "0-3", 0);
    expect("");
    add_threads(2, "0-3", 0);
    expect_text("oversubscribed", "message", "4 busy threads in a Slurm allocation of 2 CPUs");
    expect_command("oversubscribed", "llama-bench -t 2");

    begin_with("solver", "3", NAN);
    set_variable("SLURM_CPUS_PER_TASK", "4");
    add_threads(4, "3", 7.5);
    expect_text("oversubscribed", "fix", "srun --cpus-per-task=4");
}

static void shared_cpu(void **state)
{
    (void)state;
    begin("taskset -c 0 llama-bench -t 2 -C 0x1");
    add_threads(2, "0", 5);
    expect_text("shared-cpu", "message", "confined to CPU 0, while CPUs 1-3 were mostly idle");
    expect_command("shared-cpu", "taskset -c 0-3 llama-bench -t 2");
    assert_number(findings, 0, "cost_s", 5);
    assert_text(findings, 0, "severity", "critical");

    begin("solver");
    add_threads(1, "0", 0);
    add_threads(1, "1", 0);
    expect("");

    begin("solver");
    add_threads(2, "0-1", 5);
    add_process("solver", "solver");
    add_threads(2, "0-1", 5);
    expect_text("shared-cpu", "message", "such as 100 and 101");
    expect_command("shared-cpu", NULL);
}

static void nodes_are_judged_apart(void **state)
{
    (void)state;
    begin("solver");
    add_threads(4, "0-3", 0);
    add_node("second", "0-3", NAN);
    add_process("solver", "solver");
    add_threads(4, "0-3", 0);
    expect("");
    add_node("third", "0-3", NAN);
    add_process("solver", "solver");
    add_threads(2, "2", 5);
    expect_text("shared-cpu", "message", "On third: ");
    expect_text("shared-cpu", "message", "1 of 3 nodes");
}

static void disturb(double wait_s, double recorder_s, double steal_s)
{
    begin_with("llama-bench -t 2", "0-1", NAN);
    add_threads(1, "0-1", 0);
    add_threads(1, "0-1", wait_s);
    add_cpu_time(0, 0, 10, 10, steal_s);
    add_cpu_time(1, 1, 10 - wait_s, 10, steal_s);
    add_load(recorder_s, IFP_UNKNOWN, IFP_UNKNOWN, NAN);
}

static void contention(void **state)
{
    (void)state;
    disturb(5, 0, 0);
    ifp_neighbour_row neighbour = {0, 0, 77, "backup", 0.5, 1, "1"};
    SAMPLE_ADD(profile, neighbours, neighbour);
    expect_text("cpu-contention", "message", "0.50 CPUs' worth of CPUs 0-1");
    expect_text("cpu-contention", "message", "backup (PID 77");
    expect_command("cpu-contention", "taskset -c 0 llama-bench -t 1");
    assert_number(findings, 0, "cost_s", 5);

    disturb(0.5, 0, 0.3);
    expect("");
    disturb(3, 3, 0);
    expect("");
    disturb(0, 0, 4);
    expect_text("cpu-contention", "message", "hypervisor");

    /* A node whose ranks ran for half of the job's time has no more strangers for that. */
    disturb(5, 0, 0);
    profile->run.wall_s = 20;
    ifp_rank_row rank = {.rank_count = 1, .wall_s = 10, .complete = 1};
    SAMPLE_ADD(profile, ranks, rank);
    expect_text("cpu-contention", "message", "0.50 CPUs' worth of CPUs 0-1");
}

static void quota(void **state)
{
    (void)state;
    begin_with("llama-bench -t 8", "0-3", 2.5);
    add_threads(8, "0-3", 6.9);
    expect_text("cpu-quota", "message", "the run used 2.48");
    add_load(0, 100, 90, 12);
    expect_text("cpu-quota", "message", "quota of 2.5 CPUs; it was throttled in 90 of 100");
    expect_command("cpu-quota", "llama-bench -t 2");
    assert_number(findings, 0, "cost_s", 3);

    begin_with("llama-bench -t 2", "0-3", 2);
    add_threads(2, "0-3", 0);
    add_load(0, 100, 4, 0.01);
    expect("");
}

static void pinning(void **state)
{
    (void)state;
    static const struct {
        const char *command, *places, *masks[2];
        bool is_ignored;
    } cases[] = {
        {"llama-bench -C 0xC", NULL, {"0-3", "0-3"}, true},
        {"llama-bench -C 0xC", NULL, {"2-3", "2-3"}, false},
        {"llama-bench -C 0xC", NULL, {"0-3", "2-3"}, false},
        {"llama-bench -C 0x0", NULL, {"0-3", "0-3"}, false},
        {"llama-bench --cpu-range 1-2", NULL, {"0-3", "0-3"}, true},
        {"llama-bench --cpu-range 1-", NULL, {"1-3", "1-3"}, false},
        {"llama-bench -C 3 --cpu-strict 1", NULL, {"0-1", "0-1"}, true},
        {"llama-bench -C 3 --cpu-strict 1", NULL, {"0", "1"}, false},
        {"solver", "threads", {"0-3", "0-3"}, true},
        {"solver", "{0},{1}", {"0-3", "0-3"}, true},
        {"solver", "{0,1},{2:2}", {"0-1", "2-3"}, false},
        {"solver", "sockets", {"0-3", "0-3"}, false},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        begin(cases[i].command);
        if (cases[i].places)
            set_variable("OMP_PLACES", cases[i].places);
        add_threads(1, cases[i].masks[0], 0);
        add_threads(1, cases[i].masks[1], 0);
        expect(cases[i].is_ignored ? "pinning-ignored" : "");
        if (i == 0)
            expect_command("pinning-ignored", "taskset -c 2-3 llama-bench");
    }
}

static void migrations(void **state)
{
    (void)state;
    begin("solver");
    add_threads_like(2, (ifp_thread_row){.end_s = 10, .cpu_s = 10, .migrations = 100});
    expect("");
    add_threads_like(2, (ifp_thread_row){.end_s = 10, .cpu_s = 10, .migrations = 1900});
    expect_text("migrations", "message", "4000 times, or 100 times a second");

    begin("solver");
    add_threads_like(3, (ifp_thread_row){.end_s = 10, .cpu_s = 10, .migrations = 1});
    add_threads_like(1, (ifp_thread_row){.end_s = 10, .cpu_s = 10, .migrations = 800});
    expect_text("migrations", "message",
                "1 of the 4 busy threads moved to another CPU 800 times, or 80");
}

static void migrate_on(const char *machine, int64_t moves)
{
    begin("solver");
    ifp_topology *topology;
    assert_ok(ifp_topology_from_synthetic(machine, &topology, &test_error));
    ((ifp_node_row *)profile->nodes.rows)->topology_xml =
        ifp_arena_strdup(&profile->memory, topology->xml);
    ifp_topology_free(topology);
    add_threads_like(2, (ifp_thread_row){.end_s = 10, .cpu_s = 10, .migrations = moves});
}

/* A reader of the program's output can make two threads swap their CPUs at every token. */
static void moves_under_one_cache_must_be_many(void **state)
{
    (void)state;
    migrate_on("l3:1 core:4 pu:1", 1000);
    expect("");
    migrate_on("l3:2 core:2 pu:1", 1000);
    expect_text("migrations", "message", "100 times a second");
    migrate_on("l3:1 core:4 pu:1", 6000);
    expect_text("migrations", "message", "600 times a second");
}

static void lines_are_rewritten_only_where_safe(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"llama-bench -p 'it'\\''s $x' -tb 9", "llama-bench -p 'it'\\''s $x' -tb 4 -t 4"},
        {"inferprof run --profile a.ifp -t 8", "inferprof run -t 4"},
        {"env A=1 nice -n 5 solver --threads 8", "env A=1 nice -n 5 solver --threads 4"},
        {"solver -t 30", NULL},
        {"sh -c 'solver -t 8'", NULL},
        {"mpirun -n 1 solver -t 8", NULL},
        {"solver -t 8 --api-key REDACTED", NULL},
        {"solver -t 8 'two\nlines'", NULL},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        begin(cases[i][0]);
        add_threads(8, "0-3", 5);
        expect_command("oversubscribed", cases[i][1]);
    }
    begin("env OMP_NUM_THREADS=8 solver");
    set_variable("OMP_NUM_THREADS", "8");
    set_variable("OMP_PLACES", "{0:4}");
    add_threads(8, "0-3", 5);
    expect_command("oversubscribed", "env 'OMP_PLACES={0:4}' OMP_NUM_THREADS=4 solver");

    begin("solver");
    set_variable("OMP_PLACES", "{0}");
    add_threads(2, "0", 5);
    expect_command("shared-cpu", "env -u OMP_PLACES taskset -c 0-3 solver");

    /* A line that a fix gave can be rewritten again. */
    begin("env -u OMP_PLACES -u OMP_PROC_BIND taskset -c 0-3 llama-bench -t 8");
    add_threads(8, "0-3", 5);
    expect_command("oversubscribed",
                   "env -u OMP_PLACES -u OMP_PROC_BIND taskset -c 0-3 llama-bench -t 4");

    begin("env -u LANG -u OMP_PLACES llama-bench -t 8");
    add_threads(8, "0-3", 5);
    expect_command("oversubscribed", "env -u OMP_PLACES env -u LANG llama-bench -t 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(oversubscribed),
        cmocka_unit_test(helpers_and_successive_teams_are_no_crowd),
        cmocka_unit_test(slurm),
        cmocka_unit_test(shared_cpu),
        cmocka_unit_test(nodes_are_judged_apart),
        cmocka_unit_test(contention),
        cmocka_unit_test(quota),
        cmocka_unit_test(pinning),
        cmocka_unit_test(migrations),
        cmocka_unit_test(moves_under_one_cache_must_be_many),
        cmocka_unit_test(lines_are_rewritten_only_where_safe),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
