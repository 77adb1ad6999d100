#include "merger.h"

#include "spelling.h"

#include <inferprof/memory.h>
#include <stdlib.h>

typedef struct ifp_pair {
    float score;
    uint32_t start, length; /* of both symbols together */
} pair;

typedef struct {
    ifp_merger *merger;
    ifp_string word;
    ifp_pair_scorer *scorer;
    const void *context;
} merge_job;

static bool comes_before(pair a, pair b)
{
    return a.score > b.score || (a.score == b.score && a.start < b.start);
}

/* Puts `item` in the hole at `at`, or as far above it as it belongs. */
static void settle(pair *heap, size_t at, pair item)
{
    for (; at > 0 && comes_before(item, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
}

static pair take_best(ifp_merger *merger)
{
    pair *heap = merger->pairs;
    pair best = heap[0];
    size_t count = --merger->pair_count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
        heap[hole] = heap[child];
    }
    settle(heap, hole, heap[count]);
    return best;
}

/* Queues the symbol at `start` with the one after it, if they may join. */
static bool offer_pair(const merge_job *job, uint32_t start)
{
    ifp_merger *merger = job->merger;
    uint32_t middle = start + merger->symbols[start].length;
    if (middle == job->word.length)
        return true;
    ifp_string left = {job->word.bytes + start, merger->symbols[start].length};
    ifp_string right = {job->word.bytes + middle, merger->symbols[middle].length};
    pair item = {.start = start, .length = (uint32_t)(left.length + right.length)};
    if (!job->scorer(job->context, left, right, &item.score))
        return true;
    if (!ifp_array_reserve(&merger->pairs, &merger->pair_capacity, merger->pair_count + 1,
                           sizeof item))
        return false;
    settle(merger->pairs, merger->pair_count++, item);
    return true;
}

/* A queued pair lapses when either of its symbols joins another. */
static bool still_stands(const ifp_symbol *symbols, pair item)
{
    uint32_t left_length = symbols[item.start].length;
    return left_length > 0 && left_length < item.length &&
           left_length + symbols[item.start + left_length].length == item.length;
}

bool ifp_merger_run(ifp_merger *merger, ifp_string word, ifp_pair_scorer *scorer,
                    const void *context)
{
    if (!ifp_array_reserve(&merger->symbols, &merger->symbol_capacity, word.length + 1,
                           sizeof *merger->symbols))
        return false;
    const merge_job job = {merger, word, scorer, context};
    ifp_symbol *symbols = merger->symbols;
    merger->pair_count = 0;
    for (uint32_t at = 0, previous = 0; at < word.length; previous = at, at += symbols[at].length) {
        size_t length = ifp_character_length(word.bytes + at, word.length - at);
        symbols[at] = (ifp_symbol){(uint32_t)length, previous};
        if (at > 0 && !offer_pair(&job, previous))
            return false;
    }
    while (merger->pair_count > 0) {
        pair best = take_best(merger);
        if (!still_stands(symbols, best))
            continue;
        ifp_symbol *left = &symbols[best.start];
        symbols[best.start + left->length].length = 0;
        symbols[best.start + best.length].previous = best.start;
        left->length = best.length;
        if ((best.start > 0 && !offer_pair(&job, left->previous)) || !offer_pair(&job, best.start))
            return false;
    }
    return true;
}

void ifp_merger_release(ifp_merger *merger)
{
    free(merger->symbols);
    free(merger->pairs);
    *merger = (ifp_merger){0};
}
