#include "watched_server.h"

#include <errno.h>
#include <inferprof/clock.h>
#include <inferprof/pids.h>
#include <inferprof/printable.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define GRACE_S 5
#define CHECK_S 0.1
#define TAIL_BYTES 2000
#define TAIL_LINES 8

/* Shared with the recorder's process, which fills in the second part. */
struct ifp_recorder_link {
    ifp_record_options record;
    int socket, output;

    int recorder_pid, server_pid;
    uint64_t origin_ns;
    bool has_answered;
    ifp_status status;
    ifp_record_result result;
    ifp_error error;
};
typedef struct ifp_recorder_link recorder_link;

static void tell(int socket, ifp_wish wish)
{
    send(socket, &wish, sizeof wish, MSG_NOSIGNAL);
}

static void on_start(void *context, int pid, uint64_t origin_ns)
{
    recorder_link *link = context;
    link->recorder_pid = getpid();
    link->server_pid = pid;
    link->origin_ns = origin_ns;
    tell(link->socket, IFP_WISH_NOTHING);
}

static ifp_wish hear(int socket)
{
    ifp_wish wish;
    return recv(socket, &wish, sizeof wish, MSG_DONTWAIT) == sizeof wish ? wish : IFP_WISH_NOTHING;
}

static ifp_wish on_readable(void *context)
{
    return hear(((const recorder_link *)context)->socket);
}

static void on_border(void *context, double at_s)
{
    (void)at_s;
    tell(((const recorder_link *)context)->socket, IFP_WISH_NOTHING);
}

static int run_recorder(void *context)
{
    recorder_link *link = context;
    dup2(link->output, STDOUT_FILENO);
    dup2(link->output, STDERR_FILENO);
    ifp_record_options record = link->record;
    record.companion = &(ifp_companion){link, link->socket, on_start, on_readable, on_border};
    link->status = ifp_record(&record, &link->result, &link->error);
    link->has_answered = true;
    return 0;
}

static bool await_end(ifp_watched_server *server, double most_s)
{
    server->has_ended = server->has_ended || ifp_supervisor_follow(&server->supervisor, most_s);
    return server->has_ended;
}

bool ifp_watched_server_runs(ifp_watched_server *server)
{
    return !await_end(server, 0);
}

static void await_answer(ifp_watched_server *server)
{
    struct pollfd answer = {.fd = server->socket, .events = POLLIN};
    while (poll(&answer, 1, (int)(CHECK_S * 1000)) <= 0 && ifp_watched_server_runs(server))
        continue;
    hear(server->socket);
}

/* The recorder's redactor is a copy, and ours must know the line too, to print fixes as typed. */
static void remember_line(const ifp_record_options *record)
{
    ifp_text typed = {0}, saved = {0};
    ifp_text_shell_line(&typed, record->argv);
    ifp_redact_line(record->redactor, ifp_text_string(&typed), (ifp_line_origin){0}, &saved);
    ifp_text_release(&typed);
    ifp_text_release(&saved);
}

ifp_status ifp_watched_server_start(const ifp_record_options *record, int output,
                                    ifp_watched_server *out, ifp_error *err)
{
    if (!record->pid)
        remember_line(record);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot start the recorder");
    recorder_link *link = ifp_shared_alloc(sizeof *link);
    *out = (ifp_watched_server){{.task = run_recorder, .context = link}, link, .socket = ends[0]};
    if (link) {
        *link = (recorder_link){*record, .socket = ends[1], .output = output};
        link->record.helper_pid = getpid();
    }
    fflush(NULL);
    ifp_status status = link ? ifp_supervisor_start(&out->supervisor, err) : ifp_fail_memory(err);
    close(ends[1]);
    if (status != IFP_OK) {
        close(ends[0]);
        if (link)
            ifp_pages_free(link, sizeof *link);
        return status;
    }
    await_answer(out);
    out->origin_ns = link->origin_ns;
    if (link->recorder_pid)
        return IFP_OK;
    ifp_record_result unused;
    IFP_TRY(ifp_watched_server_stop(out, &(sig_atomic_t){0}, &unused, err));
    return ifp_fail(err, IFP_ERR_SYSTEM, "the recorder ended before it had begun");
}

void ifp_watched_server_mark(ifp_watched_server *server)
{
    tell(server->socket, IFP_WISH_BORDER);
    await_answer(server);
}

static bool is_child_of(int pid, int parent_pid)
{
    ifp_task_stat stat;
    return ifp_task_read_stat_once(pid, pid, &stat) && stat.parent_pid == parent_pid;
}

/* The recorder leads the group, and passes the signal on to a server that has left it. Returns the
 * last signal that was sent. */
static int end_server(ifp_watched_server *server, const volatile sig_atomic_t *signals)
{
    const recorder_link *link = server->link;
    sig_atomic_t before = *signals;
    ifp_supervisor_ask_to_end(&server->supervisor);
    for (uint64_t until_ns = ifp_deadline_ns(GRACE_S);
         *signals == before && ifp_now_ns() < until_ns;)
        if (ifp_supervisor_await_all(&server->supervisor, CHECK_S))
            return SIGTERM;
    if (!is_child_of(link->server_pid, link->recorder_pid))
        return SIGTERM;
    kill(link->server_pid, SIGKILL);
    return SIGKILL;
}

ifp_status ifp_watched_server_stop(ifp_watched_server *server, const volatile sig_atomic_t *signals,
                                   ifp_record_result *out, ifp_error *err)
{
    recorder_link *link = server->link;
    int sent = 0;
    if (link->record.pid)
        tell(server->socket, IFP_WISH_STOP);
    else if (link->recorder_pid && ifp_watched_server_runs(server))
        sent = end_server(server, signals);
    while (!await_end(server, CHECK_S))
        continue;
    ifp_supervisor_stop(&server->supervisor);
    close(server->socket);

    if (link->record.pid || (sent && link->result.exit_code == 128 + sent)) {
        link->result.exit_code = IFP_UNKNOWN;
        link->result.signal = 0;
    }
    ifp_status status = IFP_OK;
    if (!link->has_answered)
        status = ifp_fail(err, IFP_ERR_SYSTEM, "the server's recorder was killed");
    else if (link->status != IFP_OK)
        status = ifp_fail(err, link->status, "%s", link->error.message);
    else
        *out = link->result;
    ifp_pages_free(link, sizeof *link);
    return status;
}

ifp_status ifp_watched_server_load_profile(const ifp_record_options *record,
                                           const ifp_record_result *result, ifp_profile **out,
                                           ifp_error *err)
{
    IFP_TRY(ifp_profile_load(record->profile_path, out, err));
    (*out)->run.exit_code = result->exit_code;
    if (!record->pid)
        (*out)->run.running_processes = 0; /* the supervisor has seen to that */
    return IFP_OK;
}

void ifp_print_last_lines(int output, FILE *log)
{
    char tail[TAIL_BYTES + 1];
    off_t size = lseek(output, 0, SEEK_END);
    ssize_t length = pread(output, tail, TAIL_BYTES, size > TAIL_BYTES ? size - TAIL_BYTES : 0);
    tail[length > 0 ? length : 0] = '\0';
    const char *lines[TAIL_LINES];
    size_t count = 0;
    for (char *rest, *line = strtok_r(tail, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest))
        lines[count++ % TAIL_LINES] = line;
    for (size_t i = count > TAIL_LINES ? count - TAIL_LINES : 0; i < count; i++)
        ifp_print_line(log, "  %s", lines[i % TAIL_LINES]);
}
