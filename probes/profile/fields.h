/* Works on the rows of any table, as the schema describes them. */
#ifndef PROBES_PROFILE_FIELDS_H
#define PROBES_PROFILE_FIELDS_H

#include "schema.h"

typedef IFP_ROWS(char) any_rows;

/** Of any table but `run`. */
any_rows ifp_rows_of(const ifp_profile *profile, ifp_row_kind kind);
void ifp_set_rows(ifp_profile *profile, ifp_row_kind kind, any_rows rows);

/** Of an integer or a real; NAN is unknown. An integer is rounded down. */
double ifp_field_number(const schema_column *column, const void *row);
void ifp_field_set_number(const schema_column *column, void *row, double value);
void ifp_field_set_unknown(const schema_column *column, void *row);

/** Unknown values are equal, and come first. */
int ifp_compare_fields(const schema_column *column, const void *row_a, const void *row_b);
void ifp_sort_by_key(const schema_table *table, void *rows, size_t count);

/** A sum is unknown if either part is. */
void ifp_add_totals(const schema_table *table, void *sum, const void *row);
/** Sorts the rows, makes one of those with the same key, and returns how many are left. */
size_t ifp_sum_by_key(const schema_table *table, void *rows, size_t count);

/** The columns that place a row in time; each may be NULL. */
typedef struct {
    const schema_column *start, *end, *length;
} schema_times;

schema_times ifp_schema_times(const schema_table *table);

static inline bool schema_has_id(const schema_table *table)
{
    return table->columns[0].type == COLUMN_ID;
}

#endif
