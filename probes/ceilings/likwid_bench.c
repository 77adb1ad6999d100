#include "likwid_bench.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <inferprof/pids.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES ((size_t)4 << 20)
#define MAX_MEGABYTES_PER_S 1e9
#define POLL_MS 10

ifp_status ifp_likwid_bench_parse(const char *output, likwid_bandwidth *out, ifp_error *err)
{
    static const char rate_label[] = "\nMByte/s:", thread_label[] = " running on hwthread ";
    const char *rate = strstr(output, rate_label);
    char *end = NULL;
    double megabytes_per_s = rate ? strtod(rate + strlen(rate_label), &end) : 0;
    likwid_bandwidth result = {.bytes_per_s = megabytes_per_s * 1e6};
    for (const char *line = output; (line = strstr(line, "\nGroup: ")); line++) {
        const char *thread =
            memmem(line, strcspn(line + 1, "\n") + 1, thread_label, strlen(thread_label));
        if (thread)
            ifp_cpuset_add(&result.cpus, strtoul(thread + strlen(thread_label), NULL, 10));
    }
    if (!(megabytes_per_s > 0 && megabytes_per_s < MAX_MEGABYTES_PER_S) || *end != '\n' ||
        ifp_cpuset_count(&result.cpus) == 0)
        return ifp_fail(err, IFP_ERR_FORMAT, "likwid-bench printed no bandwidth");
    *out = result;
    return IFP_OK;
}

static const char *test_for(const char *isa)
{
    if (strcmp(isa, "AVX-512") == 0)
        return "load_avx512";
    return strcmp(isa, "AVX2") == 0 ? "load_avx" : "load";
}

/* It stays in our process group, so that Ctrl-C ends it too. Returns an errno. */
static int start(const likwid_request *request, int output, int *pid)
{
    char group[64], passes[16];
    snprintf(group, sizeof group, "N:%zukB:%u", request->bytes / 1000, request->threads);
    snprintf(passes, sizeof passes, "%u", request->passes);
    /* With -W each thread fills its own part, as ours do. */
    const char *argv[] = {"likwid-bench", "-t", test_for(request->read_isa), "-W", group, "-i",
                          passes,         NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int cause = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static ifp_status await(int pid, double patience_s, ifp_error *err)
{
    uint64_t start_ns = ifp_now_ns();
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (ifp_seconds(ifp_now_ns() - start_ns) > patience_s) {
            kill(pid, SIGKILL);
            ifp_reap(pid);
            return ifp_fail(err, IFP_ERR_SYSTEM, "likwid-bench did not finish in %g s", patience_s);
        }
        poll(NULL, 0, POLL_MS);
    }
    return IFP_OK;
}

static ifp_status run_into(int output, const likwid_request *request, likwid_bandwidth *out,
                           ifp_error *err)
{
    int pid;
    if ((errno = start(request, output, &pid)) != 0)
        return ifp_fail_errno(err, IFP_ERR_NO_PROGRAM, "likwid-bench cannot be started");
    IFP_TRY(await(pid, request->patience_s, err));
    char *printed = calloc(1, MAX_OUTPUT_BYTES + 1);
    if (!printed)
        return ifp_fail_memory(err);
    ifp_status status = pread(output, printed, MAX_OUTPUT_BYTES, 0) < 0
                            ? ifp_fail_errno(err, IFP_ERR_IO, "cannot read likwid-bench's output")
                            : ifp_likwid_bench_parse(printed, out, err);
    free(printed);
    return status;
}

ifp_status ifp_likwid_bench_run(const likwid_request *request, likwid_bandwidth *out,
                                ifp_error *err)
{
    int output = memfd_create("likwid-bench", MFD_CLOEXEC);
    if (output < 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot keep likwid-bench's output");
    ifp_status status = run_into(output, request, out, err);
    close(output);
    return status;
}
