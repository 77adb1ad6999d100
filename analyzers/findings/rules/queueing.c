/* Requests that wait for one of the server's slots. */
#include "findings/rules/rules.h"

#include "facts/batches.h"
#include "facts/requests.h"
#include "findings/relaunch.h"

#include <stdlib.h>

#define LEAST_LATENCY_SHARE 0.2
#define LEAST_DECODE_SHARE 0.25 /* of the time in batches: only decoding gains from more slots */
#define MOST_SLOT_GROWTH 4

typedef struct {
    double at_s;
    int waiting, served;
} change;

typedef struct {
    change *changes; /* in the order of time */
    size_t count;
    double latency_s; /* of all those requests */
    double most_served, most_in_flight;
} occupancy;

static int by_time(const void *left, const void *right)
{
    const change *a = left, *b = right;
    int order = ifp_compare(a->at_s, b->at_s);
    return order ? order : a->served - b->served;
}

/* The client hears of an end after the server has given the slot away. */
#define HANDOVER_S 0.005

static occupancy follow_requests(const ifp_facts *facts, const ifp_run_requests *requests)
{
    occupancy found = {.changes =
                           ifp_build_array(facts->builder, 3 * requests->count, sizeof(change))};
    for (size_t i = 0; found.changes && i < requests->count; i++) {
        const ifp_request_row *row = &requests->rows[i];
        if (row->error || !(row->queue_s + HANDOVER_S < row->e2e_s))
            continue;
        found.changes[found.count++] = (change){row->start_s, 1, 0};
        found.changes[found.count++] = (change){row->start_s + row->queue_s, -1, 1};
        found.changes[found.count++] = (change){row->start_s + row->e2e_s - HANDOVER_S, 0, -1};
        found.latency_s += row->e2e_s;
    }
    if (found.count > 0)
        qsort(found.changes, found.count, sizeof(change), by_time);
    double waiting = 0, served = 0;
    for (size_t i = 0; i < found.count; i++) {
        waiting += found.changes[i].waiting;
        served += found.changes[i].served;
        found.most_served = fmax(found.most_served, served);
        found.most_in_flight = fmax(found.most_in_flight, served + waiting);
    }
    return found;
}

static ifp_finding advise(const ifp_facts *facts, const ifp_run_batches *batches, double slots)
{
    if (batches->decode_s < LEAST_DECODE_SHARE * batches->time_s)
        return (ifp_finding){.fix = "The server mostly read prompts, which more slots do not speed "
                                    "up. Send less, or add a server.",
                             .severity = IFP_SEVERITY_INFO};
    const ifp_thread_facts *busiest = facts->threads.busiest;
    return ifp_advise(
        facts,
        batches->process ? batches->process
        : busiest        ? busiest->process
                         : NULL,
        "Give the server more slots, so that it decodes more requests in one pass. "
        "Their tokens then come further apart. Each slot needs room in the KV cache, so a "
        "context size that they share may have to grow",
        (ifp_launch_change){.option = {IFP_WORD_SLOTS, (size_t)slots}});
}

ifp_finding ifp_find_queueing(const ifp_facts *facts)
{
    if (facts->profile->serving.count == 0) /* a server does not show its queue */
        return (ifp_finding){0};
    ifp_run_requests requests = ifp_read_requests(facts);
    ifp_run_batches batches = ifp_read_batches(facts);
    occupancy load = follow_requests(facts, &requests);
    double slots = isnan(batches.slots) ? load.most_served : batches.slots;
    double waiting = 0, served = 0, cost_s = 0, waits_s = 0;
    for (size_t i = 0; i + 1 < load.count; i++) {
        waiting += load.changes[i].waiting;
        served += load.changes[i].served;
        double time_s = served >= slots ? load.changes[i + 1].at_s - load.changes[i].at_s : 0;
        cost_s += waiting > 0 ? time_s : 0;
        waits_s += waiting * time_s;
    }
    if (cost_s < IFP_LEAST_LOSS_S || waits_s < LEAST_LATENCY_SHARE * load.latency_s)
        return (ifp_finding){0};
    ifp_finding found =
        advise(facts, &batches, fmin(load.most_in_flight, MOST_SLOT_GROWTH * slots));
    found.message = ifp_build_text(
        facts->builder,
        "Requests spent %s of their time waiting for a slot, %s each on average. %s %.0f were "
        "in flight, and the server worked on %.0f at a time.",
        ifp_say_share(waits_s, load.latency_s).text,
        ifp_say_seconds(3 * waits_s / (double)load.count).text,
        requests.may_go_on ? "At times at least" : "Up to", load.most_in_flight, slots);
    found.cost_s = cost_s;
    return found;
}
