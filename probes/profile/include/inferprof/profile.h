/*
 * A profile in memory: one array of rows for each table that tables.h lists.
 *
 * Unknown is never zero: it is NAN in a double, IFP_UNKNOWN in an integer and NULL in text. Times
 * are seconds; a `start_s` or `end_s` counts from the start of the run. CPUs are the operating
 * system's numbers, and sets of them are lists such as "0-3,8".
 *
 * A field that holds an enumeration's value is 0 when it is unknown, and a word in the file.
 *
 * Rows name each other by `id`. In a loaded profile an id is the row's index in its array, and
 * every reference is in range. No number is infinite, nor negative but for a clock's offset. Keys
 * are unique, and neither they nor the names of phases and kernels are unknown, a `layer` excepted.
 */
#ifndef INFERPROF_PROFILE_H
#define INFERPROF_PROFILE_H

#include <inferprof/command_words.h>
#include <inferprof/kernel_kind.h>
#include <inferprof/memory.h>
#include <stdint.h>

#define IFP_UNKNOWN (-1)
#define IFP_PROFILE_MAX_SECONDS 1e9
/* The `collector` of a profile that describes a machine, and no program. */
#define IFP_SURVEY_COLLECTOR "survey"
/* That of a profile of collective benchmarks, run or imported. */
#define IFP_COLL_COLLECTOR "collectives"

typedef enum {
    IFP_RUN_UNKNOWN,
    IFP_RUN_PROGRAM, /* one run of a program, or a job of several ranks */
    IFP_RUN_MACHINE,
    IFP_RUN_TUNING,
    IFP_RUN_SCALING,
    IFP_RUN_COLLECTIVES,
    IFP_RUN_COMPARISON,
} ifp_run_kind;

/** How far the probes saw into a program, from the least to the most. */
typedef enum {
    IFP_PROBES_UNKNOWN,
    IFP_PROBES_SAMPLES,   /* not at all */
    IFP_PROBES_GRAPHS,    /* ggml's graphs: phases and passes, but no kernels */
    IFP_PROBES_OPERATORS, /* the nodes of those graphs */
    IFP_PROBES_KERNELS,   /* it has probes of its own, as our engine does */
} ifp_probe_level;

typedef enum {
    IFP_OFFLOAD_UNKNOWN,
    IFP_OFFLOAD_NONE,    /* told to use no device */
    IFP_OFFLOAD_ALLOWED, /* free to use a GPU if it has one */
    IFP_OFFLOAD_REMOTE,  /* told to use other hosts */
} ifp_offload;

/** What a function's name tells of its work. */
typedef enum {
    IFP_ROUTINE_UNKNOWN,
    IFP_ROUTINE_OTHER,
    IFP_ROUTINE_INLINE_HELPER, /* of ggml's, which any optimising compiler inlines */
    IFP_ROUTINE_SOFTWARE_HALF, /* NumPy's 16-bit products, and conversions in software */
    IFP_ROUTINE_HALF_DOT,      /* PyTorch's. From here on, threads may share the work */
    IFP_ROUTINE_HALF_GEMV,
    IFP_ROUTINE_HALF_GEMM,   /* its plain loops, for the types that BLAS and oneDNN do not take */
    IFP_ROUTINE_SERIAL_GEMV, /* MKL's for other makers' CPUs, which keeps to one thread */
    IFP_ROUTINE_GEMV,
    IFP_ROUTINE_GEMM,
    IFP_ROUTINE_TORCH_OPERATOR,
} ifp_routine;

/** What a phase or a printed speed is for. */
typedef enum {
    IFP_PHASE_UNKNOWN,
    IFP_PHASE_OTHER,
    IFP_PHASE_LOAD,
    IFP_PHASE_WARM_UP,
    IFP_PHASE_FILL, /* of the KV cache, ahead of what a benchmark times */
    IFP_PHASE_PREFILL,
    IFP_PHASE_DECODE,
    IFP_PHASE_MIXED, /* one figure over prefill and decode */
    IFP_PHASE_PERPLEXITY,
    IFP_PHASE_IDLE, /* a replica's wait for the others */
} ifp_phase_role;

/** A phase that is named after a role, such as "decode", has that role. */
ifp_phase_role ifp_role_named(const char *name);

/** Why time was lost. */
typedef enum {
    IFP_CAUSE_UNKNOWN,
    IFP_CAUSE_PREEMPTED,
    IFP_CAUSE_THROTTLED, /* by a cgroup's quota */
    IFP_CAUSE_PAGE_FAULTS,
    IFP_CAUSE_HYPERVISOR,
    IFP_CAUSE_COUNT,
} ifp_cause;

/* The `subject` of the omission that says that a window has summed some kernels' layers. */
#define IFP_CUT_LAYERS "cut layers"

/* The `evidence` of gpu_users. */
#define IFP_GPU_LISTED "nvml"
#define IFP_GPU_OPENED "device file" /* which a process may have open and never use */

/** One size, either out of place or in place. All is unknown for one that was not run. */
typedef struct {
    double time_s;
    double algbw_gb_s, busbw_gb_s; /* as printed, so 0 for small sizes in a log */
    int64_t wrong;                 /* elements; unknown if unchecked. OSU's "Fail" counts as 1 */
    double error;                  /* the largest absolute difference, in logs before 2022 */
    double min_s, max_s;           /* over the ranks, or over the iterations for nccl-tests */
} ifp_coll_figures;

/* The row types, such as ifp_thread_row: a field for each column. */
#define IFP_BEGIN(holder, name, kind, row, ...)                                                    \
    typedef struct row row;                                                                        \
    struct row {
#define IFP_MEMBER(type, field) type field;
// clang-format off
#define IFP_TABLE_END };
// clang-format on
#include <inferprof/tables.h>

/** One for each table, such as IFP_ROW_THREAD. */
typedef enum {
#define IFP_BEGIN(holder, name, kind, ...) kind,
#include <inferprof/tables.h>
    IFP_ROW_KIND_COUNT,
} ifp_row_kind;

/** A command line as a profile has it, and as it was typed; `typed` is NULL if that was not kept.
 */
typedef struct {
    const char *saved, *typed;
} ifp_typed_line;

#define IFP_ROWS(type)                                                                             \
    struct {                                                                                       \
        const type *rows;                                                                          \
        size_t count;                                                                              \
    }

/** A stretch of the run between two saves, or several such that have been joined. */
typedef struct {
    double start_s, end_s;
} ifp_bucket;

/**
 * What each running total gained in each bucket (docs/profile-schema.md, "Totals by time bucket").
 * It is empty in a job's profile, and in one that no recording made.
 */
typedef struct {
    IFP_ROWS(ifp_bucket) buckets;             /* in order; each begins where the one before ends */
    IFP_ROWS(void) gains[IFP_ROW_KIND_COUNT]; /* of IFP_GAIN(the table's row), by bucket and key */
} ifp_history;

/** In a row that has an id, only that and the totals are set. A gain of time may be negative. */
#define IFP_GAIN(type)                                                                             \
    struct {                                                                                       \
        double start_s; /* of the bucket */                                                        \
        type row;                                                                                  \
    }

/**
 * `run` is a row. Every other table is an IFP_ROWS of its name, such as `threads`, sorted by its
 * key unless the table gives an `order`.
 */
typedef struct {
#define IFP_BEGIN(holder, name, ...) holder name;
#include <inferprof/tables.h>
    ifp_history history;
    /* These are not in the file. Only the command that made it knows the typed lines. */
    IFP_ROWS(ifp_typed_line) typed_lines;
    IFP_ROWS(ifp_word_row) typed_words; /* of the run's line, if the saved one differs */
    bool is_recording;                  /* a live process was still writing it when it was loaded */
    ifp_arena memory;
} ifp_profile;

/** Reads and checks a whole profile. Release *out with ifp_profile_free(). */
ifp_status ifp_profile_load(const char *path, ifp_profile **out, ifp_error *err);
void ifp_profile_free(ifp_profile *profile);

/** A window keeps the clock of its run: it lasts from ifp_run_start_s() for `wall_s`. */
static inline bool ifp_run_is_window(const ifp_run_row *run)
{
    return run->whole_s > 0;
}

static inline double ifp_run_start_s(const ifp_run_row *run)
{
    return run->from_s > 0 ? run->from_s : 0;
}

/** Whether the probes are hooks in another program, which see neither its spin nor all its work. */
static inline bool ifp_is_hooked(const ifp_profile *profile)
{
    return profile->run.probes == IFP_PROBES_GRAPHS || profile->run.probes == IFP_PROBES_OPERATORS;
}

/** With the gaps of one that gathers later phases. */
double ifp_phase_end_s(const ifp_phase_row *phase);

/**
 * Whether one context of a program on ggml ran inside another's phases, as a draft model does in
 * its target's. Then neither has the speed of the text. A window answers for its whole run.
 */
bool ifp_contexts_overlap(const ifp_profile *profile);

/** NULL for a kernel that the profile does not describe. */
const ifp_kernel_kind_row *ifp_kernel_kind_row_of(const ifp_profile *profile, int64_t process,
                                                  const char *kernel);

/**
 * For a line to paste: one of the profile's command lines as it was typed, where that is known and
 * no other line was saved alike. Otherwise `saved` itself, which may be NULL.
 */
const char *ifp_profile_typed_line(const ifp_profile *profile, const char *saved);

#endif
