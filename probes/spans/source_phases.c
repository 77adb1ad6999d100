/* A source's phases and latency histograms. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

/* An open phase reaches to the team's last step, `unfinished` ticks past its last pass. */
static shared_phase copy_phase(const probe_source *source, size_t index, uint64_t *unfinished)
{
    const shared_phase *shared = &shared_head_of(&source->layout)->phases[index];
    /* The counters first, so that the copy holds all that they cover. */
    uint64_t ended = shared_read(&shared->ended);
    uint64_t paused = shared_read(&shared->paused);
    uint64_t kept_passes = shared_read(&shared->kept_passes);
    uint64_t passes = shared_read(&shared->passes);
    shared_phase phase = *(const volatile shared_phase *)shared;
    phase.ended = ended;
    phase.passes = passes;
    phase.name[sizeof phase.name - 1] = '\0';
    phase.section.label[sizeof phase.section.label - 1] = '\0';
    phase.first_slot = ifp_min_size(phase.first_slot, SHARED_FIRST_SLOTS);
    phase.kept_passes = ifp_min_size(kept_passes, SHARED_FIRST_SLOTS - phase.first_slot);
    phase.end_bin = ifp_min_size(phase.end_bin, SHARED_LATENCY_BINS);
    *unfinished = 0;
    if (!ended && !paused) {
        *unfinished = shared_interval(phase.end, source->last_end);
        phase.end += *unfinished;
        phase.end_step = source->begun_steps;
    }
    return phase;
}

static void save_phase(const probe_source *source, const source_flush *flush,
                       const source_phase *phase)
{
    const shared_section *section = &phase->saved.section;
    uint64_t ticks = shared_interval(phase->saved.start + phase->saved.gaps, phase->saved.end);
    bool is_described =
        phase->saved.described_passes > 0 && phase->saved.described_passes >= phase->saved.passes;
    ifp_phase_row row = {
        .id = phase->id,
        .process = source->process,
        .name = phase->saved.name,
        .section = section->label[0] ? section->label : NULL,
        .role = ifp_role_named(phase->saved.name),
        .prompt_tokens = section->label[0] ? (int64_t)section->prompt_tokens : IFP_UNKNOWN,
        .generated_tokens = section->label[0] ? (int64_t)section->generated_tokens : IFP_UNKNOWN,
        .start_s = ifp_source_instant(flush, phase->saved.start),
        .time_s = (double)ticks * flush->tick_s,
        .gaps_s = phase->saved.gaps ? (double)phase->saved.gaps * flush->tick_s : NAN,
        .tokens = (int64_t)phase->saved.tokens,
        .passes = (int64_t)phase->saved.passes,
        .replica = source->layout.shape.replica,
        .sequences = is_described ? (int64_t)phase->saved.sequences : IFP_UNKNOWN,
        .decoded_tokens = is_described ? (int64_t)phase->saved.decoded_tokens : IFP_UNKNOWN,
        .unfinished_s = phase->unfinished ? (double)phase->unfinished * flush->tick_s : NAN,
    };
    ifp_profile_writer_put(flush->writer, IFP_ROW_PHASE, &row);
}

static void save_latencies(probe_source *source, const source_flush *flush, size_t index)
{
    source_phase *phase = &source->phases[index];
    if (flush->latency_tick_s == 0 || phase->binned_passes == phase->saved.passes)
        return;
    phase->binned_passes = phase->saved.passes;
    const uint64_t *histogram = shared_histogram_of(&source->layout, index);
    for (uint64_t bin = phase->saved.first_bin; bin < phase->saved.end_bin; bin++) {
        ifp_latency_row row = {.phase = phase->id, .passes = (int64_t)shared_read(&histogram[bin])};
        if (row.passes <= 0)
            continue;
        row.low_s = ifp_shared_latency_edge((unsigned)bin) * flush->latency_tick_s;
        row.high_s = ifp_shared_latency_edge((unsigned)bin + 1) * flush->latency_tick_s;
        if (row.high_s <= IFP_PROFILE_MAX_SECONDS)
            ifp_profile_writer_put(flush->writer, IFP_ROW_LATENCY, &row);
    }
}

static size_t count_begun(const probe_source *source)
{
    return ifp_min_size(shared_read(&shared_head_of(&source->layout)->phase_count),
                        source->layout.shape.phase_capacity);
}

uint64_t ifp_source_next_start(const probe_source *source)
{
    if (source->phase_count >= count_begun(source))
        return UINT64_MAX;
    return shared_read(&shared_head_of(&source->layout)->phases[source->phase_count].start);
}

bool ifp_source_number_phase(probe_source *source, source_flush *flush)
{
    if (source->phase_count >= count_begun(source) ||
        !ifp_array_reserve(&source->phases, &source->phase_capacity, source->phase_count + 1,
                           sizeof *source->phases))
        return false;
    source->phases[source->phase_count++] = (source_phase){.id = flush->next_phase_id++};
    return true;
}

static bool is_renamed(const probe_source *source, size_t index)
{
    const shared_phase *now = &shared_head_of(&source->layout)->phases[index];
    const shared_phase *saved = &source->phases[index].saved;
    return strncmp(now->name, saved->name, SHARED_PHASE_NAME_BYTES - 1) != 0 ||
           strncmp(now->section.label, saved->section.label, SHARED_PHASE_NAME_BYTES - 1) != 0;
}

void ifp_source_save_phases(probe_source *source, source_flush *flush)
{
    size_t begun = count_begun(source);
    while (source->phase_count < begun && ifp_source_number_phase(source, flush))
        continue;
    source->omitted[OMITTED_PHASES] =
        (omission_tally){source->phase_count, shared_interval(source->phase_count, begun)};

    for (size_t index = 0; index < source->phase_count; index++) {
        source_phase *phase = &source->phases[index];
        phase->passes_before = phase->saved.passes;
        phase->end_before = phase->has_row ? phase->saved.end : flush->anchor.ticks;
        if (!phase->saved.ended || is_renamed(source, index)) {
            uint64_t unfinished;
            shared_phase now = copy_phase(source, index, &unfinished);
            bool changed = !phase->has_row || phase->unfinished > 0 ||
                           memcmp(&now, &phase->saved, sizeof now) != 0;
            phase->unfinished = flush->final ? 0 : unfinished;
            phase->saved = now;
            phase->has_row = true;
            if (changed)
                save_phase(source, flush, phase);
        }
        save_latencies(source, flush, index);
    }
    ifp_source_save_passes(source, flush);
}
