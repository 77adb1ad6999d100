/* Uses signals in ways that a sampler could disturb. Exits with the number of the first that was.
 */
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define BURN_NS 60000000

static volatile sig_atomic_t counts[NSIG];

static void count(int number)
{
    counts[number]++;
}

static long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

static void burn(void)
{
    for (long end = cpu_ns() + BURN_NS; cpu_ns() < end;)
        continue;
}

/* Neither call is restarted after a handler, whatever its flags. */
static bool sleeps_are_whole(void)
{
    for (int i = 0; i < 100; i++) {
        for (long end = cpu_ns() + BURN_NS / 100; cpu_ns() < end;)
            continue;
        if (i % 2 ? poll(NULL, 0, 1) : nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL))
            return false;
    }
    return true;
}

static bool own_profiling_timer_works(void)
{
    signal(SIGPROF, count);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
    for (int tries = 0; tries < 20 && !counts[SIGPROF]; tries++)
        burn();
    return counts[SIGPROF] == 1;
}

static bool handlers_get_only_what_was_sent(void)
{
    struct sigaction old;
    sigaction(SIGURG, NULL, &old);
    for (int number = 1; number < SIGRTMAX; number++)
        signal(number, count);
    burn();
    raise(SIGURG);
    int total = 0;
    for (int number = 1; number < SIGRTMAX; number++)
        total += number == SIGPROF ? 0 : counts[number];
    return old.sa_handler == SIG_DFL && counts[SIGURG] == 1 && total == 1;
}

static bool blocked_signals_wait(void)
{
    sigset_t all;
    sigset_t old;
    sigset_t seen;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    burn();
    bool none = sigtimedwait(&all, NULL, &(struct timespec){0}) < 0;
    kill(getpid(), SIGURG);
    bool waited = counts[SIGURG] == 1;
    sigprocmask(SIG_SETMASK, &old, &seen);
    return none && waited && sigismember(&seen, SIGURG) && counts[SIGURG] == 2;
}

static bool handlers_can_be_reset(void)
{
    for (int number = 1; number < SIGRTMAX; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    burn();
    return counts[SIGURG] == 2;
}

int main(void)
{
    static bool (*const checks[])(void) = {sleeps_are_whole, own_profiling_timer_works,
                                           handlers_get_only_what_was_sent, blocked_signals_wait,
                                           handlers_can_be_reset};
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
        if (!checks[i]())
            return (int)i + 1;
    return 0;
}
