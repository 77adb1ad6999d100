/*
 * How much of the largest process is in huge pages. /proc/PID/smaps_rollup is exact, but walks the
 * page tables under the process's mmap lock, for some 10 ms a GB. /proc/meminfo gives bounds for
 * nothing, and they are tight for just those processes that fill much of their machine.
 */
#include "system_files.h"
#include "threads/recording.h"

#include <inferprof/clock.h>

#define FILE_BYTES 8192
#define LEAST_INTERVAL_NS 250000000
#define LONGEST_INTERVAL_NS 30000000000
#define MOST_PROCESSES 64 /* in one reading */
#define MOST_WALKED_BYTES (INT64_C(2) << 30)
#define PAUSE_PER_COST 2000
#define GROWTH 1.5         /* after which the page tables are read again, whatever it costs */
#define TIGHT_SHARE 0.05   /* of the process, between bounds that need no walk */
#define LEAST_FULLNESS 0.8 /* a smaller reading than this saw the model being freed */

typedef struct {
    const ifp_process *process;
    int64_t anonymous_bytes, file_bytes;
    int64_t reserved_bytes; /* from hugetlbfs, which no other count includes */
    int64_t swap_bytes;
} memory_use;

typedef struct {
    ifp_huge_pages_row row;
    bool has_row, changed;
    int64_t fullest_bytes, walked_bytes;
    uint64_t next_reading_ns, next_walk_ns;
} huge_pages;

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Old kernels lack some of the fields. */
static int64_t amount_or_zero(const char *text, const char *key)
{
    return greater(ifp_parse_amount(text, key), 0);
}

static int64_t resident_bytes(const memory_use *use)
{
    return use->anonymous_bytes + use->file_bytes + use->reserved_bytes;
}

/* Without a process if none could be read. */
static memory_use find_largest(const ifp_recording *recording)
{
    const ifp_tasks *tasks = recording->tasks;
    memory_use largest = {0};
    size_t left = MOST_PROCESSES;
    for (size_t i = 0; i < tasks->process_count && left > 0; i++) {
        const ifp_process *process = tasks->processes[i];
        if (process->live_threads == 0)
            continue;
        left--;
        char text[FILE_BYTES];
        ifp_file_start(text, sizeof text, "%s/proc/%d/status", recording->root, process->pid);
        memory_use use = {process, ifp_parse_amount(text, "RssAnon:"),
                          amount_or_zero(text, "RssFile:") + amount_or_zero(text, "RssShmem:"),
                          amount_or_zero(text, "HugetlbPages:"), ifp_parse_swap_bytes(text)};
        if (use.anonymous_bytes >= 0 && resident_bytes(&use) > resident_bytes(&largest))
            largest = use;
    }
    return largest;
}

static int64_t huge_file_bytes(const char *text)
{
    return amount_or_zero(text, "FilePmdMapped:") + amount_or_zero(text, "ShmemPmdMapped:");
}

/* It has no more huge pages than the machine, and those that the others' memory cannot hold. */
static void add_bounds(ifp_huge_pages_row *row, int64_t own_bytes, int64_t all_bytes,
                       int64_t all_huge_bytes)
{
    if (all_huge_bytes < 0 || (double)all_bytes < LEAST_FULLNESS * (double)own_bytes) {
        row->most_huge_bytes += own_bytes; /* these are not the figures of its machine */
        return;
    }
    int64_t most_bytes = lesser(own_bytes, all_huge_bytes);
    row->most_huge_bytes += most_bytes;
    row->least_huge_bytes +=
        lesser(greater(all_huge_bytes - (all_bytes - own_bytes), 0), most_bytes);
}

static ifp_huge_pages_row bound(const char *root, const memory_use *use)
{
    char text[FILE_BYTES];
    ifp_file_start(text, sizeof text, "%s/proc/meminfo", root);
    ifp_huge_pages_row row = {.process = use->process->id,
                              .anonymous_bytes = use->anonymous_bytes + use->reserved_bytes,
                              .file_bytes = use->file_bytes,
                              .least_huge_bytes = use->reserved_bytes,
                              .most_huge_bytes = use->reserved_bytes};
    add_bounds(&row, use->anonymous_bytes, ifp_parse_amount(text, "AnonPages:"),
               ifp_parse_amount(text, "AnonHugePages:"));
    add_bounds(&row, use->file_bytes, ifp_parse_amount(text, "Mapped:"), huge_file_bytes(text));
    return row;
}

static void walk(huge_pages *pages, const ifp_recording *recording, const memory_use *use,
                 ifp_huge_pages_row *row)
{
    char text[FILE_BYTES];
    uint64_t start_ns = ifp_now_ns();
    ifp_file_start(text, sizeof text, "%s/proc/%d/smaps_rollup", recording->root,
                   use->process->pid);
    pages->next_walk_ns = recording->now_ns + (ifp_now_ns() - start_ns) * PAUSE_PER_COST;
    int64_t huge_bytes = ifp_parse_amount(text, "AnonHugePages:");
    if (huge_bytes < 0)
        return;
    pages->walked_bytes = resident_bytes(use);
    row->least_huge_bytes = row->most_huge_bytes =
        lesser(huge_bytes + huge_file_bytes(text) + use->reserved_bytes, resident_bytes(use));
}

/* Keeps the row as it is if that says more than a new one would. */
static void measure(huge_pages *pages, const ifp_recording *recording, const memory_use *use)
{
    int64_t bytes = resident_bytes(use);
    ifp_huge_pages_row row = bound(recording->root, use);
    bool is_same = pages->has_row && pages->row.process == row.process;
    if ((double)(row.most_huge_bytes - row.least_huge_bytes) > TIGHT_SHARE * (double)bytes &&
        bytes <= MOST_WALKED_BYTES) {
        if (is_same && recording->now_ns < pages->next_walk_ns &&
            (double)bytes < GROWTH * (double)pages->walked_bytes)
            return;
        walk(pages, recording, use, &row);
    }
    row.swap_bytes = is_same ? pages->row.swap_bytes : IFP_UNKNOWN;
    pages->row = row;
    pages->has_row = pages->changed = true;
}

static void poll_huge_pages(void *state, ifp_recording *recording)
{
    huge_pages *pages = state;
    if (recording->now_ns < pages->next_reading_ns)
        return;
    uint64_t age_ns = ifp_gain(recording->tasks->origin_ns, recording->now_ns);
    pages->next_reading_ns =
        recording->now_ns +
        ifp_earlier(ifp_later(age_ns / 4, LEAST_INTERVAL_NS), LONGEST_INTERVAL_NS);
    /* A program of ours has loaded nothing yet. */
    if (age_ns < LEAST_INTERVAL_NS && !recording->options->pid)
        return;
    memory_use use = find_largest(recording);
    if (!use.process)
        return;
    pages->fullest_bytes = greater(pages->fullest_bytes, resident_bytes(&use));
    if ((double)resident_bytes(&use) >= LEAST_FULLNESS * (double)pages->fullest_bytes)
        measure(pages, recording, &use);
    if (pages->row.process == use.process->id && use.swap_bytes > pages->row.swap_bytes) {
        pages->row.swap_bytes = use.swap_bytes;
        pages->changed = true;
    }
}

static void put_huge_pages(void *state, ifp_recording *recording)
{
    huge_pages *pages = state;
    if (pages->changed)
        ifp_profile_writer_put(recording->writer, IFP_ROW_HUGE_PAGES, &pages->row);
    pages->changed = false;
}

const ifp_recorder_probe ifp_huge_pages_probe = {
    .state_bytes = sizeof(huge_pages),
    .on[IFP_ON_POLL] = poll_huge_pages,
    .on[IFP_ON_SAVE] = put_huge_pages,
};
