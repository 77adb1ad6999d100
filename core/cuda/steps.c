/* The kernels of each step of the forward pass. */
#include "gpu.h"

#include <inferprof/checked.h>

static gpu_inputs inputs_for(const ifp_gpu *gpu, const ifp_cuda_projection *projection)
{
    gpu_inputs inputs = gpu->buffers.inputs;
    inputs.columns = (uint32_t)projection->columns;
    inputs.groups = projection->parts[0].groups;
    return inputs;
}

/* cuBLAS gets as many rows at a time as there is buffers for as floats. */
static void multiply_many(ifp_gpu *gpu, gpu_matrix matrix, const gpu_product *product,
                          gpu_floats out)
{
    ifp_cuda_queue *queue = &gpu->queue;
    size_t columns = matrix.groups * GPU_GROUP;
    size_t piece = gpu->buffers.float_capacity / columns / GPU_GROUP * GPU_GROUP;
    for (size_t first = 0; first < matrix.rows; first += piece) {
        gpu_dequantization job = {matrix, gpu->buffers.float_weights};
        job.matrix.data += first * matrix.row_bytes;
        job.matrix.rows = (uint32_t)ifp_min_size(piece, matrix.rows - first);
        const float *weights = job.out;
        if (matrix.type == IFP_TYPE_F32)
            weights = (const float *)job.matrix.data;
        else
            ifp_cuda_launch(queue, queue->kernels.ifp_gpu_dequantize,
                            ifp_div_up(job.matrix.rows * columns / 4, GPU_LANES), &job);
        ifp_cuda_gemm(queue, weights, job.matrix.rows, product->inputs, product->count,
                      (gpu_floats){out.values + first, out.stride}, product->accumulate);
    }
}

static void multiply(ifp_gpu *gpu, const ifp_cuda_projection *projection, size_t count,
                     gpu_floats out, bool accumulate)
{
    ifp_cuda_queue *queue = &gpu->queue;
    const gpu_matrix *parts = projection->parts;
    gpu_product job = {.parts = {parts[0], parts[1], parts[2]},
                       .inputs = inputs_for(gpu, projection),
                       .out = out,
                       .count = (uint32_t)count,
                       .accumulate = accumulate};
    if (count <= IFP_BACKEND_FEW_TOKENS) {
        size_t rows = ifp_round_up(projection->rows, GPU_BLOCK_WARPS);
        ifp_cuda_launch(queue,
                        count == 1 ? queue->kernels.ifp_gpu_multiply_one
                                   : queue->kernels.ifp_gpu_multiply_few,
                        rows * ifp_div_up(count, GPU_TILE_TOKENS), &job);
        return;
    }
    for (size_t i = 0; i < IFP_COUNT(job.parts) && parts[i].rows > 0; i++) {
        multiply_many(gpu, parts[i], &job, out);
        out.values += parts[i].rows;
    }
}

/* With a `choice`, only for the tokens that want logits. */
static void normalize_and_multiply(ifp_gpu *gpu, const float *gains,
                                   const ifp_cuda_projection *projection, const gpu_token *choice,
                                   gpu_floats out)
{
    size_t count = choice ? gpu->outputs : gpu->count;
    gpu_normalization job = {.source = gpu->buffers.residual,
                             .choice = choice,
                             .gains = gains,
                             .epsilon = gpu->config.rms_epsilon,
                             .token_blocks = 1,
                             .out = inputs_for(gpu, projection)};
    if (count <= IFP_BACKEND_FEW_TOKENS)
        job.token_blocks = (uint32_t)ifp_div_up(job.out.groups, GPU_BLOCK_WARPS);
    ifp_cuda_launch(&gpu->queue, gpu->queue.kernels.ifp_gpu_normalize,
                    count * job.token_blocks * GPU_BLOCK_WARPS, &job);
    multiply(gpu, projection, count, out, false);
}

static void embed(ifp_gpu *gpu)
{
    const ifp_cuda_buffers *buffers = &gpu->buffers;
    const ifp_model_config *config = &gpu->config;
    gpu_embedding job = {.tokens = buffers->tokens,
                         .matrix = gpu->weights.embedding.parts[0],
                         .residual = buffers->residual,
                         .turns = buffers->turns,
                         .divisors = gpu->weights.rope_divisors,
                         .rope_pairs = (uint32_t)config->rope_size / 2,
                         .rope_ratio = powf(config->rope_base, -2.0F / (float)config->rope_size)};
    ifp_cuda_upload(&gpu->queue, buffers->tokens, buffers->host_tokens,
                    gpu->count * sizeof(gpu_token));
    ifp_cuda_launch(&gpu->queue, gpu->queue.kernels.ifp_gpu_embed, gpu->count * GPU_BLOCK_WARPS,
                    &job);
}

static void rotate(ifp_gpu *gpu, const ifp_cuda_layer *layer, gpu_cache cache)
{
    gpu_rotation job = {.tokens = gpu->buffers.tokens,
                        .count = (uint32_t)gpu->count,
                        .qkv = gpu->buffers.outputs,
                        .biases = layer->biases,
                        .query_gains = layer->query_norm,
                        .key_gains = layer->key_norm,
                        .epsilon = gpu->config.rms_epsilon,
                        .turns = gpu->buffers.turns,
                        .rope_pairs = (uint32_t)gpu->config.rope_size / 2,
                        .rotates_halves = gpu->rotates_halves,
                        .cache = cache};
    ifp_cuda_launch(&gpu->queue, gpu->queue.kernels.ifp_gpu_rotate,
                    gpu->count * (cache.heads + 2 * cache.kv_heads), &job);
}

static void attend(ifp_gpu *gpu, const ifp_cuda_layer *layer, gpu_cache cache)
{
    ifp_cuda_queue *queue = &gpu->queue;
    const ifp_cuda_buffers *buffers = &gpu->buffers;
    uint32_t count = (uint32_t)gpu->count;
    gpu_parts parts = buffers->parts;
    parts.splits = ifp_cuda_splits(cache, count);
    gpu_attention job = {buffers->tokens, count, buffers->outputs, cache, parts};
    gpu_merging merging = {buffers->tokens, count, cache, parts,
                           inputs_for(gpu, &layer->attention_out)};
    ifp_cuda_launch(queue, queue->kernels.ifp_gpu_attend, gpu->count * cache.heads * parts.splits,
                    &job);
    ifp_cuda_launch(queue, queue->kernels.ifp_gpu_merge, gpu->count * merging.out.groups, &merging);
}

static void activate(ifp_gpu *gpu, const ifp_cuda_layer *layer)
{
    gpu_activation job = {gpu->buffers.outputs, (uint32_t)gpu->count,
                          inputs_for(gpu, &layer->down)};
    ifp_cuda_launch(&gpu->queue, gpu->queue.kernels.ifp_gpu_activate, gpu->count * job.out.groups,
                    &job);
}

static void queue_layer_step(ifp_gpu *gpu, ifp_step step, size_t index)
{
    const ifp_cuda_buffers *buffers = &gpu->buffers;
    const ifp_cuda_layer *layer = &gpu->weights.layers[index];
    if (step == IFP_STEP_QKV) {
        normalize_and_multiply(gpu, layer->attention_norm, &layer->qkv, NULL, buffers->outputs);
        rotate(gpu, layer, ifp_cuda_layer_cache(buffers, index));
    } else if (step == IFP_STEP_ATTENTION) {
        attend(gpu, layer, ifp_cuda_layer_cache(buffers, index));
    } else if (step == IFP_STEP_ATTENTION_OUT) {
        multiply(gpu, &layer->attention_out, gpu->count, buffers->residual, true);
    } else if (step == IFP_STEP_GATE_UP) {
        normalize_and_multiply(gpu, layer->ffn_norm, &layer->gate_up, NULL, buffers->outputs);
        activate(gpu, layer);
    } else {
        multiply(gpu, &layer->down, gpu->count, buffers->residual, true);
    }
}

void ifp_cuda_queue_step(ifp_gpu *gpu, const ifp_gpu_step *step)
{
    const ifp_cuda_buffers *buffers = &gpu->buffers;
    if (step->layer >= 0)
        queue_layer_step(gpu, step->step, (size_t)step->layer);
    else if (step->step == IFP_STEP_EMBED)
        embed(gpu);
    else if (step->step == IFP_STEP_LOGITS)
        normalize_and_multiply(gpu, gpu->weights.output_norm, &gpu->weights.output, buffers->tokens,
                               buffers->logits);
    else
        ifp_cuda_download(&gpu->queue, buffers->host_logits, buffers->logits.values,
                          gpu->outputs * buffers->logits.stride * sizeof(float));
}

void ifp_cuda_queue_warm_up(ifp_gpu *gpu)
{
    const ifp_cuda_buffers *buffers = &gpu->buffers;
    const ifp_cuda_layer *layer = &gpu->weights.layers[0];
    multiply(gpu, &layer->qkv, gpu->count, buffers->outputs, false);
    multiply(gpu, &layer->attention_out, gpu->count, buffers->residual, false);
    multiply(gpu, &layer->gate_up, gpu->count, buffers->outputs, false);
    multiply(gpu, &layer->down, gpu->count, buffers->residual, true);
    if (gpu->outputs > IFP_BACKEND_FEW_TOKENS)
        multiply(gpu, &gpu->weights.output, gpu->outputs, buffers->logits, false);
}
