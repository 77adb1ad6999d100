#include "tables.h"

#include <stdio.h>

#define MOST_BUCKETS 100000

static const schema_column bucket_columns[] = {
    {.name = "start_s", .offset = offsetof(ifp_bucket, start_s), .type = COLUMN_REAL, .key = true},
    {.name = "end_s", .offset = offsetof(ifp_bucket, end_s), .type = COLUMN_REAL, .required = true},
};

const schema_table ifp_buckets_table = {.name = "buckets",
                                        .columns = bucket_columns,
                                        .column_count = IFP_COUNT(bucket_columns),
                                        .row_bytes = sizeof(ifp_bucket),
                                        .max_rows = MOST_BUCKETS};

bool ifp_gains_table(ifp_row_kind kind, gains_table *out)
{
    const schema_table *base = &ifp_schema[kind];
    if (base->window != WINDOW_TOTALS)
        return false;
    size_t count = 0;
    out->columns[count++] =
        (schema_column){.name = "bucket_s", .type = COLUMN_REAL, .key = true, .moment = true};
    for (size_t i = 0; i < base->column_count; i++) {
        schema_column column = base->columns[i];
        if (column.is_of_all || (schema_has_id(base) && !column.key && !column.is_total))
            continue;
        column.offset += GAIN_ROW_OFFSET;
        column.is_signed |= column.is_total; /* a later reading may correct an earlier one */
        column.is_positive = false;
        if (column.type == COLUMN_ID) {
            column.type = COLUMN_REFERENCE;
            column.target = kind;
        }
        out->columns[count++] = column;
    }
    snprintf(out->name, sizeof out->name, "%s_by_bucket", base->name);
    out->table = (schema_table){.name = out->name,
                                .columns = out->columns,
                                .column_count = count,
                                .row_bytes = GAIN_ROW_OFFSET + base->row_bytes,
                                .max_rows = base->max_rows};
    return true;
}
