/* How long each pass over the model took: percentiles, and the series. */
#include "views/views.h"

#include <inferprof/checked.h>
#include <inttypes.h>
#include <stdlib.h>

#define CHART_POINTS 1000
#define LEAST_SAMPLED_POINTS 256 /* a sample as dense as this is drawn as a line */

static const ifp_column columns[] = {
    IFP_SECTION_COLUMN,
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "The phase that the passes belong to."},
    {"phase_id", "Phase #", IFP_UNIT_ID, 0, "Tells phases of the same name apart."},
    {"replica", "Replica", IFP_UNIT_ID, 0, "The replica that made the pass."},
    {"passes", "Passes", IFP_UNIT_COUNT, 0, "Passes over the model. In decode a pass is a token."},
    {"mean_s", "Mean", IFP_UNIT_SECONDS, 0, "The mean time of a pass."},
    {"min_s", "Fastest", IFP_UNIT_SECONDS, 0, "The shortest pass."},
    {"p50_s", "Median", IFP_UNIT_SECONDS, 0, "Half of the passes took at most this long."},
    {"p90_s", "90%", IFP_UNIT_SECONDS, 0, "90% of the passes took at most this long."},
    {"p99_s", "99%", IFP_UNIT_SECONDS, 0, "99% of the passes took at most this long."},
    {"max_s", "Slowest", IFP_UNIT_SECONDS, 0, "The longest pass."},
    {"source", "From", IFP_UNIT_TEXT, 0,
     "Every pass gives exact times. The histogram counts all passes too, and is good to 1%."},
    {"number", "Pass", IFP_UNIT_ID, 0, "The pass's number in its phase, from 0."},
    {"tokens", "Tokens", IFP_UNIT_COUNT, 0, "Tokens in the pass."},
    {"start_s", "Start", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "The pass's wall time."},
    {"work_s", "Working", IFP_UNIT_SECONDS, 0,
     "The mean thread's work in the pass, or its GPU's and its own."},
    {"wait_s", "Waiting", IFP_UNIT_SECONDS, 0, "The mean thread's time at barriers in the pass."},
    {"first_token_s", "Time to first token", IFP_UNIT_SECONDS, 0,
     "From the end of loading until the first generated token was out: the prefill's wall time."},
    {"first_token_after_launch_s", "The same, from launch", IFP_UNIT_SECONDS, 0,
     "From the start of the run, so with the model's loading."},
    {"prompt_tokens", "Prompt tokens", IFP_UNIT_COUNT, 0, "The length of the prompt."},
};

static const ifp_table_plan first_token_plan = {
    "first_token",
    "First token",
    "How long a user waits before text appears.",
    IFP_TABLE_RECORD,
    IFP_VOCABULARY(columns),
    IFP_PICK("first_token_s", "first_token_after_launch_s", "prompt_tokens"),
};

static const ifp_table_plan latency_plan = {
    "latency",
    "Latency",
    "How long a pass over the model took. In decode, that is the time between two tokens.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", "passes", "mean_s", "min_s", "p50_s", "p90_s", "p99_s",
             "max_s", "source"),
};

static const ifp_table_plan passes_plan = {
    "passes",
    "Passes",
    "Each pass over the model that the profile keeps.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", "replica", "number", "tokens", "start_s", "time_s",
             "work_s", "wait_s"),
};

static const ifp_table_plan chart_plan = {
    "chart_passes",
    "Time per pass",
    "Attention over a growing context gives a slow rise; spikes suggest a disturbance.",
    IFP_VOCABULARY(columns),
    IFP_PICK("number", "time_s", "wait_s", "max_s"),
};

/** `weight` passes that each took this long. */
typedef struct {
    double time_s;
    double weight;
} bin;

static int by_time(const void *left, const void *right)
{
    return ifp_compare(((const bin *)left)->time_s, ((const bin *)right)->time_s);
}

/** By nearest rank, so that every figure is the time of some pass. */
static void put_percentiles(ifp_draft *draft, bin *bins, size_t count)
{
    static const struct {
        const char *key;
        double percent;
    } ranks[] = {{"min_s", 0}, {"p50_s", 50}, {"p90_s", 90}, {"p99_s", 99}, {"max_s", 100}};

    double weight = 0, time_s = 0;
    for (size_t i = 0; i < count; i++) {
        weight += bins[i].weight;
        time_s += bins[i].weight * bins[i].time_s;
    }
    double mean_s = ifp_quotient(time_s, weight), below = 0;
    ifp_put_number(draft, "mean_s", mean_s);
    qsort(bins, count, sizeof *bins, by_time);
    size_t at = 0;
    for (size_t i = 0; i < IFP_COUNT(ranks); i++) {
        while (at + 1 < count && 100 * (below + bins[at].weight) < ranks[i].percent * weight)
            below += bins[at++].weight;
        ifp_put_number(draft, ranks[i].key, isnan(mean_s) ? NAN : bins[at].time_s);
    }
}

static void add_phase_row(ifp_draft *draft, const ifp_phase_facts *phase)
{
    ifp_draft_row(draft, 0);
    ifp_put_section(draft, phase);
    ifp_put_text(draft, "phase", phase->name);
    ifp_put_integer(draft, "phase_id", phase->row->id);
}

static void add_latency(const ifp_facts *facts, ifp_draft *draft, const ifp_phase_facts *phase)
{
    bool exact = (double)phase->pass_rows.count == phase->passes;
    ifp_selection rows = exact ? phase->pass_rows : phase->latency_rows;
    bin *bins = ifp_build_array(facts->builder, rows.count, sizeof *bins);
    if (!bins)
        return;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (exact) {
            bins[count++] = (bin){ifp_known(facts->profile->passes.rows[rows.rows[i]].time_s), 1};
            continue;
        }
        const ifp_latency_row *row = &facts->profile->latencies.rows[rows.rows[i]];
        if (row->passes > 0)
            bins[count++] = (bin){ifp_known((row->low_s + row->high_s) / 2), (double)row->passes};
    }
    add_phase_row(draft, phase);
    ifp_put_number(draft, "passes", phase->passes);
    put_percentiles(draft, bins, count);
    if (count > 0)
        ifp_put_text(draft, "source", exact ? "every pass" : "histogram");
}

static void add_pass(ifp_draft *draft, const ifp_phase_facts *phase, const ifp_pass_row *pass)
{
    add_phase_row(draft, phase);
    ifp_put_integer(draft, "number", pass->number);
    ifp_put_integer(draft, "tokens", pass->tokens);
    ifp_put_number(draft, "start_s", pass->start_s);
    ifp_put_number(draft, "time_s", ifp_known(pass->time_s));
    if (phase->why_no_kernels) {
        ifp_put_unknown(draft, "work_s", phase->why_no_kernels);
        ifp_put_unknown(draft, "wait_s", phase->why_no_kernels);
    } else {
        ifp_put_number(draft, "work_s", ifp_known(pass->work_s));
        ifp_put_number(draft, "wait_s", ifp_known(pass->wait_s));
    }
}

/** One point for all of `rows`. */
static void add_point(const ifp_facts *facts, ifp_draft *draft, const ifp_phase_facts *phase,
                      ifp_selection rows, bool with_slowest)
{
    ifp_pass_row mean = {.number = facts->profile->passes.rows[rows.rows[0]].number};
    double slowest_s = NAN;
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_pass_row *pass = &facts->profile->passes.rows[rows.rows[i]];
        mean.time_s += ifp_known(pass->time_s) / (double)rows.count;
        mean.wait_s += ifp_known(pass->wait_s) / (double)rows.count;
        slowest_s = fmax(slowest_s, ifp_known(pass->time_s));
    }
    if (mean.number < 0)
        return;
    add_pass(draft, phase, &mean);
    if (with_slowest)
        ifp_put_number(draft, "max_s", slowest_s);
}

/* Of a long phase, a profile keeps some stretches of passes whole, and a sample of the others. */
static int64_t step_to(const ifp_pass_row *all, ifp_selection rows, size_t index)
{
    int64_t from = all[rows.rows[index - 1]].number, to = all[rows.rows[index]].number;
    return from >= 0 && to >= from ? to - from : 0;
}

static void add_chart(const ifp_facts *facts, ifp_layout *layout, const ifp_phase_facts *phase)
{
    ifp_builder *builder = facts->builder;
    const ifp_phase_facts *lead = phase->parts[0];
    ifp_selection rows = lead->pass_rows;
    size_t step = ifp_div_up(rows.count, CHART_POINTS);
    ifp_draft draft = ifp_draft_begin(builder, &chart_plan);
    const ifp_pass_row *all = facts->profile->passes.rows;
    int64_t widest_step = all[rows.rows[rows.count - 1]].number / LEAST_SAMPLED_POINTS;
    for (size_t first = 0, end = 1; first < rows.count; first = end++) {
        while (end < rows.count && end - first < step && step_to(all, rows, end) == 1)
            end++;
        add_point(facts, &draft, phase, (ifp_selection){rows.rows + first, end - first}, step > 1);
        int64_t next_step = end < rows.count ? step_to(all, rows, end) : 0;
        if (next_step > 1 && next_step > widest_step) {
            ifp_draft_row(&draft, 0); /* a point without values breaks the lines */
            ifp_put_integer(&draft, "number", all[rows.rows[end]].number - 1);
        }
    }

    const char *noun = ifp_phase_unit_of(phase).noun;
    ifp_table *table = &draft.table;
    table->title = ifp_build_text(builder, "Time per %s in %s", noun, phase->label);
    if (phase->passes == phase->tokens)
        ifp_draft_retitle(&draft, "number", "Token");
    if (step > 1)
        table->help = ifp_build_text(builder, "%s Each point is the mean of %s%zu.", table->help,
                                     (double)rows.count < lead->passes ? "up to " : "", step);
    if (phase->part_count > 1)
        table->help = ifp_build_text(builder, "%s These are replica %" PRId64 "'s.", table->help,
                                     lead->row->replica);
    if ((double)rows.count < lead->passes)
        table->help = ifp_build_text(builder, "%s The profile keeps %zu of the %.0f.", table->help,
                                     rows.count, lead->passes);
    ifp_chart chart = {
        .kind = IFP_CHART_LINES,
        .table = ifp_draft_finish(&draft),
        .x = "number",
        .y = {"time_s", phase->gpus ? "max_s" : "wait_s", phase->gpus ? NULL : "max_s"},
        .y_title = "Time",
        .marks = ifp_mark_slow_passes(facts, lead),
    };
    ifp_layout_chart(layout, chart);
}

static void add_first_token(const ifp_facts *facts, ifp_layout *layout)
{
    static const char why[] = "The run was not seen to generate a token.";
    const ifp_phase_facts *prefill = facts->phases.prompt;
    if (!prefill)
        return;
    ifp_draft draft = ifp_draft_begin(facts->builder, &first_token_plan);
    ifp_draft_row(&draft, 0);
    ifp_put_number_or(&draft, "first_token_s", facts->phases.first_token_s, why);
    ifp_put_number_or(&draft, "first_token_after_launch_s",
                      prefill->row->start_s + facts->phases.first_token_s, why);
    ifp_put_number_or(&draft, "prompt_tokens",
                      isnan(facts->phases.first_token_s) ? NAN : prefill->tokens, why);
    if (prefill->label != prefill->name)
        draft.table.note = ifp_build_text(facts->builder, "For %s.", prefill->label);
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

void ifp_add_tokens(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_draft latency = ifp_draft_begin(facts->builder, &latency_plan);
    ifp_draft passes = ifp_draft_begin(facts->builder, &passes_plan);
    for (size_t i = 0; i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        if (phase->passes > 0)
            add_latency(facts, &latency, phase);
        for (size_t j = 0; j < phase->pass_rows.count; j++) {
            const ifp_pass_row *pass = &facts->profile->passes.rows[phase->pass_rows.rows[j]];
            add_pass(&passes, phase, pass);
            if (facts->job.replica_count > 0)
                ifp_put_integer(&passes, "replica",
                                facts->profile->phases.rows[pass->phase].replica);
        }
    }
    ifp_hide_phase_marks(facts, &latency, "phase_id");
    ifp_layout_table(layout, ifp_draft_finish(&latency));
    ifp_layout_export(layout, ifp_draft_finish(&passes));
    add_first_token(facts, layout);
    if (facts->phases.focus && facts->phases.focus->parts[0]->pass_rows.count > 1)
        add_chart(facts, layout, facts->phases.focus);
}
