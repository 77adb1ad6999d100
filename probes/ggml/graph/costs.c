/* Counts as our engine does: the bytes of weights and cache that must be read, each once, and the
 * operations of products, where a multiply-add is two. */
#include "masks.h"

#include <string.h>

#define KEPT_MASKS 4 /* the layers of a model share one or two */

typedef struct {
    const ggml_describer *describer;
    const tensor_layout *layout;
    ggml_graph *graph;
    struct {
        mask_use use;
        mask_counts counts;
    } masks[KEPT_MASKS];
    size_t mask_count;
    bool tokens_are_sure;
} counter;

static const tensor *source_of(const counter *c, const ggml_node *node, int index)
{
    return tensor_source(c->layout, node->tensor, index);
}

static uint64_t bytes_of(const counter *c, const tensor *t)
{
    return tensor_rows(t) * ifp_ggml_row_bytes(c->layout, t);
}

static bool is_leaf(const counter *c, const tensor *t)
{
    return origin_of(c->describer, t, false)->op == 0;
}

static uint64_t most_experts(const tensor *weights, const tensor *choices)
{
    uint64_t experts = (uint64_t)weights->extents[2];
    return tensor_values(choices) < experts ? tensor_values(choices) : experts;
}

static void count_weights(counter *c, ggml_node *node)
{
    const op_form *form = form_of(c->describer, node->tensor);
    const tensor *input = source_of(c, node, form->input);
    const tensor *choices = form->choices ? source_of(c, node, form->choices) : NULL;
    for (int i = 0; i < form->input; i++) {
        const tensor *weights = source_of(c, node, i);
        if (!weights)
            continue;
        uint64_t rows = (uint64_t)weights->extents[1];
        node->ops += 2 * (uint64_t)weights->extents[0] * rows * tensor_rows(node->tensor);
        rows = choices ? rows * most_experts(weights, choices) : tensor_rows(weights);
        node->bytes += rows * ifp_ggml_row_bytes(c->layout, weights);
    }
    node->chooses =
        choices && choices->strides[0] == sizeof(int32_t) && ifp_ggml_host_data(c->layout, choices);
    int64_t experts = node->chooses ? source_of(c, node, 0)->extents[2] : 0;
    if (experts > c->graph->experts && experts <= GGML_MAX_EXPERTS)
        c->graph->experts = (unsigned)experts;

    uint64_t tokens = choices ? (uint64_t)choices->extents[1] : tensor_rows(input);
    if (node->kernel == GGML_KERNEL_LOGITS)
        c->graph->outputs = tokens;
    if (node->layer < 0)
        return;
    /* Some models have a product with several copies of each token before their first `qkv`. */
    if (!c->tokens_are_sure && (c->graph->tokens == 0 || node->kernel == GGML_KERNEL_QKV))
        c->graph->tokens = tokens;
    c->tokens_are_sure |= node->kernel == GGML_KERNEL_QKV;
}

static mask_counts count_mask(counter *c, mask_use use)
{
    for (size_t i = 0; i < c->mask_count && i < KEPT_MASKS; i++) {
        const mask_use *kept = &c->masks[i].use;
        if (kept->mask == use.mask && kept->positions == use.positions &&
            kept->tokens == use.tokens && kept->streams == use.streams)
            return c->masks[i].counts;
    }
    size_t slot = c->mask_count++ % KEPT_MASKS;
    c->masks[slot].use = use;
    mask_counts counts = c->masks[slot].counts = ifp_ggml_count_mask(c->describer, use);
    /* A sliding window's ring can only make one sequence look like several. */
    if (counts.sequences && (!c->graph->sequences || counts.sequences < c->graph->sequences))
        c->graph->sequences = counts.sequences;
    return counts;
}

/* Flash attention passes over the positions that are masked. */
static void count_attention(counter *c, ggml_node *node)
{
    const tensor *queries = source_of(c, node, 0); /* [size][tokens][heads][streams] */
    const tensor *keys = source_of(c, node, 1);    /* [size][positions][kv_heads][streams] */
    const tensor *values = source_of(c, node, 2);
    mask_counts seen =
        count_mask(c, (mask_use){source_of(c, node, 3), (uint64_t)keys->extents[1],
                                 (uint64_t)queries->extents[1], (uint64_t)queries->extents[3]});
    node->ops =
        2 * seen.pairs * (uint64_t)(queries->extents[2] * (keys->extents[0] + values->extents[0]));
    const tensor *cache = origin_of(c->describer, keys, true);
    if (cache->op != 0)
        return;
    uint64_t position_bytes = ifp_ggml_row_bytes(c->layout, keys) * (uint64_t)keys->extents[2];
    if (origin_of(c->describer, values, true) != cache) /* in latent attention they are the keys */
        position_bytes += ifp_ggml_row_bytes(c->layout, values) * (uint64_t)values->extents[2];
    node->bytes = seen.positions * position_bytes;
}

static void count_state_convolution(counter *c, ggml_node *node)
{
    /* The form of 2024, which ik_llama.cpp keeps, has the state and the input apart. */
    const tensor *old_weights = source_of(c, node, 2);
    const tensor *weights = old_weights ? old_weights : source_of(c, node, 1);
    const tensor *result = old_weights ? source_of(c, node, 1) : node->tensor;
    node->bytes = bytes_of(c, weights);
    node->ops = 2 * (uint64_t)weights->extents[0] * tensor_values(result);
    if (!old_weights)
        c->graph->sequences = (uint64_t)result->extents[2];
}

static void count_recurrence(counter *c, ggml_node *node)
{
    const op_form *form = form_of(c->describer, node->tensor);
    const tensor *input = source_of(c, node, form->input);
    uint64_t depth = (uint64_t)source_of(c, node, form->state_by)->extents[0];
    node->ops = form->state_ops * depth * tensor_values(input);
    /* Unless it reads the cache itself, a look-up has fetched the state and counted it. */
    if (is_leaf(c, source_of(c, node, form->state)) && c->graph->tokens > 0) {
        uint64_t sequences = c->graph->sequences ? c->graph->sequences : 1;
        node->bytes = depth * tensor_values(input) / c->graph->tokens * sequences * sizeof(float);
    }
}

static void count_node(counter *c, ggml_node *node, cost_rule rule)
{
    const tensor *result = node->tensor;
    const tensor *first = source_of(c, node, 0);
    switch (rule) {
    case COST_WEIGHTS:
        count_weights(c, node);
        break;
    case COST_CONVOLUTION:
    case COST_CACHE:
    case COST_RESULTS:
        node->ops = 2 * (uint64_t)first->extents[0] * tensor_values(result);
        if (rule != COST_RESULTS)
            node->bytes = bytes_of(c, rule == COST_CACHE ? first : source_of(c, node, 1));
        break;
    case COST_LOOKUP:
        node->bytes = tensor_rows(result) * ifp_ggml_row_bytes(c->layout, first);
        break;
    case COST_SOFTMAX:
        if (!c->graph->sequences)
            count_mask(c, (mask_use){source_of(c, node, 1), (uint64_t)result->extents[0],
                                     (uint64_t)result->extents[1], (uint64_t)result->extents[3]});
        break;
    case COST_ATTENTION:
        count_attention(c, node);
        break;
    case COST_STATE_CONVOLUTION:
        count_state_convolution(c, node);
        break;
    case COST_RECURRENCE:
        count_recurrence(c, node);
        break;
    case COST_NONE:
    case COST_SKIPPED:
        break;
    }
}

void ifp_ggml_count_costs(const ggml_describer *describer, graph_plan *plan)
{
    ggml_graph *graph = &plan->graph;
    counter c = {.describer = describer, .layout = &describer->layout, .graph = graph};
    graph->computing_count = graph->tokens = graph->outputs = graph->sequences = 0;
    graph->experts = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        if (plan->rules[i] == COST_SKIPPED)
            continue;
        ggml_node *node = &plan->nodes[i];
        node->bytes = node->ops = 0;
        node->chooses = false;
        node->computes = tensor_values(node->tensor) > 0;
        graph->computing_count += node->computes;
        if (node->computes)
            count_node(&c, node, plan->rules[i]);
    }
    if (graph->tokens == 1)
        graph->sequences = 1;
}

/* The experts that a node's tokens chose. */
typedef struct {
    const tensor *tensor; /* [experts of a token][tokens] */
    const char *data;     /* NULL if they cannot be read */
    int64_t experts;
} choice_list;

static choice_list choices_of(const ggml_describer *describer, const ggml_node *node)
{
    const tensor_layout *layout = &describer->layout;
    choice_list list = {
        .tensor = tensor_source(layout, node->tensor, form_of(describer, node->tensor)->choices),
        .experts = tensor_source(layout, node->tensor, 0)->extents[2]};
    if (list.experts > 0 && list.experts <= GGML_MAX_EXPERTS)
        list.data = ifp_ggml_host_data(layout, list.tensor);
    return list;
}

/* Negative for none: that is how ik_llama.cpp drops one. */
static int32_t choice_at(const choice_list *list, int64_t token, int64_t rank)
{
    int32_t expert =
        ((const int32_t *)(list->data + (size_t)token * list->tensor->strides[1]))[rank];
    return expert < list->experts ? expert : -1;
}

uint64_t ifp_ggml_node_bytes(const ggml_describer *describer, const ggml_node *node)
{
    if (!node->chooses)
        return node->bytes;
    choice_list list = choices_of(describer, node);
    uint64_t most = most_experts(tensor_source(&describer->layout, node->tensor, 0), list.tensor);
    if (!list.data || most == 0)
        return node->bytes;
    uint64_t chosen[GGML_MAX_EXPERTS / 64] = {0}, distinct = 0;
    for (int64_t token = 0; token < list.tensor->extents[1] && distinct < most; token++) {
        for (int64_t rank = 0; rank < list.tensor->extents[0]; rank++) {
            int32_t expert = choice_at(&list, token, rank);
            if (expert < 0)
                continue;
            distinct += !(chosen[expert / 64] >> expert % 64 & 1);
            chosen[expert / 64] |= UINT64_C(1) << expert % 64;
        }
    }
    return node->bytes / most * distinct;
}

ifp_routed ifp_ggml_node_routing(const ggml_describer *describer, const ggml_node *node,
                                 uint32_t *choices)
{
    choice_list list = choices_of(describer, node);
    if (!list.data)
        return (ifp_routed){0};
    memset(choices, 0, (size_t)list.experts * sizeof *choices);
    for (int64_t token = 0; token < list.tensor->extents[1]; token++) {
        for (int64_t rank = 0; rank < list.tensor->extents[0]; rank++) {
            int32_t expert = choice_at(&list, token, rank);
            if (expert >= 0)
                choices[expert]++;
        }
    }
    return (ifp_routed){(uint32_t)node->layer, (uint32_t)list.experts,
                        (uint32_t)list.tensor->extents[1], choices};
}
