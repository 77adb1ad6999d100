/* Lists on the command line, as llama-bench writes them. */
#ifndef CLI_LISTS_H
#define CLI_LISTS_H

#include <inferprof/jobs.h>

/** Appends items such as 4, 1-8, 8-32+8 and 8-64*2, between commas. False if any is unsound. */
bool cli_parse_list(const char *text, int64_t min, int64_t max, ifp_int_list *list);

/** Whether every item of one comma-separated list is an item of the other. */
bool cli_list_within(const char *items, const char *allowed);

#endif
