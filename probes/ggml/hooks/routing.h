/* The routers' choices in one pass. They are held until it ends, when it is sure to have a probe.
 */
#ifndef PROBES_GGML_HOOKS_ROUTING_H
#define PROBES_GGML_HOOKS_ROUTING_H

#include "ggml/graph/graph.h"

#include <inferprof/probe.h>

typedef struct {
    ifp_routed *layers; /* without experts until a layer's choices are seen */
    uint32_t *choices;  /* [layer_count][experts] */
    size_t layer_count, experts;
    size_t layer_capacity, choice_capacity;
} pass_routing;

/** `graph` may be NULL. If memory is short, nothing is held. */
void ifp_routing_begin(pass_routing *routing, const ggml_graph *graph);

/** For one thread, as a node that `chooses` starts. Only a layer's first such node counts. */
void ifp_routing_note(pass_routing *routing, const ggml_describer *describer,
                      const ggml_node *node);

/** Hands over what is held, or drops it if `probe` is NULL. */
void ifp_routing_report(pass_routing *routing, ifp_probe *probe);

#endif
