/* Passes the program's standard output and error through relays, which note its speeds. */
#include "relay.h"
#include "signals.h"
#include "terminal.h"
#include "threads/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/memory.h>
#include <inferprof/pids.h>
#include <inferprof/process.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define CANNOT_CAPTURE "cannot read the program's output (--no-capture does without)"
#define MOST_SPEEDS 10000
#define SPEEDS_DROPPED_AT_ONCE 1000

typedef struct {
    int pid;
    int control; /* -1 once the relay has caught up */
    ifp_relay_notes *notes;
    size_t speeds_read;
} ifp_relay_handle;

typedef struct {
    ifp_relay_handle relays[2];
    size_t relay_count;
    int *streams; /* the recording's */
    bool asked;   /* to drain */
    const char *metric;
    int64_t dropped_speeds;
} ifp_capture;

static void note_speed(void *context, const ifp_speed *speed)
{
    ifp_relay_notes *notes = context;
    size_t count = atomic_load(&notes->speeds_found);
    notes->ring[count % RELAY_RING_SPEEDS] = (ifp_noted_speed){*speed, ifp_now_ns()};
    atomic_store(&notes->speeds_found, count + 1);
}

static void note_rate(void *context, const char *phase, double tokens_per_s)
{
    if (tokens_per_s > 0)
        note_speed(context, &(ifp_speed){.phase = phase,
                                         .source = "--metric",
                                         .label = "metric",
                                         .tokens = IFP_UNKNOWN,
                                         .time_s = NAN,
                                         .tokens_per_s = tokens_per_s,
                                         .depth = IFP_UNKNOWN,
                                         .sequences = IFP_UNKNOWN});
}

static void note_metric(void *context, const ifp_metric_match *match)
{
    note_rate(context, "prefill", match->prefill);
    note_rate(context, "decode", match->names_phases ? match->decode : match->first);
}

static ifp_status fork_relay(ifp_relay relay, ifp_relay_handle *handle, ifp_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, CANNOT_CAPTURE);
    relay.control = ends[1];
    handle->control = ends[0];
    handle->pid = ifp_fork_helper_process("output-relay");
    if (handle->pid == 0)
        ifp_relay_run(relay);
    ifp_status status =
        handle->pid < 0 ? ifp_fail_errno(err, IFP_ERR_SYSTEM, CANNOT_CAPTURE) : IFP_OK;
    close(ends[1]);
    return status;
}

static ifp_status start_relay(ifp_capture *capture, ifp_relay relay, ifp_error *err)
{
    relay.notes = ifp_shared_alloc(sizeof *relay.notes);
    if (!relay.notes)
        return ifp_fail_memory(err);
    ifp_relay_handle *handle = &capture->relays[capture->relay_count++];
    *handle = (ifp_relay_handle){.control = -1, .notes = relay.notes};
    IFP_TRY(capture->metric
                ? ifp_metric_open(capture->metric, note_metric, relay.notes, &relay.metric, err)
                : ifp_speed_parser_open(note_speed, relay.notes, &relay.parser, err));
    ifp_status status = fork_relay(relay, handle, err);
    ifp_speed_parser_close(relay.parser);
    ifp_metric_close(relay.metric);
    return status;
}

static bool is_writable(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

static ifp_status capture_stream(ifp_capture *capture, int fd, int *stand_in, ifp_error *err)
{
    int ends[2];
    ifp_relay relay = {.destination = fd, .is_terminal = isatty(fd)};
    if (!is_writable(fd) || (relay.is_terminal && !ifp_terminal_open(fd, ends, &relay.modes)))
        return IFP_OK;
    if (!relay.is_terminal && pipe2(ends, O_CLOEXEC) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, CANNOT_CAPTURE);
    relay.source = ends[0];
    *stand_in = ends[1];
    ifp_status status = start_relay(capture, relay, err);
    close(ends[0]);
    return status;
}

static bool streams_share_destination(void)
{
    struct stat output, error;
    return is_writable(STDOUT_FILENO) && is_writable(STDERR_FILENO) &&
           fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

/* A stream that is closed, or a terminal for which no stand-in can be had, is left alone. */
static ifp_status open_capture(void *state, ifp_recording *recording, ifp_error *err)
{
    ifp_capture *capture = state;
    capture->streams = recording->streams;
    capture->metric = recording->options->metric;
    if (!recording->options->capture || recording->options->pid)
        return IFP_OK;
    IFP_TRY(capture_stream(capture, STDOUT_FILENO, &capture->streams[0], err));
    if (!streams_share_destination())
        return capture_stream(capture, STDERR_FILENO, &capture->streams[1], err);
    capture->streams[1] = capture->streams[0]; /* only one pipe can keep their order */
    return IFP_OK;
}

static void close_streams(ifp_capture *capture)
{
    if (capture->streams[0])
        close(capture->streams[0]);
    if (capture->streams[1] && capture->streams[1] != capture->streams[0])
        close(capture->streams[1]);
    capture->streams[0] = capture->streams[1] = 0;
}

/* The program has its copies of the streams by now. */
static void start_capture(void *state, ifp_recording *recording)
{
    ifp_capture *capture = state;
    close_streams(capture);
    recording->is_captured = capture->relay_count > 0;
}

static void put_speed(ifp_capture *capture, ifp_recording *recording, const ifp_noted_speed *noted)
{
    if (recording->speed_count == MOST_SPEEDS) {
        ifp_profile_writer_drop_oldest(recording->writer, IFP_ROW_SPEED, SPEEDS_DROPPED_AT_ONCE);
        recording->speed_count -= SPEEDS_DROPPED_AT_ONCE;
        capture->dropped_speeds += SPEEDS_DROPPED_AT_ONCE;
    }
    const ifp_speed *speed = &noted->speed;
    ifp_speed_row row = {.id = recording->speed_count++,
                         .phase = speed->phase,
                         .label = speed->label,
                         .source = speed->source,
                         .tokens = speed->tokens,
                         .time_s = speed->time_s,
                         .tokens_per_s = speed->tokens_per_s,
                         .rank = IFP_UNKNOWN,
                         .role = ifp_role_named(speed->phase),
                         .is_benchmark = speed->is_benchmark,
                         .depth = speed->depth,
                         .sequences = speed->sequences,
                         .at_s = ifp_seconds(noted->printed_ns - recording->tasks->origin_ns)};
    ifp_profile_writer_put(recording->writer, IFP_ROW_SPEED, &row);
}

static void read_ring(ifp_capture *capture, ifp_relay_handle *relay, ifp_recording *recording)
{
    size_t end = atomic_load(&relay->notes->speeds_found);
    size_t skipped = ifp_gain(relay->speeds_read + MOST_SPEEDS, end);
    capture->dropped_speeds += (int64_t)skipped;
    for (relay->speeds_read += skipped; relay->speeds_read < end; relay->speeds_read++) {
        ifp_noted_speed noted = relay->notes->ring[relay->speeds_read % RELAY_RING_SPEEDS];
        atomic_thread_fence(memory_order_acquire);
        if (atomic_load(&relay->notes->speeds_found) - relay->speeds_read < RELAY_RING_SPEEDS)
            put_speed(capture, recording, &noted);
        else
            capture->dropped_speeds++; /* it was overwritten meanwhile */
    }
}

static void put_speeds(void *state, ifp_recording *recording)
{
    ifp_capture *capture = state;
    for (size_t i = 0; i < capture->relay_count; i++)
        read_ring(capture, &capture->relays[i], recording);
    if (capture->dropped_speeds > 0)
        ifp_profile_writer_put(recording->writer, IFP_ROW_OMISSION,
                               &(ifp_omission_row){.subject = "speeds",
                                                   .kept = recording->speed_count,
                                                   .dropped = capture->dropped_speeds,
                                                   .rule = "The latest speeds are kept."});
}

static bool drain_relay(ifp_relay_handle *relay, int interrupt_fd)
{
    if (relay->control < 0)
        return true;
    shutdown(relay->control, SHUT_WR);
    struct pollfd watched[] = {{.fd = relay->control, .events = POLLIN},
                               {.fd = interrupt_fd, .events = POLLIN}};
    while (poll(watched, IFP_COUNT(watched), -1) < 0 && errno == EINTR)
        continue;
    if (!watched[0].revents)
        return false;
    char byte;
    bool lives_on = read(relay->control, &byte, 1) == 1;
    close(relay->control);
    relay->control = -1;
    if (!lives_on)
        ifp_reap(relay->pid);
    return true;
}

/* Waits until all output has been passed on. False if `interrupt_fd` became readable first. */
static bool drain(ifp_capture *capture, int interrupt_fd)
{
    capture->asked = true;
    for (size_t i = 0; i < capture->relay_count; i++)
        if (!drain_relay(&capture->relays[i], interrupt_fd))
            return false;
    return true;
}

/* A reader may take for ever, so the profile is saved before this, and a signal ends the wait. */
static void finish_output(void *state, ifp_recording *recording)
{
    ifp_capture *capture = state;
    ifp_signals_take(recording->signals); /* these were for the program */
    while (!drain(capture, recording->signals->fd))
        if (ifp_signals_take(recording->signals))
            break;
    put_speeds(capture, recording);
    for (size_t i = 0; i < capture->relay_count && recording->output_errno == 0; i++)
        recording->output_errno = atomic_load(&capture->relays[i].notes->write_errno);
}

/* A relay whose stream is still held by a process in the background lives on. */
static void close_capture(void *state)
{
    ifp_capture *capture = state;
    close_streams(capture);
    if (!capture->asked) /* the program never ran, so the relays have nothing to wait for */
        drain(capture, -1);
    for (size_t i = 0; i < capture->relay_count; i++) {
        if (capture->relays[i].control >= 0)
            close(capture->relays[i].control);
        ifp_pages_free(capture->relays[i].notes, sizeof(ifp_relay_notes));
    }
}

const ifp_recorder_probe ifp_capture_probe = {
    .state_bytes = sizeof(ifp_capture),
    .open = open_capture,
    .on[IFP_ON_START] = start_capture,
    .on[IFP_ON_SAVE] = put_speeds,
    .on[IFP_ON_END] = finish_output,
    .close = close_capture,
};
