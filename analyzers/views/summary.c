/* The top of a report: its title, what a reader must not miss, and the headline numbers. */
#include "facts/batches.h"
#include "facts/model.h"
#include "facts/operators.h"
#include "facts/requests.h"
#include "facts/stacks.h"
#include "table/wording.h"
#include "views/job/job.h"
#include "views/live.h"
#include "views/views.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define MAX_FIGURES 6

/** The program that did the work, which a wrapper may have started, and any model that it names. */
static const char *name_program(const ifp_facts *facts)
{
    const ifp_process_row *process =
        facts->threads.busiest ? facts->threads.busiest->process : facts->profile->processes.rows;
    if (!process->name)
        return NULL;
    return ifp_join(facts->builder, ifp_process_name(process), ", ", process->model_file);
}

const char *ifp_run_title(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    const char *name = ifp_run_model(facts)->name;
    const char *type = ifp_run_model(facts)->type;
    if (name && type && !strcasestr(name, type))
        return ifp_build_text(facts->builder, "%s, %s", name, type);
    if (!name && profile->processes.count > 0)
        name = name_program(facts);
    return ifp_text_or(name, ifp_text_or(profile->run.command, "Profile"));
}

static const char *make_subtitle(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    size_t threads = profile->workers.count > 0 ? profile->workers.count : profile->threads.count;
    const char *text = ifp_build_text(builder, "%zu %sthread%s", threads,
                                      facts->gpus.only ? "host " : "", ifp_plural(threads));
    if (facts->threads.working < threads)
        text = ifp_build_text(builder, "%s (%zu working)", text, facts->threads.working);
    /* A benchmark's teams run one after another, so their sum never ran at once. */
    const char *team = ifp_run_setting(facts, "engine", "threads");
    if (facts->phases.has_sections && profile->processes.count > 1 && team &&
        facts->job.replica_count == 0)
        text = ifp_build_text(builder, "%s thread%s in the row shown", team,
                              strcmp(team, "1") == 0 ? "" : "s");
    const char *batch_team = ifp_run_setting(facts, "engine", "threads_batch");
    if (team && batch_team)
        text = ifp_build_text(builder, "%s (-t %s -tb %s)", text, team, batch_team);
    const char *isa = ifp_run_setting(facts, "engine", "isa");
    if (facts->job.replica_count > 1)
        text = ifp_build_text(builder, "%s in %zu replicas", text, facts->job.replica_count);
    if (profile->ranks.count > 0)
        text = ifp_build_text(builder, "%s, %zu rank%s", text, profile->ranks.count,
                              ifp_plural(profile->ranks.count));
    const ifp_gpu_set *gpus = facts->phases.focus ? facts->phases.focus->gpus : NULL;
    if (gpus && profile->run.probes == IFP_PROBES_OPERATORS)
        text = ifp_build_text(builder, "%s, with work on a GPU", text);
    else if (gpus)
        text = ifp_build_text(builder, "%s, CUDA kernels on %s%s", text, gpus->names,
                              gpus->shared ? " (shared)" : "");
    else if (isa)
        text = ifp_build_text(builder, "%s, %s kernels", text, isa);
    if (profile->nodes.count > 1)
        return ifp_build_text(builder, "%s, on %zu nodes", text, profile->nodes.count);
    if (profile->nodes.count == 0)
        return text;
    text = ifp_build_text(builder, "%s, on %s", text, facts->nodes[0].label);
    const char *model = profile->nodes.rows[0].cpu_model;
    return model ? ifp_build_text(builder, "%s (%s)", text, model) : text;
}

/** Spans, passes and layers are bounded by design, and no total depends on them. */
static bool totals_are_cut(const ifp_profile *profile)
{
    for (size_t i = 0; i < profile->omissions.count; i++) {
        const ifp_omission_row *row = &profile->omissions.rows[i];
        const char *subject = ifp_text_or(row->subject, "");
        if (row->dropped > 0 && strcmp(subject, "spans") != 0 && strcmp(subject, "passes") != 0 &&
            strcmp(subject, "layers") != 0)
            return true;
    }
    return false;
}

static void notice_window(const ifp_run_row *run, ifp_layout *layout)
{
    if (!ifp_run_is_window(run))
        return;
    double from_s = ifp_run_start_s(run);
    const char *text = ifp_build_text(
        layout->builder,
        "A window: the figures cover %.2f s to %.2f s of a run of %.2f s. Requests and printed "
        "speeds count whole, where they end. Masks, frequencies, the pages' NUMA nodes, the "
        "machine's checks and the exit status are the whole run's.",
        from_s, from_s + run->wall_s, run->whole_s);
    ifp_layout_notice(layout, ifp_join(layout->builder, text, " ", run->window_note));
}

static void add_notices(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_run_row *run = &facts->profile->run;
    const char *missing = ifp_missing_ranks_notice(facts), *failed = ifp_failed_ranks_notice(facts);
    if (missing)
        ifp_layout_notice(layout, missing);
    if (failed)
        ifp_layout_notice(layout, failed);
    else if (run->exit_code == 128 + SIGINT || run->exit_code == 128 + SIGTERM)
        ifp_layout_notice(
            layout,
            facts->profile->phases.count == 0
                ? "The run was interrupted. The figures cover what ran until then."
                : "The run was interrupted. Speeds count the time of its last, unfinished pass, "
                  "but not the tokens.");
    else if (run->exit_code > 0)
        ifp_layout_notice(layout, ifp_build_text(facts->builder,
                                                 "The run failed with exit status %" PRId64
                                                 ". The figures cover what ran until then.",
                                                 run->exit_code));
    const char *uncounted = ifp_counters_notice(facts);
    if (uncounted)
        ifp_layout_notice(layout, uncounted);
    if (facts->profile->is_recording)
        ifp_layout_notice(layout, "Still recording: the figures cover what has run so far.");
    else if (run->complete <= 0 && !missing && !failed)
        ifp_layout_notice(layout,
                          "The profile is incomplete: recording stopped before the program did.");
    if (run->running_processes > 0)
        ifp_layout_notice(
            layout, ifp_build_text(facts->builder,
                                   "The program left %" PRId64
                                   " process%s running, whose later work is not in the figures. To "
                                   "record all of it, keep it in the foreground, or use --pid.",
                                   run->running_processes, run->running_processes > 1 ? "es" : ""));
    if (ifp_run_model(facts)->synthetic == 1)
        ifp_layout_notice(
            layout, "Synthetic model: a real model's shape with random weights. Its text means "
                    "nothing.");
    if (ifp_run_setting_is(facts, "engine", "probes", "off"))
        ifp_layout_notice(
            layout,
            facts->code.sampled_s > 0
                ? "The probes were off, so kernel times are unknown and spin is estimated."
                : "The probes were off, so kernel times and useful against spin are unknown.");
    if (ifp_probes_note(facts))
        ifp_layout_notice(layout, ifp_probes_note(facts));
    if (run->lost_events > 0)
        ifp_layout_notice(layout,
                          ifp_build_text(facts->builder,
                                         "The collector lost %" PRId64
                                         " event%s, so the threads' times and CPUs may be off.",
                                         run->lost_events, ifp_plural(run->lost_events)));
    if (totals_are_cut(facts->profile))
        ifp_layout_notice(layout,
                          "The run outgrew the profile's limits: see \"Left out of the profile\".");
}

typedef struct {
    const char *table;
    const ifp_phase_facts *phase; /* whose row to take; NULL for the first */
    const char *column;
    const char *title;
    const char *detail;
} figure_source;

static void add_figure(const ifp_facts *facts, ifp_analysis *analysis, figure_source source)
{
    const ifp_table *table = ifp_analysis_table(analysis, source.table);
    if (!table)
        return;
    size_t row = 0; /* the efficiencies of the threaded phase follow those from probes */
    if (source.phase)
        row = source.phase == facts->phases.threaded ? facts->phases.recorded
                                                     : (size_t)(source.phase - facts->phases.all);
    const ifp_cell *cell = ifp_table_cell(table, row, source.column);
    /* The whole run's figures are shown even when unknown, so that there are always some. */
    if (analysis->figure_count == MAX_FIGURES || (source.phase && isnan(ifp_cell_number(cell))))
        return;
    ifp_figure figure = {table->columns[ifp_table_column(table, source.column)], *cell,
                         source.detail};
    figure.column.title = ifp_text_or(source.title, figure.column.title);
    ifp_build_append(facts->builder, &analysis->figures, &analysis->figure_count, &figure,
                     sizeof figure);
}

static const char *say_tokens(const ifp_facts *facts, const ifp_phase_facts *phase)
{
    const ifp_phase_facts *decode = facts->phases.decode;
    const char *row = phase->row->section;
    const char *text =
        ifp_build_text(facts->builder, "%.0f token%s", phase->tokens, ifp_plural(phase->tokens));
    if (row && decode && phase != decode && decode->row->section &&
        strcmp(row, decode->row->section) == 0)
        return ifp_build_text(facts->builder, "%s, same row", text);
    return row ? ifp_build_text(facts->builder, "%s, in %s", text, row) : text;
}

static void add_speed(const ifp_facts *facts, ifp_analysis *analysis, const ifp_phase_facts *phase,
                      const char *key, const char *title)
{
    if (!phase || isnan(phase->tokens_per_s) || analysis->figure_count == MAX_FIGURES)
        return;
    ifp_figure figure = {
        {key, title, IFP_UNIT_TOKENS_PER_S, 0,
         phase->speed ? "The speed that the program printed itself. Of several requests, their "
                        "tokens over the sum of their times."
                      : "Tokens divided by wall time."},
        {.kind = IFP_CELL_REAL, .real = phase->tokens_per_s},
        phase->speed ? ifp_text_or(phase->spread, "as the program printed it")
                     : say_tokens(facts, phase),
    };
    ifp_served_speed served = ifp_served_speed_of(facts, phase);
    if (!isnan(served.tokens_per_s)) {
        figure.value.real = served.tokens_per_s;
        figure.detail = ifp_build_text(facts->builder, "%.0f token%s, in all such passes",
                                       served.tokens, ifp_plural(served.tokens));
    }
    ifp_build_append(facts->builder, &analysis->figures, &analysis->figure_count, &figure,
                     sizeof figure);
}

/* A benchmark's row is named once, by the phase's speed. */
static const char *name_briefly(const ifp_facts *facts, const char *label)
{
    const ifp_phase_facts *focus = facts->phases.focus;
    return focus && focus->row->section && focus->tokens > 0 && strcmp(label, focus->label) == 0
               ? focus->name
               : label;
}

static void add_share_of_limit(const ifp_facts *facts, ifp_analysis *analysis)
{
    const ifp_table *table = ifp_analysis_table(analysis, "roofline");
    if (isnan(ifp_cell_number(ifp_table_cell(table, 0, "limit_pct"))))
        return;
    const ifp_gpu_set *gpus = facts->phases.focus ? facts->phases.focus->gpus : NULL;
    const char *detail = ifp_build_text(
        facts->builder, "%s, in %s", gpus ? gpus->names : ifp_table_cell(table, 0, "bound")->text,
        name_briefly(facts, ifp_table_cell(table, 0, "phase")->text));
    add_figure(facts, analysis,
               (figure_source){"roofline", .column = "limit_pct", .detail = detail});
}

static void add_figures(const ifp_facts *facts, ifp_analysis *analysis)
{
    add_speed(facts, analysis, facts->phases.decode, "decode_tokens_per_s", "Decode");
    add_speed(facts, analysis, facts->phases.prefill, "prefill_tokens_per_s", "Prefill");
    const ifp_phase_facts *focus = facts->phases.focus, *threaded = facts->phases.threaded;
    if (focus && focus != facts->phases.decode && focus != facts->phases.prefill &&
        focus->tokens > 0)
        add_speed(facts, analysis, focus, "tokens_per_s", "Speed");
    add_figure(facts, analysis,
               (figure_source){"first_token", .column = "first_token_s", .title = "First token",
                               .detail = "after loading"});
    add_share_of_limit(facts, analysis);
    if (focus) {
        const char *where =
            ifp_build_text(facts->builder, "in %s", name_briefly(facts, focus->label));
        add_figure(facts, analysis, (figure_source){"phases", focus, "gb_per_s", .detail = where});
        add_figure(facts, analysis,
                   (figure_source){"efficiency", focus, "replica_balance_pct", .detail = where});
        add_figure(facts, analysis, (figure_source){"phases", focus, "gpu_pct", .detail = where});
        if (facts->job.replica_count > 1)
            where = ifp_build_text(facts->builder, "%s, within a replica", where);
        add_figure(
            facts, analysis,
            (figure_source){"efficiency", focus, "parallel_efficiency_pct", .detail = where});
    }
    if (threaded && threaded->team > 1 && !isnan(threaded->useful_s) &&
        ifp_has_enough_samples(facts)) {
        add_figure(facts, analysis,
                   (figure_source){"efficiency", threaded, .column = "parallel_efficiency_pct",
                                   .detail = "estimated from samples"});
        add_figure(facts, analysis,
                   (figure_source){"efficiency", threaded, .column = "load_balance_pct",
                                   .detail = "over the working threads"});
    }
    static const figure_source whole_run[] = {
        {"activity", .column = "total_time_s", .title = "Total time"},
        {"activity", .column = "active_threads", .title = "Active threads", .detail = "on average"},
        {"activity", .column = "activity_ratio_pct", .title = "Activity ratio"},
        {"activity", .column = "affinity_stability_pct", .title = "Affinity stability"},
    };
    for (size_t i = 0; i < IFP_COUNT(whole_run); i++)
        add_figure(facts, analysis, whole_run[i]);
}

void ifp_add_summary(const ifp_facts *facts, ifp_layout *layout)
{
    notice_window(&facts->profile->run, layout);
    if (ifp_is_load_alone(facts->profile)) {
        layout->analysis->title = "Load on a server";
        layout->analysis->subtitle =
            ifp_describe_load(facts->builder, facts->profile->serving.rows);
        return;
    }
    layout->analysis->title = ifp_run_title(facts);
    layout->analysis->subtitle = make_subtitle(facts);
    add_notices(facts, layout);
    add_figures(facts, layout->analysis);
}
