/* Commands and their options are rows in tables; parsing and help both come from those rows. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <inferprof/jobs.h>
#include <inferprof/text.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define CLI_TYPE_CHOICES                                                                           \
    "f32 f16 bf16 q8_0 q4_0 q4_1 q5_0 q5_1 q2_k q3_k_m q4_k_m q5_k_m q6_k iq4_nl iq4_xs mxfp4_moe"
#define CLI_COLLECTIVE_CHOICES                                                                     \
    "all_reduce broadcast reduce all_gather reduce_scatter alltoall sendrecv"
#define CLI_OFFLINE_OPTION                                                                         \
    {                                                                                              \
        "--offline", NULL, "never contact the hub: a model must be in the cache",                  \
            .variable = "HF_HUB_OFFLINE", .ranks = CLI_RANKS_MAY_DIFFER                            \
    }
#define CLI_SHAPE_CHOICES "<shape>" /* those of ifp_shapes() */

/** Where the ranks of a job do one piece of work, whether they may differ in an option. */
typedef enum {
    CLI_RANKS_AGREE,
    CLI_RANKS_FOLLOW_FIRST, /* a text that only rank 0 uses: the others repeat it or leave it out */
    CLI_RANKS_MAY_DIFFER,
} cli_ranks;

typedef struct {
    const char *items[8];
    size_t count; /* of the uses, which may be more than the items */
} cli_words;

/** At most one of the targets is set. An option with none is accepted, and changes nothing. */
typedef struct {
    const char *names; /* separated by ", " */
    const char *value; /* its name in the help; NULL for a flag; "[X]" if harmless and optional */
    const char *help;
    bool *flag;
    const char **text;
    int64_t *integer;
    double *real;
    ifp_int_list *list;   /* 1,2,8-32*2; its first use replaces the default, and later ones add */
    ifp_text *texts;      /* collects every use, with commas between */
    cli_words *each;      /* collects every use */
    const char *variable; /* a flag that stands for this environment variable's being 1 */
    double min, max;      /* for numbers */
    bool takes_pairs;     /* the words after its value are values too, while they are KEY:VALUE */
    cli_ranks ranks;
    const char
        *choices; /* for the shell to complete, between spaces; the reader checks the value */
    /* Marks an option of llama.cpp's that we lack, whose `help` says why. These are its harmless
     * values, between commas: "*" for all, which gives a note, and "" for none. */
    const char *harmless;
} cli_option;

typedef struct cli_command cli_command;

typedef struct {
    const cli_command *command;
    int count; /* of the words after the command's name */
    char **words;
    char **operands; /* those that are no option; NULL-terminated */
    int operand_count;
    FILE *log;
    const cli_option *lists_given[16];
} cli_arguments;

struct cli_command {
    const char *name; /* one word, or two */
    const char *usage;
    const char *summary;
    const char *example;
    const cli_option *options[12]; /* tables that end with {0}; NULL after the last */
    int min_operands, max_operands;
    const char *operand_choices; /* as an option's choices; NULL for files */
    bool operands_are_command;   /* so our options end at the first of them */
    bool prints_table;           /* which scripts read, so the summary goes to standard error */
    bool joins_ranks;            /* under a launcher, its ranks do one piece of work */
    bool follows_nccl_tests;     /* -n5 is -n 5, and a helper program reads the words again */
    bool takes_models;           /* several, between commas */
    ifp_status (*run)(const cli_arguments *arguments, ifp_error *err);
};

/** Sets the options' targets. Notes go to `log`, if any. On success the caller frees out->operands.
 */
ifp_status cli_parse(const cli_command *command, int count, char **words, cli_arguments *out,
                     bool *wants_help, FILE *log, ifp_error *err);

bool cli_names_file(const cli_option *option);

#endif
