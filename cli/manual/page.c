#include "commands.h"
#include "help.h"
#include "parts.h"

#include <string.h>

/* Left alone, roff would typeset these, and a command copied from the page would not run. */
static const char *const escapes[128] = {
    ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

/* Writes up to the text's end, or to the first of `stops`. */
static void put_until(const char *text, const char *stops, FILE *out)
{
    for (size_t i = 0, length = strcspn(text, stops); i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == '.' && (i == 0 || text[i - 1] == '\n')) /* it would start a request */
            fputs("\\&", out);
        if (byte < IFP_COUNT(escapes) && escapes[byte])
            fputs(escapes[byte], out);
        else
            fputc(byte, out);
    }
}

static void put(const char *before, const char *text, const char *after, FILE *out)
{
    fputs(before, out);
    put_until(text, "", out);
    fputs(after, out);
}

void cli_write_page_title(FILE *out)
{
    fputs(".TH INFERPROF 1 \"\" \"inferprof " IFP_VERSION "\" \"User Commands\"\n", out);
}

void cli_write_page_overview(FILE *out)
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        put(".TP 16\n\\fB", (*command)->name, "\\fR\n", out);
        put_until((*command)->summary, "\n", out);
        fputc('\n', out);
    }
}

static void write_option(const cli_option *option, FILE *out)
{
    put(".TP\n\\fB", option->names, "\\fR", out);
    if (option->value)
        put(" \\fI", option->value, "\\fR", out);
    put("\n", option->help, "\n", out);
}

static void write_command(const cli_command *command, FILE *out)
{
    put(".SS ", command->name, "\n", out);
    put("\\fBinferprof ", command->name, "\\fR ", out);
    put("", command->usage, "\n", out);
    put(".PP\n", command->summary, "\n", out);
    for (const cli_option *const *table = command->options; *table; table++)
        for (const cli_option *option = *table; option->names && !option->harmless; option++)
            write_option(option, out);
    const char *remark = cli_foreign_remark(command);
    if (remark)
        put(".PP\n", remark, "\n", out);
    put(".PP\nExample:\n.IP\n.EX\ninferprof ", command->name, " ", out);
    put("", command->example, "\n.EE\n.nh\n", out);
}

void cli_write_page_commands(FILE *out)
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        write_command(*command, out);
}
