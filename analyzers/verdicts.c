/* The answer in a few sentences. A sentence whose numbers are unknown is left out. */
#include "layout.h"
#include "wording.h"

#include <inferprof/checked.h>

/* From this share of the threads' lifetimes on, lack of a CPU outweighs the barriers' causes. */
#define STARVED_PCT 10.0
/* From this share on, it may be much of what looks like their cost. */
#define DISTURBED_PCT 1.0

static const char *speed(const ifp_study *study)
{
    ifp_builder *builder = study->builder;
    const ifp_phase_facts *focus = study->focus;
    const char *first_token = NULL;
    if (study->first_token_s > 0)
        first_token =
            ifp_build_text(builder, "first token took %s, for a %.0f-token prompt",
                           ifp_say_seconds(study->first_token_s).text, study->prefill->tokens);
    double rate = focus ? ifp_ratio(focus->tokens, focus->time_s) : NAN;
    if (!focus || !(rate > 0))
        return first_token ? ifp_build_text(builder, "The %s.", first_token) : NULL;
    return ifp_build_text(builder, "The %s phase ran at %s tokens/s%s%s.", focus->label,
                          ifp_say_number(rate).text, first_token ? "; the " : "",
                          ifp_text_or(first_token, ""));
}

static const char *kernels(const ifp_study *study)
{
    const ifp_phase_facts *phase = study->focus;
    if (!phase || phase->kernel_count == 0 ||
        isnan(ifp_ratio(ifp_steps_time(&phase->all), phase->time_s)))
        return NULL;
    ifp_phase_unit unit = ifp_phase_unit_of(phase);
    const char *text = ifp_build_text(study->builder, "A %s %s takes %s:", phase->label, unit.noun,
                                      ifp_say_seconds(phase->time_s / unit.count).text);
    size_t named = ifp_min_size(phase->kernel_count, 3);
    for (size_t i = 0; i < named; i++) {
        const ifp_kernel_facts *kernel = &phase->kernels[i];
        double share = ifp_percent(ifp_steps_time(&kernel->steps), phase->time_s);
        text = ifp_build_text(study->builder, "%s %s in %s%s", text, ifp_say_percent(share).text,
                              kernel->name,
                              i + 1 == named   ? "."
                              : i + 2 == named ? " and"
                                               : ",");
    }
    return text;
}

static double global_metric(const ifp_analysis *analysis, const char *key)
{
    return ifp_cell_number(ifp_table_cell(ifp_analysis_table(analysis, "activity"), 0, key));
}

/* A barrier cannot tell a thread without a CPU from a slow one, or from its own cost. */
static const char *starving(const ifp_study *study, const ifp_analysis *analysis)
{
    double share = global_metric(analysis, "runqueue_pct");
    if (!(share >= STARVED_PCT))
        return NULL;
    return ifp_build_text(
        study->builder,
        "Threads were ready but had no CPU for %s of their lifetimes: they share "
        "CPUs with each other or with other programs, or a quota holds them back.",
        ifp_say_percent(share).text);
}

static const char *waiting(const ifp_study *study, const ifp_analysis *analysis)
{
    const ifp_phase_facts *phase = study->focus;
    if (!phase || phase->team < 2)
        return NULL;
    double total_s = ifp_steps_time(&phase->all);
    ifp_waits waits = ifp_phase_waits(phase);
    double imbalance = ifp_percent(waits.imbalance_s, total_s);
    double serial = ifp_percent(waits.serial_s, total_s);
    double barrier = ifp_percent(waits.barrier_s, total_s);
    double all = ifp_percent(phase->all.wait_s, total_s);
    if (isnan(all))
        return NULL;
    const char *lead = ifp_build_text(study->builder, "Threads wait %s of %s",
                                      ifp_say_percent(all).text, phase->label);
    if (isnan(imbalance + serial + barrier))
        return ifp_build_text(study->builder, "%s.", lead);
    bool disturbed = global_metric(analysis, "runqueue_pct") >= DISTURBED_PCT;
    return ifp_build_text(study->builder,
                          "%s: %s for a slower thread, %s in serial steps, %s as barrier cost%s.",
                          lead, ifp_say_percent(imbalance).text, ifp_say_percent(serial).text,
                          ifp_say_percent(barrier).text, disturbed ? " or for lack of a CPU" : "");
}

static const char *wall_time(const ifp_study *study, const ifp_analysis *analysis)
{
    double wall_s = global_metric(analysis, "total_time_s");
    double active = global_metric(analysis, "active_threads");
    double threads = (double)study->profile->threads.count;
    if (isnan(wall_s))
        return NULL;
    if (isnan(active))
        return ifp_build_text(study->builder, "The run took %s.", ifp_say_seconds(wall_s).text);
    return ifp_build_text(
        study->builder, "The run took %s, with %s of its %.0f thread%s on a CPU on average.",
        ifp_say_seconds(wall_s).text, ifp_say_number(active).text, threads, ifp_plural(threads));
}

static const char *activity(const ifp_study *study, const ifp_analysis *analysis)
{
    double ratio = global_metric(analysis, "activity_ratio_pct");
    if (isnan(ratio))
        return NULL;
    return ifp_build_text(study->builder,
                          "Threads were on a CPU for %s of their lifetimes, any spinning included.",
                          ifp_say_percent(ratio).text);
}

void ifp_add_verdicts(const ifp_study *study, ifp_analysis *analysis)
{
    const char *starved = starving(study, analysis);
    const char *sentences[] = {speed(study), kernels(study),
                               starved ? starved : waiting(study, analysis),
                               wall_time(study, analysis), activity(study, analysis)};
    for (size_t i = 0; i < IFP_COUNT(sentences) && analysis->verdict_count < 3; i++)
        if (sentences[i])
            ifp_build_append(study->builder, &analysis->verdicts, &analysis->verdict_count,
                             &sentences[i], sizeof sentences[i]);
}
