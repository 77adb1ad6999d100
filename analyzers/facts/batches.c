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
