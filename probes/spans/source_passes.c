/* A source's passes: each phase's first ones, and a bounded choice of the later ones. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>

/* What stays of a phase's later passes when they are thinned. A slow one keeps those before it. */
#define LATEST_PASSES 2048
#define SAMPLED_PASSES 1024
#define SLOWEST_PASSES 128
#define THINNED_AT 5500
/* Past so many of all its phases, the oldest of those that have ended keep only their slowest. */
#define MOST_LATER_PASSES 100000
#define FEWEST_SLOWEST 2
#define LONG_PASS_S 0.1 /* whose tokens are shared among the buckets that it spans */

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

static ifp_pass_row make_row(const probe_source *source, const source_flush *flush,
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
    return row;
}

/* The phase's row has just gained the pass's tokens, and the time since it was last put. */
static void put_pass(const source_flush *flush, const source_phase *phase, const ifp_pass_row *row)
{
    ifp_profile_writer_put(flush->writer, IFP_ROW_PASS, row);
    if (!(row->time_s > LONG_PASS_S) || (uint64_t)row->number < phase->passes_before)
        return;
    double end_s = row->start_s + row->time_s;
    double untold_s = fmax(row->start_s, ifp_source_instant(flush, phase->end_before));
    ifp_phase_row tokens = {.id = phase->id,
                            .tokens = row->tokens,
                            .decoded_tokens = row->decoded_tokens > 0 ? row->decoded_tokens : 0};
    /* One token for each sequence goes with its pass, so that the two stay in step. */
    if (row->tokens > 1 && row->tokens != row->decoded_tokens)
        ifp_profile_writer_backdate(flush->writer, IFP_ROW_PHASE, &tokens, row->start_s, end_s);
    ifp_profile_writer_backdate(flush->writer, IFP_ROW_PHASE,
                                &(ifp_phase_row){.id = phase->id, .time_s = end_s - untold_s},
                                untold_s, end_s);
}

static bool is_reported(const probe_source *source, const source_flush *flush,
                        const shared_pass *pass)
{
    return flush->final || pass->end_step <= source->reported_steps;
}

static void save_first_passes(const probe_source *source, const source_flush *flush,
                              source_phase *phase)
{
    for (; phase->saved_passes < phase->saved.kept_passes; phase->saved_passes++) {
        size_t slot = phase->saved.first_slot + phase->saved_passes;
        shared_pass pass = shared_head_of(&source->layout)->passes[slot];
        if (!is_reported(source, flush, &pass))
            return;
        pass.number = phase->saved_passes;
        ifp_pass_row row = make_row(source, flush, phase, slot, &pass);
        put_pass(flush, phase, &row);
    }
}

/* Lowers the phase's `next_later` to a pass that has to wait for the next flush. */
static void save_recent_pass(probe_source *source, const source_flush *flush, size_t slot)
{
    const shared_pass *shared = &shared_head_of(&source->layout)->passes[slot];
    if (!shared_read(&shared->is_whole))
        return;
    shared_pass pass = *(const volatile shared_pass *)shared;
    source_phase *phase = pass.phase < source->phase_count ? &source->phases[pass.phase] : NULL;
    if (!phase || pass.number < phase->first_later || pass.number >= phase->saved.passes ||
        pass.number > INT64_MAX)
        return;
    if (!is_reported(source, flush, &pass)) {
        phase->next_later = ifp_min_size(phase->next_later, pass.number);
        return;
    }
    ifp_pass_row row = make_row(source, flush, phase, slot, &pass);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (shared_read(&shared->is_whole) &&
        shared_read(&shared->end) == pass.end) { /* or it is taken again */
        put_pass(flush, phase, &row);
        phase->later_passes++;
    }
}

static void thin(const source_flush *flush, source_phase *phase, bool keeps_little)
{
    int64_t passes = (int64_t)ifp_min_size(phase->saved.passes, INT64_MAX / 2);
    ifp_pass_thinning which = {.phase = phase->id,
                               .first = (int64_t)phase->saved.kept_passes,
                               .end = keeps_little ? passes : passes - LATEST_PASSES,
                               .stride = keeps_little ? INT64_MAX : 1,
                               .slowest = keeps_little ? FEWEST_SLOWEST : SLOWEST_PASSES};
    while (passes / which.stride > SAMPLED_PASSES)
        which.stride *= 2;
    phase->later_passes =
        shared_interval(ifp_profile_writer_thin_passes(flush->writer, which), phase->later_passes);
}

void ifp_source_save_passes(probe_source *source, const source_flush *flush)
{
    bool has_later = false;
    for (size_t i = 0; i < source->phase_count; i++) {
        source_phase *phase = &source->phases[i];
        save_first_passes(source, flush, phase);
        phase->first_later = ifp_max_size(phase->next_later, phase->saved.kept_passes);
        phase->next_later = phase->saved.passes;
        has_later |= phase->first_later < phase->next_later;
    }
    for (size_t slot = SHARED_FIRST_SLOTS; has_later && slot < SHARED_PASS_SLOTS; slot++)
        save_recent_pass(source, flush, slot);

    omission_tally tally = {0};
    for (size_t i = source->phase_count, later = 0; i-- > 0;) {
        source_phase *phase = &source->phases[i];
        if (later > MOST_LATER_PASSES && phase->saved.ended && !phase->keeps_little) {
            phase->keeps_little = true;
            thin(flush, phase, true);
        } else if (phase->later_passes >= THINNED_AT) {
            thin(flush, phase, false);
        }
        later += phase->later_passes;
        uint64_t kept = phase->saved.kept_passes + phase->later_passes;
        tally.kept += kept;
        /* In a running phase, a pass may be counted a moment before it is kept. */
        if (flush->final || phase->saved.ended || phase->later_passes > 0)
            tally.dropped += shared_interval(kept, phase->next_later);
    }
    source->omitted[OMITTED_PASSES] = tally;
}
