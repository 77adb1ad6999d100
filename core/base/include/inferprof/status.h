/* Making and passing on errors. */
#ifndef INFERPROF_STATUS_H
#define INFERPROF_STATUS_H

#include <inferprof/error.h>

#define IFP_PRINTF(format_index, first_index)                                                      \
    __attribute__((format(printf, format_index, first_index)))
#define IFP_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** Fills *err, whose old message may be among the arguments. Prefer the macros below. */
void ifp_error_set(ifp_error *err, ifp_status status, int errnum, const char *format, ...)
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
int ifp_exit_code(ifp_status status);

#endif
