/* The probe in a process of its own, which may die, be limited, or not be a probe at all. */
#include "channel.h"
#include "rig.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the child's wait status. */
static int run_child(test_rig *rig, int (*job)(test_rig *))
{
    rig_open(rig);
    pid_t child = fork();
    if (child == 0)
        _exit(job(rig));
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static int die_inside_a_step(test_rig *rig)
{
    rig_open_probe(rig, 2);
    rig_join_all(rig);
    rig_phase(rig, "prefill", 1);
    rig_phase(rig, "decode", 50);
    rig_steps(rig, 2);
    rig_report(rig, 1, rig->steps);
    return raise(SIGKILL);
}

static void a_killed_process_leaves_its_totals(void **state)
{
    (void)state;
    test_rig rig;
    assert_int_equal(run_child(&rig, die_inside_a_step), SIGKILL);
    struct pollfd ready = {.fd = ifp_receiver_fd(rig.receiver), .events = POLLIN};
    assert_int_equal(poll(&ready, 1, 0), 1);
    ifp_receiver_accept(rig.receiver);
    assert_int_equal(ifp_receiver_probe_count(rig.receiver), 1);
    assert_int_equal(poll(&ready, 1, 0), 0);

    ifp_profile *profile = rig_finish(&rig);
    assert_int_not_equal(profile->processes.rows[0].pid, getpid());
    rig_assert_totals(profile, 0, 2, 1);
    double tick_s = profile->phases.rows[0].time_s / RIG_PASS_TICKS;
    int steps = 50 * RIG_STEPS + 3;
    assert_near(profile->phases.rows[1].time_s / tick_s, steps * RIG_STEP_TICKS, 0.01);
    assert_int_equal(profile->passes.count, 51);
    ifp_kernel_row total = rig_total(profile, 1, NULL);
    assert_int_equal(total.calls, 2 * steps - 1);
    assert_near(total.longest_s / tick_s, steps * RIG_SLOW_TICKS,
                0.01); /* member 1 was slow last */
    assert_true(profile->spans.rows[profile->spans.count - 1].pass == IFP_UNKNOWN);
    ifp_profile_free(profile);
}

static int offer_what_is_not_a_probe(test_rig *rig)
{
    for (int sealed = 0; sealed < 2; sealed++) {
        int fd = memfd_create("zeros", MFD_ALLOW_SEALING);
        if (ftruncate(fd, 10000000) != 0 || (sealed && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0))
            return 1;
        ifp_channel_offer(fd);
    }
    ifp_channel_offer(-1); /* connects, and sends nothing */
    for (int probes = 0; probes < 2; probes++) {
        rig_open_probe(rig, 1);
        ifp_probe_join(rig->probe, 0, NULL);
        rig_phase(rig, "decode", 3);
        ifp_probe_close(rig->probe);
    }
    return 0;
}

static void foreign_memory_is_reported_and_the_other_probes_are_kept(void **state)
{
    (void)state;
    test_rig rig;
    assert_int_equal(run_child(&rig, offer_what_is_not_a_probe), 0);
    ifp_profile *profile = rig_finish(&rig);
    const ifp_omission_row *omission = rig_omission(profile, "probes");
    assert_true(omission && omission->kept == 2 && omission->dropped == 2);
    rig_assert_totals(profile, 0, 1, 3);
    rig_assert_totals(profile, 1, 1, 3);
    ifp_profile_free(profile);
}

static int probe_as_another_user(test_rig *rig)
{
    if (geteuid() != 0 || setuid(65534) != 0)
        return 77;
    rig_open_probe(rig, 1);
    rig_phase(rig, "decode", 1);
    return 0;
}

static void another_users_probe_is_ignored(void **state)
{
    (void)state;
    test_rig rig;
    int status = run_child(&rig, probe_as_another_user);
    ifp_profile *profile = rig_finish(&rig);
    size_t phases = profile->phases.count;
    ifp_profile_free(profile);
    if (WEXITSTATUS(status) == 77) {
        print_message("only root can become another user\n");
        skip();
    }
    assert_true(status == 0 && phases == 0);
}

static int probe_under_file_limits(test_rig *rig)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8000000, 8000000});
    rig_open_probe(rig, 1);
    ifp_probe_join(rig->probe, 0, NULL);
    for (int phase = 0; phase < 100; phase++)
        rig_phase(rig, "row", 1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
    ifp_probe_options options = {.threads = 1};
    return ifp_probe_open(&options, &rig->probe, &test_error) != IFP_ERR_SYSTEM ||
           !strstr(test_error.message, "ulimit -f");
}

static void a_file_size_limit_gathers_phases_and_raises_no_signal(void **state)
{
    (void)state;
    test_rig rig;
    assert_int_equal(run_child(&rig, probe_under_file_limits), 0);
    ifp_profile *profile = rig_finish(&rig);
    size_t count = profile->phases.count;
    assert_in_range(count, 2, 99);
    assert_int_equal(profile->phases.rows[count - 1].passes, 100 - (count - 1));
    ifp_profile_free(profile);
}

static void a_probe_outlives_its_recorder(void **state)
{
    (void)state;
    test_rig rig;
    rig_open(&rig);
    ifp_profile_free(rig_finish(&rig));
    rig_open_probe(&rig, 1); /* the environment names a socket that has gone */
    assert_non_null(ifp_probe_observer(rig.probe));
    rig_phase(&rig, "decode", 100);
    ifp_probe_close(rig.probe);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_process_leaves_its_totals),
        cmocka_unit_test(foreign_memory_is_reported_and_the_other_probes_are_kept),
        cmocka_unit_test(another_users_probe_is_ignored),
        cmocka_unit_test(a_file_size_limit_gathers_phases_and_raises_no_signal),
        cmocka_unit_test(a_probe_outlives_its_recorder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
