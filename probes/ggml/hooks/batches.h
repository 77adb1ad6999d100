/* Tells the recorder of the batches of one context: their sequences and positions, and no token. */
#ifndef PROBES_GGML_HOOKS_BATCHES_H
#define PROBES_GGML_HOOKS_BATCHES_H

#include "requests/batch_log.h"

#include <stddef.h>

/** How a `llama_batch` starts, in every version since 2023. Any array may be NULL. */
typedef struct {
    int32_t tokens;
    const void *token_ids, *embeddings;
    const int32_t *positions, *sequence_counts;
    const int32_t *const *sequences;
    const int8_t *outputs;
} llama_batch_head;

typedef struct {
    batch_head head; /* without parts if there is no batch */
    batch_part parts[BATCH_MAX_PARTS];
    batch_log *log;
    bool has_tried_log;
} hook_batch;

/** Returns how many parts it has filled, which is 0 unless the batch names its sequences. */
size_t ifp_batch_read_parts(const llama_batch_head *batch, batch_part parts[BATCH_MAX_PARTS]);

/** The sequences that decode beside a prompt; 0 if either kind is lacking. */
uint64_t ifp_batch_count_mixed(const batch_part *parts, size_t count);

/** Its first `count` parts are filled. `slots` is 0 if unknown. */
void ifp_batch_begin(hook_batch *batch, size_t count, uint64_t start_ns, uint32_t slots);
/** Does nothing unless one has begun. */
void ifp_batch_end(hook_batch *batch, bool succeeded);

#endif
