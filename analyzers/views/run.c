/* The run's header, and its configuration. */
#include "facts/operators.h"
#include "views/views.h"

#include <string.h>

#define FEW_PROCESSES 8 /* whose settings are listed one by one */

static const ifp_column run_columns[] = {
    {"command", "Run command", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The command that was profiled."},
    {"launcher", "Launcher", IFP_UNIT_TEXT, 0, "What started it, such as mpirun or srun."},
    {"directory", "Run directory", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "Its working directory."},
    {"omp_settings", "OMP_* settings", IFP_UNIT_TEXT, IFP_COLUMN_CODE,
     "The OpenMP variables in the main process's environment."},
    {"nodes", "Nodes", IFP_UNIT_COUNT, 0, "Machines that took part."},
    {"processes", "Processes", IFP_UNIT_COUNT, 0, "Processes seen on all nodes."},
    {"threads", "Threads", IFP_UNIT_COUNT, 0, "Threads seen in all processes."},
    {"started_at", "Started", IFP_UNIT_TEXT, 0, "In UTC."},
    {"wall_s", "Wall time", IFP_UNIT_SECONDS, 0,
     "From the command's start to its end, or the length of the window."},
    {"from_s", "Window from", IFP_UNIT_SECONDS, 0,
     "Where the figures begin, from the start of the run."},
    {"to_s", "Window to", IFP_UNIT_SECONDS, 0, "Where they end."},
    {"whole_s", "Whole run", IFP_UNIT_SECONDS, 0,
     "The length of the run that the window is cut from."},
    {"cpu_s", "CPU time", IFP_UNIT_SECONDS, 0, "The kernel's own total for all of the program."},
    {"unseen_cpu_s", "CPU time in no thread", IFP_UNIT_SECONDS, 0,
     "The part of it used by threads and processes that the collector did not see."},
    {"exit_code", "Exit status", IFP_UNIT_ID, 0, "0 is success; a signal gives 128 + its number."},
    {"complete", "Complete", IFP_UNIT_TEXT, 0, "Whether recording lasted as long as it should."},
    {"collector", "Collector", IFP_UNIT_TEXT, 0, "How the threads were watched."},
    {"collector_note", "About the collector", IFP_UNIT_TEXT, 0,
     "Why this collector was used, and what it cannot see."},
    {"probes", "Probes", IFP_UNIT_TEXT, 0,
     "How far inside the program they saw: kernels (its own), operators (ggml's), graphs (ggml's, "
     "which give phases and tokens) or only samples."},
    {"probes_note", "About the probes", IFP_UNIT_TEXT, 0,
     "Why they saw no further, and what would show more."},
    {"lost_events", "Lost events", IFP_UNIT_COUNT, 0, "Records that the collector missed."},
    {"version", "inferprof version", IFP_UNIT_TEXT, 0, "The version that recorded the profile."},
};

static const ifp_table_plan run_plan = {
    "run", "Run", "What was run, and how it ended.", IFP_TABLE_RECORD, IFP_VOCABULARY(run_columns),
};

static const ifp_column columns[] = {
    IFP_NODE_COLUMN,
    IFP_PID_COLUMN,
    {"cpu_model", "Processor", IFP_UNIT_TEXT, 0, "As the processor names itself."},
    {"sockets", "Sockets", IFP_UNIT_COUNT, 0, "Processor packages."},
    {"numa_nodes", "NUMA nodes", IFP_UNIT_COUNT, 0, "Memories, each closest to some of the CPUs."},
    {"cores", "Cores", IFP_UNIT_COUNT, 0, "Physical cores in the machine."},
    {"cpus", "CPUs", IFP_UNIT_COUNT, 0, "Hardware threads in the machine."},
    {"allowed_cpus", "Allowed CPUs", IFP_UNIT_TEXT, 0, "The command's mask when it started."},
    {"cpu_quota", "CPU quota", IFP_UNIT_NUMBER, 0, "The cgroup's limit in CPUs; blank if none."},
    {"memory_bytes", "Memory", IFP_UNIT_BYTES, 0, "The node's memory."},
    {"system", "System", IFP_UNIT_TEXT, 0, "Operating system, release and architecture."},
    {"parent_pid", "Parent", IFP_UNIT_ID, 0, "The process that started it."},
    {"name", "Name", IFP_UNIT_TEXT, 0, "The operating system's name for the process."},
    {"command", "Command", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The process's command line."},
    {"scope", "Scope", IFP_UNIT_TEXT, 0, "The model, the engine or the environment."},
    {"key", "Setting", IFP_UNIT_TEXT, 0, "The setting's name."},
    {"value", "Value", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The setting's value, as recorded."},
    {"subject", "Table", IFP_UNIT_TEXT, 0, "The profile's table."},
    {"kept", "Kept", IFP_UNIT_COUNT, 0, "Rows in the profile."},
    {"dropped", "Left out", IFP_UNIT_COUNT, 0, "Rows that were not stored."},
    {"rule", "Rule", IFP_UNIT_TEXT, 0, "Which rows were kept."},
};

static const ifp_table_plan nodes_plan = {
    "nodes",
    "Nodes",
    "The machines that took part.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "cpu_model", "sockets", "numa_nodes", "cores", "cpus", "allowed_cpus",
             "cpu_quota", "memory_bytes", "system"),
};

static const ifp_table_plan processes_plan = {
    "processes",
    "Processes",
    "The processes that were seen.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "parent_pid", "name", "command"),
};

static const ifp_table_plan settings_plan = {
    "settings",
    "Settings",
    "The model, the engine's options, and the environment variables that bear on speed.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "scope", "key", "value"),
};

static const ifp_table_plan omissions_plan = {
    "omissions",
    "Left out of the profile",
    "A profile's size is bounded, however long the run.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "subject", "kept", "dropped", "rule"),
};

/** Those of the focus phase's process, or else of the first process that has any. */
static const char *omp_settings(const ifp_facts *facts)
{
    int64_t process = facts->phases.focus ? facts->phases.focus->row->process : IFP_UNKNOWN;
    ifp_text line = {0};
    for (size_t i = 0; i < facts->profile->settings.count; i++) {
        const ifp_setting_row *row = &facts->profile->settings.rows[i];
        if (!ifp_same_text(row->scope, "environment") ||
            strncmp(ifp_text_or(row->key, ""), "OMP_", 4) != 0)
            continue;
        if (process == IFP_UNKNOWN)
            process = row->process;
        if (row->process != process)
            continue;
        ifp_text_printf(&line, "%s%s=", line.length > 0 ? " " : "", row->key);
        ifp_text_shell_word(&line, ifp_text_or(row->value, ""));
    }
    if (line.failed)
        ifp_build_out_of_memory(facts->builder);
    const char *text = ifp_build_text(facts->builder, "%s", line.length > 0 ? line.data : "none");
    ifp_text_release(&line);
    return text;
}

static void put_cpu_time(ifp_draft *draft, const ifp_profile *profile)
{
    double unseen_s = profile->run.cpu_s;
    if (!(unseen_s > 0)) {
        ifp_put_unknown(draft, "cpu_s", "The profile does not have the kernel's total.");
        ifp_put_unknown(draft, "unseen_cpu_s", "The profile does not have the kernel's total.");
        return;
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        unseen_s -= fmax(ifp_known(profile->threads.rows[i].cpu_s), 0);
    ifp_put_number(draft, "cpu_s", ifp_known(profile->run.cpu_s));
    ifp_put_number(draft, "unseen_cpu_s", ifp_known(fmax(unseen_s, 0)));
}

static void put_probes(ifp_draft *draft, const ifp_facts *facts)
{
    static const char *const levels[] = {[IFP_PROBES_SAMPLES] = "samples",
                                         [IFP_PROBES_GRAPHS] = "graphs",
                                         [IFP_PROBES_OPERATORS] = "operators",
                                         [IFP_PROBES_KERNELS] = "kernels"};
    const ifp_profile *profile = facts->profile;
    if (profile->run.probes <= IFP_PROBES_UNKNOWN || profile->run.probes > IFP_PROBES_KERNELS)
        ifp_put_unknown(draft, "probes", "The profile does not say.");
    else
        ifp_put_text(draft, "probes", levels[profile->run.probes]);
    if (profile->run.probes_note)
        ifp_put_text(draft, "probes_note", profile->run.probes_note);
    if (!ifp_probes_note(facts))
        ifp_draft_hide(draft, "probes_note");
}

static void put_window(ifp_draft *draft, const ifp_run_row *run)
{
    static const char *const keys[] = {"from_s", "to_s", "whole_s"};
    const double values[] = {ifp_run_start_s(run), ifp_run_start_s(run) + run->wall_s,
                             run->whole_s};
    for (size_t i = 0; i < IFP_COUNT(keys); i++) {
        if (ifp_run_is_window(run))
            ifp_put_number(draft, keys[i], values[i]);
        else
            ifp_draft_hide(draft, keys[i]);
    }
}

void ifp_add_run(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    const ifp_run_row *run = &profile->run;
    ifp_draft draft = ifp_draft_begin(facts->builder, &run_plan);
    ifp_draft_row(&draft, 0);
    ifp_put_text(&draft, "command", run->command);
    ifp_put_text(&draft, "launcher", ifp_text_or(run->launcher, "none"));
    ifp_put_text(&draft, "directory", run->directory);
    ifp_put_text(&draft, "omp_settings", omp_settings(facts));
    ifp_put_number(&draft, "nodes", (double)profile->nodes.count);
    ifp_put_number(&draft, "processes", (double)profile->processes.count);
    ifp_put_number(&draft, "threads", (double)profile->threads.count);
    ifp_put_text(&draft, "started_at", run->started_at);
    ifp_put_number(&draft, "wall_s", ifp_known(run->wall_s));
    put_window(&draft, run);
    put_cpu_time(&draft, profile);
    if (run->exit_code < 0)
        ifp_put_unknown(&draft, "exit_code",
                        run->complete > 0       ? "inferprof did not start the process."
                        : profile->is_recording ? "Still recording: the program has not ended."
                                                : "Recording stopped before the program did.");
    else
        ifp_put_integer(&draft, "exit_code", run->exit_code);
    ifp_put_flag(&draft, "complete", run->complete > 0);
    ifp_put_text(&draft, "collector", run->collector);
    if (run->collector_note)
        ifp_put_text(&draft, "collector_note", run->collector_note);
    put_probes(&draft, facts);
    ifp_put_integer(&draft, "lost_events", run->lost_events);
    ifp_put_text(&draft, "version", run->version);
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static void add_node(ifp_draft *draft, const ifp_node_facts *node)
{
    static const ifp_topology unknown = {0};
    const ifp_topology *topology = node->topology ? node->topology : &unknown;
    const struct {
        const char *key;
        size_t count;
    } parts[] = {
        {"sockets", topology->socket_count},
        {"numa_nodes", topology->numa_node_count},
        {"cores", topology->core_count},
        {"cpus", topology->cpu_count},
    };
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "node", node->label);
    ifp_put_text(draft, "cpu_model", node->row->cpu_model);
    for (size_t i = 0; i < IFP_COUNT(parts); i++)
        ifp_put_number_or(draft, parts[i].key, parts[i].count > 0 ? (double)parts[i].count : NAN,
                          node->why_no_place);
    ifp_put_cell(draft, "allowed_cpus", node->allowed);
    if (!isnan(node->row->cpu_quota))
        ifp_put_number(draft, "cpu_quota", node->row->cpu_quota);
    ifp_put_integer(draft, "memory_bytes", node->row->memory_bytes);
    ifp_put_text(draft, "system", node->row->system);
}

static void add_process_row(const ifp_facts *facts, ifp_draft *draft, int64_t process)
{
    ifp_draft_row(draft, 0);
    ifp_put_process(facts, draft, &facts->profile->processes.rows[process]);
}

void ifp_add_configuration(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &nodes_plan);
    for (size_t i = 0; i < profile->nodes.count; i++)
        add_node(&draft, &facts->nodes[i]);
    ifp_layout_folded(layout, ifp_draft_finish(&draft), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"cpu_model", "system", "allowed_cpus"}});

    draft = ifp_draft_begin(facts->builder, &processes_plan);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const ifp_process_row *row = &profile->processes.rows[i];
        add_process_row(facts, &draft, row->id);
        ifp_put_integer(&draft, "parent_pid", row->parent_pid);
        ifp_put_text(&draft, "name", row->name ? ifp_process_name(row) : NULL);
        ifp_put_text(&draft, "command", row->command);
    }
    ifp_layout_folded(layout, ifp_draft_finish(&draft), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"name"}, .shared = "command"});

    draft = ifp_draft_begin(facts->builder, &settings_plan);
    ifp_hide_sole_process(facts, &draft);
    for (size_t i = 0; i < profile->settings.count; i++) {
        const ifp_setting_row *row = &profile->settings.rows[i];
        add_process_row(facts, &draft, row->process);
        ifp_put_text(&draft, "scope", row->scope);
        ifp_put_text(&draft, "key", row->key);
        ifp_put_text(&draft, "value", row->value);
    }
    ifp_layout_folded(
        layout, ifp_draft_finish(&draft), profile->processes.count > FEW_PROCESSES ? 0 : SIZE_MAX,
        (ifp_likeness){.same = {"scope", "key"}, .shared = "value", .in_table_order = true});

    draft = ifp_draft_begin(facts->builder, &omissions_plan);
    ifp_hide_sole_process(facts, &draft);
    for (size_t i = 0; i < profile->omissions.count; i++) {
        const ifp_omission_row *row = &profile->omissions.rows[i];
        add_process_row(facts, &draft, row->process);
        ifp_put_text(&draft, "subject", row->subject);
        ifp_put_integer(&draft, "kept", row->kept);
        ifp_put_integer(&draft, "dropped", row->dropped);
        ifp_put_text(&draft, "rule", row->rule);
    }
    if (ifp_run_is_window(&profile->run) && profile->omissions.count > 0)
        draft.table.note = "These counts are of the whole run.";
    ifp_layout_folded(layout, ifp_draft_finish(&draft), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"subject", "rule"}});
}
