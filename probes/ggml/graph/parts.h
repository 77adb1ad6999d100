/* The sequences in a graph, for a program whose calls of llama_decode() cannot be seen. */
#ifndef PROBES_GGML_GRAPH_PARTS_H
#define PROBES_GGML_GRAPH_PARTS_H

#include "graph.h"
#include "requests/batch_log.h"

/**
 * Call it before the graph runs. Returns how many parts it has filled, which is 0 unless the graph
 * shows its tokens' positions, and which of them get logits.
 */
size_t ifp_ggml_read_parts(const ggml_describer *describer, const ggml_graph *graph,
                           batch_part parts[BATCH_MAX_PARTS]);

#endif
