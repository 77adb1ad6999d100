/* Joins the replicas' phases into the job's, which is what all other analyzers then describe. */
#include "facts/sources/sources.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const ifp_phase_facts *phase;
    size_t turn; /* how many such phases its replica had before */
} member;

/* With a shared prompt, the other replicas fill their caches while the first one's prefill runs. */
static int64_t role_of(const ifp_phase_facts *phase)
{
    bool repeats =
        phase->row->replica > 0 && phase->tokens > 0 && phase->row->role == IFP_PHASE_FILL;
    return repeats ? IFP_PHASE_PREFILL : phase->row->role;
}

static int compare_kinds(const ifp_phase_facts *a, const ifp_phase_facts *b)
{
    int order = strcmp(ifp_text_or(a->row->section, ""), ifp_text_or(b->row->section, ""));
    order = order ? order : ifp_compare_integers(role_of(a), role_of(b));
    return order || role_of(a) > IFP_PHASE_OTHER ? order : strcmp(a->name, b->name);
}

/* What a process does outside its replicas counts as one more of them. */
static int64_t lane_of(const ifp_phase_facts *phase)
{
    return phase->row->replica >= 0 ? phase->row->replica : -1 - phase->row->process;
}

static int by_kind_turn_and_lane(const void *left, const void *right)
{
    const member *a = left, *b = right;
    int order = compare_kinds(a->phase, b->phase);
    if (order == 0)
        order = ifp_compare((double)a->turn, (double)b->turn);
    if (order == 0)
        order = ifp_compare((double)lane_of(a->phase), (double)lane_of(b->phase));
    return order ? order : ifp_compare_integers(a->phase->row->id, b->phase->row->id);
}

static void add_mean(ifp_steps *sum, ifp_steps steps, double weight)
{
    steps.work_s *= weight;
    steps.wait_s *= weight;
    steps.longest_s *= weight;
    steps.gpu_s *= weight;
    ifp_steps_add(sum, &steps);
}

static void join_kernel(ifp_builder *builder, ifp_phase_facts *whole, const ifp_kernel_facts *own,
                        double weight, bool with_layers)
{
    ifp_kernel_facts *kernel =
        ifp_kernel_named(builder, whole, (ifp_kernel_facts){own->name, own->kind, .serial = true});
    if (!kernel)
        return;
    kernel->serial &= own->serial;
    add_mean(&kernel->steps, own->steps, weight);
    size_t place = 0;
    for (size_t i = 0; with_layers && i < own->layer_count; i++) {
        ifp_layer_facts layer = {.layer = own->layers[i].layer};
        while (place < kernel->layer_count && kernel->layers[place].layer < layer.layer)
            place++;
        if (place == kernel->layer_count || kernel->layers[place].layer != layer.layer) {
            if (!ifp_build_append(builder, &kernel->layers, &kernel->layer_count, &layer,
                                  sizeof layer))
                return;
            memmove(&kernel->layers[place + 1], &kernel->layers[place],
                    (kernel->layer_count - 1 - place) * sizeof layer);
            kernel->layers[place] = layer;
        }
        add_mean(&kernel->layers[place].steps, own->layers[i].steps, weight);
    }
}

static double *field_at(ifp_steps *steps, size_t offset)
{
    return (double *)(void *)((char *)steps + offset);
}

/* The layers that are known stand for those of the replicas whose layers a merge summed. */
static void scale_layers(ifp_builder *builder, ifp_kernel_facts *kernel)
{
    static const size_t fields[] = {offsetof(ifp_steps, calls),  offsetof(ifp_steps, work_s),
                                    offsetof(ifp_steps, wait_s), offsetof(ifp_steps, longest_s),
                                    offsetof(ifp_steps, gpu_s),  offsetof(ifp_steps, bytes),
                                    offsetof(ifp_steps, ops)};
    ifp_layer_facts all = {IFP_UNKNOWN, kernel->steps};
    if (kernel->layer_count == 0)
        ifp_build_append(builder, &kernel->layers, &kernel->layer_count, &all, sizeof all);
    ifp_steps known = {0};
    for (size_t i = 0; i < kernel->layer_count; i++)
        ifp_steps_add(&known, &kernel->layers[i].steps);
    for (const size_t *field = fields; field < fields + IFP_COUNT(fields); field++) {
        double total = *field_at(&all.steps, *field), sum = *field_at(&known, *field);
        for (size_t i = 0; total != sum && i < kernel->layer_count; i++)
            *field_at(&kernel->layers[i].steps, *field) *= ifp_quotient(total, sum);
    }
}

static void add_part(const ifp_facts *facts, ifp_phase_facts *whole, const ifp_phase_facts *part,
                     double weight)
{
    ifp_builder *builder = facts->builder;
    bool with_layers =
        !facts->phases.layers_summed || !facts->phases.layers_summed[part->process->id];
    whole->busy_s += weight * part->time_s;
    whole->covered_s += weight * part->covered_s;
    if (part->team > 0)
        whole->balance.busiest_s += weight * part->balance.busiest_s;
    if (strcmp(part->name, whole->name) == 0)
        whole->tokens += part->tokens;
    whole->passes += part->passes;
    whole->cut_passes += part->cut_passes;
    whole->spin_s += part->spin_s;
    add_mean(&whole->all, part->all, weight);
    add_mean(&whole->parallel, part->parallel, weight);
    for (size_t i = 0; i < part->kernel_count; i++)
        join_kernel(builder, whole, &part->kernels[i], weight, with_layers);
    ifp_select_also(builder, &whole->pass_rows, part->pass_rows);
    ifp_select_also(builder, &whole->latency_rows, part->latency_rows);
}

/* So that rates are the job's, and not what the replicas would reach if none of them idled. */
static void spread_idle_time(ifp_phase_facts *whole)
{
    double share = fmax(0, ifp_quotient(whole->time_s, whole->busy_s) - 1);
    whole->all.idle_s = share * ifp_steps_time(&whole->all);
    for (ifp_kernel_facts *kernel = whole->kernels; kernel < whole->kernels + whole->kernel_count;
         kernel++) {
        kernel->steps.idle_s = share * ifp_steps_time(&kernel->steps);
        for (size_t i = 0; i < kernel->layer_count; i++)
            kernel->layers[i].steps.idle_s = share * ifp_steps_time(&kernel->layers[i].steps);
    }
}

/* From the first start to the last end, among the replicas whose clocks are known to agree. */
static double job_time(const ifp_facts *facts, const ifp_phase_facts *whole, bool of_ended_passes)
{
    const ifp_profile *profile = facts->profile;
    bool aligned = true;
    for (size_t i = 0; i < profile->ranks.count; i++)
        aligned &= ifp_same_text(profile->ranks.rows[i].clock, "measured");
    double time_s = NAN, start_s = NAN, end_s = NAN;
    for (size_t i = 0; i < whole->part_count; i++) {
        const ifp_phase_facts *part = whole->parts[i];
        if (i > 0 && !aligned && part->process->node != whole->parts[i - 1]->process->node)
            start_s = end_s = NAN;
        start_s = fmin(start_s, part->row->start_s);
        double own_s = of_ended_passes ? ifp_phase_token_time_s(part) : part->time_s;
        end_s = fmax(end_s, part->row->start_s + own_s);
        time_s = fmax(time_s, fmax(own_s, ifp_between(start_s, end_s)));
    }
    return time_s;
}

/** `node` may be IFP_UNKNOWN, for all. Replicas without work are left out if any had some. */
static ifp_phase_facts join(const ifp_facts *facts, const member *members, size_t count,
                            int64_t node)
{
    ifp_builder *builder = facts->builder;
    ifp_phase_row *row = ifp_build_array(builder, 1, sizeof *row);
    ifp_phase_facts whole = {.row = row};
    bool has_tokens = false;
    for (size_t i = 0; i < count; i++)
        has_tokens |= members[i].phase->tokens > 0;
    double start_s = NAN;
    for (size_t i = 0; i < count; i++) {
        const ifp_phase_facts *part = members[i].phase;
        if ((has_tokens && !(part->tokens > 0)) || (node >= 0 && part->process->node != node))
            continue;
        ifp_build_append(builder, &whole.parts, &whole.part_count, &part, sizeof part);
        whole.team += part->team;
        start_s = fmin(start_s, part->row->start_s);
    }
    if (builder->status != IFP_OK || !whole.parts)
        return *members->phase;
    *row = *whole.parts[0]->row;
    row->start_s = start_s;
    whole.time_s = job_time(facts, &whole, false);
    row->unfinished_s = whole.time_s - job_time(facts, &whole, true);
    whole.process = whole.parts[0]->process;
    whole.end_s = start_s + whole.time_s;
    whole.label = whole.name = whole.parts[0]->name;
    whole.why_no_kernels = whole.parts[0]->why_no_kernels;
    for (size_t i = 0; i < whole.part_count; i++)
        add_part(facts, &whole, whole.parts[i],
                 whole.team > 0 ? (double)whole.parts[i]->team / (double)whole.team
                                : 1 / (double)whole.part_count);
    for (size_t i = 0; facts->phases.layers_summed && i < whole.kernel_count; i++)
        scale_layers(builder, &whole.kernels[i]);
    ifp_finish_phase(facts, &whole);
    if (whole.kernel_count > 0)
        spread_idle_time(&whole);
    return whole;
}

static ifp_phase_facts join_all(const ifp_facts *facts, const member *members, size_t count)
{
    ifp_phase_facts whole = join(facts, members, count, IFP_UNKNOWN);
    bool spans_nodes = false;
    for (size_t i = 0; i < whole.part_count; i++)
        spans_nodes |= whole.parts[i]->process->node != whole.process->node;
    if (spans_nodes && (whole.on_node = ifp_build_array(facts->builder, 1, sizeof whole)))
        *whole.on_node = join(facts, members, count, whole.process->node);
    return whole;
}

static int by_start(const void *left, const void *right)
{
    const ifp_phase_row *a = ((const ifp_phase_facts *)left)->row;
    const ifp_phase_row *b = ((const ifp_phase_facts *)right)->row;
    int order = ifp_compare(a->start_s, b->start_s);
    return order ? order : ifp_compare_integers(a->id, b->id);
}

bool ifp_has_replicas(const ifp_profile *profile)
{
    for (size_t i = 0; i < profile->phases.count; i++)
        if (profile->phases.rows[i].replica > 0 || ifp_phase_is_idle(&profile->phases.rows[i]))
            return true;
    return false;
}

static void find_summed_layers(ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    for (size_t i = 0; i < profile->omissions.count; i++) {
        const ifp_omission_row *row = &profile->omissions.rows[i];
        if (!ifp_same_text(row->subject, "layers"))
            continue;
        if (!facts->phases.layers_summed)
            facts->phases.layers_summed =
                ifp_build_array(facts->builder, profile->processes.count, sizeof(bool));
        if (facts->phases.layers_summed)
            facts->phases.layers_summed[row->process] = true;
    }
}

void ifp_join_replicas(ifp_facts *facts, ifp_phase_facts *const *own)
{
    find_summed_layers(facts);
    ifp_run_phases *phases = &facts->phases;
    member *members =
        ifp_build_array(facts->builder, facts->profile->phases.count, sizeof *members);
    if (!members)
        return;
    size_t count = 0;
    for (size_t i = 0; i < facts->profile->phases.count; i++)
        if (!ifp_phase_is_idle(own[i]->row))
            members[count++].phase = own[i];
    qsort(members, count, sizeof *members, by_kind_turn_and_lane);
    for (size_t i = 1; i < count; i++)
        if (compare_kinds(members[i - 1].phase, members[i].phase) == 0 &&
            lane_of(members[i - 1].phase) == lane_of(members[i].phase))
            members[i].turn = members[i - 1].turn + 1;
    qsort(members, count, sizeof *members, by_kind_turn_and_lane);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].turn == members[first].turn &&
               compare_kinds(members[first].phase, members[end].phase) == 0)
            end++;
        phases->all[phases->count++] = join_all(facts, members + first, end - first);
    }
    qsort(phases->all, phases->count, sizeof *phases->all, by_start);
}
