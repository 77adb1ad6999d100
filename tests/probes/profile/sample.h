/* The sample of format version 1, and SQL on scratch files. */
#ifndef TESTS_PROFILE_SAMPLE_H
#define TESTS_PROFILE_SAMPLE_H

#include "support.h"

#include <inferprof/profile.h>

/** Runs SQL on a file, which it makes if there is none. */
void run_sql(const char *path, const char *sql);

/** Makes a scratch profile from version-1.sql, runs `change` on it, and returns its path. */
const char *make_sample(const char *name, const char *change);

/** Gives one row, with a value in every column, to each table that has none and that a rank, or any
 * profile, may have. */
void fill_empty_tables(const char *path, bool as_rank);

ifp_profile *load_profile(const char *path);

/** Copies a file to a scratch name, less its last `cut_bytes`, and returns the new path. */
const char *copy_file(const char *path, const char *name, size_t cut_bytes);

#endif
