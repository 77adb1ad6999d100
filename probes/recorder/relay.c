#include "relay.h"

#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <inferprof/process.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define TERMINAL_CAPACITY_BYTES 131072 /* more than a pseudo-terminal holds */
#define GATHER_MS 10
#define BULK_BYTES 4000 /* a terminal gives 4095 at most */
#define BULK_NS 1000000000

/* Any other that we held, such as the other stream, would keep its reader from seeing the end. */
static void keep_only_own_descriptors(ifp_relay *relay)
{
    int *own[] = {&relay->destination, &relay->source, &relay->control};
    int count = (int)IFP_COUNT(own);
    for (int i = 0; i < count; i++)
        if (*own[i] < count)
            *own[i] = fcntl(*own[i], F_DUPFD, count);
    for (int i = 0; i < count; i++)
        *own[i] = dup2(*own[i], i);
    ifp_close_from(count);
}

/* When the reader has gone we go too, so that the program's next write fails as it would have. A
 * full disk cannot be passed back, and must not become a broken pipe. */
static void deliver(const ifp_relay *relay, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(relay->destination, bytes + done, length - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){.fd = relay->destination, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE || errno == ECONNRESET || relay->is_terminal) {
            _exit(0);
        } else {
            atomic_compare_exchange_strong(&relay->notes->write_errno, &(int){0}, errno);
            return;
        }
    }
}

/* Returns how many bytes were waiting. Exits at the stream's end. */
static size_t copy_chunk(ifp_relay *relay)
{
    char chunk[CHUNK_BYTES];
    ssize_t length = read(relay->source, chunk, sizeof chunk);
    bool ended = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
    if (relay->is_terminal)
        ifp_terminal_copy_modes(relay->source, relay->destination, &relay->modes);
    if (ended) {
        if (relay->metric)
            ifp_metric_finish(relay->metric);
        else
            ifp_speed_parser_finish(relay->parser);
        _exit(0);
    }
    if (length < 0)
        return 0;
    if (relay->metric)
        ifp_metric_feed(relay->metric, chunk, (size_t)length);
    else
        ifp_speed_parser_feed(relay->parser, chunk, (size_t)length);
    deliver(relay, chunk, (size_t)length);
    return (size_t)length;
}

/* A child in the background may write for ever, but what the program left fits in the buffer. */
static void catch_up(ifp_relay *relay)
{
    long left = relay->is_terminal ? TERMINAL_CAPACITY_BYTES : fcntl(relay->source, F_GETPIPE_SZ);
    for (size_t copied = 1; copied > 0 && left >= 0; left -= (long)copied)
        copied = copy_chunk(relay);
    send(relay->control, "", 1, MSG_NOSIGNAL);
    close(relay->control);
    relay->control = -1;
}

/* The program may have answered the terminal's signal before we did, and read the old size. */
static void follow_resize(const ifp_relay *relay, int resizes)
{
    struct signalfd_siginfo info;
    if (read(resizes, &info, sizeof info) > 0 &&
        ifp_terminal_copy_size(relay->destination, relay->source))
        kill(0, SIGWINCH);
}

static int watch_resizes(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGCONT); /* a stopped job is not told of a new size */
    return signalfd(-1, &signals, 0);
}

_Noreturn void ifp_relay_run(ifp_relay relay)
{
    enum {
        CONTROL,
        DESTINATION,
        RESIZES,
        SOURCE
    };
    keep_only_own_descriptors(&relay);
    fcntl(relay.source, F_SETFL, O_NONBLOCK);
    /* Outside the job, we still pass on its last words when it is killed. */
    if (!relay.is_terminal)
        setpgid(0, 0);
    int resizes = relay.is_terminal ? watch_resizes() : -1;

    uint64_t bulk_until_ns = 0;
    for (;;) {
        struct pollfd watched[] = {[CONTROL] = {.fd = relay.control, .events = POLLIN},
                                   [DESTINATION] = {.fd = relay.destination},
                                   [RESIZES] = {.fd = resizes, .events = POLLIN},
                                   [SOURCE] = {.fd = relay.source, .events = POLLIN}};
        uint64_t idle_since_ns = ifp_now_ns();
        poll(watched, IFP_COUNT(watched), -1);
        uint64_t now_ns = ifp_now_ns();
        if (watched[RESIZES].revents)
            follow_resize(&relay, resizes);
        if (copy_chunk(&relay) >= BULK_BYTES)
            bulk_until_ns = now_ns + BULK_NS;
        if (watched[DESTINATION].revents)
            _exit(0);
        /* Waking us costs more than the write, so a quick run of small writes is left to gather. */
        if (watched[CONTROL].revents)
            catch_up(&relay);
        else if (now_ns - idle_since_ns < GATHER_MS * UINT64_C(1000000) && now_ns > bulk_until_ns)
            poll(watched, SOURCE, GATHER_MS);
    }
}
