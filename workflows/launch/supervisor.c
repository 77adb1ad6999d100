#include "supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/process.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ASK_TO_END SIGRTMIN /* from our caller, whose SIGTERM is the order to kill */

enum {
    OUTPUT,
    ERRORS,
    ENDED,
    PIPES
};

static int execute(const char *const *argv)
{
    execvp(argv[0], (char *const *)argv);
    int cause = errno;
    dprintf(STDERR_FILENO, "%s: %s\n", argv[0], strerror(cause));
    return ifp_exit_code(cause == ENOENT ? IFP_ERR_NO_PROGRAM : IFP_ERR_CANNOT_RUN);
}

static _Noreturn void become_program(const ifp_supervisor *work, int pipes[PIPES][2],
                                     const sigset_t *mask)
{
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(pipes[OUTPUT][1], STDOUT_FILENO);
    dup2(pipes[ERRORS][1], STDERR_FILENO);
    close(pipes[ENDED][1]);
    if (work->variables)
        setsid();
    else
        setpgid(0, 0);
    for (const char *const *variable = work->variables; variable && *variable; variable++)
        if ((strchr(*variable, '=') ? putenv((char *)*variable) : unsetenv(*variable)) != 0)
            _exit(1);
    if (work->folder && chdir(work->folder) != 0) {
        dprintf(STDERR_FILENO, "%s: %s\n", work->folder, strerror(errno));
        _exit(1);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(work->task ? work->task(work->context) : execute(work->argv));
}

static bool is_child(int pid)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void kill_if_child(void *killed, int pid)
{
    if (is_child(pid))
        *(bool *)killed |= kill(pid, SIGKILL) == 0;
}

/* Orphans come to us, so this reaches even those that left the group. */
static void kill_descendants(void)
{
    for (int pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (pid > 0)
            continue;
        bool killed = false;
        ifp_visit_pids("/proc", kill_if_child, &killed);
        if (!killed)
            return;
        wait(NULL);
    }
}

static int await_signal(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, ASK_TO_END);
    return sigwaitinfo(&wanted, NULL);
}

/* Leaves the zombie, so that the number of its group is not given to another. True if the program
 * ended after it was asked to. */
static bool await_end_or_order(int program)
{
    bool was_asked = false;
    for (siginfo_t info = {0}; info.si_pid == 0;) {
        int number = await_signal();
        if (number == SIGTERM)
            return false;
        if (number == ASK_TO_END)
            was_asked = kill(-program, SIGTERM) == 0;
        waitid(P_PID, (id_t)program, &info, WEXITED | WNOHANG | WNOWAIT);
    }
    return was_asked;
}

/* An orphan in another group has missed the signal for the program's. */
static void ask_child(void *program, int pid)
{
    if (is_child(pid) && kill(-pid, SIGTERM) != 0 && getpgid(pid) != *(int *)program)
        kill(pid, SIGTERM);
}

static void await_descendants_or_order(int program)
{
    ifp_visit_pids("/proc", ask_child, &program);
    for (int pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (pid == 0 && await_signal() == SIGTERM)
            return;
}

static _Noreturn void supervise(const ifp_supervisor *work, int pipes[PIPES][2],
                                const sigset_t *mask)
{
    /* Not a session: the scheduler may weigh each of those as one task, which would give a trial
     * another share of the CPUs than the same line gets in the user's shell. */
    setpgid(0, 0);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int program = ifp_fork(0, NULL);
    if (program == 0)
        become_program(work, pipes, mask);
    if (program < 0)
        _exit(1);
    bool has_grace = await_end_or_order(program);
    if (!has_grace) {
        kill(-program, SIGKILL);
        kill(program, SIGKILL);
    }
    int status = ifp_reap(program);
    bool told = write(pipes[ENDED][1], &status, sizeof status) == sizeof status;
    if (has_grace)
        await_descendants_or_order(program);
    kill_descendants();
    _exit(!told);
}

ifp_status ifp_supervisor_start(ifp_supervisor *supervisor, ifp_error *err)
{
    int pipes[PIPES][2];
    size_t opened = 0;
    while (opened < PIPES && pipe2(pipes[opened], O_CLOEXEC) == 0)
        opened++;
    sigset_t mask;
    supervisor->pid = opened == PIPES ? ifp_fork(SIGTERM, &mask) : -1;
    if (supervisor->pid == 0)
        supervise(supervisor, pipes, &mask);
    const char *name = supervisor->task ? "a process" : supervisor->argv[0];
    ifp_status status =
        supervisor->pid < 0 ? ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot start %s", name) : IFP_OK;
    for (size_t i = 0; i < opened; i++) {
        close(pipes[i][1]);
        supervisor->pipes[i] = pipes[i][0];
        if (status != IFP_OK)
            close(pipes[i][0]);
        else if (i != ENDED)
            fcntl(pipes[i][0], F_SETFL, O_NONBLOCK);
    }
    return status;
}

/* False if there was nothing to read, or no more is wanted. */
static bool hand_on(const ifp_supervisor *supervisor, int stream)
{
    char bytes[65536];
    ssize_t length = read(supervisor->pipes[stream], bytes, sizeof bytes);
    return length > 0 && supervisor->take &&
           supervisor->take(supervisor->context, stream, bytes, (size_t)length);
}

static int poll_ms(double seconds)
{
    return (int)ceil(fmin(fmax(0, seconds) * 1000, INT_MAX));
}

/* The supervisor holds the streams open, so neither ends before the program. */
bool ifp_supervisor_follow(const ifp_supervisor *supervisor, double most_s)
{
    struct pollfd sources[PIPES];
    for (int i = 0; i < PIPES; i++)
        sources[i] = (struct pollfd){.fd = supervisor->pipes[i], .events = POLLIN};
    poll(sources, PIPES, poll_ms(most_s));
    for (int i = 0; i < ENDED && !sources[ENDED].revents; i++)
        if (sources[i].revents)
            hand_on(supervisor, i);
    return sources[ENDED].revents;
}

int ifp_supervisor_ended_fd(const ifp_supervisor *supervisor)
{
    return supervisor->pipes[ENDED];
}

void ifp_supervisor_ask_to_end(const ifp_supervisor *supervisor)
{
    kill(supervisor->pid, ASK_TO_END);
}

/* The pipe hangs up when the supervisor exits. */
bool ifp_supervisor_await_all(const ifp_supervisor *supervisor, double most_s)
{
    return poll(&(struct pollfd){.fd = supervisor->pipes[ENDED]}, 1, poll_ms(most_s)) > 0;
}

int ifp_supervisor_stop(const ifp_supervisor *supervisor)
{
    kill(supervisor->pid, SIGTERM);
    ifp_reap(supervisor->pid);
    int status;
    if (read(supervisor->pipes[ENDED], &status, sizeof status) != sizeof status)
        status = W_EXITCODE(1, 0);
    for (int i = 0; i < PIPES; i++) {
        while (i != ENDED && hand_on(supervisor, i))
            continue;
        close(supervisor->pipes[i]);
    }
    return status;
}
