/* Phases and passes. Thread 0 records them, and decides for the team where each pass's spans go. */
#include "probe_state.h"

#include <inferprof/checked.h>
#include <string.h>

static uint64_t next_step(const ifp_probe *probe)
{
    return shared_lane_of(&probe->layout, 0)->steps;
}

static void announce_route(ifp_probe *probe)
{
    uint64_t step = next_step(probe);
    probe->routes[step % 2] = probe->progress.route;
    probe->route_steps[step % 2] = step;
}

static void begin_pass(ifp_probe *probe, bool on_timeline)
{
    probe_progress *progress = &probe->progress;
    uint64_t number = progress->phase->passes;
    progress->pass_first_step = next_step(probe);
    progress->pass_sequences = progress->pass_decoded_tokens = 0;
    size_t slot = progress->next_slot < progress->slot_limit
                      ? progress->next_slot++
                      : SHARED_FIRST_SLOTS + progress->recent_passes++ % SHARED_RECENT_SLOTS;
    shared_publish(&shared_head_of(&probe->layout)->passes[slot].is_whole, 0);
    progress->route.pass_slot = (uint32_t)slot;
    progress->route.timeline_pass = on_timeline && number < SHARED_NONE ? number : SHARED_NONE;
    announce_route(probe);
}

/* Cuts between UTF-8 characters. */
static void copy_name(char name[SHARED_PHASE_NAME_BYTES], const char *text)
{
    size_t length = strnlen(text, SHARED_PHASE_NAME_BYTES - 1);
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    memcpy(name, text, length);
    name[length] = '\0';
}

void ifp_probe_section(ifp_probe *probe, const char *label, size_t prompt_tokens,
                       size_t generated_tokens)
{
    if (!probe)
        return;
    probe->progress.section = (shared_section){"", prompt_tokens, generated_tokens};
    copy_name(probe->progress.section.label, label);
}

static bool resume(ifp_probe *probe, const char *name, const shared_section *section,
                   uint64_t ticks)
{
    shared_head *head = shared_head_of(&probe->layout);
    probe_progress *progress = &probe->progress;
    size_t index = progress->separate_phases;
    while (index < head->phase_count &&
           (strcmp(head->phases[index].name, name) != 0 ||
            strcmp(head->phases[index].section.label, section->label) != 0))
        index++;
    if (index >= head->phase_count)
        return false;
    progress->phase = &head->phases[index];
    progress->phase->gaps += shared_interval(progress->phase->end, ticks);
    progress->phase->end = ticks;
    shared_publish(&progress->phase->paused, 0);
    progress->slot_limit = progress->next_slot;
    progress->route.phase = (uint32_t)index;
    begin_pass(probe, false);
    return true;
}

void ifp_probe_phase_begin(ifp_probe *probe, const char *name, uint64_t ticks)
{
    if (!probe)
        return;
    ifp_probe_phase_end(probe, ticks);
    probe_progress *progress = &probe->progress;
    const shared_section *section = &progress->section;
    if (resume(probe, name, section, ticks))
        return;
    shared_head *head = shared_head_of(&probe->layout);
    size_t index = head->phase_count;
    if (index + 1 >= ifp_min_size(probe->layout.shape.phase_capacity,
                                  progress->separate_phases + PROBE_GATHERING_PHASES)) {
        static const shared_section none;
        name = "other";
        section = &none;
        if (resume(probe, name, section, ticks))
            return;
    }
    if (index >= PROBE_READY_PHASES)
        probe_touch(shared_histogram_of(&probe->layout, index), probe->layout.histogram_bytes);

    progress->phase = &head->phases[index];
    *progress->phase = (shared_phase){.start = ticks,
                                      .end = ticks,
                                      .first_step = next_step(probe),
                                      .first_slot = progress->next_slot,
                                      .first_bin = SHARED_LATENCY_BINS,
                                      .section = *section};
    copy_name(progress->phase->name, name);
    shared_publish(&head->phase_count, index + 1);

    /* Nobody knows how many phases will follow, so each may take half of what is spare. */
    size_t spare_slots =
        SHARED_SPARE_PASSES + index * SHARED_PASSES_PER_PHASE - progress->next_slot;
    progress->slot_limit = progress->next_slot + SHARED_PASSES_PER_PHASE + spare_slots / 2;
    progress->phase_spare_spans = progress->spare_spans / 2;
    progress->route.phase = (uint32_t)index;
    begin_pass(probe, true);
}

void ifp_probe_phase_end(ifp_probe *probe, uint64_t ticks)
{
    if (!probe || !probe->progress.phase)
        return;
    probe_progress *progress = &probe->progress;
    progress->phase->end = ticks;
    progress->phase->end_step = next_step(probe);
    bool gathers = progress->route.phase >= progress->separate_phases;
    shared_publish(gathers ? &progress->phase->paused : &progress->phase->ended, 1);
    progress->phase = NULL;
    progress->route = (shared_route){SHARED_NONE, SHARED_NONE, SHARED_NONE};
    announce_route(probe);
}

static void count_latency(ifp_probe *probe, uint64_t ticks)
{
    shared_phase *phase = probe->progress.phase;
    unsigned bin = ifp_shared_latency_bin(ticks);
    shared_histogram_of(&probe->layout, probe->progress.route.phase)[bin]++;
    phase->first_bin = ifp_min_size(phase->first_bin, bin);
    phase->end_bin = ifp_max_size(phase->end_bin, bin + 1);
}

/* Charges the pass that has ended, and says whether another like it fits on the timeline. */
static bool timeline_has_room(probe_progress *progress, uint64_t pass_steps)
{
    if (progress->route.timeline_pass == SHARED_NONE)
        return false;
    if (progress->route.timeline_pass > 0) {
        progress->spare_spans = shared_interval(pass_steps, progress->spare_spans);
        progress->phase_spare_spans = shared_interval(pass_steps, progress->phase_spare_spans);
    }
    return pass_steps <= progress->phase_spare_spans;
}

void ifp_probe_pass_end(ifp_probe *probe, uint64_t tokens, uint64_t ticks)
{
    if (!probe || !probe->progress.phase)
        return;
    probe_progress *progress = &probe->progress;
    shared_phase *phase = progress->phase;
    shared_pass *pass = &shared_head_of(&probe->layout)->passes[progress->route.pass_slot];
    *pass = (shared_pass){.start = phase->end,
                          .end = ticks,
                          .first_step = progress->pass_first_step,
                          .end_step = next_step(probe),
                          .tokens = tokens,
                          .sequences = progress->pass_sequences,
                          .decoded_tokens = progress->pass_decoded_tokens,
                          .phase = progress->route.phase,
                          .number = phase->passes};
    count_latency(probe, shared_interval(pass->start, pass->end));
    phase->end = ticks;
    phase->tokens += tokens;
    phase->sequences += pass->sequences;
    phase->decoded_tokens += pass->decoded_tokens;
    phase->described_passes += pass->sequences > 0;
    shared_publish(&phase->passes, phase->passes + 1);
    shared_publish(&pass->is_whole, 1);
    if (progress->route.pass_slot < SHARED_FIRST_SLOTS)
        shared_publish(&phase->kept_passes, phase->kept_passes + 1);
    begin_pass(probe, timeline_has_room(progress, pass->end_step - pass->first_step));
}
