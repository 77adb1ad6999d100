/* Why a process's weights lie far from their readers, and the launch that brings them near. */
#ifndef ANALYZERS_FINDINGS_MEMORY_ADVICE_H
#define ANALYZERS_FINDINGS_MEMORY_ADVICE_H

#include "facts/placement.h"
#include "findings/node_usage.h"

/** Gives the cause as its message. `remote_bytes` of the reads must be above 0. */
ifp_finding ifp_advise_on_reads(const ifp_facts *facts, const ifp_process_row *process,
                                const ifp_weight_reads *reads);

/**
 * Only the fix, from a count of pages, of which most may be a `mapped` file's. `process` may be
 * NULL, as for ifp_advise().
 */
ifp_finding ifp_advise_on_pages(const ifp_facts *facts, const ifp_process_row *process,
                                ifp_numa_traffic traffic, bool mapped);

/**
 * If most remote reads came from nodes that cannot hold the run's memory, no policy or eviction
 * helps. Gives that cause as its message, and otherwise nothing.
 */
ifp_finding ifp_advise_on_barred_nodes(const ifp_facts *facts, const ifp_node_usage *usage,
                                       ifp_numa_traffic traffic);

#endif
