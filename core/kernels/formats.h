/* How each tensor type's block lies in the file and in a panel, and what its numbers mean. */
#ifndef KERNELS_FORMATS_H
#define KERNELS_FORMATS_H

#include <inferprof/panel.h>

#define LARGEST_BLOCK_BYTES 256
#define GROUPS 8      /* of 4 columns, in a part of IFP_BLOCK_COLUMNS */
#define SUPER_PARTS 8 /* in a super-block */
#define EACH_BYTE 0x01010101U

typedef struct {
    unsigned columns;
    unsigned byte_count;              /* these come first in the file's block */
    unsigned half_offset, half_count; /* the offsets are bytes into the file's block */
    unsigned word_offset, word_count;
    /* A weight is scale * (value - bias), plus a minimum if there is one. */
    unsigned largest_value;
    unsigned bias; /* 0 or a power of two */
    bool has_minimum;
    bool two_scales; /* each 16 columns have their own scale and minimum, and there is no bias */
} block_format;

/* In a header, so that the vector kernels see these as constants. */
/* clang-format off */
static const block_format block_formats[] = {
    /*                 columns bytes halves  words   values */
    [IFP_TYPE_F32]    = {  1,  0,    0, 0,   0,  1,    0,   0, false, false},
    [IFP_TYPE_F16]    = {  1,  0,    0, 1,   0,  0,    0,   0, false, false},
    [IFP_TYPE_BF16]   = {  1,  0,    0, 1,   0,  0,    0,   0, false, false},
    [IFP_TYPE_Q4_0]   = { 32,  0,    0, 1,   2,  4,   15,   8, false, false},
    [IFP_TYPE_Q4_1]   = { 32,  0,    0, 2,   4,  4,   15,   0, true,  false},
    [IFP_TYPE_Q5_0]   = { 32,  0,    0, 1,   2,  5,   31,  16, false, false},
    [IFP_TYPE_Q5_1]   = { 32,  0,    0, 2,   4,  5,   31,   0, true,  false},
    [IFP_TYPE_Q8_0]   = { 32,  0,    0, 1,   2,  8,  255, 128, false, false},
    [IFP_TYPE_MXFP4]  = { 32,  1,    0, 0,   1,  4,   28,  16, false, false},
    [IFP_TYPE_IQ4_NL] = { 32,  0,    0, 1,   2,  4,  241, 128, false, false},
    [IFP_TYPE_IQ4_XS] = {256,  0,    0, 2,   4, 33,  241, 128, false, false},
    [IFP_TYPE_Q2_K]   = {256,  0,   80, 2,   0, 20,    3,   0, true,  true},
    [IFP_TYPE_Q3_K]   = {256,  0,  108, 1,   0, 27,    7,   0, true,  true},
    [IFP_TYPE_Q4_K]   = {256,  0,    0, 2,   4, 35,   15,   0, true,  false},
    [IFP_TYPE_Q5_K]   = {256,  0,    0, 2,   4, 43,   31,   0, true,  false},
    [IFP_TYPE_Q6_K]   = {256,  0,  208, 1,   0, 52,   63,   0, true,  true},
};
/* clang-format on */

/** Calls X with each quantised type's enumerator, and the name of its product. */
#define EACH_QUANTIZED_TYPE(X)                                                                     \
    X(IFP_TYPE_Q4_0, product_q4_0)                                                                 \
    X(IFP_TYPE_Q4_1, product_q4_1)                                                                 \
    X(IFP_TYPE_Q5_0, product_q5_0)                                                                 \
    X(IFP_TYPE_Q5_1, product_q5_1)                                                                 \
    X(IFP_TYPE_Q8_0, product_q8_0)                                                                 \
    X(IFP_TYPE_MXFP4, product_mxfp4)                                                               \
    X(IFP_TYPE_IQ4_NL, product_iq4_nl)                                                             \
    X(IFP_TYPE_IQ4_XS, product_iq4_xs)                                                             \
    X(IFP_TYPE_Q2_K, product_q2_k)                                                                 \
    X(IFP_TYPE_Q3_K, product_q3_k)                                                                 \
    X(IFP_TYPE_Q4_K, product_q4_k)                                                                 \
    X(IFP_TYPE_Q5_K, product_q5_k)                                                                 \
    X(IFP_TYPE_Q6_K, product_q6_k)

/** Of one row's block. */
static inline size_t block_bytes(block_format format)
{
    return format.byte_count + 2 * format.half_count + 4 * format.word_count;
}

/** Where a row's field lies in a panel's block. Its bytes are at the start. */
static inline size_t half_place(block_format format, size_t index, size_t row)
{
    return format.byte_count * IFP_PANEL_ROWS + 2 * (index * IFP_PANEL_ROWS + row);
}

static inline size_t word_place(block_format format, size_t index, size_t row)
{
    return half_place(format, format.half_count, 0) + 4 * (index * IFP_PANEL_ROWS + row);
}

/** How many parts of IFP_BLOCK_COLUMNS a quantised type's block has. */
static inline unsigned parts_of(ifp_tensor_type type)
{
    return block_formats[type].columns / IFP_BLOCK_COLUMNS;
}

/** A segment is the columns that share a scale. How many there are in a part. */
static inline unsigned segments_of(ifp_tensor_type type)
{
    return block_formats[type].two_scales ? 2 : 1;
}

/**
 * A super-block has 256 columns and one float scale, which each of its segments multiplies by a
 * small integer, its sub-scale. The other quantised types have plain blocks, of one part.
 */
static inline bool has_super_blocks(ifp_tensor_type type)
{
    return parts_of(type) > 1;
}

/** Of each value, and so also the words of each part. */
static inline unsigned value_bits(ifp_tensor_type type)
{
    return block_formats[type].word_count / parts_of(type);
}

/** Those that hold a super-block's sub-scales and minima. In a panel, they come first. */
static inline unsigned scale_words(ifp_tensor_type type)
{
    return block_formats[type].word_count % parts_of(type);
}

/**
 * Values are split into fields of 1, 2, 4 or 8 bits; the widest has the lowest bits. A part's
 * fields of one width fill that many words, from this one on. Column 4g + k is in byte k of word
 * g % width, from bit g / width * width on.
 */
static inline size_t field_word(ifp_tensor_type type, size_t part, unsigned width)
{
    return scale_words(type) + part * value_bits(type) + value_bits(type) % width;
}

#endif
