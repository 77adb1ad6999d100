#include "weights.h"

#include "row_layout.h"

#include <inferprof/checked.h>
#include <stdlib.h>
#include <string.h>

/* It holds at least three of the widest rows. */
#define PIECE_BYTES (3 * sizeof(float) * IFP_MAX_WIDTH)

#define TENSORS(...) ((const ifp_tensor *const[]){__VA_ARGS__, NULL})

/* Without a source it only adds up sizes in the pool. */
typedef struct {
    ifp_cuda_pool *pool;
    const ifp_gpu_source *source;
    void *file_rows; /* [PIECE_BYTES] */
    void *pinned;    /* likewise */
} loader;

static bool can_upload(const loader *self)
{
    return self->source && ifp_cuda_is_sound(self->pool->queue);
}

static bool read_rows(const loader *self, const ifp_tensor *tensor, size_t first, size_t count)
{
    return self->source->read_rows(self->source->model, tensor, first, count, self->file_rows,
                                   &self->pool->queue->failure) == IFP_OK;
}

/* The piece before is on its way while the next is read from the file. */
static bool await_pinned(const loader *self)
{
    ifp_cuda_queue *queue = self->pool->queue;
    return ifp_cuda_note(queue, cuStreamSynchronize(queue->stream), "copying to the GPU");
}

static gpu_matrix load_matrix(const loader *self, const ifp_tensor *tensor)
{
    gpu_matrix matrix = ifp_cuda_matrix_shape(tensor);
    uint8_t *data = ifp_cuda_take(self->pool, matrix.rows, matrix.row_bytes);
    size_t piece = PIECE_BYTES / matrix.row_bytes;
    for (size_t first = 0; first < matrix.rows && can_upload(self); first += piece) {
        size_t count = ifp_min_size(piece, matrix.rows - first);
        if (!read_rows(self, tensor, first, count) || !await_pinned(self))
            break;
        ifp_cuda_arrange_rows(tensor, self->file_rows, count, self->pinned);
        ifp_cuda_upload(self->pool->queue, data + first * matrix.row_bytes, self->pinned,
                        count * matrix.row_bytes);
    }
    matrix.data = data;
    return matrix;
}

static ifp_cuda_projection load_projection(const loader *self, const ifp_tensor *const *tensors)
{
    ifp_cuda_projection projection = {.columns = tensors[0]->columns};
    for (size_t i = 0; tensors[i]; i++) {
        projection.parts[i] = load_matrix(self, tensors[i]);
        projection.rows += tensors[i]->rows;
        projection.file_bytes += tensors[i]->rows * tensors[i]->row_bytes;
    }
    return projection;
}

/* Without a tensor it uploads zeros. */
static void upload_floats(const loader *self, const ifp_tensor *tensor, size_t count, float *to)
{
    if (!tensor) {
        ifp_cuda_fill(self->pool->queue, to, 0, count * sizeof *to);
    } else if (read_rows(self, tensor, 0, 1) && await_pinned(self)) {
        tensor->type->to_float(self->file_rows, self->pinned, count);
        ifp_cuda_upload(self->pool->queue, to, self->pinned, count * sizeof *to);
    }
}

static const float *load_vector(const loader *self, const ifp_tensor *tensor)
{
    if (!tensor)
        return NULL;
    float *values = ifp_cuda_take(self->pool, tensor->columns, sizeof *values);
    if (can_upload(self))
        upload_floats(self, tensor, tensor->columns, values);
    return values;
}

static const float *load_biases(const loader *self, const ifp_attention *layer,
                                const ifp_cuda_projection *qkv)
{
    const ifp_tensor *tensors[] = {layer->query_bias, layer->key_bias, layer->value_bias};
    if (!tensors[0] && !tensors[1] && !tensors[2])
        return NULL;
    float *biases = ifp_cuda_take(self->pool, qkv->rows, sizeof *biases);
    for (size_t i = 0, first = 0; i < 3 && can_upload(self); first += qkv->parts[i++].rows)
        upload_floats(self, tensors[i], qkv->parts[i].rows, biases + first);
    return biases;
}

static ifp_cuda_layer load_layer(const loader *self, const ifp_layer *from)
{
    const ifp_attention *attention = &from->attention;
    ifp_cuda_layer layer;
    layer.attention_norm = load_vector(self, from->mixer_norm);
    layer.qkv = load_projection(self, TENSORS(attention->query, attention->key, attention->value));
    layer.biases = load_biases(self, attention, &layer.qkv);
    layer.query_norm = load_vector(self, attention->query_norm);
    layer.key_norm = load_vector(self, attention->key_norm);
    layer.attention_out = load_projection(self, TENSORS(attention->out));
    layer.ffn_norm = load_vector(self, from->ffn_norm);
    layer.gate_up = load_projection(self, TENSORS(from->ffn.gate, from->ffn.up));
    layer.down = load_projection(self, TENSORS(from->ffn.down));
    return layer;
}

/* Only LongRoPE's divisors depend on the context. */
static const float *load_divisors(const loader *self, const ifp_rope *rope)
{
    ifp_cuda_queue *queue = self->pool->queue;
    float *divisors = ifp_cuda_take(self->pool, rope->size / 2, sizeof *divisors);
    if (can_upload(self) && await_pinned(self) &&
        self->source->rope_divisors(self->source->model, rope, 1, self->pinned, &queue->failure) ==
            IFP_OK)
        ifp_cuda_upload(queue, divisors, self->pinned, rope->size / 2 * sizeof *divisors);
    return divisors;
}

static void load_all(const loader *self, const ifp_model_info *info, ifp_cuda_weights *weights)
{
    weights->embedding = load_projection(self, TENSORS(info->embedding));
    weights->rope_divisors = load_divisors(self, &info->ropes[0]);
    for (size_t i = 0; i < info->config.layers; i++) {
        ifp_cuda_layer layer = load_layer(self, &info->layer[i]);
        if (weights->layers)
            weights->layers[i] = layer;
    }
    weights->output_norm = load_vector(self, info->output_norm);
    weights->output = info->output == info->embedding
                          ? weights->embedding
                          : load_projection(self, TENSORS(info->output));
}

ifp_gpu_plan ifp_cuda_weights_plan(const ifp_model_info *info)
{
    ifp_cuda_weights weights = {0};
    load_all(&(loader){.pool = &weights.pool}, info, &weights);
    return (ifp_gpu_plan){.weight_bytes = weights.pool.gpu_bytes, .host_bytes = 2 * PIECE_BYTES};
}

ifp_status ifp_cuda_weights_load(ifp_cuda_queue *queue, const ifp_gpu_source *source,
                                 ifp_cuda_weights *weights, ifp_error *err)
{
    *weights =
        (ifp_cuda_weights){.pool.queue = queue,
                           .layers = calloc(source->info->config.layers, sizeof *weights->layers)};
    ifp_cuda_pool staging = {.queue = queue};
    loader self = {.pool = &weights->pool,
                   .source = source,
                   .file_rows = malloc(PIECE_BYTES),
                   .pinned = ifp_cuda_take_pinned(&staging, 1, PIECE_BYTES)};
    bool has_memory = weights->layers && self.file_rows;
    if (has_memory)
        load_all(&self, source->info, weights);
    ifp_status status = ifp_cuda_finish(queue, err);
    ifp_cuda_pool_release(&staging);
    free(self.file_rows);
    return has_memory ? status : ifp_fail_memory(err);
}

void ifp_cuda_weights_release(ifp_cuda_weights *weights)
{
    ifp_cuda_pool_release(&weights->pool);
    free(weights->layers);
}
