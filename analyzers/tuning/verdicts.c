/* What a tuning found, in sentences. */
#include "tuning/tuning.h"

#include "table/wording.h"

#define MANY_PAIRS 30 /* a larger budget would add few to these */

static bool was_interrupted(const ifp_profile *profile)
{
    return profile->run.complete != 1 || profile->run.exit_code > 0;
}

static const char *why_unproven(const ifp_profile *profile, const ifp_choice_row *choice)
{
    if (was_interrupted(profile))
        return "the tuning was interrupted";
    if (choice->pairs >= MANY_PAIRS)
        return "the runs vary too much: lengthen them, or use a quieter machine";
    return "the budget was too small: raise --budget, or shorten the run";
}

/* Such as "2.31x the baseline's speed (99% interval 2.05 to 2.60; 12 pairs)". */
static const char *evidence(ifp_builder *builder, const ifp_choice_row *choice)
{
    bool is_speed =
        !ifp_same_text(choice->goal, "metric") && !ifp_same_text(choice->goal, "goodput");
    const char *interval = "";
    if (!isnan(choice->low))
        interval = ifp_build_text(
            builder, "%.0f%% interval %.2f %s; ", 100 * choice->confidence, choice->low,
            isnan(choice->high) ? "or more" : ifp_build_text(builder, "to %.2f", choice->high));
    const char *basis = choice->pairs > 0
                            ? ifp_build_text(builder, "%lld pair%s", (long long)choice->pairs,
                                             ifp_plural((double)choice->pairs))
                            : "in the search alone";
    if (choice->cut_pairs > 0)
        basis = ifp_build_text(builder, "%s, %lld by wall time, as the baseline was cut off", basis,
                               (long long)choice->cut_pairs);
    return ifp_build_text(builder, "%s%.2fx as %s as the baseline (%s%s)",
                          choice->cut_pairs > 0 ? "at least " : "", choice->speedup,
                          is_speed ? "fast" : "good", interval, basis);
}

static const char *conclusion(const ifp_profile *profile, ifp_builder *builder,
                              const ifp_choice_row *choice)
{
    if (choice->challenger == IFP_UNKNOWN)
        return "keep your launch, since no other gave a usable result.";
    const ifp_candidate_row *rival = &profile->candidates.rows[choice->challenger];
    const char *name = ifp_candidate_name(profile, choice->challenger);
    if (rival->reason)
        return ifp_build_text(builder,
                              "keep your launch. %s won the search, but not the proof: %s.", name,
                              rival->reason);
    if (ifp_same_text(choice->verdict, "baseline failed"))
        return ifp_build_text(builder,
                              "your own launch failed too often to be compared. Of those that "
                              "work, %s did best.",
                              name);
    const char *figures =
        isnan(choice->speedup) ? "the best of those that finished" : evidence(builder, choice);
    if (ifp_same_text(choice->verdict, "better"))
        return ifp_build_text(builder, "use %s. It is %s.", name, figures);
    if (ifp_same_text(choice->verdict, "no better"))
        return ifp_build_text(builder,
                              "nothing is better than your launch, within the noise. The best of "
                              "the others, %s, was %s.",
                              name, figures);
    const char *cause = why_unproven(profile, choice);
    if (choice->best == IFP_BASELINE)
        return ifp_build_text(builder, "unproven, as %s. Keep your launch for now; %s was %s.",
                              cause, name, figures);
    return ifp_build_text(builder, "unproven, as %s. The likely winner is %s, which was %s.", cause,
                          name, figures);
}

static void note_ruled_out(const ifp_profile *profile, ifp_layout *layout)
{
    static const char *const kinds[][2] = {
        {"misplaced", "did not take effect"},
        {"failed", "failed or took too long"},
        {"unavailable", "cannot run here"},
        {"untried", "got no trial in the time"},
    };
    for (size_t kind = 0; kind < IFP_COUNT(kinds); kind++) {
        const ifp_candidate_row *first = NULL;
        size_t count = 0;
        for (size_t i = 0; i < profile->candidates.count; i++)
            if (ifp_same_text(profile->candidates.rows[i].state, kinds[kind][0]) && count++ == 0)
                first = &profile->candidates.rows[i];
        if (first)
            ifp_layout_notice(layout,
                              ifp_build_text(layout->builder, "%zu of %zu launches %s (%s%s%s).",
                                             count, profile->candidates.count, kinds[kind][1],
                                             ifp_profile_typed_line(profile, first->name),
                                             first->reason ? ": "
                                             : count > 1   ? " and others"
                                                           : "",
                                             ifp_text_or(first->reason, "")));
    }
}

static void note_placements(const ifp_profile *profile, ifp_layout *layout)
{
    const ifp_trial_row *seen = ifp_placement_witness(profile, IFP_BASELINE);
    if (seen && seen->placed == 0 && !seen->reason)
        ifp_layout_notice(
            layout, ifp_build_text(layout->builder, "In the baseline, %s.",
                                   ifp_text_or(seen->placement, "the threads were not as asked")));
}

static const char *say_split(ifp_builder *builder, const ifp_candidate_row *row)
{
    long long replicas = row->replicas > 1 ? row->replicas : 1;
    return ifp_build_text(builder, "-dp %lld -t %lld", replicas, row->threads / replicas);
}

void ifp_word_tuning(const ifp_profile *profile, ifp_layout *layout)
{
    const ifp_choice_row *choices = profile->choices.rows;
    ifp_builder *builder = layout->builder;
    layout->analysis->title = ifp_build_text(
        builder, "Tuning on %s",
        profile->nodes.count ? ifp_text_or(profile->nodes.rows[0].host, "node 0") : "a machine");
    layout->analysis->subtitle = profile->run.command;
    note_ruled_out(profile, layout);
    note_placements(profile, layout);
    if (profile->choices.count == 0)
        ifp_layout_verdict(
            layout, "No trial gave a score. If they ran out of time, raise --budget or shorten "
                    "the run.");
    for (size_t i = 0; i < profile->choices.count; i++)
        ifp_layout_verdict(layout, ifp_build_text(builder, "%s: %s", ifp_score_title(&choices[i]),
                                                  conclusion(profile, builder, &choices[i])));
    const char *settings = profile->candidates.rows[IFP_BASELINE].settings;
    if (settings)
        ifp_layout_verdict(
            layout, ifp_build_text(builder, "The baseline has the first value of each list: %s.",
                                   ifp_profile_typed_line(profile, settings)));
    if (settings || profile->choices.count < 2)
        return;
    const ifp_candidate_row *decode = &profile->candidates.rows[choices[0].best];
    const ifp_candidate_row *prefill = &profile->candidates.rows[choices[1].best];
    if (decode->replicas > 1 || prefill->replicas > 1) {
        ifp_layout_verdict(
            layout, ifp_build_text(builder, "Replicas and threads: %s for decode, %s for prefill.",
                                   say_split(builder, decode), say_split(builder, prefill)));
        return;
    }
    ifp_layout_verdict(layout,
                       ifp_build_text(builder, "Threads for decode and prefill: -t %lld -tb %lld.",
                                      (long long)decode->threads, (long long)prefill->threads));
}
