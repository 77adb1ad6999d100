#include "candidates.h"

#include <float.h>
#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

/* Four lanes, which every x86-64 and AArch64 processor has. */
typedef float float_lanes __attribute__((vector_size(16)));
typedef int32_t mask_lanes __attribute__((vector_size(16)));

enum {
    LANES = 4,
    BLOCK = 32
};

static bool block_exceeds(const float *logits, float threshold)
{
    const float_lanes thresholds = {threshold, threshold, threshold, threshold};
    mask_lanes above = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK; i += LANES) {
        float_lanes values;
        memcpy(&values, logits + i, sizeof values);
        above |= values > thresholds;
    }
    uint64_t halves[2];
    memcpy(halves, &above, sizeof halves);
    return (halves[0] | halves[1]) != 0;
}

static bool is_worse(ifp_candidate a, ifp_candidate b)
{
    return a.logit < b.logit || (a.logit == b.logit && a.token > b.token);
}

/* The heap has its worst candidate at the root. */
static void sift_up(ifp_candidate *heap, size_t at, ifp_candidate item)
{
    for (; at > 0 && is_worse(item, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
}

static void replace_root(ifp_candidate *heap, size_t count, ifp_candidate item)
{
    size_t at = 0;
    for (size_t child = 1; child < count; child = 2 * at + 1) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child]))
            child++;
        if (!is_worse(heap[child], item))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

size_t ifp_candidates_best(const ifp_logits *from, size_t wanted, ifp_candidate *out)
{
    size_t count = 0;
    float threshold = -INFINITY;
    for (size_t start = 0; start < from->count; start += BLOCK) {
        size_t end = ifp_min_size(start + BLOCK, from->count);
        /* The threshold soon rises so high that nearly every block ends here. */
        if (end - start == BLOCK && !block_exceeds(from->logits + start, threshold))
            continue;
        for (size_t i = start; i < end; i++) {
            if (!(from->logits[i] > threshold) || from->banned[i])
                continue;
            ifp_candidate item = {from->logits[i], (ifp_token)i};
            if (count < wanted)
                sift_up(out, count++, item);
            else
                replace_root(out, count, item);
            if (count == wanted)
                threshold = out[0].logit;
        }
    }
    for (size_t left = count; left > 1; left--) {
        ifp_candidate worst = out[0];
        replace_root(out, left - 1, out[left - 1]);
        out[left - 1] = worst;
    }
    return count;
}

size_t ifp_candidates_from(const ifp_logits *from, float lowest, ifp_candidate *out)
{
    lowest = fmaxf(lowest, -FLT_MAX);
    size_t count = 0;
    for (size_t i = 0; i < from->count; i++)
        if (from->logits[i] >= lowest && !from->banned[i])
            out[count++] = (ifp_candidate){from->logits[i], (ifp_token)i};
    return count;
}
