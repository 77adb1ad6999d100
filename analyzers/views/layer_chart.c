/* A bar for each layer of the model, split by kernel. */
#include "views/views.h"

#include <inferprof/checked.h>
#include <inttypes.h>

#define MAX_BARS 128
#define MAX_SERIES 7

#define SERIES(key)                                                                                \
    {                                                                                              \
        key, "Other kernels", IFP_UNIT_SECONDS, 0, "Wall time in this layer."                      \
    }

static const ifp_column columns[1 + MAX_SERIES] = {
    {"layer", "Layer", IFP_UNIT_TEXT, 0, "The model's layer, from 0."},
    SERIES("first_s"),
    SERIES("second_s"),
    SERIES("third_s"),
    SERIES("fourth_s"),
    SERIES("fifth_s"),
    SERIES("sixth_s"),
    SERIES("seventh_s"),
};

static const ifp_table_plan plan = {
    "chart_layers",
    "Time by layer",
    "Layers of one kind are alike, so one that stands out suggests a disturbance or another weight "
    "type.",
    IFP_VOCABULARY(columns),
};

static int64_t last_layer(const ifp_kernel_facts *kernel)
{
    return kernel->layers[kernel->layer_count - 1].layer;
}

typedef struct {
    uint64_t layer_count, layers_per_bar;
    size_t series_count;
    const char *names[MAX_SERIES]; /* NULL for the sum of several kernels */
    double time_s[MAX_BARS][MAX_SERIES];
} bars;

static void sum_bars(const ifp_phase_facts *phase, bars *out)
{
    for (size_t i = 0; i < phase->kernel_count; i++)
        if (last_layer(&phase->kernels[i]) >= 0)
            out->layer_count =
                ifp_max_size(out->layer_count, (uint64_t)last_layer(&phase->kernels[i]) + 1);
    out->layers_per_bar = ifp_max_size(ifp_div_up(out->layer_count, MAX_BARS), 1);

    for (size_t i = 0; i < phase->kernel_count; i++) {
        const ifp_kernel_facts *kernel = &phase->kernels[i];
        if (last_layer(kernel) < 0)
            continue;
        bool fits = out->series_count < MAX_SERIES;
        size_t series = fits ? out->series_count++ : MAX_SERIES - 1;
        out->names[series] = fits ? kernel->name : NULL;
        for (size_t j = 0; j < kernel->layer_count; j++) {
            const ifp_layer_facts *layer = &kernel->layers[j];
            if (layer->layer >= 0)
                out->time_s[(uint64_t)layer->layer / out->layers_per_bar][series] +=
                    ifp_steps_time(&layer->steps);
        }
    }
}

void ifp_add_layer_chart(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_phase_facts *phase = facts->phases.focus;
    if (!phase)
        return;
    ifp_builder *builder = facts->builder;
    ifp_phase_unit unit = ifp_phase_unit_of(phase);
    bars sums = {0};
    sum_bars(phase, &sums);

    ifp_draft draft = ifp_draft_begin(builder, &plan);
    draft.table.title = ifp_build_text(builder, "A %s %s's time by layer", phase->label, unit.noun);
    if (phase->gpus)
        draft.table.help = ifp_build_text(builder, "%s " IFP_GPU_TIMES, plan.help);
    if (facts->phases.layers_summed)
        draft.table.help = ifp_build_text(builder, "%s " IFP_LAYERS_ESTIMATED, draft.table.help);
    for (uint64_t first = 0; first < sums.layer_count; first += sums.layers_per_bar) {
        uint64_t last = ifp_min_size(first + sums.layers_per_bar, sums.layer_count) - 1;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "layer",
                     first == last ? ifp_build_text(builder, "%" PRIu64, first)
                                   : ifp_build_text(builder, "%" PRIu64 "-%" PRIu64, first, last));
        for (size_t i = 0; i < sums.series_count; i++)
            ifp_put_number(&draft, columns[1 + i].key,
                           sums.time_s[first / sums.layers_per_bar][i] / unit.count);
    }

    ifp_chart chart = {
        .kind = IFP_CHART_STACKED_BARS,
        .x = "layer",
        .y_title = ifp_build_text(builder, "Time per %s", unit.noun),
    };
    for (size_t i = 0; i < sums.series_count; i++) {
        chart.y[i] = columns[1 + i].key;
        if (sums.names[i])
            ifp_draft_retitle(&draft, chart.y[i], sums.names[i]);
    }
    chart.table = ifp_draft_finish(&draft);
    ifp_layout_chart(layout, chart);
}
