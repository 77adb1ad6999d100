#include "system.h"

#include "clocks.h"
#include "energy.h"
#include "memory_slots.h"
#include "system_files.h"
#include "threads/recording.h"

#include <inferprof/clock.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES (1 << 20)
#define PUT_INTERVAL_NS 10000000000

typedef struct {
    ifp_system_row row;
    int64_t first_faults;
    uint64_t start_ns, next_put_ns; /* the second is 0 until the first save */
} watched_system;

/* Empty if it cannot be read whole. The caller releases it. */
static ifp_text read_file(const char *root, const char *name)
{
    char path[PATH_MAX];
    ifp_text content = {0};
    snprintf(path, sizeof path, "%s/%s", root, name);
    if (ifp_file_read(path, MAX_FILE_BYTES, &content, NULL) != IFP_OK)
        ifp_text_clear(&content);
    return content;
}

static const char *read_huge_page_mode(const char *root)
{
    char text[64];
    ifp_file_start(text, sizeof text, "%s/sys/kernel/mm/transparent_hugepage/enabled", root);
    if (strstr(text, "[always]"))
        return "always";
    if (strstr(text, "[madvise]"))
        return "madvise";
    return strstr(text, "[never]") ? "never" : NULL;
}

static ifp_system_row read_settings(const char *root)
{
    char text[4096];
    ifp_file_start(text, sizeof text, "%s/proc/meminfo", root);
    int64_t swap_bytes = ifp_parse_amount(text, "SwapTotal:");
    int64_t free_bytes = ifp_parse_amount(text, "SwapFree:");
    return (ifp_system_row){
        .huge_pages = read_huge_page_mode(root),
        .numa_balancing = ifp_read_amount(root, "proc/sys/kernel/numa_balancing"),
        .hint_faults_per_s = NAN,
        .swap_bytes = swap_bytes,
        .swap_used_bytes =
            free_bytes >= 0 && swap_bytes >= free_bytes ? swap_bytes - free_bytes : IFP_UNKNOWN,
        .available_bytes = ifp_parse_amount(text, "MemAvailable:"),
        .energy_readable = ifp_energy_readable(root),
    };
}

static ifp_memory_slots read_slots(const char *root, ifp_arena *memory)
{
    ifp_text database = read_file(root, "run/udev/data/+dmi:id");
    ifp_memory_slots slots = ifp_parse_memory_slots(database.data, memory);
    ifp_text_release(&database);
    return slots;
}

static int64_t count_hint_faults(const char *root)
{
    ifp_text counts = read_file(root, "proc/vmstat");
    int64_t faults = ifp_parse_amount(ifp_text_string(&counts), "numa_hint_faults ");
    ifp_text_release(&counts);
    return faults;
}

static void start_system(void *state, ifp_recording *recording)
{
    watched_system *system = state;
    system->row = read_settings(recording->root);
    system->start_ns = recording->now_ns;
    system->first_faults =
        system->row.numa_balancing > 0 ? count_hint_faults(recording->root) : IFP_UNKNOWN;
}

static void put_slots(const ifp_recording *recording)
{
    ifp_arena memory = {0};
    ifp_memory_slots slots = read_slots(recording->root, &memory);
    for (size_t i = 0; i < slots.count; i++)
        ifp_profile_writer_put(recording->writer, IFP_ROW_MEMORY_SLOT, &slots.rows[i]);
    ifp_arena_release(&memory);
}

static void put_system(void *state, ifp_recording *recording)
{
    watched_system *system = state;
    if (recording->now_ns < system->next_put_ns && !recording->run.complete)
        return;
    if (system->next_put_ns == 0)
        put_slots(recording);
    system->next_put_ns = recording->now_ns + PUT_INTERVAL_NS;
    int64_t faults = system->first_faults >= 0 ? count_hint_faults(recording->root) : IFP_UNKNOWN;
    if (faults >= 0 && recording->now_ns > system->start_ns)
        system->row.hint_faults_per_s = (double)(faults - system->first_faults) /
                                        ifp_seconds(recording->now_ns - system->start_ns);
    ifp_profile_writer_put(recording->writer, IFP_ROW_SYSTEM, &system->row);
}

const ifp_recorder_probe ifp_system_probe = {
    .state_bytes = sizeof(watched_system),
    .on[IFP_ON_RUNNING] = start_system,
    .on[IFP_ON_SAVE] = put_system,
};

void ifp_survey_system(const char *root, ifp_profile *profile)
{
    ifp_arena *memory = &profile->memory;
    ifp_cpuset allowed = {0};
    if (profile->nodes.rows[0].allowed_cpus)
        ifp_cpuset_parse(profile->nodes.rows[0].allowed_cpus, &allowed, NULL);
    ifp_system_row *system = ifp_arena_alloc(memory, 1, sizeof *system);
    ifp_cpu_clock_row *clocks = ifp_arena_alloc(memory, ifp_cpuset_count(&allowed), sizeof *clocks);
    if (!system || !clocks)
        return;
    *system = read_settings(root);
    profile->systems.rows = system;
    profile->systems.count = 1;
    ifp_memory_slots slots = read_slots(root, memory);
    profile->memory_slots.rows = slots.rows;
    profile->memory_slots.count = slots.count;
    profile->cpu_clocks.rows = clocks;
    for (int cpu = -1; (cpu = ifp_cpuset_next(&allowed, cpu)) >= 0;)
        profile->cpu_clocks.count +=
            ifp_read_clock_policy(root, cpu, memory, &clocks[profile->cpu_clocks.count]);
}
