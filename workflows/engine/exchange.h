/*
 * How a job's replicas talk, within a process and between ranks. Rank 0 keeps the books, and a
 * replica sleeps until it has its answer. Once any replica or rank has failed, so does every call.
 */
#ifndef WORKFLOWS_ENGINE_EXCHANGE_H
#define WORKFLOWS_ENGINE_EXCHANGE_H

#include <inferprof/link.h>
#include <stdbool.h>
#include <stdint.h>

#define IFP_NO_ITEM UINT64_MAX

typedef struct ifp_exchange ifp_exchange;

typedef struct {
    double seconds;      /* from the end of the meeting before to the last arrival at this one */
    char objection[512]; /* that of the lowest replica with one; else empty */
    bool unanimous;      /* all brought the same words */
} ifp_meeting;

typedef struct {
    uint64_t item;
    double sums[2];
} ifp_item_result;

/** Numbered items of work, each for the first replica that asks. */
typedef struct {
    size_t count;
    /* On rank 0, from any thread but never from two at once. */
    void (*collect)(void *context, const ifp_item_result *result);
    void *context;
} ifp_items;

/** `replicas` counts those of one rank. `link` must outlive *out. */
ifp_status ifp_exchange_open(ifp_link *link, unsigned replicas, ifp_items items, ifp_exchange **out,
                             ifp_error *err);
/** Returns the first failure, if there was one. No replica may be using it. */
ifp_status ifp_exchange_close(ifp_exchange *exchange, ifp_error *err);

void ifp_exchange_fail(ifp_exchange *exchange, const ifp_error *cause);
/** Cheap enough to call for each pass. */
ifp_status ifp_exchange_check(ifp_exchange *exchange, ifp_error *err);

/**
 * Says how much memory a replica will take after its next meeting. That gets an objection if the
 * claims on any host add up to more than it has.
 */
void ifp_exchange_claim(ifp_exchange *exchange, unsigned replica, double bytes);

/** Waits for all replicas. `objection` may be NULL. All must agree on which meeting is the last. */
ifp_status ifp_exchange_meet(ifp_exchange *exchange, unsigned replica, const char *objection,
                             bool last, ifp_meeting *out, ifp_error *err);

/** Hands in *result, and sets its item to the next one. Either may be IFP_NO_ITEM. */
ifp_status ifp_exchange_trade(ifp_exchange *exchange, unsigned replica, ifp_item_result *result,
                              ifp_error *err);

#endif
