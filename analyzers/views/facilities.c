/* A machine without a run: its parts, its limits, and what can be measured on it. */
#include "views/gpus/gpus.h"
#include "views/views.h"

static const ifp_column columns[] = {
    {"host", "Host", IFP_UNIT_TEXT, 0, "The machine's name."},
    {"system", "System", IFP_UNIT_TEXT, 0, "The kernel and the architecture."},
    {"cpu_model", "CPU model", IFP_UNIT_TEXT, 0, "As the CPU names itself."},
    {"sockets", "Sockets", IFP_UNIT_COUNT, 0, "In the whole machine."},
    {"numa_nodes", "NUMA nodes", IFP_UNIT_COUNT, 0, "Those without CPUs included."},
    {"caches", "Last-level caches", IFP_UNIT_COUNT, 0, "In the whole machine."},
    {"cores", "Cores", IFP_UNIT_COUNT, 0, "Physical cores in the whole machine."},
    {"cpus", "CPUs", IFP_UNIT_COUNT, 0, "Hardware threads in the whole machine."},
    {"vector_bits", "Vector bits", IFP_UNIT_COUNT, 0, "The widest vectors that the CPU offers."},
    {"memory_bytes", "Memory", IFP_UNIT_BYTES, 0, "Installed in the machine."},
    {"allowed_cpus", "Allowed CPUs", IFP_UNIT_TEXT, 0, "This process's affinity mask."},
    {"cpu_quota", "CPU quota", IFP_UNIT_NUMBER, 0, "The cgroup's, in CPUs; blank without one."},
    {"cpu", "CPU", IFP_UNIT_ID, 0, "The operating system's number."},
    {"core", "Core", IFP_UNIT_ID, 0, "Its physical core."},
    {"cache", "Cache", IFP_UNIT_ID, 0, "Its last-level cache."},
    {"numa_node", "NUMA node", IFP_UNIT_ID, 0, "As numactl numbers it."},
    {"socket", "Socket", IFP_UNIT_ID, 0, "Its socket."},
    {"allowed", "Allowed", IFP_UNIT_TEXT, 0, "Whether this process may use it."},
    {"limit", "Limit", IFP_UNIT_TEXT, 0, "What is limited."},
    {"value", "Value", IFP_UNIT_TEXT, 0, "For this process."},
    {"name", "Facility", IFP_UNIT_TEXT, 0, "A means of measuring, or of showing the results."},
    {"available", "Available", IFP_UNIT_TEXT, 0, "For this user, in this container."},
    {"detail", "Detail", IFP_UNIT_TEXT, 0, "What it gives, or the reason why it cannot be used."},
    {"remedy", "Remedy", IFP_UNIT_TEXT, 0, "The least that would make it available."},
};

static const ifp_table_plan node_plan = {
    "node",
    "Node",
    "The machine, and the part of it that this process may use.",
    IFP_TABLE_RECORD,
    IFP_VOCABULARY(columns),
    IFP_PICK("host", "system", "cpu_model", "sockets", "numa_nodes", "caches", "cores", "cpus",
             "vector_bits", "memory_bytes", "allowed_cpus", "cpu_quota"),
};

static const ifp_table_plan cpus_plan = {
    "cpus",
    "CPUs",
    "In topology order.",
    IFP_VOCABULARY(columns),
    IFP_PICK("cpu", "core", "cache", "numa_node", "socket", "allowed"),
};

static const ifp_table_plan limits_plan = {
    "limits",
    "Limits",
    "What bounds a run, or its recording.",
    IFP_VOCABULARY(columns),
    IFP_PICK("limit", "value"),
};

static const ifp_table_plan facilities_plan = {
    "facilities",
    "Facilities",
    "Each was tried, unless it says that it is built in.",
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "available", "detail", "remedy"),
};

static void add_node(const ifp_node_facts *node, ifp_layout *layout)
{
    const ifp_topology *topology = node->topology;
    ifp_draft draft = ifp_draft_begin(layout->builder, &node_plan);
    ifp_draft_row(&draft, 0);
    ifp_put_text(&draft, "host", node->row->host);
    ifp_put_text(&draft, "system", node->row->system);
    ifp_put_text(&draft, "cpu_model", node->row->cpu_model);
    if (topology) {
        ifp_put_integer(&draft, "sockets", (int64_t)topology->socket_count);
        ifp_put_integer(&draft, "numa_nodes", (int64_t)topology->numa_node_count);
        ifp_put_integer(&draft, "caches", (int64_t)topology->cache_count);
        ifp_put_integer(&draft, "cores", (int64_t)topology->core_count);
        ifp_put_integer(&draft, "cpus", (int64_t)topology->cpu_count);
    } else {
        draft.table.note = node->why_no_place;
    }
    ifp_put_integer(&draft, "vector_bits", node->row->vector_bits);
    ifp_put_integer(&draft, "memory_bytes", node->row->memory_bytes);
    ifp_put_cell(&draft, "allowed_cpus", node->allowed);
    ifp_put_optional_number(&draft, "cpu_quota", node->row->cpu_quota);
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static void add_cpus(const ifp_node_facts *node, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(layout->builder, &cpus_plan);
    for (size_t i = 0; i < node->cpu_count; i++) {
        const ifp_cpu *place = &node->cpus[i].place;
        ifp_draft_row(&draft, 0);
        ifp_put_integer(&draft, "cpu", place->number);
        ifp_put_integer(&draft, "core", place->core);
        ifp_put_integer(&draft, "cache", place->cache);
        ifp_put_integer(&draft, "numa_node", place->numa_node);
        ifp_put_integer(&draft, "socket", place->socket);
        ifp_put_cell(&draft, "allowed", ifp_allowed_cell(node, node->cpus[i].allowed));
    }
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static void add_limits(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(layout->builder, &limits_plan);
    for (size_t i = 0; i < profile->settings.count; i++) {
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "limit", profile->settings.rows[i].key);
        ifp_put_text(&draft, "value", profile->settings.rows[i].value);
    }
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static void add_facilities(const ifp_profile *profile, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(layout->builder, &facilities_plan);
    for (size_t i = 0; i < profile->facilities.count; i++) {
        const ifp_facility_row *row = &profile->facilities.rows[i];
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "name", row->name);
        ifp_put_flag(&draft, "available", row->available == 1);
        ifp_put_text(&draft, "detail", row->detail);
        ifp_put_optional_text(&draft, "remedy", row->remedy);
    }
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

void ifp_lay_out_machine(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_layout_section(layout, "ceilings", "Ceilings", "The most that the allowed CPUs can do.");
    ifp_add_ceiling_tables(facts, layout);
    ifp_layout_section(layout, "checks", "Checks", "Whether the machine is set up for inference.");
    ifp_add_checks(facts, layout);
    ifp_layout_section(layout, "topology", "Topology", "The machine, and this process's limits.");
    if (facts->profile->nodes.count > 0) {
        layout->analysis->title = facts->nodes[0].label;
        layout->analysis->subtitle = facts->nodes[0].row->cpu_model;
        add_node(&facts->nodes[0], layout);
        add_cpus(&facts->nodes[0], layout);
        ifp_add_gpu_list(facts, layout);
    }
    add_limits(facts->profile, layout);
    ifp_layout_section(layout, "facilities", "Measuring", "What inferprof can use here.");
    add_facilities(facts->profile, layout);
}
