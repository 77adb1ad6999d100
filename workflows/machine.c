#include <inferprof/launch.h>

#include <inferprof/analyze.h>
#include <inferprof/survey.h>

static const ifp_facility_row downloads = {
    .name = "libcurl",
#ifdef IFP_HAVE_CURL
    .available = 1,
    .detail = "Built in: models can be downloaded.",
#else
    .detail = "This inferprof was built without it, so models must be local files.",
    .remedy = "Install libcurl4-openssl-dev and libssl-dev, and build again.",
#endif
};

ifp_status ifp_report_machine(const ifp_report_options *options, FILE *stream, ifp_error *err)
{
    ifp_error why_no_plots;
    bool has_plots = ifp_report_check_plots(&why_no_plots) == IFP_OK;
    const ifp_facility_row more[] = {
        {.name = "gnuplot",
         .available = has_plots,
         .detail = has_plots ? "Reports have plots." : why_no_plots.message,
         .remedy = has_plots ? NULL : "Install gnuplot (Debian's gnuplot-nox)."},
        downloads,
    };
    ifp_profile *survey;
    IFP_TRY(ifp_survey_machine(more, IFP_COUNT(more), &survey, err));
    ifp_analysis *analysis;
    ifp_status status = ifp_analyze_machine(survey, &analysis, err);
    if (status == IFP_OK) {
        status = ifp_report_write(analysis, options, stream, err);
        ifp_analysis_free(analysis);
    }
    ifp_profile_free(survey);
    return status;
}
