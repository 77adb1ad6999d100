#include "facts/batches.h"

#include <stdlib.h>

static int by_end(const void *left, const void *right)
{
    return ifp_compare(((const ifp_batch_row *)left)->end_s, ((const ifp_batch_row *)right)->end_s);
}

ifp_run_batches ifp_read_batches(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    const ifp_serving_row *load = profile->serving.count > 0 ? profile->serving.rows : NULL;
    ifp_run_batches batches = {
        .rows = ifp_build_array(facts->builder, profile->batches.count, sizeof *batches.rows),
        .slots = profile->servers.count == 1 && profile->servers.rows->slots > 0
                     ? (double)profile->servers.rows->slots
                     : NAN};
    for (size_t i = 0; batches.rows && i < profile->batches.count; i++) {
        const ifp_batch_row *row = &profile->batches.rows[i];
        if (row->batches <= 0 ||
            (load && (row->end_s < load->start_s || row->start_s > load->end_s)))
            continue;
        batches.rows[batches.count++] = *row;
        batches.time_s += row->time_s;
        batches.decode_s += row->prompts == 0 ? row->time_s : 0;
        batches.decode_batches += row->prompts == 0 ? (double)row->batches : 0;
    }
    if (batches.count == 0)
        return batches;
    qsort(batches.rows, batches.count, sizeof *batches.rows, by_end);
    batches.process = &profile->processes.rows[batches.rows[batches.count - 1].process];
    return batches;
}

bool ifp_precedes_load(const ifp_profile *profile, const ifp_phase_facts *phase)
{
    return profile->serving.count > 0 && phase->end_s <= profile->serving.rows->start_s;
}

ifp_served_speed ifp_served_speed_of(const ifp_facts *facts, const ifp_phase_facts *like)
{
    if (facts->profile->servers.count == 0 || !like || like->source != IFP_FROM_PROBES)
        return (ifp_served_speed){0, NAN};
    double tokens = 0, time_s = 0;
    for (size_t i = 0; i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        if (phase->row->role == like->row->role && phase->tokens > 0 &&
            !ifp_precedes_load(facts->profile, phase)) {
            tokens += phase->tokens;
            time_s += ifp_phase_token_time_s(phase);
        }
    }
    return (ifp_served_speed){tokens, ifp_quotient(tokens, time_s)};
}
