/* A phase of a run, whatever told of it. Each source has its adapter in sources/. */
#ifndef ANALYZERS_FACTS_PHASES_H
#define ANALYZERS_FACTS_PHASES_H

#include "facts/gpus.h"
#include "facts/kernels.h"
#include "table/selection.h"

typedef enum {
    IFP_FROM_PROBES,  /* the profile's phases: of our engine, or of any program's hooks or marks */
    IFP_FROM_SAMPLES, /* and from the threads' lives, where no kernel was timed */
    IFP_FROM_OUTPUT,  /* a speed that the program printed */
} ifp_phase_source;

/** How a team's time splits into work and waiting, as POP and TALP do it; means over the team. */
typedef struct {
    double total_s, work_s;
    double longest_s;        /* the slowest thread's work, step by step */
    double busiest_s;        /* the most work that one thread did */
    double serial_s;         /* waiting in steps that one thread works on */
    double imbalance_s;      /* for the slowest thread of a parallel step */
    double barrier_s;        /* what even that thread waited */
    const char *why_unknown; /* for whichever of them is */
} ifp_balance;

/**
 * One team's phase, or a job's: the same phase of all its replicas. There, counts are sums, the
 * kernels' times are means, and `row` and `process` are the first replica's.
 */
typedef struct ifp_phase_facts {
    ifp_phase_source source;
    const ifp_phase_row *row; /* its id is IFP_UNKNOWN unless it is from probes */
    const ifp_process_row *process;
    const char *name;
    const char *label; /* the name, and whatever tells it from others of that name */
    double time_s, end_s, tokens, passes, tokens_per_s;
    double cut_passes; /* what `passes` lacks, or has too many, where the time holds part of one */
    double busy_s;     /* the mean replica's time; time_s is the last one's */
    double cpu_s, useful_s, spin_s;       /* summed over the threads; probes give only the last */
    size_t team;                          /* the threads that did the work; 0 if unknown */
    ifp_selection threads;                /* those, or else all of the process's; none in a job's */
    const struct ifp_phase_facts **parts; /* of the replicas that worked; else only itself */
    size_t part_count;
    struct ifp_phase_facts *on_node; /* the first node's replicas; NULL if that is all of them */
    const ifp_gpu_set *gpus;         /* NULL on the CPU */
    ifp_steps all, parallel;
    ifp_arithmetic arithmetic; /* of its operations, if it has no kernels to say so */
    ifp_balance balance;
    double covered_s; /* by the kernels of member 0, which times the phase; else the team's mean */
    ifp_kernel_facts *kernels; /* the longest first */
    size_t kernel_count;
    ifp_selection pass_rows, latency_rows;
    const ifp_speed_row *speed; /* what was printed; for several requests, with no id */
    const char
        *spread; /* of a printed decode or prefill: "8 requests, from 5.5 to 16.5", or NULL */
    const char *why_no_kernels, *why_no_work; /* NULL if its kernels, or bytes and ops, are known */
} ifp_phase_facts;

typedef struct {
    /* In the order of their sources. With replicas they are the job's, without the idle ones. */
    ifp_phase_facts *all;
    size_t count, recorded; /* the first `recorded` are from probes */
    /* The phases that the summary and the charts describe; any may be NULL. */
    const ifp_phase_facts *prefill, *decode; /* from probes, or else printed */
    const ifp_phase_facts *prompt; /* from probes: the prefill that gave the first token */
    const ifp_phase_facts *focus;  /* from probes: decode, or else the most telling */
    const ifp_phase_facts *main;   /* whose speed is set against the machine's limits */
    /* From samples: while the working threads lived side by side, and ggml's time before that. */
    const ifp_phase_facts *threaded, *load;
    double first_token_s; /* unknown if the run made none */
    bool *layers_summed;  /* [processes]: by a merge; NULL if no process's are */
    bool has_sections, has_repeats;
    bool contexts_overlap; /* as ifp_contexts_overlap() says; sums over phases then mean nothing */
} ifp_run_phases;

/** A benchmark's phase that is not part of its result. */
bool ifp_phase_prepares(const ifp_phase_facts *phase);

/** What its tokens took: its time without that of a pass that is still under way. */
double ifp_phase_token_time_s(const ifp_phase_facts *phase);

/** Whether it sums all later phases of its name, so that it is no one stretch of the run. */
static inline bool ifp_phase_gathers(const ifp_phase_row *row)
{
    return row->gaps_s > 0;
}

/** `phase`, which may be NULL, if the program printed it; else NULL. */
static inline const ifp_phase_facts *ifp_if_printed(const ifp_phase_facts *phase)
{
    return phase && phase->source == IFP_FROM_OUTPUT ? phase : NULL;
}

/** The threads of one replica. */
static inline size_t ifp_team_size(const ifp_phase_facts *phase)
{
    return phase->team / phase->part_count;
}

/** What a chart divides a phase's times by, and the word for it: a token, a pass or the phase. */
typedef struct {
    double count;
    const char *noun;
} ifp_phase_unit;

ifp_phase_unit ifp_phase_unit_of(const ifp_phase_facts *phase);

#endif
