/* Rank 0's part of a run: it turns the ranks' results into rows, and prints and saves those. */
#ifndef WORKFLOWS_COLL_RUN_LEDGER_H
#define WORKFLOWS_COLL_RUN_LEDGER_H

#include "plan.h"

#include <inferprof/fabric_pairs.h>
#include <inferprof/profile_writer.h>

/** Set the first five, and the rest to zero. */
typedef struct {
    const ifp_coll_run_options *options;
    const coll_plan *plan;
    const ifp_fabric_job *job;
    size_t asked_bytes; /* -e, before it was lowered to fit memory */
    FILE *log;

    ifp_profile_writer *writer;
    ifp_fabric_result *results[2]; /* [ranks] out of place, and in place */
    ifp_run_row header;
    ifp_coll_run_row run; /* the current collective's */
    int64_t run_count, row_count;
    int64_t figure_count; /* in the current run */
    double busbw_sum_gb_s;
    uint64_t start_ns;
    ifp_error verdict; /* why the benchmark failed; its status is IFP_OK if it did not */
    ifp_arena memory;
} coll_ledger;

/** Release the ledger whatever the outcome. */
ifp_status ifp_ledger_open(coll_ledger *ledger, const ifp_record_options *record, ifp_error *err);
void ifp_ledger_release(coll_ledger *ledger);

/* Each of these leaves a whole profile, marked incomplete. ifp_ledger_finish() reports a failure.
 */
void ifp_ledger_begin_run(coll_ledger *ledger, ifp_fabric_collective collective);
/** From ledger->results. */
void ifp_ledger_add_row(coll_ledger *ledger, const ifp_fabric_case *what);
void ifp_ledger_add_pairs(coll_ledger *ledger, const ifp_fabric_pairs *pairs);
void ifp_ledger_end_run(coll_ledger *ledger);
void ifp_ledger_note_failure(coll_ledger *ledger, const char *reason);

ifp_status ifp_ledger_finish(coll_ledger *ledger, ifp_error *err);

#endif
