/* The parts of the man page and of the completion that come from the commands' tables. */
#ifndef CLI_MANUAL_PARTS_H
#define CLI_MANUAL_PARTS_H

#include <stdio.h>

void cli_write_page_title(FILE *out);
void cli_write_page_overview(FILE *out);
void cli_write_page_commands(FILE *out);

void cli_write_completion_tables(FILE *out);

#endif
