/* The recorder's end of the batch logs. A server may write anything there at any time. */
#include "threads/recording.h"
#include "tracker.h"

#include <inferprof/clock.h>
#include <inferprof/profile_meaning.h>
#include <stdlib.h>
#include <sys/mman.h>

#define IDLE_NS 100000000 /* a server that has requests begins its next batch sooner */

typedef struct {
    int pid;
    batch_log *log;
    const ifp_process *process; /* NULL until the collector has seen it */
    request_tracker *tracker;   /* NULL unless that is a server */
    uint64_t read, lost;        /* entries */
} log_reader;

typedef struct {
    log_reader *readers;
    size_t count, capacity;
    request_sink sink;
} servers_state;

static bool take_log(void *state, void *memory, size_t bytes, int pid)
{
    servers_state *servers = state;
    batch_log *log = memory;
    if (bytes != sizeof *log || log->magic != BATCH_LOG_MAGIC ||
        !ifp_array_reserve(&servers->readers, &servers->capacity, servers->count + 1,
                           sizeof *servers->readers))
        return false;
    servers->readers[servers->count++] = (log_reader){.pid = pid, .log = log};
    return true;
}

static ifp_status open_servers(void *state, ifp_recording *recording, ifp_error *err)
{
    (void)err;
    recording->memory_taker = (ifp_memory_taker){take_log, state};
    return IFP_OK;
}

/* A benchmark's sequences are no requests. */
static bool is_server(const ifp_process *process)
{
    ifp_arena memory = {0};
    ifp_process_row row = {.name = process->name, .command = ifp_text_string(&process->command)};
    ifp_describe_process(&row, NULL, &(ifp_word_list){.memory = &memory});
    ifp_arena_release(&memory);
    return row.tool == IFP_TOOL_LLAMA_SERVER || row.tool == IFP_TOOL_OLLAMA;
}

static uint64_t count_written(const batch_log *log)
{
    return __atomic_load_n(&log->written, __ATOMIC_ACQUIRE);
}

/* False unless a whole batch starts there, and was still there when it had been copied. */
static bool copy_batch(const log_reader *reader, uint64_t end, batch_head *head, batch_part *parts)
{
    const batch_log_entry *entries = reader->log->entries;
    *head = entries[reader->read % BATCH_LOG_ENTRIES].head;
    if (head->part_count == 0 || head->part_count > BATCH_MAX_PARTS ||
        head->part_count > end - reader->read)
        return false;
    for (uint32_t i = 0; i < head->part_count; i++) {
        batch_log_entry entry = entries[(reader->read + i) % BATCH_LOG_ENTRIES];
        parts[i] = entry.part;
        if (entry.index != i || entry.part.position < 0 || entry.part.tokens <= 0)
            return false;
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return count_written(reader->log) - reader->read <= BATCH_LOG_ENTRIES - BATCH_MAX_PARTS;
}

static void skip(log_reader *reader, request_sink *sink, uint64_t entries)
{
    ifp_tracker_interrupt(reader->tracker, sink);
    reader->read += entries;
    reader->lost += entries;
}

static void read_log(log_reader *reader, request_sink *sink)
{
    uint64_t end = count_written(reader->log);
    if (ifp_gain(reader->read, end) > BATCH_LOG_ENTRIES)
        skip(reader, sink, end - BATCH_LOG_ENTRIES - reader->read);
    while (reader->read < end) {
        batch_head head;
        batch_part parts[BATCH_MAX_PARTS];
        if (copy_batch(reader, end, &head, parts)) {
            ifp_tracker_add(reader->tracker, sink, head, parts);
            reader->read += head.part_count;
        } else {
            skip(reader, sink, 1);
        }
    }
}

static void put_omission(const request_sink *sink, ifp_omission_row row)
{
    if (row.dropped > 0)
        ifp_profile_writer_put(sink->writer, IFP_ROW_OMISSION, &row);
}

static void save_server(log_reader *reader, request_sink *sink, bool is_last)
{
    bool is_busy = __atomic_load_n(&reader->log->is_busy, __ATOMIC_ACQUIRE);
    uint64_t read_before = reader->read;
    read_log(reader, sink);
    bool rests = is_last || (reader->read == read_before &&
                             ifp_gain(reader->tracker->latest_ns, ifp_now_ns()) > IDLE_NS);
    ifp_tracker_save(reader->tracker, sink, rests && !is_busy);
    if (reader->read == read_before)
        return;
    int64_t process = reader->process->id, slots = (int64_t)reader->log->slots;
    ifp_profile_writer_put(sink->writer, IFP_ROW_SERVER,
                           &(ifp_server_row){process, slots > 0 ? slots : IFP_UNKNOWN});
    put_omission(sink,
                 (ifp_omission_row){process, "servers", (int64_t)(reader->read - reader->lost),
                                    (int64_t)reader->lost,
                                    "A server keeps the latest 65,536 parts of its batches "
                                    "for the recorder. Requests that began in those that it "
                                    "missed are left out."});
}

static void close_reader(log_reader *reader)
{
    munmap(reader->log, sizeof *reader->log);
    free(reader->tracker);
}

/* False once the log is of no more use. */
static bool follow(log_reader *reader, request_sink *sink, const ifp_recording *recording)
{
    if (!reader->process) {
        reader->process = ifp_tasks_process(recording->tasks, reader->pid);
        if (!reader->process)
            return true;
        if (!is_server(reader->process) || !(reader->tracker = calloc(1, sizeof *reader->tracker)))
            return false;
        reader->tracker->process = reader->process->id;
    }
    bool has_ended = reader->process->live_threads == 0;
    save_server(reader, sink, has_ended || recording->run.complete);
    return !has_ended;
}

static void save_servers(void *state, ifp_recording *recording)
{
    servers_state *servers = state;
    request_sink *sink = &servers->sink;
    sink->writer = recording->writer;
    sink->origin_ns = recording->tasks->origin_ns;
    size_t kept = 0;
    for (size_t i = 0; i < servers->count; i++) {
        if (follow(&servers->readers[i], sink, recording))
            servers->readers[kept++] = servers->readers[i];
        else
            close_reader(&servers->readers[i]);
    }
    servers->count = kept;
    put_omission(sink, (ifp_omission_row){0, "requests", KEPT_REQUESTS,
                                          (int64_t)sink->requests - KEPT_REQUESTS,
                                          "The latest requests of the run's servers are kept."});
    put_omission(sink, (ifp_omission_row){0, "batches", KEPT_BATCH_ROWS,
                                          (int64_t)sink->batch_rows - KEPT_BATCH_ROWS,
                                          "The latest batches of the run's servers are kept."});
}

static void close_servers(void *state)
{
    servers_state *servers = state;
    for (size_t i = 0; i < servers->count; i++)
        close_reader(&servers->readers[i]);
    free(servers->readers);
}

const ifp_recorder_probe ifp_servers_probe = {
    .state_bytes = sizeof(servers_state),
    .open = open_servers,
    .on[IFP_ON_SAVE] = save_servers,
    .close = close_servers,
};
