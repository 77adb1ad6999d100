/* A checked description of a model, from which weights are read on demand. */
#ifndef INFERPROF_MODEL_H
#define INFERPROF_MODEL_H

#include <inferprof/progress.h>
#include <inferprof/tensor.h>
#include <inferprof/vocab.h>
#include <stdbool.h>

/* Limits on a model's shape. They keep every size derived from it far from wrapping. */
#define IFP_MAX_LAYERS 512
#define IFP_MAX_WIDTH (1 << 18) /* also of the feed-forward layer, and of all heads together */
#define IFP_MAX_HEAD_SIZE 512
#define IFP_MAX_VOCAB (1 << 21)

typedef struct ifp_model ifp_model;

typedef struct {
    size_t layers;
    size_t width;
    size_t ffn_width;
    size_t heads;
    size_t kv_heads;  /* divides `heads` */
    size_t head_size; /* even; heads * head_size need not equal the width */
    size_t rope_size; /* how many of a head's values rotate: even, at most head_size */
    size_t vocab_size;
    size_t train_context;
    float rms_epsilon;
    float rope_base;
    float rope_scale; /* divides the position; 1 without linear scaling */
} ifp_model_config;

typedef struct {
    const ifp_tensor *attention_norm; /* [1][width] */
    const ifp_tensor *query;          /* [heads * head_size][width], rotating adjacent pairs */
    const ifp_tensor *key;            /* [kv_heads * head_size][width], likewise */
    const ifp_tensor *value;          /* [kv_heads * head_size][width] */
    const ifp_tensor *attention_out;  /* [width][heads * head_size] */
    const ifp_tensor *ffn_norm;       /* [1][width] */
    const ifp_tensor *gate;           /* [ffn_width][width] */
    const ifp_tensor *up;             /* [ffn_width][width] */
    const ifp_tensor *down;           /* [width][ffn_width] */
} ifp_layer_tensors;

/** The file's own sampling defaults: -1 or NaN where it has none. */
typedef struct {
    int32_t top_k;
    float top_p, min_p, temperature;
} ifp_sampling_hints;

typedef struct {
    const char *source; /* the path or the synth: name, for messages */
    const char *name;
    const char *architecture;
    const char *type_name; /* of the file as a whole: "Q8_0" */
    bool synthetic;        /* random weights; also true of a file that `model synth` wrote */
    uint64_t parameters;
    uint64_t weight_bytes;
    ifp_model_config config;
    const ifp_tensor *embedding;     /* [vocab_size][width] */
    const ifp_layer_tensors *layers; /* [config.layers] */
    const ifp_tensor *output_norm;   /* [1][width] */
    const ifp_tensor *output;        /* [vocab_size][width]; equals `embedding` when tied */
    const ifp_tensor *rope_divisors; /* [1][rope_size / 2], or NULL */
    ifp_vocab vocab;
    ifp_sampling_hints sampling;
} ifp_model_info;

/**
 * Turns what a user may give to -m into what ifp_model_open() takes: downloads hf:OWNER/NAME[/FILE]
 * and converts a Hugging Face folder, both into the cache; passes anything else on. `type` is the
 * type to convert to ("q8_0"), NULL for the default. The caller frees *out.
 */
IFP_API ifp_status ifp_model_resolve(const char *spec, const char *type,
                                     const ifp_progress *progress, char **out, ifp_error *err);

/**
 * Opens a GGUF file or synth:SHAPE:TYPE, and checks every tensor's type, shape and extent, without
 * reading weights. Release *out with ifp_model_close(). Threads may share it.
 */
IFP_API ifp_status ifp_model_open(const char *source, ifp_model **out, ifp_error *err);
IFP_API void ifp_model_close(ifp_model *model);

/** Valid until the model is closed. */
IFP_API const ifp_model_info *ifp_model_describe(const ifp_model *model);

/**
 * Copies rows in their file layout, with no lasting memory cost (nothing is mapped) and no
 * allocation. Any number of threads may call this at once.
 */
IFP_API ifp_status ifp_model_read_rows(const ifp_model *model, const ifp_tensor *tensor,
                                       size_t first_row, size_t row_count, void *rows,
                                       ifp_error *err);

#endif
