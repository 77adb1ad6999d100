#include "frame.h"

#include <inferprof/analyze.h>
#include <inferprof/profile_window.h>
#include <stdlib.h>

static ifp_status load(ifp_frame *frame, const char *path, double window_s, ifp_error *err)
{
    IFP_TRY(ifp_profile_load_latest(path, window_s, &frame->profile, err));
    if (frame->profile->run.kind != IFP_RUN_PROGRAM || frame->profile->processes.count == 0)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "%s: holds no recording of one program; use 'inferprof report'", path);
    return ifp_analyze_live(frame->profile, &frame->analysis, err);
}

ifp_status ifp_frame_load(ifp_frame *frame, const char *path, double window_s, ifp_error *err)
{
    ifp_frame_release(frame);
    ifp_status status = load(frame, path, window_s, err);
    if (status != IFP_OK)
        ifp_frame_release(frame);
    return status;
}

void ifp_frame_release(ifp_frame *frame)
{
    ifp_analysis_free(frame->analysis);
    ifp_profile_free(frame->profile);
    *frame = (ifp_frame){0};
}

size_t ifp_frame_rows(const ifp_frame *frame)
{
    const ifp_analysis *analysis = frame->analysis;
    return analysis && analysis->brief_count > 0 ? analysis->brief[0]->row_count : 0;
}

ifp_status ifp_frame_text(const ifp_frame *frame, ifp_report_options options, char **out,
                          ifp_error *err)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return ifp_fail_memory(err);
    options.format = IFP_REPORT_FRAME;
    ifp_status status = ifp_report_write(frame->analysis, &options, stream, err);
    if (fclose(stream) != 0 && status == IFP_OK)
        status = ifp_fail_memory(err);
    if (status == IFP_OK)
        *out = text;
    else
        free(text);
    return status;
}
