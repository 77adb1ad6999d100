/* The findings about threads and their CPUs, on 10 s runs. */
#include "made_run.h"

static void oversubscribed(void **state)
{
    (void)state;
    begin("llama-bench -t 8 -p 0");
    add_threads(8, "0-3", 5);
    expect_text("oversubscribed", "message", "8 busy threads share 4 allowed CPUs");
    expect_text("oversubscribed", "message", "50%");
    expect_text("oversubscribed", "message", "Spinning was not measured");
    expect_text("oversubscribed", "fix", "Use 4 threads: llama-bench -t 4 -p 0");

    begin("llama-bench -t 8");
    add_threads(8, "0-3", 6.25);
    for (int64_t cpu = 0; cpu < 4; cpu++)
        add_cpu_time(cpu, cpu, 7.5, 10, 0);
    add_load(0, IFP_UNKNOWN, IFP_UNKNOWN, NAN);
    expect_text("oversubscribed", "message", "4 allowed CPUs, of which other programs used 1");
    expect_command("oversubscribed", "llama-bench -t 3");

    begin("solver");
    add_threads_like(8, (ifp_thread_row){.end_s = 10, .cpu_s = 5, .runqueue_s = NAN});
    expect("oversubscribed");
}

static void helpers_and_successive_teams_lack_no_cpus(void **state)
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

    disturb(5, 0, 0);
    ifp_neighbour_row strangers = {0, 0, IFP_UNKNOWN, NULL, 0.5, IFP_UNKNOWN, NULL};
    SAMPLE_ADD(profile, neighbours, strangers);
    expect_text("cpu-contention", "message", "was that of other users' processes.");
    expect_text("cpu-contention", "fix", "Leave them room with 1 thread");

    /* The second thread is not of its team, which cannot shrink. */
    begin_with("llama-bench -t 1", "0-1", NAN);
    add_threads(2, "0-1", 5);
    for (int cpu = 0; cpu < 2; cpu++)
        add_cpu_time(cpu, cpu, 5, 10, 0);
    add_load(0, IFP_UNKNOWN, IFP_UNKNOWN, NAN);
    expect_text("cpu-contention", "fix", "Stop the other programs");

    /* Our engine loses only the time of the thread that waits, and gains nothing from fewer. */
    disturb(5, 0, 0);
    for (int64_t member = 0; member < 2; member++) {
        ifp_worker_row worker = {member, member, NULL, IFP_UNKNOWN};
        SAMPLE_ADD(profile, workers, worker);
    }
    expect_text("cpu-contention", "fix", "Stop the other programs");
    assert_number(findings, 0, "cost_s", 2.5);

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

/* Two threads have CPUs 3-4, of a node with 3-5. Others take half of its first `crowded` CPUs. */
static void crowd_second_node(int crowded)
{
    begin_with("taskset -c 3-4 llama-bench -t 2", "0-5", NAN);
    set_machine("pack:2 numa:1 core:3 pu:1");
    add_threads(1, "3-4", 5);
    add_threads(1, "3-4", crowded > 1 ? 5 : 0);
    add_cpu_time(0, 3, 5, 10, 0);
    add_cpu_time(1, 4, crowded > 1 ? 5 : 10, 10, 0);
    add_cpu_time(1, 5, 0, crowded > 2 ? 5 : 0, 0);
    add_load(0, IFP_UNKNOWN, IFP_UNKNOWN, NAN);
}

static void contention_is_avoided_within_the_numa_node(void **state)
{
    (void)state;
    crowd_second_node(1);
    expect_command("cpu-contention", "taskset -c 4-5 llama-bench -t 2");
    crowd_second_node(3);
    expect_command("cpu-contention", "taskset -c 0-2 llama-bench -t 2");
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
    begin_with("llama-bench -t 2", "0-3", 2);
    add_threads(2, "0-3", 0);
    add_load(0, 100, 60, 0.2);
    expect("");
    begin_with("llama-bench -t 2", "0-3", 2);
    add_threads(2, "0-3", 0);
    add_load(0, 100, 60, 4);
    expect_text("cpu-quota", "fix", "Raise the quota");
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
    set_machine(machine);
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

static void threads_that_mostly_sleep_lack_no_cpus(void **state)
{
    (void)state;
    static const double waits_s[] = {0.08, 0.6};
    for (size_t i = 0; i < IFP_COUNT(waits_s); i++) {
        begin_with("solver", "0-1", NAN);
        add_threads_like(4, (ifp_thread_row){.end_s = 10, .cpu_s = 0.06, .runqueue_s = waits_s[i]});
        expect("");
    }
}

/* A server has one request, of that length, for which its two threads share a CPU. */
static void serve_once(double time_s)
{
    begin("solver");
    profile->run.wall_s = 100;
    for (int i = 0; i < 2; i++) {
        add_threads_like(1, (ifp_thread_row){.end_s = 100,
                                             .cpu_s = time_s / 2,
                                             .runqueue_s = time_s / 2,
                                             .allowed_cpus = "0"});
        add_slice(1, 1 + time_s / 2, time_s / 4, time_s / 4);
        add_slice(99 - time_s / 2, 99, time_s / 4, time_s / 4);
        add_code("solver", "work", "binary", time_s / 2);
    }
}

static void time_asleep_is_no_loss(void **state)
{
    (void)state;
    serve_once(20);
    expect_text("shared-cpu", "severity", "warning");
    assert_near(number_at(findings, 0, "cost_s"), 10, 1);
    serve_once(4);
    expect_text("shared-cpu", "severity", "info");
}

static void surplus_threads_that_only_work_lose_nothing(void **state)
{
    (void)state;
    static const struct {
        double spin_s, lead_spin_s; /* of each thread's 5 s */
        const char *severity;
    } cases[] = {
        {0, 0, "info"},        {0.5, 0.5, "info"}, {2, 2, "warning"},
        {1.5, 1.5, "warning"}, {1.5, 0, "info"}, /* they spun while the first worked alone */
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        begin("solver -t 8");
        for (int thread = 0; thread < 8; thread++) {
            double spin_s = thread == 0 ? cases[i].lead_spin_s : cases[i].spin_s;
            add_threads(1, "0-3", 5);
            add_code("solver", "work", "binary", 5 - spin_s);
            add_code("solver", "wait", "binary", spin_s)->waiting = 1;
        }
        expect_text("oversubscribed", "severity", cases[i].severity);
    }
    begin("solver"); /* a pool that loads the model */
    for (int thread = 0; thread < 8; thread++) {
        add_threads_like(1, (ifp_thread_row){.end_s = 2, .cpu_s = 1, .runqueue_s = 1});
        add_code("solver", "work", "binary", 0.65);
        add_code("solver", "wait", "binary", 0.35)->waiting = 1;
    }
    expect_text("oversubscribed", "severity", "info");

    begin("llama-bench -t 8");
    for (int thread = 0; thread < 8; thread++) {
        add_threads(1, "0-3", 5);
        add_code("libggml-cpu.so", "ggml_vec_dot_q8_0_q8_0", "binary", 5);
    }
    expect_text("oversubscribed", "severity", "warning");
}

/* The front end works for 5 s, and then its child's threads do, all on CPU 0. */
static void start_from_a_front_end(const char *line, const char *front_mask, size_t threads)
{
    begin_program("front", line);
    set_variable("OMP_PROC_BIND", "close");
    add_threads_like(1, (ifp_thread_row){.end_s = 10, .cpu_s = 5, .allowed_cpus = front_mask});
    add_slice(0, 5, 4.9, 0);
    add_slice(9.9, 10, 0.1, 0);
    add_process("llama-bench", "llama-bench -t 2");
    set_variable("OMP_PROC_BIND", "close");
    double cpu_s = 5.0 / (double)threads;
    add_threads_like(threads, (ifp_thread_row){.start_s = 5,
                                               .end_s = 10,
                                               .cpu_s = cpu_s,
                                               .runqueue_s = 5 - cpu_s,
                                               .allowed_cpus = "0"});
}

static void inherited_pinning_is_dropped(void **state)
{
    (void)state;
    for (size_t threads = 2; threads <= 8; threads *= 2) {
        start_from_a_front_end("front llama-bench -t 2", "0", threads);
        expect_text("shared-cpu", "message",
                    "llama-bench inherited that mask from front (PID 100)");
        expect_command("shared-cpu", "env -u OMP_PROC_BIND front llama-bench -t 2");
    }
    start_from_a_front_end("front llama-bench -t 2", "0-3", 2);
    expect_text("shared-cpu", "message", "2 busy threads are confined");
    expect_text("shared-cpu", "fix", "put taskset -c 0-3 in front of llama-bench");
    start_from_a_front_end("taskset -c 0 front llama-bench -t 2", "0", 2);
    expect_text("shared-cpu", "fix", "put taskset -c 0-3 in front of llama-bench");
}

static void a_sleeping_front_end_is_not_of_the_team(void **state)
{
    (void)state;
    begin_program("front", "front llama-bench -t 2");
    add_threads_like(1, (ifp_thread_row){.end_s = 10, .cpu_s = 6});
    add_slice(0, 6, 6, 0);
    add_code("front", "import", "binary", 6);
    add_process("llama-bench", "llama-bench -t 2");
    for (int i = 0; i < 2; i++) {
        add_threads_like(1, (ifp_thread_row){.start_s = 6, .end_s = 10, .cpu_s = 4});
        add_code("libggml-cpu.so", "ggml_vec_dot_q8_0_q8_0", "binary", 4);
    }
    expect("");
    for (size_t row = 0; row < findings->row_count; row++)
        assert_text(findings, row, "severity", "info");
}

/* Two ranks of that many threads share CPU 0, of 4 cores with 2 hardware threads each. */
static void confine_ranks(size_t threads, const char *slurm_cpus)
{
    begin_with("solver", slurm_cpus ? "0" : "0-7", NAN);
    if (slurm_cpus) {
        set_variable("SLURM_JOB_ID", "1");
        set_variable("SLURM_CPUS_ON_NODE", slurm_cpus);
    }
    set_machine("core:4 pu:2");
    for (int64_t id = 0; id < 2; id++) {
        if (id > 0)
            add_process("solver", "solver");
        ((ifp_process_row *)profile->processes.rows)[id].rank = id;
        ifp_rank_row rank = {id, id, 2, .process = id, .wall_s = 10, .complete = 1};
        SAMPLE_ADD(profile, ranks, rank);
        add_threads(threads, "0", 10 - 5.0 / (double)threads);
    }
}

static void ranks_get_whole_cores_that_exist(void **state)
{
    (void)state;
    confine_ranks(2, NULL);
    expect_text("shared-cpu", "fix", "srun --cpus-per-task=2 --threads-per-core=1");
    confine_ranks(4, NULL);
    expect_text("shared-cpu", "fix", "2 cores of its own and as many threads");
    expect_text("shared-cpu", "fix", "--map-by slot:PE=2 ");

    /* srun bound the recorders too. The other CPUs count only if all of them are the job's. */
    confine_ranks(2, "8");
    expect_text("shared-cpu", "fix", "srun --cpus-per-task=2 --threads-per-core=1");
    confine_ranks(2, "4");
    expect("oversubscribed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(oversubscribed),
        cmocka_unit_test(helpers_and_successive_teams_lack_no_cpus),
        cmocka_unit_test(slurm),
        cmocka_unit_test(shared_cpu),
        cmocka_unit_test(nodes_are_judged_apart),
        cmocka_unit_test(contention),
        cmocka_unit_test(contention_is_avoided_within_the_numa_node),
        cmocka_unit_test(quota),
        cmocka_unit_test(pinning),
        cmocka_unit_test(migrations),
        cmocka_unit_test(moves_under_one_cache_must_be_many),
        cmocka_unit_test(threads_that_mostly_sleep_lack_no_cpus),
        cmocka_unit_test(time_asleep_is_no_loss),
        cmocka_unit_test(surplus_threads_that_only_work_lose_nothing),
        cmocka_unit_test(inherited_pinning_is_dropped),
        cmocka_unit_test(a_sleeping_front_end_is_not_of_the_team),
        cmocka_unit_test(ranks_get_whole_cores_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
