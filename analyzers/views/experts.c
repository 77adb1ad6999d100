/* How a mixture's tokens spread over its experts. */
#include "views/steps.h"
#include "views/views.h"

#define SHOWN_PHASES 12

static const ifp_column columns[] = {
    IFP_SECTION_COLUMN,
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "The phase in which the tokens were routed."},
    {"phase_id", "Phase #", IFP_UNIT_ID, 0, "Tells phases of the same name apart."},
    {"layer", "Layer", IFP_UNIT_ID, 0, "The model's layer, from 0."},
    {"experts", "Experts", IFP_UNIT_COUNT, 0, "That a layer has."},
    {"per_token", "Per token", IFP_UNIT_NUMBER, 0, "How many of them a token chose."},
    {"read_per_pass", "Read per pass", IFP_UNIT_NUMBER, 0,
     "The distinct experts whose weights a pass read in a layer."},
    {"even_read_per_pass", "If even", IFP_UNIT_NUMBER, IFP_COLUMN_MODELLED,
     "How many a pass of the mean size would read if its tokens chose evenly and independently."},
    {"tokens_per_read", "Tokens per read", IFP_UNIT_NUMBER, 0,
     "How many tokens shared one reading of an expert's weights."},
    {"chosen_pct", "Ever chosen", IFP_UNIT_PERCENT, 0,
     "The share of a layer's experts that any token of the phase chose."},
    {"evenness_pct", "Evenness", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "The use is as spread as if this share of the experts had been chosen equally often, and the "
     "others never. A phase of few tokens cannot reach 100%."},
    {"busiest_ratio", "Busiest / mean", IFP_UNIT_NUMBER, 0,
     "The tokens of a layer's most chosen expert, over those of its mean expert."},
};

#define SPREAD_KEYS                                                                                \
    "experts", "per_token", "read_per_pass", "even_read_per_pass", "tokens_per_read",              \
        "chosen_pct", "evenness_pct", "busiest_ratio"

static const ifp_table_plan phases_plan = {
    "experts",
    "Experts",
    "A pass reads only the experts that its tokens chose, so the more they agree, the less it "
    "has to read. These are means over the layers.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", SPREAD_KEYS),
};

static const ifp_table_plan layers_plan = {
    "expert_layers",
    "Experts by layer",
    "The same for each layer.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", "layer", SPREAD_KEYS),
};

typedef struct {
    double passes, tokens, choices, reads, even_reads;
    /* Weighted by the choices, since a prompt's last layer may see only one token. */
    double experts, chosen, evenness, busiest;
} routing_sums;

static void add_routing(routing_sums *sums, const ifp_routing_row *row)
{
    double experts = ifp_known((double)row->experts), choices = ifp_known((double)row->choices);
    double passes = ifp_known((double)row->passes), tokens = ifp_known((double)row->tokens);
    double chance = ifp_clamp(ifp_quotient(choices, tokens * experts), 0, 1);
    sums->passes += passes;
    sums->tokens += tokens;
    sums->choices += choices;
    sums->reads += ifp_known((double)row->reads);
    sums->even_reads += passes * experts * (1 - pow(1 - chance, ifp_quotient(tokens, passes)));
    sums->experts += choices * experts;
    sums->chosen += choices * ifp_quotient((double)row->experts_chosen, experts);
    sums->evenness += choices * ifp_quotient(row->effective_experts, experts);
    sums->busiest += ifp_known((double)row->busiest_choices) * experts;
}

static void put_row(ifp_draft *draft, const ifp_phase_facts *phase, const routing_sums *sums)
{
    ifp_draft_row(draft, 0);
    ifp_put_section(draft, phase);
    ifp_put_text(draft, "phase", phase->name);
    ifp_put_integer(draft, "phase_id", phase->row->id);
    ifp_put_number(draft, "experts", ifp_quotient(sums->experts, sums->choices));
    ifp_put_number(draft, "per_token", ifp_quotient(sums->choices, sums->tokens));
    ifp_put_number(draft, "read_per_pass", ifp_quotient(sums->reads, sums->passes));
    ifp_put_number(draft, "even_read_per_pass", ifp_quotient(sums->even_reads, sums->passes));
    ifp_put_number(draft, "tokens_per_read", ifp_quotient(sums->choices, sums->reads));
    ifp_put_number(draft, "chosen_pct", ifp_percent(sums->chosen, sums->choices));
    ifp_put_number(draft, "evenness_pct", ifp_percent(sums->evenness, sums->choices));
    ifp_put_number(draft, "busiest_ratio", ifp_quotient(sums->busiest, sums->choices));
}

/* `rows` are those of all the phase's replicas. */
static void add_phase(const ifp_facts *facts, const ifp_phase_facts *phase, ifp_selection rows,
                      ifp_draft *phases, ifp_draft *layers)
{
    const ifp_routing_row *all = facts->profile->routing.rows;
    double *numbers = ifp_build_array(facts->builder, rows.count, sizeof *numbers);
    for (size_t i = 0; numbers && i < rows.count; i++)
        numbers[i] = (double)all[rows.rows[i]].layer;
    const size_t *order = numbers ? ifp_rank(facts->builder, numbers, rows.count) : NULL;
    if (!order)
        return;
    routing_sums whole = {0}, layer = {0};
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_routing_row *row = &all[rows.rows[order[i]]];
        add_routing(&whole, row);
        add_routing(&layer, row);
        if (i + 1 == rows.count || all[rows.rows[order[i + 1]]].layer != row->layer) {
            put_row(layers, phase, &layer);
            ifp_put_integer(layers, "layer", row->layer);
            layer = (routing_sums){0};
        }
    }
    put_row(phases, phase, &whole);
}

void ifp_add_experts(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    const ifp_selection *of_phase =
        IFP_GROUP(facts->builder, profile->routing, ifp_routing_row, phase, profile->phases.count);
    if (!of_phase)
        return;
    ifp_draft phases = ifp_draft_begin(facts->builder, &phases_plan);
    ifp_draft layers = ifp_draft_begin(facts->builder, &layers_plan);
    ifp_hide_phase_marks(facts, &phases, "phase_id");
    ifp_hide_phase_marks(facts, &layers, "phase_id");
    ifp_selection order = ifp_main_phases_first(facts);
    for (size_t i = 0; i < order.count; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[order.rows[i]];
        ifp_selection rows = {0};
        for (size_t part = 0; phase->source == IFP_FROM_PROBES && part < phase->part_count; part++)
            ifp_select_also(facts->builder, &rows, of_phase[phase->parts[part]->row->id]);
        if (rows.count > 0)
            add_phase(facts, phase, rows, &phases, &layers);
    }
    phases.table.note = ifp_omission_rule(facts, "routing");
    const ifp_table *table = ifp_draft_finish(&phases);
    ifp_layout_top(layout, table, SHOWN_PHASES);
    if (table->row_count == 0)
        ifp_layout_show(layout, table);
    ifp_layout_export(layout, ifp_draft_finish(&layers));
}
