/* Makes the kernel table of the instruction set that includes it. See vector.h. */
#include "byte_product.h"
#include "elementwise.h"
#include "float_product.h"
#include "tables.h"

/* Each type gets its own copy of the code, with its format folded in. */
static void product_f32(const ifp_product *product)
{
    float_product(product, IFP_TYPE_F32);
}

static void product_f16(const ifp_product *product)
{
    float_product(product, IFP_TYPE_F16);
}

static void product_bf16(const ifp_product *product)
{
    float_product(product, IFP_TYPE_BF16);
}

static void product_q4_0(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q4_0);
}

static void product_q4_1(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q4_1);
}

static void product_q5_0(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q5_0);
}

static void product_q5_1(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q5_1);
}

static void product_q8_0(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q8_0);
}

static void product_q4_k(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q4_K);
}

static void product_q5_k(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q5_K);
}

static void product_q6_k(const ifp_product *product)
{
    byte_product(product, IFP_TYPE_Q6_K);
}

static void multiply(const ifp_product *product)
{
    static void (*const by_type[])(const ifp_product *) = {
        [IFP_TYPE_F32] = product_f32,   [IFP_TYPE_F16] = product_f16,
        [IFP_TYPE_BF16] = product_bf16, [IFP_TYPE_Q4_0] = product_q4_0,
        [IFP_TYPE_Q4_1] = product_q4_1, [IFP_TYPE_Q5_0] = product_q5_0,
        [IFP_TYPE_Q5_1] = product_q5_1, [IFP_TYPE_Q8_0] = product_q8_0,
        [IFP_TYPE_Q4_K] = product_q4_k, [IFP_TYPE_Q5_K] = product_q5_k,
        [IFP_TYPE_Q6_K] = product_q6_k,
    };
    by_type[product->type](product);
}

const ifp_kernels ISA_TABLE = {
    .name = ISA_NAME,
    .multiply = multiply,
    .quantize = quantize,
    .rms_norm = rms_norm,
    .swiglu = swiglu,
    .rotate = rotate,
    .to_half = to_half,
    .softmax = softmax,
    .blend = blend,
};
