/* The terminal: errors, progress bars, and how wide and colourful text may be. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <inferprof/progress.h>
#include <inferprof/report.h>

/** The exit status of a command that did not itself fail, such as that of the program it ran. */
extern int cli_exit_code;

/** Prints the error, if any, checks that standard output was written, and gives the exit status. */
int cli_finish(ifp_status status, const ifp_error *err);

/** An ifp_notify that writes to standard error. */
void cli_print_notice(void *unused, const char *sentence);

/** Writes `label`, which is ours, and `text`, which may be anything, as a line of standard error.
 */
void cli_print_line(const char *label, const char *text);

/** A command's result: exact for a script that reads it, and made plain for a terminal. */
void cli_print_path(const char *path);

/** A bar on standard error when that is a terminal; otherwise a line for each task. */
const ifp_progress *cli_progress(void);

/** `stream` may be NULL, for a file. */
ifp_report_options cli_report_options(ifp_report_format format, FILE *stream);

/** A signal that ends the program then first removes its unfinished output and its lock. */
void cli_leave_no_partial_files(void);

/** So that a command's status survives `2>&1 | head`. A program that it starts is not affected. */
void cli_outlive_closed_readers(void);

#endif
