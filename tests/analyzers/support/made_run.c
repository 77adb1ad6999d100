#include "made_run.h"

#include <inferprof/topology.h>

ifp_profile *profile;
static ifp_analysis *analysis;
const ifp_table *findings;

int clean_up(void **state)
{
    (void)state;
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
    analysis = NULL;
    profile = NULL;
    return 0;
}

void add_node(const char *host, const char *allowed, double quota)
{
    ifp_node_row node = {(int64_t)profile->nodes.count, host, .allowed_cpus = allowed,
                         .cpu_quota = quota, .vector_bits = 256};
    SAMPLE_ADD(profile, nodes, node);
}

void add_process(const char *name, const char *command)
{
    int64_t id = (int64_t)profile->processes.count;
    ifp_process_row process = {
        id, (int64_t)profile->nodes.count - 1, 100 + id, 99 + id, name, command, 0, 10, .rank = 0};
    SAMPLE_ADD(profile, processes, process);
}

void begin_with(const char *command, const char *allowed, double quota)
{
    clean_up(NULL);
    profile = calloc(1, sizeof *profile);
    require(profile, "out of memory");
    profile->run = (ifp_run_row){.command = command, .wall_s = 10, .complete = 1};
    add_node("first", allowed, quota);
    const char *program = strstr(command, "llama-bench");
    const char *solver = strstr(command, "solver");
    if (strstr(command, "inferprof"))
        add_process("inferprof-engine", command);
    else
        add_process(program ? "llama-bench" : "solver", program  ? program
                                                        : solver ? solver
                                                                 : "solver");
}

void begin(const char *command)
{
    begin_with(command, "0-3", NAN);
}

void add_threads_like(size_t count, ifp_thread_row row)
{
    for (size_t i = 0; i < count; i++) {
        row.id = (int64_t)profile->threads.count;
        row.tid = 1000 + row.id;
        row.process = (int64_t)profile->processes.count - 1;
        SAMPLE_ADD(profile, threads, row);
    }
}

void add_threads(size_t count, const char *mask, double wait_s)
{
    add_threads_like(
        count, (ifp_thread_row){
                   .end_s = 10, .cpu_s = 10 - wait_s, .runqueue_s = wait_s, .allowed_cpus = mask});
}

void add_cpu_time(int64_t thread, int64_t cpu, double own_s, double busy_s, double steal_s)
{
    ifp_thread_cpu_row own = {thread, cpu, own_s};
    ifp_cpu_load_row all = {0, cpu, busy_s, steal_s};
    SAMPLE_ADD(profile, thread_cpus, own);
    SAMPLE_ADD(profile, cpu_loads, all);
}

void add_load(double recorder_s, int64_t periods, int64_t throttled, double throttled_s)
{
    ifp_node_load_row row = {0, 10, recorder_s, periods, throttled, throttled_s};
    SAMPLE_ADD(profile, node_loads, row);
}

void set_variable(const char *name, const char *value)
{
    ifp_setting_row row = {(int64_t)profile->processes.count - 1, "environment", name, value};
    SAMPLE_ADD(profile, settings, row);
}

size_t expect(const char *id)
{
    static const char *const ids[] = {"cpu-quota",      "oversubscribed",    "shared-cpu",
                                      "cpu-contention", "pinning-ignored",   "migrations",
                                      "unused-cores",   "unoptimised-build", "emulated-type",
                                      "narrow-vectors", "slow-kernel",       "competing-pools"};
    ifp_analysis_free(analysis);
    analysis = analyze(profile);
    findings = table_of(analysis, "findings");
    for (size_t row = 0; row < findings->row_count; row++)
        for (size_t i = 0; i < IFP_COUNT(ids); i++)
            if (strcmp(text_at(findings, row, "id"), ids[i]) == 0)
                assert_string_equal(ids[i], id);
    return *id ? row_with(findings, "id", id) : 0;
}

void expect_text(const char *id, const char *key, const char *part)
{
    size_t row = expect(id);
    assert_contains(text_at(findings, row, key), part);
}

void expect_command(const char *id, const char *command)
{
    size_t row = expect(id);
    if (command)
        assert_text(findings, row, "command", command);
    else
        assert_kind(findings, row, "command", IFP_CELL_EMPTY);
}

void begin_program(const char *name, const char *command)
{
    begin(command);
    ifp_process_row *process = (ifp_process_row *)profile->processes.rows;
    process->name = name;
    process->command = command;
}

void set_machine(const char *description)
{
    ifp_topology *topology;
    assert_ok(ifp_topology_from_synthetic(description, &topology, &test_error));
    ((ifp_node_row *)profile->nodes.rows)->topology_xml =
        ifp_arena_strdup(&profile->memory, topology->xml);
    ifp_topology_free(topology);
}

ifp_site_row *add_code(const char *module, const char *name, const char *category, double time_s)
{
    int64_t id = (int64_t)profile->functions.count;
    ifp_module_row module_row = {id, module, NULL};
    ifp_function_row function = {id, id, name, 0x100, category, NULL, IFP_UNKNOWN};
    ifp_site_row site = {.id = id, .function = id, .is_loop = 1, .vector_bits = 256};
    SAMPLE_ADD(profile, modules, module_row);
    SAMPLE_ADD(profile, functions, function);
    SAMPLE_ADD(profile, sites, site);
    ifp_sample_row sample = {(int64_t)profile->threads.count - 1, id, IFP_UNKNOWN, 1000, time_s};
    SAMPLE_ADD(profile, samples, sample);
    return (ifp_site_row *)&profile->sites.rows[id];
}

void add_slice(double start_s, double end_s, double cpu_s, double wait_s)
{
    ifp_slice_row slice = {
        (int64_t)profile->threads.count - 1, start_s, end_s, 0, cpu_s, 0, wait_s};
    SAMPLE_ADD(profile, slices, slice);
}
