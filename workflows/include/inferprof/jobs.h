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

#define IFP_MAX_REPLICAS 1024 /* in one process */
#define IFP_MAX_JOB_REPLICAS 65536

#define IFP_MAX_LIST 256

typedef struct {
    int64_t values[IFP_MAX_LIST];
    size_t count;
} ifp_int_list;

/** What every job takes. */
typedef struct {
    const char *model; /* as for ifp_model_open() */
    const char *isa;
    int64_t threads;            /* 0 or less: the default */
    int64_t batch_threads;      /* for passes of more than one token; 0 or less: as `threads` */
    int64_t batch, micro_batch; /* a pass has at most the smaller of these many tokens */
    int64_t replicas;           /* in each rank; 0 for 1. The thread counts are for each. */
    int64_t gpu_layers;         /* 0: the CPU. Any more puts all of them on a GPU. */
    ifp_int_list gpus;          /* that the replicas take in turn; none for all that are visible */
    bool no_probes;
    const char *events;   /* to count in each kernel; may be NULL */
    uint64_t start_ticks; /* when the load phase began */
    FILE *output;         /* results */
    FILE *log;            /* notes */
} ifp_job_options;

/** Prints the GPUs as llama.cpp does, or why there are none. */
ifp_status ifp_job_list_devices(FILE *output, ifp_error *err);

/** Sampling values of -1 or NAN mean the model file's default, or else llama.cpp's. */
typedef struct {
    const char *prompt;
    const char *prompt_file;
    const char *system_prompt;
    bool plain;            /* apply no chat template */
    const char *reasoning; /* "on", "off", or for the template's own choice "auto" or NULL */
    int64_t tokens;        /* negative: until the text ends or the context is full */
    int64_t context;       /* 0: the model's */
    int64_t seed;          /* -1: a random one */
    int64_t top_k;
    double top_p, min_p, temperature, repeat_penalty;
    int64_t repeat_last_n; /* here -1 is all tokens, and anything lower the default */
    bool ignore_eos;
    bool no_escape;
    bool hide_prompt;
    bool show_special;
    bool print_ids;
} ifp_generate_options;

/** Streams an answer to the prompt, or a completion of it, to job->output. */
ifp_status ifp_job_generate(const ifp_job_options *job, const ifp_generate_options *options,
                            ifp_error *err);

/** A row is measured for every combination. The lists replace the job's own single values. */
typedef struct {
    const char *const *models; /* NULL-terminated */
    ifp_int_list threads, batches, micro_batches, depths;
    ifp_int_list prompts, generated; /* each value but 0 is a test */
    ifp_int_list combined;           /* pairs of a prompt's length and the tokens after it */
    int64_t repetitions;
    double delay_s;
    bool no_warmup;
    const char *format;     /* md, json, jsonl, csv or sql */
    const char *log_format; /* the same, for a second copy in job->log; or "none" */
} ifp_bench_options;

/** As llama-bench. With several models or thread counts, each gets a process of its own. */
ifp_status ifp_job_bench(const ifp_job_options *job, const ifp_bench_options *options,
                         ifp_error *err);

typedef struct {
    ifp_int_list prompts, generated, sequences;
    int64_t context; /* a row that needs more KV positions in all is not run; 0: no limit */
    bool shared_prompt;
    bool separate;      /* generate one sequence after another */
    bool unified;       /* count a shared prompt once in N_KV */
    const char *format; /* md or jsonl */
} ifp_batched_options;

/** As llama-batched-bench. */
ifp_status ifp_job_batched_bench(const ifp_job_options *job, const ifp_batched_options *options,
                                 ifp_error *err);

typedef struct {
    const char *file;
    int64_t context;
    int64_t chunks;      /* 0 or less: all */
    int64_t output_type; /* 0: "[k]x," on one line; 1: a line for each chunk */
} ifp_perplexity_options;

/** As llama-perplexity. */
ifp_status ifp_job_perplexity(const ifp_job_options *job, const ifp_perplexity_options *options,
                              ifp_error *err);

#endif
