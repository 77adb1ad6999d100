/* Moving rows between a file's layout and panels. */
#include "k_quants.h"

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

/* All of it but a K-quant's words. */
INLINE void pack_block(ifp_tensor_type type, const char *restrict from, size_t row,
                       char *restrict to)
{
    block_format format = block_formats[type];
    for (size_t i = 0; i < format.byte_count; i++)
        to[i * IFP_PANEL_ROWS + row] = from[i];
    for (size_t i = 0; i < format.half_count; i++)
        memcpy(to + half_place(format, i, row), from + format.half_offset + 2 * i, 2);
    if (is_k_quant(type))
        return;
#pragma GCC unroll 8
    for (size_t i = 0; i < format.word_count; i++) {
        uint32_t word;
        memcpy(&word, from + format.word_offset + 4 * i, sizeof word);
        word = recode(type, i, word, true);
        memcpy(to + word_place(format, i, row), &word, sizeof word);
    }
}

/* `from` is a block of the first row. Rows that are missing from the last four become zeros. */
INLINE void pack_k_quant_words(ifp_tensor_type type, const char *from, size_t row_bytes,
                               size_t row_count, char *to)
{
    static const char zeros[LARGEST_BLOCK_BYTES];
    for (size_t row = 0; row < row_count; row += 4) {
        const char *four[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            four[i] = row + i < row_count
                          ? from + (row + i) * row_bytes + block_formats[type].word_offset
                          : zeros;
        regroup_k_quants(type, four, (four_words *)(to + word_place(block_formats[type], 0, row)));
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
        if (is_k_quant(type)) /* whose stride is one block */
            pack_k_quant_words(type, rows + first * bytes, blocks * bytes, row_count,
                               panel + first * bytes * IFP_PANEL_ROWS);
    }
}

/* Each type gets loops with constant bounds, which load a model faster. */
#define PACK_CASE(type, name)                                                                      \
    case type:                                                                                     \
        pack_as(type, rows, row_count, columns, panel);                                            \
        break;

void ifp_panel_pack(const ifp_type_info *type, const void *rows, size_t row_count, size_t columns,
                    void *panel)
{
    switch (type->type) {
        EACH_QUANTIZED_TYPE(PACK_CASE)
    case IFP_TYPE_F32:
        pack_as(IFP_TYPE_F32, rows, row_count, columns, panel);
        break;
    case IFP_TYPE_F16:
    case IFP_TYPE_BF16:
        pack_as(IFP_TYPE_F16, rows, row_count, columns, panel);
        break;
    }
}

static void unpack_block(ifp_tensor_type type, const char *from, size_t row, char *to)
{
    block_format format = block_formats[type];
    for (size_t i = 0; i < format.byte_count; i++)
        to[i] = from[i * IFP_PANEL_ROWS + row];
    for (size_t i = 0; i < format.half_count; i++)
        memcpy(to + format.half_offset + 2 * i, from + half_place(format, i, row), 2);
    uint32_t words[MOST_WORDS];
    for (size_t i = 0; i < format.word_count; i++) {
        memcpy(&words[i], from + word_place(format, i, row), sizeof *words);
        words[i] = recode(type, i, words[i], false);
    }
    if (is_k_quant(type))
        restore_k_quant(type, words, to + format.word_offset);
    else
        memcpy(to + format.word_offset, words, format.word_count * sizeof *words);
}

void ifp_panel_unpack_row(const ifp_type_info *type, const void *panel, size_t row, size_t columns,
                          float *values)
{
    const char *from = panel;
    for (size_t c = 0; c < columns; c += type->block_weights) {
        uint32_t block[MOST_WORDS];
        unpack_block(type->type, from, row, (char *)block);
        type->to_float(block, values + c, type->block_weights);
        from += type->block_bytes * IFP_PANEL_ROWS;
    }
}
