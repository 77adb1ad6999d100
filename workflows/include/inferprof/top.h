/* A live view of a run's latest seconds, read from its profile while that is written. */
#ifndef INFERPROF_TOP_H
#define INFERPROF_TOP_H

#include <inferprof/launch.h>

#define IFP_TOP_INTERVAL_S 2
#define IFP_TOP_WINDOW_S 5

typedef struct {
    double interval_s; /* 0: IFP_TOP_INTERVAL_S, or longer where that would take too much CPU */
    double window_s;   /* 0: IFP_TOP_WINDOW_S, or the interval if that is longer */
    double duration_s; /* 0 for no limit */
    FILE *stream;      /* a terminal is taken over, and anything else gets frame after frame */
    ifp_report_options report; /* its width and colours */
} ifp_top_options;

/*
 * Both end at the key q, at SIGINT, SIGTERM, SIGHUP or SIGQUIT, and when the stream's reader goes.
 */

ifp_status ifp_top_of_file(const ifp_top_options *options, const char *path, ifp_error *err);

/**
 * As ifp_launch(), while it shows the recording. A program that it starts reads /dev/null, and is
 * ended with the view. *exit_code is the program's if that ended first, and else 0.
 */
ifp_status ifp_top_of_program(const ifp_top_options *options, const ifp_launch_options *launch,
                              int *exit_code, ifp_error *err);

#endif
