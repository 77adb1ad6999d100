#include "parts.h"

#include "describer.h"

#include <string.h>

/* The second source of a node of that operator, if it is a list of numbers from the program. */
static const tensor *numbers_for(const ggml_describer *describer, const tensor *node,
                                 const char *name)
{
    const tensor_layout *layout = &describer->layout;
    const tensor *list =
        strcmp(layout->op_name(node->op), name) == 0 ? tensor_source(layout, node, 1) : NULL;
    return list && list->op == 0 && list->strides[0] == sizeof(int32_t) &&
                   strcmp(layout->type_name(list->type), "i32") == 0
               ? list
               : NULL;
}

static const int32_t *find_positions(const ggml_describer *describer, const ggml_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        const tensor *list = numbers_for(describer, graph->nodes[i].tensor, "ROPE");
        if (list && (uint64_t)list->extents[0] >= graph->tokens)
            return (const int32_t *)ifp_ggml_host_data(&describer->layout, list);
    }
    return NULL;
}

/* Before the logits, a look-up picks the rows of those tokens from a layer's result. */
static const tensor *find_outputs(const ggml_describer *describer, const ggml_graph *graph)
{
    for (size_t i = graph->node_count; i-- > 0;) {
        const tensor *node = graph->nodes[i].tensor;
        const tensor *list = numbers_for(describer, node, "GET_ROWS");
        if (list && tensor_values(list) == graph->outputs &&
            origin_of(describer, tensor_source(&describer->layout, node, 0), false)->op != 0)
            return list;
    }
    return NULL;
}

size_t ifp_ggml_read_parts(const ggml_describer *describer, const ggml_graph *graph,
                           batch_part parts[BATCH_MAX_PARTS])
{
    const int32_t *positions = find_positions(describer, graph), *outputs = NULL;
    if (positions && graph->outputs != graph->tokens) {
        const tensor *list = find_outputs(describer, graph);
        outputs = list ? (const int32_t *)ifp_ggml_host_data(&describer->layout, list) : NULL;
        if (!list || (!outputs && graph->outputs > 0))
            return 0;
    }
    size_t count = 0;
    for (uint64_t token = 0, found = 0; positions && token < graph->tokens; token++) {
        bool is_output = found < graph->outputs && (!outputs || outputs[found] == (int64_t)token);
        found += is_output;
        /* An output ends its part, unless the graph has one sequence, as for an embedding. */
        if (count == 0 || positions[token] != (int64_t)positions[token - 1] + 1 ||
            (parts[count - 1].outputs > 0 && graph->sequences != 1)) {
            if (count == BATCH_MAX_PARTS)
                return 0;
            parts[count++] = (batch_part){BATCH_NO_SEQUENCE, positions[token], 0, 0, false};
        }
        parts[count - 1].tokens++;
        parts[count - 1].outputs += is_output;
    }
    return count;
}
