/* What a product, a cache and a state add to the cost of a token. */
#include "outline.h"

#include <math.h>

#define CACHED_VALUE_BYTES 2 /* F16 */
#define STATE_VALUE_BYTES 4

static double bytes_as_q4_k_m(const ifp_work_count *count, const ifp_tensor_record *tensor)
{
    ifp_tensor matrix = {
        .name = tensor->name, .rows = tensor->rows * tensor->matrices, .columns = tensor->columns};
    const ifp_type_info *type =
        ifp_recipe_type(ifp_type_lookup(IFP_TYPE_Q4_K), &matrix, &count->recipe);
    return (double)(matrix.rows * ifp_type_row_bytes(type, matrix.columns));
}

void ifp_count_product(ifp_work_count *count, const ifp_tensor_record *tensor, double used,
                       bool in_prompt)
{
    ifp_model_work *work = &count->work;
    bool quantized = ifp_ggml_type_of(tensor->type).values == IFP_VALUES_QUANTIZED;
    double ops = 2 * (double)(tensor->columns * tensor->rows) * used;
    work->pass_bytes += round((double)tensor->bytes / (double)tensor->matrices * used);
    work->q4_k_m_pass_bytes += bytes_as_q4_k_m(count, tensor) / (double)tensor->matrices * used;
    work->token_ops += ops;
    work->prompt_token_ops += in_prompt ? ops : 0;
    work->token_float_ops += quantized ? 0 : ops;
    work->prompt_float_ops += in_prompt && !quantized ? ops : 0;
    work->quantized |= quantized;
}

void ifp_count_cache(ifp_model_work *work, double values, double slides)
{
    work->position_bytes += CACHED_VALUE_BYTES * values;
    work->far_position_bytes += (1 - slides) * CACHED_VALUE_BYTES * values;
}

void ifp_count_state(ifp_model_work *work, double values)
{
    work->state_bytes += STATE_VALUE_BYTES * values;
}
