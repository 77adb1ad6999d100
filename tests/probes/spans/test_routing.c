/* From a router's choices to the profile's rows. */
#include "rig.h"

#include <math.h>

#define EXPERTS 4

static void route(const test_rig *rig, uint32_t layer, uint32_t tokens, const uint32_t *choices)
{
    const ifp_observer *observer = ifp_probe_observer(rig->probe);
    observer->routed(observer->context, &(ifp_routed){layer, EXPERTS, tokens, choices});
}

static void choices_are_summed_by_phase_and_layer(void **state)
{
    (void)state;
    static const char *const names[] = {"norm", "matmul", "sample"};
    ifp_probe_options options = {.threads = 1,
                                 .layers = RIG_LAYERS,
                                 .experts = EXPERTS,
                                 .kernel_names = names,
                                 .kernel_count = IFP_COUNT(names)};
    test_rig rig;
    rig_open(&rig);
    assert_ok(ifp_probe_open(&options, &rig.probe, &test_error));
    rig.members = 1;
    rig_join_all(&rig);
    route(&rig, 0, 1, (uint32_t[]){1, 1, 0, 0}); /* outside any phase */
    rig_phase(&rig, "prefill", 1);
    route(&rig, 1, 3, (uint32_t[]){3, 2, 1, 0});
    route(&rig, 1, 1, (uint32_t[]){1, 0, 1, 0});
    route(&rig, RIG_LAYERS, 1, (uint32_t[]){1, 1, 0, 0}); /* no such layer */
    rig_phase(&rig, "decode", 1);
    route(&rig, RIG_LAYERS - 1, 1, (uint32_t[]){0, 0, 1, 1});

    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(profile->routing.count, 2);
    const ifp_routing_row *row = profile->routing.rows;
    assert_true(row->phase == 0 && row->layer == 1 && row->experts == EXPERTS);
    assert_true(row->passes == 2 && row->tokens == 4 && row->choices == 8 && row->reads == 5);
    assert_true(row->experts_chosen == 3 && row->busiest_choices == 4);
    assert_true(fabs(row->effective_experts - pow(2, 1.5)) < 1e-9); /* shares of 1/2, 1/4, 1/4 */
    row++;
    assert_true(row->phase == 1 && row->layer == RIG_LAYERS - 1 && row->choices == 2);
    assert_true(fabs(row->effective_experts - 2) < 1e-9);
    ifp_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(choices_are_summed_by_phase_and_layer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
