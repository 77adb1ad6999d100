#include "row_layout.h"

#include <inferprof/checked.h>
#include <string.h>

#define BODY_ALIGNMENT 16

#define IS_TYPE(name) || type == (name)

bool ifp_cuda_has_type(ifp_tensor_type type)
{
    return gpu_is_float(type) GPU_QUANTIZED_TYPES(IS_TYPE);
}

static size_t tail_bytes(const ifp_type_info *type)
{
    return type->block_weights > 1 ? type->block_bytes % BODY_ALIGNMENT : 0;
}

gpu_matrix ifp_cuda_matrix_shape(const ifp_tensor *tensor)
{
    const ifp_type_info *type = tensor->type;
    size_t groups = ifp_div_up(tensor->columns, GPU_GROUP);
    size_t blocks = groups * GPU_GROUP / type->block_weights;
    return (gpu_matrix){.row_bytes =
                            (uint32_t)ifp_round_up(blocks * type->block_bytes, BODY_ALIGNMENT),
                        .tails_offset = (uint32_t)(blocks * (type->block_bytes - tail_bytes(type))),
                        .rows = (uint32_t)tensor->rows,
                        .groups = (uint32_t)groups,
                        .type = type->type};
}

static void split_blocks(const ifp_type_info *type, const uint8_t *from, size_t blocks,
                         uint8_t *bodies, uint8_t *tails)
{
    size_t tail = tail_bytes(type), body = type->block_bytes - tail;
    bool tail_is_first = type->type != IFP_TYPE_Q6_K;
    for (size_t i = 0; i < blocks; i++, from += type->block_bytes) {
        const uint8_t *from_body = from + (tail_is_first ? tail : 0);
        const uint8_t *from_tail = from + (tail_is_first ? 0 : body);
        /* Copies of a fixed size need no call. */
        for (size_t at = 0; at < body; at += BODY_ALIGNMENT, bodies += BODY_ALIGNMENT)
            memcpy(bodies, from_body + at, BODY_ALIGNMENT);
        for (size_t at = 0; at < tail; at += sizeof(uint16_t), tails += sizeof(uint16_t))
            memcpy(tails, from_tail + at, sizeof(uint16_t));
    }
}

void ifp_cuda_arrange_rows(const ifp_tensor *tensor, const void *file_rows, size_t count,
                           void *gpu_rows)
{
    const ifp_type_info *type = tensor->type;
    gpu_matrix shape = ifp_cuda_matrix_shape(tensor);
    for (size_t row = 0; row < count; row++) {
        const uint8_t *from = (const uint8_t *)file_rows + row * tensor->row_bytes;
        uint8_t *to = (uint8_t *)gpu_rows + row * shape.row_bytes;
        if (tail_bytes(type) == 0)
            memcpy(to, from, tensor->row_bytes);
        else
            split_blocks(type, from, tensor->columns / type->block_weights, to,
                         to + shape.tails_offset);
        memset(to + tensor->row_bytes, 0, shape.row_bytes - tensor->row_bytes);
    }
}
