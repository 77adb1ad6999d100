#include "options.h"

#include "guess.h"
#include "lists.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The spelling that is nearest to `word`, among the options that we have or among all. */
static const cli_option *nearest_option(const cli_command *command, const char *word,
                                        bool only_ours, cli_guess *guess)
{
    const cli_option *nearest = NULL;
    *guess = cli_no_guess();
    for (const cli_option *const *table = command->options; *table; table++)
        for (const cli_option *option = *table; option->names; option++)
            if (!(only_ours && option->harmless) && cli_guess_among(word, option->names, guess))
                nearest = option;
    return nearest;
}

static ifp_status find_option(const cli_command *command, const char *word, size_t length,
                              const cli_option **out, ifp_error *err)
{
    /* llama.cpp reads --top_k as --top-k, and older scripts write that. */
    char dashed[CLI_LONGEST_WORD + 2] = "";
    for (size_t i = 0; i < length && i < sizeof dashed - 1; i++)
        dashed[i] = (char)(i >= 2 && word[i] == '_' ? '-' : word[i]);

    cli_guess any, ours;
    const cli_option *option = nearest_option(command, dashed, false, &any);
    if (any.edits == 0) {
        *out = option;
        return IFP_OK;
    }
    nearest_option(command, dashed, true, &ours);
    cli_guess_among(dashed, "--help", &ours);
    const cli_guess *guess = ours.edits <= any.edits ? &ours : &any;
    if (guess->edits <= length / 3)
        return ifp_fail(err, IFP_ERR_USAGE, "unknown option %.*s; did you mean %.*s?", (int)length,
                        word, guess->length, guess->name);
    return ifp_fail(err, IFP_ERR_USAGE, "unknown option %.*s; see 'inferprof %s --help'",
                    (int)length, word, command->name);
}

bool cli_names_file(const cli_option *option)
{
    return option->value && cli_list_within(option->value, "FILE,PATH");
}

static ifp_status set_value(const cli_option *option, const char *value, ifp_error *err)
{
    if (!*value && cli_names_file(option)) /* as from a shell variable that is not set */
        return ifp_fail(err, IFP_ERR_USAGE, "%s needs a file's name, not an empty word",
                        option->names);
    if (option->text)
        *option->text = value;
    if (option->texts)
        ifp_text_printf(option->texts, "%s%s", option->texts->length ? "," : "", value);
    if (option->each && option->each->count++ < IFP_COUNT(option->each->items))
        option->each->items[option->each->count - 1] = value;
    if (!option->integer && !option->real)
        return IFP_OK;

    char *end;
    errno = 0;
    double number = option->integer ? (double)strtoll(value, &end, 10) : strtod(value, &end);
    if (end == value || *end != '\0' || errno != 0 ||
        !(number >= option->min && number <= option->max))
        return ifp_fail(err, IFP_ERR_USAGE, "%s takes a %s from %.15g to %.15g, not '%s'%s",
                        option->names, option->integer ? "whole number" : "number", option->min,
                        option->max, value,
                        option->real && *end == ',' ? " (the decimal mark is a point)" : "");
    if (option->integer)
        *option->integer = (int64_t)number;
    else
        *option->real = number;
    return IFP_OK;
}

static ifp_status add_to_list(cli_arguments *arguments, const cli_option *option, const char *value,
                              ifp_error *err)
{
    const cli_option **given = arguments->lists_given;
    while (*given && *given != option)
        given++;
    if (!*given)
        option->list->count = 0;
    *given = option;
    if (cli_parse_list(value, (int64_t)option->min, (int64_t)option->max, option->list))
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_USAGE,
                    "%s takes up to %d whole numbers from %.15g to %.15g, such as 1,2 or 8-32+8 or "
                    "8-64*2, not '%s'",
                    option->names, IFP_MAX_LIST, option->min, option->max, value);
}

/* `name` ends at `length`. */
static ifp_status pass_over(const cli_option *option, const char *name, int length,
                            const char *value, FILE *log, ifp_error *err)
{
    if (strcmp(option->harmless, "*") == 0) {
        if (log)
            fprintf(log, "note: %.*s changes nothing here: %s\n", length, name, option->help);
        return IFP_OK;
    }
    if (value && cli_list_within(value, option->harmless))
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%.*s%s%s is not supported: %s", length, name,
                    *option->harmless ? " " : "", *option->harmless ? value : "", option->help);
}

static bool value_follows(const cli_arguments *arguments, int index)
{
    if (index + 1 == arguments->count)
        return false;
    const char *next = arguments->words[index + 1];
    return next[0] != '-' || (next[1] >= '0' && next[1] <= '9');
}

static bool pair_follows(const cli_arguments *arguments, int index)
{
    if (!value_follows(arguments, index))
        return false;
    const char *next = arguments->words[index + 1];
    return next[strcspn(next, ":/ ")] == ':';
}

/* Leaves *index on the last word that the option used. */
static ifp_status parse_option(const cli_command *command, cli_arguments *arguments, int *index,
                               ifp_error *err)
{
    const char *word = arguments->words[*index];
    size_t length = strcspn(word, "=");
    const char *attached = word[length] == '=' ? word + length + 1 : NULL;
    if (command->follows_nccl_tests && word[1] != '-' && length > 2) {
        length = 2;
        attached = word + length;
    }
    const cli_option *option;
    IFP_TRY(find_option(command, word, length, &option, err));

    bool bare = !option->value || (option->value[0] == '[' && !value_follows(arguments, *index));
    if (option->harmless && (bare || !*option->harmless))
        return pass_over(option, word, (int)length, NULL, arguments->log, err);
    if (!option->value) {
        if (attached)
            return ifp_fail(err, IFP_ERR_USAGE, "%.*s takes no value", (int)length, word);
        if (option->flag)
            *option->flag = true;
        if (option->variable && setenv(option->variable, "1", 1) != 0)
            return ifp_fail_memory(err);
        return IFP_OK;
    }
    if (!attached && ++*index == arguments->count)
        return ifp_fail(err, IFP_ERR_USAGE, "%s needs a value: %s", word, option->value);
    const char *value = attached ? attached : arguments->words[*index];
    if (option->harmless)
        return pass_over(option, word, (int)length, value, arguments->log, err);
    for (; option->takes_pairs && pair_follows(arguments, *index);
         value = arguments->words[++*index])
        IFP_TRY(set_value(option, value, err));
    return option->list ? add_to_list(arguments, option, value, err)
                        : set_value(option, value, err);
}

static ifp_status parse_words(const cli_command *command, cli_arguments *arguments,
                              bool *wants_help, ifp_error *err)
{
    bool only_operands = false;
    for (int i = 0; i < arguments->count; i++) {
        char *word = arguments->words[i];
        bool is_operand = only_operands || word[0] != '-' || word[1] == '\0' || word[1] == ':';
        only_operands |= is_operand && command->operands_are_command;
        if (is_operand)
            arguments->operands[arguments->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            only_operands = true;
        else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            *wants_help = true;
        else
            IFP_TRY(parse_option(command, arguments, &i, err));
    }
    if (*wants_help)
        return IFP_OK;
    if (arguments->operand_count > command->max_operands && command->max_operands > 2)
        return ifp_fail(err, IFP_ERR_LIMIT, "%d arguments are more than the limit of %d",
                        arguments->operand_count, command->max_operands);
    if (arguments->operand_count > command->max_operands)
        return ifp_fail(err, IFP_ERR_USAGE, "unexpected argument '%s'; usage: inferprof %s %s",
                        arguments->operands[command->max_operands], command->name, command->usage);
    if (arguments->operand_count < command->min_operands)
        return ifp_fail(err, IFP_ERR_USAGE, "usage: inferprof %s %s", command->name,
                        command->usage);
    return IFP_OK;
}

ifp_status cli_parse(const cli_command *command, int count, char **words, cli_arguments *out,
                     bool *wants_help, FILE *log, ifp_error *err)
{
    cli_arguments arguments = {.command = command, .count = count, .words = words, .log = log};
    arguments.operands = calloc((size_t)count + 1, sizeof *arguments.operands);
    if (!arguments.operands)
        return ifp_fail_memory(err);
    *wants_help = false;
    ifp_status status = parse_words(command, &arguments, wants_help, err);
    if (status == IFP_OK)
        *out = arguments;
    else
        free(arguments.operands);
    return status;
}
