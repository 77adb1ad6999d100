/* The one writer of a profile file. What has been committed survives the writer's death. */
#ifndef INFERPROF_PROFILE_WRITER_H
#define INFERPROF_PROFILE_WRITER_H

#include <inferprof/file.h>
#include <inferprof/profile.h>

typedef struct ifp_profile_writer ifp_profile_writer;

/** Refuses a path that holds anything but a profile or an empty file. */
ifp_status ifp_profile_check_target(const char *path, ifp_error *err);

/**
 * Home folders are hidden in every text but a command line, which is stored as it is put.
 *
 * Nothing appears at `path`, and an old file there stays as it is, until the first commit. End
 * with ifp_profile_writer_close().
 */
ifp_status ifp_profile_writer_open(const char *path, ifp_output_mode mode, ifp_profile_writer **out,
                                   ifp_error *err);

/**
 * Adds a row, or replaces the one with the same key (tables.h lists the keys). Ids count up from 0
 * in each table, and a row that is referred to must be put by the same commit. A number outside its
 * column's range, such as a negative time, is stored as unknown. After a failure this does nothing,
 * and the next commit reports the failure.
 */
void ifp_profile_writer_put(ifp_profile_writer *writer, ifp_row_kind kind, const void *row);

/** With what its command means, and its words. Process 0 gets the run's words too. */
void ifp_profile_writer_put_process(ifp_profile_writer *writer, ifp_process_row row,
                                    const char *run_command);

/** Puts every row of `profile`. */
void ifp_profile_writer_put_all(ifp_profile_writer *writer, const ifp_profile *profile);

/*
 * Totals by time bucket. From this call on, whatever a row's totals gain when it is put goes into
 * the open bucket too. Without it, the next three functions do nothing.
 */
void ifp_profile_writer_keep_history(ifp_profile_writer *writer);
/**
 * For the tables that have `sums_layers`, whose rows are put too seldom for that: adds the totals
 * of these rows to the open bucket. Keys may repeat, and the rows are left in disorder.
 */
void ifp_profile_writer_put_gains(ifp_profile_writer *writer, ifp_row_kind kind, void *rows,
                                  size_t count);
/** Of what the open bucket has got, the totals of `row` were gained evenly over this time. */
void ifp_profile_writer_backdate(ifp_profile_writer *writer, ifp_row_kind kind, const void *row,
                                 double start_s, double end_s);
/** Opens the next, and joins old ones to keep them few. A border that `is_held` stays. */
void ifp_profile_writer_end_bucket(ifp_profile_writer *writer, double end_s, bool is_held);

/** For a table to which nothing refers: drops the lowest ids, and numbers the rest from 0. */
void ifp_profile_writer_drop_oldest(ifp_profile_writer *writer, ifp_row_kind kind, size_t count);
/** For a table without ids: drops the rows that began in the run's first `ns`, and counts them. */
size_t ifp_profile_writer_drop_before(ifp_profile_writer *writer, ifp_row_kind kind, uint64_t ns);

typedef struct {
    int64_t phase, first, end; /* passes with other numbers stay */
    int64_t stride;            /* as do its multiples, */
    int64_t slowest;           /* and so many of the phase's slowest, each with a few before it */
} ifp_pass_thinning;

/** Returns how many it dropped. */
size_t ifp_profile_writer_thin_passes(ifp_profile_writer *writer, ifp_pass_thinning which);

/**
 * Once the run's row says `complete`, a commit waits for readers and for the disk. Before that it
 * waits for neither: if a reader holds the file, the rows are left for the next commit.
 */
ifp_status ifp_profile_writer_commit(ifp_profile_writer *writer, ifp_error *err);

/** Drops what was put since the last commit. */
void ifp_profile_writer_close(ifp_profile_writer *writer);

#endif
