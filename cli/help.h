/* What --help prints. The man page and the completion (manual/) come from the same tables. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "options.h"

/** Lists the commands of a group, such as "model", or all for NULL. */
void cli_print_overview(const char *group, FILE *stream);

void cli_print_help(const cli_command *command, FILE *stream);

/** A sentence on the options that the command takes for another tool's sake, or NULL. */
const char *cli_foreign_remark(const cli_command *command);

#endif
