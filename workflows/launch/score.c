#include "score.h"

#include <inferprof/memory.h>
#include <inferprof/metric.h>
#include <inferprof/speed_total.h>
#include <inferprof/speeds.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STREAMS 2

/* In the order in which they serve as the score. */
static const char *const phases[] = {"decode", "mixed", "prefill"};
#define PREFILL 2

/* It has one reader, or none for the wall time. */
typedef struct {
    ifp_speed_parser *speeds;
    ifp_metric *metric;
} stream_state;

struct ifp_score_reader {
    double metric;
    struct {
        double log_sum; /* over a benchmark's rows */
        size_t rows;
        ifp_speed_total requests;
    } speeds[IFP_COUNT(phases)];
    stream_state streams[STREAMS];
};

static void note_speed(void *context, const ifp_speed *speed)
{
    ifp_score_reader *reader = context;
    for (size_t i = 0; i < IFP_COUNT(phases); i++) {
        if (strcmp(speed->phase, phases[i]) != 0 || !(speed->tokens_per_s > 0))
            continue;
        if (speed->is_benchmark) {
            reader->speeds[i].log_sum += log(speed->tokens_per_s);
            reader->speeds[i].rows++;
        } else {
            ifp_speed_total_add(&reader->speeds[i].requests, speed->tokens, speed->tokens_per_s);
        }
    }
}

static void note_metric(void *context, const ifp_metric_match *match)
{
    ifp_score_reader *reader = context;
    reader->metric = isnan(match->first) ? reader->metric : match->first;
}

ifp_status ifp_score_reader_open(const char *metric, ifp_score_reader **out, ifp_error *err)
{
    ifp_score_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ifp_fail_memory(err);
    reader->metric = NAN;
    ifp_status status = IFP_OK;
    for (size_t i = 0; i < STREAMS && status == IFP_OK; i++) {
        stream_state *state = &reader->streams[i];
        if (!metric)
            status = ifp_speed_parser_open(note_speed, reader, &state->speeds, err);
        else if (strcmp(metric, IFP_METRIC_WALL) != 0)
            status = ifp_metric_open(metric, note_metric, reader, &state->metric, err);
    }
    if (status == IFP_OK)
        *out = reader;
    else
        ifp_score_reader_close(reader);
    return status;
}

void ifp_score_reader_feed(ifp_score_reader *reader, int stream, const char *bytes, size_t length)
{
    stream_state *state = &reader->streams[stream];
    if (state->speeds)
        ifp_speed_parser_feed(state->speeds, bytes, length);
    if (state->metric)
        ifp_metric_feed(state->metric, bytes, length);
}

/* All the requests together are one speed, as each row of a benchmark is. NAN without any. */
static double mean_speed(const ifp_score_reader *reader, size_t phase)
{
    double requests = ifp_speed_total_rate(&reader->speeds[phase].requests);
    double log_sum = reader->speeds[phase].log_sum + (isnan(requests) ? 0 : log(requests));
    size_t count = reader->speeds[phase].rows + !isnan(requests);
    return count ? exp(log_sum / (double)count) : NAN;
}

static ifp_score current_score(const ifp_score_reader *reader, double wall_s)
{
    if (reader->streams[0].metric)
        return (ifp_score){IFP_SCORE_METRIC, reader->metric, "metric", NAN};
    for (size_t i = 0; i < IFP_COUNT(phases); i++)
        if (!isnan(mean_speed(reader, i)))
            return (ifp_score){IFP_SCORE_SPEEDS, mean_speed(reader, i), phases[i],
                               i == PREFILL ? NAN : mean_speed(reader, PREFILL)};
    return (ifp_score){IFP_SCORE_WALL, wall_s, "wall", NAN};
}

ifp_score ifp_score_reader_finish(ifp_score_reader *reader, double wall_s)
{
    for (int i = 0; i < STREAMS; i++) {
        if (reader->streams[i].speeds)
            ifp_speed_parser_finish(reader->streams[i].speeds);
        if (reader->streams[i].metric)
            ifp_metric_finish(reader->streams[i].metric);
    }
    ifp_score score = current_score(reader, wall_s);
    reader->metric = NAN;
    memset(reader->speeds, 0, sizeof reader->speeds);
    return score;
}

void ifp_score_reader_close(ifp_score_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < STREAMS; i++) {
        ifp_speed_parser_close(reader->streams[i].speeds);
        ifp_metric_close(reader->streams[i].metric);
    }
    free(reader);
}
