/* Moving rows between a file's layout and panels. */
#include "formats.h"

#include <inferprof/checked.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* Moves bit 4g + k to bit 8k + g. */
static uint32_t spread_fifth_bits(uint32_t bits)
{
    /* That rotates each bit's 5-bit index, which four swaps of two index bits do. */
    static const struct {
        unsigned distance;
        uint32_t mask;
    } swaps[] = {{1, 0x22222222U}, {3, 0x0a0a0a0aU}, {6, 0x00cc00ccU}, {12, 0x0000f0f0U}};
#pragma GCC unroll 4
    for (size_t i = 0; i < IFP_COUNT(swaps); i++) {
        uint32_t differing = (bits ^ bits >> swaps[i].distance) & swaps[i].mask;
        bits ^= differing | differing << swaps[i].distance;
    }
    return bits;
}

static uint32_t gather_fifth_bits(uint32_t spread)
{
    uint32_t bits = 0;
    for (unsigned weight = 0; weight < 32; weight++)
        bits |= (spread >> (8 * (weight % 4) + weight / 4) & 1) << weight;
    return bits;
}

INLINE uint32_t recode(ifp_tensor_type type, size_t index, uint32_t word, bool packing)
{
    if (type == IFP_TYPE_Q8_0)
        return word ^ 0x80808080U;
    if ((type == IFP_TYPE_Q5_0 || type == IFP_TYPE_Q5_1) && index == 0)
        return packing ? spread_fifth_bits(word) : gather_fifth_bits(word);
    return word;
}

INLINE void pack_block(ifp_tensor_type type, const char *restrict from, size_t row,
                       char *restrict to)
{
    block_format format = block_formats[type];
    for (size_t i = 0; i < format.byte_count; i++)
        to[i * IFP_PANEL_ROWS + row] = from[i];
    for (size_t i = 0; i < format.half_count; i++)
        memcpy(to + half_place(format, i, row), from + format.half_offset + 2 * i, 2);
#pragma GCC unroll 8
    for (size_t i = 0; i < format.word_count; i++) {
        uint32_t word;
        memcpy(&word, from + format.word_offset + 4 * i, sizeof word);
        word = recode(type, i, word, true);
        memcpy(to + word_place(format, i, row), &word, sizeof word);
    }
}

/* A few columns of all rows at a time, so that what is being written stays in the L1 cache. */
INLINE void pack_as(ifp_tensor_type type, const char *rows, size_t row_count, size_t columns,
                    char *panel)
{
    size_t bytes = block_bytes(block_formats[type]);
    size_t blocks = columns / block_formats[type].columns;
    size_t stride = ifp_div_up(64, block_formats[type].columns);
    for (size_t first = 0; first < blocks; first += stride) {
        size_t end = ifp_min_size(first + stride, blocks);
        for (size_t row = 0; row < row_count; row++) {
            for (size_t b = first; b < end; b++)
                pack_block(type, rows + (row * blocks + b) * bytes, row,
                           panel + b * bytes * IFP_PANEL_ROWS);
        }
    }
}

void ifp_panel_pack(const ifp_type_info *type, const void *rows, size_t row_count, size_t columns,
                    void *panel)
{
    /* The commonest types get loops with constant bounds, which load a model faster. */
    if (type->type == IFP_TYPE_Q8_0)
        pack_as(IFP_TYPE_Q8_0, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_Q4_0)
        pack_as(IFP_TYPE_Q4_0, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_Q5_0)
        pack_as(IFP_TYPE_Q5_0, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_MXFP4)
        pack_as(IFP_TYPE_MXFP4, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_Q4_K)
        pack_as(IFP_TYPE_Q4_K, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_F32)
        pack_as(IFP_TYPE_F32, rows, row_count, columns, panel);
    else if (type->type == IFP_TYPE_F16 || type->type == IFP_TYPE_BF16)
        pack_as(IFP_TYPE_F16, rows, row_count, columns, panel);
    else
        pack_as(type->type, rows, row_count, columns, panel);
}

static void unpack_block(ifp_tensor_type type, const char *from, size_t row, char *to)
{
    block_format format = block_formats[type];
    for (size_t i = 0; i < format.byte_count; i++)
        to[i] = from[i * IFP_PANEL_ROWS + row];
    for (size_t i = 0; i < format.half_count; i++)
        memcpy(to + format.half_offset + 2 * i, from + half_place(format, i, row), 2);
    for (size_t i = 0; i < format.word_count; i++) {
        uint32_t word;
        memcpy(&word, from + word_place(format, i, row), sizeof word);
        word = recode(type, i, word, false);
        memcpy(to + format.word_offset + 4 * i, &word, sizeof word);
    }
}

void ifp_panel_unpack_row(const ifp_type_info *type, const void *panel, size_t row, size_t columns,
                          float *values)
{
    const char *from = panel;
    for (size_t c = 0; c < columns; c += type->block_weights) {
        uint32_t block[LARGEST_BLOCK_BYTES / sizeof(uint32_t)];
        unpack_block(type->type, from, row, (char *)block);
        type->to_float(block, values + c, type->block_weights);
        from += type->block_bytes * IFP_PANEL_ROWS;
    }
}
