#include "views/live.h"

#include "facts/operators.h"
#include "facts/stacks.h"
#include "facts/totals.h"
#include "table/wording.h"

#include <inferprof/checked.h>
#include <inttypes.h>

#define BRIEF_LIFE_SHARE 0.25 /* of the window */
#define MOST_BRIEF_THREADS 8  /* that get rows of their own */
#define MOST_FUNCTIONS 100

static const ifp_column columns[] = {
    {"thread", "Thread", IFP_UNIT_TEXT, 0, "Its number, and its name."},
    {"main_cpu", "CPU", IFP_UNIT_ID, 0, "Where it ran longest."},
    {"useful_pct", "Useful", IFP_UNIT_PERCENT, 0, "Of its life: on a CPU, and not waiting."},
    {"spin_pct", "Spin", IFP_UNIT_PERCENT, 0, "On a CPU, waiting in a barrier, lock or runtime."},
    {"runqueue_pct", "Run queue", IFP_UNIT_PERCENT, 0, "Ready to run, but without a CPU."},
    {"asleep_pct", "Asleep", IFP_UNIT_PERCENT, 0, "Blocked."},
    {"active_pct", "Active", IFP_UNIT_PERCENT, 0, "On a CPU, spinning included."},
    {"migrations", "Moves", IFP_UNIT_COUNT, 0, "To another CPU."},
    {"name", "Name", IFP_UNIT_TEXT, IFP_COLUMN_SYMBOL, "The kernel or function."},
    {"share_pct", "Share", IFP_UNIT_PERCENT, 0, "Of the time in all of them."},
    {"wait_pct", "At barrier", IFP_UNIT_PERCENT, 0, "The part of its time spent waiting."},
    {"gb_per_s", "Bandwidth", IFP_UNIT_GB_PER_S, IFP_COLUMN_MODELLED, "Its bytes over its time."},
    {"gop_per_s", "Compute", IFP_UNIT_GOP_PER_S, IFP_COLUMN_MODELLED, "Its operations, likewise."},
    IFP_WIDTH_COLUMNS,
    {"module", "Module", IFP_UNIT_TEXT, 0, "The program or library that holds it."},
};

static const ifp_table_plan threads_plan = {
    "live_threads",
    "Threads",
    "Those that work, and then the others.",
    IFP_VOCABULARY(columns),
    IFP_PICK("thread", "main_cpu", "useful_pct", "spin_pct", "runqueue_pct", "asleep_pct",
             "active_pct", "migrations"),
};

static const ifp_table_plan kernels_plan = {
    "live_kernels",
    "Kernels",
    "Over all phases, the longest first.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "share_pct", "wait_pct", "gb_per_s", "gop_per_s"),
};

static const ifp_table_plan functions_plan = {
    "live_functions",
    "Functions",
    "Over all threads, the hottest first.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "share_pct", "width", "module"),
};

static void add_figure(ifp_layout *layout, const char *title, ifp_unit unit, double value)
{
    ifp_figure figure = {.column = {title, title, unit, 0, title},
                         .value = {.kind = IFP_CELL_REAL, .real = value}};
    if (isfinite(value))
        ifp_build_append(layout->builder, &layout->analysis->figures,
                         &layout->analysis->figure_count, &figure, sizeof figure);
}

/* "Generated" is over the whole window, and the others over the time in their phases. */
static void add_timed_speeds(const ifp_facts *facts, ifp_layout *layout)
{
    static const struct {
        ifp_phase_role role;
        const char *title;
    } speeds[] = {{IFP_PHASE_DECODE, "Decode"},
                  {IFP_PHASE_PREFILL, "Prefill"},
                  {IFP_PHASE_MIXED, "Mixed"},
                  {IFP_PHASE_PERPLEXITY, "Scoring"},
                  {IFP_PHASE_OTHER, "Other phases"}};
    /* A program with marks of its own may generate tokens and not say so. */
    double generated = ifp_generated_tokens(facts);
    if (generated > 0 || facts->threads.run_engine ||
        facts->profile->run.probes == IFP_PROBES_GRAPHS ||
        facts->profile->run.probes == IFP_PROBES_OPERATORS)
        add_figure(layout, "Generated", IFP_UNIT_TOKENS_PER_S,
                   ifp_quotient(generated, facts->profile->run.wall_s));
    for (size_t i = 0; i < IFP_COUNT(speeds); i++) {
        ifp_role_total total = ifp_total_of_role(facts, speeds[i].role);
        if (total.tokens > 0)
            add_figure(layout, speeds[i].title, IFP_UNIT_TOKENS_PER_S,
                       ifp_quotient(total.tokens, total.time_s));
    }
}

static void add_figures(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    if (!facts->phases.contexts_overlap)
        add_timed_speeds(facts, layout);
    const ifp_phase_facts *decode = ifp_if_printed(facts->phases.decode);
    const ifp_phase_facts *prefill = ifp_if_printed(facts->phases.prefill);
    if (decode)
        add_figure(layout, "Decode (printed)", IFP_UNIT_TOKENS_PER_S, decode->tokens_per_s);
    if (prefill)
        add_figure(layout, "Prefill (printed)", IFP_UNIT_TOKENS_PER_S, prefill->tokens_per_s);
    double cpu_s = facts->threads.busiest ? 0 : NAN;
    for (size_t i = 0; i < profile->threads.count; i++)
        cpu_s += fmax(0, facts->threads.all[i].time_s);
    add_figure(layout, "Active threads", IFP_UNIT_NUMBER, ifp_quotient(cpu_s, profile->run.wall_s));
}

static void put_states(const ifp_facts *facts, ifp_draft *draft, const ifp_thread_facts *thread)
{
    const char *why = facts->threads.why_no_spin;
    double life_s = thread->elapsed_s;
    ifp_put_number_or(draft, "useful_pct", ifp_percent(thread->useful_s, life_s), why);
    ifp_put_number_or(draft, "spin_pct", ifp_percent(thread->spin_s, life_s), why);
    ifp_put_number(draft, "runqueue_pct", ifp_percent(thread->runqueue_s, life_s));
    ifp_put_number(draft, "asleep_pct", ifp_percent(thread->asleep_s, life_s));
    ifp_put_number(draft, "active_pct", ifp_percent(thread->time_s, life_s));
}

static void add_thread(const ifp_facts *facts, ifp_draft *draft, const ifp_thread_facts *thread)
{
    ifp_draft_row(draft, 0);
    const char *name = ifp_build_text(facts->builder, "%" PRId64 " %s", thread->row->tid,
                                      ifp_text_or(thread->name, ""));
    if (facts->profile->nodes.count > 1)
        name = ifp_join(facts->builder, facts->nodes[thread->process->node].label, " ", name);
    ifp_put_text(draft, "thread", name);
    double longest_s = 0;
    for (unsigned i = 0; i < thread->cpu_time.count; i++) {
        if (thread->cpu_time.values[i] > longest_s) {
            longest_s = thread->cpu_time.values[i];
            ifp_put_integer(draft, "main_cpu", thread->cpu_time.cpus[i]);
        }
    }
    put_states(facts, draft, thread);
    ifp_put_integer(draft, "migrations", thread->row->migrations);
}

static bool is_brief(const ifp_facts *facts, const ifp_thread_facts *thread)
{
    return !(thread->elapsed_s >= BRIEF_LIFE_SHARE * facts->profile->run.wall_s);
}

/* A server may start a team for every token. Few of those have a sample, so they are pooled. */
static bool add_brief_threads(const ifp_facts *facts, ifp_draft *draft)
{
    ifp_thread_facts sum = {0};
    size_t count = 0;
    for (size_t i = 0; i < facts->profile->threads.count; i++) {
        const ifp_thread_facts *thread = &facts->threads.all[i];
        count += is_brief(facts, thread);
        if (!is_brief(facts, thread) || isnan(thread->time_s + thread->elapsed_s))
            continue;
        sum.elapsed_s += thread->elapsed_s;
        sum.time_s += thread->time_s;
        sum.runqueue_s += thread->runqueue_s;
        sum.asleep_s += thread->asleep_s;
        sum.sampled_s += thread->probed ? thread->time_s : thread->sampled_s;
        sum.sampled_spin_s += thread->probed ? thread->spin_s : thread->sampled_spin_s;
    }
    if (count <= MOST_BRIEF_THREADS)
        return false;
    sum.spin_s = sum.time_s * ifp_quotient(sum.sampled_spin_s, sum.sampled_s);
    sum.useful_s = sum.time_s - sum.spin_s;
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "thread", ifp_build_text(facts->builder, "%zu short-lived", count));
    put_states(facts, draft, &sum);
    return true;
}

/* Not by their times, or the rows of a team would change places in every frame. */
static const ifp_table *list_threads(const ifp_facts *facts)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &threads_plan);
    bool pools = add_brief_threads(facts, &draft);
    for (int works = 1; works >= 0; works--) {
        for (size_t i = 0; i < facts->profile->threads.count; i++) {
            const ifp_thread_facts *thread = &facts->threads.all[i];
            if (thread->works == works && thread->elapsed_s > 0 &&
                !(pools && is_brief(facts, thread)))
                add_thread(facts, &draft, thread);
        }
    }
    return ifp_draft_finish(&draft);
}

static const ifp_table *list_kernels(const ifp_facts *facts)
{
    ifp_phase_facts all = ifp_total_of_kernels(facts);
    double all_s = 0;
    for (size_t i = 0; i < all.kernel_count; i++)
        all_s += ifp_steps_time(&all.kernels[i].steps);
    ifp_draft draft = ifp_draft_begin(facts->builder, &kernels_plan);
    for (size_t i = 0; i < all.kernel_count && ifp_steps_time(&all.kernels[i].steps) > 0; i++) {
        const ifp_steps *steps = &all.kernels[i].steps;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "name", all.kernels[i].name);
        ifp_put_number(&draft, "share_pct", ifp_percent(ifp_steps_time(steps), all_s));
        if (!steps->why_no_waits)
            ifp_put_number(&draft, "wait_pct", ifp_percent(steps->wait_s, ifp_steps_time(steps)));
        ifp_put_rates(&draft, steps);
    }
    return ifp_draft_finish(&draft);
}

static const ifp_table *list_functions(const ifp_facts *facts)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &functions_plan);
    size_t count = ifp_has_enough_samples(facts) ? facts->code.hottest.count : 0;
    for (size_t i = 0; i < ifp_min_size(count, MOST_FUNCTIONS); i++) {
        const ifp_function_facts *function = &facts->code.functions[facts->code.hottest.rows[i]];
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "name", ifp_brief_name(facts->builder, function));
        ifp_put_number(&draft, "share_pct", ifp_percent(function->time_s, facts->code.sampled_s));
        ifp_put_width(&draft, function->vector_bits, function->spin_s > function->time_s / 2);
        ifp_put_text(&draft, "module", function->module);
    }
    return ifp_draft_finish(&draft);
}

static const char *say_when(const ifp_facts *facts)
{
    const ifp_run_row *run = &facts->profile->run;
    double wall_s = fmax(0, run->wall_s), whole_s = ifp_run_start_s(run) + wall_s;
    const char *state = facts->profile->is_recording ? "recording"
                        : run->complete > 0          ? "ended"
                                                     : "stopped early";
    return ifp_build_text(facts->builder, "the last %.1f s of %.1f s, %s", wall_s, whole_s, state);
}

static void add_notices(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    for (size_t i = 0; i < profile->omissions.count; i++)
        if (ifp_same_text(profile->omissions.rows[i].subject, "threads"))
            ifp_layout_notice(layout,
                              "The recording has had too many threads, and misses new ones.");
    /* A window knows only whether its run lost any, and polling has no events to lose. */
    if (profile->run.lost_events != 0 && !ifp_same_text(profile->run.collector, "proc"))
        ifp_layout_notice(layout,
                          "The collector has lost events, so the threads' times may be off.");
    if (ifp_probes_note(facts))
        ifp_layout_notice(layout, ifp_probes_note(facts));
}

void ifp_add_live(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_analysis *analysis = layout->analysis;
    analysis->title = ifp_run_title(facts);
    analysis->subtitle = say_when(facts);
    add_notices(facts, layout);
    add_figures(facts, layout);
    const ifp_table *findings = ifp_analysis_table(analysis, "findings");
    const ifp_table *kernels = list_kernels(facts);
    analysis->brief = NULL;
    analysis->brief_count = 0;
    ifp_layout_brief(layout, list_threads(facts));
    ifp_layout_brief(layout, kernels->row_count > 0 ? kernels : list_functions(facts));
    if (findings)
        ifp_layout_brief(layout, findings);
}
