#include "papi_query.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_S 10

static _Noreturn void answer_in_silence(papi_query *query)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    ifp_papi_answer(query);
    query->answered = true;
    _exit(0);
}

static void await_child(int pid)
{
    uint64_t start_ns = ifp_now_ns();
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (ifp_seconds(ifp_now_ns() - start_ns) > PATIENCE_S)
            kill(pid, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
}

static void ask(papi_query *query)
{
    papi_query *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED) {
        *shared = *query;
        int pid = fork();
        if (pid == 0)
            answer_in_silence(shared);
        if (pid > 0)
            await_child(pid);
        if (shared->answered)
            *query = *shared;
        munmap(shared, sizeof *shared);
    }
    if (!query->answered)
        snprintf(query->survey.reason, sizeof query->survey.reason,
                 "PAPI could not be run, crashed, or gave no answer in %d s. Name another libpapi "
                 "in " PAPI_LIBRARY_VARIABLE ".",
                 PATIENCE_S);
}

ifp_status ifp_papi_resolve(event_plan *plan, ifp_error *err)
{
    papi_query query = {.plan = *plan};
    ask(&query);
    for (size_t i = 0; i < plan->count; i++) {
        if (query.unknown[i])
            return ifp_fail(err, IFP_ERR_USAGE,
                            "PAPI %s knows no event '%s' on this CPU; 'inferprof machine' and "
                            "papi_native_avail list the names",
                            query.survey.version, plan->events[i].name);
        if (query.survey.reason[0])
            ifp_event_refuse(&query.plan.events[i], "%s", query.survey.reason);
    }
    *plan = query.plan;
    return IFP_OK;
}

void ifp_papi_survey(papi_survey *out)
{
    papi_query query = {.wants_lists = true};
    ask(&query);
    *out = query.survey;
}
