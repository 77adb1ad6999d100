/* Finds the server's record of each of the client's requests, by its times and its prompt's size.
 */
#include "facts/requests.h"

#include <stdlib.h>

#define MOST_IN_FLIGHT 1024 /* that began while one request waited for its first token */
#define SAME_INSTANT_S 1e-6

static int by_start(const void *left, const void *right)
{
    return ifp_compare((*(const ifp_request_row *const *)left)->start_s,
                       (*(const ifp_request_row *const *)right)->start_s);
}

static size_t count_begun_by(const ifp_request_row **served, size_t count, double at_s)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (served[middle]->start_s <= at_s)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* NAN if they cannot be the same request. */
static double distance_s(const ifp_request_row *sent, const ifp_request_row *served)
{
    double delay_s = sent->start_s + sent->ttft_s - (served->start_s + served->ttft_s);
    if (delay_s < 0 || (sent->prompt_tokens >= 0 && sent->prompt_tokens != served->prompt_tokens))
        return NAN;
    return delay_s + fmax(fabs(sent->start_s + sent->e2e_s - (served->start_s + served->e2e_s)), 0);
}

void ifp_join_requests(const ifp_facts *facts, ifp_run_requests *requests)
{
    const ifp_profile *profile = facts->profile;
    const ifp_request_row **served =
        ifp_build_array(facts->builder, profile->requests.count, sizeof *served);
    bool *is_taken = ifp_build_array(facts->builder, profile->requests.count, sizeof *is_taken);
    size_t count = 0;
    for (size_t i = 0; served && is_taken && i < profile->requests.count; i++)
        if (profile->requests.rows[i].by_client == 0)
            served[count++] = &profile->requests.rows[i];
    if (count == 0)
        return;
    qsort(served, count, sizeof *served, by_start);
    for (ifp_request_row *sent = requests->rows; sent < requests->rows + requests->count; sent++) {
        size_t end = count_begun_by(served, count, sent->start_s + sent->ttft_s), best = count;
        double least_s = INFINITY;
        /* Of those that ran in step, the one sent first began first. */
        for (size_t i = end;
             i-- > 0 && end - i <= MOST_IN_FLIGHT && served[i]->start_s >= sent->start_s;) {
            double apart_s = is_taken[i] ? NAN : distance_s(sent, served[i]);
            if (apart_s <= least_s + SAME_INSTANT_S) {
                least_s = apart_s;
                best = i;
            }
        }
        if (best == count)
            continue;
        is_taken[best] = true;
        sent->queue_s = served[best]->start_s - sent->start_s;
        sent->slot = served[best]->slot;
        if (sent->prompt_tokens < 0)
            sent->prompt_tokens = served[best]->prompt_tokens;
        if (sent->cached_tokens < 0)
            sent->cached_tokens = served[best]->cached_tokens;
    }
}
