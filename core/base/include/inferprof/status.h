/* Status codes and error messages. Libraries return these; they never print or exit. */
#ifndef INFERPROF_STATUS_H
#define INFERPROF_STATUS_H

#define IFP_API __attribute__((visibility("default")))
#define IFP_PRINTF(format_index, first_index)                                                      \
    __attribute__((format(printf, format_index, first_index)))
#define IFP_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    IFP_OK = 0,
    IFP_ERR_USAGE,       /* a bad argument or option */
    IFP_ERR_NOT_FOUND,   /* an input is missing or unreadable */
    IFP_ERR_FORMAT,      /* an input is damaged, or is not what it should be */
    IFP_ERR_UNSUPPORTED, /* a sound input that needs something we lack */
    IFP_ERR_LIMIT,       /* an input is past a stated limit */
    IFP_ERR_MEMORY,      /* too little memory */
    IFP_ERR_IO,          /* writing failed, or reading did after a good start */
    IFP_ERR_NETWORK,     /* a server could not be reached, or the transfer broke */
    IFP_ERR_SYSTEM,      /* the operating system refused something */
    IFP_ERR_INTERRUPTED, /* the user asked to stop */
    IFP_ERR_NO_PROGRAM,  /* a program to be started does not exist */
    IFP_ERR_CANNOT_RUN,  /* it exists, but cannot be executed */
} ifp_status;

/** Filled only on failure. Every `err` parameter may be NULL. */
typedef struct {
    ifp_status status;
    char message[1024]; /* names the cause, and the fix where there is one; no final newline */
} ifp_error;

/** Fills *err, whose old message may be among the arguments. Prefer the macros below. */
IFP_API void ifp_error_set(ifp_error *err, ifp_status status, int errnum, const char *format, ...)
    IFP_PRINTF(4, 5);

/* These are macros so that compilers and analysers see which status comes back. `status` is
 * evaluated twice. ifp_fail_errno() appends ": " and the text of errno; include <errno.h>. */
#define ifp_fail(err, status, ...) (ifp_error_set(err, status, 0, __VA_ARGS__), (status))
#define ifp_fail_errno(err, status, ...) (ifp_error_set(err, status, errno, __VA_ARGS__), (status))
#define ifp_fail_memory(err) ifp_fail(err, IFP_ERR_MEMORY, "out of memory")

/** Returns from the calling function if `call` fails. Only where nothing needs releasing. */
#define IFP_TRY(call)                                                                              \
    do {                                                                                           \
        ifp_status try_status_ = (call);                                                           \
        if (try_status_ != IFP_OK)                                                                 \
            return try_status_;                                                                    \
    } while (0)

/**
 * The exit status for a command: 0 for success, 2 for bad usage or input, 1 for a failed run, and a
 * shell's 127 and 126 for a program that did not start.
 */
IFP_API int ifp_exit_code(ifp_status status);

#endif
