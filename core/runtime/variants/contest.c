#include "contest.h"

#include <inferprof/statistics.h>
#include <math.h>

#define LEAST_GAIN 1.03
/* High, since there are many entries. It takes 10 rounds, all won. */
#define CONFIDENCE 0.998
#define ROUNDS_BEFORE_DROPPING 8
#define LEAST_HOPE 1.01

static ifp_ratio against_default(const ifp_contest *contest, size_t entry)
{
    double ratios[IFP_CONTEST_ROUNDS];
    for (size_t round = 0; round < contest->rounds; round++)
        ratios[round] = contest->entries[entry].speeds[round] / contest->entries[0].speeds[round];
    return ifp_paired_ratio(ratios, contest->rounds, CONFIDENCE);
}

void ifp_contest_end_round(ifp_contest *contest)
{
    if (++contest->rounds % ROUNDS_BEFORE_DROPPING != 0)
        return;
    double gains[IFP_MAX_VARIANTS];
    for (size_t i = 1; i < contest->count; i++)
        gains[i] = against_default(contest, i).ratio;
    size_t kept = 1;
    for (size_t i = 1; i < contest->count; i++) {
        size_t better = 0;
        for (size_t other = 1; other < contest->count; other++)
            better += gains[other] > gains[i];
        if (gains[i] >= LEAST_HOPE && better < contest->count / 2)
            contest->entries[kept++] = contest->entries[i];
    }
    contest->count = kept;
}

ifp_choice ifp_contest_winner(const ifp_contest *contest)
{
    ifp_choice winner = {0};
    double best = LEAST_GAIN;
    for (size_t i = 1; i < contest->count; i++) {
        ifp_ratio gain = against_default(contest, i);
        if (gain.low > 1 && gain.ratio >= best) {
            best = gain.ratio;
            winner = (ifp_choice){ifp_name_variant(&contest->entries[i].variant, contest->regime),
                                  (unsigned)lround(100 * (best - 1))};
        }
    }
    return winner;
}
