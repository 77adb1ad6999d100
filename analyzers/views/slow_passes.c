/* The passes that took much longer than their like, each with its cause. */
#include "table/wording.h"
#include "views/views.h"

#include <inttypes.h>

#define SHOWN_PASSES 12
#define MARKED_PASSES 300
#define EXACT_SHARE 0.99 /* of its stretch: a loss that fills so much is one wait */
#define PROMPT IFP_CAUSE_COUNT

static const char *const cause_names[] = {
    [IFP_CAUSE_UNKNOWN] = "unknown",       [IFP_CAUSE_PREEMPTED] = "preempted",
    [IFP_CAUSE_THROTTLED] = "throttled",   [IFP_CAUSE_PAGE_FAULTS] = "page-faults",
    [IFP_CAUSE_HYPERVISOR] = "hypervisor", [PROMPT] = "prefill",
};

static const ifp_column columns[] = {
    IFP_SECTION_COLUMN,
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "The phase that the pass belongs to."},
    {"phase_id", "Phase #", IFP_UNIT_ID, 0, "Tells phases of the same name apart."},
    {"replica", "Replica", IFP_UNIT_ID, 0, "The replica that made the pass."},
    {"number", "Pass", IFP_UNIT_ID, 0, "The pass's number in its phase, from 0."},
    {"start_s", "Start", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "The pass's wall time."},
    {"passes", "Slow passes", IFP_UNIT_COUNT, 0, "How many had this cause."},
    {"excess_s", "Excess", IFP_UNIT_SECONDS, 0,
     "The time beyond that of the undisturbed passes nearby that did the same work."},
    {"excess_pct", "Share", IFP_UNIT_PERCENT, 0, "Of all slow passes' excess."},
    {"cause", "Cause", IFP_UNIT_TEXT, 0,
     "Preempted: a thread waited for a CPU. Throttled: the cgroup had used up its CPU quota. "
     "Page-faults: memory had to be read in or mapped. Hypervisor: it gave the CPU to another "
     "machine. Prefill: a prompt held decoding up. Unknown: nothing that was recorded explains "
     "half of the excess."},
    {"detail", "Evidence", IFP_UNIT_TEXT, 0, "The weightiest that was recorded at that time."},
};

static const ifp_table_plan passes_plan = {
    "slow_passes",
    "Slow passes",
    "The passes that took much longer than their like, the greatest excess first.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", "replica", "number", "start_s", "time_s", "excess_s",
             "cause", "detail"),
};

static const ifp_table_plan causes_plan = {
    "slow_causes",
    "Why passes were slow",
    "What the slow passes cost, by cause.",
    IFP_VOCABULARY(columns),
    IFP_PICK("cause", "passes", "excess_s", "excess_pct"),
};

static const ifp_table_plan marks_plan = {
    "chart_slow_passes",
    "Slow passes",
    "Those of the greatest excess.",
    IFP_VOCABULARY(columns),
    IFP_PICK("number", "time_s", "cause"),
};

static size_t cause_of(const ifp_slow_pass *pass)
{
    return pass->has_prompt ? PROMPT
           : pass->evidence ? (size_t)pass->evidence->cause
                            : IFP_CAUSE_UNKNOWN;
}

static const char *say_rival(ifp_builder *builder, const ifp_disturbance_row *loss)
{
    if (!(loss->rival_load >= 0))
        return "";
    if (!loss->rival_name)
        return ", beside another user's program";
    return loss->rival_pid < 0 ? ifp_build_text(builder, ", beside %s", loss->rival_name)
                               : ifp_build_text(builder, ", beside %s (PID %" PRId64 ")",
                                                loss->rival_name, loss->rival_pid);
}

static const char *say_faults(ifp_builder *builder, const ifp_disturbance_row *loss)
{
    bool has_major = loss->major_faults > 0;
    int64_t count = has_major ? loss->major_faults : loss->minor_faults;
    if (count < 0)
        return NULL;
    return ifp_build_text(builder, "%" PRId64 " page fault%s %s within %s", count,
                          ifp_plural((double)count),
                          has_major ? "waited for a disk" : "needed no disk, and came",
                          ifp_say_seconds(loss->end_s - loss->start_s).text);
}

static const char *say_loss(const ifp_facts *facts, const ifp_disturbance_row *loss)
{
    ifp_builder *builder = facts->builder;
    const char *thread = loss->thread >= 0 ? facts->threads.all[loss->thread].label : "A thread";
    double length_s = loss->end_s - loss->start_s;
    const char *time =
        loss->lost_s >= EXACT_SHARE * length_s
            ? ifp_build_text(builder, "%s", ifp_say_seconds(loss->lost_s).text)
            : ifp_build_text(builder, "%s out of %s", ifp_say_seconds(loss->lost_s).text,
                             ifp_say_seconds(length_s).text);
    switch (loss->cause) {
    case IFP_CAUSE_PREEMPTED:
        return ifp_build_text(builder, "%s waited %s for a CPU%s", thread, time,
                              say_rival(builder, loss));
    case IFP_CAUSE_THROTTLED:
        return ifp_build_text(builder, "%s waited %s, as the CPU quota was used up", thread, time);
    case IFP_CAUSE_HYPERVISOR:
        return ifp_build_text(builder, "The hypervisor took %s's CPU for at least %s", thread,
                              time);
    default:
        return say_faults(builder, loss);
    }
}

static const char *say_detail(const ifp_facts *facts, const ifp_slow_pass *pass)
{
    const ifp_pass_row *row = pass->row;
    if (!pass->has_prompt && !pass->evidence)
        return "Nothing that was recorded explains it";
    if (!pass->has_prompt) {
        const char *loss = say_loss(facts, pass->evidence);
        return loss && pass->losses > 1
                   ? ifp_build_text(facts->builder, "%s; %zu more like it", loss, pass->losses - 1)
                   : loss;
    }
    if (pass->phase->row->role == IFP_PHASE_PREFILL)
        return "Other requests waited for their next token while it read a prompt";
    if (row->decoded_tokens <= 0 || row->tokens <= row->decoded_tokens)
        return "It read a prompt beside decoding";
    int64_t read = row->tokens - row->decoded_tokens;
    return ifp_build_text(
        facts->builder, "It read %" PRId64 " prompt token%s beside the %" PRId64 " that it decoded",
        read, ifp_plural((double)read), row->decoded_tokens);
}

static void add_pass(const ifp_facts *facts, ifp_draft *draft, const ifp_slow_pass *pass)
{
    ifp_draft_row(draft, 0);
    ifp_put_section(draft, pass->phase);
    ifp_put_text(draft, "phase", pass->phase->name);
    ifp_put_integer(draft, "phase_id", pass->phase->row->id);
    if (facts->job.replica_count > 0)
        ifp_put_integer(draft, "replica", facts->profile->phases.rows[pass->row->phase].replica);
    ifp_put_integer(draft, "number", pass->row->number);
    ifp_put_number(draft, "start_s", pass->row->start_s);
    ifp_put_number(draft, "time_s", pass->row->time_s);
    ifp_put_number(draft, "excess_s", ifp_excess_s(pass));
    ifp_put_text(draft, "cause", cause_names[cause_of(pass)]);
    ifp_put_text(draft, "detail", say_detail(facts, pass));
}

static const char *say_scope(const ifp_facts *facts)
{
    double passes = 0;
    for (size_t i = 0; i < facts->phases.recorded; i++)
        passes += fmax(0, facts->phases.all[i].passes);
    if (facts->slow.judged == 0)
        return NULL;
    const char *count =
        facts->slow.count == 0 ? "None" : ifp_build_text(facts->builder, "%zu", facts->slow.count);
    const char *verb = facts->slow.count > 1 ? "were" : "was";
    if ((double)facts->slow.judged >= passes)
        return ifp_build_text(facts->builder, "%s of the %zu passes %s slow.", count,
                              facts->slow.judged, verb);
    return ifp_build_text(
        facts->builder,
        "%s of %zu passes %s slow. Not judged: %.0f that had no like, or that the profile "
        "does not keep.",
        count, facts->slow.judged, verb, passes - (double)facts->slow.judged);
}

static void add_causes(const ifp_facts *facts, ifp_layout *layout)
{
    double passes[IFP_COUNT(cause_names)] = {0}, excess_s[IFP_COUNT(cause_names)] = {0}, all_s = 0;
    for (size_t i = 0; i < facts->slow.count; i++) {
        const ifp_slow_pass *pass = &facts->slow.all[i];
        passes[cause_of(pass)]++;
        excess_s[cause_of(pass)] += ifp_excess_s(pass);
        all_s += ifp_excess_s(pass);
    }
    ifp_draft draft = ifp_draft_begin(facts->builder, &causes_plan);
    ifp_selection causes = ifp_select_greatest(facts->builder, excess_s, IFP_COUNT(excess_s));
    for (size_t i = 0; i < causes.count; i++) {
        size_t cause = causes.rows[i];
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "cause", cause_names[cause]);
        ifp_put_number(&draft, "passes", passes[cause]);
        ifp_put_number(&draft, "excess_s", excess_s[cause]);
        ifp_put_number(&draft, "excess_pct", ifp_percent(excess_s[cause], all_s));
    }
    draft.table.note = say_scope(facts);
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

const ifp_table *ifp_mark_slow_passes(const ifp_facts *facts, const ifp_phase_facts *part)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &marks_plan);
    for (size_t i = 0; i < facts->slow.count && draft.table.row_count < MARKED_PASSES; i++)
        if (facts->slow.all[i].row->phase == part->row->id)
            add_pass(facts, &draft, &facts->slow.all[i]);
    return draft.table.row_count > 0 ? ifp_draft_finish(&draft) : NULL;
}

void ifp_add_slow_passes(const ifp_facts *facts, ifp_layout *layout)
{
    add_causes(facts, layout);
    ifp_draft draft = ifp_draft_begin(facts->builder, &passes_plan);
    for (size_t i = 0; i < facts->slow.count; i++)
        add_pass(facts, &draft, &facts->slow.all[i]);
    ifp_hide_phase_marks(facts, &draft, "phase_id");
    if (facts->job.replica_count == 0)
        ifp_draft_hide(&draft, "replica");
    ifp_layout_top(layout, ifp_draft_finish(&draft), SHOWN_PASSES);
}
