#include <inferprof/compare.h>

#include <inferprof/comparison.h>
#include <inferprof/launch.h>
#include <stdlib.h>

static ifp_status check_paths(const ifp_compare_options *options, ifp_error *err)
{
    if (options->count > IFP_MAX_COMPARED)
        return ifp_fail(err, IFP_ERR_LIMIT, "at most %d files can be compared", IFP_MAX_COMPARED);
    for (size_t i = 0; i < options->count; i++) {
        IFP_TRY(ifp_check_outside_job(options->output, options->paths[i], err));
        for (size_t j = 0; j < i; j++)
            if (options->sides[j] == options->sides[i] &&
                ifp_check_distinct(options->paths[j], options->paths[i], NULL) != IFP_OK)
                return ifp_fail(err, IFP_ERR_USAGE,
                                "%s is twice on one side, which would hide the noise",
                                options->paths[i]);
    }
    return IFP_OK;
}

static bool read_check(const ifp_compare_options *options, const ifp_analysis *analysis)
{
    const ifp_table *check = ifp_analysis_table(analysis, "check");
    bool passed = true;
    for (size_t row = 0; check && row < check->row_count; row++) {
        bool fails = ifp_table_cell(check, row, "fails")->integer != 0;
        options->tell(fails, ifp_table_cell(check, row, "reason")->text);
        passed &= !fails;
    }
    return passed;
}

static ifp_status compare_profiles(const ifp_compare_options *options, ifp_profile **profiles,
                                   bool *passed, ifp_error *err)
{
    ifp_compared inputs[IFP_MAX_COMPARED];
    for (size_t i = 0; i < options->count; i++) {
        IFP_TRY(ifp_load_job(&options->paths[i], 1, options->notify, &profiles[i], err));
        bool is_tuning = profiles[i]->candidates.count > 0;
        if (is_tuning || profiles[i]->scale_runs.count > 0)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%s is a %s, not one run; 'report' shows it",
                            options->paths[i], is_tuning ? "tuning" : "scaling study");
        inputs[i] = (ifp_compared){options->paths[i], profiles[i], options->sides[i]};
    }
    ifp_analysis *analysis;
    IFP_TRY(
        ifp_analyze_comparison(inputs, options->count, options->slower_limit_pct, &analysis, err));
    ifp_status status =
        ifp_render_analysis(analysis, &options->report, options->output, options->stream, err);
    if (status == IFP_OK)
        *passed = read_check(options, analysis);
    ifp_analysis_free(analysis);
    return status;
}

ifp_status ifp_compare_files(const ifp_compare_options *options, bool *passed, ifp_error *err)
{
    IFP_TRY(check_paths(options, err));
    ifp_profile *profiles[IFP_MAX_COMPARED] = {0};
    ifp_status status = compare_profiles(options, profiles, passed, err);
    for (size_t i = 0; i < options->count; i++)
        ifp_profile_free(profiles[i]);
    return status;
}
