/* What the parts of ifp_profile_cut() share. */
#ifndef PROBES_PROFILE_WINDOW_CUTTER_H
#define PROBES_PROFILE_WINDOW_CUTTER_H

#include "../history/tables.h"

typedef struct {
    int64_t id;    /* in the window; IFP_UNKNOWN if it is left out */
    bool is_whole; /* all of its time lies in the window */
} row_fate;

typedef struct {
    ifp_profile *profile; /* its tables become the window's, one after the other */
    ifp_profile whole;    /* as they were; it owns no memory */
    double from_s, to_s;
    /* The same, but infinite at the ends of the run, which a row may pass by a moment. */
    double low_s, high_s;
    bool has_buckets;
    bool trusts_totals; /* the tables' own totals were loaded, and do not lag behind the buckets */
    row_fate *fates[IFP_ROW_KIND_COUNT];     /* by the former id */
    const char *why_out[IFP_ROW_KIND_COUNT]; /* of a table that could not be cut */
    bool sums_layers;                        /* some rows are summed over the layers */
    ifp_arena scratch;
} cutter;

/** As ifp_profile_cut(), of a profile that may hold only the latest rows. */
ifp_status ifp_window_cut(ifp_profile *profile, double from_s, double to_s, bool is_latest,
                          ifp_error *err);

/* rows.c: as the schema says. These leave a lack of memory in the arenas' `failed`. */
void ifp_window_cut_table(cutter *state, ifp_row_kind kind);
/** Once all tables are cut. */
void ifp_window_cut_history(cutter *state);

/* timelines.c: what the schema cannot say. */
/** Gives a cut phase its times, and without buckets its totals. False if it did nothing here. */
bool ifp_window_fit_phase(const cutter *state, ifp_phase_row *row);
/** For each former thread: whether kernels of the window are counted under it. May be NULL. */
const bool *ifp_window_find_members(cutter *state);
/** Once all tables and the history are cut. */
void ifp_window_fit_threads(cutter *state);

#endif
