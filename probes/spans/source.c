/* A source's life, its team and its settings. */
#include "source.h"

#include <inferprof/checked.h>
#include <inferprof/profile_models.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

probe_source *ifp_source_open(void *memory, size_t bytes, int pid)
{
    if (bytes < sizeof(shared_head))
        return NULL;
    const shared_head *head = memory;
    shared_shape shape = *(const volatile shared_shape *)&head->shape;
    shared_layout layout;
    if (!ifp_shared_layout(&shape, &layout) || layout.bytes > bytes)
        return NULL;
    layout.base = memory;

    probe_source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    source->layout = layout;
    source->pid = pid;
    source->process = IFP_UNKNOWN;
    source->threads = calloc(shape.threads, sizeof *source->threads);
    source->table = calloc(layout.cell_count + 1, sizeof *source->table);
    source->regions = calloc(shape.region_capacity + 1, sizeof *source->regions);
    if (!source->threads || !source->table || !source->regions) {
        ifp_source_close(source);
        return NULL;
    }
    for (size_t member = 0; member < shape.threads; member++)
        source->threads[member] = IFP_UNKNOWN;
    for (size_t kernel = 0; kernel < shape.kernels; kernel++)
        memcpy(source->kernel_names[kernel], head->kernel_names[kernel],
               SHARED_KERNEL_NAME_BYTES - 1);
    return source;
}

void ifp_source_close(probe_source *source)
{
    if (!source)
        return;
    for (size_t i = 0; i < source->phase_count; i++)
        ifp_source_forget_gains(&source->phases[i]);
    free(source->threads);
    free(source->phases);
    free(source->table);
    free(source->regions);
    free(source);
}

double ifp_source_instant(const source_flush *flush, uint64_t ticks)
{
    double anchor_s = (double)(int64_t)(flush->anchor.ns - flush->names->origin_ns) * 1e-9;
    double seconds = anchor_s + (double)(int64_t)(ticks - flush->anchor.ticks) * flush->tick_s;
    return fmin(fmax(seconds, 0), IFP_PROFILE_MAX_SECONDS);
}

ifp_probe_level ifp_source_level(const probe_source *source, char note[SHARED_NOTE_BYTES])
{
    const shared_head *head = shared_head_of(&source->layout);
    uint64_t level = shared_read(&head->level);
    if (note) {
        memcpy(note, head->level_note, SHARED_NOTE_BYTES);
        note[SHARED_NOTE_BYTES - 1] = '\0';
    }
    if (!source->layout.shape.watches_graphs)
        return IFP_PROBES_KERNELS;
    return level <= IFP_PROBES_OPERATORS ? (ifp_probe_level)level : IFP_PROBES_UNKNOWN;
}

static void save_kinds(probe_source *source, const source_flush *flush)
{
    const volatile shared_head *head = shared_head_of(&source->layout);
    for (size_t i = 0; i < source->layout.shape.kernels; i++) {
        ifp_kernel_kind kind = head->kernel_kinds[i];
        ifp_kernel_kind_row row = {source->process, source->kernel_names[i], kind.family,
                                   kind.arithmetic, kind.device};
        if (kind.family && memcmp(&kind, &source->saved_kinds[i], sizeof kind) != 0)
            ifp_profile_writer_put(flush->writer, IFP_ROW_KERNEL_KIND, &row);
        source->saved_kinds[i] = kind;
    }
}

/* The probe wrote this before it offered its memory. */
static void save_gpu(const probe_source *source, const source_flush *flush)
{
    const volatile shared_head *head = shared_head_of(&source->layout);
    ifp_probe_gpu gpu = head->gpu;
    gpu.bus_id[sizeof gpu.bus_id - 1] = gpu.name[sizeof gpu.name - 1] = '\0';
    int64_t replica = source->layout.shape.replica;
    ifp_replica_gpu_row row = {source->process, replica < 0 ? 0 : replica,
                               gpu.number,      gpu.bus_id,
                               gpu.name,        gpu.bytes_per_s};
    if (gpu.bus_id[0])
        ifp_profile_writer_put(flush->writer, IFP_ROW_REPLICA_GPU, &row);
}

static void save_model(const probe_source *source, const source_flush *flush)
{
    const shared_head *head = shared_head_of(&source->layout);
    ifp_model_row row = head->model;
    const char **texts[] = SHARED_MODEL_TEXTS(row);
    char copies[IFP_COUNT(texts)][sizeof *head->model_texts] = {{0}};
    for (size_t i = 0; i < IFP_COUNT(texts); i++) {
        memcpy(copies[i], head->model_texts[i], sizeof *copies - 1);
        *texts[i] = copies[i][0] ? copies[i] : NULL;
    }
    row.process = source->process;
    if (row.source)
        ifp_put_model(flush->writer, &row);
}

static void save_settings(probe_source *source, const source_flush *flush)
{
    const shared_head *head = shared_head_of(&source->layout);
    size_t end = ifp_min_size(shared_read(&head->settings_bytes), sizeof head->settings);
    ifp_text copy = {0};
    if (end > source->settings_bytes)
        ifp_text_append(&copy, head->settings + source->settings_bytes,
                        end - source->settings_bytes);
    const char *parts[3];
    for (size_t at = 0, found = 0; at < copy.length; at += strlen(copy.data + at) + 1) {
        parts[found++ % 3] = copy.data + at;
        if (found % 3 != 0)
            continue;
        ifp_setting_row row = {source->process, parts[0], parts[1], parts[2]};
        ifp_profile_writer_put(flush->writer, IFP_ROW_SETTING, &row);
        source->settings_count++;
    }
    source->settings_bytes += copy.length;
    ifp_text_release(&copy);
    source->omitted[OMITTED_SETTINGS] =
        (omission_tally){source->settings_count, shared_read(&head->dropped_settings)};
}

static void save_worker(probe_source *source, const source_flush *flush, size_t member)
{
    const shared_lane *lane = shared_lane_of(&source->layout, member);
    uint64_t tid = shared_read(&lane->tid);
    if (tid == 0 || tid > INT32_MAX)
        return;
    int64_t thread = flush->names->thread_id(flush->names->context, source->pid, (int)tid);
    if (thread == IFP_UNKNOWN)
        return;
    source->threads[member] = thread;
    source->named_threads++;

    char requested[SHARED_CPU_LIST_BYTES];
    memcpy(requested, lane->requested_cpus, sizeof requested);
    requested[sizeof requested - 1] = '\0';
    ifp_worker_row row = {thread, (int64_t)member, requested[0] ? requested : NULL,
                          source->layout.shape.replica};
    ifp_profile_writer_put(flush->writer, IFP_ROW_WORKER, &row);
}

void ifp_source_read_progress(probe_source *source)
{
    source->reported_steps = source->reduced_steps = UINT64_MAX;
    source->begun_steps = source->last_end = 0;
    /* Members that sleep have reported every step that they took part in. */
    const shared_lane *lead = shared_lane_of(&source->layout, 0);
    uint64_t lead_steps = shared_read(&lead->steps);
    bool partial = lead_steps > 0 && lead->ring[(lead_steps - 1) % SHARED_RING_STEPS].partial;
    for (size_t member = 0; member < source->layout.shape.threads; member++) {
        const shared_lane *lane = shared_lane_of(&source->layout, member);
        uint64_t steps = shared_read(&lane->steps);
        bool asleep = partial && member >= shared_steady_members(&source->layout);
        source->reported_steps = ifp_min_size(source->reported_steps, asleep ? lead_steps : steps);
        source->begun_steps = ifp_max_size(source->begun_steps, steps);
        source->reduced_steps =
            ifp_min_size(source->reduced_steps, shared_read(&lane->reduce_step));
        source->last_end = ifp_max_size(source->last_end, shared_read(&lane->last_end));
    }
}

static void survey_team(probe_source *source, const source_flush *flush)
{
    ifp_source_read_progress(source);
    size_t unnamed = 0;
    for (size_t member = 0; member < source->layout.shape.threads; member++) {
        if (source->threads[member] == IFP_UNKNOWN)
            save_worker(source, flush, member);
        unnamed += source->threads[member] == IFP_UNKNOWN &&
                   shared_read(&shared_lane_of(&source->layout, member)->steps) > 0;
    }
    if (flush->final)
        source->omitted[OMITTED_WORKERS] = (omission_tally){source->named_threads, unnamed};
    uint64_t dropped = shared_read(&shared_lane_of(&source->layout, 0)->dropped_steps);
    source->omitted[OMITTED_KERNELS] =
        (omission_tally){shared_interval(dropped, source->begun_steps), dropped};
}

/* Gives the pages of saved phases back to the system, in the probe's process too. */
static void release_phases(probe_source *source)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const shared_layout *layout = &source->layout;
    for (size_t index = 0; index < source->phase_count; index++) {
        source_phase *phase = &source->phases[index];
        if (phase->released || !phase->sweep_exact || phase->sweep_member > 0 ||
            phase->binned_passes != phase->saved.passes ||
            phase->saved_passes < phase->saved.kept_passes || !phase->is_counted)
            continue;
        size_t start = (size_t)((char *)shared_histogram_of(layout, index) - layout->base);
        size_t first = ifp_round_up(start, page_bytes);
        size_t end = (start + layout->phase_bytes) / page_bytes * page_bytes;
        if (first < end)
            madvise(layout->base + first, end - first, MADV_REMOVE);
        phase->released = true;
    }
}

void ifp_source_flush(probe_source *source, source_flush *flush)
{
    if (source->is_retired)
        return;
    if (source->process == IFP_UNKNOWN) {
        source->process = flush->names->process_id(flush->names->context, source->pid);
        if (source->process == IFP_UNKNOWN)
            return;
        save_gpu(source, flush);
        save_model(source, flush);
    }
    save_settings(source, flush);
    if (ifp_source_level(source, NULL) < IFP_PROBES_OPERATORS) {
        ifp_source_save_phases(source, flush);
        for (size_t i = 0; i < source->phase_count; i++) /* it has no kernels to wait for */
            source->phases[i].sweep_exact = source->phases[i].is_counted =
                source->phases[i].saved.ended;
        release_phases(source);
        return;
    }
    save_kinds(source, flush);
    survey_team(source, flush);
    ifp_source_save_phases(source, flush);
    ifp_source_save_gains(source, flush);
    ifp_source_save_kernels(source, flush);
    ifp_source_save_regions(source, flush);
    ifp_source_save_reads(source, flush);
    if (flush->final)
        ifp_source_save_timeline(source, flush);
    else
        release_phases(source);
}

void ifp_source_retire(probe_source *source, source_flush flush)
{
    flush.final = source->drops_timeline = true;
    flush.kernel_rows_left = SIZE_MAX;
    ifp_source_flush(source, &flush);
    source->is_retired = true;
    for (size_t i = 0; i < source->phase_count; i++)
        ifp_source_forget_gains(&source->phases[i]);
    /* The level and the count of phases are still read. */
    size_t kept = ifp_round_up(offsetof(shared_head, phases), (size_t)sysconf(_SC_PAGESIZE));
    madvise(source->layout.base + kept, source->layout.bytes - kept, MADV_REMOVE);
}
