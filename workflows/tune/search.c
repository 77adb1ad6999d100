#include "search.h"

#include <math.h>

/* Shares of the budget. The first round may take longer, so that more candidates get a trial. */
#define SEARCH_SHARE 0.45
#define FIRST_ROUND_SHARE 0.65
#define BLIND_TRIAL_SHARE 0.3 /* while no trial has finished */

#define CUT_OFF_FACTOR 3
#define CUT_OFF_GRACE_S 1.0
#define PRIOR_NOISE 0.15 /* of a run's logarithm; it counts as one observation */
#define DROP_DEVIATIONS 2.5

void ifp_search_start(ifp_search *search, int candidate_count, double budget_s)
{
    *search = (ifp_search){.budget_s = budget_s, .count = candidate_count};
}

double ifp_search_merit(const ifp_search *search, int candidate, size_t goal)
{
    const ifp_entrant *entrant = &search->entrants[candidate];
    double values[TUNE_MAX_ROUNDS];
    size_t count = 0;
    for (size_t i = 0; i < entrant->finished; i++)
        if (!isnan(entrant->merits[goal][i]))
            values[count++] = entrant->merits[goal][i];
    return ifp_median(values, count);
}

static int best_in_state(const ifp_search *search, size_t goal, ifp_entrant_state state)
{
    int best = TUNE_NOBODY;
    double best_merit = 0;
    for (int i = TUNE_BASELINE + 1; i < search->count; i++) {
        double merit = ifp_search_merit(search, i, goal);
        if (search->entrants[i].state == state && merit > best_merit) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

int ifp_search_leader(const ifp_search *search, size_t goal)
{
    int kept = best_in_state(search, goal, TUNE_KEPT);
    return kept != TUNE_NOBODY ? kept : best_in_state(search, goal, TUNE_DROPPED);
}

/* The standard deviation of a run's logarithm, from each candidate's successive runs. */
static double noise(const ifp_search *search, size_t goal)
{
    double sum = PRIOR_NOISE, count = 1;
    for (int i = 0; i < search->count; i++) {
        const double *merits = search->entrants[i].merits[goal];
        for (size_t run = 1; run < search->entrants[i].finished; run++) {
            double step = fabs(log(merits[run] / merits[run - 1])) / M_2_SQRTPI;
            sum += isnan(step) ? 0 : step;
            count += !isnan(step);
        }
    }
    return sum / count;
}

static void mark_contenders(const ifp_search *search, size_t goal, int places, bool *contends)
{
    double merits[TUNE_MAX_CANDIDATES];
    for (int i = 1; i < search->count; i++)
        merits[i] =
            search->entrants[i].state == TUNE_KEPT ? ifp_search_merit(search, i, goal) : NAN;
    double margin = exp(DROP_DEVIATIONS * noise(search, goal) * sqrt(2.0 / search->round));
    for (int i = 1; i < search->count; i++) {
        int ahead = 0;
        bool far_behind = isnan(merits[i]);
        for (int other = 1; other < search->count; other++) {
            ahead += merits[other] > merits[i] || (merits[other] == merits[i] && other < i);
            far_behind |= merits[other] > merits[i] * margin;
        }
        contends[i] |= !far_behind && ahead < places;
    }
}

/* Drops those who are clearly behind, and the slower half if time is short for halving later. */
static void drop_losers(ifp_search *search, double left_s)
{
    int kept = 0;
    double round_s = 0;
    for (int i = 1; i < search->count; i++) {
        kept += search->entrants[i].state == TUNE_KEPT;
        round_s += search->entrants[i].state == TUNE_KEPT ? search->entrants[i].wall_s : 0;
    }
    int places = kept > 2 && left_s < 3 * round_s ? (kept + 1) / 2 : kept;
    bool contends[TUNE_MAX_CANDIDATES] = {0};
    for (size_t goal = 0; goal < TUNE_GOALS; goal++)
        mark_contenders(search, goal, places, contends);
    for (int i = 1; i < search->count; i++)
        if (search->entrants[i].state == TUNE_KEPT && !contends[i])
            search->entrants[i].state = TUNE_DROPPED;
}

static bool is_decided(const ifp_search *search)
{
    int first = ifp_search_leader(search, 0), second = ifp_search_leader(search, 1);
    for (int i = 1; i < search->count; i++)
        if (search->entrants[i].state == TUNE_KEPT && i != first && i != second)
            return false;
    return true;
}

/* How long a good trial takes; 0 while none has finished. */
static double usual_seconds(const ifp_search *search)
{
    double usual_s = 0;
    for (size_t goal = 0; goal < TUNE_GOALS; goal++) {
        int leader = ifp_search_leader(search, goal);
        if (leader == TUNE_NOBODY ||
            ifp_search_merit(search, TUNE_BASELINE, goal) > ifp_search_merit(search, leader, goal))
            leader = TUNE_BASELINE;
        if (!isnan(ifp_search_merit(search, leader, goal)))
            usual_s = fmax(usual_s, search->entrants[leader].least_s);
    }
    return usual_s;
}

static double cut_off_seconds(double usual_s)
{
    return CUT_OFF_FACTOR * usual_s + CUT_OFF_GRACE_S;
}

/* Every other round runs backwards, so that a drift of the machine favours nobody. */
static int next_in_round(ifp_search *search)
{
    while (search->turn < search->count) {
        int turn = search->turn++;
        int candidate = search->round % 2 ? search->count - 1 - turn : turn;
        ifp_entrant_state state = search->entrants[candidate].state;
        if (search->round == 0 ? state == TUNE_UNTRIED
                               : state == TUNE_KEPT && candidate != TUNE_BASELINE)
            return candidate;
    }
    return TUNE_NOBODY;
}

bool ifp_search_takes_more(const ifp_search *search)
{
    for (int i = search->turn; i < search->count; i++)
        if (search->entrants[i].state == TUNE_UNTRIED)
            return false;
    return search->round == 0 && !search->proving;
}

static bool next_in_search(ifp_search *search, double elapsed_s, ifp_trial_order *out)
{
    int candidate = next_in_round(search);
    if (candidate == TUNE_NOBODY) {
        search->round++;
        search->turn = 0;
        drop_losers(search, search->budget_s * SEARCH_SHARE - elapsed_s);
        if (search->round == TUNE_MAX_ROUNDS || is_decided(search))
            return false;
        candidate = next_in_round(search);
    }
    double share = search->round > 0                             ? SEARCH_SHARE
                   : ifp_search_leader(search, 0) == TUNE_NOBODY ? 1
                                                                 : FIRST_ROUND_SHARE;
    double usual_s = usual_seconds(search);
    double blind_s = search->budget_s * BLIND_TRIAL_SHARE;
    double limit_s = usual_s > 0 ? cut_off_seconds(usual_s) : blind_s;
    *out =
        (ifp_trial_order){candidate, TUNE_NOBODY, fmin(limit_s, fmax(blind_s, 2 * usual_s)), false};
    return elapsed_s + usual_s < search->budget_s * share;
}

static void begin_proof(ifp_search *search)
{
    search->proving = true;
    for (size_t goal = 0; goal < TUNE_GOALS; goal++) {
        int winner = search->winners[goal] = ifp_search_leader(search, goal);
        if (winner != TUNE_NOBODY && (goal == 0 || winner != search->winners[0]))
            search->duels[search->duel_count++].challenger = winner;
    }
}

static double proof_limit_s(const ifp_search *search, const ifp_duel *duel, bool baseline_runs)
{
    return baseline_runs && search->awaits_baseline
               ? INFINITY
               : cut_off_seconds(search->entrants[duel->challenger].least_s);
}

static bool can_start_pair(const ifp_search *search, const ifp_duel *duel, double left_s)
{
    const ifp_entrant *challenger = &search->entrants[duel->challenger];
    const ifp_entrant *baseline = &search->entrants[TUNE_BASELINE];
    double baseline_s = fmin(baseline->wall_s, proof_limit_s(search, duel, true));
    return challenger->state <= TUNE_DROPPED && duel->started < TUNE_MAX_PAIRS &&
           (duel->pairs > 0 || duel->baseline_losses < 2) &&
           challenger->wall_s + baseline_s < left_s;
}

static bool next_in_proof(ifp_search *search, double left_s, ifp_trial_order *out)
{
    bool found = search->mid_pair;
    for (size_t i = 0; i < search->duel_count && !found; i++) {
        search->duel_turn = (search->duel_turn + 1) % search->duel_count;
        found = can_start_pair(search, &search->duels[search->duel_turn], left_s);
    }
    if (!found)
        return false;
    ifp_duel *duel = &search->duels[search->duel_turn];
    duel->started += !search->mid_pair;
    bool baseline_runs = (duel->started % 2 == 1) != search->mid_pair;
    *out = (ifp_trial_order){baseline_runs ? TUNE_BASELINE : duel->challenger, duel->challenger,
                             proof_limit_s(search, duel, baseline_runs), false};
    return true;
}

bool ifp_search_next(ifp_search *search, double elapsed_s, ifp_trial_order *out)
{
    double left_s = search->budget_s - elapsed_s;
    ifp_trial_order order;
    if (!search->proving && !next_in_search(search, elapsed_s, &order))
        begin_proof(search);
    if (left_s <= 0 || (search->proving && !next_in_proof(search, left_s, &order)))
        return false;
    order.limit_is_budget = order.limit_s > left_s;
    order.limit_s = fmin(order.limit_s, left_s);
    *out = order;
    return true;
}

static void end_pair(ifp_duel *duel, const ifp_trial_result *baseline,
                     const ifp_trial_result *challenger)
{
    if (challenger->outcome != TUNE_FINISHED || baseline->outcome == TUNE_STOPPED)
        return;
    if (baseline->outcome == TUNE_FAILED) {
        duel->baseline_losses++;
        return;
    }
    bool cut = baseline->outcome == TUNE_CUT_OFF;
    for (size_t goal = 0; goal < TUNE_GOALS; goal++)
        duel->ratios[goal][duel->pairs] = cut ? baseline->wall_s / challenger->wall_s
                                              : challenger->merits[goal] / baseline->merits[goal];
    duel->pairs++;
    duel->cut_pairs += cut;
}

/* One mishap is forgiven to a candidate that has finished before. */
static void note_trial(ifp_entrant *entrant, const ifp_trial_order *order,
                       const ifp_trial_result *result)
{
    if (result->outcome != TUNE_FAILED)
        entrant->wall_s = result->wall_s;
    if (result->outcome != TUNE_FINISHED) {
        if (++entrant->failures > 1 || entrant->finished == 0)
            entrant->state = TUNE_BROKEN;
    } else if (order->rival == TUNE_NOBODY) {
        for (size_t goal = 0; goal < TUNE_GOALS; goal++)
            entrant->merits[goal][entrant->finished] = result->merits[goal];
        if (entrant->finished++ == 0 || result->wall_s < entrant->least_s)
            entrant->least_s = result->wall_s;
        entrant->state = TUNE_KEPT;
    } else if (order->candidate == TUNE_BASELINE) {
        entrant->state = TUNE_KEPT;
    }
    if (result->misplaced && order->candidate != TUNE_BASELINE)
        entrant->state = TUNE_MISPLACED;
}

void ifp_search_report(ifp_search *search, const ifp_trial_order *order,
                       const ifp_trial_result *result)
{
    if (result->outcome != TUNE_STOPPED)
        note_trial(&search->entrants[order->candidate], order, result);
    if (order->rival == TUNE_NOBODY)
        return;
    ifp_duel *duel = &search->duels[search->duel_turn];
    if (!search->mid_pair)
        search->first_half = *result;
    else if (order->candidate == TUNE_BASELINE)
        end_pair(duel, result, &search->first_half);
    else
        end_pair(duel, &search->first_half, result);
    search->mid_pair = !search->mid_pair;
}
