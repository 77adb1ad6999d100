/* The GPUs, and the processes on each. */
#include "views/gpus/gpus.h"

#define MAX_GPUS_SHOWN 16

static const ifp_column columns[] = {
    IFP_NODE_COLUMN,
    IFP_PID_COLUMN,
    {"gpu", "GPU", IFP_UNIT_ID, 0, "Its number in nvidia-smi; CUDA may number the GPUs otherwise."},
    {"name", "Name", IFP_UNIT_TEXT, 0, "As the GPU names itself."},
    {"bus_id", "Bus id", IFP_UNIT_TEXT, 0, "Its PCI address."},
    {"numa_node", "NUMA node", IFP_UNIT_ID, 0, "The one nearest to the GPU."},
    {"cpus", "Near CPUs", IFP_UNIT_TEXT, 0, "Those nearest to the GPU."},
    {"memory_bytes", "Memory", IFP_UNIT_BYTES, 0, "Installed on the GPU."},
    {"power_limit_w", "Power limit", IFP_UNIT_WATTS, 0, "The limit in force."},
    {"used", "Used", IFP_UNIT_TEXT, 0, "Whether a recorded process was seen to use it."},
    {"utilization_pct", "Busy", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "The share of the watched time in which any program had a kernel running on the GPU, however "
     "little of the GPU that kernel filled."},
    {"least_utilization_pct", "Least busy", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "That share, for the node's idlest GPU."},
    {"memory_utilization_pct", "Memory busy", IFP_UNIT_PERCENT, 0,
     "The share of the watched time in which the GPU's memory was being read or written."},
    {"peak_memory_bytes", "Peak memory", IFP_UNIT_BYTES, 0, "The most in use at a reading."},
    {"power_w", "Power", IFP_UNIT_WATTS, 0, "The mean of the readings."},
    {"energy_j", "Energy", IFP_UNIT_JOULES, 0, "The mean power times the time that it covers."},
    {"watched_s", "Watched", IFP_UNIT_SECONDS, 0, "From the first reading to the last."},
    {"gpus", "GPUs", IFP_UNIT_COUNT, 0, "Those that NVML showed."},
    {"used_gpus", "Used", IFP_UNIT_COUNT, 0, "Those that a recorded process was seen to use."},
    {"process", "Process", IFP_UNIT_TEXT, 0, "The process's name."},
    {"replica", "Replica", IFP_UNIT_ID, 0, "Of our engine; the times are then its threads' alone."},
    {"evidence", "Known from", IFP_UNIT_TEXT, 0,
     "The engine's own word, NVML's list of processes, or an open device file. CUDA opens the "
     "files of GPUs that it never uses, too."},
    {"cpu_s", "CPU time", IFP_UNIT_SECONDS, 0, "Of its threads."},
    {"near_pct", "Near the GPU", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "The share of that time on the CPUs nearest to the GPU."},
};

static const ifp_table_plan gpus_plan = {
    "gpus",
    "GPUs",
    "From NVML. The figures are of the whole GPU, whoever used it.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "gpu", "name", "bus_id", "numa_node", "cpus", "used", "utilization_pct",
             "memory_utilization_pct", "peak_memory_bytes", "memory_bytes", "power_w",
             "power_limit_w", "energy_j", "watched_s"),
};

static const ifp_table_plan list_plan = {
    "gpus",
    "GPUs",
    "Those that NVML shows to this process.",
    IFP_VOCABULARY(columns),
    IFP_PICK("gpu", "name", "bus_id", "numa_node", "cpus", "memory_bytes", "power_limit_w"),
};

static const ifp_table_plan nodes_plan = {
    "gpu_nodes",
    "GPUs by node",
    "Busy is the mean over a node's GPUs; memory, power and energy are sums.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "gpus", "used_gpus", "utilization_pct", "least_utilization_pct",
             "peak_memory_bytes", "power_w", "energy_j"),
};

static const ifp_table_plan drivers_plan = {
    "gpu_affinity",
    "GPU affinity",
    "The processes on each GPU, and how near to it they ran.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "gpu", "numa_node", "cpus", "pid", "process", "replica", "evidence",
             "peak_memory_bytes", "cpu_s", "near_pct"),
};

static const char why_no_place[] = "The system does not say which CPUs are nearest to this GPU.";

static void put_reading(const ifp_facts *facts, ifp_draft *draft, const char *key, double value)
{
    ifp_put_number_or(
        draft, key, value,
        ifp_text_or(
            ifp_omission_rule(facts, "gpu_slices"),
            "NVML gave no reading: the GPU has none, is divided by MIG, or was not read in time."));
}

static void start_row(const ifp_facts *facts, ifp_draft *draft, const ifp_gpu_facts *gpu)
{
    const ifp_gpu_row *row = gpu->row;
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "node", facts->nodes[row->node].label);
    ifp_put_integer(draft, "gpu", row->number);
    ifp_put_text(draft, "name", row->name);
    ifp_put_text(draft, "bus_id", row->bus_id);
    ifp_put_number_or(draft, "numa_node", ifp_known((double)row->numa_node),
                      row->cpus ? "Several NUMA nodes are as near." : why_no_place);
    if (row->cpus)
        ifp_put_cell(draft, "cpus", gpu->near);
    else
        ifp_put_unknown(draft, "cpus", why_no_place);
    put_reading(facts, draft, "memory_bytes", ifp_known((double)row->memory_bytes));
    put_reading(facts, draft, "power_limit_w", row->power_limit_w);
}

static void add_gpu(const ifp_facts *facts, ifp_draft *draft, const ifp_gpu_facts *gpu)
{
    start_row(facts, draft, gpu);
    if (gpu->use == IFP_GPU_HELD)
        ifp_put_unknown(draft, "used",
                        "A recorded process had it open, but NVML could not say who uses it, as in "
                        "a container.");
    else if (gpu->use == IFP_GPU_UNWATCHED)
        ifp_put_unknown(draft, "used", "Neither NVML nor /proc could say who uses it.");
    else
        ifp_put_flag(draft, "used", gpu->use == IFP_GPU_USED);
    put_reading(facts, draft, "utilization_pct", gpu->busy_pct);
    put_reading(facts, draft, "memory_utilization_pct", gpu->memory_busy_pct);
    put_reading(facts, draft, "peak_memory_bytes", gpu->peak_bytes);
    put_reading(facts, draft, "power_w", gpu->power_w);
    put_reading(facts, draft, "energy_j", gpu->energy_j);
    ifp_put_number(draft, "watched_s", gpu->watched_s);
}

static const ifp_table *gpu_table(const ifp_facts *facts, const ifp_gpu_usage *all,
                                  const ifp_table_plan *plan)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, plan);
    if (facts->profile->nodes.count == 1)
        ifp_draft_hide(&draft, "node");
    if (plan == &gpus_plan) { /* the table of affinity has them, and this one is wide */
        ifp_draft_hide(&draft, "cpus");
        ifp_draft_hide(&draft, "power_limit_w");
    }
    for (size_t i = 0; i < all->gpu_count; i++)
        add_gpu(facts, &draft, &all->gpus[i]);
    draft.table.note = ifp_omission_rule(facts, "gpus");
    return ifp_draft_finish(&draft);
}

static void add_node(const ifp_facts *facts, ifp_draft *draft, const ifp_gpu_usage *all,
                     ifp_selection gpus)
{
    double used = 0, busy_pct = 0, least_pct = 100, bytes = 0, power_w = 0, energy_j = 0;
    for (size_t i = 0; i < gpus.count; i++) {
        const ifp_gpu_facts *gpu = &all->gpus[gpus.rows[i]];
        used += gpu->use == IFP_GPU_USED ? 1 : gpu->use == IFP_GPU_UNUSED ? 0 : NAN;
        busy_pct += gpu->busy_pct;
        least_pct = fmin(least_pct, gpu->busy_pct);
        bytes += gpu->peak_bytes;
        power_w += gpu->power_w;
        energy_j += gpu->energy_j;
    }
    ifp_put_integer(draft, "gpus", (int64_t)gpus.count);
    ifp_put_number_or(draft, "used_gpus", used, "The use of some of its GPUs is not known.");
    put_reading(facts, draft, "utilization_pct", ifp_percent(busy_pct, 100 * (double)gpus.count));
    put_reading(facts, draft, "least_utilization_pct", isnan(busy_pct) ? NAN : least_pct);
    put_reading(facts, draft, "peak_memory_bytes", bytes);
    put_reading(facts, draft, "power_w", power_w);
    put_reading(facts, draft, "energy_j", energy_j);
}

static const ifp_table *node_table(const ifp_facts *facts, const ifp_gpu_usage *all)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &nodes_plan);
    const ifp_selection *gpus =
        IFP_GROUP(facts->builder, profile->gpus, ifp_gpu_row, node, profile->nodes.count);
    for (size_t i = 0; gpus && i < profile->nodes.count; i++) {
        if (gpus[i].count == 0)
            continue;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "node", facts->nodes[i].label);
        add_node(facts, &draft, all, gpus[i]);
    }
    return ifp_draft_finish(&draft);
}

static double near_share(const ifp_facts *facts, const ifp_gpu_driver *driver)
{
    ifp_cpuset near = {0};
    if (!ifp_add_near_cpus(driver->gpu, &near))
        return NAN;
    return ifp_percent(ifp_driver_time(facts, driver, &near), ifp_driver_time(facts, driver, NULL));
}

static void add_driver(const ifp_facts *facts, ifp_draft *draft, const ifp_gpu_driver *driver)
{
    start_row(facts, draft, driver->gpu);
    ifp_put_process(facts, draft, driver->process);
    ifp_put_text(draft, "process", ifp_process_name(driver->process));
    if (driver->replica != IFP_UNKNOWN)
        ifp_put_integer(draft, "replica", driver->replica);
    ifp_put_text(draft, "evidence", driver->evidence);
    ifp_put_number_or(draft, "peak_memory_bytes", driver->used_bytes,
                      "NVML could not say what this process held, as in a container.");
    double cpu_s = ifp_driver_time(facts, driver, NULL);
    ifp_put_number(draft, "cpu_s", cpu_s > 0 ? cpu_s : NAN);
    ifp_put_number_or(draft, "near_pct", near_share(facts, driver),
                      cpu_s > 0 ? why_no_place : "Its threads were not seen on any CPU.");
}

/* In the GPUs' order, unless the table will be cut: then the farthest come first. */
static const ifp_table *driver_table(const ifp_facts *facts, const ifp_gpu_usage *all)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &drivers_plan);
    bool is_cut = all->driver_count > MAX_GPUS_SHOWN, has_replicas = false;
    double *keys = ifp_build_array(facts->builder, all->driver_count, sizeof *keys);
    for (size_t i = 0; keys && i < all->driver_count; i++) {
        const ifp_gpu_driver *driver = &all->drivers[i];
        keys[i] = is_cut ? fmin(near_share(facts, driver), 101) : (double)driver->gpu->row->id;
        has_replicas |= driver->replica != IFP_UNKNOWN;
    }
    if (facts->profile->nodes.count == 1)
        ifp_draft_hide(&draft, "node");
    if (!has_replicas)
        ifp_draft_hide(&draft, "replica");
    const size_t *order = keys ? ifp_rank(facts->builder, keys, all->driver_count) : NULL;
    for (size_t i = 0; order && i < all->driver_count; i++)
        add_driver(facts, &draft, &all->drivers[order[i]]);
    draft.table.note = is_cut ? "Those that ran farthest from their GPUs come first." : NULL;
    return ifp_draft_finish(&draft);
}

void ifp_add_gpus(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_gpu_usage all = ifp_read_gpu_usage(facts);
    const ifp_table *gpus = gpu_table(facts, &all, &gpus_plan);
    if (all.gpu_count == 0) {
        ifp_layout_table(layout, gpus);
        return;
    }
    if (facts->profile->nodes.count > 1)
        ifp_layout_folded(layout, node_table(facts, &all), IFP_UNFOLDED_MEMBERS, (ifp_likeness){0});
    ifp_layout_folded(layout, gpus, MAX_GPUS_SHOWN, (ifp_likeness){.same = {"name"}});
    ifp_layout_top(layout, driver_table(facts, &all), MAX_GPUS_SHOWN);
    ifp_add_gpu_plots(facts, &all, layout);
}

void ifp_add_gpu_list(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_gpu_usage all = ifp_read_gpu_usage(facts);
    ifp_layout_table(layout, gpu_table(facts, &all, &list_plan));
}
