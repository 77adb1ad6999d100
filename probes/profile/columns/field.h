/* What the lists of columns are written with. */
#ifndef PROBES_PROFILE_COLUMNS_FIELD_H
#define PROBES_PROFILE_COLUMNS_FIELD_H

#include "../schema.h"

#define FEW_ROWS 2000000
#define MANY_ROWS 16000000
#define MAX_RATE 1000000000000000000
#define MAX_INDEX 65535 /* of what a reader may use to index an array */

/* A column has the name of its field. */
#define FIELD(row, field) .name = #field, .offset = offsetof(row, field)

#endif
