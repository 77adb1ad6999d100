/* The large tables from which traces and flame graphs are written. */
#include "facts/stacks.h"
#include "views/views.h"

#include <inttypes.h>

static const ifp_column columns[] = {
    {"pid", "Process", IFP_UNIT_ID, 0, "The process; unique in the trace."},
    {"tid", "Track", IFP_UNIT_ID, 0, "A row of events that nest; unique in the trace."},
    {"kind", "Kind", IFP_UNIT_TEXT, 0, "process, track, or the category of an event."},
    {"name", "Name", IFP_UNIT_TEXT, 0, "Of the process, track, event or frame."},
    {"start_s", "Start", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "The event's length."},
    {"layer", "Layer", IFP_UNIT_ID, 0, "The model's layer."},
    {"useful_s", "Useful", IFP_UNIT_SECONDS, 0, "On a CPU, working."},
    {"spin_s", "Spin", IFP_UNIT_SECONDS, 0, "On a CPU, waiting."},
    {"runqueue_s", "Run queue", IFP_UNIT_SECONDS, 0, "Ready to run, but without a CPU."},
    {"own_s", "Own time", IFP_UNIT_SECONDS, 0, "CPU time of the stacks that end in this frame."},
};

static const ifp_table_plan trace_plan = {
    "trace",
    "Trace",
    "Processes, their tracks, and the events on them.",
    IFP_VOCABULARY(columns),
    IFP_PICK("kind", "name", "pid", "tid", "start_s", "time_s", "layer", "useful_s", "spin_s",
             "runqueue_s"),
};

static const ifp_table_plan stacks_plan = {
    "stacks",
    "Stacks",
    "Each sampled stack, from its process down to the function.",
    IFP_TABLE_TREE,
    IFP_VOCABULARY(columns),
    IFP_PICK("name", "own_s"),
};

/* The system's numbers repeat across nodes and in long runs, so tracks have numbers of their own,
 * and the system's in their names. */
typedef enum {
    STATES,
    CPUS,
    KERNELS,
    GPU_KERNELS, /* that the thread waited for */
    PHASES,      /* of a process, not of a thread */
    TRACK_KINDS,
} track_kind;

typedef struct {
    int64_t process, number;
} track;

static track track_of(int64_t process, int64_t owner, track_kind kind)
{
    return (track){process + 1, owner * TRACK_KINDS + kind + 1};
}

static void add_row(ifp_draft *draft, track place, const char *kind, const char *name)
{
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "kind", kind);
    ifp_put_text(draft, "name", name);
    ifp_put_integer(draft, "pid", place.process);
    ifp_put_integer(draft, "tid", place.number);
}

static bool add_event(ifp_draft *draft, track place, const char *kind, const char *name,
                      double start_s, double time_s)
{
    if (!(time_s > 0 && ifp_known(start_s) + time_s <= IFP_PROFILE_MAX_SECONDS))
        return false;
    add_row(draft, place, kind, name);
    ifp_put_number(draft, "start_s", start_s);
    ifp_put_number(draft, "time_s", time_s);
    return true;
}

static const char *main_state(ifp_states states)
{
    double runqueue_s = fmax(0, states.runqueue_s);
    double asleep_s = states.elapsed_s - states.cpu_s - runqueue_s;
    if (states.cpu_s < fmax(runqueue_s, asleep_s)) {
        if (isnan(states.runqueue_s))
            return "off CPU";
        return runqueue_s > asleep_s ? "run queue" : "asleep";
    }
    if (isnan(states.spin_s))
        return "on CPU";
    return states.spin_s > states.cpu_s / 2 ? "spin" : "useful";
}

static void add_states(const ifp_facts *facts, ifp_draft *draft, const ifp_thread_facts *thread)
{
    track place = track_of(thread->row->process, thread->row->id, STATES);
    double seen_until_s = thread->row->start_s;
    add_row(draft, place, IFP_TRACE_TRACK, ifp_thread_title(facts->builder, thread));
    if (thread->slices.count == 0) {
        add_event(draft, place, "state", "alive", seen_until_s, thread->elapsed_s);
        return;
    }
    for (size_t i = 0; i < thread->slices.count; i++) {
        const ifp_slice_row *slice = &facts->profile->slices.rows[thread->slices.rows[i]];
        ifp_states states = ifp_slice_states(thread, slice);
        add_event(draft, place, "state", "asleep", seen_until_s, slice->start_s - seen_until_s);
        seen_until_s = slice->end_s;
        if (!add_event(draft, place, "state", main_state(states), slice->start_s, states.elapsed_s))
            continue;
        ifp_put_number(draft, "useful_s", states.cpu_s - states.spin_s);
        ifp_put_number(draft, "spin_s", states.spin_s);
        ifp_put_number(draft, "runqueue_s", states.runqueue_s);
    }
    add_event(draft, place, "state", "asleep", seen_until_s, thread->row->end_s - seen_until_s);
}

/* An event for each stay on one CPU. */
static void add_cpus(const ifp_facts *facts, ifp_draft *draft, const ifp_thread_facts *thread)
{
    const ifp_slice_row *slices = facts->profile->slices.rows;
    ifp_selection own = thread->slices;
    track place = track_of(thread->row->process, thread->row->id, CPUS);
    if (own.count > 0)
        add_row(draft, place, IFP_TRACE_TRACK,
                ifp_build_text(facts->builder, "%s CPU", thread->label));
    for (size_t first = 0, end = 1; end <= own.count; end++) {
        const ifp_slice_row *slice = &slices[own.rows[first]];
        if (end < own.count && slices[own.rows[end]].cpu == slice->cpu)
            continue;
        if (slice->cpu >= 0)
            add_event(draft, place, "cpu",
                      ifp_build_text(facts->builder, "CPU %" PRId64, slice->cpu), slice->start_s,
                      slices[own.rows[end - 1]].end_s - slice->start_s);
        first = end;
    }
}

static void add_spans(const ifp_facts *facts, ifp_draft *draft)
{
    bool(*named)[2] = ifp_build_array(facts->builder, facts->profile->threads.count, sizeof *named);
    for (size_t i = 0; named && i < facts->profile->spans.count; i++) {
        const ifp_span_row *span = &facts->profile->spans.rows[i];
        const ifp_thread_facts *thread = &facts->threads.all[span->thread];
        bool on_gpu = ifp_is_gpu_kernel(facts, span->phase, span->kernel);
        track place = track_of(thread->row->process, span->thread, on_gpu ? GPU_KERNELS : KERNELS);
        if (!named[span->thread][on_gpu])
            add_row(draft, place, IFP_TRACE_TRACK,
                    on_gpu
                        ? ifp_build_text(
                              facts->builder, "%s kernels%s",
                              ifp_gpu_lane(facts, &facts->profile->phases.rows[span->phase]),
                              facts->profile->run.probes == IFP_PROBES_OPERATORS ? ""
                                                                                 : " (CUDA events)")
                        : ifp_build_text(facts->builder, "%s kernels", thread->label));
        named[span->thread][on_gpu] = true;
        if (add_event(draft, place, "kernel", span->kernel, span->start_s, span->work_s))
            ifp_put_integer(draft, "layer", span->layer);
        add_event(draft, place, "wait", IFP_TIMELINE_WAITING, span->start_s + span->work_s,
                  span->wait_s);
    }
}

static void add_phases(const ifp_facts *facts, ifp_draft *draft)
{
    size_t processes = facts->profile->processes.count;
    bool *named =
        ifp_build_array(facts->builder, processes + facts->job.replica_count, sizeof *named);
    size_t recorded = facts->profile->phases.count;
    for (size_t i = 0; named && i < (recorded > 0 ? recorded : facts->phases.count); i++) {
        const ifp_phase_row *row =
            recorded > 0 ? &facts->profile->phases.rows[i] : facts->phases.all[i].row;
        if (row->process == IFP_UNKNOWN) /* a printed speed */
            break;
        const ifp_replica_facts *replica = ifp_replica_of(&facts->job, row->replica);
        size_t owner =
            replica ? processes + (size_t)(replica - facts->job.replicas) : (size_t)row->process;
        track place = track_of(row->process, (int64_t)owner, PHASES);
        if (!named[owner])
            add_row(draft, place, IFP_TRACE_TRACK,
                    replica ? ifp_build_text(facts->builder, "phases of R%" PRId64, replica->number)
                            : "phases");
        named[owner] = true;
        if (!ifp_phase_gathers(row))
            add_event(draft, place, "phase", row->name, row->start_s, row->time_s);
    }
}

const ifp_table *ifp_make_trace(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &trace_plan);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const ifp_process_row *row = &profile->processes.rows[i];
        add_row(&draft, (track){(int64_t)i + 1, 0}, IFP_TRACE_PROCESS,
                ifp_build_text(facts->builder, "%s (pid %" PRId64 " on %s)", ifp_process_name(row),
                               row->pid, facts->nodes[row->node].label));
    }
    add_phases(facts, &draft);
    for (size_t i = 0; i < profile->threads.count; i++) {
        add_states(facts, &draft, &facts->threads.all[i]);
        add_cpus(facts, &draft, &facts->threads.all[i]);
    }
    add_spans(facts, &draft);
    return ifp_draft_finish(&draft);
}

static void add_stack(const ifp_facts *facts, ifp_draft *draft, const ifp_stack *stack)
{
    int64_t functions[IFP_MAX_FRAMES];
    unsigned count = ifp_stack_functions(facts, stack, functions);
    for (unsigned depth = 1; depth <= count; depth++) {
        ifp_draft_row(draft, depth);
        ifp_put_text(draft, "name", facts->code.functions[functions[count - depth]].label);
    }
    ifp_put_number(draft, "own_s", stack->time_s);
}

const ifp_table *ifp_make_stacks(const ifp_facts *facts)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &stacks_plan);
    for (size_t i = 0; i < facts->profile->processes.count; i++) {
        ifp_selection samples = ifp_samples_of_process(facts, i);
        if (samples.count == 0)
            continue;
        ifp_draft_row(&draft, 0);
        ifp_put_text(&draft, "name", ifp_process_name(&facts->profile->processes.rows[i]));
        ifp_stacks stacks = ifp_sum_stacks(facts, samples, true);
        for (size_t j = 0; j < stacks.count; j++)
            add_stack(facts, &draft, &stacks.rows[j]);
    }
    return ifp_draft_finish(&draft);
}
