#include "facts/totals.h"

#include "facts/sources/sources.h"

ifp_role_total ifp_total_of_role(const ifp_facts *facts, ifp_phase_role role)
{
    ifp_role_total total = {0};
    for (size_t i = 0; i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        if (phase->row->role == role) {
            total.tokens += phase->tokens;
            total.time_s += ifp_phase_token_time_s(phase);
        }
    }
    return total;
}

double ifp_generated_tokens(const ifp_facts *facts)
{
    double tokens = ifp_total_of_role(facts, IFP_PHASE_DECODE).tokens;
    for (size_t i = 0; i < facts->phases.recorded; i++)
        if (facts->phases.all[i].row->role == IFP_PHASE_MIXED)
            tokens += ifp_known((double)facts->phases.all[i].row->decoded_tokens);
    return tokens;
}

ifp_phase_facts ifp_total_of_kernels(const ifp_facts *facts)
{
    ifp_phase_facts total = {0};
    for (size_t i = 0; i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        for (size_t j = 0; j < phase->kernel_count; j++) {
            const ifp_kernel_facts *kernel = &phase->kernels[j];
            ifp_kernel_facts *sum =
                ifp_kernel_named(facts->builder, &total, (ifp_kernel_facts){.name = kernel->name});
            if (sum)
                ifp_steps_add(&sum->steps, &kernel->steps);
        }
    }
    ifp_sort_kernels(&total);
    return total;
}
