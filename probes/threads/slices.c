#include "slices.h"

#include <inferprof/clock.h>
#include <math.h>

#define SHORTEST_SLICE_NS 20000000
#define SLICES_PER_DOUBLING 64 /* of the run's age */
#define MAX_SLICES 2000000

static void close_slice(ifp_tasks *tasks, ifp_timeline *timeline)
{
    if (!timeline->changed)
        return;
    timeline->changed = false;
    if (!ifp_array_reserve(&tasks->slices, &tasks->slice_capacity, tasks->slice_count + 1,
                           sizeof *tasks->slices)) {
        tasks->out_of_memory = true;
        return;
    }
    timeline->open.previous = timeline->latest_closed;
    tasks->slices[tasks->slice_count++] = timeline->open;
    timeline->latest_closed = tasks->slice_count;
}

static void open_slice(ifp_tasks *tasks, const ifp_thread *thread, uint64_t ns)
{
    uint64_t age_ns = ifp_gain(tasks->origin_ns, ns);
    uint64_t length_ns = SHORTEST_SLICE_NS;
    while (age_ns / length_ns / 2 >= SLICES_PER_DOUBLING)
        length_ns *= 2;
    uint64_t start_ns = tasks->origin_ns + age_ns - age_ns % length_ns;
    thread->detail->timeline.open = (ifp_slice){.thread = thread->id,
                                                .start_ns = ifp_later(start_ns, thread->start_ns),
                                                .end_ns = start_ns + length_ns,
                                                .cpu = -1,
                                                .is_kept = true};
    tasks->slices_opened++;
}

static bool place_spin(ifp_timeline *timeline, ifp_slice *slice)
{
    uint64_t ns = ifp_earlier(timeline->waiting_spin_ns, slice->cpu_ns - slice->spin_ns);
    slice->spin_ns += ns;
    timeline->waiting_spin_ns -= ns;
    return ns > 0;
}

/* A sample speaks for the time before it. What lay in a slice that is saved goes to the next ones.
 */
void ifp_slices_add_spin(ifp_tasks *tasks, ifp_thread *thread, uint64_t ns)
{
    ifp_timeline *timeline = &thread->detail->timeline;
    timeline->waiting_spin_ns += ns;
    timeline->changed |= place_spin(timeline, &timeline->open);
    uint64_t reached_ns = timeline->open.cpu_ns;
    for (size_t place = timeline->latest_closed; place && reached_ns < 2 * ns;) {
        ifp_slice *slice = &tasks->slices[place - 1];
        place_spin(timeline, slice);
        reached_ns += slice->cpu_ns;
        place = slice->previous;
    }
}

/* A running vote, which finds the CPU that had most of the time if one had over half. */
static void add_cpu_time(ifp_slice *slice, int cpu, uint64_t ns)
{
    slice->cpu_ns += ns;
    if (cpu == slice->cpu) {
        slice->lead_ns += ns;
    } else if (ns > slice->lead_ns) {
        slice->cpu = cpu;
        slice->lead_ns = ns - slice->lead_ns;
    } else {
        slice->lead_ns -= ns;
    }
}

/* What does not fit into the time that has passed is left for the next call. */
void ifp_slices_advance(ifp_tasks *tasks, ifp_thread *thread, uint64_t ns)
{
    ifp_timeline *timeline = &thread->detail->timeline;
    uint64_t from_ns = ifp_later(timeline->until_ns, thread->start_ns);
    timeline->until_ns = ifp_later(from_ns, ns);
    while (from_ns < ns) {
        uint64_t cpu_ns = ifp_gain(timeline->cpu_ns, thread->cpu_ns);
        uint64_t runqueue_ns = thread->runqueue_ns > 0
                                   ? ifp_gain(timeline->runqueue_ns, (uint64_t)thread->runqueue_ns)
                                   : 0;
        if (cpu_ns + runqueue_ns == 0)
            return;
        if (from_ns >= timeline->open.end_ns) {
            close_slice(tasks, timeline);
            open_slice(tasks, thread, from_ns);
        }
        uint64_t part_ns = ifp_earlier(ns, timeline->open.end_ns) - from_ns;
        double share = (double)part_ns / (double)(ns - from_ns);
        cpu_ns = ifp_earlier((uint64_t)ceil((double)cpu_ns * share), part_ns);
        runqueue_ns = ifp_earlier((uint64_t)ceil((double)runqueue_ns * share), part_ns - cpu_ns);
        add_cpu_time(&timeline->open, thread->cpu, cpu_ns);
        timeline->open.runqueue_ns += runqueue_ns;
        timeline->cpu_ns += cpu_ns;
        timeline->runqueue_ns += runqueue_ns;
        timeline->changed = true;
        place_spin(timeline, &timeline->open);
        from_ns += part_ns;
    }
}

void ifp_slices_move_start(ifp_tasks *tasks, ifp_thread *thread, uint64_t ns)
{
    ifp_timeline *timeline = &thread->detail->timeline;
    if (timeline->is_saved)
        return;
    for (size_t place = timeline->latest_closed; place; place = tasks->slices[place - 1].previous)
        tasks->slices[place - 1].is_kept = false;
    *timeline = (ifp_timeline){0};
    thread->start_ns = thread->arrival_ns = ns;
    ifp_thread_see(thread, ns);
}

/* Steps back through the slices that are unsaved and unchecked; NULL starts, and ends. */
static ifp_slice *unchecked_before(ifp_tasks *tasks, ifp_thread *thread, const ifp_slice *later)
{
    ifp_timeline *timeline = &thread->detail->timeline;
    size_t place = !later || later == &timeline->open ? timeline->latest_closed : later->previous;
    ifp_slice *slice = !later ? &timeline->open : place ? &tasks->slices[place - 1] : NULL;
    return slice && slice->end_ns > thread->detail->checked_ns ? slice : NULL;
}

void ifp_slices_correct(ifp_tasks *tasks, ifp_thread *thread, int64_t change_ns)
{
    ifp_timeline *timeline = &thread->detail->timeline;
    bool gains = change_ns >= 0;
    uint64_t left_ns = gains ? (uint64_t)change_ns : ifp_gain(thread->cpu_ns, timeline->cpu_ns);
    uint64_t weights = 0;
    for (ifp_slice *slice = NULL; (slice = unchecked_before(tasks, thread, slice));)
        weights += gains ? slice->turns : slice->cpu_ns;
    for (ifp_slice *slice = NULL; (slice = unchecked_before(tasks, thread, slice));) {
        uint64_t weight = gains ? slice->turns : slice->cpu_ns;
        uint64_t ns = ifp_share(left_ns, weight, weights);
        weights -= weight;
        slice->turns = 0;
        if (gains) {
            uint64_t length_ns =
                ifp_gain(slice->start_ns, ifp_earlier(slice->end_ns, timeline->until_ns));
            ns = ifp_earlier(ns, ifp_gain(slice->cpu_ns, length_ns));
            slice->cpu_ns += ns;
            timeline->cpu_ns += ns;
            /* The switch to a thread looks like the end of its wait for the CPU. */
            uint64_t excess_ns = ifp_gain(length_ns, slice->cpu_ns + slice->runqueue_ns);
            excess_ns = ifp_earlier(excess_ns, slice->runqueue_ns);
            slice->runqueue_ns -= excess_ns;
            timeline->runqueue_ns -= excess_ns;
        } else {
            ns = ifp_earlier(ns, slice->cpu_ns);
            slice->spin_ns -= ifp_share(ns, slice->spin_ns, slice->cpu_ns);
            slice->cpu_ns -= ns;
            slice->spin_ns = ifp_earlier(slice->spin_ns, slice->cpu_ns);
            timeline->cpu_ns -= ns;
        }
        left_ns -= ns;
        timeline->changed |= ns > 0 && slice == &timeline->open;
    }
}

static void put_slice(const ifp_tasks *tasks, const ifp_slice *slice, ifp_profile_writer *writer)
{
    const ifp_thread *thread = tasks->threads[slice->thread];
    ifp_slice_row row = {
        .thread = slice->thread,
        .start_s = ifp_seconds(slice->start_ns - tasks->origin_ns),
        .end_s = ifp_seconds(ifp_earlier(slice->end_ns, thread->seen_ns) - tasks->origin_ns),
        .cpu = slice->cpu,
        .cpu_s = ifp_seconds(slice->cpu_ns),
        .spin_s = thread->is_sampled ? ifp_seconds(slice->spin_ns) : NAN,
        .runqueue_s = thread->runqueue_ns >= 0 ? ifp_seconds(slice->runqueue_ns) : NAN,
    };
    if (slice->is_kept)
        ifp_profile_writer_put(writer, IFP_ROW_SLICE, &row);
}

/* Whenever the later half of the room is full too, the earlier half goes. */
static void make_room(ifp_tasks *tasks, ifp_profile_writer *writer)
{
    if (tasks->slices_opened - tasks->earlier_slices < MAX_SLICES / 2)
        return;
    tasks->dropped_slices +=
        (int64_t)ifp_profile_writer_drop_before(writer, IFP_ROW_SLICE, tasks->earlier_slices_ns);
    tasks->earlier_slices = tasks->slices_opened;
    tasks->earlier_slices_ns = ifp_now_ns() - tasks->origin_ns;
    if (tasks->dropped_slices > 0)
        ifp_profile_writer_put(writer, IFP_ROW_OMISSION,
                               &(ifp_omission_row){.subject = "slices",
                                                   .kept = IFP_UNKNOWN,
                                                   .dropped = tasks->dropped_slices,
                                                   .rule = "The latest slices are kept."});
}

void ifp_put_slices(ifp_tasks *tasks, ifp_profile_writer *writer)
{
    for (size_t i = 0; i < tasks->slice_count; i++)
        put_slice(tasks, &tasks->slices[i], writer);
    tasks->slice_count = 0;
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_timeline *timeline = &tasks->active[i]->detail->timeline;
        timeline->latest_closed = 0;
        timeline->is_saved = timeline->open.end_ns != 0;
        if (timeline->changed)
            put_slice(tasks, &timeline->open, writer);
        /* Until the thread is seen to outlive its slice, that has yet to get its true end. */
        timeline->changed &= tasks->active[i]->seen_ns < timeline->open.end_ns;
    }
    make_room(tasks, writer);
}
