/* What a token costs, from the shapes of the tensors. */
#include "types.h"

#include <inferprof/model.h>

static uint64_t product_ops(const ifp_tensor *matrix)
{
    return 2 * (uint64_t)matrix->rows * matrix->columns;
}

static void add_matrix(const ifp_model_info *info, const ifp_tensor *matrix, ifp_model_work *work)
{
    const ifp_type_info *smaller =
        ifp_type_for_tensor(ifp_type_lookup(IFP_TYPE_Q4_K), matrix, info->config.layers,
                            info->output == info->embedding);
    work->pass_bytes += (uint64_t)matrix->rows * matrix->row_bytes;
    work->q4_k_m_pass_bytes +=
        (uint64_t)matrix->rows * ifp_type_row_bytes(smaller, matrix->columns);
    work->token_ops += product_ops(matrix);
    work->quantized |= matrix->type->block_weights > 1;
}

ifp_model_work ifp_model_count_work(const ifp_model_info *info)
{
    const ifp_model_config *config = &info->config;
    ifp_model_work work = {
        .position_bytes =
            2 * config->layers * config->kv_heads * config->head_size * sizeof(uint16_t),
    };
    for (size_t i = 0; i < config->layers; i++) {
        const ifp_layer_tensors *layer = &info->layers[i];
        const ifp_tensor *attention[] = {layer->query, layer->key, layer->value,
                                         layer->attention_out};
        for (size_t j = 0; j < IFP_COUNT(attention); j++)
            add_matrix(info, attention[j], &work);
        work.prompt_token_ops = work.token_ops;
        add_matrix(info, layer->gate, &work);
        add_matrix(info, layer->up, &work);
        add_matrix(info, layer->down, &work);
    }
    add_matrix(info, info->output, &work);
    return work;
}
