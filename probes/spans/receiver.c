#include "receiver.h"

#include "channel.h"
#include "source.h"
#include "threads/recording.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIVE_KERNEL_ROWS 1024    /* a flush finishes the member with which it reaches this */
#define KEPT_TIMELINES 16        /* of ggml's teams whose processes have ended */
#define STEADY_RATE_NS 100000000 /* two clock pairs this far apart give the rate to about 1e-6 */

typedef struct {
    int pid;
    void *memory;
    size_t bytes;
    probe_source *source; /* NULL if the memory was refused */
    omission_tally saved_omissions[OMITTED_KIND_COUNT];
} connected_probe;

struct ifp_receiver {
    probe_channel channel;
    const ifp_memory_taker *taker; /* may be NULL */
    connected_probe *probes;
    size_t probe_count, probe_capacity;
    ifp_clock_pair opened;
    double latency_tick_s;
    int64_t next_phase_id;
    size_t flush_count;
    bool finished;
    char level_note[SHARED_NOTE_BYTES];
};

static const struct {
    const char *subject;
    const char *rule;
} omissions[OMITTED_KIND_COUNT] = {
    [OMITTED_PROBES] = {"probes", "A probe is left out if its memory cannot be mapped, or comes "
                                  "from another version of inferprof."},
    [OMITTED_SETTINGS] = {"settings", "A probe keeps the settings that fit in 256 KiB."},
    [OMITTED_WORKERS] = {"workers", "A team member's kernels and spans are kept only if the "
                                    "collector saw its thread."},
    [OMITTED_PHASES] = {"phases", "The recorder had no memory for them."},
    [OMITTED_KERNELS] = {"kernels", "The totals count the steps inside a kept phase whose kernel "
                                    "and layer were declared to the probe."},
    [OMITTED_PASSES] =
        {"passes", "Each phase keeps its first, latest and slowest passes, and an even sample; the "
                   "totals and the latency histogram count all."},
    [OMITTED_SPANS] = {"spans", "The timeline keeps the first passes of each phase, whole, until "
                                "it is full; the totals count all."},
    [OMITTED_REGIONS] = {"regions",
                         "A marked region is left out if its begin and end do not match, "
                         "if it is a phase inside a phase, or if it is past a limit."},
    [OMITTED_OPERATORS] = {"operators", "A team keeps its first 8192 operators, each counted once "
                                        "for each layer; the kernels count all."},
};

ifp_status ifp_receiver_open(ifp_receiver **out, ifp_error *err)
{
    ifp_receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver)
        return ifp_fail_memory(err);
    receiver->opened = ifp_clock_pair_now();
    ifp_status status = ifp_channel_open(&receiver->channel, err);
    if (status == IFP_OK)
        *out = receiver;
    else
        ifp_receiver_close(receiver);
    return status;
}

void ifp_receiver_close(ifp_receiver *receiver)
{
    if (!receiver)
        return;
    for (size_t i = 0; i < receiver->probe_count; i++) {
        ifp_source_close(receiver->probes[i].source);
        if (receiver->probes[i].memory)
            munmap(receiver->probes[i].memory, receiver->probes[i].bytes);
    }
    free(receiver->probes);
    ifp_channel_close(&receiver->channel);
    free(receiver);
}

const char *ifp_receiver_variable(const ifp_receiver *receiver)
{
    return receiver->channel.variable;
}

int ifp_receiver_fd(const ifp_receiver *receiver)
{
    return receiver->channel.events;
}

size_t ifp_receiver_probe_count(const ifp_receiver *receiver)
{
    return receiver->probe_count;
}

/* Memory that could shrink would kill us with a bus error. We never store into the mapping, but
 * only a writable one can give pages back. */
static void map_probe(int memory_fd, connected_probe *probe)
{
    struct stat info;
    int seals = fcntl(memory_fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory_fd, &info) != 0)
        return;
    probe->bytes = (size_t)info.st_size;
    void *memory = mmap(NULL, probe->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, probe->bytes, MADV_DONTDUMP);
    probe->memory = memory;
    probe->source = ifp_source_open(memory, probe->bytes, probe->pid);
}

void ifp_receiver_accept(ifp_receiver *receiver)
{
    int memory_fd;
    int pid;
    while (ifp_channel_take(&receiver->channel, &memory_fd, &pid)) {
        if (ifp_array_reserve(&receiver->probes, &receiver->probe_capacity,
                              receiver->probe_count + 1, sizeof *receiver->probes)) {
            connected_probe probe = {.pid = pid};
            map_probe(memory_fd, &probe);
            const ifp_memory_taker *taker = receiver->taker;
            if (probe.source || !probe.memory || !taker ||
                !taker->take(taker->state, probe.memory, probe.bytes, pid))
                receiver->probes[receiver->probe_count++] = probe;
        }
        close(memory_fd);
    }
}

/* Adds up the probes of probes[first]'s process. False if an earlier one stands for it. */
static bool tally_process(const ifp_receiver *receiver, size_t first, omission_tally *total)
{
    for (size_t i = 0; i < receiver->probe_count; i++) {
        const connected_probe *probe = &receiver->probes[i];
        if (probe->pid != receiver->probes[first].pid)
            continue;
        if (i < first)
            return false;
        total[OMITTED_PROBES].kept += probe->source != NULL;
        total[OMITTED_PROBES].dropped += probe->source == NULL;
        for (size_t kind = 0; probe->source && kind < OMITTED_KIND_COUNT; kind++) {
            total[kind].kept += probe->source->omitted[kind].kept;
            total[kind].dropped += probe->source->omitted[kind].dropped;
        }
    }
    return true;
}

static void save_omissions(ifp_receiver *receiver, size_t first, const source_flush *flush)
{
    connected_probe *probe = &receiver->probes[first];
    omission_tally total[OMITTED_KIND_COUNT] = {{0}};
    if (!tally_process(receiver, first, total) ||
        memcmp(total, probe->saved_omissions, sizeof total) == 0)
        return;
    int64_t process = flush->names->process_id(flush->names->context, probe->pid);
    if (process == IFP_UNKNOWN)
        return;
    memcpy(probe->saved_omissions, total, sizeof total);
    for (size_t kind = 0; kind < OMITTED_KIND_COUNT; kind++) {
        ifp_omission_row row = {process, omissions[kind].subject, (int64_t)total[kind].kept,
                                (int64_t)total[kind].dropped, omissions[kind].rule};
        if (total[kind].dropped > 0)
            ifp_profile_writer_put(flush->writer, IFP_ROW_OMISSION, &row);
    }
}

/* A program that changes its number of threads goes from one probe to another and back. */
static void number_phases_in_order(ifp_receiver *receiver, source_flush *flush)
{
    for (probe_source *first = NULL;; first = NULL) {
        uint64_t first_start = UINT64_MAX;
        for (size_t i = 0; i < receiver->probe_count; i++) {
            probe_source *source = receiver->probes[i].source;
            if (!source || !source->layout.shape.watches_graphs)
                continue;
            uint64_t start = ifp_source_next_start(source);
            first = start < first_start ? source : first;
            first_start = start < first_start ? start : first_start;
        }
        if (!first || !ifp_source_number_phase(first, flush))
            return;
    }
}

/* A script or Ollama may start any number of processes. One probe a flush, as that takes time. */
static void retire_one(ifp_receiver *receiver, source_flush *flush)
{
    const ifp_receiver_names *names = flush->names;
    for (size_t i = 0, ended = 0; names->has_ended && i < receiver->probe_count; i++) {
        probe_source *source = receiver->probes[i].source;
        if (source && source->layout.shape.watches_graphs && source->process != IFP_UNKNOWN &&
            names->has_ended(names->context, source->process) && ++ended > KEPT_TIMELINES &&
            !source->is_retired) {
            ifp_source_retire(source, *flush);
            return;
        }
    }
}

void ifp_receiver_flush(ifp_receiver *receiver, const ifp_receiver_names *names, bool final,
                        ifp_profile_writer *writer)
{
    if (receiver->finished)
        return;
    receiver->finished = final;
    ifp_receiver_accept(receiver);

    /* Every event lies between these two readings, so its time is as good as they are. */
    ifp_clock_pair now = ifp_clock_pair_now();
    uint64_t elapsed_ns = now.ns - receiver->opened.ns;
    uint64_t elapsed_ticks = shared_interval(receiver->opened.ticks, now.ticks);
    double tick_s = elapsed_ticks > 0 ? ifp_seconds(elapsed_ns) / (double)elapsed_ticks
                                      : 1 / ifp_ticks_per_second();
    if (receiver->latency_tick_s == 0 && (final || elapsed_ns >= STEADY_RATE_NS))
        receiver->latency_tick_s = tick_s;

    source_flush flush = {
        .writer = writer,
        .names = names,
        .final = final,
        .anchor = receiver->opened,
        .tick_s = tick_s,
        .latency_tick_s = receiver->latency_tick_s,
        .next_phase_id = receiver->next_phase_id,
        .kernel_rows_left = final ? SIZE_MAX : LIVE_KERNEL_ROWS,
    };
    number_phases_in_order(receiver, &flush);
    /* Take turns to go first, or one busy probe would use up the kernel rows of every flush. */
    for (size_t i = 0; i < receiver->probe_count; i++) {
        size_t index = (receiver->flush_count + i) % receiver->probe_count;
        if (receiver->probes[index].source)
            ifp_source_flush(receiver->probes[index].source, &flush);
    }
    if (!final && flush.latency_tick_s > 0)
        retire_one(receiver, &flush);
    receiver->flush_count++;
    receiver->next_phase_id = flush.next_phase_id;
    for (size_t i = 0; i < receiver->probe_count; i++)
        save_omissions(receiver, i, &flush);
}

ifp_probe_level ifp_receiver_level(ifp_receiver *receiver, const char **note)
{
    ifp_probe_level least = IFP_PROBES_UNKNOWN;
    receiver->level_note[0] = '\0';
    for (size_t i = 0; i < receiver->probe_count; i++) {
        const probe_source *source = receiver->probes[i].source;
        char own[SHARED_NOTE_BYTES];
        ifp_probe_level level = source ? ifp_source_level(source, own) : IFP_PROBES_UNKNOWN;
        if (level && (!least || level < least || (level == least && own[0]))) {
            least = level;
            memcpy(receiver->level_note, own, sizeof own);
        }
    }
    *note = receiver->level_note[0] ? receiver->level_note : NULL;
    return least;
}

static bool has_own_probe(const ifp_receiver *receiver)
{
    for (size_t i = 0; i < receiver->probe_count; i++)
        if (!receiver->probes[i].source || !receiver->probes[i].source->layout.shape.watches_graphs)
            return true;
    return false;
}

typedef struct {
    ifp_receiver *receiver;
    bool owes_answer;
} spans_state;

static ifp_status open_spans(void *state, ifp_recording *recording, ifp_error *err)
{
    spans_state *spans = state;
    IFP_TRY(ifp_receiver_open(&spans->receiver, err));
    spans->receiver->taker = &recording->memory_taker;
    recording->variable = ifp_receiver_variable(spans->receiver);
    return IFP_OK;
}

static void close_spans(void *state)
{
    ifp_receiver_close(((spans_state *)state)->receiver);
}

static int spans_fd(const void *state)
{
    return ifp_receiver_fd(((const spans_state *)state)->receiver);
}

static void accept_probes(void *state, ifp_recording *recording)
{
    spans_state *spans = state;
    ifp_receiver_accept(spans->receiver);
    recording->is_instrumented = has_own_probe(spans->receiver);
    spans->owes_answer = true;
}

/* Every thread has been read since the probes asked: see ifp_probe_await_reading(). */
static void confirm_reading(void *state, ifp_recording *recording)
{
    spans_state *spans = state;
    (void)recording;
    if (spans->owes_answer)
        ifp_channel_answer(&spans->receiver->channel);
    spans->owes_answer = false;
}

static int64_t process_id(void *context, int pid)
{
    const ifp_process *process = ifp_tasks_process(context, pid);
    return process ? process->id : IFP_UNKNOWN;
}

static int64_t thread_id(void *context, int pid, int tid)
{
    const ifp_thread *thread = ifp_tasks_thread(context, tid);
    return thread && thread->process->pid == pid ? thread->id : IFP_UNKNOWN;
}

static bool has_ended(void *context, int64_t process)
{
    return ((const ifp_tasks *)context)->processes[process]->live_threads == 0;
}

static void put_spans(void *state, ifp_recording *recording)
{
    spans_state *spans = state;
    ifp_receiver_names names = {process_id, thread_id, recording->tasks,
                                recording->tasks->origin_ns, has_ended};
    ifp_receiver_flush(spans->receiver, &names, recording->run.complete, recording->writer);
    recording->is_instrumented = has_own_probe(spans->receiver);
    recording->run.probes = ifp_receiver_level(spans->receiver, &recording->run.probes_note);
}

const ifp_recorder_probe ifp_spans_probe = {
    .state_bytes = sizeof(spans_state),
    .open = open_spans,
    .fd = spans_fd,
    .on[IFP_ON_READABLE] = accept_probes,
    .on[IFP_ON_WAKE] = confirm_reading,
    .on[IFP_ON_SAVE] = put_spans,
    .close = close_spans,
};
