#include <inferprof/survey.h>

#include "gpus/gpus.h"
#include "host/system.h"
#include "likwid.h"
#include "papi_query.h"
#include "threads/events.h"
#include "threads/rings.h"
#include "threads/rows.h"

#include <errno.h>
#include <inferprof/limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIKWID_PATIENCE_S 1.5
#define SMALL_FILE_BYTES 4096

static const char perf_remedy[] = "Set the sysctl kernel.perf_event_paranoid to 2 or less, and in "
                                  "a container allow perf_event_open in its seccomp profile.";
static const char hardware_remedy[] =
    "In a virtual machine, have the host pass the CPU's performance counters through.";

static ifp_facility_row found(const char *detail)
{
    return (ifp_facility_row){.available = 1, .detail = detail};
}

static ifp_facility_row missing(const char *reason, const char *remedy)
{
    return (ifp_facility_row){.detail = reason, .remedy = remedy};
}

/* Our reasons end with a sentence that gives the remedy. */
static ifp_facility_row explained(ifp_arena *memory, const char *text)
{
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, ". ")); at++)
        last = at;
    if (!last)
        return missing(ifp_arena_strdup(memory, text), NULL);
    return missing(ifp_arena_strndup(memory, text, (size_t)(last - text) + 1),
                   ifp_arena_strdup(memory, last + 2));
}

static ifp_facility_row try_sampling(ifp_arena *memory, uint32_t type, bool in_kernel,
                                     const char *use)
{
    /* Event 0 is cycles among the hardware's, and the CPU clock among the kernel's. */
    struct perf_event_attr attributes = {.type = type,
                                         .size = sizeof attributes,
                                         .sample_freq = 99,
                                         .freq = 1,
                                         .sample_type = PERF_SAMPLE_IP,
                                         .disabled = 1,
                                         .exclude_kernel = !in_kernel,
                                         .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0) {
        close(fd);
        return found(use);
    }
    int cause = errno;
    if (type == PERF_TYPE_HARDWARE && (cause == ENOENT || cause == EOPNOTSUPP))
        return missing("The kernel has no hardware counters on this CPU.", hardware_remedy);
    const char *remedy = perf_remedy;
    if (in_kernel && ifp_event_check(NULL) == IFP_OK)
        remedy = "Set the sysctl kernel.perf_event_paranoid to 1, or give inferprof CAP_PERFMON.";
    return missing(ifp_arena_printf(memory, "perf_event_open failed (%s).", strerror(cause)),
                   remedy);
}

static ifp_facility_row try_perf(ifp_arena *memory)
{
    return try_sampling(memory, PERF_TYPE_SOFTWARE, false,
                        "Any program can be sampled on a timer.");
}

static ifp_facility_row try_cycles(ifp_arena *memory)
{
    return try_sampling(memory, PERF_TYPE_HARDWARE, false, "Samples follow the CPU's cycles.");
}

static ifp_facility_row try_kernel(ifp_arena *memory)
{
    return try_sampling(memory, PERF_TYPE_SOFTWARE, true, "Time in the kernel can be sampled.");
}

static ifp_facility_row try_switches(ifp_arena *memory)
{
    ifp_rings *rings;
    ifp_error err;
    if (ifp_rings_open((int)syscall(SYS_gettid), 0, &rings, &err) != IFP_OK)
        return explained(memory, err.message);
    ifp_rings_close(rings);
    return found("Time on each CPU and migrations are exact.");
}

/* The first line; NULL if the file cannot be read. */
static const char *read_line(ifp_arena *memory, const char *path)
{
    char text[SMALL_FILE_BYTES];
    ifp_file_start(text, sizeof text, "%s", path);
    return *text ? ifp_arena_strndup(memory, text, strcspn(text, "\n")) : NULL;
}

static ifp_facility_row try_schedstat(ifp_arena *memory)
{
    const char *line = read_line(memory, "/proc/self/schedstat");
    if (line && strcmp(line, "0 0 0") != 0)
        return found("The wait for a CPU is known for each thread.");
    return missing("/proc/self/schedstat is absent or holds zeros.",
                   "Use a kernel built with CONFIG_SCHED_INFO.");
}

static ifp_facility_row try_huge_pages(ifp_arena *memory)
{
    const char *line = read_line(memory, "/sys/kernel/mm/transparent_hugepage/enabled");
    if (line && !strstr(line, "[never]"))
        return found(ifp_arena_printf(memory, "Transparent huge pages: %s.", line));
    return missing("Transparent huge pages are off, or /sys does not show them.",
                   "Write madvise to /sys/kernel/mm/transparent_hugepage/enabled.");
}

static ifp_facility_row try_default_events(ifp_arena *memory)
{
    event_plan plan = {0};
    ifp_events_plan(NULL, &plan, NULL); /* only names can fail */
    const char *names = NULL;
    for (size_t i = 0; i < plan.count; i++)
        if (!plan.events[i].reason[0])
            names = ifp_arena_printf(memory, "%s%s%s", names ? names : "", names ? ", " : "",
                                     plan.events[i].name);
    return names ? found(names) : explained(memory, plan.events[plan.count - 1].reason);
}

static ifp_facility_row try_papi(ifp_arena *memory)
{
    papi_survey papi;
    ifp_papi_survey(&papi);
    if (papi.reason[0])
        return explained(memory, papi.reason);
    if (!papi.natives[0] && !papi.presets[0])
        return missing(ifp_arena_printf(memory, "PAPI %s counts no event.", papi.version),
                       perf_remedy);
    return found(
        ifp_arena_printf(memory, "PAPI %s. Presets that count: %s. Native events include: %s.",
                         papi.version, papi.presets[0] ? papi.presets : "none", papi.natives));
}

static ifp_facility_row try_likwid(ifp_arena *memory)
{
    likwid_run run = {0};
    ifp_likwid_try(&run, "BRANCH", LIKWID_PATIENCE_S);
    ifp_facility_row row = ifp_likwid_describe(&run);
    row.detail = ifp_arena_strdup(memory, row.detail);
    ifp_likwid_release(&run);
    return row;
}

static ifp_facility_row try_zydis(ifp_arena *memory)
{
    (void)memory;
#ifdef IFP_HAVE_ZYDIS
    return found("Built in: x86 loops get their vector width.");
#else
    return missing("This inferprof was built without it.",
                   "Install libzydis-dev, and build again.");
#endif
}

static const struct {
    const char *name;
    ifp_facility_row (*try)(ifp_arena *memory);
} facilities[] = {
    {"perf events", try_perf},
    {"context-switch records", try_switches},
    {"cycle sampling", try_cycles},
    {"kernel sampling", try_kernel},
    {"schedstat", try_schedstat},
    {"default counters", try_default_events},
    {"PAPI", try_papi},
    {"likwid", try_likwid},
    {"huge pages", try_huge_pages},
    {"Zydis", try_zydis},
};

static const char *describe_limit(ifp_arena *memory, int resource, bool in_bytes)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return NULL;
    rlim_t value = in_bytes ? limit.rlim_cur : limit.rlim_max; /* we raise the one on files */
    if (value == RLIM_INFINITY)
        return "none";
    return in_bytes ? ifp_arena_strdup(memory, ifp_format_bytes((double)value).text)
                    : ifp_arena_printf(memory, "%llu", (unsigned long long)value);
}

static void add_limits(ifp_profile *profile)
{
    ifp_arena *memory = &profile->memory;
    ifp_limits limits = ifp_limits_read("");
    const char *available =
        limits.memory_available_bytes == UINT64_MAX
            ? NULL
            : ifp_arena_printf(memory, "%s, by %s",
                               ifp_format_bytes((double)limits.memory_available_bytes).text,
                               limits.memory_bound);
    const ifp_setting_row rows[] = {
        {0, "limit", "available memory", available},
        {0, "limit", "locked memory", describe_limit(memory, RLIMIT_MEMLOCK, true)},
        {0, "limit", "open files", describe_limit(memory, RLIMIT_NOFILE, false)},
        {0, "limit", "perf_event_paranoid",
         read_line(memory, "/proc/sys/kernel/perf_event_paranoid")},
    };
    void *copy = ifp_arena_alloc(memory, 1, sizeof rows);
    if (!copy)
        return;
    profile->settings.rows = memcpy(copy, rows, sizeof rows);
    profile->settings.count = IFP_COUNT(rows);
}

ifp_status ifp_survey_machine(const ifp_facility_row *more, size_t more_count, ifp_profile **out,
                              ifp_error *err)
{
    ifp_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return ifp_fail_memory(err);
    ifp_arena *memory = &profile->memory;
    size_t count = IFP_COUNT(facilities) + 1 + more_count;
    ifp_node_row *node = ifp_arena_alloc(memory, 1, sizeof *node);
    ifp_process_row *process =
        ifp_arena_alloc(memory, 1, sizeof *process); /* that has the limits */
    ifp_facility_row *rows = ifp_arena_alloc(memory, count, sizeof *rows);
    if (!node || !process || !rows) {
        ifp_profile_free(profile);
        return ifp_fail_memory(err);
    }
    *node = ifp_describe_node(memory);
    *process = (ifp_process_row){.pid = getpid(),
                                 .parent_pid = getppid(),
                                 .start_s = NAN,
                                 .end_s = NAN,
                                 .rank = IFP_UNKNOWN};
    ifp_facility_row *row = rows;
    for (size_t i = 0; i < IFP_COUNT(facilities); i++) {
        *row = facilities[i].try(memory);
        row++->name = facilities[i].name;
    }
    *row = ifp_gpus_survey(profile);
    row++->name = "NVML";
    for (size_t i = 0; i < more_count; i++)
        *row++ = more[i];
    for (size_t i = 0; i < count; i++)
        rows[i].id = (int64_t)i;
    profile->run = (ifp_run_row){.kind = IFP_RUN_MACHINE,
                                 .version = IFP_VERSION,
                                 .origin_ns = IFP_UNKNOWN,
                                 .complete = 1,
                                 .collector = IFP_SURVEY_COLLECTOR,
                                 .wall_s = NAN,
                                 .exit_code = IFP_UNKNOWN,
                                 .lost_events = IFP_UNKNOWN};
    profile->nodes.rows = node;
    profile->processes.rows = process;
    profile->nodes.count = profile->processes.count = 1;
    profile->facilities.rows = rows;
    profile->facilities.count = count;
    add_limits(profile);
    ifp_survey_system("", profile);
    *out = profile;
    return IFP_OK;
}
