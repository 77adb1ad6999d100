/* The tables that hold an ifp_history. They are made from those of the schema. */
#ifndef PROBES_PROFILE_HISTORY_TABLES_H
#define PROBES_PROFILE_HISTORY_TABLES_H

#include "../fields.h"

#define GAIN_ROW_OFFSET sizeof(double) /* in an IFP_GAIN */

extern const schema_table ifp_buckets_table;

/** `table` points into the rest, so this cannot be copied. */
typedef struct {
    schema_table table;
    schema_column columns[1 + PROFILE_MAX_COLUMNS];
    char name[64];
} gains_table;

/** Describes IFP_GAIN of that kind's rows. False if its totals are not kept by bucket. */
bool ifp_gains_table(ifp_row_kind kind, gains_table *out);

#endif
