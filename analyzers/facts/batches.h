/* The batches in which a server worked on its requests. */
#ifndef ANALYZERS_FACTS_BATCHES_H
#define ANALYZERS_FACTS_BATCHES_H

#include "facts/facts.h"

typedef struct {
    ifp_batch_row *rows; /* by their ends; without those outside our client's load */
    size_t count;
    double time_s;                   /* in all of them */
    double decode_s, decode_batches; /* of those without a prompt */
    double slots;                    /* NAN unless there is one server, and it told */
    const ifp_process_row *process;  /* of the last; NULL if there are none */
} ifp_run_batches;

/** Sorts a copy of the rows, so call it once in a view or a rule. */
ifp_run_batches ifp_read_batches(const ifp_facts *facts);

/** Whether a phase ended before our client's load began, as those of its warm-up did. */
bool ifp_precedes_load(const ifp_profile *profile, const ifp_phase_facts *phase);

typedef struct {
    double tokens, tokens_per_s; /* the speed is NAN if there are none */
} ifp_served_speed;

/** Of all of a server's phases with the role of `like`, which may be NULL. Any one of them is only
 * a fragment of its work. */
ifp_served_speed ifp_served_speed_of(const ifp_facts *facts, const ifp_phase_facts *like);

#endif
