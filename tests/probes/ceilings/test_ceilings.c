#include "support.h"

#include "cover.h"
#include "likwid_bench.h"
#include "measure.h"
#include "policy.h"
#include "work.h"

#include <inferprof/ceilings.h>
#include <sys/stat.h>

#define SERVER "pack:8 [numa] l3:6(size=33554432) l2:8(size=1048576) l1d:1(size=32768) core:1 pu:2"
#define MIB ((uint64_t)1 << 20)

static ifp_arena memory;
static ifp_topology *server;

static schedule plan_for(const ifp_topology *topology, const char *list, double quota)
{
    ifp_cpuset cpus;
    schedule plan;
    assert_ok(ifp_cpuset_parse(list, &cpus, &test_error));
    assert_ok(ifp_schedule_seats(topology, &cpus, quota, &memory, &plan, &test_error));
    return plan;
}

static const char *cpus_of(const schedule *plan, const trial_plan *trial)
{
    const seat *chosen[768];
    ifp_cpuset cpus = {0};
    ifp_schedule_choose(plan, trial, chosen);
    for (unsigned i = 0; i < trial->threads; i++)
        ifp_cpuset_add(&cpus, (size_t)chosen[i]->cpu->number);
    assert_int_equal(ifp_cpuset_count(&cpus), trial->threads);
    return ifp_list_cpus(&cpus, &memory);
}

static void every_loop_gives_its_known_sum(void **state)
{
    (void)state;
    _Alignas(IFP_CACHE_LINE) static uint64_t words[1024];
    const ceiling_loops *loops;
    for (size_t i = 0; (loops = ifp_loops_available(i)); i++) {
        assert_int_equal(loops->int8.run(), loops->int8.expected);
        assert_int_equal(loops->floats.run(), loops->floats.expected);
        if (loops->bf16.run)
            assert_int_equal(loops->bf16.run(), loops->bf16.expected);
        job reader = {.loops = loops, .bank = words, .first = 64, .count = 512, .may_prefetch = 1};
        ifp_step_fill(&reader, &(loop_team_turn){0});
        assert_int_equal(loops->read(words + 64, 64, false), 6112);
        assert_int_equal(ifp_step_read(&reader, &(loop_team_turn){.window = 1}), 256 << 10);
        assert_false(reader.wrong);
        words[575]++;
        ifp_step_read(&reader, &(loop_team_turn){0});
        assert_true(reader.wrong);
    }
}

static void a_large_machine_gets_few_trials(void **state)
{
    (void)state;
    schedule plan = plan_for(server, "0-767", NAN);
    ifp_schedule_trials(&plan, UINT64_MAX, true);
    assert_int_equal(plan.core_count, 384);
    assert_int_equal(plan.banks[7].bytes, MIB * 8 * 6 * 32);
    /* 13 thread counts for 4 kinds, but no barrier for one; 3 caches twice; 8 + 7 NUMA pairs. */
    assert_int_equal(plan.trial_count, 51 + 6 + 15);
    schedule with_bf16 = plan_for(server, "0-767", NAN);
    with_bf16.has_bf16 = true;
    ifp_schedule_trials(&with_bf16, UINT64_MAX, true);
    assert_int_equal(with_bf16.trial_count, plan.trial_count + 13);
    assert_string_equal(cpus_of(&plan, &plan.trials[3]), "0,96,192,288,384,480,576,672");
    assert_string_equal(cpus_of(&plan, &plan.trials[12]), "0-767");
    assert_int_equal(ifp_schedule_cached_bytes(&plan, &plan.trials[51], plan.seats), 16 << 10);
    assert_int_equal(ifp_schedule_cached_bytes(&plan, &plan.trials[56], plan.seats), 2 * MIB);
}

static void the_mask_quota_and_memory_are_kept(void **state)
{
    (void)state;
    schedule plan = plan_for(server, "3-6,100-103", 3.5);
    ifp_schedule_trials(&plan, 100 * MIB, false);
    assert_string_equal(cpus_of(&plan, &plan.trials[2]), "3-4,100");
    assert_int_equal(plan.banks[0].bytes + plan.banks[1].bytes, 50 * MIB);
    for (size_t i = 0; i < plan.trial_count; i++)
        assert_true(plan.trials[i].threads <= 3 && plan.trials[i].cpu_bank == ALL_BANKS);
}

/* The value of the last read of memory that holds for `list`, where each is its trial's number. */
static double covering_read(const char *list)
{
    static const char *const kinds[] = {"read", "int8", "float", "bf16", "barrier"};
    schedule whole = plan_for(server, "0-767", NAN), part = plan_for(server, list, NAN);
    ifp_schedule_trials(&whole, UINT64_MAX, true);
    ifp_ceiling_row *rows = ifp_arena_alloc(&memory, whole.trial_count, sizeof *rows);
    for (size_t i = 0; i < whole.trial_count; i++) {
        const trial_plan *trial = &whole.trials[i];
        rows[i] = (ifp_ceiling_row){.kind = kinds[trial->kind],
                                    .level = trial->cache_level ? "L1" : NULL,
                                    .cpu_numa_node = trial->cpu_bank,
                                    .memory_numa_node = trial->memory_bank,
                                    .threads = trial->threads,
                                    .cpus = cpus_of(&whole, trial),
                                    .value = (double)i,
                                    .source = "inferprof"};
    }
    for (size_t i = ifp_keep_covering(server, &part, rows, whole.trial_count); i-- > 0;)
        if (strcmp(rows[i].kind, "read") == 0 && !rows[i].level)
            return rows[i].value;
    return -1;
}

static void a_part_gets_only_what_holds_for_it(void **state)
{
    (void)state;
    assert_near(covering_read("500-501"), 0, 0);
    assert_near(covering_read("7,700"), 1, 0);
    assert_near(covering_read("96-191"), 57 + 8, 0); /* the second node's own memory */
    assert_near(covering_read("0-15"), -1, 0);       /* 8 threads were measured on 8 nodes */
    assert_near(covering_read("0-191"), -1, 0);
}

static void real_trials_give_a_row_each(void **state)
{
    (void)state;
    ifp_topology *here;
    ifp_cpuset allowed;
    assert_ok(ifp_topology_load(&here, &test_error));
    assert_ok(ifp_cpuset_of_thread(0, &allowed, &test_error));
    schedule plan = plan_for(here, ifp_list_cpus(&allowed, &memory), 2);
    ifp_schedule_trials(&plan, 16 * MIB, false);
    ifp_profile profile = {0};
    assert_ok(ifp_measure_schedule(&plan, 0.1, &profile, &test_error));
    assert_int_equal(profile.ceilings.count, plan.trial_count);
    for (size_t i = 0; i < plan.trial_count; i++)
        assert_true(profile.ceilings.rows[i].value > 0 && isfinite(profile.ceilings.rows[i].value));
    plan.banks[0].bytes = 0;
    assert_fails(ifp_measure_schedule(&plan, 0.1, &profile, &test_error), IFP_ERR_MEMORY, "little");
    ifp_arena_release(&profile.memory);
    ifp_topology_free(here);
}

typedef struct {
    size_t turns, fast_from, fast_to;
} moody_machine;

static ifp_status run_moodily(void *context, const trial_plan *trial, double seconds,
                              loop_team_result *result, ifp_error *err)
{
    (void)err;
    assert_true(seconds > 0);
    moody_machine *machine = context;
    bool is_fast = machine->turns >= machine->fast_from && machine->turns < machine->fast_to;
    machine->turns++;
    *result = is_fast ? (loop_team_result){100.0 * trial->threads, 1} : (loop_team_result){1, 0.5};
    return IFP_OK;
}

static void one_good_spell_serves_all_but_memory(void **state)
{
    (void)state;
    schedule plan = plan_for(server, "0,2", NAN);
    ifp_schedule_trials(&plan, UINT64_MAX, false);
    loop_team_result best[MAX_TRIALS];
    moody_machine machine = {0, plan.trial_count + 3, 2 * plan.trial_count + 3};
    assert_ok(ifp_run_passes(&plan, 1e6, run_moodily, &machine, best, &test_error));
    assert_int_equal(machine.turns, 5 * plan.trial_count);
    for (size_t i = 0; i < plan.trial_count; i++) {
        bool sustained = plan.trials[i].kind == TRIAL_READ && plan.trials[i].cache_level == 0;
        assert_near(best[i].rate, sustained ? 1 : 100.0 * plan.trials[i].threads, 0);
        assert_near(best[i].cpu_share, sustained ? 0.5 : 1, 0);
    }
    machine.turns = 0; /* without time, each is still made once */
    assert_ok(ifp_run_passes(&plan, 0, run_moodily, &machine, best, &test_error));
    assert_int_equal(machine.turns, plan.trial_count);
}

static void the_cache_keeps_machines_apart(void **state)
{
    (void)state;
    setenv("INFERPROF_CACHE", test_path("cache"), 1);
    const ifp_node_row own = {.host = "a", .cpu_model = "m", .allowed_cpus = "0", .cpu_quota = NAN};
    ifp_node_row nodes[] = {own, own, own, own, own};
    nodes[1].host = "b";
    nodes[2].cpu_model = "n";
    nodes[3].allowed_cpus = "0-1";
    nodes[4].cpu_quota = 1;
    ifp_ceiling_row row = {.kind = "read", .threads = 1, .value = 45e9, .source = "inferprof"};
    ifp_profile stored = {.run.complete = 1, .nodes = {&own, 1}, .ceilings = {&row, 1}};
    assert_ok(ifp_ceilings_store(&stored, &test_error));
    for (size_t i = 0; i < IFP_COUNT(nodes); i++) {
        ifp_profile asking = {.nodes = {&nodes[i], 1}};
        assert_int_equal(ifp_ceilings_recall(&asking), i == 0);
        if (i == 0)
            assert_near(asking.ceilings.rows[0].value, 45e9, 0);
        ifp_arena_release(&asking.memory);
    }
}

bool wrapped_has_nodes(void) __asm__("__wrap_ifp_has_several_numa_nodes");

bool wrapped_has_nodes(void)
{
    return true;
}

static void a_confined_run_borrows_the_bandwidth_between_nodes(void **state)
{
    (void)state;
    if (ifp_memory_policy_now().mode != 0)
        skip();
    setenv("INFERPROF_CACHE", test_path("numa-cache"), 1);
    ifp_node_row node = {.host = "a", .cpu_model = "m", .allowed_cpus = "0-3", .cpu_quota = NAN};
    ifp_ceiling_row rows[] = {
        {0, 0, "read", "memory", IFP_UNKNOWN, IFP_UNKNOWN, 4, .value = 90e9, .source = "inferprof"},
        {1, 0, "read", "memory", 0, 0, 2, .value = 45e9, .source = "inferprof"},
        {2, 0, "read", "memory", 0, 1, 2, .value = 20e9, .source = "inferprof"}};
    ifp_profile stored = {.run.complete = 1, .nodes = {&node, 1}, .ceilings = {rows, 3}};
    assert_ok(ifp_ceilings_store(&stored, &test_error));
    node.allowed_cpus = "0-1";
    rows[0].value = 44e9;
    stored.ceilings.count = 1;
    assert_ok(ifp_ceilings_store(&stored, &test_error));

    ifp_profile asking = {.nodes = {&node, 1}};
    assert_true(ifp_ceilings_recall(&asking));
    assert_int_equal(asking.ceilings.count, 3);
    const ifp_ceiling_row *found = asking.ceilings.rows;
    assert_true(found[0].value == 44e9 && found[2].value == 20e9 && found[2].id == 2);
    assert_string_not_equal(found[1].source, "inferprof"); /* so it is no limit of this run */
    ifp_arena_release(&asking.memory);
}

static void a_hanging_likwid_bench_is_ended(void **state)
{
    (void)state;
    chmod(test_write_text("bin/likwid-bench", "#!/bin/sh\nexec /bin/sleep 100\n"), 0755);
    setenv("PATH", test_path("bin"), 1);
    likwid_bandwidth result;
    likwid_request request = {"AVX2", 1000, 1, 1, 0.05};
    assert_fails(ifp_likwid_bench_run(&request, &result, &test_error), IFP_ERR_SYSTEM, "0.05 s");
    assert_fails(ifp_likwid_bench_parse("\nGroup: 0 running on hwthread 0\nMByte/s: 31", &result,
                                        &test_error),
                 IFP_ERR_FORMAT, "no bandwidth");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_loop_gives_its_known_sum),
        cmocka_unit_test(a_large_machine_gets_few_trials),
        cmocka_unit_test(the_mask_quota_and_memory_are_kept),
        cmocka_unit_test(a_part_gets_only_what_holds_for_it),
        cmocka_unit_test(real_trials_give_a_row_each),
        cmocka_unit_test(one_good_spell_serves_all_but_memory),
        cmocka_unit_test(the_cache_keeps_machines_apart),
        cmocka_unit_test(a_confined_run_borrows_the_bandwidth_between_nodes),
        cmocka_unit_test(a_hanging_likwid_bench_is_ended),
    };
    if (ifp_topology_from_synthetic(SERVER, &server, NULL) != IFP_OK)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ifp_topology_free(server);
    ifp_arena_release(&memory);
    return failures;
}
