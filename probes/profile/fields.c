#include "fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

any_rows ifp_rows_of(const ifp_profile *profile, ifp_row_kind kind)
{
    any_rows rows;
    memcpy(&rows, (const char *)profile + ifp_schema[kind].offset, sizeof rows);
    return rows;
}

void ifp_set_rows(ifp_profile *profile, ifp_row_kind kind, any_rows rows)
{
    memcpy((char *)profile + ifp_schema[kind].offset, &rows, sizeof rows);
}

double ifp_field_number(const schema_column *column, const void *row)
{
    const void *field = (const char *)row + column->offset;
    if (column->type == COLUMN_REAL)
        return *(const double *)field;
    return *(const int64_t *)field < 0 ? NAN : (double)*(const int64_t *)field;
}

void ifp_field_set_number(const schema_column *column, void *row, double value)
{
    void *field = (char *)row + column->offset;
    if (column->type == COLUMN_REAL)
        *(double *)field = value;
    else
        *(int64_t *)field = value >= 0 && value < 0x1p63 ? (int64_t)value : IFP_UNKNOWN;
}

void ifp_field_set_unknown(const schema_column *column, void *row)
{
    void *field = (char *)row + column->offset;
    if (column->type == COLUMN_TEXT)
        *(const char **)field = NULL;
    else if (column->type == COLUMN_CHOICE)
        *(int64_t *)field = 0;
    else
        ifp_field_set_number(column, row, NAN);
}

int ifp_compare_fields(const schema_column *column, const void *row_a, const void *row_b)
{
    const void *left = (const char *)row_a + column->offset;
    const void *right = (const char *)row_b + column->offset;
    if (column->type == COLUMN_TEXT) {
        const char *a = *(const char *const *)left, *b = *(const char *const *)right;
        return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
    }
    if (column->type == COLUMN_REAL) {
        double a = *(const double *)left, b = *(const double *)right;
        return isnan(a) || isnan(b) ? !isnan(a) - !isnan(b) : (a > b) - (a < b);
    }
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int by_key(const void *a, const void *b, void *columns)
{
    int order = 0;
    for (const schema_column *column = columns; column->key && order == 0; column++)
        order = ifp_compare_fields(column, a, b);
    return order;
}

void ifp_sort_by_key(const schema_table *table, void *rows, size_t count)
{
    void *columns = (void *)table->columns;
    for (size_t i = 1; i < count; i++) {
        const char *row = (const char *)rows + i * table->row_bytes;
        if (by_key(row - table->row_bytes, row, columns) > 0) {
            qsort_r(rows, count, table->row_bytes, by_key, columns);
            return;
        }
    }
}

void ifp_add_totals(const schema_table *table, void *sum, const void *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        void *field = (char *)sum + column->offset;
        const void *added = (const char *)row + column->offset;
        if (column->is_total && column->type == COLUMN_REAL) {
            *(double *)field += *(const double *)added;
        } else if (column->is_total) {
            int64_t a = *(int64_t *)field, b = *(const int64_t *)added;
            *(int64_t *)field = a < 0 || b < 0 || b > INT64_MAX - a ? IFP_UNKNOWN : a + b;
        }
    }
}

/* Of an integer that is no total, such as a flag that held throughout, the least is kept. */
static void keep_least(const schema_table *table, char *sum, const char *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        if (column->type == COLUMN_INTEGER && !column->is_total &&
            ifp_compare_fields(column, row, sum) < 0)
            memcpy(sum + column->offset, row + column->offset, sizeof(int64_t));
    }
}

size_t ifp_sum_by_key(const schema_table *table, void *rows, size_t count)
{
    ifp_sort_by_key(table, rows, count);
    size_t kept = count > 0;
    for (size_t i = 1; i < count; i++) {
        char *sum = (char *)rows + (kept - 1) * table->row_bytes;
        const char *row = (char *)rows + i * table->row_bytes;
        if (by_key(sum, row, (void *)table->columns) == 0) {
            ifp_add_totals(table, sum, row);
            keep_least(table, sum, row);
        } else {
            memmove(sum + table->row_bytes, row, table->row_bytes);
            kept++;
        }
    }
    return kept;
}

schema_times ifp_schema_times(const schema_table *table)
{
    schema_times times = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        if (column->is_end)
            times.end = column;
        else if (column->is_length)
            times.length = column;
        else if (column->moment && !times.start)
            times.start = column;
    }
    return times;
}
