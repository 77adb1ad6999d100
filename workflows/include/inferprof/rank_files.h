/* Where the ranks of a job write their profiles. profile_merge.h makes one of them. */
#ifndef INFERPROF_RANK_FILES_H
#define INFERPROF_RANK_FILES_H

#include <inferprof/profile_merge.h>
#include <inferprof/rank.h>

#define IFP_RANK_FOLDER_SUFFIX ".ranks"

typedef struct {
    const char *profile; /* for the merged profile: as the user named it, or inferprof-JOB.ifp */
    const char *folder;  /* that with the suffix; or the folder that the user named */
    const char *file;    /* FOLDER/HOST-rankN-JOB.ifp, which does not exist yet */
} ifp_rank_files;

/**
 * Makes the folder, as the other ranks may be doing. `profile` is the user's --profile, or NULL.
 * The names live in `names`. Record to out->file with IFP_OUTPUT_NEW and ifp_record_options.rank.
 */
ifp_status ifp_rank_files_prepare(const ifp_rank *rank, const char *profile, ifp_arena *names,
                                  ifp_rank_files *out, ifp_error *err);

typedef void (*ifp_notify)(void *unused, const char *sentence);

/** As ifp_profile_merge(). A name that was given to --profile finds its folder. `notify` may be
 * NULL. */
ifp_status ifp_load_job(const char *const *paths, size_t count, ifp_notify notify,
                        ifp_profile **out, ifp_error *err);

/** Refuses an `output`, which may be NULL, that is `input` or the file of one of its ranks. */
ifp_status ifp_check_outside_job(const char *output, const char *input, ifp_error *err);

#endif
