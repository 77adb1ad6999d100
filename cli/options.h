/* Commands and their options are rows in tables; parsing and help both come from those rows. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <inferprof/jobs.h>
#include <inferprof/text.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** At most one of the targets is set. An option with none is accepted, and changes nothing. */
typedef struct {
    const char *names; /* separated by ", " */
    const char *value; /* its name in the help; NULL for a flag; "[X]" if harmless and optional */
    const char *help;
    bool *flag;
    const char **text;
    int64_t *integer;
    double *real;
    ifp_int_list *list; /* 1,2,8-32*2; its first use replaces the default, and later ones add */
    ifp_text *texts;    /* collects every use, with commas between */
    double min, max;    /* for numbers */
    /* Marks an option of llama.cpp's that we lack, whose `help` says why. These are its harmless
     * values, between commas: "*" for all, which gives a note, and "" for none. */
    const char *harmless;
} cli_option;

typedef struct {
    int count; /* of the words after the command's name */
    char **words;
    char **operands; /* those that are no option; NULL-terminated */
    int operand_count;
    FILE *log;
    const cli_option *lists_given[16];
} cli_arguments;

typedef struct cli_command cli_command;

struct cli_command {
    const char *name; /* one word, or two */
    const char *usage;
    const char *summary;
    const char *example;
    const cli_option *options[12]; /* tables that end with {0}; NULL after the last */
    int min_operands, max_operands;
    bool operands_are_command; /* so our options end at the first of them */
    bool prints_table;         /* which scripts read, so the summary goes to standard error */
    bool joins_ranks;          /* under a launcher, its ranks do one piece of work */
    bool follows_nccl_tests;   /* -n5 is -n 5, and a helper program reads the words again */
    bool takes_models;         /* several, between commas */
    int (*run)(const cli_command *command, const cli_arguments *arguments); /* the exit status */
};

/** Sets the options' targets. Notes go to `log`, if any. On success the caller frees out->operands.
 */
ifp_status cli_parse(const cli_command *command, int count, char **words, cli_arguments *out,
                     bool *wants_help, FILE *log, ifp_error *err);

void cli_print_help(const cli_command *command, FILE *stream);

/** How many edits turn one word into the other, or a large number if either is long. */
size_t cli_edit_distance(const char *a, size_t a_length, const char *b, size_t b_length);

#endif
