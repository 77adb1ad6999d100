/* The facts of a run that several tables need, worked out once. Unknown values are NAN. */
#ifndef ANALYZERS_FACTS_FACTS_H
#define ANALYZERS_FACTS_FACTS_H

#include "facts/code.h"
#include "facts/job.h"
#include "facts/nodes.h"
#include "facts/phases.h"
#include "facts/slow_passes.h"
#include "table/numbers.h"

typedef struct {
    const ifp_profile *profile;
    ifp_builder *builder;
    ifp_node_facts *nodes; /* one for each of the profile's */
    ifp_run_threads threads;
    ifp_run_code code;
    ifp_run_phases phases;
    ifp_run_job job;
    ifp_run_gpus gpus;
    ifp_run_slow_passes slow;
    bool is_live; /* they are for a frame of a live view */
} ifp_facts;

/** Call ifp_facts_release() whatever the outcome. */
ifp_status ifp_facts_open(const ifp_profile *profile, ifp_builder *builder, ifp_facts *facts);
/** Likewise, but only for the nodes, and without the threads that ran on them. */
ifp_status ifp_facts_open_nodes(const ifp_profile *profile, ifp_builder *builder, ifp_facts *facts);
void ifp_facts_release(ifp_facts *facts);

/** The focus phase's process's value, or else any process's; NULL if there is none. */
const char *ifp_run_setting(const ifp_facts *facts, const char *scope, const char *key);
bool ifp_run_setting_is(const ifp_facts *facts, const char *scope, const char *key,
                        const char *value);

/** Slices that lie partly outside count in proportion. */
ifp_states ifp_states_within(const ifp_facts *facts, const ifp_thread_facts *thread, double start_s,
                             double end_s);
/** The sentence that says what the profile left out of a subject; NULL if nothing. */
const char *ifp_omission_rule(const ifp_facts *facts, const char *subject);
/** For a run that has no kernel rows. */
const char *ifp_why_no_kernels(const ifp_facts *facts);
bool ifp_is_gpu_kernel(const ifp_facts *facts, int64_t phase, const char *kernel);
/** For a lane or a track: "GPU 1", with the replica where there are several. */
const char *ifp_gpu_lane(const ifp_facts *facts, const ifp_phase_row *phase);

#endif
