/* How long a pass usually takes, from the calm passes around it that did the same work. */
#include "facts/pass_lane.h"

#include <inferprof/checked.h>
#include <inferprof/statistics.h>
#include <stdlib.h>

#define CALM_SHARE 0.1   /* of a pass's time, that may have been lost */
#define LEAST_STRETCH 8  /* passes */
#define LEAST_LIKES 4    /* passes */
#define MOST_LIKES 64    /* on each side */
#define ALIKE_RATIO 1.25 /* to the lower quartile */

static int compare_work(const ifp_lane_pass *a, const ifp_lane_pass *b)
{
    int order = ifp_compare_integers(a->tokens_class, b->tokens_class);
    if (order || a->part == b->part)
        return order;
    order = ifp_compare_integers(a->bytes_class, b->bytes_class);
    order = order ? order : ifp_compare((double)a->part->team, (double)b->part->team);
    order = order ? order : strcmp(a->part->name, b->part->name);
    return order ? order
                 : strcmp(ifp_text_or(a->part->row->section, ""),
                          ifp_text_or(b->part->row->section, ""));
}

static int by_work_and_turn(const void *left, const void *right)
{
    const ifp_lane_pass *a = *(ifp_lane_pass *const *)left, *b = *(ifp_lane_pass *const *)right;
    int order = compare_work(a, b);
    order = order ? order : ifp_compare((double)a->stretch, (double)b->stretch);
    return order ? order : ifp_compare_integers(a->row->number, b->row->number);
}

static bool is_calm(const ifp_lane_pass *pass)
{
    return pass->disturbed_s < CALM_SHARE * pass->row->time_s;
}

/* The median of the fast ones, which stands while up to three quarters are slow. */
static double level_of(const double *times, size_t count)
{
    double sorted[MOST_LIKES];
    memcpy(sorted, times, count * sizeof *times);
    ifp_median(sorted, count);
    size_t fast = count / 4 + 1;
    while (fast < count && sorted[fast] <= ALIKE_RATIO * sorted[count / 4])
        fast++;
    return sorted[fast / 2];
}

/** The levels of overlapping runs of `width` times, which begin `stride` apart. */
typedef struct {
    double *levels;
    size_t count, width, stride;
} trend;

/* A prompt's passes go deeper much faster than decoding does, so they look less far. */
static trend trend_of(const double *times, size_t count, bool decodes, double *levels)
{
    size_t width = ifp_min_size(ifp_max_size(count / (decodes ? 4 : 8), LEAST_LIKES), MOST_LIKES);
    trend made = {levels, ifp_div_up(count - width, width / 4) + 1, width, width / 4};
    for (size_t i = 0; i < made.count; i++)
        levels[i] = level_of(times + ifp_min_size(i * made.stride, count - width), width);
    return made;
}

/* The higher of the levels before and after, so that a lasting change makes no pass slow. */
static double usual_at(const trend *along, size_t position)
{
    size_t last = along->count - 1;
    size_t before = ifp_div_up(position - ifp_min_size(position, along->width), along->stride);
    return fmax(along->levels[ifp_min_size(before, last)],
                along->levels[ifp_min_size(position / along->stride, last)]);
}

/* Judges those that have no usual time yet, by all the passes or by the calm ones. */
static void judge(ifp_pass_lane *lane, ifp_lane_pass **passes, size_t count, bool by_calm,
                  bool borrows)
{
    size_t likes = 0;
    bool is_needed = false;
    for (size_t i = 0; i < count; i++) {
        is_needed |= isnan(passes[i]->usual_s);
        if (!by_calm || is_calm(passes[i]))
            lane->times[likes++] = passes[i]->row->time_s;
    }
    if (likes < LEAST_LIKES || !is_needed)
        return;
    trend along =
        trend_of(lane->times, likes, passes[0]->part->row->role == IFP_PHASE_DECODE, lane->levels);
    for (size_t i = 0, position = 0; i < count; i++) {
        ifp_lane_pass *pass = passes[i];
        if (isnan(pass->usual_s)) {
            pass->usual_s = usual_at(&along, position);
            pass->usual_is_borrowed = borrows;
            pass->usual_is_disturbed = !by_calm;
        }
        position += !by_calm || is_calm(pass);
    }
}

static void judge_stretches(ifp_pass_lane *lane, ifp_lane_pass **passes, size_t count, bool by_calm)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && passes[end]->stretch == passes[first]->stretch)
            end++;
        if (end - first >= LEAST_STRETCH)
            judge(lane, passes + first, end - first, by_calm, false);
    }
}

/* The like of a pass that also read a prompt is the decoding on either side of it. */
static void judge_mixed(ifp_pass_lane *lane)
{
    for (int backwards = 0; backwards < 2; backwards++) {
        double decode_s = NAN;
        for (size_t i = 0; i < lane->count; i++) {
            ifp_lane_pass *pass = &lane->passes[backwards ? lane->count - 1 - i : i];
            if (pass->part->row->role == IFP_PHASE_DECODE && !isnan(pass->usual_s))
                decode_s = pass->usual_s;
            if (pass->row && ifp_lane_pass_is_mixed(pass))
                pass->usual_s = fmax(pass->usual_s, decode_s);
        }
    }
}

void ifp_find_usual_times(ifp_pass_lane *lane)
{
    ifp_lane_pass **passes = lane->spare;
    size_t count = 0;
    for (size_t i = 0; i < lane->count; i++)
        if (lane->passes[i].row && !ifp_lane_pass_is_mixed(&lane->passes[i]))
            passes[count++] = &lane->passes[i];
    qsort(passes, count, sizeof(ifp_lane_pass *), by_work_and_turn);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_work(passes[first], passes[end]) == 0)
            end++;
        judge_stretches(lane, passes + first, end - first, true);
        judge(lane, passes + first, end - first, true, true);
        judge_stretches(lane, passes + first, end - first, false);
    }
    judge_mixed(lane);
}
