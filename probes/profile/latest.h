/* For the reader: which rows the window of a run's last seconds needs, and their new ids. */
#ifndef PROBES_PROFILE_LATEST_H
#define PROBES_PROFILE_LATEST_H

#include "table_reader.h"

typedef struct {
    char text[256]; /* " WHERE ...", or empty for all rows */
    bool is_never;
} sql_condition;

typedef struct {
    char text[96];
} sql_expression;

/** The SQL for a row's end, which the writer indexes. False if rows are not chosen by their ends.
 */
bool ifp_latest_end(ifp_row_kind kind, sql_expression *out);

/** These may let through some rows that ended a moment too early. */
sql_condition ifp_latest_rows(ifp_row_kind kind, double since_s);
sql_condition ifp_latest_gains(double since_s);

/**
 * Makes ids count up from 0 again, and drops the rows that refer to one that was not read. `kind`
 * is that of a table with ids. False without memory.
 */
bool ifp_latest_renumber(profile_reader *reader, const schema_table *table, ifp_row_kind kind,
                         char *rows, size_t *count);

#endif
