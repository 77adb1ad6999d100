/* Prepares a cluster's benchmark stack from the user's config (docs/collective-install.md). */
#ifndef INFERPROF_COLL_INSTALL_H
#define INFERPROF_COLL_INSTALL_H

#include <inferprof/memory.h>
#include <inferprof/rank_files.h>
#include <inferprof/report.h>

#define IFP_INSTALL_MAX_COMPONENTS 32

typedef struct {
    const char *config_path;
    bool dry_run;
    bool rebuild;           /* even what is unchanged; prebuilt copies are still used */
    bool no_check;          /* leave out the config's check */
    const char *junit_path; /* for the check; may be NULL */
    ifp_report_options check_report;
    ifp_notify notify; /* of each long step; may be NULL */
} ifp_install_options;

/** In these two structs, text is NULL where it does not apply or was not reached. */
typedef struct {
    const char *name;
    const char *action; /* "prebuilt", "reused", "built", "would build", "failed", "not reached" */
    const char *reason; /* why it needed a build */
    const char *path;   /* its folder, by a name that stays the same from build to build */
    const char *repository, *ref, *build; /* without credentials */
    const char *commit;
    const char *log;
} ifp_install_component_result;

typedef struct {
    ifp_arena memory;
    const char *mpirun, *mpi_version, *compiler, *library;
    ifp_install_component_result components[IFP_INSTALL_MAX_COMPONENTS];
    size_t component_count;
    const char *check; /* "passed", "failed" or "would run" */
    const char *check_command, *check_log, *check_report;
    const char *failed_log, *log_end; /* of the step that failed, and its last lines */
} ifp_install_result;

/**
 * Fills *result as far as it got, even on failure; the caller releases result->memory. A check that
 * does not pass is a failure, IFP_ERR_SYSTEM, as is a failed build.
 */
ifp_status ifp_coll_install(const ifp_install_options *options, ifp_install_result *result,
                            ifp_error *err);

void ifp_install_write_text(const ifp_install_result *result, bool dry_run, FILE *out);
/** `error` is NULL after a success. */
void ifp_install_write_json(const ifp_install_result *result, bool dry_run, const char *error,
                            FILE *out);
/** Quotes a result's log_end. */
void ifp_install_write_log_end(const char *end, FILE *out);

#endif
