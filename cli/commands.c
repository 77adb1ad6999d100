#include "commands.h"

#include "guess.h"

#include <string.h>

#define MOST_EDITS 2

const cli_command *const cli_commands[] = {
    &cli_run,          &cli_bench,    &cli_batched_bench, &cli_perplexity,    &cli_record,
    &cli_serve_bench,  &cli_top,      &cli_report,        &cli_compare,       &cli_scale,
    &cli_machine,      &cli_tune,     &cli_coll_run,      &cli_coll_import,   &cli_coll_check,
    &cli_coll_install, &cli_tokenize, &cli_model_pull,    &cli_model_convert, &cli_model_synth,
    &cli_model_info,   NULL,
};

bool cli_in_group(const cli_command *command, const char *group)
{
    size_t length = strlen(group);
    return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

bool cli_is_group(const char *word)
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (cli_in_group(*command, word))
            return true;
    return false;
}

static void suggest(const char *first, const char *pair, ifp_error *err)
{
    bool is_group = cli_is_group(first);
    const char *meant = NULL;
    cli_guess guess = cli_no_guess();
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *name = (*command)->name, *space = strchr(name, ' ');
        char group[CLI_LONGEST_WORD + 1];
        snprintf(group, sizeof group, "%.*s", (int)strcspn(name, " "), name);
        bool nearer = space && cli_guess_among(pair, name, &guess);
        if (!is_group) {
            nearer |= cli_guess_among(first, name, &guess);
            nearer |= space && cli_guess_among(first, space + 1, &guess);
            nearer |= space && strcmp(first, pair) == 0 && cli_guess_among(first, group, &guess);
        }
        meant = nearer ? name : meant;
    }
    if (cli_guess_among(first, "--version, version", &guess))
        meant = "--version";
    if (cli_guess_among(first, "--help, help", &guess))
        meant = "--help";
    if (guess.edits <= MOST_EDITS)
        ifp_error_set(err, IFP_ERR_USAGE, 0, "no such command; did you mean '%s'?", meant);
    else
        ifp_error_set(err, IFP_ERR_USAGE, 0, "no such command; 'inferprof %s%s--help' lists them",
                      is_group ? first : "", is_group ? " " : "");
}

const cli_command *cli_find_command(char **words, int *used, ifp_error *err)
{
    char pair[CLI_LONGEST_WORD + 2];
    snprintf(pair, sizeof pair, "%s%s%s", words[0], words[1] ? " " : "", words[1] ? words[1] : "");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        bool has_two = words[1] && cli_in_group(*command, words[0]);
        if (strcmp((*command)->name, has_two ? pair : words[0]) == 0) {
            *used = has_two ? 2 : 1;
            return *command;
        }
    }
    suggest(words[0], pair, err);
    return NULL;
}
