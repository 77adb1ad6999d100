/* The answer in a few sentences. A sentence whose numbers are unknown is left out. */
#include "facts/batches.h"
#include "facts/host_time.h"
#include "facts/limits.h"
#include "facts/requests.h"
#include "facts/stacks.h"
#include "table/wording.h"
#include "views/gpus/gpus.h"
#include "views/job/job.h"
#include "views/views.h"

#include <inferprof/checked.h>

/* From this share of the threads' lifetimes on, lack of a CPU outweighs the barriers' causes. */
#define STARVED_PCT 10.0
/* From this share on, it may be much of what looks like their cost. */
#define DISTURBED_PCT 1.0

static const char *speed(const ifp_facts *facts)
{
    ifp_builder *builder = facts->builder;
    const ifp_phase_facts *focus = facts->phases.focus;
    const char *first_token = NULL;
    if (facts->phases.first_token_s > 0)
        first_token = ifp_build_text(builder, "first token took %s, for a %.0f-token prompt",
                                     ifp_say_seconds(facts->phases.first_token_s).text,
                                     facts->phases.prompt->tokens);
    double rate = focus ? focus->tokens_per_s : NAN;
    if (!focus || !(rate > 0))
        return first_token ? ifp_build_text(builder, "The %s.", first_token) : NULL;
    const char *who = focus->part_count > 1
                          ? ifp_build_text(builder, " over %zu replicas", focus->part_count)
                          : "";
    const char *perplexity = ifp_run_setting(facts, "engine", "perplexity");
    if (perplexity)
        return ifp_build_text(builder, "The perplexity is %s, scored at %s tokens/s%s.", perplexity,
                              ifp_say_number(rate).text, who);
    return ifp_build_text(builder, "The %s phase ran at %s tokens/s%s%s%s.", focus->label,
                          ifp_say_number(rate).text, who, first_token ? "; the " : "",
                          ifp_text_or(first_token, ""));
}

static const char *served_speed(const ifp_facts *facts)
{
    double decode = ifp_served_speed_of(facts, facts->phases.decode).tokens_per_s;
    double prefill = ifp_served_speed_of(facts, facts->phases.prefill).tokens_per_s;
    if (isnan(decode))
        return NULL;
    return ifp_build_text(facts->builder, "Over all requests, decode passes ran at %s tokens/s%s.",
                          ifp_say_number(decode).text,
                          isnan(prefill)
                              ? ""
                              : ifp_build_text(facts->builder, " and prefill passes at %s",
                                               ifp_say_number(prefill).text));
}

/** "decode at 9.1 tokens/s (8 requests, from 5.5 to 16.5)" */
static const char *say_printed(ifp_builder *builder, const ifp_phase_facts *phase, const char *unit)
{
    return ifp_build_text(builder, "%s at %s%s%s", phase->name,
                          ifp_say_number(phase->tokens_per_s).text, unit,
                          phase->spread ? ifp_build_text(builder, " (%s)", phase->spread) : "");
}

static const char *printed_speed(const ifp_facts *facts)
{
    const ifp_phase_facts *decode = ifp_if_printed(facts->phases.decode);
    const ifp_phase_facts *prefill = ifp_if_printed(facts->phases.prefill);
    const ifp_phase_facts *first = decode ? decode : prefill;
    if (!first)
        return NULL;
    bool has_both = decode && prefill,
         is_total = first->speed->id == IFP_UNKNOWN && first->tokens > 0;
    return ifp_build_text(
        facts->builder, "By its own account, the program ran %s%s%s.",
        say_printed(facts->builder, first, is_total ? " tokens/s a request" : " tokens/s"),
        has_both ? " and " : "", has_both ? say_printed(facts->builder, prefill, "") : "");
}

/** Adds item `index` to a sentence that lists `count` shares, and ends it after the last. */
static const char *add_share(const ifp_facts *facts, const char *text, double share,
                             const char *name, size_t index, size_t count)
{
    const char *end = index + 1 == count ? "." : index + 2 == count ? " and" : ",";
    return ifp_build_text(facts->builder, "%s %s in %s%s", text, ifp_say_percent(share).text, name,
                          end);
}

static const char *functions(const ifp_facts *facts)
{
    if (!ifp_has_enough_samples(facts))
        return NULL;
    const char *text = "Where the CPU time goes:";
    size_t named = ifp_min_size(facts->code.hottest.count, 2);
    for (size_t i = 0; i < named; i++) {
        const ifp_function_facts *function = &facts->code.functions[facts->code.hottest.rows[i]];
        text = add_share(facts, text, ifp_percent(function->time_s, facts->code.sampled_s),
                         ifp_brief_name(facts->builder, function), i, named);
    }
    return text;
}

static const char *team_states(const ifp_facts *facts)
{
    const ifp_phase_facts *phase = facts->phases.threaded;
    if (!phase || phase->team < 2 || !ifp_has_enough_samples(facts))
        return NULL;
    double whole_s = phase->time_s * (double)phase->team;
    double useful = ifp_percent(phase->useful_s, whole_s);
    double on_cpu = ifp_percent(phase->cpu_s, whole_s);
    if (isnan(useful + on_cpu))
        return NULL;
    return ifp_build_text(
        facts->builder,
        "Side by side, %zu threads work %s of the time, spin %s and are off the CPUs %s.",
        phase->team, ifp_say_percent(useful).text, ifp_say_percent(fmax(0, on_cpu - useful)).text,
        ifp_say_percent(100 - on_cpu).text);
}

/** NULL if its kernels' shares are not known well enough. */
static const char *say_length(const ifp_facts *facts, const ifp_phase_facts *phase)
{
    if (phase->source == IFP_FROM_SAMPLES && !ifp_has_enough_samples(facts))
        return NULL;
    if (facts->phases.load)
        return ifp_build_text(facts->builder, "Loading took %s and %s %s:",
                              ifp_say_seconds(facts->phases.load->time_s).text, phase->label,
                              ifp_say_seconds(phase->time_s).text);
    if (phase->source == IFP_FROM_SAMPLES)
        return ifp_build_text(facts->builder,
                              "The %s took %s:", phase->team > 1 ? "threaded phase" : "run",
                              ifp_say_seconds(phase->time_s).text);
    if (isnan(ifp_quotient(ifp_steps_time(&phase->all), phase->busy_s)))
        return NULL;
    ifp_phase_unit unit = ifp_phase_unit_of(phase);
    const char *row = phase->row->section;
    return ifp_build_text(facts->builder, "A %s %s%s%s takes %s:", row ? phase->name : phase->label,
                          unit.noun, row ? " of " : "", row ? row : "",
                          ifp_say_seconds(phase->busy_s / unit.count).text);
}

static const char *kernels(const ifp_facts *facts)
{
    const ifp_phase_facts *phase =
        facts->phases.threaded ? facts->phases.threaded : facts->phases.focus;
    const char *text = phase && phase->kernel_count > 0 ? say_length(facts, phase) : NULL;
    if (!text)
        return NULL;
    size_t named = ifp_min_size(phase->kernel_count, 3);
    for (size_t i = 0; i < named; i++) {
        const ifp_kernel_facts *kernel = &phase->kernels[i];
        double share = fmax(0, ifp_percent(ifp_steps_time(&kernel->steps), phase->busy_s));
        text = add_share(facts, text, share, kernel->name, i, named);
    }
    return text;
}

static double global_metric(const ifp_analysis *analysis, const char *key)
{
    return ifp_cell_number(ifp_table_cell(ifp_analysis_table(analysis, "activity"), 0, key));
}

/* A barrier cannot tell a thread without a CPU from a slow one, or from its own cost. */
static const char *starving(const ifp_facts *facts, const ifp_analysis *analysis)
{
    double share = global_metric(analysis, "runqueue_pct");
    if (!(share >= STARVED_PCT))
        return NULL;
    return ifp_build_text(
        facts->builder,
        "Threads were ready but had no CPU for %s of their lifetimes: they share "
        "CPUs with each other or with other programs, or a quota holds them back.",
        ifp_say_percent(share).text);
}

static const char *waiting(const ifp_facts *facts, const ifp_analysis *analysis)
{
    const ifp_phase_facts *phase = facts->phases.focus;
    if (phase && !isnan(ifp_host_time(phase)))
        return ifp_say_host_time(facts, phase);
    if (!phase || ifp_team_size(phase) < 2)
        return NULL;
    double total_s = phase->balance.total_s;
    double imbalance = ifp_percent(phase->balance.imbalance_s, total_s);
    double serial = ifp_percent(phase->balance.serial_s, total_s);
    double barrier = ifp_percent(phase->balance.barrier_s, total_s);
    double all = ifp_percent(phase->all.wait_s, total_s);
    if (isnan(all))
        return NULL;
    const char *lead = ifp_build_text(facts->builder, "Threads wait %s of %s",
                                      ifp_say_percent(all).text, phase->label);
    if (isnan(imbalance + serial + barrier))
        return ifp_build_text(facts->builder, "%s.", lead);
    bool disturbed = global_metric(analysis, "runqueue_pct") >= DISTURBED_PCT;
    return ifp_build_text(facts->builder,
                          "%s: %s for a slower thread, %s in serial steps, %s as barrier cost%s.",
                          lead, ifp_say_percent(imbalance).text, ifp_say_percent(serial).text,
                          ifp_say_percent(barrier).text, disturbed ? " or for lack of a CPU" : "");
}

static const char *wall_time(const ifp_facts *facts, const ifp_analysis *analysis)
{
    double wall_s = global_metric(analysis, "total_time_s");
    double active = global_metric(analysis, "active_threads");
    double threads = (double)(facts->profile->workers.count > 0 ? facts->threads.working
                                                                : facts->profile->threads.count);
    if (isnan(wall_s))
        return NULL;
    const char *lasted =
        ifp_run_is_window(&facts->profile->run) ? "The window lasts" : "The run took";
    if (isnan(active))
        return ifp_build_text(facts->builder, "%s %s.", lasted, ifp_say_seconds(wall_s).text);
    if (threads == 1)
        return ifp_build_text(facts->builder, "%s %s, of which its one thread was on a CPU for %s.",
                              lasted, ifp_say_seconds(wall_s).text,
                              ifp_say_seconds(active * wall_s).text);
    return ifp_build_text(facts->builder, "%s %s, with %s of its %.0f threads on a CPU on average.",
                          lasted, ifp_say_seconds(wall_s).text, ifp_say_number(active).text,
                          threads);
}

static const char *activity(const ifp_facts *facts, const ifp_analysis *analysis)
{
    double ratio = global_metric(analysis, "activity_ratio_pct");
    if (isnan(ratio) || facts->threads.working < 2)
        return NULL;
    return ifp_build_text(
        facts->builder, "%s were on a CPU for %s of their lifetimes, any spinning included.",
        facts->threads.working < facts->profile->threads.count ? "The working threads" : "Threads",
        ifp_say_percent(ratio).text);
}

void ifp_add_verdicts(const ifp_facts *facts, ifp_layout *layout)
{
    if (ifp_is_load_alone(facts->profile))
        return;
    const ifp_analysis *analysis = layout->analysis;
    const char *how_fast =
        ifp_text_or(served_speed(facts), ifp_text_or(speed(facts), printed_speed(facts)));
    const char *how_long = wall_time(facts, analysis);
    const char *where = ifp_text_or(kernels(facts), functions(facts));
    const char *threads = ifp_text_or(starving(facts, analysis),
                                      ifp_text_or(waiting(facts, analysis), team_states(facts)));
    const char *limit = ifp_limit_verdict(facts);
    size_t most = limit ? 4 : 3;
    const char *sentences[] = {
        how_fast ? how_fast : how_long, ifp_straggler_verdict(facts), limit, where, threads,
        how_fast ? how_long : NULL,     activity(facts, analysis)};
    for (size_t i = 0; i < IFP_COUNT(sentences) && analysis->verdict_count < most; i++)
        if (sentences[i])
            ifp_layout_verdict(layout, sentences[i]);
    const char *gpus = ifp_gpu_verdict(facts);
    if (gpus)
        ifp_layout_verdict(layout, gpus);
}
