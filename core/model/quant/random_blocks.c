/* Made-up weights, written as random bits with a fitting scale: far quicker than quantising. */
#include "types.h"

#include <inferprof/checked.h>
#include <inferprof/half.h>
#include <inferprof/random.h>
#include <math.h>
#include <string.h>

/* With every other bit random, a block's weights have this deviation at a scale of 1, and this
 * second half gives them a mean of zero. */
static const struct {
    float deviation;
    float minimum;
    size_t scale_offset;
} spreads[] = {
    [IFP_TYPE_Q4_0] = {4.64F, 0, 0},     [IFP_TYPE_Q4_1] = {4.61F, -7.5F, 0},
    [IFP_TYPE_Q5_0] = {9.25F, 0, 0},     [IFP_TYPE_Q5_1] = {9.23F, -15.5F, 0},
    [IFP_TYPE_Q8_0] = {73.9F, 0, 0},     [IFP_TYPE_MXFP4] = {5.85F, 0, 0},
    [IFP_TYPE_IQ4_NL] = {67.4F, 0, 0},   [IFP_TYPE_IQ4_XS] = {1246, 0, 0},
    [IFP_TYPE_Q2_K] = {13.9F, 1.5F, 80}, [IFP_TYPE_Q3_K] = {43.3F, 0, 108},
    [IFP_TYPE_Q4_K] = {258, 7.5F, 0},    [IFP_TYPE_Q5_K] = {527, 15.5F, 0},
    [IFP_TYPE_Q6_K] = {1366, 0, 208},
};

/* The sign is random, to cancel the levels' lopsidedness. */
static void set_halves(const ifp_type_info *type, uint64_t *random, float typical, uint8_t *blocks,
                       size_t bytes)
{
    float minimum = spreads[type->type].minimum;
    for (size_t at = spreads[type->type].scale_offset; at < bytes; at += type->block_bytes) {
        float draw = ifp_random_signed(random);
        float scale = typical * copysignf(0.75F + fabsf(draw) / 2, draw);
        uint16_t halves[] = {ifp_float_to_half(scale), ifp_float_to_half(scale * minimum)};
        memcpy(blocks + at, halves, minimum != 0 ? sizeof halves : sizeof *halves);
    }
}

/* The powers of two on either side of `typical`, so mixed that their mean square is its square. */
static void set_exponents(const ifp_type_info *type, float typical, uint8_t *blocks, size_t bytes)
{
    int above;
    float fraction = frexpf(typical, &above);
    int share_above = (int)(256 * (4 * fraction * fraction - 1) / 3);
    for (size_t at = 0; at < bytes; at += type->block_bytes)
        blocks[at] = typical > 0 ? (uint8_t)(127 + above + (blocks[at] < share_above)) : 0;
}

void ifp_type_make_up(const ifp_type_info *type, uint64_t *random, float deviation, void *blocks,
                      size_t count)
{
    size_t bytes = ifp_type_row_bytes(type, count);
    uint64_t state = *random;
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t bits = ifp_random_next(&state);
        memcpy((char *)blocks + ifp_min_size(at, bytes - sizeof bits), &bits, sizeof bits);
    }
    float typical = deviation / spreads[type->type].deviation;
    if (type->type == IFP_TYPE_MXFP4)
        set_exponents(type, typical, blocks, bytes);
    else
        set_halves(type, &state, typical, blocks, bytes);
    *random = state;
}
