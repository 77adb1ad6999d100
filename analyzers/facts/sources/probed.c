/* The phases that probes or marks recorded, with their kernel rows summed over the team. */
#include "facts/sources/sources.h"

#include <stdlib.h>
#include <string.h>

#define WHY_NO_BARRIERS "The program marked its kernels itself, and those show no barriers."
#define WHY_NO_TEAM "A GPU did the work, driven by one host thread: there is no team to judge."
#define WHY_NO_COMPARISON                                                                          \
    "The kernels took no time, or the probes could not compare the threads step by step."

ifp_kernel_kind ifp_kind_of(const ifp_profile *profile, int64_t phase, const char *kernel)
{
    const ifp_kernel_kind_row *row =
        ifp_kernel_kind_row_of(profile, profile->phases.rows[phase].process, kernel);
    return row ? (ifp_kernel_kind){row->family, row->arithmetic, row->device}
               : (ifp_kernel_kind){0};
}

static const char *kernel_name(const ifp_kernel_row *row)
{
    return ifp_text_or(row->kernel, "unnamed");
}

static int compare_rows(const ifp_kernel_row *a, const ifp_kernel_row *b)
{
    int order = a->kernel == b->kernel ? 0 : strcmp(kernel_name(a), kernel_name(b));
    return order ? order : ifp_compare_integers(a->layer, b->layer);
}

static int by_kernel_and_layer(const void *left, const void *right, void *context)
{
    const ifp_kernel_row *rows = ((const ifp_facts *)context)->profile->kernels.rows;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = compare_rows(&rows[a], &rows[b]);
    return order ? order : (a > b) - (a < b);
}

/** What a thread did in the last phase that it took part in. */
typedef struct {
    const ifp_phase_facts *phase;
    double work_s;
} thread_total;

static void count_team(const ifp_facts *facts, ifp_phase_facts *phase, ifp_selection rows,
                       thread_total *totals)
{
    bool hooked = ifp_is_hooked(facts->profile); /* then only samples tell the spin */
    phase->spin_s = hooked && ifp_phase_gathers(phase->row) ? NAN : 0;
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_kernel_row *row = &facts->profile->kernels.rows[rows.rows[i]];
        thread_total *total = &totals[row->thread];
        if (total->phase != phase) {
            *total = (thread_total){.phase = phase};
            phase->team++;
            const ifp_thread_facts *thread = &facts->threads.all[row->thread];
            if (hooked)
                phase->spin_s +=
                    ifp_states_within(facts, thread, phase->row->start_s, phase->end_s).spin_s;
        }
        total->work_s += ifp_known(row->work_s);
        phase->spin_s += hooked ? 0 : ifp_known(row->spin_s);
        phase->balance.busiest_s = fmax(phase->balance.busiest_s, total->work_s);
    }
}

/* With -t and -tb apart, some of a phase's passes may have had fewer threads. Those that slept
 * through them have no time in the rows, and did not wait for anyone. */
static double mean_present(const ifp_facts *facts, ifp_selection rows, size_t first)
{
    const ifp_kernel_row *all = facts->profile->kernels.rows;
    double sum_s = 0, most_s = 0;
    size_t count = 0;
    bool even = true;
    for (size_t i = first;
         i < rows.count && compare_rows(&all[rows.rows[first]], &all[rows.rows[i]]) == 0; i++) {
        const ifp_kernel_row *row = &all[rows.rows[i]];
        double time_s = ifp_known(row->work_s) + ifp_known(row->wait_s);
        sum_s += time_s;
        most_s = fmax(most_s, time_s);
        even &= row->calls == all[rows.rows[first]].calls;
        count++;
    }
    return even || !(most_s > 0) ? (double)count : sum_s / most_s;
}

/** Sums the rows from *next on that have the same kernel and layer, and moves *next past them. */
static ifp_steps sum_team(const ifp_facts *facts, double team, ifp_selection rows, size_t *next)
{
    const ifp_kernel_row *all = facts->profile->kernels.rows, *first = &all[rows.rows[*next]];
    ifp_steps steps = {.calls = NAN,
                       .why_no_waits = ifp_kernel_is_marked(first) ? WHY_NO_BARRIERS : NULL};
    for (; *next < rows.count && compare_rows(first, &all[rows.rows[*next]]) == 0; ++*next) {
        const ifp_kernel_row *row = &all[rows.rows[*next]];
        steps.calls = fmax(steps.calls, ifp_known((double)row->calls));
        steps.work_s += ifp_known(row->work_s) / team;
        steps.wait_s += ifp_known(row->wait_s) / team;
        steps.longest_s += ifp_known(row->longest_s);
        steps.bytes += ifp_known((double)row->bytes);
        steps.ops += ifp_known((double)row->ops);
    }
    /* It can be out of bounds when the program died in the middle of a step. */
    steps.longest_s = ifp_clamp(steps.longest_s, steps.work_s, ifp_steps_time(&steps));
    return steps;
}

/* Of the kernel whose rows start at `first`. Not every thread need take part in a marked one. */
static size_t count_runners(const ifp_facts *facts, ifp_selection rows, size_t first,
                            size_t *seen_in)
{
    const ifp_kernel_row *all = facts->profile->kernels.rows;
    size_t runners = 0;
    size_t stamp = rows.rows[first] + 1;
    for (size_t i = first; i < rows.count; i++) {
        const ifp_kernel_row *row = &all[rows.rows[i]];
        if (strcmp(kernel_name(row), kernel_name(&all[rows.rows[first]])) != 0)
            break;
        runners += seen_in[row->thread] != stamp;
        seen_in[row->thread] = stamp;
    }
    return runners;
}

/** `seen_in` is scratch, with a value for each thread. */
static void sum_kernels(ifp_facts *facts, ifp_phase_facts *phase, ifp_selection rows,
                        size_t *seen_in, bool two_sizes)
{
    if (rows.count == 0)
        return;
    qsort_r(rows.rows, rows.count, sizeof *rows.rows, by_kernel_and_layer, facts);
    ifp_kernel_facts *kernel = NULL;
    size_t runners = phase->team;
    for (size_t next = 0; next < rows.count;) {
        const ifp_kernel_row *row = &facts->profile->kernels.rows[rows.rows[next]];
        if (!kernel || strcmp(kernel->name, kernel_name(row)) != 0) {
            ifp_kernel_facts added = {.name = kernel_name(row),
                                      .kind = ifp_kind_of(facts->profile, row->phase, row->kernel),
                                      .serial = true};
            if (!(kernel = ifp_kernel_named(facts->builder, phase, added)))
                return;
            runners =
                ifp_kernel_is_marked(row) ? count_runners(facts, rows, next, seen_in) : phase->team;
        }
        double team = two_sizes ? mean_present(facts, rows, next) : (double)runners;
        ifp_layer_facts layer = {row->layer, sum_team(facts, team, rows, &next)};
        if (kernel->kind.device == IFP_DEVICE_GPU)
            layer.steps.gpu_s = layer.steps.work_s;
        ifp_build_append(facts->builder, &kernel->layers, &kernel->layer_count, &layer,
                         sizeof layer);
        ifp_steps_add(&kernel->steps, &layer.steps);
        ifp_steps_add(&phase->all, &layer.steps);
        if (row->serial != 1) {
            kernel->serial = false;
            ifp_steps_add(&phase->parallel, &layer.steps);
        }
    }
}

/* A process may run models of several types. A kernel's arithmetic in this phase is that of most of
 * its operators' operations. */
static void take_arithmetic(const ifp_facts *facts, ifp_kernel_facts *kernel,
                            ifp_selection operators)
{
    double int8_ops = 0, float_ops = 0;
    for (size_t i = 0; i < operators.count; i++) {
        const ifp_operator_row *row = &facts->profile->operators.rows[operators.rows[i]];
        if (row->ops <= 0 || !ifp_same_text(row->kernel, kernel->name))
            continue;
        int8_ops += row->arithmetic == IFP_ARITHMETIC_INT8 ? (double)row->ops : 0;
        float_ops += row->arithmetic == IFP_ARITHMETIC_FLOAT ? (double)row->ops : 0;
    }
    if (int8_ops + float_ops > 0)
        kernel->kind.arithmetic = int8_ops > float_ops ? IFP_ARITHMETIC_INT8 : IFP_ARITHMETIC_FLOAT;
}

/* The others pass a phase's first and last barriers a little earlier or later than member 0. */
static double covered_time(const ifp_facts *facts, const ifp_phase_facts *phase, ifp_selection rows)
{
    double lead_s = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_kernel_row *row = &facts->profile->kernels.rows[rows.rows[i]];
        const ifp_worker_row *worker = facts->threads.all[row->thread].worker;
        if (worker && worker->member == 0)
            lead_s += ifp_known(row->work_s) + ifp_known(row->wait_s);
    }
    if (phase->all.why_no_waits) /* different threads may have been in different kernels at once */
        return phase->balance.busiest_s;
    return lead_s > 0 ? lead_s : ifp_steps_time(&phase->all);
}

static ifp_balance balance_of(const ifp_phase_facts *phase)
{
    const ifp_steps *all = &phase->all, *parallel = &phase->parallel;
    const char *why =
        ifp_text_or(phase->why_no_kernels, phase->gpus ? WHY_NO_TEAM : all->why_no_waits);
    if (why)
        return (ifp_balance){NAN, NAN, NAN, NAN, NAN, NAN, NAN, why};
    return (ifp_balance){
        .total_s = ifp_steps_time(all),
        .work_s = all->work_s,
        .longest_s = all->longest_s,
        .busiest_s = phase->balance.busiest_s,
        .serial_s = ifp_between(parallel->wait_s, all->wait_s),
        .imbalance_s = ifp_between(parallel->work_s, parallel->longest_s),
        .barrier_s = ifp_between(parallel->longest_s, ifp_steps_time(parallel)),
        .why_unknown = WHY_NO_COMPARISON,
    };
}

void ifp_finish_phase(const ifp_facts *facts, ifp_phase_facts *phase)
{
    phase->gpus = ifp_gather_gpus(facts, phase);
    phase->tokens_per_s = ifp_quotient(phase->tokens, ifp_phase_token_time_s(phase));
    phase->cpu_s = phase->useful_s = NAN;
    phase->why_no_work = phase->why_no_kernels = phase->team > 0 ? NULL : phase->why_no_kernels;
    phase->balance = balance_of(phase);
    ifp_sort_kernels(phase);
}

/* A window counts the passes that end in it, but spreads a long one's tokens over its time. */
static double count_cut_passes(const ifp_profile *profile, const ifp_phase_facts *phase)
{
    if (!ifp_run_is_window(&profile->run) && !(phase->row->unfinished_s > 0))
        return 0;
    double ended_tokens = 0;
    for (size_t i = 0; i < phase->pass_rows.count; i++)
        ended_tokens += (double)profile->passes.rows[phase->pass_rows.rows[i]].tokens;
    double share = phase->tokens_per_s * phase->time_s / ended_tokens;
    bool has_all = (double)phase->pass_rows.count == phase->passes;
    return has_all && share > 0 && isfinite(share) ? phase->passes * (share - 1) : 0;
}

void ifp_read_probed_phases(ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    size_t count = profile->phases.count, most_sampled = 2;
    facts->phases.all = ifp_build_array(builder, count + most_sampled + profile->speeds.count,
                                        sizeof *facts->phases.all);
    ifp_phase_facts **own = ifp_build_array(builder, count, sizeof *own);
    thread_total *totals = ifp_build_array(builder, profile->threads.count, sizeof *totals);
    size_t *seen_in = ifp_build_array(builder, profile->threads.count, sizeof *seen_in);
    ifp_selection *kernels = IFP_GROUP(builder, profile->kernels, ifp_kernel_row, phase, count);
    ifp_selection *passes = IFP_GROUP(builder, profile->passes, ifp_pass_row, phase, count);
    ifp_selection *bins = IFP_GROUP(builder, profile->latencies, ifp_latency_row, phase, count);
    ifp_selection *operators =
        IFP_GROUP(builder, profile->operators, ifp_operator_row, phase, count);
    if (builder->status != IFP_OK)
        return;

    bool two_sizes = ifp_run_setting(facts, "engine", "threads_batch") != NULL;
    bool joins = ifp_has_replicas(profile);
    const char *why_no_kernels = ifp_why_no_kernels(facts);
    for (size_t i = 0; i < count; i++) {
        ifp_phase_facts *phase =
            ifp_new_phase(facts, IFP_FROM_PROBES, profile->phases.rows[i], !joins);
        if (!phase)
            return;
        phase->threads = facts->threads.of_process[phase->row->process];
        phase->pass_rows = passes[i];
        phase->latency_rows = bins[i];
        phase->why_no_kernels = why_no_kernels;
        count_team(facts, phase, kernels[i], totals);
        sum_kernels(facts, phase, kernels[i], seen_in, two_sizes);
        for (size_t k = 0; k < phase->kernel_count; k++)
            take_arithmetic(facts, &phase->kernels[k], operators[i]);
        phase->covered_s = covered_time(facts, phase, kernels[i]);
        ifp_finish_phase(facts, phase);
        phase->cut_passes = count_cut_passes(profile, phase);
        own[i] = phase;
    }
    if (joins)
        ifp_join_replicas(facts, own);
    facts->phases.recorded = facts->phases.count;
}
