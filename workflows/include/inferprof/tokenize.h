/* A text's tokens, as llama-tokenize prints them. */
#ifndef INFERPROF_TOKENIZE_H
#define INFERPROF_TOKENIZE_H

#include <inferprof/progress.h>
#include <inferprof/status.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *model;         /* as for ifp_model_resolve(); a vocabulary is enough */
    const char *prompt, *file; /* one of these, or from_stdin */
    bool from_stdin, ids, no_bos, no_escape, no_parse_special, show_count;
    const ifp_progress *progress;
    FILE *log; /* for notes */
} ifp_tokenize_options;

ifp_status ifp_tokenize(const ifp_tokenize_options *given, FILE *out, ifp_error *err);

#endif
