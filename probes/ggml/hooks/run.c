#include "run.h"

#include "preload/interpose.h"
#include "weight_places.h"

#include <inferprof/clock.h>

#define MOST_NODES_A_STEP 8 /* on average; beyond it, hooks are missing rather than nodes fused */

static graph_run runs[MAX_RUNS];
static atomic_size_t slots_in_use;

static PER_THREAD struct {
    graph_run *run;
    uint64_t serial;
    team_member *member;
    uint64_t latest_wait;   /* not yet in the member's: thread 0 may be reading that by now */
    const graph_run *began; /* the one that this thread is the caller of */
} self;

bool ifp_run_is_joined(void)
{
    return self.run && atomic_load_explicit(&self.run->serial, memory_order_relaxed) == self.serial;
}

void ifp_runs_forget(void)
{
    self.run = NULL;
    for (size_t i = 0; i < slots_in_use; i++)
        runs[i].first_tensor = NULL;
}

void ifp_run_begin(size_t slot, const run_plan *plan, uint64_t ticks)
{
    graph_run *run = &runs[slot];
    for (size_t used = slots_in_use; used <= slot;)
        atomic_compare_exchange_weak(&slots_in_use, &used, slot + 1);
    run->plan = *plan;
    run->start = ticks;
    run->claimed = 1;
    run->serial++;
    self.began = run;
    const ggml_node *first = &plan->graph->nodes[plan->first_node];
    while (!first->computes)
        first++;
    run->first_tensor = first->tensor;
}

/* A team may serve one slot only, so serial numbers tell its runs apart. */
static team_member *member_of(graph_run *run, unsigned index)
{
    return run->plan.team ? &run->plan.team->members[index] : &run->lone_member;
}

static bool join(const void *tensor, int index, int threads)
{
    graph_run *run = runs, *end = runs + slots_in_use;
    while (run < end && run->first_tensor != tensor)
        run++;
    if (run == end || !tensor)
        return false;
    if (index == UNKNOWN_INDEX) {
        index = self.began == run ? 0 : (int)run->claimed++;
        threads = (int)run->plan.threads;
    }
    if (index < 0 || index >= threads || (unsigned)threads > run->plan.threads)
        return false;
    team_member *member = member_of(run, (unsigned)index);
    *member = (team_member){.run = run->serial,
                            .node = NO_NODE,
                            .start = run->start,
                            .index = (uint16_t)index,
                            .active = (uint16_t)threads,
                            .tid = member->tid};
    if (run->plan.team)
        ifp_team_join(run->plan.team, (unsigned)index);
    self.run = run;
    self.serial = member->run;
    self.member = member;
    self.latest_wait = 0;
    return true;
}

static uint64_t share_of(const team_member *member, uint64_t total)
{
    return total / member->active + (member->index == 0 ? total % member->active : 0);
}

/* The nodes that had no hook of their own ran in this step. It is named for the largest. */
static unsigned describe_step(const run_plan *plan, const team_member *member, size_t end_node,
                              ifp_span *span)
{
    const ggml_node *nodes = plan->graph->nodes, *largest = &nodes[member->node];
    uint64_t bytes = member->bytes, ops = largest->ops;
    for (size_t i = member->node + 1; i < end_node; i++) {
        if (!nodes[i].computes)
            continue;
        bytes +=
            nodes[i].chooses ? ifp_ggml_node_bytes(plan->describer, &nodes[i]) : nodes[i].bytes;
        ops += nodes[i].ops;
        largest = nodes[i].bytes > largest->bytes ? &nodes[i] : largest;
    }
    span->bytes = share_of(member, bytes);
    span->ops = share_of(member, ops);
    span->layer = largest->layer;
    span->kernel = largest->kernel;
    return largest->operator_id;
}

static void report(const run_plan *plan, team_member *member, unsigned operator_id, ifp_span span)
{
    span.serial = !plan->team;
    if (!plan->team) {
        if (member->steps <= plan->end_node - plan->first_node)
            plan->lone_steps[member->steps++] = (lone_step){span, operator_id};
        return;
    }
    member->steps++;
    ifp_team_report(plan->team, member->index, operator_id, &span);
    if (member->index > 0)
        return;
    /* The members that this graph does without wait for it. One that OpenMP has never granted has
     * no thread, and copies our times so as to leave the team's means alone. */
    span.bytes = span.ops = 0;
    uint64_t arrival = span.arrival;
    for (unsigned index = member->active; index < plan->team->size; index++) {
        span.arrival = plan->team->members[index].tid ? span.start : arrival;
        ifp_team_report(plan->team, index, operator_id, &span);
    }
}

static void end_step(const run_plan *plan, team_member *member, size_t end_node, uint64_t end,
                     uint64_t wait)
{
    uint64_t length = shared_interval(member->start, end);
    ifp_span span = {.start = member->start, .end = end, .layer = -1, .kernel = KERNEL_WAKE};
    unsigned operator_id = NO_OPERATOR;
    if (member->node == NO_NODE) {
        wait = member->index == 0 ? 0 : length;
    } else {
        operator_id = describe_step(plan, member, end_node, &span);
        member->steps_without_barrier += member->arrival == 0;
    }
    span.arrival = member->start + shared_interval(wait, length);
    report(plan, member, operator_id, span);
}

void ifp_run_meet_node(const void *tensor, int index, int threads)
{
    if (!ifp_run_is_joined() && !join(tensor, index, threads))
        return;
    uint64_t now = ifp_ticks();
    const run_plan *plan = &self.run->plan;
    team_member *member = self.member;
    size_t from = member->node == NO_NODE ? plan->first_node : member->node + 1;
    size_t found = ifp_ggml_find_node(plan->graph, tensor, from);
    if (found == plan->graph->node_count || !plan->graph->nodes[found].computes)
        return;
    end_step(plan, member, found, now, member->wait + self.latest_wait);
    const ggml_node *node = &plan->graph->nodes[found];
    member->node = found;
    member->start = now;
    member->bytes = node->chooses ? ifp_ggml_node_bytes(plan->describer, node) : node->bytes;
    ifp_expect_weight_reads(self.run, member->index, node, member->bytes);
    if (node->chooses && member->index == 0)
        ifp_routing_note(plan->routing, plan->describer, node);
    member->wait = member->arrival = self.latest_wait = 0;
}

uint64_t ifp_run_reach_barrier(void)
{
    if (!ifp_run_is_joined() || self.member->active == 1)
        return 0;
    self.member->wait += self.latest_wait;
    self.latest_wait = 0;
    return self.member->arrival = ifp_ticks();
}

void ifp_run_leave_barrier(uint64_t arrival)
{
    if (arrival != 0)
        self.latest_wait = shared_interval(arrival, ifp_ticks());
}

static size_t count_computing(const run_plan *plan)
{
    size_t count = 0;
    for (size_t i = plan->first_node; i < plan->end_node; i++)
        count += plan->graph->nodes[i].computes;
    return count;
}

run_outcome ifp_run_end(size_t slot, uint64_t ticks, bool was_cut_short)
{
    graph_run *run = &runs[slot];
    const run_plan *plan = &run->plan;
    run->first_tensor = NULL;
    uint64_t serial = run->serial++;
    self.began = NULL;
    const team_member *lead = member_of(run, 0);
    if (lead->run != serial)
        return (run_outcome){0};
    run_outcome outcome = {.is_whole = true};
    for (unsigned index = 0; index < lead->active; index++) {
        team_member *member = member_of(run, index);
        uint64_t last_wait = member->arrival ? shared_interval(member->arrival, ticks) : 0;
        if (member->run == serial)
            end_step(plan, member, was_cut_short ? 0 : plan->end_node, ticks,
                     member->wait + last_wait);
        outcome.is_whole &= member->run == serial && member->steps == lead->steps;
    }
    outcome.is_whole &=
        was_cut_short || (size_t)lead->steps * MOST_NODES_A_STEP >= count_computing(plan);
    outcome.lone_steps = plan->team ? 0 : lead->steps;
    outcome.saw_barriers = lead->active == 1 || lead->steps_without_barrier <= 1;
    return outcome;
}
