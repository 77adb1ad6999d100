/*
 * What a probe adds when it watches another program's graphs from outside (ifp_probe_options'
 * `watches_graphs`). As in inferprof/probe.h, no call fails and each accepts a NULL probe.
 */
#ifndef PROBES_SPANS_GRAPH_PROBE_H
#define PROBES_SPANS_GRAPH_PROBE_H

#include "layout.h"

#include <inferprof/profile.h>

/** Says how far the probe sees. Its kernels are not saved below IFP_PROBES_OPERATORS. */
void ifp_probe_set_level(ifp_probe *probe, ifp_probe_level level, const char *note);
void ifp_probe_set_kind(ifp_probe *probe, unsigned kernel, ifp_kernel_kind kind);

/** For the latest `count` phases, whose purpose has shown only now; not once phases gather. */
void ifp_probe_rename_phases(ifp_probe *probe, size_t count, const char *name);
/** Likewise gives them a benchmark's section. Its phases stay apart, however many follow. */
void ifp_probe_label_phases(ifp_probe *probe, size_t count, const shared_section *section);
/** Some of the open phase's barriers were not seen, so its work cannot be told from its waits. */
void ifp_probe_mix_waits(ifp_probe *probe);

/**
 * Just before ifp_probe_pass_end(): how many sequences the pass's tokens belong to, and how many of
 * those tokens are their sequence's only one.
 */
void ifp_probe_describe_pass(ifp_probe *probe, uint32_t sequences, uint32_t decoded_tokens);

/** Returns the operator's number, or SHARED_NONE if there is no more room. */
uint32_t ifp_probe_add_operator(ifp_probe *probe, const shared_operator *description);
/** Reports a span as the observer does, and adds it to that operator unless it is SHARED_NONE. */
void ifp_probe_operator_span(ifp_probe *probe, unsigned member, uint32_t number,
                             const ifp_span *span);

#endif
