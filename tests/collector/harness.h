/* Runs the recorder in a child process with a group of its own, where a test can limit it. */
#ifndef TESTS_COLLECTOR_HARNESS_H
#define TESTS_COLLECTOR_HARNESS_H

#include "support.h"
#include "workload.h"

#include <inferprof/profile.h>
#include <inferprof/recorder.h>

typedef struct {
    ifp_status status;
    ifp_error error;
    ifp_record_result result;
} outcome;

typedef struct {
    ifp_record_options options; /* `size` is filled in, and `profile_path` if it is NULL */
    bool deny_perf;
    void (*prepare)(void); /* runs in the recorder's process first; may be NULL */
    int pid;
    outcome *shared;
} trial;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

void trial_start(trial *run);
/** Waits for the recorder. Its error is also left in test_error. */
outcome trial_finish(trial *run);
/** Starts, finishes and loads the profile, which the caller frees. */
ifp_profile *trial_record(trial *run);

/** A new path in the scratch folder. */
const char *fresh_path(void);
/** Waits until there is a file at `path` that is not empty. */
void await_file(const char *path);
/** The value of an environment setting, or NULL. */
const char *find_variable(const ifp_profile *profile, int64_t process, const char *name);

#endif
