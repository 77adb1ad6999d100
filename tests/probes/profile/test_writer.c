#include "sample.h"
#include "schema.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static ifp_profile_writer *open_writer(const char *path)
{
    ifp_profile_writer *writer;
    assert_ok(ifp_profile_writer_open(path, IFP_OUTPUT_REPLACE, &writer, &test_error));
    return writer;
}

static void put_nodes(ifp_profile_writer *writer, int64_t count, const char *host)
{
    for (int64_t id = 0; id < count; id++)
        ifp_profile_writer_put(writer, IFP_ROW_NODE, &(ifp_node_row){.id = id, .host = host});
}

static void assert_nodes(const char *path, size_t count, const char *host)
{
    ifp_profile *profile = load_profile(path);
    assert_int_equal(profile->nodes.count, count);
    assert_string_equal(profile->nodes.rows[0].host, host);
    ifp_profile_free(profile);
}

/* The sample lacks the columns that were added after it. The text lasts until the next call. */
static const char *columns_of(const char *path, const char *table)
{
    static char list[1024];
    sqlite3 *database;
    sqlite3_stmt *query;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database,
                                        "SELECT group_concat(name) FROM pragma_table_info(?)", -1,
                                        &query, NULL),
                     SQLITE_OK);
    sqlite3_bind_text(query, 1, table, -1, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    const char *names = (const char *)sqlite3_column_text(query, 0);
    require(names, "the sample has no table %s", table);
    snprintf(list, sizeof list, "%s", names);
    sqlite3_finalize(query);
    sqlite3_close(database);
    return list;
}

static void every_value_comes_back(void **state)
{
    (void)state;
    const char *sample_path = make_sample("sample.ifp", "UPDATE run SET directory = '/srv'");
    fill_empty_tables(sample_path, false);
    ifp_profile *sample = load_profile(sample_path);
    const char *path = test_path("what?%%41#.ifp");
    ifp_profile_writer *writer = open_writer(path);
    ifp_profile_writer_put(writer, IFP_ROW_RUN, &sample->run);
    for (int kind = IFP_ROW_NODE; kind < IFP_ROW_KIND_COUNT; kind++) {
        IFP_ROWS(char) array;
        memcpy(&array, (char *)sample + ifp_schema[kind].offset, sizeof array);
        for (size_t i = 0; i < array.count; i++)
            ifp_profile_writer_put(writer, kind, array.rows + i * ifp_schema[kind].row_bytes);
    }
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    ifp_profile_free(sample);

    /* A table whose rows differ from the sample's, or are fewer, fails the constraint. */
    for (int kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        if (kind == IFP_ROW_KERNEL_KIND || kind == IFP_ROW_MODEL || kind == IFP_ROW_WORD)
            continue; /* the sample's file has none of these */
        char *sql = sqlite3_mprintf(
            "ATTACH %Q AS sample; CREATE TEMP TABLE lost (n CHECK (n = 0)); INSERT INTO lost "
            "SELECT count(*) FROM (SELECT * FROM sample.%s EXCEPT SELECT %s FROM main.%s)",
            sample_path, ifp_schema[kind].name, columns_of(sample_path, ifp_schema[kind].name),
            ifp_schema[kind].name);
        run_sql(path, sql);
        sqlite3_free(sql);
    }
    assert_nodes(path, 1, "node-a");
}

static void a_key_replaces_and_bad_numbers_become_unknown(void **state)
{
    (void)state;
    const char *path = test_path("keys.ifp");
    ifp_profile_writer *writer = open_writer(path);
    put_nodes(writer, 1, "a");
    ifp_profile_writer_put(writer, IFP_ROW_PROCESS,
                           &(ifp_process_row){.start_s = -1e-9, .end_s = INFINITY, .pid = -7});
    static const char *const settings[][2] = {
        {"z", "1"}, {"a", "2"}, {"z", "'); DROP TABLE run; --"}};
    for (size_t i = 0; i < IFP_COUNT(settings); i++) {
        ifp_profile_writer_put(writer, IFP_ROW_SETTING,
                               &(ifp_setting_row){0, "model", settings[i][0], settings[i][1]});
        ifp_profile_writer_put(writer, IFP_ROW_RUN, &(ifp_run_row){.wall_s = (double)i});
        assert_ok(ifp_profile_writer_commit(writer, &test_error));
    }
    put_nodes(writer, 5, "never committed");
    ifp_profile_writer_close(writer);

    assert_nodes(path, 1, "a");
    ifp_profile *profile = load_profile(path);
    assert_true(profile->run.wall_s == 2 && isnan(profile->run.cpu_s));
    assert_int_equal(profile->settings.count, 2);
    assert_string_equal(profile->settings.rows[0].value, settings[2][1]);
    const ifp_process_row *process = profile->processes.rows;
    assert_true(isnan(process->start_s) && isnan(process->end_s) && process->pid == IFP_UNKNOWN);
    ifp_profile_free(profile);
}

static void an_old_file_stays_until_the_first_commit(void **state)
{
    (void)state;
    const char *path = copy_file(make_sample("sample.ifp", ""), "alone/old.ifp", 0);
    ifp_profile_writer *writer = open_writer(path);
    put_nodes(writer, 3, "new");
    assert_nodes(path, 1, "node-a");
    ifp_profile_writer_close(writer);
    assert_nodes(path, 1, "node-a");

    assert_fails(ifp_profile_writer_open(path, IFP_OUTPUT_NEW, &writer, &test_error), IFP_ERR_IO,
                 "already exists");
    assert_fails(ifp_profile_writer_open("/dev/null", IFP_OUTPUT_REPLACE, &writer, &test_error),
                 IFP_ERR_USAGE, "regular file");
    assert_fails(
        ifp_profile_writer_open(test_path("%0250d", 0), IFP_OUTPUT_NEW, &writer, &test_error),
        IFP_ERR_USAGE, "too long");
    assert_true(unlink(path) == 0 && rmdir(test_path("alone")) == 0); /* nothing else is left */
}

static int child_status(void (*job)(const char *), const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        job(path);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void die_with_rows_pending(const char *path)
{
    ifp_profile_writer *writer = open_writer(path);
    for (int64_t count = 100; count <= 200; count += 100) {
        put_nodes(writer, count, "committed");
        ifp_profile_writer_commit(writer, NULL);
    }
    put_nodes(writer, 100000, "more than SQLite's cache holds, so that it would like to spill");
    raise(SIGKILL);
}

static void commits_survive_a_kill(void **state)
{
    (void)state;
    const char *path = test_path("killed.ifp");
    assert_int_equal(child_status(die_with_rows_pending, path), SIGKILL);
    assert_nodes(copy_file(path, "copy.ifp", 0), 200, "committed");
    assert_nodes(path, 200, "committed");
    assert_int_equal(access(test_path("killed.ifp-journal"), F_OK), 0);

    ifp_profile_writer *writer = open_writer(path); /* that journal must not reach the new file */
    for (int64_t count = 1; count <= 2; count++) {
        put_nodes(writer, count, "second run");
        assert_ok(ifp_profile_writer_commit(writer, &test_error));
    }
    ifp_profile_writer_close(writer);
    assert_nodes(path, 2, "second run");
}

static void run_out_of_room(const char *path)
{
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){400000, 400000});
    ifp_profile_writer *writer = open_writer(path);
    put_nodes(writer, 2, "fits");
    bool right = ifp_profile_writer_commit(writer, NULL) == IFP_OK;
    for (int attempt = 0; attempt < 2; attempt++) {
        ifp_error err;
        put_nodes(writer, attempt == 0 ? 50000 : 3, "does not fit");
        right = right && ifp_profile_writer_commit(writer, &err) == IFP_ERR_IO &&
                strstr(err.message, "full.ifp: cannot write the profile");
    }
    ifp_profile_writer_close(writer);
    _exit(!right);
}

static void a_full_disk_is_an_error_that_keeps_earlier_commits(void **state)
{
    (void)state;
    assert_int_equal(child_status(run_out_of_room, test_path("full.ifp")), 0);
    assert_nodes(test_path("full.ifp"), 2, "fits");
}

static void a_reader_only_postpones_a_commit(void **state)
{
    (void)state;
    const char *path = test_path("live.ifp");
    ifp_profile_writer *writer = open_writer(path);
    put_nodes(writer, 1, "first");
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    put_nodes(writer, 2, "second");
    assert_nodes(path, 1, "first");

    sqlite3 *user;
    assert_int_equal(sqlite3_open(path, &user), SQLITE_OK);
    assert_int_equal(sqlite3_exec(user, "BEGIN; SELECT * FROM nodes", NULL, NULL, NULL), SQLITE_OK);
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    sqlite3_close(user);
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    assert_nodes(path, 2, "second");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_comes_back),
        cmocka_unit_test(a_key_replaces_and_bad_numbers_become_unknown),
        cmocka_unit_test(an_old_file_stays_until_the_first_commit),
        cmocka_unit_test(commits_survive_a_kill),
        cmocka_unit_test(a_full_disk_is_an_error_that_keeps_earlier_commits),
        cmocka_unit_test(a_reader_only_postpones_a_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
