/*
 * OpenMP threads that compute side by side, and then print the kernel's account of themselves: a
 * line of JSON for each. Usage: team SECONDS [--mib N] [--hop] [--rest]
 *   --mib   each thread first fills so much memory
 *   --hop   each thread moves to the next CPU of its mask three times
 *   --rest  afterwards each thread sleeps for as long as it computed
 * Where starting is slow, as on a busy host, SECONDS grows in proportion.
 */
#include <linux/mempolicy.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STAGES 4
#define SLOW_START_S 1.0

typedef struct {
    double seconds;
    size_t bytes;
    bool hop, rest;
} options;

/* OpenMP's own barrier spins, which takes the host's CPUs from the other emulated ones. */
static pthread_barrier_t barrier;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void compute(double seconds, cpu_set_t *seen)
{
    volatile unsigned value = 1;
    for (double end_s = seconds_on(CLOCK_MONOTONIC) + seconds;
         seconds_on(CLOCK_MONOTONIC) < end_s;) {
        for (int i = 0; i < 100000; i++)
            value = value * 3 + 1;
        CPU_SET((size_t)sched_getcpu(), seen);
    }
}

static void set_mask(const cpu_set_t *mask)
{
    if (sched_setaffinity(0, sizeof *mask, mask) != 0)
        abort();
}

static void hop(const cpu_set_t *mask)
{
    size_t cpu = (size_t)sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, mask));
    cpu_set_t next = {0};
    CPU_SET(cpu, &next);
    set_mask(&next);
    set_mask(mask);
}

static void print_cpus(const char *key, const cpu_set_t *cpus)
{
    printf(", \"%s\": [", key);
    for (size_t cpu = 0, count = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            printf("%s%zu", count++ ? ", " : "", cpu);
    printf("]");
}

/* The number after the first `separator` on the first line that begins with `key`. */
static double read_number(const char *path, const char *key, char separator)
{
    FILE *file = fopen(path, "r");
    char line[256];
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0 && strchr(line, separator)) {
            fclose(file);
            return strtod(strchr(line, separator) + 1, NULL);
        }
    abort();
}

static void print_account(const cpu_set_t *mask, const cpu_set_t *seen, double start_s)
{
    int policy;
    unsigned long nodes;
    if (syscall(SYS_get_mempolicy, &policy, &nodes, 8 * sizeof nodes, NULL, 0) != 0)
        abort();
    printf("{\"pid\": %d, \"tid\": %d, \"number\": %d", getpid(), gettid(), omp_get_thread_num());
    print_cpus("mask", mask);
    print_cpus("seen", seen);
    printf(", \"memory\": \"%s\", \"node_mask\": %lu",
           policy == MPOL_BIND         ? "bind"
           : policy == MPOL_INTERLEAVE ? "interleave"
           : policy == MPOL_PREFERRED  ? "preferred"
                                       : "default",
           nodes);
    printf(", \"rank\": %s", getenv("SLURM_PROCID") ? getenv("SLURM_PROCID") : "null");
    printf(", \"wait\": \"%s\"", getenv("OMP_WAIT_POLICY") ? getenv("OMP_WAIT_POLICY") : "default");
    printf(", \"migrations\": %.0f, \"runqueue_s\": %f, \"cpu_s\": %f, \"elapsed_s\": %f}\n",
           read_number("/proc/thread-self/sched", "se.nr_migrations", ':'),
           read_number("/proc/thread-self/schedstat", "", ' ') * 1e-9,
           seconds_on(CLOCK_THREAD_CPUTIME_ID), seconds_on(CLOCK_MONOTONIC) - start_s);
    fflush(stdout);
}

static void take_part(options *asked)
{
    double start_s = seconds_on(CLOCK_MONOTONIC);
    cpu_set_t mask, seen = {0};
    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        abort();
    if (asked->bytes > 0 && mmap(NULL, asked->bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        abort();
    double slowness = seconds_on(CLOCK_THREAD_CPUTIME_ID) / SLOW_START_S;
    if (omp_get_thread_num() == 0 && slowness > 1)
        asked->seconds *= slowness;
    pthread_barrier_wait(&barrier);
    for (int stage = 0; stage < STAGES; stage++) {
        if (asked->hop && stage > 0)
            hop(&mask);
        compute(asked->seconds / STAGES, &seen);
    }
    if (asked->rest)
        usleep((useconds_t)(1e6 * asked->seconds));
    flockfile(stdout);
    print_account(&mask, &seen, start_s);
    funlockfile(stdout);
    pthread_barrier_wait(&barrier);
}

int main(int argc, char **argv)
{
    options asked = {.seconds = argc > 1 ? strtod(argv[1], NULL) : 0};
    for (int i = 2; i < argc; i++) {
        asked.hop |= strcmp(argv[i], "--hop") == 0;
        asked.rest |= strcmp(argv[i], "--rest") == 0;
        if (strcmp(argv[i - 1], "--mib") == 0)
            asked.bytes = strtoul(argv[i], NULL, 10) << 20;
    }
    pthread_barrier_init(&barrier, NULL, (unsigned)omp_get_max_threads());
#pragma omp parallel
    take_part(&asked);
    return 0;
}
