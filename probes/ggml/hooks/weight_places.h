/*
 * Which weights each of ggml's threads reads. ggml hands out a product's rows as threads become
 * free, so no rule could tell. Its innermost functions are given the rows' address, and we see
 * that, whether the weights are mapped, copied, repacked or an expert's.
 */
#ifndef PROBES_GGML_HOOKS_WEIGHT_PLACES_H
#define PROBES_GGML_HOOKS_WEIGHT_PLACES_H

#include "libraries.h"
#include "run.h"

/** Once for each CPU library, by one thread at a time. With one NUMA node it changes nothing. */
void ifp_hook_weight_reads(real_function inside);

/** The calling thread starts on a node, of which all threads together will read `bytes`. */
void ifp_expect_weight_reads(const graph_run *run, unsigned member, const ggml_node *node,
                             uint64_t bytes);

#endif
