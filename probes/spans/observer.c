/* The hot path. It runs after every barrier on every thread, with cold caches. */
#include "probe_state.h"

__attribute__((noinline)) static void change_route(const ifp_probe *probe, unsigned member,
                                                   uint64_t step, const shared_route *route)
{
    shared_lane *lane = shared_lane_of(&probe->layout, member);
    if (route->phase != lane->route.phase && route->phase != SHARED_NONE) {
        lane->cells = shared_table_of(&probe->layout, route->phase, member);
        /* Not the counts, which have this span already. */
        if (route->phase >= PROBE_READY_PHASES && route->phase >= lane->touched_phases) {
            probe_touch(lane->cells, probe->layout.cell_count * sizeof *lane->cells);
            lane->touched_phases = route->phase + 1;
        }
    }
    size_t recent = (size_t)route->pass_slot - SHARED_FIRST_SLOTS;
    if (recent < SHARED_RECENT_SLOTS && route->pass_slot != lane->route.pass_slot) {
        lane->pass_sums[route->pass_slot] = (shared_pass_sums){0};
        lane->recent_steps[recent] = step;
    }
    lane->route = *route;
}

__attribute__((noinline)) static void add_to_timeline(const ifp_probe *probe, shared_lane *lane,
                                                      const ifp_span *span)
{
    uint64_t count = lane->timeline_count;
    if (count < probe->layout.shape.timeline_capacity) {
        lane->timeline[count] = (shared_span){*span, lane->route.phase, lane->route.timeline_pass};
        shared_publish(&lane->timeline_count, count + 1);
        return;
    }
    const shared_span *last = &lane->timeline[count - 1];
    if (last->phase == lane->route.phase && last->pass == lane->route.timeline_pass)
        lane->timeline_cut = 1;
    lane->route.timeline_pass = SHARED_NONE;
}

static void count_last_arrival(const shared_layout *layout, uint64_t number,
                               const shared_step *step)
{
    shared_cell *cells = shared_table_of(layout, step->phase, shared_last_member(layout, number));
    __atomic_fetch_add(&cells[step->cell].last_arrivals, 1, __ATOMIC_RELAXED);
}

/* Adds the longest work of each step in this member's blocks to its own cells. Every member has
 * reported the steps before `end_step`, since all have passed that step's barrier. */
__attribute__((noinline)) static void reduce_blocks(const shared_layout *layout, unsigned member,
                                                    shared_lane *lane, uint64_t end_step)
{
    size_t steady = shared_steady_members(layout);
    while (lane->reduce_step < end_step) {
        uint64_t first = lane->reduce_step;
        size_t place = first % SHARED_RING_STEPS;
        uint64_t longest[SHARED_BLOCK_STEPS] = {0};
        for (size_t other = 0; other < layout->shape.threads; other++) {
            const shared_step *block = &shared_lane_of(layout, other)->ring[place];
            for (size_t i = 0; i < SHARED_BLOCK_STEPS; i++)
                if (other < steady || !lane->ring[place + i].partial)
                    longest[i] = block[i].work > longest[i] ? block[i].work : longest[i];
        }
        for (size_t i = 0; i < SHARED_BLOCK_STEPS; i++) {
            const shared_step *step = &lane->ring[place + i];
            if (step->phase != SHARED_NONE) {
                shared_table_of(layout, step->phase, member)[step->cell].longest += longest[i];
                if (layout->shape.watches_graphs)
                    count_last_arrival(layout, first + i, step);
            }
            shared_publish(&lane->reduce_step, first + i + 1); /* we may be killed at any step */
        }
        shared_publish(&lane->reduce_step, first + SHARED_BLOCK_STEPS * steady);
    }
}

static void add_to_cell(shared_cell *cell, const ifp_span *span, uint64_t work, uint64_t wait)
{
    cell->calls++;
    cell->work += work;
    cell->wait += wait;
    cell->spin += span->spin < wait ? span->spin : wait;
    cell->bytes += span->bytes;
    cell->ops += span->ops;
    if (span->arrived_last)
        cell->last_arrivals++;
    cell->parallel |= !span->serial;
}

void ifp_probe_catch_up(const ifp_probe *probe, unsigned member, uint64_t skipped)
{
    shared_lane *lane = shared_lane_of(&probe->layout, member);
    uint64_t step = lane->steps + skipped;
    /* Unless this step brings a new route, thread 0 keeps its own until we reach the next barrier.
     */
    if (probe->route_steps[step % 2] != step)
        change_route(probe, member, step, &shared_lane_of(&probe->layout, 0)->route);
    lane->skipped_steps += skipped;
    shared_publish(&lane->steps, step);
}

void ifp_probe_span(void *context, unsigned member, const ifp_span *span)
{
    const ifp_probe *probe = context;
    if (member >= probe->threads)
        return;
    shared_lane *lane = (shared_lane *)(probe->lanes + (size_t)member * probe->lane_bytes);
    if (span->skipped > 0)
        ifp_probe_catch_up(probe, member, span->skipped);
    uint64_t step = lane->steps;
    if (probe->route_steps[step % 2] == step)
        change_route(probe, member, step, &probe->routes[step % 2]);

    uint64_t work = shared_interval(span->start, span->arrival);
    uint64_t wait = shared_interval(span->arrival, span->end);
    uint32_t row = (uint32_t)span->layer + 1;
    bool fits = row <= probe->layers && span->kernel < probe->kernels;
    shared_step entry = {work, probe->watches_graphs ? ifp_shared_latency_bin(wait) : 0,
                         fits ? lane->route.phase : SHARED_NONE,
                         (row * probe->kernels + span->kernel) & INT32_MAX, span->partial};
    lane->ring[step % SHARED_RING_STEPS] = entry;
    __builtin_prefetch(&lane->ring[(step + IFP_CACHE_LINE / sizeof entry) % SHARED_RING_STEPS], 1);

    if (entry.phase == SHARED_NONE) {
        lane->dropped_steps++;
    } else {
        add_to_cell(&lane->cells[entry.cell], span, work, wait);
        /* A cell is used once a pass, and the weights then push it out to memory. Fetch the one
         * that this kernel needs in the next layer. */
        if (row < probe->layers)
            __builtin_prefetch(&lane->cells[entry.cell + probe->kernels], 1);
        if (lane->route.timeline_pass != SHARED_NONE)
            add_to_timeline(probe, lane, span);
    }
    if (lane->route.pass_slot != SHARED_NONE) {
        lane->pass_sums[lane->route.pass_slot].work += work;
        lane->pass_sums[lane->route.pass_slot].wait += wait;
    }
    lane->last_end = span->end;
    shared_publish(&lane->steps, step + 1);

    if (step % SHARED_BATCH_STEPS == 0)
        reduce_blocks(&probe->layout, member, lane, step);
}
