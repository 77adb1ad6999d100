/*
 * A profile's rows on studies of many runs: scaling, tuning and collectives.
 * Include profile.h, which says what holds for all rows.
 */
#ifndef INFERPROF_PROFILE_STUDIES_H
#define INFERPROF_PROFILE_STUDIES_H

#include <stdint.h>

/** One run of a scaling study. */
typedef struct {
    int64_t id;
    int64_t threads;
    const char *cpus; /* NULL when unpinned */
    double wall_s;
    const char *failure; /* why it has no speeds; NULL if it succeeded */
    double queued_share; /* of the time that its threads were ready: without a CPU */
} ifp_scale_run_row;

/** A speed of such a run. Times are for each token, but for "whole run" and a metric. */
typedef struct {
    int64_t id;
    int64_t run;
    const char *phase;
    const char *section;
    double time_s;
    double useful_s;  /* summed over the threads */
    double longest_s; /* the slowest thread's useful time */
    int64_t threads;  /* seen working */
    int64_t sampled;  /* 1 if its parts are functions, 0 if kernels */
} ifp_scale_speed_row;

/** A kernel's or function's part of such a speed's time_s. */
typedef struct {
    int64_t speed;
    const char *name;
    double time_s, wait_s;
} ifp_scale_part_row;

/** A launch that `tune` planned. Row 0 is the baseline. */
typedef struct {
    int64_t id;
    const char *name; /* unique in the profile */
    int64_t threads;
    const char *cpus; /* one for each thread, in their order, between commas; NULL when unpinned */
    const char *memory;     /* "interleave" or "bind"; NULL for the default policy */
    const char *numa_nodes; /* the nodes of that policy */
    const char *wait;       /* "active" or "passive"; NULL for the default policy */
    const char *state;  /* "untried", "kept", "dropped", "failed", "misplaced" or "unavailable" */
    const char *reason; /* why it failed, was misplaced or is unavailable */
    const char *shell;  /* its launch line for a shell */
    const char *llama;  /* for llama.cpp */
    const char *likwid_pin; /* for likwid-pin */
    const char *srun;       /* for Slurm */
    int64_t replicas;       /* that divide the threads and CPUs among them */
} ifp_candidate_row;

/** One run of a candidate. */
typedef struct {
    int64_t id;
    int64_t candidate;
    int64_t rival;        /* in the proof, the candidate that this pair sets against the baseline;
                             IFP_UNKNOWN in the search */
    double start_s;       /* from the start of the tuning */
    double wall_s;        /* until it ended, or was ended */
    const char *outcome;  /* "finished", "failed", "cut off" or "stopped" */
    const char *reason;   /* why it did not finish */
    double score;         /* for choice 0 */
    double prefill_score; /* for choice 1 */
    int64_t placed; /* 1 if its threads were where they should be, 0 if not, unknown if too little
                       work was seen */
    const char *placement; /* what was seen of them */
} ifp_trial_row;

/** What `tune` concluded: row 0 for the main score, row 1 for prefill where that is another. */
typedef struct {
    int64_t id;
    const char *goal; /* "decode", "prefill", "mixed", "metric" or "wall" */
    int64_t lower_is_better;
    int64_t challenger;  /* the search's winner; IFP_UNKNOWN if there is none */
    int64_t best;        /* the candidate to use */
    const char *verdict; /* "better", "no better", "unproven" or "baseline failed" */
    int64_t pairs;       /* of runs in the proof */
    int64_t cut_pairs;   /* those in which the baseline was cut off, and which count by wall time */
    double speedup;      /* of the challenger over the baseline */
    double low;          /* the interval's lower end */
    double high;         /* its upper end */
    double confidence;   /* of the interval, such as 0.99 */
    const char *command; /* the engine's launch for both phases, where one placement serves both */
} ifp_choice_row;

/** One run of a collective benchmark: our own, or one that a log holds. */
typedef struct {
    int64_t id;
    const char *source; /* the log's path as it was given; unknown for our own run */
    int64_t line;       /* where the run starts in that log, from 1 */
    const char *tool;   /* "nccl-tests", "rccl-tests", "osu", "ucc_perftest" or "inferprof" */
    const char *label;  /* the user's */
    /* A name in collectives.h, or the log's own word for one that is not there. */
    const char *collective;
    int64_t ranks;
    int64_t nodes;
    const char *device;    /* rank 0's, such as "A100-SXM4-40GB" */
    const char *library;   /* with its version, such as "NCCL 2.28.7" */
    const char *algorithm; /* unknown for the library's choice */
    const char *timing;    /* "pipelined", "isolated", or "enqueue" for the CPU's time only */
    int64_t iterations;    /* timed, for each size */
    int64_t complete;      /* 1 or 0; unknown where the layout has no end mark */
    const char *missing;   /* sentences on what an incomplete run lacks */
    const char *failure;   /* the first error that the benchmark reported */
    /* From the footer. */
    double avg_busbw_gb_s;
    int64_t out_of_bounds; /* checks that failed */
    /* Sentences. */
    const char *inferred;      /* what the log does not state, and what it follows from */
    const char *conflict;      /* where the numbers contradict the user or the log's own text */
    const char *separate_runs; /* why this looks like one of several runs meant as one */
} ifp_coll_run_row;

/** One size, either out of place or in place. All is unknown for one that was not run. */
typedef struct {
    double time_s;
    double algbw_gb_s, busbw_gb_s; /* as printed, so 0 for small sizes in a log */
    int64_t wrong;                 /* elements; unknown if unchecked. OSU's "Fail" counts as 1 */
    double error;                  /* the largest absolute difference, in logs before 2022 */
    double min_s, max_s;           /* over the ranks, or over the iterations for nccl-tests */
} ifp_coll_figures;

/** A line of a run's table. Sizes may repeat, and may be 0. */
typedef struct {
    int64_t id;
    int64_t run;
    int64_t line; /* in the log */
    int64_t size_bytes;
    int64_t count; /* elements */
    const char *type;
    const char *redop; /* unknown for "none" */
    int64_t root;
    ifp_coll_figures out_of_place; /* also where the tool has only one kind of call */
    ifp_coll_figures in_place;
} ifp_coll_row;

/** A line of a log that looks like a row, and could not be used or only in part. */
typedef struct {
    int64_t id;
    int64_t run;
    int64_t line;
    const char *reason; /* never the line's own text, which could hold anything */
} ifp_coll_note_row;

/** What one rank measured for one row of our own run. */
typedef struct {
    int64_t coll_row;
    int64_t in_place; /* 1 or 0 */
    int64_t rank;
    const char *host;
    double time_s; /* its mean in the timed loop, from which the row's time is made */
    int64_t wrong; /* elements; unknown if unchecked */
    /* Of calls in a second loop, each timed alone. */
    int64_t samples;
    double min_s, p50_s, p90_s, p99_s, max_s;
} ifp_coll_rank_row;

/** Two hosts that ran the collective alone. In a job on one host they are two ranks. */
typedef struct {
    int64_t run;
    int64_t first, second; /* their numbers in the job, from 0; the first is the lower */
    const char *first_host, *second_host;
    int64_t ranks; /* of both together */
    int64_t size_bytes;
    double time_s; /* of a call, for the slowest of those ranks */
    double busbw_gb_s;
    int64_t wrong; /* elements; unknown if unchecked */
} ifp_coll_pair_row;

/** The model for which to estimate what the fabric adds to a token. */
typedef struct {
    int64_t id;
    const char *name;
    int64_t layers, width, heads;
} ifp_coll_model_row;

#endif
