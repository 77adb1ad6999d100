#include "llama.h"
#include "model.h"

#include <stdlib.h>

test_context *test_open(const char *other_backend, int micro_batch)
{
    test_context *context = malloc(sizeof *context);
    if (context)
        *context = (test_context){{"CPU", 1}, {other_backend, 0}, micro_batch, false};
    return context;
}

int test_decode(test_context *context, int threads, int tokens, int sequences)
{
    context->cpu.threads = threads;
    int status = llama_decode(context, (test_batch){.tokens = tokens, .sequences = sequences});
    ggml_backend_sched_synchronize(context);
    return status;
}

int test_queue(test_context *context, int tokens)
{
    return llama_decode(context, (test_batch){.tokens = tokens, .sequences = 1});
}

int test_queue_batch(test_context *context, int tokens, int sequences, const int32_t *ids,
                     const int32_t *positions, const int8_t *outputs)
{
    int32_t counts[64];
    const int32_t *lists[64];
    for (int i = 0; i < tokens; i++) {
        counts[i] = 1;
        lists[i] = &ids[i];
    }
    return llama_decode(
        context, (test_batch){tokens, sequences, ids, NULL, positions, counts, lists, outputs});
}

int test_serve(test_context *context, int tokens, int sequences, const int32_t *ids,
               const int32_t *positions, const int8_t *outputs)
{
    int status = test_queue_batch(context, tokens, sequences, ids, positions, outputs);
    ggml_backend_sched_synchronize(context);
    return status;
}

int test_serve_graph(test_context *context, int tokens, int sequences, const int32_t *ids,
                     const int32_t *positions, const int8_t *outputs)
{
    (void)ids;
    stand_in_context *model = build_model((model_options){.tokens = tokens / sequences,
                                                          .sequences = sequences,
                                                          .positions = positions,
                                                          .outputs = outputs});
    int status = ggml_backend_sched_graph_compute_async(context, stand_in_graph_of(model));
    ggml_free(model);
    return status;
}

void test_clear(test_context *context, bool erases_data)
{
    llama_memory_clear(context, erases_data);
}

void test_close(test_context *context)
{
    ggml_backend_sched_free(context);
}
