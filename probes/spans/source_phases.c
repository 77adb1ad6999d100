/* A source's phases, passes and latency histograms. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

static shared_phase copy_phase(const probe_source *source, size_t index)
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
    if (!ended && !paused) {
        phase.end = ifp_max_size(phase.end, source->last_end);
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
    };
    ifp_profile_writer_put(flush->writer, IFP_ROW_PHASE, &row);
}

static void add_team_means(const probe_source *source, size_t slot, uint64_t first_step,
                           double tick_s, ifp_pass_row *row)
{
    size_t threads = shared_steady_members(&source->layout);
    double work = 0;
    double wait = 0;
    for (size_t member = 0; member < source->layout.shape.threads; member++) {
        const shared_lane *lane = shared_lane_of(&source->layout, member);
        /* One that slept through this pass still has the sums of the slot's last turn. */
        if (slot >= SHARED_FIRST_SLOTS &&
            lane->recent_steps[slot - SHARED_FIRST_SLOTS] < first_step)
            continue;
        const shared_pass_sums *sums = &lane->pass_sums[slot];
        threads += member >= shared_steady_members(&source->layout) && sums->work + sums->wait > 0;
        work += (double)sums->work;
        wait += (double)sums->wait;
    }
    row->work_s = work / (double)threads * tick_s;
    row->wait_s = wait / (double)threads * tick_s;
}

static void save_pass(const probe_source *source, const source_flush *flush,
                      const source_phase *phase, size_t slot, const shared_pass *pass)
{
    ifp_pass_row row = {
        .phase = phase->id,
        .number = (int64_t)pass->number,
        .tokens = (int64_t)pass->tokens,
        .start_s = ifp_source_instant(flush, pass->start),
        .time_s = (double)shared_interval(pass->start, pass->end) * flush->tick_s,
        .work_s = NAN,
        .wait_s = NAN,
        .sequences = pass->sequences ? (int64_t)pass->sequences : IFP_UNKNOWN,
        .decoded_tokens = pass->sequences ? (int64_t)pass->decoded_tokens : IFP_UNKNOWN,
    };
    if (pass->end_step <= source->reported_steps && pass->first_step < pass->end_step &&
        !phase->saved.mixes_waits)
        add_team_means(source, slot, pass->first_step, flush->tick_s, &row);
    ifp_profile_writer_put(flush->writer, IFP_ROW_PASS, &row);
}

static void save_first_passes(const probe_source *source, const source_flush *flush,
                              source_phase *phase)
{
    for (; phase->saved_passes < phase->saved.kept_passes; phase->saved_passes++) {
        size_t slot = phase->saved.first_slot + phase->saved_passes;
        shared_pass pass = shared_head_of(&source->layout)->passes[slot];
        if (pass.end_step > source->reported_steps && !flush->final)
            return;
        pass.number = phase->saved_passes;
        save_pass(source, flush, phase, slot, &pass);
    }
}

/* Returns how many there were. */
static size_t save_recent_passes(const probe_source *source, const source_flush *flush)
{
    size_t count = 0;
    for (size_t slot = SHARED_FIRST_SLOTS; slot < SHARED_PASS_SLOTS; slot++) {
        const shared_pass *shared = &shared_head_of(&source->layout)->passes[slot];
        if (!shared_read(&shared->is_whole))
            continue;
        shared_pass pass = *(const volatile shared_pass *)shared;
        const source_phase *phase =
            pass.phase < source->phase_count ? &source->phases[pass.phase] : NULL;
        if (phase && pass.number >= phase->saved.kept_passes && pass.number < phase->saved.passes &&
            pass.number <= INT64_MAX) {
            save_pass(source, flush, phase, slot, &pass);
            count++;
        }
    }
    return count;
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
    const shared_head *head = shared_head_of(&source->layout);
    size_t begun = count_begun(source);
    while (source->phase_count < begun && ifp_source_number_phase(source, flush))
        continue;
    source->omitted[OMITTED_PHASES] =
        (omission_tally){source->phase_count, shared_read(&head->dropped_phases) +
                                                  shared_interval(source->phase_count, begun)};

    omission_tally passes = {0};
    for (size_t index = 0; index < source->phase_count; index++) {
        source_phase *phase = &source->phases[index];
        if (!phase->saved.ended || is_renamed(source, index)) {
            shared_phase now = copy_phase(source, index);
            bool changed = !phase->has_row || memcmp(&now, &phase->saved, sizeof now) != 0;
            phase->saved = now;
            phase->has_row = true;
            if (changed)
                save_phase(source, flush, phase);
        }
        save_first_passes(source, flush, phase);
        save_latencies(source, flush, index);
        passes.kept += phase->saved.kept_passes;
        /* In a running phase, a pass may be counted a moment before it is kept. */
        uint64_t beyond = shared_interval(phase->saved.kept_passes, phase->saved.passes);
        if (flush->final || phase->saved.ended)
            passes.dropped += beyond;
    }
    size_t recent = flush->final ? save_recent_passes(source, flush) : 0;
    source->omitted[OMITTED_PASSES] =
        (omission_tally){passes.kept + recent, shared_interval(recent, passes.dropped)};
}
