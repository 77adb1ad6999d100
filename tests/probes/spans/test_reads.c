/* From a thread's reads of weights to the profile's rows, with the kernel's own answers. */
#include "host/residency.h"
#include "probe_state.h"
#include "rig.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIECE_BYTES 40960

static test_rig rig;
static char weights[PIECE_BYTES];

static void open_rig(void)
{
    int node;
    if (syscall(SYS_get_mempolicy, &node, NULL, 0UL, NULL, 0UL) != 0)
        skip();
    rig_open(&rig);
    rig_open_probe(&rig, 2);
    rig_join_all(&rig);
    rig_phase(&rig, "decode", 1);
}

static ifp_weight_read_row total_of(const ifp_profile *profile, int64_t thread, int64_t mapped)
{
    ifp_weight_read_row total = {0};
    for (size_t i = 0; i < profile->weight_reads.count; i++) {
        const ifp_weight_read_row *row = &profile->weight_reads.rows[i];
        if (row->thread == thread && row->mapped == mapped) {
            total.samples += row->samples;
            total.bytes += row->bytes;
        }
    }
    return total;
}

/* Member 1's pieces repeat with a period that divides a stretch, and every fourth is mapped. */
static void samples_stand_for_the_bytes_and_keep_no_rhythm(void **state)
{
    (void)state;
    open_rig();
    for (int i = 0; i < 1000000; i++)
        ifp_probe_read(rig.probe, 0, weights, PIECE_BYTES);
    ifp_probe_read(rig.probe, 2, weights, PIECE_BYTES); /* no such member */
    shared_reads *reads = &shared_lane_of(&rig.probe->layout, 1)->reads;
    for (int i = 0; i < 4096; i++)
        if (shared_count_read(reads, 4096))
            ifp_probe_sample_read(rig.probe, 1, (weight_read){weights, 16384, 4096, i % 4 == 0});

    ifp_profile *profile = rig_finish(&rig);
    ifp_weight_read_row lead = total_of(profile, 0, 0);
    assert_true(fabs((double)lead.bytes / (1e6 * PIECE_BYTES) - 1) < 0.005);
    assert_in_range(lead.samples, 2000, 6000);
    ifp_weight_read_row copied = total_of(profile, 1, 0), mapped = total_of(profile, 1, 1);
    assert_int_equal(copied.bytes + mapped.bytes, 4096 * 4096);
    assert_true(fabs((double)mapped.bytes / (4096 * 4096) - 0.25) < 0.05);
    assert_int_equal(profile->memory_policies.count, 1);
    assert_non_null(profile->memory_policies.rows[0].policy);
    assert_null(rig_omission(profile, "weight_reads"));
    ifp_profile_free(profile);
}

static void only_a_policy_that_was_set_exempts_from_balancing(void **state)
{
    (void)state;
    const int32_t asks_for_balancing = 1 << 13;
    const struct {
        int32_t policy;
        int64_t exempt;
    } cases[] = {{MPOL_DEFAULT, 0},
                 {MPOL_LOCAL, 1},
                 {MPOL_BIND, 1},
                 {MPOL_BIND | asks_for_balancing, 0},
                 {-1, IFP_UNKNOWN}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        open_rig();
        for (int read = 0; read < 100; read++)
            ifp_probe_read(rig.probe, 0, weights, PIECE_BYTES);
        shared_lane_of(&rig.probe->layout, 0)->reads.policy = cases[i].policy;
        ifp_profile *profile = rig_finish(&rig);
        assert_int_equal(profile->memory_policies.count, 1);
        assert_int_equal(profile->memory_policies.rows[0].exempt, cases[i].exempt);
        ifp_profile_free(profile);
    }
}

/* The filter holds for this thread alone. */
static void *read_in_a_container(void *confined)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_get_mempolicy, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    *(bool *)confined = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                              &(struct sock_fprog){IFP_COUNT(program), program}) == 0;
    for (int i = 0; i < 1000; i++)
        ifp_probe_read(rig.probe, 0, weights, PIECE_BYTES);
    return NULL;
}

static void a_refusal_ends_the_sampling_and_is_explained(void **state)
{
    (void)state;
    open_rig();
    pthread_t thread;
    bool confined = false;
    assert_int_equal(pthread_create(&thread, NULL, read_in_a_container, &confined), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    uint64_t next = shared_lane_of(&rig.probe->layout, 0)->reads.sample_at;
    ifp_profile *profile = rig_finish(&rig);
    if (confined) {
        assert_true(next == UINT64_MAX);
        assert_int_equal(profile->weight_reads.count, 0);
        assert_non_null(strstr(rig_omission(profile, "weight_reads")->rule, "SYS_NICE"));
    }
    ifp_profile_free(profile);
    if (!confined)
        skip();
}

static void one_numa_node_needs_no_samples(void **state)
{
    (void)state;
    open_rig();
    assert_int_equal(ifp_probe_observer(rig.probe)->read != NULL, ifp_count_numa_nodes("") > 1);
    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(profile->weight_reads.count + profile->memory_policies.count, 0);
    ifp_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_stand_for_the_bytes_and_keep_no_rhythm),
        cmocka_unit_test(only_a_policy_that_was_set_exempts_from_balancing),
        cmocka_unit_test(a_refusal_ends_the_sampling_and_is_explained),
        cmocka_unit_test(one_numa_node_needs_no_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
