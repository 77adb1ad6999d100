/* The analysis of a profile's latest seconds, and its text for any size of screen. */
#ifndef WORKFLOWS_TOP_FRAME_H
#define WORKFLOWS_TOP_FRAME_H

#include <inferprof/profile.h>
#include <inferprof/report.h>

/** Starts as {0}. */
typedef struct {
    ifp_profile *profile;
    ifp_analysis *analysis;
} ifp_frame;

/** Replaces the frame, which is left empty by a failure. */
ifp_status ifp_frame_load(ifp_frame *frame, const char *path, double window_s, ifp_error *err);
void ifp_frame_release(ifp_frame *frame);

/** The rows that can be scrolled through. */
size_t ifp_frame_rows(const ifp_frame *frame);

/** The caller frees *out. */
ifp_status ifp_frame_text(const ifp_frame *frame, ifp_report_options options, char **out,
                          ifp_error *err);

#endif
