/* What both benchmarks do to an engine: feed it random tokens, row by row, and time that. */
#ifndef WORKFLOWS_ENGINE_BENCH_DRIVER_H
#define WORKFLOWS_ENGINE_BENCH_DRIVER_H

#include "meter.h"
#include "replicas.h"

/** What an engine is loaded with; each row resizes it. */
#define IFP_LEAST_CAPACITY                                                                         \
    ((ifp_engine_options){.sequences = 1, .context = 1, .batch = 1, .outputs = 1})

/** Set `meter`; the rest starts from 0. */
typedef struct {
    ifp_meter *meter;
    ifp_session *session;
    ifp_replica *replica;        /* NULL under ifp_bench_driver_run() */
    const ifp_model_info *model; /* NULL on a replica */
    size_t vocab_size;
    ifp_batch_token *tokens; /* [batch] */
    size_t batch;
    uint64_t random;
    size_t prompt_tokens, generated_tokens; /* of each sequence; set them before a row starts */
    bool marks;                             /* likewise: as in ifp_engine_options */
    size_t rows_run;
    bool phase_is_timed;
} ifp_bench_driver;

/** Loads the model, and calls `body`, in which driver->session and driver->model are valid. */
ifp_status ifp_bench_driver_run(ifp_bench_driver *bench_driver, const ifp_job_options *job,
                                ifp_session_body *body, void *context, ifp_error *err);

/** Calls `body` on a replica. Set driver->vocab_size first. */
ifp_status ifp_bench_driver_run_replica(ifp_bench_driver *bench_driver, ifp_replica *replica,
                                        ifp_session_body *body, void *context, ifp_error *err);

/** After the last run: fails if no row of any of them fitted. */
ifp_status ifp_bench_driver_verdict(const ifp_bench_driver *bench_driver, ifp_error *err);

/**
 * Starts a row's section of the profile, with an empty KV cache of this size. If that does not fit,
 * it says so and returns false.
 */
bool ifp_bench_driver_start_row(ifp_bench_driver *bench_driver, const char *label, size_t sequences,
                                size_t context, size_t batch);
/**
 * The same on every replica, each with its own number of sequences, which may be 0, and then a
 * warm-up, after which they meet. *fits is false for all if it is for one.
 */
ifp_status ifp_bench_driver_start_shared_row(ifp_bench_driver *bench_driver, const char *label,
                                             size_t sequences, size_t context, size_t batch,
                                             size_t warm_up_tokens, bool *fits, ifp_error *err);
void ifp_bench_driver_report_unfit(ifp_bench_driver *bench_driver, const char *label,
                                   const char *reason);

/** Ends the current phase here, or with its last pass if that was timed, and starts another. */
void ifp_bench_driver_phase(ifp_bench_driver *bench_driver, const char *name);

/** Ends the current phase likewise, and waits for the other replicas. */
ifp_status ifp_bench_driver_meet(ifp_bench_driver *bench_driver, const char *objection,
                                 ifp_meeting *out, ifp_error *err);

/* Both add the time that they take to *seconds, unless that is NULL. */

/** Appends `tokens` to each of the first `sequences`, with logits for the last of each. */
ifp_status ifp_bench_driver_prefill(ifp_bench_driver *bench_driver, size_t sequences, size_t tokens,
                                    double *seconds, ifp_error *err);
/** Appends one token, with logits, to each of `count` sequences from `first`, `steps` times. */
ifp_status ifp_bench_driver_decode(ifp_bench_driver *bench_driver, size_t first, size_t count,
                                   size_t steps, double *seconds, ifp_error *err);

/** Makes the first `sequences` this long again. */
void ifp_bench_driver_rewind(ifp_bench_driver *bench_driver, size_t sequences, size_t length);

#endif
