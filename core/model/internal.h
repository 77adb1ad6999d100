/*
 * Inside a model. Each kind of source (gguf/, synth/, folder/) states GGUF metadata and a list of
 * tensors; the same checks then turn those into the public description, and one writer saves them.
 *
 * Errors here do not name the model: the public entry points put its name in front.
 */
#ifndef MODEL_INTERNAL_H
#define MODEL_INTERNAL_H

#include "metadata.h"
#include "path.h"
#include "types.h"

#include <inferprof/model.h>

#define IFP_MAX_TENSORS 8192
#define IFP_SYNTHETIC_KEY "inferprof.synthetic"

typedef struct {
    const char *name; /* for messages; NULL when the file is the model */
    FILE *stream;
    uint64_t bytes;
    const char *path;
} ifp_weight_file;

typedef struct ifp_place ifp_place;

/** Rows `first` to `first` + `rows` - 1 of every `period` rows. */
typedef struct {
    size_t first, rows, period;
} ifp_row_slice;

/** Where a tensor's rows come from. */
struct ifp_place {
    /* Computes one row; NULL when the rows are in a file. */
    void (*generate)(const ifp_tensor *tensor, const ifp_place *place, size_t row, void *out);
    const float *values; /* for generate(): given values */
    uint64_t seed;       /* for generate(): of random values */
    float mean, deviation;
    float row_spread;  /* for generate(): rows are smaller by up to e to this power */
    size_t quiet_rows; /* for generate(): so many leading rows are much smaller */
    size_t file;
    uint64_t offset;
    size_t matrices;     /* that are stacked in its rows; 0 stands for 1 */
    ifp_row_slice slice; /* of the stored rows; its period is 0 if it has them all */
    size_t head_rows; /* if not 0, the two halves of each head are interleaved as they are read */
    bool used;
};

struct ifp_model {
    ifp_model_info info;
    ifp_arena arena;
    ifp_metadata metadata;
    const struct ifp_architecture *architecture;
    ifp_recipe_model recipe;
    bool lacks_values[IFP_MAX_LAYERS];
    ifp_tensor *tensors; /* [info.tensor_count + info.view_count]; a tensor's origin is its index */
    ifp_place *places;   /* likewise */
    ifp_outline outline;
    ifp_tensor_record *records; /* [outline.tensor_count] */
    ifp_weight_file *files;
    size_t file_count;
    const char *const *copies; /* while opening: read these instead of the files of its source */
    size_t copy_count;
    size_t tensor_capacity, place_capacity, record_capacity, file_capacity;
};

typedef enum {
    IFP_LOAD_MODEL,
    IFP_LOAD_VOCAB,
    IFP_LOAD_OUTLINE, /* of a GGUF file only */
} ifp_load_scope;

/** Puts "`name`: " before a failure's message and makes it printable. Returns `status`. */
ifp_status ifp_name_failure(ifp_status status, const char *name, ifp_error *err);

/** Adds to a list of names, which has commas between them. */
static inline void ifp_add_name(ifp_text *names, const char *name)
{
    ifp_text_printf(names, "%s%s", names->length ? ", " : "", name);
}

/* architectures/config.c */

/** Sets the architecture's name, the model's, and whether it is synthetic. */
ifp_status ifp_model_load_identity(ifp_model *model, ifp_error *err);

/* weights.c */

/** Opens a regular file, which becomes the last of model->files. `name` must last. */
ifp_status ifp_model_add_file(ifp_model *model, const char *path, const char *name, ifp_error *err);
/** Takes the name, type, rows and columns from `tensor`. */
ifp_status ifp_model_add_tensor(ifp_model *model, ifp_tensor tensor, ifp_place place,
                                ifp_error *err);
/** Among those that have no role yet; NULL if there is none. */
ifp_tensor *ifp_model_find_tensor(ifp_model *model, const char *name);
/** Only before the tensors get their roles, since later ones move. */
void ifp_model_remove_tensor(ifp_model *model, size_t index);
/** Leaves a tensor, which has all its stored rows, with only these. The period divides them. */
void ifp_model_narrow_tensor(ifp_model *model, size_t index, ifp_row_slice slice);
/** Checks that the tensors in the last file lie within it, and apart. */
ifp_status ifp_model_check_extents(const ifp_model *model, ifp_error *err);
/** Fails if `bytes` more cannot fit on the file system of `fd`. */
ifp_status ifp_check_disk_space(int fd, uint64_t bytes, ifp_error *err);

/* foreign.c */

/** What a file that starts with these bytes is, and what to do about it; NULL if unknown. */
const char *ifp_recognise_foreign(const char *start, size_t length);

/* vocab.c */

void ifp_vocab_store(const ifp_vocab *vocab, ifp_metadata *metadata);
/** Fills info.vocab from the metadata. */
ifp_status ifp_model_load_vocab(ifp_model *model, ifp_error *err);

/* sampling.c */

void ifp_sampling_store(ifp_sampling_hints hints, ifp_metadata *metadata);
/** Fills info.sampling from the metadata. */
ifp_status ifp_model_load_sampling(ifp_model *model, ifp_error *err);

/* rope.c */

/** Llama 3.1's scaling: slow rotations are divided by `factor`, fast ones kept, with a ramp. */
typedef struct {
    double factor;
    double low_turns, high_turns; /* the ramp's ends, in turns over the original context */
    double original_context;
} ifp_rope_ramp;

/** Adds the tensor of divisors, for a model whose configuration is loaded. */
ifp_status ifp_model_add_rope_divisors(ifp_model *model, ifp_rope_ramp ramp, ifp_error *err);

#endif
