#include "routing.h"

#include <inferprof/memory.h>

void ifp_routing_begin(pass_routing *routing, const ggml_graph *graph)
{
    routing->layer_count = 0;
    if (!graph || graph->experts == 0 ||
        !ifp_array_reserve(&routing->layers, &routing->layer_capacity, graph->layers,
                           sizeof *routing->layers) ||
        !ifp_array_reserve(&routing->choices, &routing->choice_capacity,
                           (size_t)graph->layers * graph->experts, sizeof *routing->choices))
        return;
    routing->experts = graph->experts;
    while (routing->layer_count < graph->layers)
        routing->layers[routing->layer_count++] = (ifp_routed){0};
}

void ifp_routing_note(pass_routing *routing, const ggml_describer *describer, const ggml_node *node)
{
    size_t layer = (size_t)node->layer;
    if (layer < routing->layer_count && routing->layers[layer].experts == 0)
        routing->layers[layer] =
            ifp_ggml_node_routing(describer, node, routing->choices + layer * routing->experts);
}

void ifp_routing_report(pass_routing *routing, ifp_probe *probe)
{
    const ifp_observer *observer = ifp_probe_observer(probe);
    for (size_t layer = 0; observer && layer < routing->layer_count; layer++)
        if (routing->layers[layer].experts > 0)
            observer->routed(observer->context, &routing->layers[layer]);
    routing->layer_count = 0;
}
