/* The steps of ifp_facts_open(), and what the adapters of the phases share. */
#ifndef ANALYZERS_FACTS_SOURCES_SOURCES_H
#define ANALYZERS_FACTS_SOURCES_SOURCES_H

#include "facts/facts.h"

#define IFP_WHY_PROBES_OFF "The probes were off. Run without --no-probes to time work and waiting."

/* In order. */
void ifp_read_gpus(ifp_facts *facts);
void ifp_read_threads(ifp_facts *facts);
void ifp_read_code(ifp_facts *facts); /* part of the one before */
void ifp_find_working_threads(ifp_facts *facts);
void ifp_read_nodes(ifp_facts *facts);
void ifp_read_probed_phases(ifp_facts *facts);
void ifp_choose_phases(ifp_facts *facts);
void ifp_read_sampled_phases(ifp_facts *facts);
void ifp_read_printed_phases(ifp_facts *facts);
void ifp_read_job(ifp_facts *facts);
void ifp_find_slow_passes(ifp_facts *facts);

/** With a copy of `row`, and what that tells. If `listed`, among facts->phases. NULL on failure. */
ifp_phase_facts *ifp_new_phase(ifp_facts *facts, ifp_phase_source source, ifp_phase_row row,
                               bool listed);
/** Works out what follows from its probes' totals: its GPUs, speed, balance and kernels' order. */
void ifp_finish_phase(const ifp_facts *facts, ifp_phase_facts *phase);
/** Its kernel with the name of `added`, or else a copy of that. NULL on failure. */
ifp_kernel_facts *ifp_kernel_named(ifp_builder *builder, ifp_phase_facts *phase,
                                   ifp_kernel_facts added);
/** The longest first. */
void ifp_sort_kernels(ifp_phase_facts *phase);
/** All of it is unknown for a kernel that the profile does not describe. */
ifp_kernel_kind ifp_kind_of(const ifp_profile *profile, int64_t phase, const char *kernel);
/** The value for its `gpus`. */
const ifp_gpu_set *ifp_gather_gpus(const ifp_facts *facts, const ifp_phase_facts *phase);

bool ifp_has_replicas(const ifp_profile *profile);
/** Lists the job's phases. `own` has one for each of the profile's. */
void ifp_join_replicas(ifp_facts *facts, ifp_phase_facts *const *own);

/** A replica's wait for the others. */
static inline bool ifp_phase_is_idle(const ifp_phase_row *row)
{
    return row->replica >= 0 && row->role == IFP_PHASE_IDLE && row->tokens <= 0;
}

/** A kernel that the program marked with ifp_region_begin(). */
static inline bool ifp_kernel_is_marked(const ifp_kernel_row *row)
{
    return row->serial == IFP_UNKNOWN && isnan(row->wait_s);
}

#endif
