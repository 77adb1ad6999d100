/* Asks every check, of every node, and gives each one row. */
#include "views/checks/checks.h"

#include "views/views.h"

typedef struct {
    const char *id;
    ifp_check_of_node *of_node;
    ifp_check_of_run *of_run;
    bool needs_run;
    bool is_grave;           /* it can cost much and no finding tells of it, so the summary does */
    const char *findings[4]; /* if one of these is raised, it has the fix */
} check_rule;

static const check_rule rules[] = {
    {"huge-pages", .of_node = ifp_check_huge_pages},
    {"numa-balancing", .of_node = ifp_check_numa_balancing, .is_grave = true},
    {"governor", .of_node = ifp_check_governor, .is_grave = true},
    {"swap", .of_node = ifp_check_swap, .findings = {"paging"}},
    {"memory-channels", .of_node = ifp_check_memory_channels, .is_grave = true},
    {"memory-speed", .of_node = ifp_check_memory_speed},
    {"run-length", .of_run = ifp_check_length, .needs_run = true, .findings = {"short-run"}},
    {"complete", .of_run = ifp_check_complete, .needs_run = true},
    {"lost-events", .of_run = ifp_check_lost_events, .needs_run = true},
    {"named-code", .of_run = ifp_check_named_code, .needs_run = true},
    {"cpu-wait", .of_node = ifp_check_cpu_wait, .needs_run = true,
     .findings = {"cpu-quota", "oversubscribed", "shared-cpu", "cpu-contention"}},
    {"steal", .of_node = ifp_check_steal, .needs_run = true},
};

static const ifp_column columns[] = {
    {"id", "Check", IFP_UNIT_TEXT, 0, "The check's name."},
    {"status", "Status", IFP_UNIT_TEXT, 0, "pass, warn or unknown; of several nodes, the worst."},
    {"value", "Value", IFP_UNIT_TEXT, 0, "The setting or the figure that was judged."},
    {"message", "Evidence", IFP_UNIT_TEXT, 0, "What was seen, or why it is unknown."},
    {"fix", "Fix", IFP_UNIT_TEXT, 0, "What to try. inferprof changes no setting itself."},
};

static const ifp_table_plan plan = {
    "checks",
    "Checks",
    "Every check is listed, also when it passes.",
    IFP_VOCABULARY(columns),
};

static void add_memory(ifp_checked_node *node, const ifp_huge_pages_row *row)
{
    const ifp_huge_pages_row *kept = node->memory;
    if (!kept || (double)row->anonymous_bytes + (double)row->file_bytes >
                     (double)kept->anonymous_bytes + (double)kept->file_bytes)
        node->memory = row;
    if (row->swap_bytes > node->swap_bytes)
        node->swap_bytes = row->swap_bytes;
}

/* NULL on failure. */
static const ifp_checked_node *read_nodes(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    size_t count = profile->nodes.count;
    ifp_checked_node *nodes = ifp_build_array(builder, count, sizeof *nodes);
    const ifp_selection *slots =
        IFP_GROUP(builder, profile->memory_slots, ifp_memory_slot_row, node, count);
    const ifp_selection *clocks =
        IFP_GROUP(builder, profile->cpu_clocks, ifp_cpu_clock_row, node, count);
    const ifp_selection *loads =
        IFP_GROUP(builder, profile->cpu_loads, ifp_cpu_load_row, node, count);
    if (builder->status != IFP_OK)
        return NULL;
    for (size_t i = 0; i < count; i++)
        nodes[i] = (ifp_checked_node){&facts->nodes[i], .swap_bytes = IFP_UNKNOWN,
                                      .slots = slots[i], .clocks = clocks[i], .loads = loads[i]};
    for (size_t i = 0; i < profile->systems.count; i++)
        nodes[profile->systems.rows[i].node].system = &profile->systems.rows[i];
    for (size_t i = 0; i < profile->huge_pages.count; i++) {
        const ifp_huge_pages_row *row = &profile->huge_pages.rows[i];
        add_memory(&nodes[profile->processes.rows[row->process].node], row);
    }
    return nodes;
}

/* The first of the worst nodes speaks for the job. */
static ifp_judgement judge_nodes(const ifp_facts *facts, const check_rule *rule,
                                 const ifp_checked_node *nodes)
{
    size_t count = facts->profile->nodes.count, alike = 0;
    ifp_judgement worst = ifp_check_unknown("The profile describes no node.", NULL);
    const char *where = NULL;
    for (size_t i = 0; i < count; i++) {
        ifp_judgement own = rule->of_node(facts, &nodes[i]);
        if (i == 0 || own.status > worst.status) {
            worst = own;
            where = nodes[i].node->label;
            alike = 0;
        }
        alike += own.status == worst.status;
    }
    if (count > 1)
        worst.message =
            ifp_build_text(facts->builder, "On %s: %s %zu of %zu nodes have this status.", where,
                           worst.message, alike, count);
    return worst;
}

/* NULL if none of the rule's findings was raised. */
static const char *refer_to_finding(const ifp_layout *layout, const check_rule *rule)
{
    const ifp_table *findings = ifp_analysis_table(layout->analysis, "findings");
    for (size_t row = 0; findings && row < findings->row_count; row++) {
        const ifp_cell *id = ifp_table_cell(findings, row, "id");
        for (size_t i = 0; id && i < IFP_COUNT(rule->findings) && rule->findings[i]; i++)
            if (ifp_same_text(id->text, rule->findings[i]))
                return ifp_build_text(layout->builder, "See the finding %s.", id->text);
    }
    return NULL;
}

void ifp_add_checks(const ifp_facts *facts, ifp_layout *layout)
{
    static const char *const statuses[] = {
        [IFP_CHECK_PASS] = "pass", [IFP_CHECK_UNKNOWN] = "unknown", [IFP_CHECK_WARN] = "warn"};
    const ifp_checked_node *nodes = read_nodes(facts);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    const char *grave = NULL;
    for (const check_rule *rule = rules; nodes && rule < rules + IFP_COUNT(rules); rule++) {
        if (rule->needs_run && ifp_is_survey(facts))
            continue;
        ifp_judgement check = rule->of_run ? rule->of_run(facts) : judge_nodes(facts, rule, nodes);
        if (check.status == IFP_CHECK_WARN)
            check.fix = ifp_text_or(refer_to_finding(layout, rule), check.fix);
        if (check.status == IFP_CHECK_WARN && rule->is_grave)
            grave = ifp_join(facts->builder, grave, ", ",
                             ifp_build_text(facts->builder, "%s (%s)", rule->id, check.value));
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "id", rule->id);
        ifp_put_text(&draft, "status", statuses[check.status]);
        ifp_put_optional_text(&draft, "value", check.value);
        ifp_put_text(&draft, "message", check.message);
        ifp_put_optional_text(&draft, "fix", check.fix);
    }
    ifp_layout_table(layout, ifp_draft_finish(&draft));
    if (grave)
        ifp_layout_notice(layout, ifp_build_text(facts->builder,
                                                 "The machine's set-up may cost speed: %s. The "
                                                 "fixes are under \"Checks\" in the full report.",
                                                 grave));
}
