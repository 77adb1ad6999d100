#include <inferprof/analyze.h>

#include "collectives/collectives.h"
#include "compare/turns.h"
#include "facts/requests.h"
#include "findings/finding.h"
#include "scaling/series.h"
#include "tuning/tuning.h"
#include "views/live.h"
#include "views/views.h"

static void lay_out_run(const ifp_facts *facts, ifp_layout *layout)
{
    static const struct {
        const char *key, *title, *help;
        ifp_view_function *views[8]; /* NULL after the last */
    } sections[] = {
        {"findings",
         "Findings",
         "What deserves a look, and what to do about it.",
         {ifp_add_findings}},
#define IFP_SECTION(key, title, help, ...) {key, title, help, {__VA_ARGS__}},
#include "views/run_sections.h"
    };
    for (size_t i = 0; i < IFP_COUNT(sections); i++) {
        if (ifp_is_load_alone(facts->profile) && i > 0 && strcmp(sections[i].key, "requests") != 0)
            continue;
        ifp_layout_section(layout, sections[i].key, sections[i].title, sections[i].help);
        for (size_t j = 0; j < IFP_COUNT(sections[i].views) && sections[i].views[j]; j++)
            sections[i].views[j](facts, layout);
    }
    if (facts->builder->status != IFP_OK)
        return;
    ifp_add_verdicts(facts, layout);
    ifp_add_summary(facts, layout);
}

/** For a profile of several runs, which has no use for the facts of one. */
typedef void own_report(const ifp_profile *profile, ifp_layout *layout);

static ifp_status analyze(const ifp_profile *profile, own_report *report, unsigned extras,
                          ifp_analysis **out, ifp_error *err)
{
    ifp_builder builder;
    ifp_layout layout;
    IFP_TRY(ifp_layout_open(&builder, &layout, err));
    ifp_facts facts = {0};
    if (!report || extras)
        ifp_facts_open(profile, &builder, &facts);
    if (builder.status == IFP_OK && report)
        report(profile, &layout);
    else if (builder.status == IFP_OK)
        (profile->run.kind == IFP_RUN_MACHINE ? ifp_lay_out_machine : lay_out_run)(&facts, &layout);
    if (builder.status == IFP_OK && (extras & IFP_EXTRA_TRACE))
        layout.analysis->trace = ifp_make_trace(&facts);
    if (builder.status == IFP_OK && (extras & IFP_EXTRA_STACKS))
        layout.analysis->stacks = ifp_make_stacks(&facts);
    ifp_facts_release(&facts);
    return ifp_layout_close(&layout, out);
}

ifp_status ifp_analyze_with(const ifp_profile *profile, unsigned extras, ifp_analysis **out,
                            ifp_error *err)
{
    /* One that ended before its first result is shown as a run that did nothing. */
    int64_t kind = profile->run.kind;
    if (kind == IFP_RUN_SCALING && profile->scale_runs.count > 0)
        return analyze(profile, ifp_lay_out_scaling, extras, out, err);
    if (kind == IFP_RUN_COLLECTIVES && profile->coll_runs.count > 0)
        return analyze(profile, ifp_lay_out_collectives, extras, out, err);
    if (kind == IFP_RUN_COMPARISON && profile->comparisons.count > 0)
        return analyze(profile, ifp_lay_out_turns, extras, out, err);
    if (kind == IFP_RUN_TUNING && profile->candidates.count > 0)
        return analyze(profile, ifp_lay_out_tuning, extras, out, err);
    return analyze(profile, NULL, extras, out, err);
}

ifp_status ifp_analyze(const ifp_profile *profile, ifp_analysis **out, ifp_error *err)
{
    return ifp_analyze_with(profile, 0, out, err);
}

ifp_status ifp_analyze_plan(const ifp_profile *plan, ifp_analysis **out, ifp_error *err)
{
    return analyze(plan, ifp_lay_out_plan, 0, out, err);
}

static void lay_out_live(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_facts facts;
    ifp_layout_section(layout, "findings", "Findings", "Of the latest seconds.");
    if (ifp_facts_open(profile, layout->builder, &facts) == IFP_OK) {
        facts.is_live = true;
        ifp_add_findings(&facts, layout);
    }
    if (layout->builder->status == IFP_OK)
        ifp_add_live(&facts, layout);
    ifp_facts_release(&facts);
}

ifp_status ifp_analyze_live(const ifp_profile *latest, ifp_analysis **out, ifp_error *err)
{
    return analyze(latest, lay_out_live, 0, out, err);
}
