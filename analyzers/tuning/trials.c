/* What the trials scored, and every trial as a table and in plots. */
#include "tuning/tuning.h"

#include <inferprof/statistics.h>
#include <string.h>

static const ifp_column columns[] = {
    {"name", "Candidate", IFP_UNIT_TEXT, 0, "What ran."},
    {"candidate", "Candidate", IFP_UNIT_ID, 0, "Its number."},
    {"stage", "Stage", IFP_UNIT_TEXT, 0, "The search, or the proof."},
    {"start_s", "Start", IFP_UNIT_SECONDS, 0, "From the start of the tuning."},
    {"wall_s", "Wall time", IFP_UNIT_SECONDS, 0, "Until it ended, or was ended."},
    {"outcome", "Outcome", IFP_UNIT_TEXT, 0, "Finished, failed, cut off, stopped or misplaced."},
    {"reason", "Reason", IFP_UNIT_TEXT, 0, "Why it does not count."},
    {"score", "Score", IFP_UNIT_NUMBER, 0, "What it gave."},
    {"prefill_score", "Prefill", IFP_UNIT_TOKENS_PER_S, 0, "What it gave."},
    {"placement", "Seen", IFP_UNIT_TEXT, 0, "What /proc showed of its threads."},
    {"baseline", "Baseline", IFP_UNIT_NUMBER, 0, "A score of your own launch."},
    {"winner", "Winner of the search", IFP_UNIT_NUMBER, 0, "A score of the search's winner."},
    {"other", "Others", IFP_UNIT_NUMBER, 0, "A score of another candidate."},
};

static const ifp_table_plan trials_plan = {
    "trials",
    "Trials",
    "In the order in which they ran.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "candidate", "stage", "start_s", "wall_s", "outcome", "reason", "score",
             "prefill_score", "placement"),
};

static const ifp_table_plan problems_plan = {
    "problems",
    "Trials that went wrong",
    "A trial is cut off when it takes far longer than the best.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "stage", "outcome", "reason"),
};

static const ifp_table_plan points_plan = {
    "points",
    NULL,
    "A point for each trial that gave a score.",
    IFP_VOCABULARY(columns),
    IFP_PICK("candidate", "start_s", "baseline", "winner", "other"),
};

static const struct goal {
    const char *key, *title;
    ifp_unit unit;
} goals[] = {
    {"decode", "Decode", IFP_UNIT_TOKENS_PER_S},
    {"prefill", "Prefill", IFP_UNIT_TOKENS_PER_S},
    {"mixed", "Speed", IFP_UNIT_TOKENS_PER_S},
    {"wall", "Wall time", IFP_UNIT_SECONDS},
    {"throughput", "Throughput", IFP_UNIT_TOKENS_PER_S},
    {"goodput", "Goodput (requests/s)", IFP_UNIT_NUMBER},
    {"metric", "Metric", IFP_UNIT_NUMBER},
};

static const struct goal *goal_of(const ifp_choice_row *choice)
{
    size_t i = 0;
    while (i + 1 < IFP_COUNT(goals) && strcmp(goals[i].key, choice->goal) != 0)
        i++;
    return &goals[i];
}

const char *ifp_score_title(const ifp_choice_row *choice)
{
    return goal_of(choice)->title;
}

static void set_unit(ifp_draft *draft, const char *key, const ifp_choice_row *choice)
{
    int column = ifp_table_column(&draft->table, key);
    if (column >= 0)
        draft->columns[column].unit = goal_of(choice)->unit;
}

void ifp_name_scores(const ifp_profile *profile, ifp_draft *draft)
{
    if (profile->choices.count < 2)
        ifp_draft_hide(draft, "prefill_score");
    if (profile->choices.count == 0)
        return;
    ifp_draft_retitle(draft, "score", ifp_score_title(profile->choices.rows));
    set_unit(draft, "score", profile->choices.rows);
}

double ifp_median_score(const ifp_trial_scores *scores, int64_t candidate, int64_t choice,
                        bool fresh)
{
    size_t count = 0;
    for (size_t i = 0; i < scores->profile->trials.count; i++) {
        const ifp_trial_row *trial = &scores->profile->trials.rows[i];
        double score = ifp_trial_score(trial, choice);
        if (trial->candidate == candidate && !isnan(score) &&
            (!fresh || trial->rival != IFP_UNKNOWN))
            scores->scratch[count++] = score;
    }
    return count == 0 && fresh ? ifp_median_score(scores, candidate, choice, false)
                               : ifp_median(scores->scratch, count);
}

const ifp_trial_row *ifp_placement_witness(const ifp_profile *profile, int64_t candidate)
{
    const ifp_trial_row *found = NULL;
    for (size_t i = 0; i < profile->trials.count; i++) {
        const ifp_trial_row *trial = &profile->trials.rows[i];
        if (trial->candidate == candidate &&
            (!found || found->placed == IFP_UNKNOWN || trial->placed != IFP_UNKNOWN))
            found = trial;
    }
    return found;
}

static void add_row(const ifp_profile *profile, const ifp_trial_row *trial, ifp_draft *draft)
{
    bool misplaced = !trial->reason && trial->placed == 0;
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "name", ifp_candidate_name(profile, trial->candidate));
    ifp_put_integer(draft, "candidate", trial->candidate);
    ifp_put_text(draft, "stage", trial->rival == IFP_UNKNOWN ? "search" : "proof");
    ifp_put_number(draft, "start_s", trial->start_s);
    ifp_put_number(draft, "wall_s", trial->wall_s);
    ifp_put_text(draft, "outcome", misplaced ? "misplaced" : trial->outcome);
    if (trial->reason || misplaced)
        ifp_put_text(draft, "reason", misplaced ? trial->placement : trial->reason);
    ifp_put_optional_number(draft, "score", trial->score);
    ifp_put_optional_number(draft, "prefill_score", trial->prefill_score);
    ifp_put_text(draft, "placement", trial->placement);
}

static void add_plot(const ifp_profile *profile, const ifp_choice_row *choice, const char *x,
                     const char *x_words, ifp_layout *layout)
{
    ifp_chart chart = {.kind = IFP_CHART_POINTS,
                       .x = x,
                       .y = {"baseline", "winner", "other"},
                       .y_title = ifp_score_title(choice)};
    ifp_draft draft = ifp_draft_begin(layout->builder, &points_plan);
    draft.table.title = ifp_build_text(layout->builder, "%s %s", chart.y_title, x_words);
    for (size_t i = 0; chart.y[i]; i++)
        set_unit(&draft, chart.y[i], choice);
    for (size_t i = 0; i < profile->trials.count; i++) {
        const ifp_trial_row *trial = &profile->trials.rows[i];
        size_t series = trial->candidate == IFP_BASELINE         ? 0
                        : trial->candidate == choice->challenger ? 1
                                                                 : 2;
        ifp_draft_row(&draft, 0);
        ifp_put_integer(&draft, "candidate", trial->candidate);
        ifp_put_number(&draft, "start_s", trial->start_s);
        ifp_put_number(&draft, chart.y[series], ifp_trial_score(trial, choice->id));
    }
    chart.table = ifp_draft_finish(&draft);
    ifp_layout_chart(layout, chart);
}

void ifp_add_trials(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_draft all = ifp_draft_begin(layout->builder, &trials_plan);
    ifp_draft problems = ifp_draft_begin(layout->builder, &problems_plan);
    ifp_name_scores(profile, &all);
    for (size_t i = 0; i < profile->trials.count; i++) {
        const ifp_trial_row *trial = &profile->trials.rows[i];
        add_row(profile, trial, &all);
        if (trial->reason || trial->placed == 0)
            add_row(profile, trial, &problems);
    }
    ifp_layout_export(layout, ifp_draft_finish(&all));
    ifp_layout_top(layout, ifp_draft_finish(&problems), 12);
    for (size_t i = 0; i < profile->choices.count && i < 2; i++) {
        add_plot(profile, &profile->choices.rows[i], "candidate", "by candidate", layout);
        add_plot(profile, &profile->choices.rows[i], "start_s", "over time", layout);
    }
}
