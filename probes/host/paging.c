#include "paging.h"

#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_BYTES 4096
/* A stretch with faults lasts at least this share of the run's age, which bounds their number. */
#define LEAST_STRETCH_SHARE 0.005
#define FIRST_SAMPLE_NS 500000000
#define LONGEST_SAMPLE_GAP_NS 60000000000
/* A sample with less in memory than this share of the fullest one saw the model being freed. */
#define LEAST_FULLNESS 0.8

typedef struct {
    ifp_residency kept;
    uint64_t fullest_bytes;
    bool has_row[IFP_PAGES_KIND_COUNT][IFP_MAX_NUMA_NODES];
    double at_s;
    bool changed; /* since it was last saved */
    ifp_error refusal;
} page_account;

typedef struct ifp_paging_account {
    ifp_process *process;
    bool is_over;
    int64_t faults; /* the kernel's count at the last reading; IFP_UNKNOWN before the first */
    ifp_fault_row open;
    uint64_t next_sample_ns;
    page_account *pages; /* NULL until they are sampled */
} account;

static const char *const kind_names[IFP_PAGES_KIND_COUNT] = {
    [IFP_PAGES_MODEL_FILE] = "model file",
    [IFP_PAGES_ANONYMOUS] = "anonymous",
};

static void start_paging(void *state, ifp_recording *recording)
{
    *(ifp_paging *)state = (ifp_paging){.root = recording->root,
                                        .query = ifp_query_pages,
                                        .numa_nodes = ifp_count_numa_nodes(recording->root),
                                        .attached = recording->options->pid != 0};
}

static void close_paging(void *state)
{
    ifp_paging *paging = state;
    for (size_t i = 0; i < paging->account_count; i++)
        free(paging->accounts[i].pages);
    free(paging->accounts);
    free(paging->closed);
}

static void open_accounts(ifp_paging *paging, ifp_tasks *tasks)
{
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_process *process = tasks->active[i]->process;
        /* The program itself stays a zombie until we reap it, and can still be read. */
        if (process->has_paging_account || (process->live_threads == 0 && process->id != 0) ||
            paging->account_count == IFP_MAX_PAGING_PROCESSES)
            continue;
        if (!ifp_array_reserve(&paging->accounts, &paging->account_capacity,
                               paging->account_count + 1, sizeof *paging->accounts)) {
            tasks->out_of_memory = true;
            return;
        }
        double start_s = ifp_seconds(ifp_gain(tasks->origin_ns, process->start_ns));
        process->has_paging_account = true;
        paging->accounts[paging->account_count++] = (account){
            .process = process,
            .faults = IFP_UNKNOWN,
            .open = {process->id, start_s, start_s, 0, IFP_UNKNOWN},
            .next_sample_ns = process->start_ns + FIRST_SAMPLE_NS,
        };
    }
}

/* Readings without faults join into one stretch. */
static bool add_faults(ifp_paging *paging, account *own, int64_t faults, double now_s)
{
    ifp_fault_row *open = &own->open;
    double length_s = open->end_s - open->start_s;
    bool goes_on = open->major_faults == 0 ? faults == 0 || length_s == 0
                                           : length_s < LEAST_STRETCH_SHARE * now_s;
    if (!goes_on) {
        if (!ifp_array_reserve(&paging->closed, &paging->closed_capacity, paging->closed_count + 1,
                               sizeof *paging->closed))
            return false;
        paging->closed[paging->closed_count++] = *open;
        *open = (ifp_fault_row){open->process, open->end_s, open->end_s, 0, IFP_UNKNOWN};
    }
    open->end_s = fmax(open->end_s, now_s);
    open->major_faults += faults;
    if (faults > 0) {
        char status[FILE_BYTES];
        ifp_file_start(status, sizeof status, "%s/proc/%d/status", paging->root, own->process->pid);
        open->swap_bytes = ifp_parse_swap_bytes(status);
    }
    return true;
}

static bool sample_pages(const ifp_paging *paging, account *own, double now_s)
{
    if (!own->pages && !(own->pages = calloc(1, sizeof *own->pages)))
        return false;
    page_account *pages = own->pages;
    ifp_residency found;
    ifp_error error;
    ifp_status status =
        ifp_sample_residency(paging->root, own->process->pid, paging->query, &found, &error);
    if (status == IFP_OK &&
        (double)found.resident_bytes >= LEAST_FULLNESS * (double)pages->fullest_bytes) {
        pages->kept = found;
        pages->fullest_bytes = ifp_later(pages->fullest_bytes, found.resident_bytes);
        pages->at_s = now_s;
        pages->changed = true;
    } else if (status != IFP_OK && status != IFP_ERR_NOT_FOUND) {
        pages->refusal = error;
        pages->changed = true;
        own->next_sample_ns = UINT64_MAX;
    }
    return true;
}

static void poll_account(ifp_paging *paging, ifp_tasks *tasks, account *own, uint64_t now_ns)
{
    ifp_process *process = own->process;
    char text[FILE_BYTES];
    ifp_task_stat stat;
    own->is_over = process->live_threads == 0;
    if (own->is_over && process->id != 0) /* its number may be another's by now */
        return;
    ifp_file_start(text, sizeof text, "%s/proc/%d/stat", paging->root, process->pid);
    if (!ifp_parse_stat(text, &stat) || stat.major_faults < 0)
        return;
    process->faults = (ifp_fault_totals){(uint64_t)stat.major_faults,
                                         stat.minor_faults > 0 ? (uint64_t)stat.minor_faults : 0,
                                         ifp_stat_ticks_to_ns(stat.system_ticks)};
    if (own->faults < 0) {
        if (paging->attached && process->start_ns <= tasks->origin_ns)
            process->noted_faults = process->faults;
        own->faults = (int64_t)process->noted_faults.major;
    }
    double now_s = ifp_seconds(ifp_gain(tasks->origin_ns, own->is_over ? process->end_ns : now_ns));
    int64_t faults = (int64_t)ifp_gain((uint64_t)own->faults, (uint64_t)stat.major_faults);
    own->faults += faults;
    tasks->out_of_memory |= !add_faults(paging, own, faults, now_s);
    if (paging->numa_nodes < 2 || now_ns < own->next_sample_ns ||
        stat.resident_pages < IFP_LARGE_BYTES / sysconf(_SC_PAGESIZE))
        return;
    own->next_sample_ns =
        now_ns + ifp_earlier(ifp_gain(process->start_ns, now_ns) / 2, LONGEST_SAMPLE_GAP_NS);
    tasks->out_of_memory |= !sample_pages(paging, own, now_s);
}

/* Reads one small file for each process, and now and then samples the pages of a large one. */
static void poll_paging(void *state, ifp_recording *recording)
{
    ifp_paging *paging = state;
    open_accounts(paging, recording->tasks);
    for (size_t i = 0; i < paging->account_count; i++)
        if (!paging->accounts[i].is_over)
            poll_account(paging, recording->tasks, &paging->accounts[i], recording->reading_ns);
}

static void put_refusal(int64_t process, const ifp_error *refusal, ifp_profile_writer *writer)
{
    char rule[sizeof refusal->message + 64];
    snprintf(rule, sizeof rule, "The NUMA nodes of the pages are unknown: %s.", refusal->message);
    ifp_profile_writer_put(writer, IFP_ROW_OMISSION,
                           &(ifp_omission_row){process, "pages", 0, IFP_UNKNOWN, rule});
}

static void put_pages(int64_t process, page_account *pages, ifp_profile_writer *writer)
{
    pages->changed = false;
    if (pages->refusal.status != IFP_OK && pages->fullest_bytes == 0)
        put_refusal(process, &pages->refusal, writer);
    for (size_t kind = 0; kind < IFP_PAGES_KIND_COUNT; kind++) {
        const ifp_page_sample *sample = &pages->kept.kinds[kind];
        for (int64_t node = 0; node < IFP_MAX_NUMA_NODES; node++) {
            /* A row cannot be taken back, so a node that has been left gets zeros. */
            pages->has_row[kind][node] |= sample->found[node] > 0;
            if (pages->has_row[kind][node])
                ifp_profile_writer_put(
                    writer, IFP_ROW_PAGE,
                    &(ifp_page_row){process, kind_names[kind], node, sample->found[node],
                                    (int64_t)(sample->found[node] * sample->stride_bytes),
                                    pages->at_s});
        }
    }
}

static void put_paging(void *state, ifp_recording *recording)
{
    ifp_paging *paging = state;
    ifp_profile_writer *writer = recording->writer;
    for (size_t i = 0; i < paging->closed_count; i++)
        ifp_profile_writer_put(writer, IFP_ROW_FAULT, &paging->closed[i]);
    paging->closed_count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < paging->account_count; i++) {
        account own = paging->accounts[i];
        if (own.faults >= 0)
            ifp_profile_writer_put(writer, IFP_ROW_FAULT, &own.open);
        if (own.pages && own.pages->changed)
            put_pages(own.process->id, own.pages, writer);
        if (own.is_over)
            free(own.pages);
        else
            paging->accounts[kept++] = own;
    }
    paging->account_count = kept;
}

const ifp_recorder_probe ifp_paging_probe = {
    .state_bytes = sizeof(ifp_paging),
    .on[IFP_ON_START] = start_paging,
    .on[IFP_ON_READING] = poll_paging,
    .on[IFP_ON_SAVE] = put_paging,
    .close = close_paging,
};
