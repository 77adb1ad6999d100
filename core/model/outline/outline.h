/* The steps from a model's keys and tensor records to its outline. */
#ifndef MODEL_OUTLINE_OUTLINE_H
#define MODEL_OUTLINE_OUTLINE_H

#include "internal.h"

#define IFP_LAYER_PREFIX "blk."
#define IFP_EMBEDDING_NAME "token_embd.weight"
#define IFP_OUTPUT_NAME "output.weight"
#define IFP_PATTERN_KEY "attention.sliding_window_pattern"

/* records.c */

/** Takes the name, type, extents and offset. */
ifp_status ifp_add_record(ifp_model *model, ifp_tensor_record record, ifp_error *err);
/** Gives the last file's records, from `first` on, their sizes, and checks that they fit in it. */
ifp_status ifp_settle_records(ifp_model *model, size_t first, ifp_error *err);
/** For a model that our engine runs: a record of each of its tensors. */
ifp_status ifp_record_tensors(ifp_model *model, ifp_error *err);
ifp_tensor_record ifp_record_of(const ifp_tensor *tensor, size_t matrices);

static inline uint64_t ifp_record_values(const ifp_tensor_record *record)
{
    return record->columns * record->rows * record->matrices;
}

/* outline.c */

/** Fills model->outline, once the model has its identity, its records and any description. */
void ifp_model_make_outline(ifp_model *model);
/** The entry of a key that follows the architecture's name; NULL if there is none. */
const ifp_metadata_entry *ifp_own_key(const ifp_model *model, const char *key);
/** Its value in a layer, as a list may give one for each. NAN unless that is a whole number. */
double ifp_layer_count(const ifp_model *model, const char *key, size_t layer, double if_absent);

static inline double ifp_own_count(const ifp_model *model, const char *key, double if_absent)
{
    return ifp_layer_count(model, key, 0, if_absent);
}

/* recipe.c */

/** Fills model->recipe from the keys and the tensors' names. */
void ifp_settle_recipe(ifp_model *model, size_t layers, bool tied);

/* work.c */

typedef struct {
    ifp_recipe_model recipe;
    ifp_model_work work;
} ifp_work_count;

/** A token is multiplied by `used` of the tensor's matrices. */
void ifp_count_product(ifp_work_count *count, const ifp_tensor_record *tensor, double used,
                       bool in_prompt);
/** A layer reads so many values for each position. `slides` is 1, 0, or NAN if unknown. */
void ifp_count_cache(ifp_model_work *work, double values, double slides);
void ifp_count_state(ifp_model_work *work, double values);

/* described.c */

ifp_model_work ifp_count_described_work(const ifp_model *model);
void ifp_correct_shape(const ifp_model_info *info, ifp_outline *out);

/* by_name.c */

/** For a model without a description. Needs the rest of the outline. */
ifp_model_work ifp_count_work_by_name(ifp_model *model);

/* memory.c */

/** What a layer is, by its tensors. It may be both. */
typedef struct {
    bool attends, recurs;
} ifp_layer_kind;

/** Whether the layer has the sliding window: 1, 0, or NAN if the header does not tell. */
double ifp_layer_slides(const ifp_model *model, size_t layer);

/** Sets what a token reads of its sequence's past: the KV cache and the recurrent state. */
void ifp_count_memory(const ifp_model *model, const ifp_layer_kind *layers, size_t layer_count,
                      ifp_model_work *work);

#endif
