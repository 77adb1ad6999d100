/* The numbers and words in the small files of /proc and /sys. */
#ifndef PROBES_HOST_SYSTEM_FILES_H
#define PROBES_HOST_SYSTEM_FILES_H

#include <inferprof/memory.h>
#include <stdint.h>

/** No amount is larger, so that a few of them can be added. */
#define IFP_MOST_AMOUNT (INT64_C(1) << 60)

/**
 * The number after `key`, which starts a line, in bytes if "kB" follows it. An empty key gives the
 * number that the text starts with. -1 if there is none.
 */
int64_t ifp_parse_amount(const char *text, const char *key);

/** Likewise for the file `name` in `folder`, which holds one number. */
int64_t ifp_read_amount(const char *folder, const char *name);

/** That file's first word, of letters, digits, - and _. NULL if there is none. */
const char *ifp_read_word(ifp_arena *memory, const char *folder, const char *name);

#endif
