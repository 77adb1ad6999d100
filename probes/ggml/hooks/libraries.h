/* The program's loaded libraries: which one a call was meant for, and diverting their own calls. */
#ifndef PROBES_GGML_HOOKS_LIBRARIES_H
#define PROBES_GGML_HOOKS_LIBRARIES_H

#include <stdbool.h>

typedef struct {
    void *function; /* NULL if nothing else defines it */
    void *library;  /* the handle of the one that does; it stays loaded from now on */
} real_function;

/**
 * What the code at `caller` would have called, but for us. A process may hold several copies of
 * ggml, loaded so that RTLD_NEXT finds none. `name` must be a constant.
 */
real_function ifp_find_real(const char *name, const void *caller);

/** A function of that library, or of one that it needs; NULL if there is none. */
void *ifp_find_function(void *library, const char *name);

/** What the library that holds `inside` calls by that name; NULL if it has no relocation for it. */
void *ifp_find_callee(real_function inside, const char *name);

/**
 * Makes that library call `hook` in place of `name`, after storing in *real what it has called. No
 * other library is affected, and no thread may be in such a call. False if the library makes the
 * call without a relocation, or not at all.
 */
bool ifp_divert_calls(real_function inside, const char *name, void *hook, void **real);

typedef struct {
    void *hook; /* NULL to leave the function alone */
    void **real;
} call_diversion;

typedef call_diversion diversion_chooser(const char *name, bool in_table, void *context);

/** Likewise for any of the functions that it calls, or whose addresses are in its tables. */
void ifp_divert_chosen(real_function inside, diversion_chooser *choose, void *context);

#endif
