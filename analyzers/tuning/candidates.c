/* The candidates, and the launch lines of the best. */
#include "tuning/tuning.h"

#include <inferprof/cpuset.h>
#include <inferprof/home.h>
#include <stdlib.h>
#include <string.h>

#define HIDDEN IFP_COLUMN_DATA_ONLY

static const ifp_column columns[] = {
    {"name", "Candidate", IFP_UNIT_TEXT, 0, "A way to launch. The baseline is your own."},
    {"id", "No.", IFP_UNIT_ID, IFP_COLUMN_DETAIL, "Its number in the plots."},
    {"settings", "Settings", IFP_UNIT_TEXT, 0, "Its value of each --vary."},
    {"threads", "Threads", IFP_UNIT_COUNT, 0, "How many it asks for, over all replicas."},
    {"replicas", "Replicas", IFP_UNIT_COUNT, 0, "Teams that each take their own sequences: -dp."},
    {"cpus", "CPUs", IFP_UNIT_TEXT, HIDDEN, "One for each thread, in order; null when unpinned."},
    {"cpu_list", "CPUs", IFP_UNIT_TEXT, 0, "The operating system's numbers."},
    {"memory", "Memory", IFP_UNIT_TEXT, HIDDEN, "The NUMA policy, unless it is the default."},
    {"numa_nodes", "NUMA nodes", IFP_UNIT_TEXT, HIDDEN, "Those of that policy."},
    {"wait", "Waiting", IFP_UNIT_TEXT, HIDDEN, "OMP_WAIT_POLICY, if it is set."},
    {"score", "Score", IFP_UNIT_NUMBER, 0, "The median of its trials."},
    {"prefill_score", "Prefill", IFP_UNIT_TOKENS_PER_S, 0, "The median of its trials."},
    {"trials", "Trials", IFP_UNIT_COUNT, 0, "In the search and the proof."},
    {"state", "State", IFP_UNIT_TEXT, 0, "Kept to the end, dropped as slower, or ruled out."},
    {"reason", "Reason", IFP_UNIT_TEXT, HIDDEN, "Why it was ruled out."},
    {"placed", "Placed", IFP_UNIT_TEXT, HIDDEN, "Whether its threads were as asked."},
    {"placement", "Seen", IFP_UNIT_TEXT, IFP_COLUMN_DETAIL, "What /proc showed of its threads."},
    {"goal", "Goal", IFP_UNIT_TEXT, HIDDEN, "What the score measures."},
    {"verdict", "Verdict", IFP_UNIT_TEXT, 0, "Of the search's winner against the baseline."},
    {"proven", "Proven", IFP_UNIT_TEXT, HIDDEN, "Whether it beat the baseline beyond noise."},
    {"speedup", "Speed-up", IFP_UNIT_NUMBER, 0, "Over the baseline."},
    {"speedup_low", "At least", IFP_UNIT_NUMBER, HIDDEN, "The interval's lower end."},
    {"speedup_high", "At most", IFP_UNIT_NUMBER, HIDDEN, "The interval's upper end."},
    {"confidence", "Confidence", IFP_UNIT_NUMBER, HIDDEN, "Of that interval."},
    {"pairs", "Pairs", IFP_UNIT_COUNT, HIDDEN, "Of runs in the proof."},
    {"cut_pairs", "Cut off", IFP_UNIT_COUNT, HIDDEN, "Pairs that count by wall time."},
    {"change", "To apply it", IFP_UNIT_TEXT, 0,
     "What the lines lack, where a profile kept only part."},
    {"command", "Shell", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "A line to paste."},
    {"llama", "llama.cpp", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "Its own options for this placement."},
    {"likwid_pin", "likwid-pin", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The same with likwid."},
    {"srun", "srun", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The same under Slurm."},
    {"both_command", "Both phases", IFP_UNIT_TEXT, IFP_COLUMN_CODE,
     "Decode's threads and prefill's in one launch, which was not itself measured."},
};

#define PLACEMENT "threads", "replicas", "cpus", "cpu_list", "memory", "numa_nodes", "wait"
#define CHOICE                                                                                     \
    "name", "settings", PLACEMENT, "goal", "score", "verdict", "proven", "speedup", "speedup_low", \
        "speedup_high", "confidence", "pairs", "cut_pairs", "placed", "placement", "change",       \
        "command", "llama", "likwid_pin", "srun"

static const ifp_table_plan planned = {
    "candidates",
    "Candidates",
    "The likeliest to win come first.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", PLACEMENT),
};

static const ifp_table_plan measured = {
    "candidates",
    "Candidates",
    "A dropped candidate had few trials, so its score is rough.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "id", "settings", PLACEMENT, "score", "prefill_score", "trials", "state",
             "reason", "placed", "command"),
};

static const ifp_table_plan baseline_plan = {
    "baseline",
    "Baseline",
    "Your own launch.",
    IFP_TABLE_RECORD,
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "settings", PLACEMENT, "score", "prefill_score", "placed", "placement",
             "command"),
};

static const ifp_table_plan best_plans[] = {
    {"best", "Best launch", "Its score is from the proof, where there was one.", IFP_TABLE_RECORD,
     IFP_VOCABULARY(columns), IFP_PICK(CHOICE)},
    {"best_prefill", "Best launch for prefill", "Its score is from the proof, where there was one.",
     IFP_TABLE_RECORD, IFP_VOCABULARY(columns), IFP_PICK(CHOICE, "both_command")},
};

static void put_line(const ifp_profile *profile, ifp_draft *draft, const char *key,
                     const char *line)
{
    ifp_put_optional_text(draft, key, ifp_profile_typed_line(profile, line));
}

static void put_change(const ifp_profile *profile, const ifp_candidate_row *row, ifp_draft *draft)
{
    if (!row->shell || !ifp_is_redacted(ifp_profile_typed_line(profile, row->shell))) {
        ifp_draft_hide(draft, "change");
        return;
    }
    int64_t team = row->threads / (row->replicas > 1 ? row->replicas : 1);
    ifp_put_text(
        draft, "change",
        ifp_build_text(draft->builder,
                       "The profile keeps only the harmless words of your command. Put "
                       "what the shell line has before the program in front of your own "
                       "command, with %lld for {threads}%s%s.",
                       (long long)team,
                       row->cpus ? ifp_build_text(draft->builder, " and %s for {cpus}", row->cpus)
                                 : "",
                       row->settings ? ", and the settings above. " IFP_REDACTED
                                       "-2 is the second value of its list"
                                     : ""));
}

static void put_cpus(ifp_draft *draft, const char *list)
{
    unsigned *cpus = ifp_build_array(draft->builder, strlen(list) / 2 + 1, sizeof *cpus);
    ifp_cell cell = {.kind = IFP_CELL_CPUS, .cpus = cpus, .text = list};
    ifp_cpuset set = {0};
    for (char *end; cpus && *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        cpus[cell.count] = (unsigned)strtoul(list, &end, 10);
        ifp_cpuset_add(&set, cpus[cell.count++]);
    }
    ifp_put_cell(draft, "cpus", cell);
    ifp_text ranges = {0};
    ifp_cpuset_format(&set, &ranges);
    ifp_put_text(draft, "cpu_list", ifp_build_text(draft->builder, "%s", ifp_text_string(&ranges)));
    ifp_text_release(&ranges);
}

static bool tries_replicas(const ifp_profile *profile)
{
    for (size_t i = 0; i < profile->candidates.count; i++)
        if (profile->candidates.rows[i].replicas > 1)
            return true;
    return false;
}

static void add_row(const ifp_profile *profile, int64_t id, ifp_draft *draft)
{
    const ifp_candidate_row *row = &profile->candidates.rows[id];
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "name", ifp_candidate_name(profile, id));
    put_line(profile, draft, "settings", row->settings);
    if (!row->settings)
        ifp_draft_hide(draft, "settings");
    ifp_put_integer(draft, "id", id);
    ifp_put_integer(draft, "threads", row->threads);
    ifp_put_integer(draft, "replicas", row->replicas);
    if (!tries_replicas(profile))
        ifp_draft_hide(draft, "replicas");
    if (row->cpus)
        put_cpus(draft, row->cpus);
    else
        ifp_put_text(draft, "cpu_list", "unpinned");
    const char *const texts[][2] = {
        {"memory", row->memory}, {"numa_nodes", row->numa_nodes}, {"wait", row->wait},
        {"state", row->state},   {"reason", row->reason},
    };
    for (size_t i = 0; i < IFP_COUNT(texts); i++)
        ifp_put_optional_text(draft, texts[i][0], texts[i][1]);
    put_line(profile, draft, "command", row->shell);
    put_line(profile, draft, "llama", row->llama);
    put_line(profile, draft, "likwid_pin", row->likwid_pin);
    put_line(profile, draft, "srun", row->srun);
    const ifp_trial_row *witness = ifp_placement_witness(profile, id);
    if (witness && witness->placed != IFP_UNKNOWN)
        ifp_put_flag(draft, "placed", witness->placed == 1);
    ifp_put_optional_text(draft, "placement", witness ? witness->placement : NULL);
}

static void add_best(const ifp_trial_scores *scores, const ifp_choice_row *choice,
                     ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(layout->builder, &best_plans[choice->id]);
    add_row(scores->profile, choice->best, &draft);
    ifp_name_scores(scores->profile, &draft);
    ifp_draft_retitle(&draft, "score", ifp_score_title(choice));
    ifp_put_text(&draft, "goal", choice->goal);
    ifp_put_optional_number(&draft, "score",
                            ifp_median_score(scores, choice->best, choice->id, true));
    ifp_put_text(&draft, "verdict", choice->verdict);
    ifp_put_flag(&draft, "proven", strcmp(choice->verdict, "better") == 0);
    ifp_put_number_or(&draft, "speedup", choice->best == IFP_BASELINE ? 1 : choice->speedup,
                      "The baseline failed, or was cut off.");
    if (choice->best != IFP_BASELINE) {
        ifp_put_optional_number(&draft, "speedup_low", choice->low);
        ifp_put_optional_number(&draft, "speedup_high", choice->high);
    }
    ifp_put_number(&draft, "confidence", choice->confidence);
    ifp_put_integer(&draft, "pairs", choice->pairs);
    ifp_put_integer(&draft, "cut_pairs", choice->cut_pairs);
    put_change(scores->profile, &scores->profile->candidates.rows[choice->best], &draft);
    put_line(scores->profile, &draft, "both_command", choice->command);
    if (!choice->command)
        ifp_draft_hide(&draft, "both_command");
    bool repeats = choice->id > 0 && choice->best == scores->profile->choices.rows[0].best;
    (repeats ? ifp_layout_export : ifp_layout_table)(layout, ifp_draft_finish(&draft));
}

static void add_scored_row(const ifp_trial_scores *scores, int64_t id, bool fresh, ifp_draft *draft)
{
    add_row(scores->profile, id, draft);
    ifp_put_optional_number(draft, "score", ifp_median_score(scores, id, 0, fresh));
    ifp_put_optional_number(draft, "prefill_score", ifp_median_score(scores, id, 1, fresh));
    int64_t trials = 0;
    for (size_t i = 0; i < scores->profile->trials.count; i++)
        trials += scores->profile->trials.rows[i].candidate == id;
    ifp_put_integer(draft, "trials", trials);
}

void ifp_lay_out_tuning(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_trial_scores scores = {
        profile, ifp_build_array(layout->builder, profile->trials.count, sizeof(double))};
    if (!scores.scratch)
        return;
    ifp_layout_section(layout, "launch", "Launch", "How to start the program on this machine.");
    for (size_t i = 0; i < profile->choices.count && i < IFP_COUNT(best_plans); i++)
        add_best(&scores, &profile->choices.rows[i], layout);
    ifp_draft draft = ifp_draft_begin(layout->builder, &baseline_plan);
    ifp_name_scores(profile, &draft);
    add_scored_row(&scores, IFP_BASELINE, true, &draft);
    ifp_layout_export(layout, ifp_draft_finish(&draft));

    ifp_layout_section(layout, "search", "Search",
                       "The candidates ran in turn, and then the winner ran in pairs with the "
                       "baseline.");
    draft = ifp_draft_begin(layout->builder, &measured);
    ifp_draft_hide(&draft, "command");
    ifp_draft_hide(&draft, "settings");
    ifp_name_scores(profile, &draft);
    for (size_t i = 0; i < profile->candidates.count; i++)
        add_scored_row(&scores, (int64_t)i, false, &draft);
    const ifp_table *candidates = ifp_draft_finish(&draft);
    ifp_layout_table(layout, candidates);
    ifp_layout_brief(layout, candidates);
    ifp_add_trials(profile, layout);
    ifp_word_tuning(profile, layout);
}

void ifp_lay_out_plan(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_layout_section(layout, "plan", "Plan", "A tuning sets these against your own launch.");
    ifp_draft draft = ifp_draft_begin(layout->builder, &planned);
    for (size_t i = 0; i < profile->candidates.count; i++)
        add_row(profile, (int64_t)i, &draft);
    if (!tries_replicas(profile) && draft.table.row_count > 0 &&
        profile->candidates.rows[0].threads > 1)
        draft.table.note = "For N sequences at once, -npl N adds candidates with replicas.";
    ifp_layout_table(layout, ifp_draft_finish(&draft));
    layout->analysis->title =
        ifp_build_text(layout->builder, "%zu candidates", draft.table.row_count);
    layout->analysis->tables_only = true;
}
