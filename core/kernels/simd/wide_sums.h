/*
 * A dot product, for sets that add products of bytes in 32 bits. The file that includes this first
 * defines dot_start(), and dot_step() for one vector.
 */
#include "scaling.h"

INLINE void dot_add(ifp_tensor_type type, vint sums[2], const vint weights[2], vint inputs)
{
    sums[0] = dot_step(type, sums[0], weights[0], inputs);
    sums[1] = dot_step(type, sums[1], weights[1], inputs);
}

INLINE vint dot_finish(ifp_tensor_type type, vint sums, const ifp_input_block *input)
{
    (void)type;
    (void)input;
    return sums;
}

INLINE vint dot_factor(ifp_tensor_type type, vint sub_scale)
{
    return as_float(type, sub_scale);
}

INLINE vfloat dot_finish_times(ifp_tensor_type type, vint sums, vint factor)
{
    (void)type;
    return to_floats(sums) * (vfloat)factor;
}
