/* A long run, stretch by stretch: what its totals gained in each. */
#include "views/views.h"

#define LEAST_STEP_S 0.8 /* under the time between two saves */
#define LEAST_SHOWN_STEPS 10
#define MOST_STEPS 120
#define MOST_SHOWN_STEPS 12

typedef IFP_GAIN(ifp_phase_row) phase_gain;
typedef IFP_GAIN(ifp_thread_row) thread_gain;

static const ifp_column columns[] = {
    {"start_s", "From", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"end_s", "To", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"middle_s", "Time", IFP_UNIT_SECONDS, IFP_COLUMN_DATA_ONLY, "Halfway between those."},
    {"prefill_tokens_per_s", "Prefill", IFP_UNIT_TOKENS_PER_S, 0,
     "Prompt tokens over all of this time, idle time included."},
    {"decode_tokens_per_s", "Decode", IFP_UNIT_TOKENS_PER_S, 0,
     "Generated tokens of all sequences over all of this time, idle time included."},
    {"decode_pass_s", "Decode pass", IFP_UNIT_SECONDS, 0, "The mean time of a pass in decode."},
    {"active_threads", "Active threads", IFP_UNIT_NUMBER, 0, "On a CPU, on average."},
    {"runqueue_threads", "In the run queue", IFP_UNIT_NUMBER, 0,
     "Threads that were ready to run, but without a CPU, on average."},
};

static const ifp_table_plan plan = {
    "history",
    "History",
    "The run, stretch by stretch. 'inferprof report --from S --to S' gives all figures for one.",
    IFP_VOCABULARY(columns),
};

typedef struct {
    double start_s, end_s;
    double prefill_tokens, decode_tokens, decode_passes, decode_s;
    double cpu_s, runqueue_s;
} step;

/* Where passes mix prompts and decoding, the probe has counted the two apart. */
static void add_phase_gain(const ifp_phase_row *phase, const ifp_phase_row *gain, step *sum)
{
    bool decodes = phase->role == IFP_PHASE_DECODE;
    if (!decodes && phase->role != IFP_PHASE_PREFILL && phase->role != IFP_PHASE_MIXED)
        return;
    double tokens = fmax(0, (double)gain->tokens), decoded = decodes ? tokens : 0;
    if (phase->decoded_tokens >= 0)
        decoded = ifp_clamp((double)gain->decoded_tokens, 0, tokens);
    else if (phase->role == IFP_PHASE_MIXED && tokens > 0)
        decoded = NAN;
    sum->decode_tokens += decoded;
    sum->prefill_tokens += tokens - decoded;
    sum->decode_passes += decodes ? fmax(0, (double)gain->passes) : 0;
    sum->decode_s += decodes ? gain->time_s : 0;
}

/** How many of the buckets and of each kind of gains have been summed. */
typedef struct {
    size_t buckets, phases, threads;
} progress;

/* Old buckets are wider than new ones, so steps of about one length take several of the new. */
static step take_step(const ifp_profile *profile, double until_s, progress *done)
{
    const ifp_history *history = &profile->history;
    const ifp_bucket *buckets = history->buckets.rows;
    step sum = {.start_s = buckets[done->buckets].start_s};
    double last_s = buckets[history->buckets.count - 1].end_s;
    do /* a last sliver would have figures of mere chance */
        sum.end_s = buckets[done->buckets++].end_s;
    while (done->buckets < history->buckets.count &&
           ((sum.end_s + buckets[done->buckets].end_s) / 2 < until_s ||
            last_s - sum.end_s < (sum.end_s - sum.start_s) / 2));
    const phase_gain *phases = history->gains[IFP_ROW_PHASE].rows;
    for (; done->phases < history->gains[IFP_ROW_PHASE].count &&
           phases[done->phases].start_s < sum.end_s;
         done->phases++) {
        const ifp_phase_row *gain = &phases[done->phases].row;
        add_phase_gain(&profile->phases.rows[gain->id], gain, &sum);
    }
    const thread_gain *threads = history->gains[IFP_ROW_THREAD].rows;
    for (; done->threads < history->gains[IFP_ROW_THREAD].count &&
           threads[done->threads].start_s < sum.end_s;
         done->threads++) {
        sum.cpu_s += threads[done->threads].row.cpu_s;
        sum.runqueue_s += threads[done->threads].row.runqueue_s;
    }
    return sum;
}

static const ifp_table *make_table(const ifp_facts *facts, size_t most_steps)
{
    const ifp_profile *profile = facts->profile;
    size_t count = profile->history.buckets.count;
    bool has_tokens = false, has_waits = false;
    for (size_t i = 0; i < profile->phases.count; i++)
        has_tokens |= profile->phases.rows[i].tokens > 0 && !facts->phases.contexts_overlap;
    for (size_t i = 0; i < profile->threads.count; i++)
        has_waits |= !isnan(profile->threads.rows[i].runqueue_s);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (progress done = {0}; done.buckets < count;) {
        double step_s = fmax(profile->run.wall_s / (double)most_steps, LEAST_STEP_S);
        step sum =
            take_step(profile, profile->history.buckets.rows[done.buckets].start_s + step_s, &done);
        double time_s = sum.end_s - sum.start_s;
        ifp_draft_row(&draft, 0);
        ifp_put_number(&draft, "start_s", sum.start_s);
        ifp_put_number(&draft, "end_s", sum.end_s);
        ifp_put_number(&draft, "middle_s", sum.start_s + time_s / 2);
        ifp_put_number(&draft, "active_threads", fmax(0, sum.cpu_s) / time_s);
        ifp_put_number(&draft, "runqueue_threads",
                       has_waits ? fmax(0, sum.runqueue_s) / time_s : NAN);
        if (!has_tokens)
            continue;
        ifp_put_number(&draft, "prefill_tokens_per_s", sum.prefill_tokens / time_s);
        ifp_put_number(&draft, "decode_tokens_per_s", sum.decode_tokens / time_s);
        ifp_put_optional_number(&draft, "decode_pass_s",
                                ifp_quotient(fmax(0, sum.decode_s), sum.decode_passes));
    }
    return ifp_draft_finish(&draft);
}

void ifp_add_history(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_table *table = make_table(facts, MOST_STEPS);
    ifp_layout_export(layout, table);
    /* Without tokens, the threads' timeline says the same. A benchmark's rows differ by design. */
    if (table->row_count < LEAST_SHOWN_STEPS || !facts->phases.focus ||
        !(facts->phases.focus->tokens > 0) || facts->phases.has_sections ||
        facts->phases.contexts_overlap)
        return;
    ifp_layout_show(layout, make_table(facts, MOST_SHOWN_STEPS));
    static const char *const charts[][2] = {{"decode_tokens_per_s", "Decode over time"},
                                            {"prefill_tokens_per_s", "Prefill over time"}};
    for (size_t i = 0; i < IFP_COUNT(charts); i++) {
        size_t busy_steps = 0;
        for (size_t row = 0; row < table->row_count; row++)
            busy_steps += ifp_cell_number(ifp_table_cell(table, row, charts[i][0])) > 0;
        if (busy_steps > 1)
            ifp_layout_chart(
                layout,
                (ifp_chart){.title = charts[i][1],
                            .help = table->columns[ifp_table_column(table, charts[i][0])].help,
                            .kind = IFP_CHART_LINES,
                            .table = table,
                            .x = "middle_s",
                            .y = {charts[i][0]},
                            .y_title = "Throughput"});
    }
}
