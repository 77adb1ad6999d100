/*
 * Panels: the layout that every matrix product reads. A panel holds 32 rows of a matrix,
 * interleaved so that each vector lane is one output row. A product then reads one sequential
 * stream, needs no horizontal sum, and adds each output's terms in column order however the work is
 * divided. That is why results depend on neither the thread count nor the batch size.
 *
 * A panel is as large as its rows are in the file. It is a sequence of the file's blocks, each
 * transposed across the rows:
 *
 *   uint8_t bytes[byte_count][32];      MXFP4's scale
 *   uint16_t halves[half_count][32];    the block's 16-bit fields: scales, or a 16-bit weight
 *   uint32_t words[word_count][32];     the rest, four bytes at a time
 *
 * Three things are recoded. Q8_0's values get 128 added. In Q5_0 and Q5_1, the fifth bit of weight
 * 4g + k moves to bit g of byte k. A K-quant's bits are sorted by columns, after its scales.
 */
#ifndef INFERPROF_PANEL_H
#define INFERPROF_PANEL_H

#include <inferprof/tensor.h>
#include <stdbool.h>

#define IFP_PANEL_ROWS 32
#define IFP_BLOCK_COLUMNS 32

/* A value of 4 bits plus an input fits an unsigned byte once the first of these is added, and a
 * signed byte once the second is taken away. */
#define IFP_LARGEST_INPUT 120
#define IFP_CROSS_BIAS 8
/* Within 2^22 of this float, adding an integer to its bits adds that to its value. */
#define IFP_CROSS_ORIGIN 0x1.8p23F

/**
 * 32 inputs of a quantised product. The scale is chosen so that the sum of each adjacent pair is
 * within +-128 too. AVX2's byte product adds such a pair in 16 bits, and can then never saturate.
 */
typedef struct {
    int8_t values[IFP_BLOCK_COLUMNS]; /* within +-IFP_LARGEST_INPUT */
    float scale;
    float total;     /* scale times the sum of the values: what a block's minimum multiplies */
    float low_total; /* the same for the first 16 values */
    int32_t offset;  /* -128 times the sum of all: it takes a bias of the weights out again */
    /* For Winograd's inner product: IFP_CROSS_ORIGIN less the sum of x (y + IFP_LARGEST_INPUT) -
     * y IFP_CROSS_BIAS, over each of the first 16 values x and the value y that is 16 after it. */
    float cross;
} ifp_input_block;

static inline bool ifp_is_quantized(const ifp_type_info *type)
{
    return type->block_weights > 1;
}

/** The size of a panel, and so also where a column starts in one. `columns` is whole blocks. */
static inline size_t ifp_panel_bytes(const ifp_type_info *type, size_t columns)
{
    return columns / type->block_weights * type->block_bytes * IFP_PANEL_ROWS;
}

/** Fills a panel's first `row_count` rows from the file's layout. Zero bytes are rows of zeros. */
void ifp_panel_pack(const ifp_type_info *type, const void *rows, size_t row_count, size_t columns,
                    void *panel);

void ifp_panel_unpack_row(const ifp_type_info *type, const void *panel, size_t row, size_t columns,
                          float *values);

#endif
