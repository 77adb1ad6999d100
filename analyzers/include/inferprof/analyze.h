/* From a profile to its analysis: a pure function. */
#ifndef INFERPROF_ANALYZE_H
#define INFERPROF_ANALYZE_H

#include <inferprof/analysis.h>
#include <inferprof/profile.h>

/** *out refers to `profile`, which must outlive it. Release it with ifp_analysis_free(). */
ifp_status ifp_analyze(const ifp_profile *profile, ifp_analysis **out, ifp_error *err);
/** The same, with the IFP_EXTRA_* tables in `extras`. */
ifp_status ifp_analyze_with(const ifp_profile *profile, unsigned extras, ifp_analysis **out,
                            ifp_error *err);

/** Likewise for a profile that has only candidates. */
ifp_status ifp_analyze_plan(const ifp_profile *plan, ifp_analysis **out, ifp_error *err);

/** Likewise for a program's latest seconds, with only what IFP_REPORT_FRAME shows. */
ifp_status ifp_analyze_live(const ifp_profile *latest, ifp_analysis **out, ifp_error *err);

#endif
