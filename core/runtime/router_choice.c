#include "router_choice.h"

#include <math.h>

/* Puts the places of the `wanted` greatest values into `best`, the greatest first. */
static void find_best(const float *values, size_t count, size_t wanted, uint32_t *best)
{
    float least = 0; /* of those found, once there are enough */
    for (size_t i = 0; i < count; i++) {
        if (i >= wanted && !(values[i] > least))
            continue;
        size_t last = i < wanted ? i : wanted - 1, at = last;
        for (; at > 0 && values[i] > values[best[at - 1]]; at--)
            best[at] = best[at - 1];
        best[at] = (uint32_t)i;
        least = values[best[last]];
    }
}

static void make_scores(const ifp_kernels *kernels, const ifp_experts *experts, float *logits)
{
    if (experts->routing == IFP_ROUTING_SOFTMAX) {
        float inverse = 1 / kernels->softmax(logits, experts->count).sum;
        for (size_t i = 0; i < experts->count; i++)
            logits[i] *= inverse;
    } else if (experts->routing == IFP_ROUTING_SIGMOID) {
        for (size_t i = 0; i < experts->count; i++)
            logits[i] = 1 / (1 + expf(-logits[i]));
    }
}

static void exclude_groups(const ifp_experts *experts, float *merits)
{
    size_t size = experts->count / experts->groups;
    float sums[IFP_MAX_EXPERTS] = {0};
    for (size_t group = 0; group < experts->groups; group++) {
        const float *members = merits + group * size;
        uint32_t two[2] = {0};
        find_best(members, size, 2, two);
        sums[group] = members[two[0]] + members[two[1]];
    }
    uint32_t best[IFP_MAX_EXPERTS] = {0};
    find_best(sums, experts->groups, experts->groups_used, best);
    bool is_used[IFP_MAX_EXPERTS] = {0};
    for (size_t i = 0; i < experts->groups_used; i++)
        is_used[best[i]] = true;
    for (size_t group = 0; group < experts->groups; group++)
        for (size_t i = 0; !is_used[group] && i < size; i++)
            merits[group * size + i] = -INFINITY;
}

static float sum_weights(const ifp_expert_choice *chosen, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += chosen[i].weight;
    return sum;
}

static void scale_weights(ifp_expert_choice *chosen, size_t count, float factor)
{
    for (size_t i = 0; i < count; i++)
        chosen[i].weight *= factor;
}

static void softmax_weights(ifp_expert_choice *chosen, size_t count)
{
    float most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = fmaxf(most, chosen[i].weight);
    for (size_t i = 0; i < count; i++)
        chosen[i].weight = expf(chosen[i].weight - most);
    scale_weights(chosen, count, 1 / sum_weights(chosen, count));
}

void ifp_choose_experts(const ifp_kernels *kernels, const ifp_experts *experts,
                        const float *choice_bias, float *logits, ifp_expert_choice *chosen)
{
    size_t used = experts->used;
    make_scores(kernels, experts, logits);
    const float *scores = logits;

    float merits[IFP_MAX_EXPERTS] = {0};
    for (size_t i = 0; i < experts->count; i++)
        merits[i] = choice_bias ? scores[i] + choice_bias[i] : scores[i];
    if (experts->groups_used < experts->groups)
        exclude_groups(experts, merits);
    uint32_t best[IFP_MAX_EXPERTS_USED] = {0};
    find_best(merits, experts->count, used, best);

    for (size_t i = 0; i < used; i++)
        chosen[i] = (ifp_expert_choice){best[i], scores[best[i]]};
    if (experts->routing == IFP_ROUTING_SOFTMAX_CHOSEN)
        softmax_weights(chosen, used);
    float sum = experts->renormalizes ? fmaxf(sum_weights(chosen, used), IFP_LEAST_WEIGHT_SUM) : 1;
    scale_weights(chosen, used, experts->weight_scale / sum);
}
