/*
 * Programs whose CPU time is hard to count. Usage: PROGRAM SCENARIO NUMBER REPORT_FILE
 *   turns RATE       two threads take turns, and each sleeps RATE times a second
 *   timer RATE       two threads do nothing but wake from a timer
 *   processes COUNT  starts so many short processes, one after another
 *   memory MIB       fills memory, and leaves it to the kernel to free
 *   exec MS          a second thread works for that long and calls exec
 */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define DURATION_S 0.4
#define BESIDE_EXEC_S 0.1

static char **arguments;
static long number;
static double start_s;
static sem_t turns[2];

static double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void report(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    int fd = open(arguments[3], O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    thread_report own = {.pid = getpid(),
                         .tid = (int)syscall(SYS_gettid),
                         .sleeps = usage.ru_nvcsw,
                         .cpu_s = seconds_on(CLOCK_THREAD_CPUTIME_ID)};
    if (write(fd, &own, sizeof own) != sizeof own)
        abort();
}

static void *take_turns(void *own_turn)
{
    bool is_second = own_turn == &turns[1];
    for (long round = 0; round < (long)(DURATION_S * (double)number); round++) {
        sem_wait(own_turn);
        double end_s = start_s + ((double)round + (is_second ? 1 : 0.5)) / (double)number;
        while (seconds_on(CLOCK_MONOTONIC) < end_s)
            continue;
        sem_post(&turns[!is_second]);
    }
    report();
    return NULL;
}

static void *follow_timer(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1);
    while (seconds_on(CLOCK_MONOTONIC) < start_s + DURATION_S)
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / number}, NULL);
    report();
    return unused;
}

static void burn(double seconds)
{
    for (double end_s = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *burn_and_exec(void *unused)
{
    burn((double)number * 1e-3);
    execl(arguments[0], arguments[0], "after", "0", arguments[3], NULL);
    return unused;
}

static int run_pair(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t other;
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    start_s = seconds_on(CLOCK_MONOTONIC);
    if (pthread_create(&other, NULL, second, &turns[1]) != 0)
        return 1;
    if (first)
        first(&turns[0]);
    return pthread_join(other, NULL);
}

static int start_processes(void)
{
    for (long i = 0; i < number; i++) {
        int pid;
        int status;
        if (posix_spawn(&pid, arguments[0], NULL, NULL, (char *[]){arguments[0], NULL}, environ) ||
            waitpid(pid, &status, 0) != pid || status != 0)
            return 1;
        usleep(500); /* else a fast CPU outruns a recorder that sanitizers slow down */
    }
    return 0;
}

static int fill_memory(void)
{
    size_t bytes = (size_t)number << 20;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    memset(memory, 1, bytes);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return argc == 1 ? 0 : 2;
    arguments = argv;
    number = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "turns") == 0)
        return run_pair(take_turns, take_turns);
    if (strcmp(argv[1], "timer") == 0)
        return run_pair(follow_timer, follow_timer);
    if (strcmp(argv[1], "processes") == 0)
        return start_processes();
    if (strcmp(argv[1], "memory") == 0)
        return fill_memory();
    burn(BESIDE_EXEC_S);
    return strcmp(argv[1], "exec") == 0 ? run_pair(NULL, burn_and_exec) : 0;
}
