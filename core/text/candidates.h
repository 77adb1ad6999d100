/* Finding the tokens with the highest logits, without sorting the vocabulary. */
#ifndef TEXT_CANDIDATES_H
#define TEXT_CANDIDATES_H

#include <inferprof/vocab.h>
#include <stdbool.h>

typedef struct {
    float logit;
    ifp_token token;
} ifp_candidate;

/** A token that is banned, or whose logit is NaN or minus infinity, is never a candidate. */
typedef struct {
    const float *logits; /* [count] */
    const bool *banned;  /* [count] */
    size_t count;
} ifp_logits;

/** Writes the best `wanted` (1 or more), best first, ties by id, and returns how many there are. */
size_t ifp_candidates_best(const ifp_logits *from, size_t wanted, ifp_candidate *out);

/** Writes those whose logit is at least `lowest`, by id, and returns how many there are. */
size_t ifp_candidates_from(const ifp_logits *from, float lowest, ifp_candidate *out);

#endif
