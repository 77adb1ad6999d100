/*
 * The engine's jobs, with probes attached. They run in the engine's own program, under the
 * recorder; the launcher only uses these option structs.
 */
#ifndef INFERPROF_JOBS_H
#define INFERPROF_JOBS_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** What every job takes. */
typedef struct {
    const char *model; /* as for ifp_model_open() */
    const char *isa;
    int64_t threads; /* 0 or less: the default */
    int64_t batch;
    bool no_probes;
    const char *events;   /* to count in each kernel; may be NULL */
    uint64_t start_ticks; /* when the load phase began */
    FILE *output;         /* results */
    FILE *log;            /* notes */
} ifp_job_options;

/** Sampling values of -1 or NAN mean the model file's default, or else llama.cpp's. */
typedef struct {
    const char *prompt;
    const char *prompt_file;
    int64_t tokens;  /* negative: until the text ends or the context is full */
    int64_t context; /* 0: the model's */
    int64_t seed;    /* -1: a random one */
    int64_t top_k;
    double top_p, min_p, temperature;
    bool ignore_eos;
    bool no_escape;
    bool hide_prompt;
    bool show_special;
    bool print_ids;
} ifp_generate_options;

/** Streams a completion of the prompt to job->output. */
IFP_API ifp_status ifp_job_generate(const ifp_job_options *job, const ifp_generate_options *options,
                                    ifp_error *err);

#endif
