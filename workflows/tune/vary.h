/* The lists of `--vary NAME=A,B,C`, and commands with one value of each in place of {NAME}. */
#ifndef TUNE_VARY_H
#define TUNE_VARY_H

#include <inferprof/memory.h>
#include <inferprof/tune.h>

#define TUNE_MAX_VALUES 64

typedef struct {
    const char *name;
    const char *values[TUNE_MAX_VALUES]; /* the baseline's first */
    int count;
} ifp_varied;

typedef struct {
    ifp_varied items[IFP_MAX_VARIED];
    int count;
} ifp_varied_lists;

/** Adds the list that `text` gives, whose mark must be in `command`. Its texts are in `memory`. */
ifp_status ifp_vary_parse(const char *text, const char *const *command, ifp_arena *memory,
                          ifp_varied_lists *lists, ifp_error *err);

/**
 * `command` with values[i] for the mark of list i, or NULL without memory. A word that is only
 * marks, all with empty values, is left out: that is how a switch is varied.
 */
const char *const *ifp_vary_command(const ifp_varied_lists *lists, const char *const *values,
                                    const char *const *command, ifp_arena *memory);

/** Whether a profile's copy of that command shows all of the value of list `index`. */
bool ifp_vary_is_kept(const ifp_varied_lists *lists, const char *const *values, int index,
                      const char *const *command);

/** Whether a profile may keep this name: it is spelt as the names of options are. */
bool ifp_vary_name_is_kept(const char *name);

#endif
