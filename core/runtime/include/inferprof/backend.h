/*
 * The seam for a GPU back end: a module, loaded at run time, that exports one ifp_backend. The
 * engine checks batches and keeps the sequences' lengths; the module holds the weights and the KV
 * cache, and runs passes. Both sides come from the same build, so this is no stable interface.
 */
#ifndef INFERPROF_BACKEND_H
#define INFERPROF_BACKEND_H

#include <inferprof/model.h>
#include <inferprof/team.h>

#define IFP_CUDA_MODULE "libinferprof-cuda.so"
#define IFP_BACKEND_SYMBOL "ifp_backend_table"

/* Passes of up to this many tokens use other kernels than longer ones. */
#define IFP_BACKEND_FEW_TOKENS 32

/** One model on one GPU. Several may share a GPU. One thread at a time may use each. */
typedef struct ifp_gpu ifp_gpu;

typedef struct {
    char name[96];
    char bus_id[32]; /* domain:bus:device.function, in hexadecimal */
    uint64_t memory_bytes;
} ifp_gpu_info;

/** As in ifp_engine_options, and within their limits. */
typedef struct {
    size_t sequences, context, batch, outputs;
    bool timed; /* as most passes will be, so that their graphs are ready */
} ifp_gpu_capacity;

/** A size that would wrap is UINT64_MAX. */
typedef struct {
    uint64_t weight_bytes, cache_bytes, buffer_bytes; /* on the GPU */
    uint64_t host_bytes;
} ifp_gpu_plan;

typedef struct {
    const ifp_model *model;
    const ifp_model_info *info;
    ifp_status (*read_rows)(const ifp_model *model, const ifp_tensor *tensor, size_t first_row,
                            size_t row_count, void *rows, ifp_error *err);
    ifp_status (*rope_divisors)(const ifp_model *model, const ifp_rope *rope, size_t context,
                                float *divisors, ifp_error *err);
} ifp_gpu_source;

static inline ifp_gpu_source ifp_gpu_source_of(const ifp_model *model)
{
    return (ifp_gpu_source){model, ifp_model_describe(model), ifp_model_read_rows,
                            ifp_rope_divisors};
}

/** A GPU runs only models without any ifp_feature, whose layers are all like the first. */
static inline ifp_model_config ifp_gpu_config_of(const ifp_model_info *info)
{
    const ifp_attention *attention = &info->layer[0].attention;
    ifp_model_config config = info->config;
    config.heads = attention->heads;
    config.kv_heads = attention->kv_heads;
    config.head_size = attention->head_size;
    config.ffn_width = info->layer[0].ffn.width;
    config.rope_size = info->ropes[0].size;
    config.rope_base = info->ropes[0].base;
    return config;
}

typedef struct {
    ifp_token token;
    uint32_t sequence, position;
    bool wants_logits;
} ifp_gpu_token;

/** Kernels between two events on the GPU. It starts where the step before it ends. */
typedef struct {
    ifp_step step;
    int layer; /* -1 outside the layers */
    double time_s;
    uint64_t bytes, ops; /* as in ifp_span */
} ifp_gpu_step;

/** All of it is the back end's, in host memory, and valid until its next call. */
typedef struct {
    float *logits; /* [tokens that wanted them][logit_stride]; the caller may overwrite them */
    size_t logit_stride; /* a multiple of 32 */
    const ifp_gpu_step *steps;
    size_t step_count; /* 0 unless the pass was timed */
    /* ifp_ticks() just before the first step was queued, and when the last was seen to end. The
     * calling thread spins or launches kernels from the one to the other. */
    uint64_t queued_ticks, done_ticks;
} ifp_gpu_pass;

typedef struct {
    const char *version; /* IFP_VERSION */

    /** Fails, naming the cause, unless there is a driver and at least one visible GPU. */
    ifp_status (*count_gpus)(unsigned *out, ifp_error *err);
    ifp_status (*describe_gpu)(unsigned gpu_index, ifp_gpu_info *out, ifp_error *err);
    ifp_status (*free_bytes)(unsigned gpu_index, uint64_t *out, ifp_error *err);
    /** Reads a buffer far larger than the GPU's cache, and checks its sum. */
    ifp_status (*measure_bandwidth)(unsigned gpu_index, double *bytes_per_s, ifp_error *err);

    bool (*has_type)(ifp_tensor_type type);
    /** The first fills in the weights' part of a plan, and the second adds the rest to that. */
    ifp_gpu_plan (*plan_weights)(const ifp_model_info *info);
    ifp_gpu_plan (*plan)(ifp_gpu_plan weights, const ifp_model_config *config,
                         const ifp_gpu_capacity *capacity);

    /** Uploads the weights; `source` is not used afterwards. There is no room yet. */
    ifp_status (*open)(unsigned gpu_index, const ifp_gpu_source *source, ifp_gpu **out,
                       ifp_error *err);
    void (*close)(ifp_gpu *gpu);

    /** Replaces the KV cache with an empty one. NULL, or a failure, leaves none. */
    ifp_status (*resize)(ifp_gpu *gpu, const ifp_gpu_capacity *capacity, ifp_error *err);

    /** The tokens fit the room. It returns when the GPU has finished. */
    ifp_status (*forward)(ifp_gpu *gpu, const ifp_gpu_token *tokens, size_t count, bool timed,
                          ifp_gpu_pass *out, ifp_error *err);

    /** Copies the first `length` positions of sequence 0 to the sequences from 1 to count - 1. */
    ifp_status (*fan_out)(ifp_gpu *gpu, size_t count, size_t length, bool timed, ifp_gpu_pass *out,
                          ifp_error *err);

    /**
     * After logits that are not finite, and using them up: 1 + the layer whose keys or values were
     * too large for the cache, or 0 if the cause is another. `lengths` is [sequences].
     */
    unsigned (*find_overflow)(ifp_gpu *gpu, const uint32_t *lengths, size_t sequences);
} ifp_backend;

#endif
