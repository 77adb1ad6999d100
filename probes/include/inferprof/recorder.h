/* Runs a program as a child, watches its threads and probes, and writes the profile. */
#ifndef INFERPROF_RECORDER_H
#define INFERPROF_RECORDER_H

#include <inferprof/file.h>
#include <inferprof/rank.h>
#include <inferprof/redact.h>

#define IFP_DEFAULT_SAMPLE_HZ 199 /* a prime, to stay out of step with periodic programs */
#define IFP_MAX_SAMPLE_HZ 10000
#define IFP_PRELOAD_LIBRARY "libinferprof-preload.so" /* lies beside the helper programs */
#define IFP_OPERATORS_LIBRARY "libinferprof-ggml.so"  /* likewise */

typedef enum {
    IFP_WISH_NOTHING,
    IFP_WISH_BORDER, /* save now, and keep this moment as one at which a window can begin or end */
    IFP_WISH_STOP,   /* stop watching `pid`; a program that we started is watched to its end */
} ifp_wish;

/** The caller's part in a recording. Its functions run in the recorder's loop, and must not block.
 */
typedef struct {
    void *context;
    int fd; /* it calls on_readable when this is, so that must empty it */
    /** The program has been let go. The run's times count from `origin_ns`, as of ifp_now_ns(). */
    void (*on_start)(void *context, int pid, uint64_t origin_ns);
    ifp_wish (*on_readable)(void *context);
    /** Answers IFP_WISH_BORDER, once that is saved. */
    void (*on_border)(void *context, double at_s);
} ifp_companion;

typedef struct {
    const char *const *argv; /* NULL-terminated; argv[0] is looked up as a shell would */
    const char *command;     /* the shell line that the profile shows; NULL: made from argv */
    /* Of all command lines. Without one they are redacted too, and not remembered. */
    ifp_redactor *redactor;
    const char *profile_path;
    ifp_output_mode profile_mode;
    /* Leave no profile, and an old file untouched, if the program ends without having opened a
     * probe: our engine does that when it refuses its input. */
    bool needs_probe;
    /* Pass the program's standard output and error through child processes of the caller, which
     * note the speeds in them. One outlives this call if the program left its stream open. */
    bool capture;
    int sample_hz; /* samples in a second of each thread's CPU time; 0 for none */
    /* Of IFP_PRELOAD_LIBRARY, which samples where perf_event_open is denied; may be NULL. */
    const char *preload_path;
    /* Of IFP_OPERATORS_LIBRARY, which times the graphs of a program built on ggml; may be NULL. */
    const char *operators_path;
    bool no_operators; /* leave that library out */
    /* If not 0, `argv` is unused: this running process is watched until `duration_s` has passed (0
     * for no limit), it ends, or we get one of the signals below. It never gets a signal from us,
     * and its exit code is not known: the result has 0. */
    int pid;
    double duration_s;
    /* PAPI's names with commas between; "none"; or NULL for those generic events that count here.
     */
    const char *events;
    const char *likwid_group; /* for likwid-perfctr; may be NULL */
    /* If not 0, a program that we started is killed after this long, with its known descendants. */
    double limit_s;
    const ifp_rank *rank; /* makes this a rank's own profile; may be NULL */
    /* If not 0, a process that works for the caller. Its CPU time counts as the recorder's, and no
     * process of its name is taken for a stranger: the other ranks on this host have one too. */
    int helper_pid;
    const ifp_companion *companion; /* may be NULL, but none of its functions may */
    /* The profile is the window (profile_window.h) after this long, unless the program ends sooner.
     * A process of `pid` is left alone till then, and the run's clock starts there. */
    double delay_s;
    /* For ifp_metric_open(): it finds the speeds in captured output, in place of our parsers. */
    const char *metric;
} ifp_record_options;

typedef struct {
    int exit_code;    /* the program's; 128 + the signal, if one ended it */
    int signal;       /* that ended it, or 0 */
    bool saved;       /* there is a profile at profile_path */
    int output_errno; /* why some captured output could not be written, or 0 */
    int stop_signal;  /* a SIGINT, SIGTERM, SIGHUP or SIGQUIT that the caller got meanwhile, or 0 */
    bool timed_out;   /* we killed it at limit_s */
    bool has_speeds;  /* were found in its output */
    bool ended_in_delay; /* so the profile covers all of its run */
} ifp_record_result;

/**
 * Returns when the program has ended. A program that fails is not an error of this call. The
 * program inherits our streams, affinity mask and signal dispositions. Meanwhile SIGINT, SIGTERM,
 * SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 reach the program once, and do not end the caller, whose
 * other threads, if it has any, must block these and SIGCHLD.
 *
 * A profile path that cannot be written is refused before the program starts. If writing fails
 * later, the program runs to its end, the file keeps its last commit, and then this call fails.
 */
ifp_status ifp_record(const ifp_record_options *options, ifp_record_result *out, ifp_error *err);

#endif
