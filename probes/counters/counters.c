/*
 * A started program's first thread gets counters that all later threads inherit, so each is counted
 * from its first instruction, and reports as it ends. The first thread's count is what the others
 * leave of the total. In a running process, each thread that is there gets counters of its own.
 */
#include "counters.h"

#include "exits.h"
#include "likwid.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    event_reading reading;
    uint8_t terms; /* how many have reported */
    bool saved;
} thread_tally;

typedef struct {
    event_recipe *recipe;
    const ifp_tasks *tasks;
    event_counter *counters; /* by thread id, for those that were there at the start */
    size_t counter_count;
    exit_ring rings[EVENT_MAX_TERMS];
    size_t draining;       /* the term */
    thread_tally *tallies; /* by thread id */
    size_t tally_capacity;
    size_t reported_threads;
    event_reading reported;
} counted_event;

struct ifp_counters {
    event_plan *plan;
    bool inherits;
    counted_event events[EVENTS_MAX];
    const char *likwid_group; /* NULL if none was asked for */
    likwid_run likwid;
};

ifp_status ifp_counters_open(const ifp_record_options *options, ifp_counters **out, ifp_error *err)
{
    if (options->likwid_group)
        IFP_TRY(ifp_likwid_check_group(options->likwid_group, err));
    ifp_counters *counters = calloc(1, sizeof *counters);
    if (!counters)
        return ifp_fail_memory(err);
    ifp_status status = ifp_events_plan(options->events, &counters->plan, err);
    if (status != IFP_OK) {
        free(counters);
        return status;
    }
    counters->inherits = options->pid == 0;
    for (size_t i = 0; i < counters->plan->count; i++)
        counters->events[i].recipe = &counters->plan->events[i];
    counters->likwid_group = options->likwid_group;
    if (options->likwid_group)
        ifp_likwid_start(&counters->likwid, options->likwid_group);
    *out = counters;
    return IFP_OK;
}

static void stop_event(counted_event *event)
{
    for (size_t term = 0; term < EVENT_MAX_TERMS; term++)
        ifp_exits_close(&event->rings[term]);
    while (event->counter_count > 0)
        ifp_counter_close(&event->counters[--event->counter_count]);
}

void ifp_counters_close(ifp_counters *counters)
{
    if (!counters)
        return;
    for (size_t i = 0; i < counters->plan->count; i++) {
        stop_event(&counters->events[i]);
        free(counters->events[i].counters);
        free(counters->events[i].tallies);
    }
    ifp_likwid_release(&counters->likwid);
    free(counters->plan);
    free(counters);
}

static bool start_event(counted_event *event, const ifp_tasks *tasks, bool inherits)
{
    event->tasks = tasks;
    event->counters = calloc(tasks->thread_count, sizeof *event->counters);
    if (!event->counters)
        return false;
    for (size_t id = 0; id < tasks->thread_count; id++) {
        event_counter *counter = &event->counters[event->counter_count++];
        if (!ifp_counter_open(event->recipe, tasks->threads[id]->tid, inherits, counter) &&
            errno != ESRCH)
            return false;
    }
    /* Without a ring there is still the total. */
    for (size_t term = 0; inherits && term < event->counters[0].count; term++)
        ifp_exits_open(tasks->threads[0]->tid, event->counters[0].fds[term], &event->rings[term]);
    return true;
}

void ifp_counters_start(ifp_counters *counters, const ifp_tasks *tasks)
{
    for (size_t i = 0; i < counters->plan->count; i++) {
        counted_event *event = &counters->events[i];
        if (event->recipe->reason[0] || start_event(event, tasks, counters->inherits))
            continue;
        ifp_event_refuse(event->recipe, "It could not be opened in the program's threads (%s).",
                         strerror(errno));
        stop_event(event);
    }
}

static bool take_exit(void *context, const exit_record *record)
{
    counted_event *event = context;
    const ifp_thread *thread = ifp_tasks_thread(event->tasks, (int)record->tid);
    if (!thread || !ifp_array_reserve(&event->tallies, &event->tally_capacity,
                                      (size_t)thread->id + 1, sizeof *event->tallies))
        return false;
    if (thread->id == 0) /* a thread that called exec took its number; it is part of the rest */
        return true;
    thread_tally *tally = &event->tallies[thread->id];
    ifp_reading_add_term(event->recipe, event->draining, &record->reading, &tally->reading);
    ifp_reading_add_term(event->recipe, event->draining, &record->reading, &event->reported);
    event->reported_threads += ++tally->terms == event->recipe->term_count;
    return true;
}

static void drain(counted_event *event, bool final)
{
    for (event->draining = 0; event->draining < event->recipe->term_count; event->draining++)
        ifp_exits_drain(&event->rings[event->draining], final, take_exit, event);
}

void ifp_counters_update(ifp_counters *counters)
{
    for (size_t i = 0; i < counters->plan->count; i++)
        drain(&counters->events[i], false);
}

static void put_thread(ifp_profile_writer *writer, size_t thread, size_t event,
                       const event_reading *reading)
{
    ifp_thread_count_row row = {(int64_t)thread, (int64_t)event, ifp_reading_count(reading),
                                ifp_reading_running_share(reading)};
    ifp_profile_writer_put(writer, IFP_ROW_THREAD_COUNT, &row);
}

static void put_ended_threads(counted_event *event, size_t index, ifp_profile_writer *writer)
{
    for (size_t id = 0; id < event->tally_capacity; id++) {
        thread_tally *tally = &event->tallies[id];
        if (tally->saved || tally->terms < event->recipe->term_count)
            continue;
        put_thread(writer, id, index, &tally->reading);
        tally->saved = true;
    }
}

/* Only if the collector has seen every thread, and every other one has reported. */
static void put_first_thread(const counted_event *event, size_t index, event_reading total,
                             ifp_profile_writer *writer)
{
    if (event->reported_threads + 1 != event->tasks->thread_count || event->tasks->dropped_threads)
        return;
    total.value -= event->reported.value;
    total.enabled_ns = ifp_gain(event->reported.enabled_ns, total.enabled_ns);
    total.running_ns = ifp_gain(event->reported.running_ns, total.running_ns);
    put_thread(writer, 0, index, &total);
}

static void put_event(ifp_counters *counters, size_t index, bool final, ifp_profile_writer *writer)
{
    counted_event *event = &counters->events[index];
    ifp_event_row row = {(int64_t)index, event->recipe->name, IFP_UNKNOWN, NAN, NULL};
    if (event->recipe->reason[0]) {
        row.reason = event->recipe->reason;
        ifp_profile_writer_put(writer, IFP_ROW_EVENT, &row);
        return;
    }
    drain(event, final);
    put_ended_threads(event, index, writer);
    event_reading total = {0};
    size_t read_count = 0;
    for (size_t id = 0; id < event->counter_count; id++) {
        event_reading own;
        if (!ifp_counter_read(event->recipe, &event->counters[id], &own))
            continue;
        read_count++;
        total = (event_reading){total.value + own.value, total.enabled_ns + own.enabled_ns,
                                total.running_ns + own.running_ns};
        if (!counters->inherits)
            put_thread(writer, id, index, &own);
        else if (final)
            put_first_thread(event, index, own, writer);
    }
    row.running_share = ifp_reading_running_share(&total);
    if (!counters->inherits && read_count < event->tasks->thread_count)
        row.reason = "In a running process, only the threads that it had at the start are counted.";
    else if (read_count == 0 || ifp_reading_count(&total) < 0)
        row.reason = "It never held a counter. Ask for fewer events at once.";
    else
        row.count = ifp_reading_count(&total);
    ifp_profile_writer_put(writer, IFP_ROW_EVENT, &row);
}

void ifp_counters_put(ifp_counters *counters, bool final, ifp_profile_writer *writer)
{
    for (size_t i = 0; i < counters->plan->count; i++)
        put_event(counters, i, final, writer);
    if (!counters->likwid_group)
        return;
    likwid_run *likwid = &counters->likwid;
    if (final)
        ifp_likwid_finish(likwid);
    ifp_facility_row row = ifp_likwid_describe(likwid);
    ifp_profile_writer_put(writer, IFP_ROW_FACILITY, &row);
    for (size_t i = 0; i < likwid->results.count; i++)
        ifp_profile_writer_put(writer, IFP_ROW_CPU_METRIC, &likwid->results.rows[i]);
}
