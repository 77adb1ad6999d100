#include "sample.h"

#include "schema.h"

#include <sqlite3.h>
#include <unistd.h>

void run_sql(const char *path, const char *sql)
{
    sqlite3 *database;
    require(sqlite3_open(path, &database) == SQLITE_OK, "cannot open %s", path);
    require(sqlite3_exec(database, "PRAGMA synchronous = OFF", NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK,
            "%.200s: %s", sql, sqlite3_errmsg(database));
    sqlite3_close(database);
}

const char *make_sample(const char *name, const char *change)
{
    ifp_text sql = {0};
    assert_ok(
        ifp_file_read(TEST_SOURCE_DIR "/probes/profile/version-1.sql", 100000, &sql, &test_error));
    ifp_text_puts(&sql, change);
    const char *path = test_path("%s", name);
    unlink(path);
    run_sql(path, sql.data);
    ifp_text_release(&sql);
    return path;
}

static void add_value(const schema_column *column, ifp_text *sql)
{
    if (column->type == COLUMN_CHOICE)
        ifp_text_printf(sql, "'%s'", column->words[1]);
    else if (column->type == COLUMN_TEXT)
        ifp_text_puts(sql, "'0'"); /* also a list of CPUs */
    else
        ifp_text_puts(sql, column->type == COLUMN_REAL      ? "0.5"
                           : column->type == COLUMN_INTEGER ? "1"
                                                            : "0");
    ifp_text_printf(sql, " AS \"%s\"", column->name);
}

void fill_empty_tables(const char *path, bool as_rank)
{
    ifp_profile *profile = load_profile(path);
    ifp_text sql = {0};
    for (ifp_row_kind kind = IFP_ROW_NODE; kind < IFP_ROW_KIND_COUNT; kind++) {
        const schema_table *table = &ifp_schema[kind];
        IFP_ROWS(char) rows;
        memcpy(&rows, (const char *)profile + table->offset, sizeof rows);
        if (rows.count > 0 || (as_rank && table->rows == ROWS_OF_RUNS))
            continue;
        ifp_text_printf(&sql, "CREATE TABLE %s AS SELECT ", table->name);
        for (size_t i = 0; i < table->column_count; i++) {
            add_value(&table->columns[i], &sql);
            ifp_text_puts(&sql, i + 1 < table->column_count ? ", " : ";");
        }
    }
    ifp_profile_free(profile);
    run_sql(path, ifp_text_string(&sql));
    ifp_text_release(&sql);
}

ifp_profile *load_profile(const char *path)
{
    ifp_profile *profile;
    assert_ok(ifp_profile_load(path, &profile, &test_error));
    return profile;
}

const char *copy_file(const char *path, const char *name, size_t cut_bytes)
{
    ifp_text content = {0};
    assert_ok(ifp_file_read(path, 100000000, &content, &test_error));
    const char *copy = test_write(name, content.data, content.length - cut_bytes);
    ifp_text_release(&content);
    return copy;
}
