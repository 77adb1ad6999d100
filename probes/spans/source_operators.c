/* A source's operators, summed over its team. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>

shared_operator_sums ifp_source_sum_operator(const probe_source *source, size_t phase,
                                             size_t number)
{
    const shared_layout *layout = &source->layout;
    shared_operator_sums team = {0};
    for (size_t member = 0; member < layout->shape.threads; member++) {
        shared_operator_sums own = shared_operator_sums_of(layout, phase, member)[number];
        team.calls = own.calls > team.calls ? own.calls : team.calls;
        team.time += own.time;
        team.wait += own.wait;
        team.bytes += own.bytes;
        team.ops += own.ops;
    }
    return team;
}

size_t ifp_source_operator_count(const probe_source *source)
{
    return ifp_min_size(shared_read(&shared_head_of(&source->layout)->operator_count),
                        source->layout.operator_capacity);
}

bool ifp_source_operator_row(const probe_source *source, const source_flush *flush,
                             const source_phase *phase, shared_operator *what,
                             const shared_operator_sums *team, ifp_operator_row *out)
{
    const shared_shape *shape = &source->layout.shape;
    if (what->kernel >= shape->kernels || (uint32_t)what->layer + 1 > shape->layers)
        return false;
    size_t last = SHARED_OPERATOR_NAME_BYTES - 1;
    what->name[last] = what->tensor_type[last] = what->weight[last] = '\0';
    double mean_tick_s = flush->tick_s / shape->threads;
    *out = (ifp_operator_row){
        .phase = phase->id,
        .name = what->name,
        .kernel = source->kernel_names[what->kernel],
        .tensor_type = what->tensor_type,
        .weight = what->weight,
        .layer = what->layer,
        .arithmetic = what->arithmetic,
        .calls = (int64_t)team->calls,
        .time_s = (double)team->time * mean_tick_s,
        .wait_s = phase->saved.mixes_waits ? NAN : (double)team->wait * mean_tick_s,
        .bytes = (int64_t)team->bytes,
        .ops = (int64_t)team->ops,
    };
    return true;
}

void ifp_source_save_operators(probe_source *source, source_flush *flush, size_t index)
{
    const shared_layout *layout = &source->layout;
    size_t count = ifp_source_operator_count(source);
    source->omitted[OMITTED_OPERATORS] =
        (omission_tally){count, shared_read(&shared_head_of(layout)->dropped_operators)};
    for (size_t number = 0; number < count; number++) {
        shared_operator_sums team = ifp_source_sum_operator(source, index, number);
        shared_operator what =
            ((const volatile shared_operator *)shared_operators_of(layout))[number];
        ifp_operator_row row;
        if (team.calls == 0 ||
            !ifp_source_operator_row(source, flush, &source->phases[index], &what, &team, &row))
            continue;
        ifp_profile_writer_put(flush->writer, IFP_ROW_OPERATOR, &row);
        flush->kernel_rows_left -= flush->kernel_rows_left > 0;
    }
}
