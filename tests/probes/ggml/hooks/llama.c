#include "llama.h"
#include "model.h"

int32_t llama_decode(test_context *context, test_batch batch)
{
    int status = 0, each = batch.tokens / batch.sequences;
    for (int past = 0; past < each; past += context->micro_batch) {
        int tokens = each - past < context->micro_batch ? each - past : context->micro_batch;
        stand_in_context *model = build_model(
            (model_options){.tokens = tokens, .sequences = batch.sequences, .past = past});
        status |= ggml_backend_sched_graph_compute_async(context, stand_in_graph_of(model));
        ggml_free(model);
    }
    return status;
}

uint32_t llama_n_seq_max(const test_context *context)
{
    (void)context;
    return SLOTS;
}

void llama_memory_clear(test_context *context, bool erases_data)
{
    (void)context;
    (void)erases_data;
}
