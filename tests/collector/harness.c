#include "harness.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a container's default profile does. */
static void deny_perf(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = IFP_COUNT(filter), .filter = filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        _exit(1);
}

const char *fresh_path(void)
{
    static int count;
    return test_path("file-%d", count++);
}

void trial_start(trial *run)
{
    run->options.size = sizeof run->options;
    if (!run->options.profile_path)
        run->options.profile_path = fresh_path();
    outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "mmap failed");
    run->shared = shared;
    shared->status = ifp_fail(&shared->error, IFP_ERR_INTERRUPTED, "the recorder did not return");
    run->pid = fork();
    require(run->pid >= 0, "fork failed");
    if (run->pid > 0)
        return;
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
    if (run->deny_perf)
        deny_perf();
    if (run->prepare)
        run->prepare();
    shared->status = ifp_record(&run->options, &shared->result, &shared->error);
    _exit(0);
}

outcome trial_finish(trial *run)
{
    assert_int_equal(waitpid(run->pid, NULL, 0), run->pid);
    outcome result = *run->shared;
    munmap(run->shared, sizeof *run->shared);
    test_error = result.error;
    return result;
}

ifp_profile *trial_record(trial *run)
{
    trial_start(run);
    outcome ending = trial_finish(run);
    assert_ok(ending.status);
    assert_true(ending.result.saved);
    ifp_profile *profile;
    assert_ok(ifp_profile_load(run->options.profile_path, &profile, &test_error));
    assert_int_equal(profile->run.complete, 1);
    assert_int_equal(profile->run.exit_code, ending.result.exit_code);
    return profile;
}

void await_file(const char *path)
{
    struct stat info;
    for (int waited_ms = 0; stat(path, &info) != 0 || info.st_size == 0; waited_ms += 5) {
        require(waited_ms < 60000, "%s did not appear", path);
        usleep(5000);
    }
}

const char *find_variable(const ifp_profile *profile, int64_t process, const char *name)
{
    for (size_t i = 0; i < profile->settings.count; i++) {
        const ifp_setting_row *row = &profile->settings.rows[i];
        if (row->process == process && strcmp(row->scope, "environment") == 0 &&
            strcmp(row->key, name) == 0)
            return row->value;
    }
    return NULL;
}
