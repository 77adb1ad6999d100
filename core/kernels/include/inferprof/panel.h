/*
 * Panels: the layout that every matrix product reads. A panel holds 32 rows of a matrix,
 * interleaved so that each vector lane is one output row. A product then reads one sequential
 * stream, needs no horizontal sum, and adds each output's terms in column order however the work is
 * divided. That is why results depend on neither the thread count nor the batch size.
 */
#ifndef INFERPROF_PANEL_H
#define INFERPROF_PANEL_H

#include <inferprof/tensor.h>
#include <stdbool.h>

#define IFP_PANEL_ROWS 32
#define IFP_BLOCK_COLUMNS 32

typedef enum {
    IFP_PANEL_F32,  /* [columns][32] */
    IFP_PANEL_F16,  /* likewise; the KV cache uses it too */
    IFP_PANEL_BF16, /* likewise */
    IFP_PANEL_Q8_0, /* [columns / 32] of ifp_panel_q8_0 */
    IFP_PANEL_KINDS,
} ifp_panel_kind;

typedef struct {
    uint16_t scales[IFP_PANEL_ROWS];      /* IEEE half */
    uint8_t values[8][IFP_PANEL_ROWS][4]; /* [column / 4][row][column % 4], plus 128 */
} ifp_panel_q8_0;

/**
 * 32 inputs of a quantised product. The scale is chosen so that the sum of each adjacent pair is
 * within +-128 too. AVX2's byte product adds such a pair in 16 bits, and can then never saturate.
 */
typedef struct {
    int8_t values[IFP_BLOCK_COLUMNS];
    float scale;
    int32_t offset; /* -128 times the sum of the values: it takes the weights' 128 out again */
} ifp_input_block;

typedef struct {
    ifp_panel_kind kind;
    ifp_tensor_type type;
    bool quantized; /* its products take ifp_input_block, not float */
    /* Writes one row, given in the file's layout, into a panel. */
    void (*pack_row)(const void *source, size_t columns, void *panel, size_t row);
    void (*unpack_row)(const void *panel, size_t row, size_t columns, float *values);
} ifp_panel_format;

/** There is one for every type that ifp_type_lookup() knows. */
IFP_API const ifp_panel_format *ifp_panel_format_of(ifp_tensor_type type);

/** The size of a panel, and so also where a column starts in one. `columns` is whole blocks. */
IFP_API size_t ifp_panel_bytes(const ifp_panel_format *format, size_t columns);

#endif
