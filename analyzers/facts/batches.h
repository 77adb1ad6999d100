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

#endif
