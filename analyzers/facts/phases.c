/* What all phases share, their labels, and the choice of those to describe. */
#include "facts/batches.h"
#include "facts/sources/sources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define EDGE_S 0.001

void ifp_steps_add(ifp_steps *sum, const ifp_steps *steps)
{
    sum->calls += steps->calls;
    sum->work_s += steps->work_s;
    sum->wait_s += steps->wait_s;
    sum->longest_s += steps->longest_s;
    sum->gpu_s += steps->gpu_s;
    sum->bytes += steps->bytes;
    sum->ops += steps->ops;
    sum->idle_s += steps->idle_s;
    sum->why_no_waits = ifp_text_or(sum->why_no_waits, steps->why_no_waits);
}

ifp_phase_unit ifp_phase_unit_of(const ifp_phase_facts *phase)
{
    if (phase->passes > 0)
        return (ifp_phase_unit){(phase->passes + phase->cut_passes) / (double)phase->part_count,
                                phase->passes == phase->tokens ? "token" : "pass"};
    return (ifp_phase_unit){1, "phase"};
}

bool ifp_phase_prepares(const ifp_phase_facts *phase)
{
    return phase->row->section &&
           (phase->row->role == IFP_PHASE_WARM_UP || phase->row->role == IFP_PHASE_FILL);
}

double ifp_phase_token_time_s(const ifp_phase_facts *phase)
{
    return phase->time_s - fmin(phase->time_s, fmax(0, phase->row->unfinished_s));
}

ifp_kernel_facts *ifp_kernel_named(ifp_builder *builder, ifp_phase_facts *phase,
                                   ifp_kernel_facts added)
{
    for (size_t i = 0; i < phase->kernel_count; i++)
        if (strcmp(phase->kernels[i].name, added.name) == 0)
            return &phase->kernels[i];
    if (!ifp_build_append(builder, &phase->kernels, &phase->kernel_count, &added, sizeof added))
        return NULL;
    return &phase->kernels[phase->kernel_count - 1];
}

static int longest_first(const void *left, const void *right)
{
    const ifp_kernel_facts *a = left, *b = right;
    int order = ifp_compare(ifp_steps_time(&b->steps), ifp_steps_time(&a->steps));
    return order ? order : strcmp(a->name, b->name);
}

void ifp_sort_kernels(ifp_phase_facts *phase)
{
    if (phase->kernel_count > 0)
        qsort(phase->kernels, phase->kernel_count, sizeof *phase->kernels, longest_first);
}

ifp_phase_facts *ifp_new_phase(ifp_facts *facts, ifp_phase_source source, ifp_phase_row row,
                               bool listed)
{
    struct {
        ifp_phase_row row;
        const ifp_phase_facts *self;
    } *kept = ifp_build_array(facts->builder, 1, sizeof *kept);
    ifp_phase_facts *phase = listed ? &facts->phases.all[facts->phases.count++]
                                    : ifp_build_array(facts->builder, 1, sizeof *phase);
    if (!kept || !phase)
        return NULL;
    kept->row = row;
    kept->self = phase;
    *phase = (ifp_phase_facts){
        .source = source,
        .row = &kept->row,
        .process = row.process >= 0 ? &facts->profile->processes.rows[row.process] : NULL,
        .name = ifp_text_or(row.name, "unnamed"),
        .time_s = ifp_known(row.time_s),
        .end_s = row.start_s + ifp_known(row.time_s) + fmax(0, row.gaps_s),
        .busy_s = ifp_known(row.time_s),
        .parts = &kept->self,
        .part_count = 1,
        .tokens = ifp_known((double)row.tokens),
        .passes = ifp_known((double)row.passes),
    };
    phase->label = phase->name;
    return phase;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(ifp_phase_facts *const *)left)->name,
                  (*(ifp_phase_facts *const *)right)->name);
}

/* bench -pg repeats its two phases within one row. */
static bool repeats(const ifp_phase_facts *earlier, const ifp_phase_facts *phase)
{
    return earlier->row->section && phase->row->section &&
           strcmp(earlier->row->section, phase->row->section) == 0 &&
           strcmp(earlier->name, phase->name) == 0;
}

static void label_phases(ifp_facts *facts)
{
    size_t count = facts->phases.recorded;
    ifp_phase_facts **sorted = ifp_build_array(facts->builder, count, sizeof *sorted);
    if (!sorted)
        return;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &facts->phases.all[i];
    qsort(sorted, count, sizeof *sorted, by_name);
    for (size_t i = 0; i < count; i++) {
        ifp_phase_facts *phase = sorted[i];
        bool repeated = (i > 0 && by_name(&sorted[i - 1], &sorted[i]) == 0) ||
                        (i + 1 < count && by_name(&sorted[i], &sorted[i + 1]) == 0);
        if (phase->row->section) {
            phase->label =
                ifp_build_text(facts->builder, "%s (%s)", phase->name, phase->row->section);
            facts->phases.has_sections = true;
            facts->phases.has_repeats |=
                phase - facts->phases.all >= 2 && repeats(phase - 2, phase);
        } else if (repeated) {
            phase->label =
                ifp_phase_gathers(phase->row)
                    ? ifp_build_text(facts->builder, "%s (all later ones)", phase->name)
                    : ifp_build_text(facts->builder, "%s #%" PRId64, phase->name, phase->row->id);
            facts->phases.has_repeats = true;
        }
        if (phase->on_node)
            phase->on_node->label = ifp_build_text(facts->builder, "%s on %s", phase->label,
                                                   facts->nodes[phase->process->node].label);
    }
}

static const ifp_phase_facts *longer(const ifp_phase_facts *best, const ifp_phase_facts *phase)
{
    return !best || ifp_compare(phase->time_s, best->time_s) > 0 ? phase : best;
}

static int by_time_per_token(const void *left, const void *right)
{
    const ifp_phase_facts *a = *(ifp_phase_facts *const *)left,
                          *b = *(ifp_phase_facts *const *)right;
    return ifp_compare(a->time_s / a->tokens, b->time_s / b->tokens);
}

/* The longest of a row's repetitions is its slowest, and would misstate the row. */
static const ifp_phase_facts *median_repetition(ifp_facts *facts, const ifp_phase_facts *phase)
{
    if (!phase)
        return NULL;
    size_t first = (size_t)(phase - facts->phases.all), end = first + 2, count = 0;
    while (first >= 2 && repeats(&facts->phases.all[first - 2], phase))
        first -= 2;
    while (end < facts->phases.recorded && repeats(phase, &facts->phases.all[end]))
        end += 2;
    ifp_phase_facts **sorted = ifp_build_array(facts->builder, (end - first) / 2, sizeof *sorted);
    for (size_t i = first; sorted && i < end; i += 2)
        if (facts->phases.all[i].tokens > 0)
            sorted[count++] = &facts->phases.all[i];
    if (count < 2)
        return phase;
    qsort(sorted, count, sizeof *sorted, by_time_per_token);
    ifp_phase_facts *median = sorted[count / 2];
    median->label = ifp_build_text(facts->builder, "%s (%s, median of %zu)", median->name,
                                   median->row->section, count);
    return median;
}

static bool is_one_prefill(const ifp_phase_facts *phase)
{
    return phase->row->role == IFP_PHASE_PREFILL && !ifp_phase_gathers(phase->row);
}

/* The next of its process; NULL if there is none. */
static const ifp_phase_facts *next_phase(const ifp_facts *facts, const ifp_phase_facts *phase)
{
    for (size_t i = (size_t)(phase - facts->phases.all) + 1; i < facts->phases.recorded; i++)
        if (facts->phases.all[i].process == phase->process)
            return &facts->phases.all[i];
    return NULL;
}

/* Whether it touches an edge of a window, so that part of it may lie outside. */
static bool may_be_cut(const ifp_run_row *run, const ifp_phase_facts *phase)
{
    double to_s = ifp_run_start_s(run) + run->wall_s;
    return ifp_run_is_window(run) && (phase->row->start_s <= run->from_s ||
                                      (to_s < run->whole_s && phase->end_s >= to_s - EDGE_S));
}

/* A benchmark repeats its prompt, and samples nothing. Another program may be scoring a text, or
 * serving several requests at once, unless one sequence is seen to go on from there. */
static bool is_one_prompt(const ifp_facts *facts, const ifp_phase_facts *prefill)
{
    if (!prefill || prefill->row->section || may_be_cut(&facts->profile->run, prefill))
        return false;
    const ifp_phase_facts *next = next_phase(facts, prefill);
    return !ifp_is_hooked(facts->profile) ||
           (next && next->row->role == IFP_PHASE_DECODE && next->tokens == next->passes);
}

static double time_to_first_token(const ifp_facts *facts)
{
    const ifp_run_row *run = &facts->profile->run;
    const ifp_phase_facts *prompt = facts->phases.prompt;
    if (!prompt || ifp_run_setting_is(facts, "engine", "max_tokens", "0"))
        return NAN;
    bool ended = (run->complete > 0 && run->exit_code == 0) || next_phase(facts, prompt);
    return ended ? prompt->time_s : NAN;
}

/* The sum of a server's later decodes goes with the sum of their prefills, not with a single one.
 */
static const ifp_phase_facts *prefill_beside_decode(const ifp_run_phases *phases)
{
    const ifp_phase_facts *decode = phases->decode, *gathered = NULL;
    for (size_t i = 0; decode && ifp_phase_gathers(decode->row) && i < phases->recorded; i++) {
        const ifp_phase_facts *phase = &phases->all[i];
        if (phase->process == decode->process && phase->row->role == IFP_PHASE_PREFILL &&
            ifp_phase_gathers(phase->row))
            gathered = longer(gathered, phase);
    }
    return gathered ? gathered : phases->prefill;
}

void ifp_choose_phases(ifp_facts *facts)
{
    label_phases(facts);
    ifp_run_phases *phases = &facts->phases;
    const ifp_phase_facts *with_tokens = NULL, *with_kernels = NULL;
    for (size_t i = 0; i < phases->recorded; i++) {
        const ifp_phase_facts *phase = &phases->all[i];
        if (phase->kernel_count > 0)
            with_kernels = longer(with_kernels, phase);
        if (!(phase->tokens > 0) || ifp_precedes_load(facts->profile, phase))
            continue;
        with_tokens = longer(with_tokens, phase);
        if (phase->row->role == IFP_PHASE_DECODE)
            phases->decode = longer(phases->decode, phase);
        if (is_one_prefill(phase))
            phases->prefill = longer(phases->prefill, phase);
    }
    /* Of several prefills, the one that led to this decode. */
    for (const ifp_phase_facts *phase = phases->all; phases->decode && phase < phases->decode;
         phase++)
        if (phase->process == phases->decode->process && phase->tokens > 0 && is_one_prefill(phase))
            phases->prefill = phase;
    phases->contexts_overlap = ifp_contexts_overlap(facts->profile);
    if (phases->contexts_overlap)
        phases->decode = phases->prefill = NULL; /* what the program printed takes their place */
    phases->decode = median_repetition(facts, phases->decode);
    phases->prefill = median_repetition(facts, phases->prefill);
    bool has_requests = facts->profile->requests.count > 0; /* each with its own first token */
    phases->prompt =
        !has_requests && is_one_prompt(facts, phases->prefill) ? phases->prefill : NULL;
    phases->prefill = prefill_beside_decode(phases);
    phases->focus = phases->decode ? phases->decode : with_tokens ? with_tokens : with_kernels;
    phases->main = with_tokens ? phases->focus : NULL;
    phases->first_token_s = time_to_first_token(facts);
}
