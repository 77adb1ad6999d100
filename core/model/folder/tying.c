/*
 * tie_word_embeddings, as Transformers 5 reads it: either saved matrix serves as both, and an
 * output matrix that differs from the embedding was trained, and stays.
 */
#include "folder.h"

#include <inferprof/checked.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_VALUES IFP_MAX_WIDTH

/* By value, since the two may be saved in different types. `capacity` is [3][CHUNK_VALUES]. */
static ifp_status compare(const ifp_model *model, const ifp_tensor *const pair[2], float *capacity,
                          bool *equal, ifp_error *err)
{
    size_t rows = pair[0]->rows, columns = pair[0]->columns;
    float *stored = capacity,
          *values[2] = {capacity + CHUNK_VALUES, capacity + (size_t)2 * CHUNK_VALUES};
    *equal = rows == pair[1]->rows && columns == pair[1]->columns && columns <= CHUNK_VALUES;
    for (size_t row = 0, count; *equal && row < rows; row += count) {
        count = ifp_min_size(CHUNK_VALUES / columns, rows - row);
        for (size_t i = 0; i < 2; i++) {
            IFP_TRY(ifp_model_read_rows(model, pair[i], row, count, stored, err));
            pair[i]->type->to_float(stored, values[i], count * columns);
        }
        *equal = memcmp(values[0], values[1], count * columns * sizeof(float)) == 0;
    }
    return IFP_OK;
}

ifp_status ifp_folder_tie_output(ifp_model *model, ifp_error *err)
{
    ifp_tensor *embedding = ifp_model_find_tensor(model, IFP_FOLDER_EMBEDDING_NAME);
    ifp_tensor *output = ifp_model_find_tensor(model, IFP_FOLDER_OUTPUT_NAME);
    if (output && !embedding)
        output->name = IFP_FOLDER_EMBEDDING_NAME;
    if (!output || !embedding)
        return IFP_OK;

    float *capacity = calloc(3, CHUNK_VALUES * sizeof *capacity);
    bool equal = false;
    ifp_status status =
        capacity ? compare(model, (const ifp_tensor *[]){embedding, output}, capacity, &equal, err)
                 : ifp_fail_memory(err);
    free(capacity);
    if (status == IFP_OK && equal)
        ifp_model_remove_tensor(model, output->origin);
    return status;
}
