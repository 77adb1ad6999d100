#include "help.h"

#include "commands.h"
#include "device.h"
#include "foreign.h"

#include <string.h>

#define HELP_COLUMN 30

static void print_example(const cli_command *command, FILE *stream)
{
    fprintf(stream, "\nexample:\n  inferprof %s %s\n", command->name, command->example);
}

void cli_print_overview(const char *group, FILE *stream)
{
    if (!group)
        fputs("inferprof shows where the time of LLM inference goes.\n\n", stream);
    fprintf(stream, "usage: inferprof %s%sCOMMAND [OPTIONS]\n\n", group ? group : "",
            group ? " " : "");
    const cli_command *first = NULL;
    for (const cli_command *const *each = cli_commands; *each; each++) {
        const cli_command *command = *each;
        if (group && !cli_in_group(command, group))
            continue;
        first = first ? first : command;
        fprintf(stream, "  %-16s%.*s\n", command->name, (int)strcspn(command->summary, "\n"),
                command->summary);
    }
    if (!group)
        fputs("\nThe " CLI_GPU_CAVEAT " (--device cuda).\n", stream);
    if (first)
        print_example(first, stream);
    fputs("\n'inferprof COMMAND --help' tells more.\n", stream);
}

const char *cli_foreign_remark(const cli_command *command)
{
    for (const cli_option *const *table = command->options; *table; table++)
        if ((*table)->harmless && *table != cli_foreign_gpu_options)
            return command->follows_nccl_tests
                       ? "nccl-tests' other options are accepted where they cannot matter, and "
                         "else refused."
                       : "llama.cpp's other options are accepted where they cannot matter, and "
                         "else refused.";
    return NULL;
}

static void print_option(const cli_option *option, FILE *stream)
{
    int used = fprintf(stream, "  %s%s%s", option->names, option->value ? " " : "",
                       option->value ? option->value : "");
    if (used >= HELP_COLUMN) {
        fputc('\n', stream);
        used = 0;
    }
    fprintf(stream, "%*s%s\n", HELP_COLUMN - used, "", option->help);
}

void cli_print_help(const cli_command *command, FILE *stream)
{
    fprintf(stream, "usage: inferprof %s %s\n\n%s\n", command->name, command->usage,
            command->summary);
    for (const cli_option *const *table = command->options; *table; table++) {
        if ((*table)->harmless)
            continue;
        fputc('\n', stream);
        for (const cli_option *option = *table; option->names; option++)
            print_option(option, stream);
    }
    const char *remark = cli_foreign_remark(command);
    if (remark)
        fprintf(stream, "\n%s\n", remark);
    print_example(command, stream);
}
