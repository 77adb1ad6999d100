/* The quantised types' blocks, to and from floats. Counts are whole blocks. */
#ifndef MODEL_QUANT_QUANT_H
#define MODEL_QUANT_QUANT_H

#include <stddef.h>

typedef void ifp_decoder(const void *blocks, float *values, size_t count);
typedef void ifp_encoder(const float *values, void *blocks, size_t count);

/* blocks.c: 32 weights with one scale */
ifp_decoder ifp_decode_q4_0, ifp_decode_q4_1, ifp_decode_q5_0, ifp_decode_q5_1, ifp_decode_q8_0;
ifp_encoder ifp_encode_q4_0, ifp_encode_q4_1, ifp_encode_q5_0, ifp_encode_q5_1, ifp_encode_q8_0;

/* super_blocks.c: 256 weights, whose parts' scales are quantised in turn */
ifp_decoder ifp_decode_q4_k, ifp_decode_q5_k, ifp_decode_q6_k;
ifp_encoder ifp_encode_q4_k, ifp_encode_q5_k, ifp_encode_q6_k;

/* narrow_super_blocks.c: the same, with fewer than 4 bits */
ifp_decoder ifp_decode_q2_k, ifp_decode_q3_k;
ifp_encoder ifp_encode_q2_k, ifp_encode_q3_k;

/* coded_blocks.c: levels from a table */
ifp_decoder ifp_decode_mxfp4, ifp_decode_iq4_nl, ifp_decode_iq4_xs;
ifp_encoder ifp_encode_mxfp4, ifp_encode_iq4_nl, ifp_encode_iq4_xs;

/** The nearest of the levels 0 to `top`; 0 for NaN. */
static inline unsigned ifp_nearest_level(float level, unsigned top)
{
    return level >= (float)top ? top : level > 0 ? (unsigned)(level + 0.5F) : 0;
}

static inline float ifp_inverse_or_zero(float value)
{
    return value != 0 ? 1 / value : 0;
}

#endif
