/*
 * The profile of a stretch of a run. It is an ordinary profile, on the clock of the whole run, in
 * which every number is true of that stretch or unknown. `omissions` names the tables that could
 * not be cut. schema_window (schema.h) is how a table says what becomes of its rows.
 */
#ifndef INFERPROF_PROFILE_WINDOW_H
#define INFERPROF_PROFILE_WINDOW_H

#include <inferprof/profile.h>

/**
 * Cuts a program's profile down to the seconds from `from_s` to `to_s`, which may be INFINITY.
 * Where it has buckets, each edge moves to the nearest border of one, and `run.window_note` says
 * so. A window that covers the run changes nothing, and one outside it is an error. After a failure
 * the profile can only be freed.
 */
ifp_status ifp_profile_cut(ifp_profile *profile, double from_s, double to_s, ifp_error *err);

/**
 * Loads the window of about the last `seconds` that were saved, in a time that does not grow with
 * the run's length. It has no spans, and its slices are its buckets. A profile without buckets is
 * loaded whole, as is any for 0 seconds. Release *out with ifp_profile_free().
 */
ifp_status ifp_profile_load_latest(const char *path, double seconds, ifp_profile **out,
                                   ifp_error *err);

#endif
