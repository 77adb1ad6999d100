/* From several profiles to an analysis of what changed between them: a pure function. */
#ifndef INFERPROF_COMPARISON_H
#define INFERPROF_COMPARISON_H

#include <inferprof/analysis.h>
#include <inferprof/profile.h>

#define IFP_MAX_SIDES 8

typedef struct {
    const char *name; /* its file */
    const ifp_profile *profile;
    unsigned side; /* 0 is the baseline; profiles of one side are repeats */
} ifp_compared;

/**
 * `inputs` come side after side, from 2 to IFP_MAX_SIDES of them, and must outlive *out. Unless
 * `slower_limit_pct` is NAN, *out has the table "check", whose rows with `fails` set say why the
 * check failed (docs/comparing.md). Release *out with ifp_analysis_free().
 */
ifp_status ifp_analyze_comparison(const ifp_compared *inputs, size_t count, double slower_limit_pct,
                                  ifp_analysis **out, ifp_error *err);

#endif
