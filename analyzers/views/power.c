/* The cores' frequency, and the energy of a token. */
#include "facts/totals.h"
#include "views/views.h"

#define NOT_RECORDED "The profile does not hold this."
/* The slices at the edges of a phase or window count in proportion, so they must be a small part.
 */
#define MOST_EDGE_SHARE 0.25
#define LEAST_COVERED_SHARE 0.9

static const ifp_column columns[] = {
    IFP_NODE_COLUMN,
    {"core", "Core", IFP_UNIT_ID, 0, "Its physical core."},
    {"cpu", "CPU", IFP_UNIT_ID, 0, "The operating system's number."},
    {"mean_ghz", "Mean GHz", IFP_UNIT_NUMBER, 0, "Of the readings."},
    {"least_ghz", "Lowest GHz", IFP_UNIT_NUMBER, 0, "Of any reading."},
    {"top_ghz", "Top GHz", IFP_UNIT_NUMBER, 0, "The most that its driver says it can do."},
    {"readings", "Readings", IFP_UNIT_COUNT, IFP_COLUMN_DATA_ONLY, "How many were taken."},
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "A phase, or the whole run with its loading and idling."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "Its wall time."},
    {"energy_j", "Energy", IFP_UNIT_JOULES, 0,
     "Of the whole packages (sockets) of every node, with their idle cores and other programs."},
    {"power_w", "Power", IFP_UNIT_WATTS, 0, "That energy over the time."},
    {"tokens", "Tokens", IFP_UNIT_COUNT, 0, "For the whole run, those that it generated."},
    {"j_per_token", "Joules a token", IFP_UNIT_NUMBER, 0, "That energy over the tokens."},
    {"memory_j", "Memory's energy", IFP_UNIT_JOULES, 0,
     "Of the memory modules, which is no part of the packages'. Blank where it is not counted."},
};

static const ifp_table_plan frequency_plan = {
    "frequency",
    "Frequency",
    "Each CPU's clock at moments of the whole run when a thread was busy on it. Where the hardware "
    "does not report it, this is the frequency that Linux asked for.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "core", "cpu", "mean_ghz", "least_ghz", "top_ghz", "readings"),
};

static const ifp_table_plan energy_plan = {
    "energy",
    "Energy",
    "What the processors used. It is the whole packages' energy, and not only this program's.",
    IFP_VOCABULARY(columns),
    IFP_PICK("phase", "time_s", "energy_j", "power_w", "tokens", "j_per_token", "memory_j"),
};

static int64_t core_of(const ifp_node_facts *node, int64_t cpu)
{
    for (size_t i = 0; i < node->cpu_count; i++)
        if (node->cpus[i].place.number == cpu)
            return node->cpus[i].place.core;
    return IFP_UNKNOWN;
}

static const char *why_no_frequency(const ifp_profile *profile)
{
    if (profile->cpu_clocks.count > 0)
        return "The frequency is unknown: no thread was busy at a reading. Record a longer run.";
    return profile->systems.count > 0
               ? "The frequency is unknown: Linux has no cpufreq driver here, as in most virtual "
                 "machines. Record on the host, or let its firmware leave the frequency to Linux."
               : NOT_RECORDED;
}

static const ifp_table *frequency_table(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &frequency_plan);
    if (profile->nodes.count == 1)
        ifp_draft_hide(&draft, "node");
    for (size_t i = 0; i < profile->cpu_clocks.count; i++) {
        const ifp_cpu_clock_row *row = &profile->cpu_clocks.rows[i];
        if (row->readings <= 0)
            continue;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "node", facts->nodes[row->node].label);
        ifp_put_integer(&draft, "core", core_of(&facts->nodes[row->node], row->cpu));
        ifp_put_integer(&draft, "cpu", row->cpu);
        ifp_put_number(&draft, "mean_ghz", row->mean_hz / 1e9);
        ifp_put_number(&draft, "least_ghz", row->least_hz / 1e9);
        ifp_put_number(&draft, "top_ghz", row->top_hz / 1e9);
        ifp_put_integer(&draft, "readings", row->readings);
    }
    if (draft.table.row_count == 0)
        draft.table.note = why_no_frequency(profile);
    return ifp_draft_finish(&draft);
}

typedef struct {
    double package_j, memory_j;
    double covered_s, edges_s;
} energy;

static energy sum_slices(const ifp_facts *facts, ifp_selection slices, double start_s, double end_s)
{
    energy sum = {0};
    for (size_t i = 0; i < slices.count; i++) {
        const ifp_energy_slice_row *row = &facts->profile->energy_slices.rows[slices.rows[i]];
        double time_s = ifp_between(row->start_s, row->end_s);
        double part_s = ifp_overlap(start_s, end_s, row->start_s, row->end_s);
        if (!(part_s > 0 && time_s > 0))
            continue;
        sum.package_j += row->package_j * part_s / time_s;
        sum.memory_j += row->memory_j * part_s / time_s;
        sum.covered_s += part_s;
        sum.edges_s += part_s < time_s ? part_s : 0;
    }
    return sum;
}

/* Every rank read its whole node, so the one that saw the most of this time speaks for it. */
static energy sum_node(const ifp_facts *facts, const ifp_node_facts *node,
                       const ifp_selection *by_process, double start_s, double end_s)
{
    energy best = {0};
    for (size_t i = 0; i < node->processes.count; i++) {
        energy own = sum_slices(facts, by_process[node->processes.rows[i]], start_s, end_s);
        if (own.covered_s > best.covered_s)
            best = own;
    }
    return best;
}

typedef struct {
    const char *label;
    double start_s, end_s, tokens;
} stretch;

static void add_stretch(const ifp_facts *facts, ifp_draft *draft, const ifp_selection *by_process,
                        stretch own)
{
    double time_s = ifp_between(own.start_s, own.end_s), package_j = 0, memory_j = 0;
    const char *why = NULL;
    for (size_t i = 0; i < facts->profile->nodes.count; i++) {
        energy node = sum_node(facts, &facts->nodes[i], by_process, own.start_s, own.end_s);
        if (!(node.covered_s >= LEAST_COVERED_SHARE * time_s))
            why = "Some node's energy was not read for all of this time.";
        else if (node.edges_s > MOST_EDGE_SHARE * time_s)
            why = "This time is too short for the readings of the energy that were kept.";
        package_j += node.package_j * ifp_quotient(time_s, node.covered_s);
        memory_j += node.memory_j * ifp_quotient(time_s, node.covered_s);
    }
    if (why)
        package_j = memory_j = NAN;
    why = ifp_text_or(why, NOT_RECORDED);
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "phase", own.label);
    ifp_put_number(draft, "time_s", time_s);
    ifp_put_number_or(draft, "energy_j", package_j, why);
    ifp_put_number_or(draft, "power_w", ifp_quotient(package_j, time_s), why);
    ifp_put_optional_number(draft, "memory_j", memory_j);
    if (own.tokens > 0) {
        ifp_put_number(draft, "tokens", own.tokens);
        ifp_put_number_or(draft, "j_per_token", package_j / own.tokens, why);
    }
}

static const char *why_no_energy(const ifp_profile *profile)
{
    if (profile->systems.count == 0)
        return NOT_RECORDED;
    if (profile->systems.rows[0].energy_readable < 0)
        return "The energy is unknown: neither powercap nor hwmon has a counter for it, as in most "
               "virtual machines. On a host, load the module intel_rapl_msr, which serves AMD too.";
    if (profile->systems.rows[0].energy_readable == 0)
        return "The energy is unknown: only root may read its counters, which can leak secrets. An "
               "administrator can let your group read /sys/class/powercap/*/energy_uj.";
    return "The energy is unknown: no reading of it falls in this time.";
}

static const ifp_table *energy_table(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &energy_plan);
    const ifp_selection *by_process =
        IFP_GROUP(facts->builder, profile->energy_slices, ifp_energy_slice_row, process,
                  profile->processes.count);
    if (profile->energy_slices.count == 0 || !by_process) {
        draft.table.note = why_no_energy(profile);
        return ifp_draft_finish(&draft);
    }
    const ifp_phase_facts *const phases[] = {facts->phases.prefill, facts->phases.decode};
    for (size_t i = 0; i < IFP_COUNT(phases); i++) {
        const ifp_phase_facts *phase = phases[i];
        if (phase && phase->source == IFP_FROM_PROBES && !ifp_phase_gathers(phase->row))
            add_stretch(
                facts, &draft, by_process,
                (stretch){phase->label, phase->end_s - phase->time_s, phase->end_s, phase->tokens});
    }
    double start_s = ifp_run_start_s(&profile->run);
    add_stretch(facts, &draft, by_process,
                (stretch){ifp_run_is_window(&profile->run) ? "whole window" : "whole run", start_s,
                          start_s + profile->run.wall_s,
                          facts->phases.contexts_overlap ? NAN : ifp_generated_tokens(facts)});
    draft.table.note = "This is the energy of the whole packages, whoever used them.";
    return ifp_draft_finish(&draft);
}

void ifp_add_power(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_layout_folded(layout, frequency_table(facts), IFP_UNFOLDED_MEMBERS, (ifp_likeness){0});
    ifp_layout_table(layout, energy_table(facts));
}
