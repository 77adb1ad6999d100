#include "graph_probe.h"

#include "probe_state.h"

#include <stdio.h>

#define PHASES_OF_A_TEST 8 /* until its first repetition has ended */

void ifp_probe_set_level(ifp_probe *probe, ifp_probe_level level, const char *note)
{
    if (!probe)
        return;
    shared_head *head = shared_head_of(&probe->layout);
    snprintf(head->level_note, sizeof head->level_note, "%s", note ? note : "");
    shared_publish(&head->level, level);
}

void ifp_probe_set_kind(ifp_probe *probe, unsigned kernel, ifp_kernel_kind kind)
{
    if (probe && kernel < probe->kernels)
        shared_head_of(&probe->layout)->kernel_kinds[kernel] = kind;
}

/* NULL once the latest phases have no rows of their own. */
static shared_head *head_unless_gathering(const ifp_probe *probe)
{
    if (!probe)
        return NULL;
    shared_head *head = shared_head_of(&probe->layout);
    return head->phase_count > probe->progress.separate_phases ? NULL : head;
}

void ifp_probe_rename_phases(ifp_probe *probe, size_t count, const char *name)
{
    shared_head *head = head_unless_gathering(probe);
    if (!head)
        return;
    for (size_t i = shared_interval(count, head->phase_count); i < head->phase_count; i++)
        snprintf(head->phases[i].name, sizeof head->phases[i].name, "%s", name);
}

void ifp_probe_label_phases(ifp_probe *probe, size_t count, const shared_section *section)
{
    shared_head *head = head_unless_gathering(probe);
    if (!head)
        return;
    for (size_t i = shared_interval(count, head->phase_count); i < head->phase_count; i++)
        head->phases[i].section = *section;
    size_t wanted = head->phase_count + PHASES_OF_A_TEST;
    if (wanted > probe->progress.separate_phases &&
        wanted <= probe->layout.shape.phase_capacity / 2)
        probe->progress.separate_phases = wanted;
}

void ifp_probe_mix_waits(ifp_probe *probe)
{
    if (probe && probe->progress.phase)
        probe->progress.phase->mixes_waits = 1;
}

void ifp_probe_describe_pass(ifp_probe *probe, uint32_t sequences, uint32_t decoded_tokens)
{
    if (!probe)
        return;
    probe->progress.pass_sequences = sequences;
    probe->progress.pass_decoded_tokens = decoded_tokens;
}

uint32_t ifp_probe_add_operator(ifp_probe *probe, const shared_operator *description)
{
    if (!probe)
        return SHARED_NONE;
    shared_head *head = shared_head_of(&probe->layout);
    uint64_t number = head->operator_count;
    if (number == probe->layout.operator_capacity) {
        head->dropped_operators++;
        return SHARED_NONE;
    }
    shared_operators_of(&probe->layout)[number] = *description;
    shared_publish(&head->operator_count, number + 1);
    return (uint32_t)number;
}

/* The span comes first, as it may bring the lane to a new phase. */
void ifp_probe_operator_span(ifp_probe *probe, unsigned member, uint32_t number,
                             const ifp_span *span)
{
    if (!probe || member >= probe->threads)
        return;
    ifp_probe_span(probe, member, span);
    uint32_t phase = shared_lane_of(&probe->layout, member)->route.phase;
    if (number == SHARED_NONE || phase == SHARED_NONE)
        return;
    shared_operator_sums *sums = shared_operator_sums_of(&probe->layout, phase, member) + number;
    __builtin_prefetch(sums + 2, 1); /* operators are numbered in the order in which they run */
    sums->calls++;
    sums->time += shared_interval(span->start, span->end);
    sums->wait += shared_interval(span->arrival, span->end);
    sums->bytes += span->bytes;
    sums->ops += span->ops;
}
