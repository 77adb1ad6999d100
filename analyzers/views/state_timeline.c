/* Each thread's four states, over the whole run. */
#include "views/views.h"

#include <inferprof/checked.h>

#define MAX_LANES 512
#define MAX_BOXES 24000
#define MAX_STEPS 240
#define HEIGHTS "A state's height is its share of that moment."

static const ifp_column columns[] = {
    {"start_s", "Time", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"end_s", "End", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"thread", "Thread", IFP_UNIT_TEXT, 0, "The thread's number."},
    {"useful_pct", "Useful", IFP_UNIT_PERCENT, 0, "On a CPU, working."},
    {"spin_pct", "Spin", IFP_UNIT_PERCENT, 0, "On a CPU, waiting."},
    {"runqueue_pct", "Run queue", IFP_UNIT_PERCENT, 0, "Ready to run, but without a CPU."},
    {"asleep_pct", "Asleep", IFP_UNIT_PERCENT, 0, "Blocked."},
    {"unsplit_pct", "Useful or spin", IFP_UNIT_PERCENT, 0, "On a CPU, with nothing to tell which."},
};

static const ifp_table_plan plan = {
    "chart_states",
    "Timeline",
    "A lane for each thread, the working ones first. " HEIGHTS,
    IFP_VOCABULARY(columns),
};

static void add_box(ifp_draft *draft, const char *lane, double start_s, double end_s,
                    ifp_states states)
{
    double whole_s = states.elapsed_s;
    if (!(whole_s > 0 && end_s > start_s))
        return;
    ifp_draft_row(draft, 0);
    ifp_put_number(draft, "start_s", start_s);
    ifp_put_number(draft, "end_s", end_s);
    ifp_put_text(draft, "thread", lane);
    if (isnan(states.spin_s)) {
        ifp_put_number(draft, "unsplit_pct", ifp_percent(states.cpu_s, whole_s));
    } else {
        ifp_put_number(draft, "useful_pct",
                       ifp_percent(fmax(0, states.cpu_s - states.spin_s), whole_s));
        ifp_put_number(draft, "spin_pct", ifp_percent(states.spin_s, whole_s));
    }
    if (isnan(states.runqueue_s))
        ifp_draft_retitle(draft, "asleep_pct", "Run queue or asleep");
    ifp_put_number(draft, "runqueue_pct", ifp_percent(states.runqueue_s, whole_s));
    double asleep_s = whole_s - states.cpu_s - fmax(0, states.runqueue_s);
    ifp_put_number(draft, "asleep_pct", ifp_percent(fmax(0, asleep_s), whole_s));
}

static void add_lane(const ifp_facts *facts, ifp_draft *draft, ifp_selection threads, size_t steps)
{
    struct {
        ifp_states sum;
        double start_s, end_s; /* of the threads' lives within the step */
    } boxes[MAX_STEPS] = {0};
    double from_s = ifp_run_start_s(&facts->profile->run);
    double step_s = facts->profile->run.wall_s / (double)steps;
    for (size_t i = 0; i < threads.count; i++) {
        const ifp_thread_facts *thread = &facts->threads.all[threads.rows[i]];
        for (size_t step = 0; step < steps; step++) {
            double start_s = fmax(from_s + (double)step * step_s, thread->row->start_s);
            double end_s = fmin(from_s + (double)(step + 1) * step_s, thread->row->end_s);
            ifp_states own = ifp_states_within(facts, thread, start_s, end_s);
            if (!(end_s > start_s) || isnan(own.cpu_s))
                continue;
            if (boxes[step].end_s == 0 || start_s < boxes[step].start_s)
                boxes[step].start_s = start_s;
            boxes[step].end_s = fmax(boxes[step].end_s, end_s);
            boxes[step].sum.elapsed_s += own.elapsed_s;
            boxes[step].sum.cpu_s += own.cpu_s;
            boxes[step].sum.spin_s += own.spin_s;
            boxes[step].sum.runqueue_s += own.runqueue_s;
        }
    }
    const char *label = ifp_group_label(facts, threads);
    for (size_t step = 0; step < steps; step++)
        add_box(draft, label, boxes[step].start_s, boxes[step].end_s, boxes[step].sum);
}

/** A lane for each thread that has a known time, the working ones first. */
static ifp_groups single_threads(const ifp_facts *facts)
{
    ifp_selection all = ifp_select_all(facts->builder, facts->profile->threads.count);
    ifp_groups lanes = {0};
    for (int working = 1; working >= 0; working--) {
        for (size_t i = 0; i < all.count; i++) {
            ifp_selection lane = {&all.rows[i], 1};
            if (facts->threads.all[i].works == working && facts->threads.all[i].time_s >= 0)
                ifp_build_append(facts->builder, &lanes.items, &lanes.count, &lane, sizeof lane);
        }
    }
    return lanes;
}

void ifp_add_state_timeline(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    if (profile->slices.count == 0 || !(ifp_known(profile->run.wall_s) > 0))
        return;
    bool folded = profile->threads.count > MAX_LANES;
    ifp_groups lanes = folded ? ifp_group_threads(facts) : single_threads(facts);
    size_t steps = ifp_min_size(MAX_BOXES / ifp_max_size(lanes.count, 1), MAX_STEPS);

    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t i = 0; i < lanes.count; i++)
        add_lane(facts, &draft, lanes.items[i], steps);
    if (folded)
        draft.table.help = "A lane for each thread that stands out, and for the mean of each group "
                           "of alike ones (+N). " HEIGHTS;
    if (facts->code.sampled_s > 0 && !facts->gpus.only)
        draft.table.help =
            ifp_build_text(facts->builder, "%s Spin is estimated from samples.", draft.table.help);
    else if (profile->kernels.count > 0)
        draft.table.help =
            ifp_build_text(facts->builder, "%s Useful and spin are split by each thread's total.",
                           draft.table.help);
    ifp_chart chart = {
        .kind = IFP_CHART_STATES,
        .table = ifp_draft_finish(&draft),
        .x = "start_s",
        .y = {"end_s", "thread", "useful_pct", "spin_pct", "runqueue_pct", "asleep_pct",
              "unsplit_pct"},
        .y_title = "Thread",
    };
    ifp_layout_chart(layout, chart);
}
