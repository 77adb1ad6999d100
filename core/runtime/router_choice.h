/* From one token's router logits to its experts. */
#ifndef RUNTIME_ROUTER_CHOICE_H
#define RUNTIME_ROUTER_CHOICE_H

#include <inferprof/kernels.h>
#include <inferprof/layer.h>

typedef struct {
    uint32_t expert;
    float weight;
} ifp_expert_choice;

/**
 * Fills chosen[experts->used], the best first; of equals, the lower number. They are distinct even
 * if the logits are not numbers. `logits` is used up, and has room to the next multiple of 32.
 * `choice_bias` may be NULL.
 */
void ifp_choose_experts(const ifp_kernels *kernels, const ifp_experts *experts,
                        const float *choice_bias, float *logits, ifp_expert_choice *chosen);

#endif
