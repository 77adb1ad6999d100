/* A source's routing. Which experts were chosen would tell of the text, so only the spread is kept.
 */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>

static void add_spread(const volatile uint64_t *choices, ifp_routing_row *row)
{
    uint64_t total = 0, busiest = 0;
    double weighted_logs = 0;
    for (int64_t expert = 0; expert < row->experts; expert++) {
        uint64_t count = choices[expert];
        if (count == 0)
            continue;
        row->experts_chosen++;
        total += count;
        busiest = ifp_max_size(busiest, count);
        weighted_logs += (double)count * log((double)count);
    }
    row->choices = (int64_t)total;
    row->busiest_choices = (int64_t)busiest;
    row->effective_experts = total > 0 ? (double)total / exp(weighted_logs / (double)total) : NAN;
}

void ifp_source_save_routing(const probe_source *source, source_flush *flush, size_t index)
{
    const shared_layout *layout = &source->layout;
    for (size_t layer = 0; layout->shape.experts > 0 && layer < layout->shape.layers; layer++) {
        const shared_routing *sums = shared_routing_of(layout, index, layer);
        ifp_routing_row row = {.phase = source->phases[index].id,
                               .layer = (int64_t)layer,
                               .passes = (int64_t)shared_read(&sums->passes)};
        if (row.passes == 0)
            continue;
        row.experts = (int64_t)ifp_min_size(shared_read(&sums->experts), layout->shape.experts);
        row.tokens = (int64_t)sums->tokens;
        row.reads = (int64_t)sums->reads;
        add_spread(sums->choices, &row);
        ifp_profile_writer_put(flush->writer, IFP_ROW_ROUTING, &row);
        flush->kernel_rows_left -= flush->kernel_rows_left > 0;
    }
}
