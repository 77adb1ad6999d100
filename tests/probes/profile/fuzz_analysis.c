/*
 * Whatever the reader accepts can be analysed, compared and reported. Changed bytes rarely leave a
 * database that the reader accepts, so the input is a choice of profile and a list of edits to it.
 * INFERPROF_FUZZ_PROFILES may be a pattern that names further profiles to start from.
 */
#include "fuzz.h"
#include "long_run.h"
#include "sample.h"
#include "schema.h"

#include <glob.h>
#include <inferprof/analyze.h>
#include <inferprof/comparison.h>
#include <inferprof/profile_window.h>
#include <inferprof/random.h>
#include <inferprof/report.h>
#include <sqlite3.h>
#include <unistd.h>

#define MAX_BASES 64
#define MAX_EDITS 32

typedef struct {
    uint8_t table, column, first_row;
    uint8_t extent; /* how many rows, and whether they are deleted */
    uint8_t value;
} edit;

typedef struct {
    ifp_text file;
    ifp_profile *profile;
} base;

static base bases[MAX_BASES];
static size_t base_count;

static void add_base(const char *path)
{
    assert_ok(ifp_file_read(path, 10000000, &bases[base_count].file, &test_error));
    bases[base_count++].profile = load_profile(path);
}

/* A comparison is younger than the sample. */
static void add_comparison(void)
{
    const char *path = test_path("turns.ifp");
    ifp_profile_writer *writer;
    assert_ok(ifp_profile_writer_open(path, IFP_OUTPUT_REPLACE, &writer, &test_error));
    ifp_profile_writer_put(writer, IFP_ROW_RUN,
                           &(ifp_run_row){.kind = IFP_RUN_COMPARISON, .complete = 1});
    ifp_profile_writer_put(writer, IFP_ROW_COMPARISON,
                           &(ifp_comparison_row){.slower_limit_pct = 5});
    for (int64_t id = 0; id < 8; id++) {
        double time_s = (double)(10 + id);
        ifp_profile_writer_put(writer, IFP_ROW_TURN, &(ifp_turn_row){id, .side = id % 2});
        ifp_profile_writer_put(writer, IFP_ROW_TURN_TRAIT,
                               &(ifp_turn_trait_row){id, id, "model", "type", "F16"});
        ifp_profile_writer_put(writer, IFP_ROW_TURN_SPEED,
                               &(ifp_turn_speed_row){id, id, "decode", .time_s = time_s});
        ifp_profile_writer_put(writer, IFP_ROW_TURN_PART,
                               &(ifp_turn_part_row){id, id, "down", "the rest", .time_s = time_s});
        ifp_profile_writer_put(writer, IFP_ROW_TURN_LAYER,
                               &(ifp_turn_layer_row){id, id % 3, time_s});
    }
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    add_base(path);
}

/* The sample has rows of every kind of series, and each kind hides those after it. */
static void make_bases(void)
{
    static const char *const removals[] = {
        "",
        "DELETE FROM scale_runs; DELETE FROM scale_speeds; DELETE FROM scale_parts;",
        ("DELETE FROM coll_runs; DELETE FROM coll_rows; DELETE FROM coll_ranks;"
         "DELETE FROM coll_pairs; DELETE FROM coll_models; DELETE FROM coll_notes;"),
        "DELETE FROM candidates; DELETE FROM trials; DELETE FROM choices;",
    };
    ifp_text sql = {0};
    for (size_t i = 0; i < IFP_COUNT(removals); i++) {
        ifp_text_puts(&sql, removals[i]);
        add_base(make_sample("base.ifp", ifp_text_string(&sql)));
    }
    ifp_text_release(&sql);
    add_comparison();
    add_base(make_long_run("long.ifp", 20));
    const char *pattern = getenv("INFERPROF_FUZZ_PROFILES");
    glob_t found = {0};
    if (pattern && glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && base_count < MAX_BASES; i++)
            add_base(found.gl_pathv[i]);
    globfree(&found);
    setenv("PATH", "/nonexistent", 1); /* gnuplot is not ours to test */
}

/* SQL for a value, which the column's range mostly allows. */
static void put_value(const schema_table *table, const schema_column *column, uint8_t choice,
                      ifp_text *sql)
{
    static const char *const texts[] = {"''",        "'decode'", "'prefill'", "'load'",   "'0-3'",
                                        "'3-1'",     "'8191'",   "'%s<\"'",   "'-1'",     "'1e999'",
                                        "x'ff1b0a'", "'a=b c'",  "'bytes'",   "'engine'", "'1'"};
    static const char *const numbers[] = {"0", "1", "2", "3", "7", "64", "8191", "8192", "65535"};
    static const char *const reals[] = {"5e-324", "1e-300", "1e-9", "0.001", "0.5", "1e6"};
    unsigned kind = choice % 8, pick = choice / 8;
    int64_t most = column->type == COLUMN_REAL ? (int64_t)IFP_PROFILE_MAX_SECONDS : INT64_MAX;
    if (kind == 0)
        ifp_text_puts(sql,
                      column->type == COLUMN_LINK || column->type == COLUMN_LAYER ? "-1" : "NULL");
    else if (kind == 1)
        ifp_text_printf(sql, "coalesce((SELECT %s FROM %s LIMIT 1 OFFSET %u), %s)", column->name,
                        table->name, pick, column->name);
    else if (column->type == COLUMN_TEXT && kind == 2)
        ifp_text_printf(sql, "substr(%s, 1, length(%s) * %u / 32)", column->name, column->name,
                        pick);
    else if (column->type == COLUMN_TEXT && kind == 3)
        ifp_text_printf(sql, "%s || printf('%%.*c', %u, '9')", column->name, pick * pick);
    else if (column->type == COLUMN_TEXT)
        ifp_text_puts(sql, texts[pick % IFP_COUNT(texts)]);
    else if (column->type == COLUMN_REFERENCE || column->type == COLUMN_LINK)
        ifp_text_printf(sql, "coalesce(%u %% (SELECT count(*) FROM %s), -1)", pick,
                        ifp_schema[column->target].name);
    else if (kind <= 3)
        ifp_text_printf(
            sql, "%lld",
            (long long)((column->maximum ? column->maximum : most) >> (kind == 2 ? 0 : 2 * pick)));
    else if (column->type == COLUMN_REAL && kind <= 5)
        ifp_text_printf(sql, "%s%s", column->is_signed && kind == 4 ? "-" : "",
                        reals[pick % IFP_COUNT(reals)]);
    else
        ifp_text_puts(sql, numbers[pick % IFP_COUNT(numbers)]);
}

static void put_edit(edit change, ifp_text *sql)
{
    const schema_table *table = &ifp_schema[change.table % IFP_ROW_KIND_COUNT];
    const schema_column *column = &table->columns[change.column % table->column_count];
    if (change.extent >= 240) {
        ifp_text_printf(sql, "DELETE FROM %s", table->name);
    } else if (column->type == COLUMN_ID) {
        return;
    } else {
        ifp_text_printf(sql, "UPDATE OR IGNORE %s SET %s = ", table->name, column->name);
        put_value(table, column, change.value, sql);
    }
    if (change.extent % 4 == 0)
        return;
    ifp_text key = {0};
    ifp_schema_key_list(table, "", &key);
    const char *names = key.length ? key.data : "rowid";
    ifp_text_printf(sql,
                    " WHERE (%s) IN (SELECT %s FROM %s LIMIT %d"
                    " OFFSET %u %% max(1, (SELECT count(*) FROM %s)))",
                    names, names, table->name, change.extent % 4 == 1 ? -1 : 1, change.first_row,
                    table->name);
    ifp_text_release(&key);
}

/* An edit that fails, as of a table that an older profile lacks, is passed over. */
static void write_edited(const char *path, const base *start, bool keeps_topology,
                         const edit *edits, size_t count)
{
    unlink(path);
    FILE *file = fopen(path, "we");
    sqlite3 *database;
    if (!file || fwrite(start->file.data, start->file.length, 1, file) != 1 || fclose(file) != 0 ||
        sqlite3_open(path, &database) != SQLITE_OK)
        abort();
    sqlite3_exec(database, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN", NULL,
                 NULL, NULL);
    if (!keeps_topology)
        sqlite3_exec(database, "UPDATE nodes SET topology_xml = NULL", NULL, NULL, NULL);
    for (size_t i = 0; i < count && i < MAX_EDITS; i++) {
        ifp_text sql = {0};
        put_edit(edits[i], &sql);
        sqlite3_exec(database, ifp_text_string(&sql), NULL, NULL, NULL);
        ifp_text_release(&sql);
    }
    if (sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
        abort();
    sqlite3_close(database);
}

static void report(const ifp_profile *baseline, const ifp_profile *profile, uint8_t choice)
{
    ifp_report_options options = {.format = choice % IFP_REPORT_JUNIT};
    const ifp_compared sides[] = {{"a", baseline, 0}, {"b", profile, 1}, {"c", profile, 1}};
    ifp_analysis *analysis = NULL;
    ifp_error err;
    ifp_status status =
        choice >= 192
            ? ifp_analyze_comparison(sides, 2 + choice % 2, 5, &analysis, &err)
            : ifp_analyze_with(profile, ifp_report_extras(options.format), &analysis, &err);
    FILE *sink = fopen("/dev/null", "we");
    if (status == IFP_OK)
        status = ifp_report_write(analysis, &options, sink, &err);
    if (status != IFP_OK && ifp_exit_code(status) != 2) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
    fclose(sink);
    ifp_analysis_free(analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    if (!path) {
        make_bases();
        path = test_path("input.ifp");
    }
    if (size < 2)
        return 0;
    const base *start = &bases[data[0] % base_count];
    /* Reading a topology is the slow part, so few keep theirs. */
    write_edited(path, start, data[0] >= 216, (const edit *)(data + 2), (size - 2) / sizeof(edit));
    ifp_profile *profile;
    if (ifp_profile_load(path, &profile, NULL) == IFP_OK) {
        report(start->profile, profile, data[1]);
        double wall_s = profile->run.wall_s;
        if (ifp_profile_cut(profile, wall_s * (data[0] % 4) / 8, wall_s * 0.7, NULL) == IFP_OK)
            report(start->profile, profile, data[1]);
        ifp_profile_free(profile);
    }
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    if (index >= 28)
        return false;
    uint64_t random = index;
    ifp_text_putc(seed, (char)(index * 9));
    for (size_t i = 0; i < 1 + 4 * sizeof(edit); i++)
        ifp_text_putc(seed, (char)(ifp_random_next(&random) % 240));
    return true;
}
