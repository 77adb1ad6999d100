#include "progress.h"

#include <inferprof/file.h>
#include <inttypes.h>
#include <math.h>

#define REDRAW_S 0.5
#define LINE_S 10

ifp_load_progress ifp_load_progress_begin(FILE *log)
{
    return (ifp_load_progress){.log = log, .redraws = ifp_is_capable_terminal(log)};
}

static void print_time_left(FILE *log, double left_s)
{
    if (left_s < 120)
        fprintf(log, ", about %.0f s left", ceil(left_s));
    else if (left_s < 7200)
        fprintf(log, ", about %.0f min left", left_s / 60);
    else
        fprintf(log, ", about %.1f h left", left_s / 3600);
}

void ifp_load_progress_show(ifp_load_progress *progress, const ifp_client *client,
                            const ifp_load_result *result, double last_arrival_s)
{
    double now_s = ifp_client_now_s(client);
    size_t ended = result->completed + result->failed;
    if (!progress->log || now_s < progress->next_s ||
        (!progress->redraws && ended == 0 && now_s < result->serving.start_s + LINE_S))
        return;
    progress->next_s = now_s + (progress->redraws ? REDRAW_S : LINE_S);
    fprintf(progress->log, "%s%zu of %" PRId64 " requests", progress->redraws ? "\r" : "", ended,
            result->serving.num_prompts);
    if (result->failed > 0)
        fprintf(progress->log, ", %zu failed", result->failed);
    /* Until one has ended, the prompts' share of the time is unknown. */
    double done = (double)ended + ifp_client_work_in_flight(client);
    double left = (double)result->serving.num_prompts - done;
    if (ended > 0)
        print_time_left(progress->log, fmax((now_s - result->serving.start_s) * left / done,
                                            last_arrival_s - now_s));
    fputs(progress->redraws ? "\033[K" : "\n", progress->log);
    fflush(progress->log);
    progress->is_drawn = progress->redraws;
}

void ifp_load_progress_end(const ifp_load_progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[K", progress->log);
}
