/* Each thread's four states, over the whole run. */
#include "layout.h"

#include <inferprof/checked.h>

#define MAX_LANES 512
#define MAX_BOXES 24000
#define MAX_STEPS 240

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
    "A lane for each thread, the working ones first. A state's height is its share of that moment.",
    IFP_VOCABULARY(columns),
};

static void add_box(ifp_draft *draft, const char *lane, double start_s, double end_s,
                    ifp_states states)
{
    double whole_s = states.elapsed_s;
    if (!(whole_s > 0 && end_s > start_s) || isnan(states.cpu_s))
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

static void add_lane(const ifp_study *study, ifp_draft *draft, const ifp_thread_facts *thread,
                     size_t steps)
{
    double step_s = study->profile->run.wall_s / (double)steps;
    for (size_t i = 0; i < steps; i++) {
        double start_s = fmax((double)i * step_s, thread->row->start_s);
        double end_s = fmin((double)(i + 1) * step_s, thread->row->end_s);
        if (end_s > start_s)
            add_box(draft, thread->label, start_s, end_s,
                    ifp_states_within(study, thread, start_s, end_s));
    }
}

void ifp_add_state_timeline(const ifp_study *study, ifp_layout *layout)
{
    const ifp_profile *profile = study->profile;
    size_t count = profile->threads.count;
    if (profile->slices.count == 0 || count == 0 || !(ifp_known(profile->run.wall_s) > 0))
        return;
    double *time_s = ifp_build_array(study->builder, count, sizeof *time_s);
    if (!time_s)
        return;
    for (size_t i = 0; i < count; i++)
        time_s[i] = study->threads[i].time_s;
    ifp_selection busiest = ifp_select_greatest(study->builder, time_s, count);
    double least_s = busiest.count > MAX_LANES ? time_s[busiest.rows[MAX_LANES - 1]] : 0;
    size_t steps = ifp_min_size(MAX_BOXES / ifp_min_size(count, MAX_LANES), MAX_STEPS), lanes = 0;

    ifp_draft draft = ifp_draft_begin(study->builder, &plan);
    for (int working = 1; working >= 0; working--) {
        for (size_t i = 0; i < count && lanes < MAX_LANES; i++) {
            if (study->threads[i].works != working || !(study->threads[i].time_s >= least_s))
                continue;
            add_lane(study, &draft, &study->threads[i], steps);
            lanes++;
        }
    }
    if (study->sampled_s > 0 && !study->only_gpus)
        draft.table.help =
            ifp_build_text(study->builder, "%s Spin is estimated from samples.", plan.help);
    else if (profile->kernels.count > 0)
        draft.table.help = ifp_build_text(
            study->builder, "%s Useful and spin are split by each thread's total.", plan.help);
    if (count > MAX_LANES)
        draft.table.help = ifp_build_text(study->builder, "%s These are %zu of %zu threads.",
                                          draft.table.help, lanes, count);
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
