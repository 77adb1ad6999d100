#include "energy.h"

#include "system_files.h"
#include "threads/recording.h"

#include <glob.h>
#include <inferprof/clock.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COUNTERS 64
#define LEAST_INTERVAL_NS 50000000
#define SLICE_SHARE 0.01 /* of the time since the start */
/* The smallest counters hold 65 kJ, which no package uses in less time than this. */
#define LONGEST_INTERVAL_NS 30000000000
#define LONGEST_PAUSE_NS 2000000000
#define LATEST_READINGS 256 /* which the end of the recording saves singly */

typedef struct {
    const char *folder, *file;
    int64_t range_uj; /* after which it starts again from 0; -1 if it never does */
    int64_t latest_uj;
    bool is_memory;
} counter;

typedef struct {
    ifp_energy_slice_row alone, joined; /* the second is its slice, up to and with it */
} reading;

typedef struct {
    counter counters[MAX_COUNTERS];
    size_t count;
    ifp_arena names;
    uint64_t read_ns, next_ns;
    ifp_energy_slice_row open; /* it has no length until a reading is added */
    bool changed;
    ifp_energy_slice_row *closed; /* since the last save */
    size_t closed_count, closed_capacity;
    reading latest[LATEST_READINGS]; /* a ring */
    size_t reading_count;
} meter;

/*
 * A package's counter includes its zones "core" and "uncore", "psys" includes the packages, and
 * intel-rapl-mmio counts them a second time. "dram" is listed under a package, but is no part of
 * it. AMD's processors are under intel-rapl too.
 */
static const struct {
    const char *labels, *package, *memory;
} sources[] = {
    {"/sys/class/powercap/intel-rapl:*/name", "package-*", "dram"},
    {"/sys/class/hwmon/hwmon*/energy*_label", "Esocket*", ""},
};

/* `path` is that of the label, and is cut up. */
static void add_counter(meter *energy, char *path, bool is_memory)
{
    char *name = strrchr(path, '/');
    *name++ = '\0';
    const char *sensor_end = strstr(name, "_label");
    counter found = {
        .folder = ifp_arena_format(&energy->names, "%s", path),
        .file = sensor_end
                    ? ifp_arena_format(&energy->names, "%.*s_input", (int)(sensor_end - name), name)
                    : "energy_uj",
        .range_uj = ifp_read_amount(path, "max_energy_range_uj"),
        .is_memory = is_memory,
    };
    found.latest_uj = ifp_read_amount(found.folder, found.file);
    if (energy->count < MAX_COUNTERS)
        energy->counters[energy->count++] = found;
}

static int64_t try_source(meter *energy, const char *root, size_t source)
{
    glob_t labels = {0};
    energy->count = 0;
    glob(ifp_arena_format(&energy->names, "%s%s", root, sources[source].labels), 0, NULL, &labels);
    for (size_t i = 0; i < labels.gl_pathc; i++) {
        const char *label = ifp_read_word(&energy->names, "", labels.gl_pathv[i]);
        bool is_memory = label && strcmp(label, sources[source].memory) == 0;
        if (is_memory || (label && ifp_word_matches(sources[source].package, label)))
            add_counter(energy, labels.gl_pathv[i], is_memory);
    }
    globfree(&labels);
    int64_t readable = IFP_UNKNOWN;
    for (size_t i = 0; i < energy->count; i++)
        if (!energy->counters[i].is_memory && readable != 0)
            readable = energy->counters[i].latest_uj >= 0;
    return readable;
}

/* As ifp_energy_readable(). Unless that is 1, no counter is kept. */
static int64_t find_counters(meter *energy, const char *root)
{
    int64_t readable = IFP_UNKNOWN;
    for (size_t i = 0; i < IFP_COUNT(sources) && readable != 1; i++) {
        int64_t own = try_source(energy, root, i);
        readable = own > readable ? own : readable;
    }
    if (readable != 1)
        energy->count = 0;
    return readable;
}

static void close_energy(void *state)
{
    meter *energy = state;
    ifp_arena_release(&energy->names);
    free(energy->closed);
}

int64_t ifp_energy_readable(const char *root)
{
    meter energy = {0};
    int64_t readable = find_counters(&energy, root);
    close_energy(&energy);
    return readable;
}

static void start_energy(void *state, ifp_recording *recording)
{
    meter *energy = state;
    find_counters(energy, recording->root);
    energy->read_ns = recording->now_ns;
}

/* Since its last reading. */
static double take_joules(counter *own)
{
    int64_t before_uj = own->latest_uj;
    own->latest_uj = ifp_read_amount(own->folder, own->file);
    if (before_uj < 0 || own->latest_uj < 0)
        return NAN;
    if (own->latest_uj >= before_uj)
        return 1e-6 * (double)(own->latest_uj - before_uj);
    return own->range_uj >= before_uj ? 1e-6 * (double)(own->range_uj - before_uj + own->latest_uj)
                                      : NAN;
}

static void add_slice(meter *energy, ifp_energy_slice_row added)
{
    ifp_energy_slice_row *open = &energy->open;
    bool has_length = open->end_s > open->start_s;
    if (has_length && open->end_s == added.start_s &&
        added.end_s - open->start_s <= SLICE_SHARE * open->start_s) {
        open->end_s = added.end_s;
        open->package_j += added.package_j;
        open->memory_j += added.memory_j;
    } else {
        if (energy->changed && ifp_array_reserve(&energy->closed, &energy->closed_capacity,
                                                 energy->closed_count + 1, sizeof *open))
            energy->closed[energy->closed_count++] = *open;
        *open = added;
    }
    energy->changed = true;
    energy->latest[energy->reading_count++ % LATEST_READINGS] = (reading){added, *open};
}

/* Time in which a counter failed, or may have come round twice, gets no slice. */
static void read_energy(meter *energy, const ifp_recording *recording)
{
    uint64_t origin_ns = recording->tasks->origin_ns, now_ns = recording->now_ns;
    ifp_energy_slice_row slice = {.start_s = ifp_seconds(ifp_gain(origin_ns, energy->read_ns)),
                                  .end_s = ifp_seconds(ifp_gain(origin_ns, now_ns))};
    bool counts_memory = false;
    for (size_t i = 0; i < energy->count; i++) {
        counter *own = &energy->counters[i];
        *(own->is_memory ? &slice.memory_j : &slice.package_j) += take_joules(own);
        counts_memory |= own->is_memory;
    }
    if (!counts_memory)
        slice.memory_j = NAN;
    if (!isnan(slice.package_j) && slice.end_s > slice.start_s &&
        now_ns - energy->read_ns <= LONGEST_INTERVAL_NS)
        add_slice(energy, slice);
    uint64_t pause_ns = (uint64_t)(SLICE_SHARE * 1e9 * slice.end_s);
    energy->read_ns = now_ns;
    energy->next_ns =
        now_ns + ifp_earlier(ifp_later(pause_ns, LEAST_INTERVAL_NS), LONGEST_PAUSE_NS);
}

static void poll_energy(void *state, ifp_recording *recording)
{
    meter *energy = state;
    if (energy->count > 0 && recording->now_ns >= energy->next_ns)
        read_energy(energy, recording);
}

/* A row replaces the slice that starts with it, so the first shortens the one that it lies in. */
static void split_latest_slices(const meter *energy, ifp_profile_writer *writer)
{
    size_t first = ifp_gain(LATEST_READINGS, energy->reading_count);
    for (size_t i = first; i < energy->reading_count; i++) {
        const reading *own = &energy->latest[i % LATEST_READINGS];
        ifp_profile_writer_put(writer, IFP_ROW_ENERGY_SLICE,
                               i == first ? &own->joined : &own->alone);
    }
}

static void put_energy(void *state, ifp_recording *recording)
{
    meter *energy = state;
    if (energy->count > 0 && recording->run.complete)
        read_energy(energy, recording);
    for (size_t i = 0; i < energy->closed_count; i++)
        ifp_profile_writer_put(recording->writer, IFP_ROW_ENERGY_SLICE, &energy->closed[i]);
    if (energy->changed)
        ifp_profile_writer_put(recording->writer, IFP_ROW_ENERGY_SLICE, &energy->open);
    if (recording->run.complete)
        split_latest_slices(energy, recording->writer);
    energy->closed_count = 0;
    energy->changed = false;
}

const ifp_recorder_probe ifp_energy_probe = {
    .state_bytes = sizeof(meter),
    .on[IFP_ON_RUNNING] = start_energy,
    .on[IFP_ON_POLL] = poll_energy,
    .on[IFP_ON_SAVE] = put_energy,
    .close = close_energy,
};
