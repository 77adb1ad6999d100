/* The time that a team's threads lost, and which of its passes it can have fallen in. */
#include "facts/pass_lane.h"

#include <stdlib.h>

/* For a profile without `disturbances`. */
#define LONGEST_SLICE_S 1.5
#define LEAST_WAIT_SHARE 0.04 /* of a slice */
#define QUOTA_SHARE 0.8       /* of the waits, that throttling must explain to be their cause */
#define MAJOR_FAULT_S 0.02    /* the most that we take one to cost */

static bool is_in_team(const ifp_thread_facts *thread, const ifp_phase_row *phase)
{
    const ifp_worker_row *worker = thread->worker;
    return worker ? phase->replica < 0 || worker->replica == phase->replica : thread->computes;
}

static void add_loss(const ifp_facts *facts, ifp_pass_lane *lane, const ifp_disturbance_row *loss)
{
    if (loss->cause > IFP_CAUSE_UNKNOWN && loss->cause < IFP_CAUSE_COUNT && loss->lost_s > 0 &&
        loss->end_s > loss->start_s)
        ifp_build_append(facts->builder, &lane->losses, &lane->loss_count, &loss,
                         sizeof(const ifp_disturbance_row *));
}

static void add_derived_loss(const ifp_facts *facts, ifp_pass_lane *lane, ifp_disturbance_row loss)
{
    if (!(loss.end_s - loss.start_s <= LONGEST_SLICE_S &&
          loss.lost_s >= LEAST_WAIT_SHARE * (loss.end_s - loss.start_s)))
        return;
    ifp_disturbance_row *copy = ifp_build_array(facts->builder, 1, sizeof *copy);
    if (!copy)
        return;
    *copy = loss;
    copy->minor_faults = copy->rival_pid = IFP_UNKNOWN;
    copy->rival_load = NAN;
    add_loss(facts, lane, copy);
}

/* Throttling is known only for the whole run, so it has to be all of the waiting or none. */
static ifp_cause cause_of_waits(const ifp_facts *facts, const ifp_phase_facts *part)
{
    const ifp_profile *profile = facts->profile;
    double wait_s = 0;
    for (size_t i = 0; i < part->threads.count; i++)
        wait_s += fmax(0, facts->threads.all[part->threads.rows[i]].runqueue_s);
    for (size_t i = 0; i < profile->node_loads.count; i++) {
        const ifp_node_load_row *load = &profile->node_loads.rows[i];
        if (load->node == part->process->node && load->throttled_periods >= 0)
            return load->throttled_periods == 0                ? IFP_CAUSE_PREEMPTED
                   : load->throttled_s >= QUOTA_SHARE * wait_s ? IFP_CAUSE_THROTTLED
                                                               : IFP_CAUSE_UNKNOWN;
    }
    return profile->nodes.rows[part->process->node].cpu_quota > 0 ? IFP_CAUSE_UNKNOWN
                                                                  : IFP_CAUSE_PREEMPTED;
}

static void derive_waits(const ifp_facts *facts, ifp_pass_lane *lane, const ifp_phase_facts *part)
{
    ifp_cause cause = cause_of_waits(facts, part);
    for (size_t i = 0; i < part->threads.count; i++) {
        const ifp_thread_facts *thread = &facts->threads.all[part->threads.rows[i]];
        for (size_t j = 0; is_in_team(thread, part->row) && j < thread->slices.count; j++) {
            const ifp_slice_row *slice = &facts->profile->slices.rows[thread->slices.rows[j]];
            add_derived_loss(facts, lane,
                             (ifp_disturbance_row){.thread = slice->thread,
                                                   .cause = cause,
                                                   .start_s = slice->start_s,
                                                   .end_s = slice->end_s,
                                                   .lost_s = slice->runqueue_s});
        }
    }
}

static void derive_faults(const ifp_facts *facts, ifp_pass_lane *lane, const ifp_phase_facts *part,
                          const ifp_fault_row *faults)
{
    double asleep_s = 0;
    for (size_t i = 0; faults->major_faults > 0 && i < part->threads.count; i++) {
        const ifp_thread_facts *thread = &facts->threads.all[part->threads.rows[i]];
        ifp_states states = ifp_states_within(facts, thread, faults->start_s, faults->end_s);
        if (is_in_team(thread, part->row))
            asleep_s = fmax(asleep_s, states.elapsed_s - states.cpu_s - states.runqueue_s);
    }
    add_derived_loss(facts, lane,
                     (ifp_disturbance_row){
                         .thread = IFP_UNKNOWN,
                         .cause = IFP_CAUSE_PAGE_FAULTS,
                         .start_s = faults->start_s,
                         .end_s = faults->end_s,
                         .lost_s = fmin(asleep_s, (double)faults->major_faults * MAJOR_FAULT_S),
                         .major_faults = faults->major_faults});
}

void ifp_gather_losses(const ifp_facts *facts, ifp_pass_lane *lane, ifp_selection recorded)
{
    const ifp_profile *profile = facts->profile;
    const ifp_phase_facts *part = lane->passes[0].part;
    if (profile->disturbances.count == 0) {
        derive_waits(facts, lane, part);
        for (size_t i = 0; i < recorded.count; i++)
            derive_faults(facts, lane, part, &profile->faults.rows[recorded.rows[i]]);
        return;
    }
    for (size_t i = 0; i < recorded.count; i++) {
        const ifp_disturbance_row *loss = &profile->disturbances.rows[recorded.rows[i]];
        if (loss->thread < 0 || is_in_team(&facts->threads.all[loss->thread], part->row))
            add_loss(facts, lane, loss);
    }
}

static double overlap_s(const ifp_lane_pass *pass, const ifp_disturbance_row *loss)
{
    return ifp_overlap(pass->start_s, pass->end_s, loss->start_s, loss->end_s);
}

/* Puts the passes that the loss overlaps into `spare`, and returns how many there are. */
static size_t find_overlapped(ifp_pass_lane *lane, const ifp_disturbance_row *loss)
{
    size_t low = 0, count = 0;
    for (size_t high = lane->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lane->passes[middle].reach_s > loss->start_s)
            high = middle;
        else
            low = middle + 1;
    }
    for (size_t i = low; i < lane->count && lane->passes[i].start_s < loss->end_s; i++)
        if (overlap_s(&lane->passes[i], loss) > 0)
            lane->spare[count++] = &lane->passes[i];
    return count;
}

void ifp_spread_losses(ifp_pass_lane *lane)
{
    for (size_t i = 0; i < lane->loss_count; i++) {
        const ifp_disturbance_row *loss = lane->losses[i];
        for (size_t j = find_overlapped(lane, loss); j-- > 0;)
            lane->spare[j]->disturbed_s +=
                loss->lost_s * overlap_s(lane->spare[j], loss) / (loss->end_s - loss->start_s);
    }
}

/** Where a loss can have fallen. */
typedef struct {
    size_t suspects;   /* passes that may be slow, which are left in `spare` */
    double excess_s;   /* theirs */
    double unjudged_s; /* time of which we do not know how long it should have been */
    double routine_s;  /* the usual time of passes whose like were disturbed as well */
} loss_site;

static loss_site survey(ifp_pass_lane *lane, const ifp_disturbance_row *loss)
{
    loss_site site = {
        .unjudged_s =
            ifp_between(loss->start_s, fmin(loss->end_s, lane->passes[0].start_s)) +
            ifp_between(fmax(loss->start_s, lane->passes[lane->count - 1].reach_s), loss->end_s)};
    for (size_t i = 0, count = find_overlapped(lane, loss); i < count; i++) {
        ifp_lane_pass *pass = lane->spare[i];
        double within_s = overlap_s(pass, loss);
        if (isnan(pass->usual_s) || ifp_lane_pass_is_mixed(pass))
            site.unjudged_s += within_s;
        else if (pass->usual_is_disturbed)
            site.routine_s += within_s * fmin(1, pass->usual_s / pass->row->time_s);
        if (pass->credits) {
            site.excess_s += fmin(within_s, ifp_lane_excess_s(pass));
            lane->spare[site.suspects++] = pass;
        }
    }
    return site;
}

static int slowest_first(const void *left, const void *right)
{
    const ifp_lane_pass *a = *(ifp_lane_pass *const *)left, *b = *(ifp_lane_pass *const *)right;
    int order = ifp_compare(ifp_lane_excess_s(b), ifp_lane_excess_s(a));
    return order ? order : ifp_compare(a->start_s, b->start_s);
}

static void credit_loss(ifp_pass_lane *lane, const ifp_disturbance_row *loss, double routine_share)
{
    loss_site site = survey(lane, loss);
    double lost_s = loss->lost_s - site.unjudged_s - routine_share * site.routine_s;
    double left_s = lost_s;
    qsort(lane->spare, site.suspects, sizeof(ifp_lane_pass *), slowest_first);
    for (size_t i = 0; lost_s > 0 && i < site.suspects; i++) {
        const ifp_lane_pass *pass = lane->spare[i];
        ifp_pass_credit *credit = &pass->credits[loss->cause];
        double within_s = overlap_s(pass, loss), excess_s = ifp_lane_excess_s(pass);
        double taken_s = fmin(fmin(left_s, within_s), excess_s - credit->in_order_s);
        double part_s = fmin(within_s, lost_s * fmin(within_s, excess_s) / site.excess_s);
        left_s -= taken_s;
        credit->in_order_s += taken_s;
        credit->in_proportion_s += part_s;
        credit->losses++;
        if (part_s > credit->heaviest_s) {
            credit->heaviest = loss;
            credit->heaviest_s = part_s;
        }
    }
}

/* Where even the usual pass loses time, that much of each loss explains nothing. */
void ifp_credit_losses(ifp_pass_lane *lane)
{
    double unspent_s[IFP_CAUSE_COUNT] = {0}, routine_s[IFP_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < lane->loss_count; i++) {
        const ifp_disturbance_row *loss = lane->losses[i];
        loss_site site = survey(lane, loss);
        unspent_s[loss->cause] +=
            ifp_clamp(loss->lost_s - site.unjudged_s - site.excess_s, 0, site.routine_s);
        routine_s[loss->cause] += site.routine_s;
    }
    for (size_t i = 0; i < lane->loss_count; i++) {
        int64_t cause = lane->losses[i]->cause;
        credit_loss(lane, lane->losses[i],
                    fmax(0, ifp_quotient(unspent_s[cause], routine_s[cause])));
    }
}

/* A server may give a batch's prompts passes of their own, which its answers still wait for. */
void ifp_find_stalling_prompts(const ifp_profile *profile, ifp_pass_lane *lane)
{
    for (size_t i = 0; i < profile->batches.count; i++) {
        const ifp_batch_row *batch = &profile->batches.rows[i];
        if (batch->process != lane->passes[0].part->row->process || !(batch->stall_s > 0))
            continue;
        ifp_disturbance_row stall = {.start_s = batch->end_s - batch->stall_s,
                                     .end_s = batch->end_s};
        for (size_t j = find_overlapped(lane, &stall); j-- > 0;) {
            ifp_lane_pass *pass = lane->spare[j];
            pass->stalls_answers |= pass->row && pass->part->row->role == IFP_PHASE_PREFILL &&
                                    2 * overlap_s(pass, &stall) > pass->row->time_s;
        }
    }
}
