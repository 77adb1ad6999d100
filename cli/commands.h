/* Every command. Each is defined in commands/. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "options.h"

#include <inferprof/coll_run.h>
#include <inferprof/jobs.h>

extern const cli_command cli_run;
extern const cli_command cli_record;
extern const cli_command cli_serve_bench;
extern const cli_command cli_bench;
extern const cli_command cli_batched_bench;
extern const cli_command cli_perplexity;
extern const cli_command cli_top;
extern const cli_command cli_report;
extern const cli_command cli_compare;
extern const cli_command cli_coll_check;
extern const cli_command cli_scale;
extern const cli_command cli_machine;
extern const cli_command cli_tune;
extern const cli_command cli_coll_run;
extern const cli_command cli_coll_import;
extern const cli_command cli_tokenize;
extern const cli_command cli_coll_install;
extern const cli_command cli_model_pull;
extern const cli_command cli_model_convert;
extern const cli_command cli_model_synth;
extern const cli_command cli_model_info;

extern const cli_command *const cli_commands[]; /* in the order of the help; NULL after the last */

/** Whether `word` is the first of some commands' two, as "model" is. */
bool cli_is_group(const char *word);
bool cli_in_group(const cli_command *command, const char *group);

/** The command that the first *used of `words` name, or NULL and a hint. They end with NULL. */
const cli_command *cli_find_command(char **words, int *used, ifp_error *err);

/* What the engine commands' options set, for the engine's program. */
extern ifp_generate_options cli_generate;
extern ifp_bench_options cli_bench_settings;
extern ifp_batched_options cli_batched_settings;
extern ifp_perplexity_options cli_perplexity_settings;
/* Likewise for the collectives' program. */
extern ifp_coll_run_options cli_coll_settings;

#endif
