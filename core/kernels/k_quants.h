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

static inline __attribute__((always_inline)) void
regroup_k_quant(ifp_tensor_type type, const char *file, uint32_t panel[MOST_WORDS])
{
    memcpy(panel, file + 4 * k_quant_places[type].scales, 4 * scale_words(type));
#pragma GCC unroll 24
    for (unsigned i = 0; i < 3 * SUPER_PARTS; i++) {
        unsigned width = 1U << i % 3;
        if (!(value_bits(type) & width))
            continue;
        field_place at = place_of_field(type, i / 3, width);
        const four_words *from = (const four_words *)(file + 4 * at.file_word);
        four_words both = (from[0] >> at.shift & at.mask) | (from[1] >> at.shift & at.mask) << 4;
        uint32_t words[4] = {0};
#pragma GCC unroll 4
        for (unsigned group = 0; group < 4; group++)
            words[group % width] |= both[group] << group / width * width;
        memcpy(panel + at.panel_word, words, width * sizeof *words);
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
