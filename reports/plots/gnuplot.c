#include "plots/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_OUTPUT_BYTES = 16 << 20
};

/* Returns an error number. `channel` becomes the child's standard input and output. */
static int spawn(int channel, pid_t *child)
{
    static char *const arguments[] = {"gnuplot", "--default-settings", NULL};
    static char *const environment[] = {"LC_ALL=C", NULL};
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int fd = STDIN_FILENO; !error && fd <= STDOUT_FILENO; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, channel, fd);
    if (!error)
        error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!error)
        error = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Returns the bytes still to send. A child that has stopped reading is sent no more. */
static size_t send_some(int channel, const char *bytes, size_t length)
{
    ssize_t sent = send(channel, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        return length;
    size_t left = sent < 0 ? 0 : length - (size_t)sent;
    if (left == 0)
        shutdown(channel, SHUT_WR);
    return left;
}

/* Sends and receives at once, so that neither side waits on a full buffer. */
static ifp_status exchange(int channel, const char *script, uint64_t deadline_ns, ifp_text *output)
{
    size_t length = strlen(script);
    size_t unsent = send_some(channel, script, length);
    for (uint64_t now; (now = ifp_now_ns()) < deadline_ns && output->length < MOST_OUTPUT_BYTES;) {
        struct pollfd wait = {channel, POLLIN | (unsent > 0 ? POLLOUT : 0), 0};
        if (poll(&wait, 1, (int)((deadline_ns - now) / 1000000) + 1) <= 0)
            continue;
        if (unsent > 0)
            unsent = send_some(channel, script + length - unsent, unsent);
        char bytes[16384];
        ssize_t received = recv(channel, bytes, sizeof bytes, MSG_DONTWAIT);
        if (received > 0)
            ifp_text_append(output, bytes, (size_t)received);
        else if (received == 0 || (errno != EAGAIN && errno != EINTR))
            return IFP_OK;
    }
    return IFP_ERR_LIMIT;
}

/* False if the child had to be killed. Where the caller ignores SIGCHLD, *status stays as it is. */
static bool reap(pid_t child, uint64_t deadline_ns, int *status)
{
    while (waitpid(child, status, WNOHANG) == 0) {
        if (ifp_now_ns() >= deadline_ns) {
            kill(child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, status, 0));
            return false;
        }
        poll(NULL, 0, 1);
    }
    return true;
}

static ifp_status converse(pid_t child, int channel, const char *script, unsigned timeout_ms,
                           ifp_text *output, ifp_error *err)
{
    uint64_t deadline_ns = ifp_now_ns() + (uint64_t)timeout_ms * 1000000;
    bool answered = exchange(channel, script, deadline_ns, output) == IFP_OK;
    int status = 0;
    if (!reap(child, answered ? deadline_ns : 0, &status) || !answered)
        return ifp_fail(err, IFP_ERR_LIMIT, "gnuplot did not finish within %g s and %d MiB",
                        timeout_ms / 1000.0, MOST_OUTPUT_BYTES >> 20);
    if (WIFSIGNALED(status))
        return ifp_fail(err, IFP_ERR_SYSTEM, "gnuplot ended on signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return ifp_fail(err, IFP_ERR_SYSTEM, "gnuplot failed with status %d", WEXITSTATUS(status));
    return output->failed ? ifp_fail_memory(err) : IFP_OK;
}

ifp_status ifp_gnuplot_run(const char *script, unsigned timeout_ms, ifp_text *output,
                           ifp_error *err)
{
    /* Unlike a pipe, a socket can be written without the risk of SIGPIPE. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "gnuplot could not be started");
    pid_t child;
    int error = spawn(ends[1], &child);
    close(ends[1]);
    ifp_status status;
    if (error == ENOENT)
        status = ifp_fail(err, IFP_ERR_NOT_FOUND, "gnuplot is not installed, or is not on PATH");
    else if (error)
        status = ifp_fail(err, IFP_ERR_SYSTEM, "gnuplot could not be started: %s", strerror(error));
    else
        status = converse(child, ends[0], script, timeout_ms, output, err);
    close(ends[0]);
    return status;
}
