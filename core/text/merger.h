/* The loop that both tokenizers share: start from characters, and keep joining the best pair of
 * neighbours. It takes O(n log n) time. */
#ifndef TEXT_MERGER_H
#define TEXT_MERGER_H

#include <inferprof/vocab.h>
#include <stdbool.h>

/** Whether two neighbours may join, and how much they want to. `left` is followed by `right`. */
typedef bool ifp_pair_scorer(const void *context, ifp_string left, ifp_string right, float *score);

typedef struct {
    uint32_t length;   /* in bytes; 0 once it has joined the one before */
    uint32_t previous; /* where the symbol before it starts */
} ifp_symbol;

/** Memory that is reused from word to word. Start from {0}. */
typedef struct {
    ifp_symbol *symbols; /* each at the offset of its first byte in the word */
    size_t symbol_capacity;
    struct ifp_pair *pairs; /* a heap, best first */
    size_t pair_count, pair_capacity;
} ifp_merger;

/**
 * Leaves the word's symbols in merger->symbols. The highest score joins first, and of equals the
 * leftmost. The word is shorter than 4 GiB. False when memory runs out.
 */
bool ifp_merger_run(ifp_merger *merger, ifp_string word, ifp_pair_scorer *scorer,
                    const void *context);
void ifp_merger_release(ifp_merger *merger);

#endif
