/* The user's own command line: reading its options, and rewriting it as a fix to paste. */
#ifndef ANALYZERS_FINDINGS_USER_LINE_H
#define ANALYZERS_FINDINGS_USER_LINE_H

#include "study.h"

typedef struct {
    const char **words;
    size_t count;
} ifp_words;

/** Undoes ifp_text_shell_line(). Empty for NULL, and for a line that needs more of a shell. */
ifp_words ifp_split_line(ifp_builder *builder, const char *line);
/** The value after the last of either spelling of an option; NULL if there is none. */
const char *ifp_option_value(ifp_words line, const char *short_name, const char *long_name);

/** NULL if that variable was not set, or is not one that profiles keep. */
const char *ifp_variable_of(const ifp_study *study, const ifp_process_row *process,
                            const char *name);

/** Whether the process runs one of llama.cpp's programs. */
bool ifp_is_llama(const ifp_study *study, const ifp_process_row *process);

typedef struct {
    size_t old_threads, threads; /* `threads` is 0 to keep the count */
    const char *cpus;            /* a list that replaces all pinning; may be NULL */
    bool bind;                   /* each OpenMP thread to a core */
} ifp_launch_change;

/**
 * The run's command with that change, for the one process that did the work. NULL where that is not
 * safe: under a launcher or script, with a secret masked, or with no known way to set the threads.
 */
const char *ifp_rewrite_launch(const ifp_study *study, const ifp_process_row *process,
                               ifp_launch_change change);

#endif
