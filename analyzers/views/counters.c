/* Event counts for the run, its threads and its kernels, with the ratios that they allow. */
#include "views/views.h"

#include <string.h>

#define MAX_EVENTS 64  /* shown; the recorder counts fewer */
#define MAX_KERNELS 64 /* of a phase; as many as a probe holds */

/* The first pair of a key that was counted gives its value. */
static const struct {
    const char *key;
    const char *part, *whole;
    double scale;
} ratios[] = {
    {"ipc", "PAPI_TOT_INS", "PAPI_TOT_CYC", 1},
    {"ipc", "perf::INSTRUCTIONS", "perf::CYCLES", 1},
    {"l1_miss_pct", "PAPI_L1_DCM", "PAPI_L1_DCA", 100},
    {"l2_miss_pct", "PAPI_L2_TCM", "PAPI_L2_TCA", 100},
    {"l2_miss_pct", "PAPI_L2_DCM", "PAPI_L2_DCA", 100},
    {"cache_miss_pct", "PAPI_L3_TCM", "PAPI_L3_TCA", 100},
    {"cache_miss_pct", "perf::CACHE-MISSES", "perf::CACHE-REFERENCES", 100},
};

static const ifp_column ratio_columns[] = {
    {"ipc", "IPC", IFP_UNIT_NUMBER, 0, "Instructions in a cycle. Spinning counts too."},
    {"l1_miss_pct", "L1 misses", IFP_UNIT_PERCENT, 0, "Of the accesses to the L1 data cache."},
    {"l2_miss_pct", "L2 misses", IFP_UNIT_PERCENT, 0, "Of the accesses to the L2 cache."},
    {"cache_miss_pct", "Cache misses", IFP_UNIT_PERCENT, 0,
     "Of the accesses to the L3 cache, or to the cache that the kernel's generic events describe."},
};

static const ifp_column multiplexed_column = {
    "multiplexed", "Multiplexed", IFP_UNIT_TEXT, 0,
    "Events took turns on the counters, so the values are scaled up from part of the time."};

static const ifp_column event_columns[] = {
    {"event", "Event", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "PAPI's name for it."},
    {"count", "Count", IFP_UNIT_COUNT, 0, "Over all threads. The task clock counts in ns."},
    {"multiplexed", "Multiplexed", IFP_UNIT_TEXT, 0,
     "The count is scaled up from part of the time."},
    {"running_pct", "On a counter", IFP_UNIT_PERCENT, 0, "The share of the time that was counted."},
    {"reason", "Reason", IFP_UNIT_TEXT, IFP_COLUMN_DATA_ONLY,
     "Why the count is missing or partial."},
};

static const ifp_column thread_columns[] = {
    {"thread", "Thread", IFP_UNIT_TEXT, 0,
     "T and the OpenMP thread number; outside a team, the operating system's number."},
    {"pid", "PID", IFP_UNIT_ID, IFP_COLUMN_DATA_ONLY, "The process's number."},
    {"tid", "TID", IFP_UNIT_ID, IFP_COLUMN_DATA_ONLY, "The thread's number."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "Time on a CPU, by the collector."},
};

static const ifp_column kernel_columns[] = {
    {"phase", "Phase", IFP_UNIT_TEXT, 0, "The phase in which the kernel ran."},
    {"name", "Kernel", IFP_UNIT_TEXT, 0, "The work between two barriers."},
};

static const char why_no_thread_count[] =
    "A thread gives its counts as it ends, and the first one's are known once all others have. "
    "This one outlived the recording, began after attaching, or ended among too many at once. "
    "With more than 32 CPUs, threads are counted only with --events.";

/** The events that were counted, which are the columns of the tables below. */
typedef struct {
    ifp_builder *builder;
    const char *names[MAX_EVENTS];
    bool partial[MAX_EVENTS];
    size_t count;
} event_list;

typedef struct {
    double counts[MAX_EVENTS];
    size_t parts[MAX_EVENTS]; /* how many rows were added */
    bool multiplexed;
} count_sums;

/* On a hybrid CPU, an event of some kinds of core. Its counts are not scaled up. */
static bool is_partial(const ifp_event_row *row)
{
    return row->reason && row->running_share < 1;
}

static size_t index_of(const event_list *events, const char *name)
{
    size_t index = 0;
    while (index < events->count && strcmp(events->names[index], name) != 0)
        index++;
    return index;
}

static void add_count(const event_list *events, count_sums *sums, const char *event, int64_t count,
                      double running_share)
{
    size_t index = index_of(events, event);
    if (index == events->count)
        return;
    sums->counts[index] += ifp_known((double)count);
    sums->parts[index]++;
    sums->multiplexed |= running_share < 1 && !events->partial[index];
}

/** The index in `ratios`, or their count. */
static size_t choose_ratio(const event_list *events, const char *key)
{
    for (size_t i = 0; i < IFP_COUNT(ratios); i++) {
        size_t part = index_of(events, ratios[i].part), whole = index_of(events, ratios[i].whole);
        if (strcmp(ratios[i].key, key) == 0 && part < events->count && whole < events->count &&
            events->partial[part] == events->partial[whole])
            return i;
    }
    return IFP_COUNT(ratios);
}

/** Gives the plan its columns: `lead`, the events, their ratios, and the mark of multiplexing. */
static void plan_columns(const event_list *events, const ifp_column *lead, size_t lead_count,
                         ifp_table_plan *plan)
{
    ifp_column *columns =
        ifp_build_array(events->builder, lead_count + events->count + IFP_COUNT(ratio_columns) + 1,
                        sizeof *columns);
    if (!columns)
        return;
    size_t count = 0;
    for (size_t i = 0; i < lead_count; i++)
        columns[count++] = lead[i];
    for (size_t i = 0; i < events->count; i++)
        columns[count++] = (ifp_column){events->names[i], events->names[i], IFP_UNIT_COUNT, 0,
                                        "The event's count. The task clock counts in ns."};
    for (size_t i = 0; i < IFP_COUNT(ratio_columns); i++)
        if (choose_ratio(events, ratio_columns[i].key) < IFP_COUNT(ratios))
            columns[count++] = ratio_columns[i];
    columns[count++] = multiplexed_column;
    plan->vocabulary = columns;
    plan->vocabulary_count = count;
}

/** A sum of fewer than `parts` rows is unknown. */
static void put_sums(const event_list *events, ifp_draft *draft, count_sums *sums, size_t parts,
                     const char *why)
{
    for (size_t i = 0; i < events->count; i++) {
        if (sums->parts[i] < parts)
            sums->counts[i] = NAN;
        ifp_put_number_or(draft, events->names[i], sums->counts[i],
                          sums->parts[i] < parts ? why : "The event never held a counter there.");
    }
    for (size_t i = 0; i < IFP_COUNT(ratio_columns); i++) {
        size_t chosen = choose_ratio(events, ratio_columns[i].key);
        if (chosen == IFP_COUNT(ratios))
            continue;
        double ratio = ifp_quotient(sums->counts[index_of(events, ratios[chosen].part)],
                                    sums->counts[index_of(events, ratios[chosen].whole)]);
        ifp_put_number_or(draft, ratios[chosen].key, ratio * ratios[chosen].scale,
                          "One of its counts is unknown, or zero.");
    }
    ifp_put_flag(draft, "multiplexed", sums->multiplexed);
}

static void add_events(const ifp_facts *facts, ifp_layout *layout)
{
    static const ifp_table_plan plan = {
        "events", "Events",
        "What was to be counted, in user space unless the event says otherwise.",
        IFP_VOCABULARY(event_columns)};
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t i = 0; i < facts->profile->events.count; i++) {
        const ifp_event_row *row = &facts->profile->events.rows[i];
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "event", row->name);
        ifp_put_number_or(&draft, "count", ifp_known((double)row->count),
                          ifp_text_or(row->reason, "It was not recorded."));
        ifp_put_optional_text(&draft, "reason", row->reason);
        if (row->count < 0)
            continue;
        ifp_put_flag(&draft, "multiplexed", row->running_share < 1 && !is_partial(row));
        ifp_put_number(&draft, "running_pct", ifp_percent(row->running_share, 1));
    }
    draft.table.note = ifp_omission_rule(facts, "events");
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static void add_threads(const ifp_facts *facts, const event_list *events, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    ifp_table_plan plan = {.key = "thread_counters",
                           .title = "Counters by thread",
                           .help = "Each thread's counts, from its first instruction to its last."};
    plan_columns(events, thread_columns, IFP_COUNT(thread_columns), &plan);
    const ifp_selection *groups = IFP_GROUP(facts->builder, profile->thread_counts,
                                            ifp_thread_count_row, thread, profile->threads.count);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t id = 0; groups && events->count > 0 && id < profile->threads.count; id++) {
        const ifp_thread_facts *thread = &facts->threads.all[id];
        count_sums sums = {0};
        for (size_t i = 0; i < groups[id].count; i++) {
            const ifp_thread_count_row *row = &profile->thread_counts.rows[groups[id].rows[i]];
            add_count(events, &sums, profile->events.rows[row->event].name, row->count,
                      row->running_share);
        }
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "thread", thread->label);
        ifp_put_integer(&draft, "pid", thread->process->pid);
        ifp_put_integer(&draft, "tid", thread->row->tid);
        ifp_put_number(&draft, "time_s", thread->time_s);
        put_sums(events, &draft, &sums, 1, why_no_thread_count);
    }
    ifp_layout_folded(layout, ifp_draft_finish(&draft), IFP_UNFOLDED_THREADS, (ifp_likeness){0});
}

static void add_phase(const ifp_facts *facts, const event_list *events, ifp_draft *draft,
                      const ifp_phase_facts *phase, ifp_selection rows)
{
    for (size_t k = 0; rows.count > 0 && k < phase->kernel_count && k < MAX_KERNELS; k++) {
        count_sums sums = {0};
        for (size_t i = 0; i < rows.count; i++) {
            const ifp_kernel_count_row *row = &facts->profile->kernel_counts.rows[rows.rows[i]];
            if (strcmp(row->kernel, phase->kernels[k].name) == 0)
                add_count(events, &sums, row->event, row->count, row->running_share);
        }
        ifp_draft_row(draft, 0);
        ifp_put_text(draft, "phase", phase->label);
        ifp_put_text(draft, "name", phase->kernels[k].name);
        put_sums(events, draft, &sums, phase->team,
                 "The kernel began before the counters did, or a thread could not open the event "
                 "(ulimit -n).");
    }
}

static void add_kernels(const ifp_facts *facts, const event_list *events, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    ifp_table_plan plan = {.key = "kernel_counters",
                           .title = "Counters by kernel",
                           .help = "Summed over the team and the layers, with the barrier's wait."};
    plan_columns(events, kernel_columns, IFP_COUNT(kernel_columns), &plan);
    const ifp_selection *groups = IFP_GROUP(facts->builder, profile->kernel_counts,
                                            ifp_kernel_count_row, phase, profile->phases.count);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t i = 0; groups && events->count > 0 && i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        ifp_selection rows = {0};
        for (size_t j = 0; !phase->gpus && j < phase->part_count; j++)
            ifp_select_also(facts->builder, &rows, groups[phase->parts[j]->row->id]);
        add_phase(facts, events, &draft, phase, rows);
    }
    if (facts->gpus.only && events->count > 0)
        draft.table.note = "The CPU's counters see only the host, so a GPU's kernels have none.";
    else if (profile->kernel_counts.count > 0 && events->count > 0)
        draft.table.note =
            "Reading the counters took a system call for each event after every "
            "kernel, on every thread. The run's times and these counts include that.";
    else if (facts->threads.run_engine && profile->kernels.count > 0 && events->count > 0)
        draft.table.note = "Kernels are counted only with --events, as that costs system calls.";
    ifp_layout_table(layout, ifp_draft_finish(&draft));
}

static bool is_fixed_key(const char *name)
{
    const struct {
        const ifp_column *columns;
        size_t count;
    } lists[] = {{thread_columns, IFP_COUNT(thread_columns)},
                 {kernel_columns, IFP_COUNT(kernel_columns)},
                 {ratio_columns, IFP_COUNT(ratio_columns)},
                 {&multiplexed_column, 1}};
    for (size_t list = 0; list < IFP_COUNT(lists); list++)
        for (size_t i = 0; i < lists[list].count; i++)
            if (strcmp(lists[list].columns[i].key, name) == 0)
                return true;
    return false;
}

/* An event's name becomes a column's key, and a profile may hold any text. */
static bool can_be_key(const event_list *events, const char *name)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_:.=-";
    return name[0] && !name[strspn(name, plain)] && !is_fixed_key(name) &&
           index_of(events, name) == events->count;
}

void ifp_add_counters(const ifp_facts *facts, ifp_layout *layout)
{
    event_list events = {.builder = facts->builder};
    for (size_t i = 0; i < facts->profile->events.count && events.count < MAX_EVENTS; i++) {
        const ifp_event_row *row = &facts->profile->events.rows[i];
        if (isnan(row->running_share) || !can_be_key(&events, row->name))
            continue;
        events.partial[events.count] = is_partial(row);
        events.names[events.count++] = row->name;
    }
    add_events(facts, layout);
    add_threads(facts, &events, layout);
    add_kernels(facts, &events, layout);
}

const char *ifp_counters_notice(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    const char *notice = NULL;
    for (size_t i = 0; !notice && i < profile->events.count; i++) {
        const ifp_event_row *row = &profile->events.rows[i];
        if (row->count >= 0 && is_partial(row))
            notice = ifp_build_text(facts->builder, "%s was counted for %.0f%% of the time. %s",
                                    row->name, 100 * row->running_share, row->reason);
        else if (row->requested == 1 && row->reason)
            notice = ifp_build_text(facts->builder, "%s has no count. %s", row->name, row->reason);
    }
    for (size_t i = 0; i < profile->facilities.count; i++) {
        const ifp_facility_row *row = &profile->facilities.rows[i];
        if (row->available == 0)
            notice = ifp_build_text(facts->builder, "%s%sThe program ran without %s. %s",
                                    ifp_text_or(notice, ""), notice ? " " : "", row->name,
                                    ifp_text_or(row->detail, ""));
    }
    return notice;
}
