/* Jobs made of copies of the sample, which has rows in every table. */
#include "sample.h"
#include "schema.h"

#include <fnmatch.h>
#include <inferprof/profile_merge.h>

#define NO_OTHER_RUNS                                                                              \
    "DELETE FROM scale_parts; DELETE FROM scale_speeds; DELETE FROM scale_runs;"                   \
    "DELETE FROM coll_ranks; DELETE FROM coll_pairs; DELETE FROM coll_models;"                     \
    "DELETE FROM coll_notes; DELETE FROM coll_rows; DELETE FROM coll_runs;"                        \
    "DELETE FROM choices; DELETE FROM trials; DELETE FROM candidates;"
#define ON_B "UPDATE nodes SET host = 'node-b';"

typedef IFP_ROWS(char) any_rows;

static ifp_text notices;

static void note(void *context, const char *sentence)
{
    ifp_text_printf(context, "%s\n", sentence);
}

/* A rank of three, whose real-time clock read `late_s` more than the sample's at its start. */
static const char *make_rank(const char *name, int rank, double late_s, const char *change)
{
    char sql[2048];
    snprintf(sql, sizeof sql,
             NO_OTHER_RUNS
             "UPDATE ranks SET rank = %d, rank_count = 3; UPDATE transfers SET rank = %d;"
             "UPDATE run SET exit_code = 0, origin_ns = origin_ns + %lld;"
             "CREATE TABLE kernel_kinds AS SELECT DISTINCT 0 AS process, kernel FROM kernels;"
             "CREATE TABLE operators AS SELECT DISTINCT phase, 'MUL_MAT' AS name, kernel,"
             " 'q8_0' AS tensor_type, '' AS weight, layer FROM kernels ORDER BY 1, 3, 6;"
             "ALTER TABLE run ADD cpu_s REAL DEFAULT 1.5;"
             "ALTER TABLE run ADD running_processes INTEGER DEFAULT 2",
             rank, rank, llround(late_s * 1e9));
    test_write_text(name, "");
    const char *path = make_sample(name, sql);
    fill_empty_tables(path, true);
    run_sql(path, change);
    return path;
}

static ifp_status merge_with(ifp_merge_options options, const char *const *paths, ifp_profile **out)
{
    options.paths = paths;
    options.notify = note;
    options.context = &notices;
    while (paths[options.path_count])
        options.path_count++;
    ifp_text_clear(&notices);
    return ifp_profile_merge(&options, out, &test_error);
}

#define PATHS(...) ((const char *[]){__VA_ARGS__, NULL})
#define TRY_MERGE(out, ...) merge_with((ifp_merge_options){0}, PATHS(__VA_ARGS__), out)

static any_rows rows_of(const ifp_profile *profile, ifp_row_kind kind)
{
    any_rows rows;
    memcpy(&rows, (const char *)profile + ifp_schema[kind].offset, sizeof rows);
    return rows;
}

static bool refers(const schema_column *column)
{
    return column->type == COLUMN_REFERENCE || column->type == COLUMN_LINK;
}

static bool is_moment_by_name(const char *name)
{
    return fnmatch("?(*_)@(start|end|at)_s", name, FNM_EXTMATCH) == 0;
}

static void assert_mergeable(const schema_table *table)
{
    bool has_rank = false;
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        require(column->moment == is_moment_by_name(column->name),
                "%s.%s: its name and `moment` disagree", table->name, column->name);
        require(column->join == JOIN_EQUAL || (table->rows == ROWS_SHARED && !column->key),
                "%s.%s cannot be joined", table->name, column->name);
        bool tells_rank = refers(column) ? ifp_schema[column->target].rows == ROWS_OWN
                                         : strcmp(column->name, "rank") == 0;
        has_rank |= tells_rank &&
                    (column->key || table->columns[0].type == COLUMN_ID || !table->columns[0].key);
    }
    require(table->rows == ROWS_OF_RUNS || has_rank == (table->rows == ROWS_OWN),
            "%s: either its rows tell their rank, or it is ROWS_SHARED", table->name);
    require(!table->order || (table->rows == ROWS_OWN && refers(&table->columns[0]) &&
                              strstr(table->order, table->columns[0].name) == table->order),
            "%s: appending would not keep its order", table->name);
}

static void every_table_says_how_it_merges(void **state)
{
    (void)state;
    for (ifp_row_kind kind = IFP_ROW_NODE; kind < IFP_ROW_KIND_COUNT; kind++)
        assert_mergeable(&ifp_schema[kind]);
}

static bool is_of_a_node(ifp_row_kind kind)
{
    const schema_table *table = &ifp_schema[kind];
    for (size_t i = 0; i < table->column_count; i++)
        if (refers(&table->columns[i]) &&
            (table->columns[i].target == IFP_ROW_NODE || table->columns[i].target == IFP_ROW_GPU))
            return true;
    return kind == IFP_ROW_NODE;
}

/* `row` is of rank 2, which is on the second node and began 0.75 s after the first rank. */
static void assert_moved(const ifp_profile *part, ifp_row_kind kind, const char *old,
                         const char *row)
{
    const schema_table *table = &ifp_schema[kind];
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        const void *before = old + column->offset, *after = row + column->offset;
        bool right;
        if (column->type == COLUMN_TEXT) {
            const char *a = *(const char *const *)before, *b = *(const char *const *)after;
            right = a && b ? strcmp(a, b) == 0 : a == b;
        } else if (column->type == COLUMN_REAL) {
            double a = *(const double *)before, b = *(const double *)after;
            right = isnan(a) ? isnan(b) : b == a + (column->moment ? 0.75 : 0);
        } else {
            int64_t expected = strcmp(column->name, "rank") == 0 ? 2 : *(const int64_t *)before;
            ifp_row_kind target = column->type == COLUMN_ID ? kind : column->target;
            if ((refers(column) || column->type == COLUMN_ID) && expected != IFP_UNKNOWN)
                expected += (int64_t)rows_of(part, target).count *
                            (ifp_schema[target].rows == ROWS_OWN ? 2 : is_of_a_node(target));
            right = *(const int64_t *)after == expected;
        }
        require(right, "%s.%s is wrong", table->name, column->name);
    }
}

static void assert_merged(const ifp_profile *part, const ifp_profile *job, ifp_row_kind kind)
{
    const schema_table *table = &ifp_schema[kind];
    any_rows own = rows_of(part, kind), all = rows_of(job, kind);
    size_t copies =
        table->rows == ROWS_OWN || kind == IFP_ROW_GPU_SLICE ? 3 : 1 + is_of_a_node(kind);
    require((own.count > 0 || table->rows == ROWS_OF_RUNS) && all.count == copies * own.count,
            "%s: %zu rows of %zu", table->name, all.count, own.count);
    for (size_t i = 0; copies > 1 && kind != IFP_ROW_RANK && i < own.count; i++)
        assert_moved(part, kind, own.rows + i * table->row_bytes,
                     all.rows + (all.count - own.count + i) * table->row_bytes);
}

static void a_host_s_gpu_is_counted_once(void **state)
{
    (void)state;
    ifp_profile *job;
    assert_ok(TRY_MERGE(
        &job, make_rank("0.ifp", 0, 0, ""),
        make_rank("1.ifp", 1, 0.25, "UPDATE gpu_slices SET end_s = 1, used_bytes = 5000000000"),
        make_rank("2.ifp", 2, 0.5, "UPDATE gpus SET number = 3, users_known = 0")));
    assert_int_equal(job->gpus.count, 1);
    assert_int_equal(job->gpus.rows[0].users_known, 0);
    assert_int_equal(job->gpu_users.count, 3);
    assert_int_equal(job->gpu_slices.count, 2);
    const ifp_gpu_slice_row *slices = job->gpu_slices.rows;
    assert_near(slices[0].start_s, 0.5, 1e-9);
    assert_int_equal(slices[0].used_bytes, 5000000000);
    assert_near(slices[1].start_s, 2.25, 1e-9);
    assert_near(slices[1].end_s, 2.75, 1e-9);
    ifp_profile_free(job);
}

static void every_table_is_merged_and_saved(void **state)
{
    (void)state;
    const char *last = make_rank("2.ifp", 2, 0.5, ON_B);
    ifp_profile *part = load_profile(last), *merged;
    assert_ok(
        TRY_MERGE(&merged, last, make_rank("0.ifp", 0, 0, ""), make_rank("1.ifp", 1, -0.25, "")));
    assert_string_equal(ifp_text_string(&notices), "");
    assert_ok(ifp_profile_save(merged, test_path("job.ifp"), IFP_OUTPUT_NEW, &test_error));
    ifp_profile *jobs[] = {merged, load_profile(test_path("job.ifp"))};
    for (size_t j = 0; j < IFP_COUNT(jobs); j++) {
        for (ifp_row_kind kind = IFP_ROW_NODE; kind < IFP_ROW_KIND_COUNT; kind++)
            assert_merged(part, jobs[j], kind);
        const ifp_run_row *run = &jobs[j]->run;
        assert_near(run->wall_s, 3.25, 0);
        assert_int_equal(run->origin_ns, part->run.origin_ns - 750000000);
        assert_true(run->complete == 1 && run->exit_code == 0 && run->lost_events == 12);
        assert_true(run->cpu_s == 4.5 && run->running_processes == 6);
        const ifp_rank_row *rank = &jobs[j]->ranks.rows[2];
        assert_true(rank->rank == 2 && rank->node == 1 && rank->process == 2);
        assert_true(rank->start_s == 0.75 && isnan(rank->clock_offset_s));
        assert_string_equal(rank->clock, "real-time");
        assert_int_equal(jobs[j]->events.rows[0].count, 15000);
        ifp_profile_free(jobs[j]);
    }
    ifp_profile_free(part);
}

static void ranks_on_a_host_share_its_node(void **state)
{
    (void)state;
    ifp_profile *job;
    assert_ok(TRY_MERGE(
        &job,
        make_rank("0.ifp", 0, 0,
                  "INSERT INTO neighbours VALUES (1, 0, 200, 'rank', 1, 4, '4'),"
                  "(2, 0, 199, 'its recorder', 1, 4, '4'), (3, 0, 300, 'stranger', 1, 4, '4')"),
        make_rank(
            "1.ifp", 1, 0,
            "UPDATE nodes SET allowed_cpus = '4,8'; UPDATE ranks SET allowed_cpus = '4,8';"
            "UPDATE processes SET pid = 200, parent_pid = 199; UPDATE ceilings SET cpus = '4';"
            "UPDATE cpu_loads SET busy_s = 1.5; INSERT INTO cpu_loads VALUES (0, 0, 0.5, 0);"
            "DELETE FROM thread_counts; DELETE FROM events"),
        make_rank("2.ifp", 2, 0, ON_B "UPDATE processes SET pid = 300; DELETE FROM neighbours")));
    assert_string_equal(job->nodes.rows[0].allowed_cpus, "0-4,8");
    assert_string_equal(job->ranks.rows[1].allowed_cpus, "4,8");
    assert_int_equal(job->ceilings.count, 4);
    assert_near(job->node_loads.rows[0].time_s, 1.5, 0);
    assert_near(job->node_loads.rows[0].recorder_s, 0.02, 1e-12);
    assert_true(job->cpu_loads.rows[0].cpu == 0 && job->cpu_loads.rows[1].busy_s == 1.5);
    assert_int_equal(job->neighbours.count, 2);
    assert_true(job->neighbours.rows[1].id == 1 && job->neighbours.rows[1].pid == 300);
    assert_int_equal(job->events.rows[0].count, IFP_UNKNOWN);
    assert_contains(job->events.rows[0].reason, "Not every rank");
    ifp_profile_free(job);
}

static void equal_code_becomes_one_whatever_its_ids(void **state)
{
    (void)state;
    ifp_profile *job;
    assert_ok(TRY_MERGE(
        &job, make_rank("0.ifp", 0, 0, ""),
        make_rank("1.ifp", 1, 0,
                  "UPDATE modules SET id = 1; INSERT INTO modules VALUES (0, 'libmpi.so', NULL);"
                  "UPDATE functions SET module = 1; UPDATE sites SET id = 1;"
                  "INSERT INTO functions VALUES (2, 0, 'main', 4096, 'binary', 'main.c', 7);"
                  "INSERT INTO sites (id, function) VALUES (0, 2);"
                  "INSERT INTO samples VALUES (0, 1, -1, 9, 0.125)")));
    assert_true(job->modules.count == 2 && job->functions.count == 3 && job->frames.count == 2);
    assert_int_equal(job->samples.count, 5);
    const ifp_sample_row *samples = job->samples.rows;
    assert_true(samples[2].thread == 2 && samples[2].site == 0 && samples[2].samples == 9);
    assert_true(samples[4].site == 1 && samples[4].caller == 1 && samples[4].samples == 500);
    assert_int_equal(job->functions.rows[job->sites.rows[1].function].module, 1);
    ifp_profile_free(job);
}

static void add_transfer(void *context, ifp_profile *rank)
{
    (void)context;
    static ifp_transfer_row row;
    row = (ifp_transfer_row){.rank = rank->ranks.rows[0].rank, .purpose = "work", .start_s = 1};
    rank->transfers.rows = &row;
    rank->transfers.count = 1;
}

static void measured_offsets_correct_the_clocks(void **state)
{
    (void)state;
    const ifp_clock_offset offsets[] = {{1, -3600.25, 0.001}, {0, 0, 0}};
    ifp_profile *job;
    assert_ok(merge_with(
        (ifp_merge_options){.offsets = offsets, .offset_count = 2, .amend = add_transfer},
        PATHS(make_rank("0.ifp", 0, 0, ""), make_rank("1.ifp", 1, -3600, ON_B)), &job));
    const ifp_rank_row *rank = &job->ranks.rows[1];
    assert_true(rank->start_s == 0.25 && rank->clock_offset_s == -3600.25);
    assert_near(rank->clock_error_s, 0.001, 0);
    assert_string_equal(rank->clock, "measured");
    assert_true(job->transfers.rows[1].rank == 1 && job->transfers.rows[1].start_s == 1.25);
    ifp_profile_free(job);
}

static void a_failed_or_missing_rank_shows(void **state)
{
    (void)state;
    const char *stopped = make_rank("0.ifp", 0, 0, "UPDATE ranks SET exit_code = 143");
    const char *failed = make_rank("1.ifp", 1, 0.5, "UPDATE ranks SET exit_code = 7");
    const char *killed = make_rank("2.ifp", 2, 0, "UPDATE run SET complete = 0");
    ifp_profile *job;
    assert_ok(TRY_MERGE(&job, stopped, failed, killed));
    assert_true(job->run.exit_code == 7 && job->run.complete == 0);
    ifp_profile_free(job);

    run_sql(failed, "UPDATE samples SET site = 99");
    assert_ok(TRY_MERGE(&job, make_rank("0.ifp", 0, 0, ""), failed));
    assert_true(job->ranks.count == 1 && job->run.exit_code == IFP_UNKNOWN && !job->run.complete);
    assert_contains(notices.data, "1.ifp: the profile is damaged: samples.site");
    assert_contains(job->run.collector_note, "no profile of ranks 1, 2.");
    ifp_profile_free(job);
    assert_fails(TRY_MERGE(&job, failed, test_write_text("x.ifp", "text")), IFP_ERR_FORMAT,
                 "1.ifp");
}

static void files_of_different_jobs_are_told_apart(void **state)
{
    (void)state;
    static const struct {
        double late_s;
        const char *change, *message;
        ifp_status status;
    } cases[] = {
        {0, "UPDATE ranks SET rank = 0", "are both rank 0", IFP_ERR_USAGE},
        {0, "UPDATE ranks SET job = '4712.0'", "different jobs", IFP_ERR_USAGE},
        {0, "DELETE FROM ranks", "different jobs", IFP_ERR_USAGE},
        {0, "INSERT INTO ranks (id, rank, node, process) VALUES (1, 2, 0, 0)", "whole job",
         IFP_ERR_USAGE},
        {0, "INSERT INTO scale_runs (id, threads) VALUES (0, 1)", "several runs", IFP_ERR_USAGE},
        {0, "UPDATE run SET command = 'other'", "different commands", IFP_OK},
        {62.5, "", "Rank 1 began 60.0 s after", IFP_OK},
    };
    const char *first = make_rank("0.ifp", 0, 0, "");
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_profile *job = NULL;
        const char *second = make_rank("1.ifp", 1, cases[i].late_s, cases[i].change);
        assert_int_equal(TRY_MERGE(&job, first, second), cases[i].status);
        assert_contains(job ? ifp_text_string(&notices) : test_error.message, cases[i].message);
        ifp_profile_free(job);
    }
}

static void plain_runs_are_a_job_only_if_they_overlap(void **state)
{
    (void)state;
    const char *first = make_rank("0.ifp", 0, 0, "DELETE FROM ranks");
    ifp_profile *job;
    assert_ok(TRY_MERGE(&job, first, make_rank("1.ifp", 0, 1, "DELETE FROM ranks")));
    assert_true(job->ranks.count == 2 && job->speeds.rows[1].rank == 1 && job->run.complete);
    ifp_profile_free(job);
    assert_fails(TRY_MERGE(&job, first, make_rank("1.ifp", 0, 3, "DELETE FROM ranks")),
                 IFP_ERR_USAGE, "did not run at the same time");
    assert_fails(TRY_MERGE(&job, first, test_path("1.ifp"), first), IFP_ERR_USAGE,
                 "same recording");
}

static void a_folder_gives_its_latest_job(void **state)
{
    (void)state;
    make_rank("ranks/old-2.ifp", 2, -1, "UPDATE ranks SET job = '4710.0'");
    make_rank("ranks/again-0.ifp", 0, -1, "");
    make_rank("ranks/0.ifp", 0, 0, "");
    make_rank("ranks/1.ifp", 1, 0, "");
    test_write_text("ranks/notes.txt", "");
    ifp_profile *job;
    assert_ok(TRY_MERGE(&job, test_path("ranks")));
    assert_true(job->ranks.count == 2 && job->run.wall_s == 2.5);
    assert_contains(notices.data, "left out: 2, such as");
    assert_contains(notices.data, "no profile of rank 2.");
    ifp_profile_free(job);
    test_write_text("empty/notes.txt", "");
    assert_fails(TRY_MERGE(&job, test_path("empty")), IFP_ERR_FORMAT, "holds no rank's profile");
}

static const char *make_rank_of_many(int rank, double late_s, const char *change)
{
    char name[32], sql[256];
    snprintf(name, sizeof name, "many/%d.ifp", rank);
    snprintf(sql, sizeof sql, "UPDATE ranks SET rank_count = 20; %s", change);
    return make_rank(name, rank, late_s, sql);
}

static void replace_rank_12(void *context, ifp_profile *rank)
{
    (void)context;
    if (rank->ranks.rows[0].rank == 1)
        make_rank_of_many(12, 0.5, "");
}

static void files_that_load_together_merge_in_order(void **state)
{
    (void)state;
    for (int rank = 0; rank < 20; rank++)
        make_rank_of_many(rank, 0, rank % 9 == 0 ? "UPDATE samples SET site = 99" : "");
    ifp_profile *job;
    assert_ok(TRY_MERGE(&job, test_path("many")));
    assert_int_equal(job->ranks.count, 17);
    for (size_t i = 0; i < job->ranks.count; i++)
        assert_int_equal(job->ranks.rows[i].rank, 1 + i + i / 8);
    assert_contains(notices.data, "18.ifp: the profile is damaged");
    assert_contains(notices.data, "no profile of ranks 0, 9, 18.");
    ifp_profile_free(job);
    assert_fails(
        merge_with((ifp_merge_options){.amend = replace_rank_12}, PATHS(test_path("many")), &job),
        IFP_ERR_IO, "12.ifp: was replaced");
}

static void add_spans(void *context, ifp_profile *rank)
{
    (void)context;
    if (rank->ranks.rows[0].rank != 1)
        return;
    size_t count = 400000;
    ifp_span_row *spans = ifp_arena_alloc(&rank->memory, count, sizeof *spans);
    require(spans, "out of memory");
    for (size_t i = 0; i < count; i++)
        spans[i] = (ifp_span_row){.phase = 1, .pass = (int64_t)i / 1000, .kernel = "k"};
    rank->spans.rows = spans;
    rank->spans.count = count;
}

static void a_long_timeline_is_cut_at_a_whole_pass(void **state)
{
    (void)state;
    ifp_profile *job;
    bool thinned = false;
    assert_ok(merge_with((ifp_merge_options){.thinned = &thinned},
                         PATHS(make_rank("0.ifp", 0, 0, ""), make_rank("1.ifp", 1, 0, "")), &job));
    assert_false(thinned);
    ifp_profile_free(job);

    assert_ok(merge_with((ifp_merge_options){.amend = add_spans, .thinned = &thinned},
                         PATHS(make_rank("0.ifp", 0, 0, ""), make_rank("1.ifp", 1, 0, ""),
                               make_rank("2.ifp", 2, 0, "")),
                         &job));
    assert_true(thinned);
    assert_int_equal(job->spans.count, 2 + 333000 + 2);
    const ifp_omission_row *omission = &job->omissions.rows[2];
    assert_string_equal(omission->subject, "spans");
    assert_true(omission->process == 1 && omission->kept == 333000 && omission->dropped == 67000);
    ifp_profile_free(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_table_says_how_it_merges),
        cmocka_unit_test(every_table_is_merged_and_saved),
        cmocka_unit_test(a_host_s_gpu_is_counted_once),
        cmocka_unit_test(ranks_on_a_host_share_its_node),
        cmocka_unit_test(equal_code_becomes_one_whatever_its_ids),
        cmocka_unit_test(measured_offsets_correct_the_clocks),
        cmocka_unit_test(a_failed_or_missing_rank_shows),
        cmocka_unit_test(files_of_different_jobs_are_told_apart),
        cmocka_unit_test(plain_runs_are_a_job_only_if_they_overlap),
        cmocka_unit_test(a_folder_gives_its_latest_job),
        cmocka_unit_test(files_that_load_together_merge_in_order),
        cmocka_unit_test(a_long_timeline_is_cut_at_a_whole_pass),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ifp_text_release(&notices);
    return failures;
}
