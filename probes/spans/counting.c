/* Event counts for each kernel: a member's counters are read as each of its spans is reported. */
#include "probe_state.h"

#include <stdlib.h>
#include <string.h>

ifp_status ifp_probe_plan_events(const char *names, event_plan **out, ifp_error *err)
{
    event_plan plan = {0};
    IFP_TRY(ifp_events_plan(names ? names : "none", &plan, err));
    size_t kept = 0;
    for (size_t i = 0; i < plan.count; i++)
        if (!plan.events[i].reason[0])
            memmove(&plan.events[kept++], &plan.events[i], sizeof *plan.events);
    plan.count = kept;
    event_plan *copy = kept > 0 ? malloc(sizeof *copy) : NULL;
    if (kept > 0 && !copy)
        return ifp_fail_memory(err);
    *out = copy ? memcpy(copy, &plan, sizeof plan) : NULL;
    return IFP_OK;
}

/* Before the span is published, so that the recorder never finds a finished step without counts. */
static void count_span(void *context, unsigned member, const ifp_span *span)
{
    const ifp_probe *probe = context;
    if (member >= probe->threads)
        return;
    if (span->skipped > 0)
        ifp_probe_catch_up(probe, member, span->skipped);
    const shared_lane *lane = shared_lane_of(&probe->layout, member);
    uint64_t step = lane->steps;
    uint32_t phase =
        probe->route_steps[step % 2] == step ? probe->routes[step % 2].phase : lane->route.phase;
    member_counters *own = &probe->members[member];
    event_reading *sums = NULL;
    if (phase != SHARED_NONE && span->kernel < probe->kernels)
        sums = shared_counts_of(&probe->layout, phase, member) + span->kernel * probe->plan->count;
    if (step == 0)
        own->partial = sums;
    for (size_t i = 0; i < probe->plan->count; i++) {
        event_reading now;
        if (!ifp_counter_read(&probe->plan->events[i], &own->counters[i], &now))
            continue;
        if (sums && sums != own->partial) {
            sums[i].value += now.value - own->last[i].value;
            sums[i].enabled_ns += now.enabled_ns - own->last[i].enabled_ns;
            sums[i].running_ns += now.running_ns - own->last[i].running_ns;
            sums[i].partial = now.partial;
            sums[i].was_read = true;
        }
        own->last[i] = now;
    }
    ifp_span caught_up = *span;
    caught_up.skipped = 0;
    ifp_probe_span(context, member, &caught_up);
}

void ifp_probe_start_counting(ifp_probe *probe)
{
    size_t bytes = probe->threads * sizeof *probe->members;
    probe->members = probe->plan ? aligned_alloc(alignof(member_counters), bytes) : NULL;
    if (!probe->members)
        return;
    memset(probe->members, 0, bytes);
    for (size_t i = 0; i < probe->plan->count; i++)
        memcpy(shared_head_of(&probe->layout)->event_names[i], probe->plan->events[i].name,
               EVENT_NAME_BYTES);
    probe->observer.span = count_span;
}

void ifp_probe_open_counters(ifp_probe *probe, unsigned member)
{
    for (size_t i = 0; probe->members && i < probe->plan->count; i++)
        ifp_counter_open(&probe->plan->events[i], 0, -1, false,
                         &probe->members[member].counters[i]);
}

void ifp_probe_stop_counting(ifp_probe *probe)
{
    for (size_t member = 0; probe->members && member < probe->threads; member++)
        for (size_t i = 0; i < probe->plan->count; i++)
            ifp_counter_close(&probe->members[member].counters[i]);
    free(probe->members);
    free(probe->plan);
}
