/* Lines up each team's passes, and lists the slow ones. */
#include "facts/pass_lane.h"
#include "facts/sources/sources.h"

#include <inferprof/checked.h>
#include <stdlib.h>

#define SLOW_RATIO 1.5      /* to the usual time */
#define SUSPECT_RATIO 1.2   /* enough for a pass that has a cause */
#define LEAST_EXCESS_S 1e-3 /* less is not felt, and leaves no evidence */
#define EXPLAINED_SHARE 0.5 /* of the excess */
#define AMPLE_SHARE 0.9
#define MOST_WAKING_RATIO 3 /* of the waits that follow from faults, to the faults' own cost */
#define CLASS_RATIO 1.1     /* of tokens, or of bytes, in passes that are alike */
#define LEAST_PAUSE_S 1e-3

typedef struct {
    const ifp_phase_facts *phase, *part;
} team_phase;

static int compare_teams(const ifp_phase_row *a, const ifp_phase_row *b)
{
    int order = ifp_compare_integers(a->process, b->process);
    return order ? order : ifp_compare_integers(a->replica, b->replica);
}

static int by_team_and_turn(const void *left, const void *right)
{
    const ifp_phase_row *a = ((const team_phase *)left)->part->row;
    const ifp_phase_row *b = ((const team_phase *)right)->part->row;
    int order = compare_teams(a, b);
    return order ? order : ifp_compare_integers(a->id, b->id);
}

static int by_start(const void *left, const void *right)
{
    return ifp_compare(((const ifp_lane_pass *)left)->start_s,
                       ((const ifp_lane_pass *)right)->start_s);
}

static int greatest_excess_first(const void *left, const void *right)
{
    const ifp_slow_pass *a = left, *b = right;
    int order = ifp_compare(ifp_excess_s(b), ifp_excess_s(a));
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static int class_of(double amount)
{
    return amount >= 1 && isfinite(amount) ? (int)lround(log(amount) / log(CLASS_RATIO)) : -1;
}

/* In a phase that gathers many requests, a pause may lead to quite another depth. */
static void add_passes(const ifp_facts *facts, ifp_pass_lane *lane, team_phase own)
{
    const ifp_phase_row *phase = own.part->row;
    ifp_lane_pass added = {.phase = own.phase,
                           .part = own.part,
                           .start_s = phase->start_s,
                           .end_s = phase->start_s + phase->time_s,
                           .bytes_class = class_of(own.part->all.bytes / own.part->passes),
                           .stretch = lane->count,
                           .usual_s = NAN};
    if (own.part->pass_rows.count == 0 && !ifp_phase_gathers(phase) && added.end_s > added.start_s)
        lane->passes[lane->count++] = added;
    for (size_t i = 0; i < own.part->pass_rows.count; i++) {
        const ifp_pass_row *row = &facts->profile->passes.rows[own.part->pass_rows.rows[i]];
        if (!(row->time_s > 0 && row->start_s >= 0))
            continue;
        if (ifp_phase_gathers(phase) && row->start_s - added.end_s >= LEAST_PAUSE_S)
            added.stretch = lane->count;
        added.row = row;
        added.start_s = row->start_s;
        added.end_s = row->start_s + row->time_s;
        added.tokens_class = class_of((double)row->tokens);
        lane->passes[lane->count++] = added;
    }
}

static bool exceeds(const ifp_lane_pass *pass, double ratio)
{
    return ifp_lane_excess_s(pass) >= LEAST_EXCESS_S && pass->row->time_s >= ratio * pass->usual_s;
}

/* A loss whose moment is unknown may be too small for all the slow passes around it. */
static bool explains(const ifp_pass_credit *credit, double excess_s)
{
    return credit->in_proportion_s >= AMPLE_SHARE * excess_s ||
           fmin(credit->in_order_s, credit->in_proportion_s) >= EXPLAINED_SHARE * excess_s;
}

/*
 * A thread that wakes from a major fault is often queued behind a teammate that spins. So waits for
 * which no neighbour was seen belong to the faults, unless they are far the greater.
 */
static void credit_wakings(ifp_pass_credit *credits)
{
    ifp_pass_credit *faults = &credits[IFP_CAUSE_PAGE_FAULTS];
    ifp_pass_credit *waits = &credits[IFP_CAUSE_PREEMPTED];
    if (!faults->heaviest || faults->heaviest->major_faults <= 0 || !waits->heaviest ||
        waits->heaviest->rival_load >= 0 ||
        waits->in_proportion_s > MOST_WAKING_RATIO * faults->in_proportion_s)
        return;
    faults->in_order_s += waits->in_order_s;
    faults->in_proportion_s += waits->in_proportion_s;
}

static ifp_pass_credit best_credit(const ifp_lane_pass *pass)
{
    ifp_pass_credit best = {0};
    for (size_t cause = 0; pass->credits && cause < IFP_CAUSE_COUNT; cause++) {
        const ifp_pass_credit *credit = &pass->credits[cause];
        if (explains(credit, ifp_lane_excess_s(pass)) &&
            credit->in_proportion_s > best.in_proportion_s)
            best = *credit;
    }
    return best;
}

static void search_lane(ifp_facts *facts, ifp_pass_lane *lane, ifp_selection recorded)
{
    ifp_lane_pass *passes = lane->passes;
    qsort(passes, lane->count, sizeof *passes, by_start);
    for (size_t i = 0; i < lane->count; i++)
        passes[i].reach_s = fmax(passes[i].end_s, i > 0 ? passes[i - 1].reach_s : 0);
    ifp_gather_losses(facts, lane, recorded);
    ifp_spread_losses(lane);
    ifp_find_usual_times(lane);
    for (size_t i = 0; i < lane->count; i++)
        if (exceeds(&passes[i], SUSPECT_RATIO) && !ifp_lane_pass_is_mixed(&passes[i]))
            passes[i].credits =
                ifp_build_array(facts->builder, IFP_CAUSE_COUNT, sizeof(ifp_pass_credit));
    ifp_credit_losses(lane);
    ifp_find_stalling_prompts(facts->profile, lane);
    for (ifp_lane_pass *pass = passes; pass < passes + lane->count; pass++) {
        if (pass->stalls_answers)
            pass->usual_s = 0; /* all of it was added to their wait */
        if (pass->credits)
            credit_wakings(pass->credits);
        ifp_pass_credit credit = best_credit(pass);
        ifp_slow_pass slow = {pass->row,       pass->phase,
                              pass->usual_s,   pass->stalls_answers || ifp_lane_pass_is_mixed(pass),
                              credit.heaviest, credit.losses};
        facts->slow.judged += !isnan(pass->usual_s);
        if (slow.evidence || slow.has_prompt
                ? exceeds(pass, SUSPECT_RATIO)
                : exceeds(pass, SLOW_RATIO) && !pass->usual_is_borrowed)
            ifp_build_append(facts->builder, &facts->slow.all, &facts->slow.count, &slow,
                             sizeof slow);
    }
}

static size_t list_team_phases(const ifp_facts *facts, team_phase **out)
{
    size_t count = 0;
    for (size_t i = 0; i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        for (size_t j = 0; j < phase->part_count; j++)
            ifp_build_append(facts->builder, out, &count, &(team_phase){phase, phase->parts[j]},
                             sizeof **out);
    }
    if (count > 0)
        qsort(*out, count, sizeof **out, by_team_and_turn);
    return count;
}

void ifp_find_slow_passes(ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    team_phase *phases = NULL;
    size_t count = profile->passes.count > 0 ? list_team_phases(facts, &phases) : 0, room = 0;
    for (size_t i = 0, own = 0; i < count; i++) {
        if (i > 0 && compare_teams(phases[i].part->row, phases[i - 1].part->row) != 0)
            own = 0;
        own += phases[i].part->pass_rows.count + 1;
        room = ifp_max_size(room, own);
    }
    size_t processes = profile->processes.count;
    ifp_selection *recorded =
        profile->disturbances.count > 0
            ? IFP_GROUP(builder, profile->disturbances, ifp_disturbance_row, process, processes)
            : IFP_GROUP(builder, profile->faults, ifp_fault_row, process, processes);
    ifp_pass_lane empty = {.passes = ifp_build_array(builder, room, sizeof(ifp_lane_pass)),
                           .spare = ifp_build_array(builder, room, sizeof(ifp_lane_pass *)),
                           .times = ifp_build_array(builder, room, sizeof(double)),
                           .levels = ifp_build_array(builder, room, sizeof(double))};
    for (size_t next = 0; next < count && builder->status == IFP_OK;) {
        const ifp_phase_row *team = phases[next].part->row;
        ifp_pass_lane lane = empty;
        while (next < count && compare_teams(phases[next].part->row, team) == 0)
            add_passes(facts, &lane, phases[next++]);
        if (lane.count > 1)
            search_lane(facts, &lane, recorded[team->process]);
    }
    if (facts->slow.count > 0)
        qsort(facts->slow.all, facts->slow.count, sizeof *facts->slow.all, greatest_excess_first);
}
