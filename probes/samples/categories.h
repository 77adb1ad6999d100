/* What kind of code a module or a function is, by its name. */
#ifndef PROBES_SAMPLES_CATEGORIES_H
#define PROBES_SAMPLES_CATEGORIES_H

#include <stdbool.h>

typedef enum {
    CATEGORY_BINARY,
    CATEGORY_OPENMP,
    CATEGORY_MPI,
    CATEGORY_MATH,
    CATEGORY_SYSTEM,
    CATEGORY_PTHREAD,
    CATEGORY_IO,
    CATEGORY_STRING,
    CATEGORY_MEMORY,
    CATEGORY_OTHER,
} code_category;

/** `name` is empty for a function without one. */
code_category ifp_category_of(const char *module_path, const char *name);
const char *ifp_category_name(code_category category);

/** Whether this function of an MPI library is one of its progress loops. */
bool ifp_is_mpi_progress(const char *name);
/** Whether this function of the C library enters the kernel only to wait for another thread. */
bool ifp_is_futex_wait(const char *name);

#endif
