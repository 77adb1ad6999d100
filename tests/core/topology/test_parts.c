#include "support.h"

#include <glob.h>
#include <inferprof/parts.h>

static ifp_topology *synthetic(const char *description)
{
    ifp_topology *topology = NULL;
    assert_ok(ifp_topology_from_synthetic(description, &topology, &test_error));
    return topology;
}

/* `expected` has each part's CPUs in the order that threads take them, and "|" between parts. */
static void assert_parts(const ifp_topology *topology, const char *allowed, const char *expected)
{
    size_t count = 1;
    for (const char *at = expected; *at; at++)
        count += *at == '|';
    ifp_cpuset set;
    assert_ok(ifp_cpuset_parse(allowed ? allowed : "", &set, &test_error));
    ifp_division division;
    assert_ok(ifp_divide_cpus(topology, allowed ? &set : NULL, count, &division, &test_error));
    ifp_text found = {0};
    for (size_t part = 0; part < count; part++) {
        ifp_text_puts(&found, part > 0 ? "|" : "");
        for (size_t i = 0; i < division.parts[part].cpu_count; i++)
            ifp_text_printf(&found, "%s%u", i > 0 ? " " : "", division.parts[part].cpus[i]);
    }
    assert_string_equal(found.data, expected);
    ifp_text_release(&found);
    ifp_arena_release(&division.memory);
}

static void nodes_come_before_caches_and_caches_before_cores(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"pack:2 numa:1 l3:2 core:2 pu:1", NULL, "0 2 1 3|4 6 5 7"},
        {"pack:2 numa:1 l3:2 core:2 pu:1", NULL, "0 1|2 3|4 6 5 7"},
        {"pack:2 numa:1 l3:2 core:2 pu:1", NULL, "0|1|2 3|4 5|6 7"},
        {"pack:2 numa:2 core:2 pu:1", NULL, "0 2 1 3|4 6 5 7"},
        {"numa:3 core:2 pu:1", NULL, "0 2 1 3|4 5"},
        {"numa:2 core:4 pu:1", "3-7", "4 5|6 7"},
        {"numa:2 core:4 pu:1", "2-7", "2 3|4 5|6 7"},
        {"core:5 pu:1", NULL, "0 1 2|3 4"},
        {"core:4 pu:2", NULL, "0 2 1 3|4 6 5 7"},
        {"core:2 pu:2", NULL, "0|1|2 3"},
        {"core:2 pu:1", NULL, "0|0|1"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_topology *topology = synthetic(cases[i][0]);
        assert_parts(topology, cases[i][1], cases[i][2]);
        ifp_topology_free(topology);
    }
}

static void fast_and_slow_cores_are_dealt_out_evenly(void **state)
{
    (void)state;
    ifp_cpu cpus[8];
    for (int i = 0; i < 8; i++) /* four slow cores, then two fast ones with SMT */
        cpus[i] = (ifp_cpu){.number = i, .core = i < 4 ? i : i / 2 + 2, .slow = i < 4};
    const ifp_topology hybrid = {.cpus = cpus, .cpu_count = 8, .core_count = 6};
    assert_parts(&hybrid, "0-7", "4 0 1 5|6 2 3 7");
    assert_parts(&hybrid, "0-7", "4 0 5|6 1 7|2 3");
    assert_parts(&hybrid, "0-7", "0|1|2|3|4|5|6|7");
}

static void check_division(const ifp_topology *topology, size_t count)
{
    const ifp_cpuset *allowed = &topology->allowed_cpus;
    size_t cores = ifp_topology_count_cores(topology, allowed), cores_given = 0;
    ifp_division division;
    assert_ok(ifp_divide_cpus(topology, NULL, count, &division, &test_error));
    ifp_cpuset used = {0};
    for (const ifp_part *part = division.parts; part < division.parts + count; part++) {
        assert_true(part->core_count >= 1);
        assert_int_equal(part->cpu_count, ifp_cpuset_count(&part->set));
        assert_int_equal(part->core_count, ifp_topology_count_cores(topology, &part->set));
        cores_given += part->core_count;
        for (size_t i = 0; i < part->cpu_count; i++) {
            unsigned cpu = part->cpus[i];
            assert_true(ifp_cpuset_has(allowed, cpu) && ifp_cpuset_has(&part->set, cpu));
            assert_true(part->spans_nodes ||
                        ifp_topology_find(topology, cpu)->numa_node == part->numa_node);
            assert_true(count > ifp_cpuset_count(allowed) || !ifp_cpuset_has(&used, cpu));
            ifp_cpuset_add(&used, cpu);
        }
        assert_true(!part->spans_nodes || count < topology->numa_node_count);
    }
    if (count <= cores)
        assert_int_equal(cores_given, ifp_topology_count_cores(topology, &used));
    if (count >= cores)
        assert_int_equal(ifp_topology_count_cores(topology, &used), cores);
    ifp_arena_release(&division.memory);
}

static void check_and_free(ifp_topology *topology)
{
    size_t cpus = ifp_cpuset_count(&topology->allowed_cpus);
    for (size_t count = 1; count <= 9; count++)
        check_division(topology, count);
    check_division(topology, ifp_topology_count_cores(topology, &topology->allowed_cpus));
    check_division(topology, cpus);
    check_division(topology, cpus + 1);
    ifp_topology_free(topology);
}

static void synthetic_machines_divide_soundly(void **state)
{
    (void)state;
    check_and_free(synthetic("pu:1"));
    check_and_free(synthetic("pack:3 pu:2"));
    check_and_free(synthetic("pack:2 numa:2 l3:3 core:4 pu:2"));
}

static void real_machines_divide_soundly(void **state)
{
    (void)state;
    glob_t files;
    ifp_text text = {0};
    ifp_text_printf(&text, "%s/*.xml", test_data_path("topologies"));
    assert_int_equal(glob(text.data, 0, NULL, &files), 0);
    ifp_text_release(&text);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        ifp_topology *topology = NULL;
        assert_ok(ifp_file_read(files.gl_pathv[i], IFP_TOPOLOGY_MAX_XML_BYTES, &text, &test_error));
        assert_ok(ifp_topology_from_xml(text.data, &topology, &test_error));
        ifp_text_release(&text);
        check_and_free(topology);
    }
    globfree(&files);
}

static void impossible_divisions_are_refused(void **state)
{
    (void)state;
    ifp_topology *topology = synthetic("core:2 pu:1");
    ifp_division division;
    assert_fails(ifp_divide_cpus(topology, NULL, 0, &division, &test_error), IFP_ERR_LIMIT,
                 "not 0");
    assert_fails(ifp_divide_cpus(topology, &(ifp_cpuset){0}, 2, &division, &test_error),
                 IFP_ERR_USAGE, "is allowed");
    ifp_topology_free(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_come_before_caches_and_caches_before_cores),
        cmocka_unit_test(fast_and_slow_cores_are_dealt_out_evenly),
        cmocka_unit_test(synthetic_machines_divide_soundly),
        cmocka_unit_test(real_machines_divide_soundly),
        cmocka_unit_test(impossible_divisions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
