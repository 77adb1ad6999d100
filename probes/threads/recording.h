/* The one interface between the recorder and its probes, which inferprof/tables.h lists. */
#ifndef PROBES_THREADS_RECORDING_H
#define PROBES_THREADS_RECORDING_H

#include "tasks.h"

#include <inferprof/recorder.h>

/** For memory that a process has shared and that is no team's. If `take` does, it unmaps it. */
typedef struct {
    bool (*take)(void *state, void *memory, size_t bytes, int pid);
    void *state;
} ifp_memory_taker;

/** What the recorder and its probes share. It outlives them all. */
typedef struct {
    const ifp_record_options *options;
    const char *root; /* of /proc and /sys: "" for this machine, or a test's fixture tree */
    ifp_tasks *tasks; /* empty until IFP_ON_START */
    ifp_profile_writer *writer;
    struct ifp_signals *signals;
    ifp_run_row run;     /* `complete` is set before the last save */
    uint64_t now_ns;     /* when this call began */
    uint64_t reading_ns; /* when the latest reading of the threads did */

    /* Probes set the rest. */
    const char *variable; /* "NAME=value", for the program's environment */
    int streams[2];       /* the program's standard output and error; 0 leaves one as it is */
    bool is_captured;     /* its output passes through us */
    bool is_instrumented; /* it has opened a probe of its own (inferprof/probe.h) */
    int64_t speed_count;  /* that it has printed */
    int output_errno;     /* why some of its output could not be written, or 0 */
    ifp_memory_taker memory_taker;
} ifp_recording;

/** When a probe can be called, in the order in which these come. Only IFP_ON_END may block. */
typedef enum {
    IFP_ON_START,    /* the first threads are known, and a program of ours waits for its exec */
    IFP_ON_RUNNING,  /* it has been let go */
    IFP_ON_READABLE, /* a probe's descriptor is; all threads are read right after this */
    IFP_ON_READING, /* as part of a reading of the threads: the more it costs, the rarer they are */
    IFP_ON_WAKE,    /* whenever the recorder has woken and taken the kernel's records */
    IFP_ON_POLL,    /* after each reading but the last, for a probe that keeps a pace of its own */
    IFP_BEFORE_SAVE, /* before the threads are saved, which is slow and frees ended ones' details */
    IFP_ON_SAVE,     /* put the rows that have changed: about once a second, and at the end */
    IFP_ON_END,      /* a program of ours has ended and is saved; one more commit follows */
    IFP_MOMENT_COUNT,
} ifp_recording_moment;

/** Any function may be NULL. Each gets `state_bytes` of the probe's own, which start as zeros. */
typedef struct {
    size_t state_bytes;
    /** Before the program exists. A failure ends the recording, so keep it for the user's errors.
     */
    ifp_status (*open)(void *state, ifp_recording *recording, ifp_error *err);
    /** A descriptor that wakes the recorder. It is asked for once. */
    int (*fd)(const void *state);
    void (*on[IFP_MOMENT_COUNT])(void *state, ifp_recording *recording);
    /** Also after an `open` that failed. */
    void (*close)(void *state);
} ifp_recorder_probe;

#endif
