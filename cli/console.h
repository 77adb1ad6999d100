/* The terminal: errors, progress bars, and how wide and colourful text may be. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <inferprof/progress.h>
#include <inferprof/report.h>

/** Prints the error, if any, checks that standard output was written, and gives the exit status. */
int cli_finish(ifp_status status, const ifp_error *err);

/** Prints text that came from a file or a user, with its control characters made visible. */
void cli_print_plain(FILE *stream, const char *text, size_t length);

/** A bar on standard error when that is a terminal; otherwise a line for each task. */
const ifp_progress *cli_progress(void);

/** `stream` may be NULL, for a file. */
ifp_report_options cli_report_options(ifp_report_format format, FILE *stream);

#endif
