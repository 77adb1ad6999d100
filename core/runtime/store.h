/* Matrices in memory: panels, laid out so that each thread reads one stream through a pass. */
#ifndef RUNTIME_STORE_H
#define RUNTIME_STORE_H

#include "worker.h"

#include <inferprof/engine.h>
#include <inferprof/kernels.h>
#include <inferprof/memory.h>
#include <inferprof/model.h>

#define IFP_MAX_PARTS 4

/** Makes RoPE's pairs adjacent where the file has them half of `rotated` apart. 0 moves no row. */
typedef struct {
    size_t head_size, rotated;
} ifp_rope_pairing;

/** The file's row for one in memory. */
size_t ifp_source_row(ifp_rope_pairing pairing, size_t row);

/** One matrix, or a stack of them that each start at a new panel. */
typedef struct {
    const ifp_tensor *source; /* valid only while loading */
    ifp_rope_pairing pairing;
    const ifp_type_info *type;
    const ifp_type_kernels *kernels; /* the engine's */
    size_t rows;                     /* of one in the stack */
    size_t columns;
    size_t panel_bytes;
    size_t panel_count; /* of the whole stack; 0 for a part that is absent */
    char **panels;
    float *bias; /* [panel_count * 32], or NULL */
} ifp_matrix;

/** How many of a panel's rows are no padding. */
size_t ifp_rows_in_panel(const ifp_matrix *matrix, size_t panel);

/** Matrices that read the same input, and so share a step. Threads divide it in `units`. */
typedef struct ifp_projection {
    ifp_matrix parts[IFP_MAX_PARTS];
    bool paired; /* a unit is the same panel of two parts; else it is `span` panels of one part */
    size_t span;
    size_t stack;
    size_t units; /* of the whole stack */
    size_t columns;
    bool takes[IFP_INPUT_FORMS];
    struct ifp_projection *next; /* in the store */
} ifp_projection;

/** Where a unit starts. */
typedef struct {
    unsigned part;
    size_t panel;
} ifp_unit_place;

static inline ifp_unit_place ifp_place_of_unit(const ifp_projection *projection, size_t unit)
{
    ifp_unit_place place = {.panel = unit * projection->span};
    while (place.panel >= projection->parts[place.part].panel_count)
        place.panel -= projection->parts[place.part++].panel_count;
    return place;
}

/** Start from its `kernels` alone. Adding fails only for memory, which `memory.failed` records. */
typedef struct {
    const ifp_kernels *kernels;
    ifp_projection *first, *last; /* in the order of a pass */
    struct ifp_wanted_vector *vectors;
    bool takes[IFP_INPUT_FORMS];     /* some product does */
    bool multiplies[IFP_TYPE_SLOTS]; /* by weights of this type */
    char *panels;                    /* NULL if they are a shared copy */
    size_t panel_bytes;
    size_t gap_bytes; /* beside them, so that no huge page has weights of two NUMA nodes */
    ifp_arena memory;
} ifp_store;

typedef struct {
    const ifp_tensor *tensors[IFP_MAX_PARTS]; /* the first is there; others may be NULL */
    const ifp_tensor *biases[IFP_MAX_PARTS];  /* [stack][rows], or NULL */
    ifp_rope_pairing pairings[IFP_MAX_PARTS];
    bool paired;
    size_t span;    /* 0 for 1 */
    size_t stack;   /* 0 for 1. A stack has one part, or is paired. Threads share each matrix. */
    bool looked_up; /* a table, by which nothing is multiplied */
} ifp_projection_plan;

/** Plans *out, which must stay where it is. */
void ifp_store_add(ifp_store *store, ifp_projection *out, const ifp_projection_plan *plan);

/** Loading will set *out to the tensor's rows as floats, each in whole panels. NULL does nothing.
 */
void ifp_store_want(ifp_store *store, const ifp_tensor *tensor, float **out);
void ifp_store_want_paired(ifp_store *store, const ifp_tensor *tensor, ifp_rope_pairing pairing,
                           float **out);

/** Reads all of a small tensor as floats, [rows][columns]. The caller frees *out. */
ifp_status ifp_read_floats(const ifp_model *model, const ifp_tensor *tensor, float **out,
                           ifp_error *err);

/** Reads all that was planned. Each page is first touched by the thread that will use it. */
ifp_status ifp_store_load(ifp_store *store, ifp_team *team, const ifp_model *model,
                          ifp_weight_copy copy, ifp_error *err);
void ifp_store_release(ifp_store *store);

#endif
