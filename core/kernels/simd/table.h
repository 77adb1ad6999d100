/* Makes the kernel table of the instruction set that includes it. See vector.h. */
#include "byte_product.h"
#include "elementwise.h"
#include "float_product.h"
#include "tables.h"

const ifp_kernels ISA_TABLE = {
    .name = ISA_NAME,
    .product = {[IFP_PANEL_F32] = product_f32,
                [IFP_PANEL_F16] = product_f16,
                [IFP_PANEL_BF16] = product_bf16,
                [IFP_PANEL_Q8_0] = product_q8_0},
    .quantize = quantize,
    .rms_norm = rms_norm,
    .swiglu = swiglu,
    .rotate = rotate,
    .to_half = to_half,
    .softmax = softmax,
    .blend = blend,
};
