/* The passes of one team, while the slow ones are sought among them. */
#ifndef ANALYZERS_FACTS_PASS_LANE_H
#define ANALYZERS_FACTS_PASS_LANE_H

#include "facts/facts.h"

/** What the losses of one cause can explain of a pass's excess, shared out in two ways. */
typedef struct {
    double in_order_s;      /* to the slowest passes first */
    double in_proportion_s; /* to the passes' excesses */
    const ifp_disturbance_row *heaviest;
    double heaviest_s;
    size_t losses;
} ifp_pass_credit;

/** A pass, or a phase without any. */
typedef struct {
    const ifp_pass_row *row;             /* NULL for such a phase */
    const ifp_phase_facts *phase, *part; /* the run's, and the team's own */
    double start_s, end_s;
    double reach_s;     /* the latest end of this and all before it */
    double disturbed_s; /* its part of the losses, were each spread evenly */
    int tokens_class, bytes_class;
    size_t stretch;          /* passes of one follow each other, and so are of a similar depth */
    double usual_s;          /* NAN if it has no like */
    bool usual_is_borrowed;  /* from other stretches */
    bool usual_is_disturbed; /* too few of its like were calm */
    bool stalls_answers;     /* it read only prompts, while a server's answers waited for a token */
    ifp_pass_credit *credits; /* [IFP_CAUSE_COUNT] if it may be slow, else NULL */
} ifp_lane_pass;

typedef struct {
    ifp_lane_pass *passes; /* by their starts */
    size_t count;
    ifp_lane_pass **spare;  /* [count], for any step to use */
    double *times, *levels; /* likewise */
    const ifp_disturbance_row **losses;
    size_t loss_count;
} ifp_pass_lane;

static inline double ifp_lane_excess_s(const ifp_lane_pass *pass)
{
    return pass->end_s - pass->start_s - pass->usual_s;
}

/** Whether it read a prompt beside decoding. */
static inline bool ifp_lane_pass_is_mixed(const ifp_lane_pass *pass)
{
    return pass->part->row->role == IFP_PHASE_MIXED;
}

/* The steps, in order. `recorded` are the process's rows of `disturbances`, or else of `faults`. */
void ifp_gather_losses(const ifp_facts *facts, ifp_pass_lane *lane, ifp_selection recorded);
void ifp_spread_losses(ifp_pass_lane *lane);
void ifp_find_usual_times(ifp_pass_lane *lane);
void ifp_credit_losses(ifp_pass_lane *lane);
void ifp_find_stalling_prompts(const ifp_profile *profile, ifp_pass_lane *lane);

#endif
