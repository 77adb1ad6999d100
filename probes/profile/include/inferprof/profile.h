/*
 * A profile in memory: one array of rows for each table of the file (docs/profile-schema.md).
 *
 * Unknown is never zero: it is NAN in a double, IFP_UNKNOWN in an integer and NULL in text. Times
 * are seconds; a `start_s` or `end_s` counts from the start of the run. CPUs are the operating
 * system's numbers, and sets of them are lists such as "0-3,8".
 *
 * Rows name each other by `id`. In a loaded profile an id is the row's index in its array, and
 * every reference is in range. No number is infinite, nor negative but for a clock's offset. Keys
 * are unique, and neither they nor the names of phases and kernels are unknown, a `layer` excepted.
 */
#ifndef INFERPROF_PROFILE_H
#define INFERPROF_PROFILE_H

#include <inferprof/memory.h>
#include <stdint.h>

#define IFP_UNKNOWN (-1)
#define IFP_PROFILE_MAX_SECONDS 1e9
/* The `collector` of a profile that describes a machine, and no program. */
#define IFP_SURVEY_COLLECTOR "survey"
/* That of a profile of collective benchmarks, run or imported. */
#define IFP_COLL_COLLECTOR "collectives"

typedef struct {
    const char *version;  /* of the inferprof that recorded it */
    const char *command;  /* a shell line */
    const char *launcher; /* "mpirun", "srun"; NULL when started directly */
    const char *directory;
    const char *started_at; /* ISO 8601, UTC */
    double wall_s;
    int64_t exit_code;          /* 128 + the signal, if one ended the program */
    int64_t complete;           /* 0 if recording stopped before the program did */
    const char *collector;      /* "perf_event" or "proc" */
    const char *collector_note; /* why this one, what it cannot see, and the remedy */
    int64_t lost_events;
    int64_t origin_ns; /* the start of the run on the real-time clock, since 1970 */
} ifp_run_row;

typedef struct {
    int64_t id;
    const char *host;
    const char *system; /* "Linux 6.1.0 x86_64" */
    const char *cpu_model;
    const char *topology_xml; /* hwloc's */
    const char *allowed_cpus; /* of the command when it started */
    double cpu_quota;         /* in CPUs; NAN when there is none */
    int64_t memory_bytes;
    int64_t vector_bits; /* the widest vectors that its CPUs offer */
} ifp_node_row;

typedef struct {
    int64_t id;
    int64_t node;
    int64_t pid;
    int64_t parent_pid;
    const char *name;
    const char *command;
    double start_s, end_s;
    int64_t rank; /* the number of the rank that it belongs to; means nothing without `ranks` */
} ifp_process_row;

/** A rank of a job. A rank that left no profile has no row, and a run without a launcher none. */
typedef struct {
    int64_t id;
    int64_t rank; /* its number in the job */
    int64_t rank_count;
    int64_t node;
    int64_t process; /* its first */
    double start_s;  /* when its recording began */
    double wall_s;
    int64_t exit_code;
    int64_t complete;
    const char *clock;        /* what aligned it: "measured" or "real-time" */
    double clock_offset_s;    /* its host's clock less rank 0's, if measured; may be negative */
    double clock_error_s;     /* the most by which that may be wrong */
    const char *allowed_cpus; /* when it started */
    const char *job;          /* the same in all ranks of one launch */
} ifp_rank_row;

typedef struct {
    int64_t process;
    const char *scope; /* "environment", "model" or "engine" */
    const char *key;
    const char *value;
} ifp_setting_row;

/** What the operating system saw of a thread. */
typedef struct {
    int64_t id;
    int64_t process;
    int64_t tid;
    const char *name;
    double start_s, end_s;
    double cpu_s; /* spinning included */
    double runqueue_s;
    double max_same_cpu_s; /* the longest stretch of wall time without a move to another CPU */
    int64_t migrations;
    int64_t preemptions;
    const char *allowed_cpus; /* the mask that it ran under longest */
} ifp_thread_row;

typedef struct {
    int64_t thread;
    int64_t cpu;
    double time_s;
} ifp_thread_cpu_row;

/** A thread's place in an instrumented team. Only these threads have a known spin time. */
typedef struct {
    int64_t thread;
    int64_t member;             /* the OpenMP thread number */
    const char *requested_cpus; /* its OpenMP place; NULL when no binding was asked for */
    int64_t replica;            /* as in its phases */
} ifp_worker_row;

typedef struct {
    int64_t id;
    int64_t process;
    const char *name; /* "load", "prefill", "decode", ... */
    double start_s;
    double time_s;
    int64_t tokens;
    int64_t passes;      /* each pass over the model handles one or more tokens */
    const char *section; /* the row of a benchmark's table that it belongs to, such as "pp512" */
    int64_t replica;     /* its number in the whole job; IFP_UNKNOWN in a run of only one */
} ifp_phase_row;

/**
 * Exact totals of one thread's spans (observer.h) for one kernel, layer and phase. Every thread of
 * a team takes part in every step, so their `calls` are equal, unless the run was cut short.
 */
typedef struct {
    int64_t phase;
    int64_t thread;
    const char *kernel;
    int64_t layer;  /* IFP_UNKNOWN outside the layers */
    int64_t serial; /* 1 if only the team's first thread works in this kernel */
    int64_t calls;
    double work_s; /* wall time until arrival at the barrier */
    double wait_s; /* wall time at the barrier */
    double spin_s; /* the part of wait_s spent on a CPU */
    /* Summed over the team's rows, this is the sum over steps of the longest work_s that any
     * thread had in the step. One row's value means nothing alone. Unknown if the recorder
     * stopped during the phase or soon after it. */
    double longest_s;
    int64_t last_arrivals; /* steps in which this thread reached the barrier last */
    int64_t bytes;
    int64_t ops;
} ifp_kernel_row;

/** One pass over the model; in decode, one token. Bounded: see `omissions`. */
typedef struct {
    int64_t phase;
    int64_t number; /* from 0 within the phase */
    int64_t tokens;
    double start_s;
    double time_s;
    double work_s, wait_s; /* means over the team */
} ifp_pass_row;

/** A histogram of the time_s of all passes, however many. Bins are at most 1% wide. */
typedef struct {
    int64_t phase;
    double low_s, high_s;
    int64_t passes;
} ifp_latency_row;

/** The detailed timeline. Bounded: see `omissions`. */
typedef struct {
    int64_t phase;
    int64_t thread;
    int64_t pass; /* its number; IFP_UNKNOWN outside a pass */
    const char *kernel;
    int64_t layer;
    double start_s, work_s, wait_s;
    int64_t bytes;
    int64_t ops;
} ifp_span_row;

/** What a bounded table left out. A table that left nothing out has no row. */
typedef struct {
    int64_t process;
    const char *subject; /* the table's name, or "probes" */
    int64_t kept;
    int64_t dropped;
    const char *rule; /* a sentence that says which rows were kept */
} ifp_omission_row;

/** A stretch of one thread's life. Bounded: a longer run gets longer slices. */
typedef struct {
    int64_t thread;
    double start_s, end_s;
    int64_t cpu;   /* where it ran most */
    double cpu_s;  /* spinning included */
    double spin_s; /* estimated from samples */
    double runqueue_s;
} ifp_slice_row;

/** A stretch of a process's life. Readings without faults are joined into one row. */
typedef struct {
    int64_t process;
    double start_s, end_s;
    int64_t major_faults; /* those that waited for a disk or for swap */
    int64_t swap_bytes;   /* of the process, at the end; read only where there were faults */
} ifp_fault_row;

/** How much of a process's large mappings lay on a NUMA node. Only on machines with several. */
typedef struct {
    int64_t process;
    const char *kind; /* "model file" or "anonymous" */
    int64_t numa_node;
    int64_t sampled_pages;
    int64_t bytes; /* what those pages stand for */
    double at_s;   /* when the sample was taken */
} ifp_page_row;

/** A program or library in which samples fell. */
typedef struct {
    int64_t id;
    const char *path; /* or a name such as "[kernel]" or "[anonymous]" */
    const char *note; /* what it lacks, such as symbols or source lines */
} ifp_module_row;

typedef struct {
    int64_t id;
    int64_t module;
    const char *name; /* demangled; NULL if no symbol covers the code: never a near one's */
    int64_t address;  /* of its start, within the module */
    /* "binary", "openmp", "mpi", "math", "system", "pthread", "io", "string", "memory", "other" */
    const char *category;
    const char *file;
    int64_t line;
} ifp_function_row;

/** A part of a function: an innermost loop, or all that lies outside its loops. */
typedef struct {
    int64_t id;
    int64_t function;
    int64_t is_loop;
    int64_t address, end_address; /* within the module */
    const char *file;
    int64_t line;
    /* The width of its arithmetic: 0 for scalar code, 128, 256 or 512. */
    int64_t vector_bits;
    int64_t waiting; /* 1 if time here is spin time */
} ifp_site_row;

/** A node of the tree of callers. A parent's id is lower than its child's. */
typedef struct {
    int64_t id;
    int64_t parent; /* IFP_UNKNOWN for the outermost that is known */
    int64_t function;
} ifp_frame_row;

/** All of one thread's samples at one site, under one chain of callers. */
typedef struct {
    int64_t thread;
    int64_t site;
    int64_t caller; /* a frame, or IFP_UNKNOWN */
    int64_t samples;
    double time_s; /* the CPU time that they stand for */
} ifp_sample_row;

/** A speed that the program printed itself. */
typedef struct {
    int64_t id;
    const char *phase;  /* "load", "prefill", "decode", or "mixed" for both of those */
    const char *label;  /* the program's own name for it, such as "tg128" */
    const char *source; /* whose layout it is, such as "llama-bench" */
    int64_t tokens;
    double time_s;
    double tokens_per_s;
    int64_t rank; /* the number of the rank that printed it; means nothing without `ranks` */
} ifp_speed_row;

/** An event that was to be counted. */
typedef struct {
    int64_t id;
    const char *name;     /* as it was asked for */
    int64_t count;        /* over the whole run; scaled up if it was multiplexed */
    double running_share; /* of the time; below 1 means multiplexed */
    const char *reason;   /* why there is no count, and the remedy */
    int64_t requested;    /* 1 if the user named it; 0 in the default set */
} ifp_event_row;

/** A thread's count over all of its life that the run covers. There is no row for a part of it. */
typedef struct {
    int64_t thread;
    int64_t event;
    int64_t count;
    double running_share;
} ifp_thread_count_row;

/** A team member's count in a kernel over all layers, the wait at its barrier included. */
typedef struct {
    int64_t phase;
    int64_t thread;
    const char *kernel;
    const char *event;
    int64_t count;
    double running_share;
} ifp_kernel_count_row;

/** What likwid measured on a CPU, whichever program ran there. */
typedef struct {
    int64_t id;
    const char *group_name; /* likwid's group */
    const char *name;       /* the metric or event */
    const char *counter;    /* the register of a raw event; unknown for a metric */
    int64_t cpu;            /* the CPU's number */
    const char *value;      /* as likwid printed it, since it may have any sign and size */
    int64_t rank; /* the number of the rank that measured it; means nothing without `ranks` */
} ifp_cpu_metric_row;

/** Whether a means of measuring could be used. */
typedef struct {
    int64_t id;
    const char *name; /* such as "likwid" */
    int64_t available;
    const char *detail; /* what was found, or why it cannot be used */
    const char *remedy; /* the least that would make it available */
} ifp_facility_row;

/**
 * A measured limit of a node: from several short trials. For each kind there are rows at
 * several thread counts, with the threads spread over NUMA nodes and caches, one to a core until
 * every core has one. In a run's profile they come from the cache, and may be for more CPUs than
 * the run had. Rows whose source is not "inferprof" are a cross-check, not a ceiling.
 */
typedef struct {
    int64_t id;
    int64_t node;
    const char *kind;  /* "read", "int8", "float" or "barrier" */
    const char *level; /* of a read: "L1", "L2", "L3" or "memory" */
    /* The NUMA nodes that the threads and their memory were confined to; unknown for all. */
    int64_t cpu_numa_node, memory_numa_node;
    int64_t threads;
    const char *cpus; /* that the threads were pinned to */
    const char *isa;  /* such as "AVX-512 VNNI"; unknown for a barrier */
    /* Of all threads together: bytes/s, or operations/s with a multiply-add as 2. For a barrier,
     * the seconds that one takes. */
    double value;
    const char *source;      /* "inferprof" or "likwid-bench" */
    const char *measured_at; /* ISO 8601, UTC */
    const char *note;        /* sentences on why the true limit may be higher */
} ifp_ceiling_row;

/** What held a node's programs back while the run was watched. */
typedef struct {
    int64_t node;
    double time_s;     /* that this row and the node's cpu_loads cover, from the start of the run */
    double recorder_s; /* the recorder's own CPU time */
    /* Of the cgroup that was throttled most; unknown without a CPU quota. */
    int64_t periods, throttled_periods;
    double throttled_s; /* summed over the CPUs */
} ifp_node_load_row;

/** A CPU's use by all programs, ours included, in steps of the kernel's tick. */
typedef struct {
    int64_t node;
    int64_t cpu;
    double busy_s;
    double steal_s; /* that the hypervisor gave to other machines */
} ifp_cpu_load_row;

/** One of the heaviest other processes. They are sought only while our threads wait for CPUs. */
typedef struct {
    int64_t id;
    int64_t node;
    int64_t pid;
    const char *name; /* the system's short name, never the command line */
    double load;      /* in CPUs, over a fraction of a second */
    int64_t cpu;      /* where its first thread last ran */
    const char *allowed_cpus;
} ifp_neighbour_row;

/** A card that NVML showed, whether or not the program used it. */
typedef struct {
    int64_t id;
    int64_t node;
    const char *bus_id; /* as Linux writes it, such as "0000:3b:00.0" */
    int64_t number;     /* NVML's, which need not be CUDA's */
    const char *name;
    int64_t numa_node; /* the nearest */
    const char *cpus;  /* the nearest */
    int64_t memory_bytes;
    double power_limit_w;
    int64_t users_known; /* 1 if a recorded process that used it would have been noticed */
} ifp_gpu_row;

/** A stretch of a whole card's time, whoever used it. Bounded: later slices are longer. */
typedef struct {
    int64_t gpu;
    double start_s, end_s;
    double busy_pct;        /* of the time: a kernel was running */
    double memory_busy_pct; /* of the time: its memory was being read or written */
    int64_t used_bytes;     /* the most that was read */
    double power_w;
} ifp_gpu_slice_row;

#define IFP_GPU_LISTED "nvml"
#define IFP_GPU_OPENED "device file" /* which a process may have open and never use */

typedef struct {
    int64_t gpu;
    int64_t process;
    const char *evidence; /* one of those two */
    int64_t used_bytes;   /* the most that was read */
} ifp_gpu_user_row;

/** What one rank moved over MPI for one purpose, in one of our own jobs. */
typedef struct {
    int64_t id;
    int64_t rank;          /* its number in the job; not a reference, as its profile may be lost */
    const char *purpose;   /* "model", "text", "work" or "profile" */
    const char *algorithm; /* of a broadcast; NULL for plain messages */
    double start_s;
    double time_s; /* in MPI, on the courier: the engine does not wait for "work" to be sent */
    int64_t bytes_sent, bytes_received; /* with what a broadcast passes on */
    int64_t messages;                   /* sent or received */
} ifp_transfer_row;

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

/** What `tune` concluded. Row 0 is for the main score, and row 1 for prefill where that is another.
 */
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
    const char
        *command; /* a launch of the engine for both phases, where one placement serves both */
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

#define IFP_ROWS(type)                                                                             \
    struct {                                                                                       \
        const type *rows;                                                                          \
        size_t count;                                                                              \
    }

/** Each array is sorted as its comment says; unless it says otherwise, that is also its key. */
typedef struct {
    ifp_run_row run;
    IFP_ROWS(ifp_node_row) nodes;        /* by id */
    IFP_ROWS(ifp_process_row) processes; /* by id */
    IFP_ROWS(ifp_rank_row) ranks;        /* by id, in which `rank` rises */
    IFP_ROWS(ifp_setting_row) settings;  /* by process, then as put; key: process, scope, key */
    IFP_ROWS(ifp_thread_row) threads;    /* by id */
    IFP_ROWS(ifp_thread_cpu_row) thread_cpus;     /* by thread, cpu */
    IFP_ROWS(ifp_worker_row) workers;             /* by thread */
    IFP_ROWS(ifp_phase_row) phases;               /* by id */
    IFP_ROWS(ifp_kernel_row) kernels;             /* by phase, thread, kernel, layer */
    IFP_ROWS(ifp_pass_row) passes;                /* by phase, number */
    IFP_ROWS(ifp_latency_row) latencies;          /* by phase, low_s */
    IFP_ROWS(ifp_span_row) spans;                 /* by phase, thread, start_s; no key */
    IFP_ROWS(ifp_omission_row) omissions;         /* by process, subject */
    IFP_ROWS(ifp_slice_row) slices;               /* by thread, start_s */
    IFP_ROWS(ifp_fault_row) faults;               /* by process, start_s */
    IFP_ROWS(ifp_page_row) pages;                 /* by process, kind, numa_node */
    IFP_ROWS(ifp_module_row) modules;             /* by id */
    IFP_ROWS(ifp_function_row) functions;         /* by id */
    IFP_ROWS(ifp_site_row) sites;                 /* by id */
    IFP_ROWS(ifp_frame_row) frames;               /* by id */
    IFP_ROWS(ifp_sample_row) samples;             /* by thread, site, caller */
    IFP_ROWS(ifp_speed_row) speeds;               /* by id */
    IFP_ROWS(ifp_event_row) events;               /* by id */
    IFP_ROWS(ifp_thread_count_row) thread_counts; /* by thread, event */
    IFP_ROWS(ifp_kernel_count_row) kernel_counts; /* by phase, thread, kernel, event */
    IFP_ROWS(ifp_cpu_metric_row) cpu_metrics;     /* by id */
    IFP_ROWS(ifp_facility_row) facilities;        /* by id */
    IFP_ROWS(ifp_ceiling_row) ceilings;           /* by id */
    IFP_ROWS(ifp_node_load_row) node_loads;       /* by node */
    IFP_ROWS(ifp_cpu_load_row) cpu_loads;         /* by node, cpu */
    IFP_ROWS(ifp_neighbour_row) neighbours;       /* by id */
    IFP_ROWS(ifp_gpu_row) gpus;                   /* by id */
    IFP_ROWS(ifp_gpu_slice_row) gpu_slices;       /* by gpu, start_s */
    IFP_ROWS(ifp_gpu_user_row) gpu_users;         /* by gpu, process */
    IFP_ROWS(ifp_transfer_row) transfers;         /* by id */
    IFP_ROWS(ifp_scale_run_row) scale_runs;       /* by id */
    IFP_ROWS(ifp_scale_speed_row) scale_speeds;   /* by id */
    IFP_ROWS(ifp_scale_part_row) scale_parts;     /* by speed, name */
    IFP_ROWS(ifp_candidate_row) candidates;       /* by id */
    IFP_ROWS(ifp_trial_row) trials;               /* by id */
    IFP_ROWS(ifp_choice_row) choices;             /* by id */
    IFP_ROWS(ifp_coll_run_row) coll_runs;         /* by id */
    IFP_ROWS(ifp_coll_row) coll_rows;             /* by id, in which `run` never falls */
    IFP_ROWS(ifp_coll_note_row) coll_notes;       /* by id, likewise */
    IFP_ROWS(ifp_coll_rank_row) coll_ranks;       /* by coll_row, in_place, rank */
    IFP_ROWS(ifp_coll_pair_row) coll_pairs;       /* by run, first, second */
    IFP_ROWS(ifp_coll_model_row) coll_models;     /* at most one */
    ifp_arena memory;
} ifp_profile;

/** Reads and checks a whole profile. Release *out with ifp_profile_free(). */
IFP_API ifp_status ifp_profile_load(const char *path, ifp_profile **out, ifp_error *err);
IFP_API void ifp_profile_free(ifp_profile *profile);

#endif
