/* Time by phase, kernel and layer. */
#include "views/steps.h"
#include "views/views.h"

#include <inttypes.h>

#define BRIEF_KERNELS 6
#define CHART_KERNELS 12

static const ifp_column columns[] = {
    IFP_SECTION_COLUMN,
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "The phase in which the kernel ran."},
    {"phase_id", "Phase #", IFP_UNIT_ID, 0, "Tells phases of the same name apart."},
    {"name", "Kernel", IFP_UNIT_TEXT, 0,
     "The work between two barriers, or between two events on a GPU."},
    {"device", "On", IFP_UNIT_TEXT, 0,
     "In a run on GPUs: GPU or host. Blank for a sum of both. " IFP_GPU_TIMES},
    {"part", "Phase, kernel, layer", IFP_UNIT_TEXT, 0,
     "A phase, one of its kernels, or that kernel in one of the model's layers."},
    {"layer", "Layer", IFP_UNIT_ID, IFP_COLUMN_DATA_ONLY, "The model's layer, from 0."},
    {"serial", "Serial", IFP_UNIT_TEXT, IFP_COLUMN_DATA_ONLY, "Only one thread works on it."},
    IFP_STEP_COLUMNS,
    {"pass_s", "Per pass", IFP_UNIT_SECONDS, 0,
     "Time divided by the phase's passes over the model. In decode a pass is a token."},
    {"pass_work_s", "Working", IFP_UNIT_SECONDS, 0, "The mean thread's work in one pass."},
    {"pass_wait_s", "Waiting", IFP_UNIT_SECONDS, 0, "The mean thread's wait in one pass."},
    {"pass_gpu_s", "On the GPU", IFP_UNIT_SECONDS, 0, "The GPU's time in one pass."},
    {"pass_host_s", "On the host", IFP_UNIT_SECONDS, 0, "The host's own time in one pass."},
    {"balance_pct", "Balance", IFP_UNIT_PERCENT, 0,
     "The mean thread's work divided by the slowest thread's, call by call. Blank where only one "
     "thread works."},
    IFP_GPU_SHARE_COLUMN,
};

static const ifp_table_plan kernels_plan = {
    "kernels",
    "Kernels by phase",
    "Exact totals over all layers and tokens: the main phase first, and in each the longest "
    "kernel.",
    IFP_VOCABULARY(columns),
    IFP_PICK("section", "phase", "phase_id", "name", "device", "serial", "calls", "time_s",
             "share_pct", "wait_s", "wait_pct", "balance_pct", "bytes", "ops", "gb_per_s",
             "gpu_bandwidth_pct", "gop_per_s"),
};

static const ifp_table_plan tree_plan = {
    "layers",
    "Kernels by layer",
    "The same totals, with each kernel split by layer.",
    IFP_TABLE_TREE,
    IFP_VOCABULARY(columns),
    IFP_PICK("part", "layer", "device", "calls", "time_s", "share_pct", "wait_s", "wait_pct",
             "balance_pct", "bytes", "ops", "gb_per_s", "gpu_bandwidth_pct", "gop_per_s"),
};

static const ifp_table_plan brief_plan = {
    "brief_kernels",
    "Kernels",
    "The longest kernels.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "device", "pass_s", "share_pct", "wait_pct", "balance_pct", "gb_per_s",
             "gpu_bandwidth_pct"),
};

static const ifp_table_plan chart_plan = {
    "chart_kernels",
    "Kernels",
    "Each kernel's time over all layers, split into work and waiting at its barrier.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "pass_work_s", "pass_wait_s", "pass_gpu_s", "pass_host_s"),
};

static ifp_draft begin(const ifp_facts *facts, const ifp_table_plan *plan)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, plan);
    if (!facts->gpus.any) {
        ifp_draft_hide(&draft, "device");
        ifp_draft_hide(&draft, "gpu_bandwidth_pct");
    } else if (facts->gpus.only) {
        ifp_draft_hide(&draft, "wait_s");
        ifp_draft_hide(&draft, "wait_pct");
        ifp_draft_hide(&draft, "balance_pct");
    }
    return draft;
}

static void put_device(ifp_draft *draft, const ifp_phase_facts *phase, const ifp_steps *steps)
{
    double passes = ifp_phase_unit_of(phase).count;
    if (steps->gpu_s == 0 || steps->gpu_s == steps->work_s)
        ifp_put_text(draft, "device", steps->gpu_s > 0 ? "GPU" : "host");
    ifp_put_number(draft, "pass_gpu_s", steps->gpu_s / passes);
    ifp_put_number(draft, "pass_host_s", ifp_between(steps->gpu_s, ifp_steps_time(steps)) / passes);
    ifp_put_gpu_share(draft, phase, steps);
}

static void add_steps(ifp_draft *draft, unsigned depth, const ifp_phase_facts *phase,
                      const ifp_steps *steps, bool serial)
{
    double time_s = ifp_steps_time(steps), passes = ifp_phase_unit_of(phase).count;
    ifp_draft_row(draft, depth);
    ifp_put_section(draft, phase);
    ifp_put_text(draft, "phase", phase->name);
    ifp_put_steps(draft, phase, steps);
    if (phase->source == IFP_FROM_SAMPLES)
        return;
    ifp_put_integer(draft, "phase_id", phase->row->id);
    ifp_put_flag(draft, "serial", serial);
    ifp_put_number(draft, "pass_s", time_s / passes);
    ifp_put_number(draft, "pass_work_s", steps->work_s / passes);
    ifp_put_number(draft, "pass_wait_s", steps->wait_s / passes);
    if (phase->gpus)
        put_device(draft, phase, steps);
    else if (!serial)
        ifp_put_number(draft, "balance_pct", ifp_percent(steps->work_s, steps->longest_s));
    if (steps->why_no_waits) {
        ifp_put_unknown(draft, "serial", steps->why_no_waits);
        ifp_put_unknown(draft, "balance_pct", steps->why_no_waits);
    }
}

/** At most `limit` rows, the last of which may sum up several kernels. */
static void add_kernels(ifp_draft *draft, const ifp_phase_facts *phase, size_t limit)
{
    size_t named = phase->kernel_count > limit ? limit - 1 : phase->kernel_count;
    ifp_steps others = {0};
    bool any_serial = false; /* among the others, whose balance would then mislead */
    for (size_t i = 0; i < phase->kernel_count; i++) {
        const ifp_kernel_facts *kernel = &phase->kernels[i];
        if (i >= named) {
            ifp_steps_add(&others, &kernel->steps);
            any_serial |= kernel->serial;
            continue;
        }
        add_steps(draft, 0, phase, &kernel->steps, kernel->serial);
        ifp_put_text(draft, "name", kernel->name);
    }
    if (named < phase->kernel_count) {
        add_steps(draft, 0, phase, &others, any_serial);
        ifp_put_text(draft, "name",
                     ifp_build_text(draft->builder, "%zu others", phase->kernel_count - named));
    }
}

static void add_layers(ifp_draft *draft, const ifp_phase_facts *phase,
                       const ifp_kernel_facts *kernel)
{
    add_steps(draft, 1, phase, &kernel->steps, kernel->serial);
    ifp_put_text(draft, "part", kernel->name);
    if (kernel->layers[kernel->layer_count - 1].layer < 0)
        return;
    for (size_t i = 0; i < kernel->layer_count; i++) {
        int64_t layer = kernel->layers[i].layer;
        add_steps(draft, 2, phase, &kernel->layers[i].steps, kernel->serial);
        if (layer < 0) {
            ifp_put_text(draft, "part", "outside the layers");
        } else {
            ifp_put_text(draft, "part", ifp_build_text(draft->builder, "layer %" PRId64, layer));
            ifp_put_integer(draft, "layer", layer);
        }
    }
}

static void add_phase(ifp_draft *flat, ifp_draft *tree, const ifp_phase_facts *phase)
{
    if (phase->kernel_count == 0)
        return;
    add_kernels(flat, phase, SIZE_MAX);
    if (phase->kernels->layer_count == 0)
        return;
    add_steps(tree, 0, phase, &phase->all, false);
    ifp_put_text(tree, "part", phase->label);
    for (size_t i = 0; i < phase->kernel_count; i++)
        add_layers(tree, phase, &phase->kernels[i]);
}

static void add_focus(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_phase_facts *phase = facts->phases.focus;
    ifp_builder *builder = layout->builder;
    const char *noun = ifp_phase_unit_of(phase).noun;
    const char *per_unit = ifp_build_text(builder, "Time per %s", noun);

    ifp_draft brief = begin(facts, &brief_plan);
    brief.table.title = ifp_build_text(builder, "Kernels in %s", phase->label);
    ifp_draft_retitle(&brief, "pass_s", per_unit);
    add_kernels(&brief, phase, BRIEF_KERNELS);
    ifp_layout_brief(layout, ifp_draft_finish(&brief));

    ifp_draft bars = ifp_draft_begin(builder, &chart_plan);
    bars.table.title = ifp_build_text(builder, "Where a %s %s's time goes", phase->label, noun);
    if (phase->gpus)
        bars.table.help = "Each kernel's time over all layers. " IFP_GPU_TIMES;
    add_kernels(&bars, phase, CHART_KERNELS);
    ifp_chart chart = {
        .kind = IFP_CHART_STACKED_BARS,
        .table = ifp_draft_finish(&bars),
        .x = "name",
        .y = {phase->gpus ? "pass_gpu_s" : "pass_work_s",
              phase->gpus ? "pass_host_s" : "pass_wait_s"},
        .y_title = per_unit,
    };
    ifp_layout_chart(layout, chart);
}

void ifp_add_kernels(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_draft flat = begin(facts, &kernels_plan);
    ifp_draft tree = begin(facts, &tree_plan);
    ifp_selection order = ifp_main_phases_first(facts);
    for (size_t i = 0; i < order.count; i++)
        add_phase(&flat, &tree, &facts->phases.all[order.rows[i]]);
    ifp_hide_phase_marks(facts, &flat, "phase_id");
    if (facts->job.replica_count > 1)
        flat.table.note = "Times are those of the mean replica that had work. Calls, bytes, "
                          "operations and rates are of all replicas together.";
    if (facts->gpus.only)
        layout->section.help = "Where the time goes. A kernel is one step of the model, on the GPU "
                               "or on the host thread that drives it. " IFP_GPU_TIMES;
    if (facts->phases.threaded && facts->phases.threaded->kernel_count > 0) {
        flat.table.title = "Kernels, from samples";
        flat.table.help =
            "ggml's functions, grouped by name. Time is the mean working thread's time on a CPU.";
        flat.table.note =
            "All waiting on a CPU counts as barrier. What the shares leave was spent off the CPUs.";
    } else if (facts->profile->kernels.count == 0) {
        flat.table.note = ifp_why_no_kernels(facts);
    }
    if (flat.table.row_count > 0 || facts->phases.recorded > 0)
        ifp_layout_table(layout, ifp_draft_finish(&flat));
    else
        ifp_layout_export(layout, ifp_draft_finish(&flat));
    if (facts->phases.layers_summed)
        tree.table.note = IFP_LAYERS_ESTIMATED;
    tree.table.note = ifp_text_or(ifp_omission_rule(facts, IFP_CUT_LAYERS), tree.table.note);
    ifp_layout_table(layout, ifp_draft_finish(&tree));
    if (facts->phases.focus)
        add_focus(facts, layout);
}
