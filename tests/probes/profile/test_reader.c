#include "long_run.h"
#include "sample.h"
#include "schema.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Numbers and text in one form, so that a row's fields are checked by name in one line. */
#define assert_row(expected, ...)                                                                  \
    do {                                                                                           \
        char text_[512];                                                                           \
        snprintf(text_, sizeof text_, __VA_ARGS__);                                                \
        assert_string_equal(text_, expected);                                                      \
    } while (0)

static void version_1_loads_its_system_tables(void **state)
{
    (void)state;
    ifp_profile *profile = load_profile(make_sample("sample.ifp", ""));
    const ifp_run_row *run = &profile->run;
    assert_row("0.1.0|inferprof run -m model.gguf -t 2|srun|/home/user|2025-01-02T03:04:05Z",
               "%s|%s|%s|%s|%s", run->version, run->command, run->launcher, run->directory,
               run->started_at);
    assert_row("2.5 3 1 proc|perf_event_open was denied|4", "%g %ld %ld %s|%s|%ld", run->wall_s,
               run->exit_code, run->complete, run->collector, run->collector_note,
               run->lost_events);
    assert_row("1 1 2 2 3 2", "%zu %zu %zu %zu %zu %zu", profile->nodes.count,
               profile->processes.count, profile->settings.count, profile->threads.count,
               profile->thread_cpus.count, profile->workers.count);
    const ifp_node_row *node = profile->nodes.rows;
    assert_row("node-a|Linux 6.1.0 x86_64|Example CPU|<topology/>|0-3|1.5 8000000000 512",
               "%s|%s|%s|%s|%s|%g %ld %ld", node->host, node->system, node->cpu_model,
               node->topology_xml, node->allowed_cpus, node->cpu_quota, node->memory_bytes,
               node->vector_bits);
    const ifp_process_row *process = profile->processes.rows;
    assert_row("0 100 99 engine|engine -t 2|0.125 2.375", "%ld %ld %ld %s|%s|%g %g", process->node,
               process->pid, process->parent_pid, process->name, process->command, process->start_s,
               process->end_s);
    const ifp_setting_row *setting = profile->settings.rows;
    assert_row("model name tiny", "%s %s %s", setting->scope, setting->key, setting->value);
    const ifp_thread_row *thread = profile->threads.rows;
    assert_row("100 main 0.125 2.375 2 0.0625 1.75 5 6 0-1", "%ld %s %g %g %g %g %g %ld %ld %s",
               thread->tid, thread->name, thread->start_s, thread->end_s, thread->cpu_s,
               thread->runqueue_s, thread->max_same_cpu_s, thread->migrations, thread->preemptions,
               thread->allowed_cpus);
    assert_true(!thread[1].name && isnan(thread[1].runqueue_s) &&
                thread[1].preemptions == IFP_UNKNOWN);
    const ifp_thread_cpu_row *cpu = &profile->thread_cpus.rows[1];
    assert_row("0 1 0.25", "%ld %ld %g", cpu->thread, cpu->cpu, cpu->time_s);
    const ifp_worker_row *worker = profile->workers.rows;
    assert_row("0-1 1 1", "%s %ld %ld", worker[0].requested_cpus, worker[1].thread,
               worker[1].member);
    ifp_profile_free(profile);
}

static void version_1_loads_its_probe_tables(void **state)
{
    (void)state;
    ifp_profile *profile = load_profile(make_sample("sample.ifp", ""));
    assert_row("2 2 2 1 2 1", "%zu %zu %zu %zu %zu %zu", profile->phases.count,
               profile->kernels.count, profile->passes.count, profile->latencies.count,
               profile->spans.count, profile->omissions.count);
    const ifp_phase_row *phase = &profile->phases.rows[1];
    assert_row("1 decode 0.5 1.5 6 3", "%ld %s %g %g %ld %ld", phase->id, phase->name,
               phase->start_s, phase->time_s, phase->tokens, phase->passes);
    const ifp_kernel_row *kernel = profile->kernels.rows;
    assert_row("1 0 attention 7 0 3 1 0.25 0.125 1.125 2 5000000000 9000000000",
               "%ld %ld %s %ld %ld %ld %g %g %g %g %ld %ld %ld", kernel->phase, kernel->thread,
               kernel->kernel, kernel->layer, kernel->serial, kernel->calls, kernel->work_s,
               kernel->wait_s, kernel->spin_s, kernel->longest_s, kernel->last_arrivals,
               kernel->bytes, kernel->ops);
    assert_true(kernel[1].layer == IFP_UNKNOWN && kernel[1].serial == 1);
    const ifp_pass_row *pass = profile->passes.rows;
    assert_row("1 0 2 0.5 0.5 0.375 0.125", "%ld %ld %ld %g %g %g %g", pass->phase, pass->number,
               pass->tokens, pass->start_s, pass->time_s, pass->work_s, pass->wait_s);
    const ifp_latency_row *bin = profile->latencies.rows;
    assert_row("1 0.5 0.503906 3", "%ld %g %g %ld", bin->phase, bin->low_s, bin->high_s,
               bin->passes);
    const ifp_span_row *span = profile->spans.rows;
    assert_row("1 0 0 attention 7 0.5 0.25 0.125 1000 2000", "%ld %ld %ld %s %ld %g %g %g %ld %ld",
               span->phase, span->thread, span->pass, span->kernel, span->layer, span->start_s,
               span->work_s, span->wait_s, span->bytes, span->ops);
    assert_true(span[1].pass == IFP_UNKNOWN && span[1].layer == IFP_UNKNOWN);
    const ifp_omission_row *omission = profile->omissions.rows;
    assert_row("passes 2 1 The first passes of each phase are kept.", "%s %ld %ld %s",
               omission->subject, omission->kept, omission->dropped, omission->rule);
    ifp_profile_free(profile);
}

/* The table again, without its constraints. */
#define LOOSEN(table)                                                                              \
    "CREATE TABLE t AS SELECT * FROM " table "; DROP TABLE " table                                 \
    "; ALTER TABLE t RENAME TO " table ";"

static void missing_and_extra_parts_are_tolerated(void **state)
{
    (void)state;
    ifp_profile *profile = load_profile(make_sample(
        "older.ifp", "DROP TABLE latencies; CREATE TABLE t AS SELECT id, process, tid, 'x' AS "
                     "later FROM threads;"
                     "DROP TABLE threads; ALTER TABLE t RENAME TO threads;"
                     "CREATE TABLE mine (x); CREATE VIEW slow AS SELECT * FROM kernels"));
    assert_int_equal(profile->latencies.count, 0);
    const ifp_thread_row *thread = &profile->threads.rows[1];
    assert_int_equal(thread->tid, 101);
    assert_true(isnan(thread->cpu_s) && thread->migrations == IFP_UNKNOWN && !thread->allowed_cpus);
    ifp_profile_free(profile);
}

static void generated_columns_are_not_run(void **state)
{
    (void)state;
    ifp_profile *profile = load_profile(
        make_sample("generated.ifp", "DROP TABLE run; CREATE TABLE run (wall_s, command AS "
                                     "(hex(wall_s))); INSERT INTO run VALUES (2)"));
    assert_true(profile->run.wall_s == 2 && !profile->run.command);
    ifp_profile_free(profile);
}

static void bad_content_is_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *change;
        ifp_status status;
        const char *message;
    } cases[] = {
        {"PRAGMA application_id = 7", IFP_ERR_FORMAT, "not an inferprof profile"},
        {"PRAGMA user_version = 2", IFP_ERR_UNSUPPORTED, "format version 2"},
        {"PRAGMA user_version = 0", IFP_ERR_FORMAT, "damaged"},
        {"UPDATE frames SET parent = id", IFP_ERR_FORMAT, "frames.parent does not name an earlier"},
        {"UPDATE samples SET caller = 2 WHERE caller = 1", IFP_ERR_FORMAT,
         "samples.caller names a row"},
        {"DELETE FROM run", IFP_ERR_FORMAT, "run has no row"},
        {"INSERT INTO run DEFAULT VALUES", IFP_ERR_LIMIT, "run has more rows than the limit of 1"},
        {"UPDATE threads SET cpu_s = 'long'", IFP_ERR_FORMAT,
         "threads.cpu_s has a value of the wrong"},
        {"UPDATE threads SET tid = 1.5", IFP_ERR_FORMAT, "threads.tid has a value of the wrong"},
        {"UPDATE threads SET name = x'41'", IFP_ERR_FORMAT,
         "threads.name has a value of the wrong"},
        {"UPDATE threads SET name = CAST(x'410042' AS TEXT)", IFP_ERR_FORMAT, "NUL byte"},
        {"UPDATE threads SET cpu_s = -0.5", IFP_ERR_FORMAT, "threads.cpu_s is out of range"},
        {"UPDATE spans SET start_s = 9e999", IFP_ERR_FORMAT, "spans.start_s is out of range"},
        {"UPDATE kernels SET calls = -1", IFP_ERR_FORMAT, "kernels.calls is out of range"},
        {"UPDATE kernels SET layer = -2", IFP_ERR_FORMAT, "kernels.layer is out of range"},
        {"UPDATE workers SET member = 65536", IFP_ERR_FORMAT, "workers.member is out of range"},
        {"UPDATE kernels SET thread = 2", IFP_ERR_FORMAT,
         "kernels.thread names a row that does not"},
        {"DROP TABLE nodes", IFP_ERR_FORMAT, "processes.node names a row that does not"},
        {"UPDATE phases SET id = 2 WHERE id = 1", IFP_ERR_FORMAT, "phases.id does not count up"},
        {LOOSEN("threads") "UPDATE threads SET id = 0", IFP_ERR_FORMAT,
         "threads.id does not count"},
        {LOOSEN("phases") "UPDATE phases SET name = NULL", IFP_ERR_FORMAT, "phases.name is NULL"},
        {LOOSEN("kernels") "INSERT INTO kernels SELECT * FROM kernels", IFP_ERR_FORMAT,
         "kernels has a key twice"},
        {LOOSEN("settings") "INSERT INTO settings SELECT * FROM settings", IFP_ERR_FORMAT,
         "settings has a key twice"},
        {"ALTER TABLE spans RENAME thread TO other", IFP_ERR_FORMAT, "spans.thread is missing"},
        {"DROP TABLE run; CREATE VIEW RUN AS SELECT 1 AS wall_s", IFP_ERR_FORMAT,
         "run is not a plain table"},
        {"UPDATE run SET command = hex(zeroblob(16000001))", IFP_ERR_LIMIT,
         "longer than the limit"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_profile *profile = NULL;
        const char *path = make_sample("bad.ifp", cases[i].change);
        require(ifp_profile_load(path, &profile, &test_error) == cases[i].status, "%s: %s",
                cases[i].change, test_error.message);
        assert_contains(test_error.message, cases[i].message);
        assert_contains(test_error.message, path);
        assert_null(profile);
    }
}

static void other_files_are_refused(void **state)
{
    (void)state;
    ifp_profile *profile;
    assert_fails(ifp_profile_load(test_path("absent"), &profile, &test_error), IFP_ERR_NOT_FOUND,
                 "absent: cannot open");
    assert_fails(ifp_profile_load(test_path("."), &profile, &test_error), IFP_ERR_FORMAT,
                 "is a folder");
    assert_int_equal(mkfifo(test_path("pipe"), 0600), 0);
    assert_fails(ifp_profile_load(test_path("pipe"), &profile, &test_error), IFP_ERR_FORMAT,
                 "is a pipe");
    const char *foreign[] = {test_write_text("empty", ""),
                             test_write_text("text", "Some words.\n")};
    for (size_t i = 0; i < IFP_COUNT(foreign); i++)
        assert_fails(ifp_profile_load(foreign[i], &profile, &test_error), IFP_ERR_FORMAT,
                     "not an inferprof profile");
    const char *whole = make_sample("whole.ifp", "");
    static const size_t cuts[] = {1, 512, 5000};
    for (size_t i = 0; i < IFP_COUNT(cuts); i++)
        assert_fails(ifp_profile_load(copy_file(whole, "cut.ifp", cuts[i]), &profile, &test_error),
                     IFP_ERR_FORMAT, "cut short");
    assert_int_equal(truncate(whole, 4000000001), 0);
    assert_fails(ifp_profile_load(whole, &profile, &test_error), IFP_ERR_LIMIT,
                 "larger than the limit");
}

static void a_read_only_folder_and_odd_names_work(void **state)
{
    (void)state;
    static const char *const names[] = {"a?mode=rwc#b", "100%41 é.ifp", ":memory:", "file:x"};
    const char *sample = make_sample("sample.ifp", "");
    for (size_t i = 0; i < IFP_COUNT(names); i++) {
        char name[64];
        snprintf(name, sizeof name, "sealed/%s", names[i]);
        assert_int_equal(chmod(copy_file(sample, name, 0), 0444), 0);
    }
    const char *folder = test_path("sealed");
    assert_true(chmod(folder, 0555) == 0 && chmod(test_path("."), 0755) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (chdir(folder) != 0)
            _exit(2);
        if (geteuid() == 0 && setuid(65534) != 0)
            fputs("still root, for whom no folder is read-only\n", stderr);
        ifp_profile *profile;
        for (size_t i = 0; i < IFP_COUNT(names); i++)
            if (ifp_profile_load(names[i], &profile, NULL) != IFP_OK || profile->threads.count != 2)
                _exit(1);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    chmod(folder, 0755);
    assert_int_equal(status, 0);
}

static ifp_text read_manual(const char *path)
{
    ifp_text manual = {0};
    assert_ok(ifp_file_read(path, 1000000, &manual, &test_error));
    return manual;
}

static void the_manuals_queries_run(void **state)
{
    (void)state;
    ifp_text manual = read_manual(TEST_SOURCE_DIR "/../docs/profile-schema.md");
    const char *sample = make_long_run("recording.ifp", 3);
    size_t queries = 0;
    for (char *at = manual.data; (at = strstr(at, "```sql\n")); queries++) {
        char *end = strstr(at, "\n```\n");
        require(end, "a query has no end");
        *end = '\0';
        run_sql(sample, at + strlen("```sql\n"));
        at = end + 1;
    }
    assert_true(queries >= 3);
    ifp_text_release(&manual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_loads_its_system_tables),
        cmocka_unit_test(version_1_loads_its_probe_tables),
        cmocka_unit_test(missing_and_extra_parts_are_tolerated),
        cmocka_unit_test(generated_columns_are_not_run),
        cmocka_unit_test(bad_content_is_refused_by_name),
        cmocka_unit_test(other_files_are_refused),
        cmocka_unit_test(a_read_only_folder_and_odd_names_work),
        cmocka_unit_test(the_manuals_queries_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
