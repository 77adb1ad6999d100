/* AVX2, FMA and F16C: 16 registers of 8 lanes. */
#define ISA IFP_ISA_AVX2
#define FLOAT_TILE_TOKENS 3
#define BYTE_TILE_TOKENS 6

#include "primitives.h"
#include "simd/scaling.h"

/* Small types are summed in pairs of 16 bits, and the others in 32. */
INLINE vint widen_pairs(__m256i pairs)
{
    return (vint)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

INLINE vint dot_start(ifp_tensor_type type, const ifp_input_block *input)
{
    return is_small(type) ? (vint){0} : splat_bytes(&input->offset);
}

/* A Zen 3 is a tenth faster if both products come before both additions. Left alone, compilers
 * reorder these, regroup the additions and run out of registers. */
INLINE void dot_add(ifp_tensor_type type, vint sums[2], const vint weights[2], vint inputs)
{
    __m256i low = _mm256_maddubs_epi16((__m256i)weights[0], (__m256i)inputs);
    __m256i high = _mm256_maddubs_epi16((__m256i)weights[1], (__m256i)inputs);
    __asm__ volatile("" : "+x"(low), "+x"(high));
    if (is_small(type)) {
        sums[0] = (vint)_mm256_add_epi16((__m256i)sums[0], low);
        sums[1] = (vint)_mm256_add_epi16((__m256i)sums[1], high);
    } else {
        sums[0] += widen_pairs(low);
        sums[1] += widen_pairs(high);
    }
    __asm__ volatile("" : "+x"(sums[0]), "+x"(sums[1]));
}

INLINE vint dot_finish(ifp_tensor_type type, vint sums, const ifp_input_block *input)
{
    if (!is_small(type))
        return sums;
    vint offset = splat_bytes(&input->offset);
    __asm__("" : "+x"(offset)); /* else it is shifted as a scalar, and moved over slowly */
    return widen_pairs((__m256i)sums) + bias_offset(type, offset);
}

/* The instruction that widens the pairs can multiply them too. */
INLINE vint dot_factor(ifp_tensor_type type, vint sub_scale)
{
    if (!is_small(type))
        return as_float(type, sub_scale);
    __m256i low_halves = _mm256_setr_epi32(0x01000100, 0x05040504, 0x09080908, 0x0d0c0d0c,
                                           0x01000100, 0x05040504, 0x09080908, 0x0d0c0d0c);
    return (vint)_mm256_shuffle_epi8((__m256i)sub_scale, low_halves);
}

INLINE vfloat dot_finish_times(ifp_tensor_type type, vint sums, vint factor)
{
    if (!is_small(type))
        return to_floats(sums) * (vfloat)factor;
    return to_floats((vint)_mm256_madd_epi16((__m256i)sums, (__m256i)factor));
}

/* One instruction interleaves BF16 weights with zeros, within each half of a vector. */
#define MIXES_BF16_ROWS

INLINE vfloat load_mixed_bf16s(const uint16_t *column, size_t vector)
{
    /* No register is free to keep the zeros, or the weights, for the next vector. */
    __m256i zeros;
    __asm__ volatile("vpxor %x0, %x0, %x0" : "=x"(zeros) : : "memory");
    __m256i sixteen = (__m256i)load_ints(column + vector / 2 * 2 * LANES);
    return (vfloat)(vector % 2 ? _mm256_unpackhi_epi16(zeros, sixteen)
                               : _mm256_unpacklo_epi16(zeros, sixteen));
}

INLINE void mix_rows(vfloat sums[PANEL_VECTORS])
{
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v += 2) {
        vfloat low_halves = _mm256_permute2f128_ps(sums[v], sums[v + 1], 0x20);
        sums[v + 1] = _mm256_permute2f128_ps(sums[v], sums[v + 1], 0x31);
        sums[v] = low_halves;
    }
}

#include "simd/byte_product.h"
#include "simd/elementwise.h"
#include "simd/float_product.h"

void ifp_override_avx2(ifp_kernels *kernels)
{
    use_elementwise(kernels);
    use_float_products(kernels);
    use_byte_products(kernels, USUAL_PREFETCHING);
}
