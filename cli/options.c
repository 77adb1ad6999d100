#include "options.h"

#include "foreign.h"
#include "lists.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_WORD 63
#define HELP_COLUMN 30

size_t cli_edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    if (a_length > LONGEST_WORD || b_length > LONGEST_WORD)
        return LONGEST_WORD;
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t best =
                ifp_min_size(diagonal + (a[i] != b[j]), ifp_min_size(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b_length];
}

typedef struct {
    const cli_option *option;
    const char *name;
    int name_length;
    size_t distance;
} match;

static void consider(const cli_option *option, const char *word, size_t length, match *best)
{
    for (const char *name = option->names; *name; name += strspn(name, ", ")) {
        size_t name_length = strcspn(name, ",");
        size_t distance = cli_edit_distance(word, length, name, name_length);
        if (distance < best->distance)
            *best = (match){option, name, (int)name_length, distance};
        name += name_length;
    }
}

static ifp_status find_option(const cli_command *command, const char *word, size_t length,
                              const cli_option **out, ifp_error *err)
{
    /* llama.cpp reads --top_k as --top-k, and older scripts write that. */
    char dashed[LONGEST_WORD + 2];
    size_t kept = ifp_min_size(length, sizeof dashed);
    for (size_t i = 0; i < kept; i++)
        dashed[i] = (char)(i >= 2 && word[i] == '_' ? '-' : word[i]);

    match best = {.distance = SIZE_MAX};
    for (size_t t = 0; t < IFP_COUNT(command->options) && command->options[t]; t++) {
        for (const cli_option *option = command->options[t]; option->names; option++)
            consider(option, dashed, kept, &best);
    }
    if (best.distance == 0) {
        *out = best.option;
        return IFP_OK;
    }
    if (best.distance <= length / 3)
        return ifp_fail(err, IFP_ERR_USAGE, "unknown option %.*s; did you mean %.*s?", (int)length,
                        word, best.name_length, best.name);
    return ifp_fail(err, IFP_ERR_USAGE, "unknown option %.*s; see 'inferprof %s --help'",
                    (int)length, word, command->name);
}

static ifp_status set_value(const cli_option *option, const char *value, ifp_error *err)
{
    if (option->text)
        *option->text = value;
    if (option->texts)
        ifp_text_printf(option->texts, "%s%s", option->texts->length ? "," : "", value);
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
        return IFP_OK;
    }
    if (!attached && ++*index == arguments->count)
        return ifp_fail(err, IFP_ERR_USAGE, "%s needs a value: %s", word, option->value);
    const char *value = attached ? attached : arguments->words[*index];
    if (option->harmless)
        return pass_over(option, word, (int)length, value, arguments->log, err);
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
    cli_arguments arguments = {.count = count, .words = words, .log = log};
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

void cli_print_help(const cli_command *command, FILE *stream)
{
    fprintf(stream, "usage: inferprof %s %s\n\n%s\n", command->name, command->usage,
            command->summary);
    bool mentions_foreign = false;
    for (size_t t = 0; t < IFP_COUNT(command->options) && command->options[t]; t++) {
        if (command->options[t]->harmless) {
            mentions_foreign |= command->options[t] != cli_foreign_gpu_options;
            continue;
        }
        fputc('\n', stream);
        for (const cli_option *option = command->options[t]; option->names; option++) {
            int used =
                fprintf(stream, "  %s %s", option->names, option->value ? option->value : "");
            if (used >= HELP_COLUMN) {
                fputc('\n', stream);
                used = 0;
            }
            fprintf(stream, "%*s%s\n", HELP_COLUMN - used, "", option->help);
        }
    }
    if (mentions_foreign)
        fprintf(stream,
                "\n%s other options are accepted where they cannot matter, and else refused.\n",
                command->follows_nccl_tests ? "nccl-tests'" : "llama.cpp's");
    fprintf(stream, "\nexample:\n  inferprof %s %s\n", command->name, command->example);
}
