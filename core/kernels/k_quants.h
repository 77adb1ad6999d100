/*
 * In a file, a K-quant's values are split into fields of 1, 2 and 4 bits, and each byte mixes the
 * fields of several parts. In a panel each part has its own words, as formats.h describes.
 */
#ifndef KERNELS_K_QUANTS_H
#define KERNELS_K_QUANTS_H

#include "formats.h"

#include <string.h>

#define MOST_WORDS (LARGEST_BLOCK_BYTES / sizeof(uint32_t))

/* At which of a block's words these start, in the file. */
static const struct {
    unsigned scales;
    unsigned fields[3]; /* of 1, 2 and 4 bits */
} k_quant_places[] = {
    [IFP_TYPE_Q2_K] = {0, {0, 4, 0}},   [IFP_TYPE_Q3_K] = {24, {0, 8, 0}},
    [IFP_TYPE_Q4_K] = {0, {0, 0, 3}},   [IFP_TYPE_Q5_K] = {0, {3, 0, 11}},
    [IFP_TYPE_Q6_K] = {48, {0, 32, 0}},
};

static inline bool is_k_quant(ifp_tensor_type type)
{
    return type >= IFP_TYPE_Q2_K && type <= IFP_TYPE_Q6_K;
}

typedef uint32_t four_words __attribute__((vector_size(16), aligned(1), may_alias));

/* One field of one part. */
typedef struct {
    size_t file_word; /* the first of 8, which have a byte for each column */
    unsigned shift;   /* within those bytes */
    size_t panel_word;
    uint32_t mask;
} field_place;

static inline field_place place_of_field(ifp_tensor_type type, unsigned part, unsigned width)
{
    /* Q6_K's nibbles pair the parts 0 and 2, and 1 and 3. */
    unsigned slot =
        type == IFP_TYPE_Q6_K && width == 4 ? part / 4 * 4 + part % 2 * 2 + part / 2 % 2 : part;
    return (field_place){.file_word = k_quant_places[type].fields[width / 2] + slot * width / 8 * 8,
                         .shift = slot * width % 8,
                         .panel_word = field_word(type, part, width),
                         .mask = ((1U << width) - 1) * EACH_BYTE};
}

/* Four words from `first` on, of four rows, so that each lane is a row. */
static inline __attribute__((always_inline)) void transpose(const char *const rows[4], size_t first,
                                                            four_words *out)
{
    four_words in[4], low[2], high[2];
#pragma GCC unroll 4
    for (size_t row = 0; row < 4; row++)
        in[row] = *(const four_words *)(rows[row] + 4 * first);
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        four_words a = in[i], b = in[i + 2];
        low[i] = (four_words){a[0], b[0], a[1], b[1]};
        high[i] = (four_words){a[2], b[2], a[3], b[3]};
    }
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        four_words a = i ? high[0] : low[0], b = i ? high[1] : low[1];
        out[2 * i] = (four_words){a[0], b[0], a[1], b[1]};
        out[2 * i + 1] = (four_words){a[2], b[2], a[3], b[3]};
    }
}

/** Packs the words of four rows' blocks. `to` is the place of the first row's first word. */
static inline __attribute__((always_inline)) void
regroup_k_quants(ifp_tensor_type type, const char *const rows[4], four_words *to)
{
    const size_t stride = IFP_PANEL_ROWS / 4, count = block_formats[type].word_count;
    four_words file[MOST_WORDS];
    for (size_t i = 0; i < count; i += 4) {
        size_t first = i + 4 <= count ? i : count - 4;
        transpose(rows, first, file + first);
    }
    for (size_t i = 0; i < scale_words(type); i++)
        to[i * stride] = file[k_quant_places[type].scales + i];
#pragma GCC unroll 24
    for (unsigned i = 0; i < 3 * SUPER_PARTS; i++) {
        unsigned width = 1U << i % 3;
        if (!(value_bits(type) & width))
            continue;
        field_place at = place_of_field(type, i / 3, width);
        four_words words[4] = {0};
#pragma GCC unroll 8
        for (unsigned group = 0; group < GROUPS; group++) {
            unsigned shift = group / width * width;
            four_words word = file[at.file_word + group];
            word = shift < at.shift ? word >> (at.shift - shift) : word << (shift - at.shift);
            words[group % width] |= word & at.mask << shift;
            if (group + width >= GROUPS)
                to[(at.panel_word + group % width) * stride] = words[group % width];
        }
    }
}

static inline void restore_k_quant(ifp_tensor_type type, const uint32_t panel[MOST_WORDS],
                                   char *file)
{
    memset(file, 0, 4 * block_formats[type].word_count);
    memcpy(file + 4 * k_quant_places[type].scales, panel, 4 * scale_words(type));
#pragma GCC unroll 24
    for (unsigned i = 0; i < 3 * SUPER_PARTS; i++) {
        unsigned width = 1U << i % 3;
        if (!(value_bits(type) & width))
            continue;
        field_place at = place_of_field(type, i / 3, width);
        four_words both = {0}, *to = (four_words *)(file + 4 * at.file_word);
#pragma GCC unroll 4
        for (unsigned group = 0; group < 4; group++)
            both[group] = panel[at.panel_word + group % width] >> group / width * width;
        to[0] |= (both & at.mask) << at.shift;
        to[1] |= (both >> 4 & at.mask) << at.shift;
    }
}

#endif
