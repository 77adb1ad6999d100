/* What is sent and when: prompts, requests' bodies and arrivals, all made from the seed. */
#ifndef WORKFLOWS_SERVE_WORKLOAD_H
#define WORKFLOWS_SERVE_WORKLOAD_H

#include "plan.h"

/** We have no tokenizer, so a prompt is sized in words, by the server's counts of the warm-up. */
typedef struct {
    int64_t prefix_words, own_words;
    int64_t counted_words, counted_tokens; /* of the first prompt that was counted, or 0 */
} ifp_prompt_size;

/** A word for each token, or a short prompt to learn from if two or more will be counted. */
ifp_prompt_size ifp_prompt_size_first(const ifp_serving_row *serving, int64_t counts_to_come);
/** Sets the size of the next prompt from the server's count for this one, which may be unknown. */
void ifp_prompt_size_adjust(ifp_prompt_size *size, const ifp_serving_row *serving, int64_t tokens);

/** Prompts of different numbers differ right after the prefix. NULL without memory; caller frees.
 */
char *ifp_request_body(const ifp_load_plan *plan, const char *model, const ifp_prompt_size *size,
                       int64_t number);

/** Fills in, for each of `num_prompts` requests, how long after the load's start it arrives. */
void ifp_draw_arrivals(const ifp_serving_row *serving, double *arrivals_s);

#endif
