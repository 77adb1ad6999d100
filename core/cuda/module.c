/* The module's table, and the life of a model on a GPU. */
#include "gpu.h"
#include "row_layout.h"

#include <inferprof/checked.h>
#include <stdlib.h>

_Static_assert(GPU_MAX_HEAD >= IFP_MAX_HEAD_SIZE, "attention holds a whole head");

static ifp_gpu_plan plan(ifp_gpu_plan weights, const ifp_model_config *config,
                         const ifp_gpu_capacity *sizes)
{
    ifp_cuda_buffers buffers;
    ifp_cuda_buffers_make(NULL, config, sizes, &buffers);
    return (ifp_gpu_plan){.weight_bytes = weights.weight_bytes,
                          .cache_bytes = buffers.cache_pool.gpu_bytes,
                          .buffer_bytes = buffers.buffer_pool.gpu_bytes,
                          .host_bytes =
                              ifp_max_size(weights.host_bytes, buffers.buffer_pool.host_bytes)};
}

static void vacate(ifp_gpu *gpu)
{
    ifp_cuda_forget_graphs(gpu);
    ifp_cuda_buffers_release(&gpu->buffers);
}

static void close_gpu(ifp_gpu *gpu)
{
    if (!gpu)
        return;
    if (gpu->queue.stream)
        ifp_cuda_enter(gpu->queue.gpu_index, NULL);
    vacate(gpu);
    ifp_cuda_pool_release(&gpu->event_pool);
    ifp_cuda_weights_release(&gpu->weights);
    ifp_cuda_queue_close(&gpu->queue);
    free(gpu);
}

static ifp_status fill_gpu(unsigned gpu_index, const ifp_gpu_source *source, ifp_gpu *gpu,
                           ifp_error *err)
{
    gpu->config = ifp_gpu_config_of(source->info);
    gpu->rotates_halves = source->info->ropes[0].halves;
    IFP_TRY(ifp_cuda_queue_open(gpu_index, &gpu->queue, err));
    gpu->event_pool.queue = &gpu->queue;
    for (size_t i = 0; i <= IFP_CUDA_STEPS(gpu->config.layers); i++)
        gpu->events[i] = ifp_cuda_take_event(&gpu->event_pool);
    return ifp_cuda_weights_load(&gpu->queue, source, &gpu->weights, err);
}

static ifp_status open_gpu(unsigned gpu_index, const ifp_gpu_source *source, ifp_gpu **out,
                           ifp_error *err)
{
    ifp_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return ifp_fail_memory(err);
    ifp_status status = fill_gpu(gpu_index, source, gpu, err);
    if (status == IFP_OK)
        *out = gpu;
    else
        close_gpu(gpu);
    return status;
}

static ifp_status resize(ifp_gpu *gpu, const ifp_gpu_capacity *sizes, ifp_error *err)
{
    IFP_TRY(ifp_cuda_enter(gpu->queue.gpu_index, err));
    vacate(gpu);
    if (!sizes)
        return IFP_OK;
    ifp_cuda_buffers_make(&gpu->queue, &gpu->config, sizes, &gpu->buffers);
    if (ifp_cuda_is_sound(&gpu->queue))
        ifp_cuda_prepare_passes(gpu, sizes);
    ifp_status status = ifp_cuda_finish(&gpu->queue, err);
    if (status != IFP_OK)
        vacate(gpu);
    return status;
}

IFP_API const ifp_backend ifp_backend_table = {
    .version = IFP_VERSION,
    .count_gpus = ifp_cuda_count_gpus,
    .describe_gpu = ifp_cuda_describe_gpu,
    .free_bytes = ifp_cuda_free_bytes,
    .measure_bandwidth = ifp_cuda_measure_bandwidth,
    .has_type = ifp_cuda_has_type,
    .plan_weights = ifp_cuda_weights_plan,
    .plan = plan,
    .open = open_gpu,
    .close = close_gpu,
    .resize = resize,
    .forward = ifp_cuda_forward,
    .fan_out = ifp_cuda_fan_out,
    .find_overflow = ifp_cuda_find_overflow,
};
