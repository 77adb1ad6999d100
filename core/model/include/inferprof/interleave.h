/* RoPE's two orders of a head's rows: pairs that are half a head apart, and adjacent pairs. */
#ifndef INFERPROF_INTERLEAVE_H
#define INFERPROF_INTERLEAVE_H

#include <stddef.h>

/** Where a row of the second order is in the first. Only a head's leading `rotated_rows` move. */
static inline size_t ifp_interleaved_source(size_t row, size_t head_rows, size_t rotated_rows)
{
    size_t within = row % head_rows;
    if (within >= rotated_rows)
        return row;
    return row - within + within / 2 + within % 2 * (rotated_rows / 2);
}

#endif
