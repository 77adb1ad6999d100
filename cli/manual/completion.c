#include "commands.h"
#include "parts.h"

#include <inferprof/model.h>
#include <string.h>

/* template.bash knows the kinds in angle brackets. */
static const char *value_kind(const cli_option *option)
{
    if (!option->value)
        return "<flag>";
    if (cli_names_file(option))
        return "<file>";
    if (strncmp(option->value, "MODEL", strlen("MODEL")) == 0)
        return "<model>";
    return option->choices ? option->choices : "";
}

static const char *operand_kind(const cli_command *command)
{
    if (command->operand_choices)
        return command->operand_choices;
    if (command->operands_are_command)
        return "<command>";
    return command->max_operands > 0 ? "<file>" : "";
}

static void write_option(const cli_option *option, FILE *out)
{
    for (const char *name = option->names; *name; name += strspn(name, ", ")) {
        int length = (int)strcspn(name, ",");
        fprintf(out, "            [%.*s]='%s'\n", length, name, value_kind(option));
        name += length;
    }
}

static void write_command(const cli_command *command, FILE *out)
{
    fprintf(out, "    '%s')\n        operands='%s'\n        options=(\n", command->name,
            operand_kind(command));
    for (const cli_option *const *table = command->options; *table; table++)
        for (const cli_option *option = *table; option->names && !option->harmless; option++)
            write_option(option, out);
    fputs("        ) ;;\n", out);
}

void cli_write_completion_tables(FILE *out)
{
    fputs("    commands=(", out);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(out, " '%s'", (*command)->name);
    fputs(" )\n    types='" CLI_TYPE_CHOICES "'\n    shapes='", out);
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? " " : "", shapes[i].name);
    fputs("'\n    case $1 in\n", out);
    for (const cli_command *const *command = cli_commands; *command; command++)
        write_command(*command, out);
    fputs("    *) return 1 ;;\n    esac\n", out);
}
