#include "reporter.h"

#include <string.h>

static ifp_probe *probe_in_use(const hook_reporter *reporter)
{
    return reporter->teams[0] ? reporter->teams[0]->probe : NULL;
}

void ifp_reporter_lower(hook_reporter *reporter, ifp_probe_level level, const char *note)
{
    if (level > reporter->level || (level == reporter->level && note == reporter->note))
        return;
    reporter->level = level;
    reporter->note = note;
    ifp_probe_set_level(probe_in_use(reporter), level, note);
}

static void end_phase(hook_reporter *reporter)
{
    ifp_probe_phase_end(probe_in_use(reporter), reporter->reported);
    reporter->phase = NULL;
    reporter->step_count = 0;
}

void ifp_reporter_begin_phase(hook_reporter *reporter, const char *name, uint64_t ticks)
{
    end_phase(reporter);
    reporter->phase = name;
    reporter->phase_is_new = true;
    reporter->held = reporter->mark = ticks;
}

void ifp_reporter_rename(hook_reporter *reporter, const char *name)
{
    for (size_t i = 0; i < MAX_TEAMS && reporter->teams[i]; i++) {
        hook_team *team = reporter->teams[i];
        if (name)
            ifp_probe_rename_phases(team->probe, team->recent_phases, name);
        team->recent_phases = 0;
    }
    if (name)
        end_phase(reporter);
}

void ifp_reporter_label(hook_reporter *reporter, const shared_section *section)
{
    for (size_t i = 0; i < MAX_TEAMS && reporter->teams[i]; i++)
        ifp_probe_label_phases(reporter->teams[i]->probe, reporter->teams[i]->context_phases,
                               section);
}

void ifp_reporter_end_context(hook_reporter *reporter)
{
    end_phase(reporter);
    for (size_t i = 0; i < MAX_TEAMS && reporter->teams[i]; i++)
        reporter->teams[i]->context_phases = reporter->teams[i]->recent_phases = 0;
}

lone_step *ifp_reporter_reserve(hook_reporter *reporter, size_t count)
{
    if (!ifp_array_reserve(&reporter->steps, &reporter->step_capacity, reporter->step_count + count,
                           sizeof *reporter->steps))
        return NULL;
    return reporter->steps + reporter->step_count;
}

void ifp_reporter_hold(hook_reporter *reporter, lone_step step, uint64_t ticks)
{
    if (ticks <= reporter->mark)
        return;
    step.span.start = reporter->mark;
    step.span.arrival = step.span.end = reporter->mark = ticks;
    lone_step *free_steps = ifp_reporter_reserve(reporter, 1);
    if (free_steps) {
        *free_steps = step;
        reporter->step_count++;
    }
}

static bool holds_graph(const hook_reporter *reporter, const hook_team *team)
{
    const ggml_graph *graph = reporter->graph;
    return !graph || (graph->layers <= team->layers && graph->experts <= team->experts);
}

/* Brings that team to the front. The one that has been unused for longest makes room for it. */
static bool switch_team(hook_reporter *reporter, unsigned threads)
{
    hook_team **teams = reporter->teams;
    size_t place = 0;
    while (place < MAX_TEAMS && teams[place] &&
           !(teams[place]->size == threads && holds_graph(reporter, teams[place])))
        place++;
    hook_team *team = place < MAX_TEAMS ? teams[place] : NULL;
    if (team && place == 0)
        return true;
    if (!team && !(team = ifp_team_open(threads, reporter->graph, reporter->describer)))
        return false;
    ifp_probe_phase_end(probe_in_use(reporter), reporter->reported);
    if (place == MAX_TEAMS)
        ifp_team_close(teams[--place]);
    memmove(teams + 1, teams, place * sizeof *teams);
    teams[0] = team;
    ifp_probe_set_level(team->probe, reporter->level, reporter->note);
    reporter->phase_is_new = true;
    return true;
}

static void announce_phase(hook_reporter *reporter, hook_team *team)
{
    ifp_probe *probe = team->probe;
    if (reporter->load_start) {
        ifp_probe_phase_begin(probe, "load", reporter->load_start);
        ifp_probe_phase_end(probe, reporter->load_end);
        reporter->load_start = 0;
    }
    ifp_probe_phase_begin(probe, reporter->phase, reporter->held);
    reporter->phase_is_new = false;
    team->context_phases++;
    team->recent_phases++;
}

hook_team *ifp_reporter_team(hook_reporter *reporter, unsigned threads)
{
    bool is_new = !reporter->has_team || !reporter->teams[0] || reporter->teams[0]->size < threads;
    if (is_new && !switch_team(reporter, threads))
        return NULL;
    hook_team *team = reporter->teams[0];
    reporter->has_team = true;
    if (reporter->phase && reporter->phase_is_new)
        announce_phase(reporter, team);
    if (reporter->level == IFP_PROBES_OPERATORS && reporter->graph) {
        if (is_new)
            ifp_team_prepare(team, reporter->graph);
        for (size_t i = 0; i < reporter->step_count; i++)
            ifp_team_report_lone(team, &reporter->steps[i]);
        ifp_team_join(team, 0);
    }
    reporter->step_count = 0;
    reporter->reported = reporter->held = reporter->mark;
    return team;
}

void ifp_reporter_end_pass(hook_reporter *reporter, uint64_t tokens, uint64_t decoded_tokens,
                           bool counts)
{
    /* Only a pass that was timed on one thread is a reason to leave a larger team. */
    bool stays = reporter->teams[0] && holds_graph(reporter, reporter->teams[0]) &&
                 (reporter->has_team || !counts || reporter->level < IFP_PROBES_OPERATORS);
    hook_team *team = ifp_reporter_team(reporter, stays ? reporter->teams[0]->size : 1);
    ifp_routing_report(&reporter->routing, team ? team->probe : NULL);
    if (team && counts) {
        uint64_t sequences = reporter->graph ? reporter->graph->sequences : 0;
        ifp_probe_describe_pass(team->probe, (uint32_t)sequences, (uint32_t)decoded_tokens);
        ifp_probe_pass_end(team->probe, tokens, reporter->mark);
    }
    reporter->has_team = false;
    reporter->step_count = 0;
}
