/* A checked description of a model, from which weights are read on demand. */
#ifndef INFERPROF_MODEL_H
#define INFERPROF_MODEL_H

#include <inferprof/file.h>
#include <inferprof/layer.h>
#include <inferprof/outline.h>
#include <inferprof/progress.h>
#include <inferprof/tensor.h>
#include <inferprof/vocab.h>
#include <stdbool.h>

/* Limits on a model's shape. They keep every size derived from it far from wrapping. */
#define IFP_MAX_LAYERS 512
#define IFP_MAX_WIDTH (1 << 18) /* also of the feed-forward layer, and of all heads together */
#define IFP_MAX_HEAD_SIZE 512
#define IFP_MAX_VOCAB (1 << 21)

#define IFP_HUB_PREFIX "hf:"
#define IFP_SYNTH_PREFIX "synth:"

typedef struct ifp_model ifp_model;

/** The file's settings. Layers may differ from them: a pass takes its shapes from ifp_layer. */
typedef struct {
    size_t layers; /* that run, without any that only draft further tokens */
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
    float rope_scale; /* divides the position; 1 without scaling */
} ifp_model_config;

/** The file's own sampling defaults: -1 or NaN where it has none. */
typedef struct {
    int32_t top_k, repeat_last_n;
    float top_p, min_p, temperature, repeat_penalty;
    const char *not_applied; /* the names of its settings that our sampler lacks, or NULL */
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
    /* A window that the file states and llama.cpp does not apply, nor our layers; 0 for none. No
     * sequence may be longer. */
    size_t sliding_window;
    /*
     * x = embedding[token] * embedding_scale, and then each layer in turn. Then
     * logits = output norm(x, output_norm) * logit_scale. With a cap c they become
     * c * tanh(logits / c), and those of the suppressed tokens are set to minus infinity.
     */
    float embedding_scale, logit_scale;
    float logit_cap;           /* 0 for none */
    const int32_t *suppressed; /* [suppressed_count], each a token of the vocabulary */
    size_t suppressed_count;
    const ifp_layer *layer; /* [config.layers] */
    ifp_rope ropes[IFP_MAX_ROPES];
    size_t rope_count;
    ifp_layer_embeddings layer_embeddings;
    const ifp_tensor *embedding;   /* [vocab_size][width] */
    const ifp_tensor *output_norm; /* [1][width] */
    const ifp_tensor *output;      /* [vocab_size][width]; equals `embedding` when tied */
    /* [tensor_count + view_count]: the file's tensors in its order, then the views of fused ones.
     * Every tensor above is among them. */
    const ifp_tensor *tensors;
    size_t tensor_count, view_count;
    ifp_vocab vocab; /* has config.vocab_size tokens, or none */
    ifp_sampling_hints sampling;
    const ifp_outline *outline; /* with the cost of a token */
} ifp_model_info;

/**
 * Turns what a user may give to -m into what ifp_model_open() takes: downloads hf:OWNER/NAME[/FILE]
 * and converts a Hugging Face folder, both into the cache; passes anything else on. `type` is the
 * type to convert to ("q8_0"), NULL for the default. The caller frees *out.
 */
ifp_status ifp_model_resolve(const char *spec, const char *type, const ifp_progress *progress,
                             char **out, ifp_error *err);

/**
 * Downloads [hf:]OWNER/NAME[/FILE.gguf] into the cache, unless it is there, and converts nothing.
 * *out is the path of the file or folder; the caller frees it. IFP_ERR_NETWORK means that the hub
 * was out of reach, and IFP_ERR_NOT_FOUND that the model is missing or gated, or is not cached
 * while HF_HUB_OFFLINE is set.
 */
ifp_status ifp_model_pull(const char *spec, const ifp_progress *progress, char **out,
                          ifp_error *err);

/**
 * Opens a GGUF file, synth:SHAPE[@LAYERS]:TYPE or a Hugging Face folder (in the types that it has),
 * and checks every tensor's type, shape and extent. It reads no weights, but for a folder that
 * saves both of two tied matrices. Release *out with ifp_model_close(). Threads may share it.
 */
ifp_status ifp_model_open(const char *source, ifp_model **out, ifp_error *err);
void ifp_model_close(ifp_model *model);

/** The path of one of the files that hold the weights, in order; NULL past the last. */
const char *ifp_model_file(const ifp_model *model, size_t index);
/** Opens copies of those files of a GGUF model, under any names. Messages call it `source`. */
ifp_status ifp_model_open_copies(const char *source, const char *const *paths, size_t count,
                                 ifp_model **out, ifp_error *err);

/** Valid until the model is closed. */
const ifp_model_info *ifp_model_describe(const ifp_model *model);

/** The longest sequence that the model was trained on and that we compute as it should be. */
static inline size_t ifp_model_context(const ifp_model_info *info)
{
    size_t window = info->sliding_window, trained = info->config.train_context;
    return window != 0 && window < trained ? window : trained;
}

/** The ifp_feature bits of all that the model has. */
unsigned ifp_model_features(const ifp_model_info *info);
/** Refuses, naming each, the model's features that are not `supported` by "the CUDA back end". */
ifp_status ifp_model_check_features(const ifp_model_info *info, unsigned supported,
                                    const char *back_end, ifp_error *err);

/** Fills divisors[rope->size / 2], the d of ifp_rope, for sequences of up to `context` tokens. */
ifp_status ifp_rope_divisors(const ifp_model *model, const ifp_rope *rope, size_t context,
                             float *divisors, ifp_error *err);

/**
 * Copies rows in their file layout, with no lasting memory cost (nothing is mapped) and no
 * allocation. Any number of threads may call this at once.
 */
ifp_status ifp_model_read_rows(const ifp_model *model, const ifp_tensor *tensor, size_t first_row,
                               size_t row_count, void *rows, ifp_error *err);

/**
 * Writes the model and all its metadata as a GGUF file, which appears whole or not at all. Matrices
 * are converted to `type`, or to the one that llama.cpp's recipe for it prescribes; NULL keeps
 * their types. Vectors become F32. Memory use does not grow with the weights.
 */
ifp_status ifp_model_write(const ifp_model *model, const ifp_type_info *type, const char *path,
                           ifp_output_mode mode, const ifp_progress *progress, ifp_error *err);

/**
 * Refuses a `path` at which writing the model would destroy something: any file with content, but
 * for a synthetic model, or one that ifp_model_write() made from a model of the same name.
 */
ifp_status ifp_model_check_output(const ifp_model *model, const char *path, ifp_error *err);

/**
 * Reads only the vocabulary of what ifp_model_open() takes. A GGUF file may be of any architecture,
 * and need have no tensors. Release *out with ifp_vocab_close().
 */
ifp_status ifp_vocab_open(const char *source, ifp_vocab **out, ifp_error *err);
void ifp_vocab_close(ifp_vocab *vocab);

/** A GGUF key and its value. */
typedef struct {
    const char *key; /* without the architecture's name; NULL ends a list */
    enum {
        IFP_SETTING_COUNT,
        IFP_SETTING_REAL,
        IFP_SETTING_FLAG,
        IFP_SETTING_TEXT,
        IFP_SETTING_LIST,         /* of `length` whole numbers */
        IFP_SETTING_LAYER_COUNTS, /* those, repeated until each layer has one */
        IFP_SETTING_LAYER_FLAGS,
    } kind;
    double values[6];
    size_t length;
    const char *text;
} ifp_setting;

/* clang-format off */
#define IFP_COUNT_SETTING(name, value) {name, IFP_SETTING_COUNT, .values = {(double)(value)}}
#define IFP_REAL_SETTING(name, value) {name, IFP_SETTING_REAL, .values = {value}}
/* clang-format on */

/** What a synthetic model is made from. */
typedef struct {
    const char *name; /* the SHAPE of synth:SHAPE:TYPE; may be NULL in a caller's own shape */
    ifp_model_config config;
    bool tied;                /* the embedding is also the output matrix */
    bool rope_divisors;       /* slows the low frequencies, as Llama 3.1 does */
    const char *architecture; /* NULL for llama */
    struct {
        size_t count, used, width, shared_width; /* 0 where the file has no such key */
    } experts;
    size_t window;
    const ifp_setting *settings; /* any further keys, which go before `config`; may be NULL */
} ifp_shape;

/** The shapes that synth: names know, in static storage. */
const ifp_shape *ifp_shapes(size_t *count);

/**
 * Opens a model of any shape with seeded random weights. They are the same, but for rounding, for
 * Q8_0 and the float types. The vocabulary covers all bytes from 259 tokens up. Close it as any
 * model.
 */
ifp_status ifp_model_open_synthetic(const ifp_shape *shape, const ifp_type_info *type,
                                    ifp_model **out, ifp_error *err);

#endif
