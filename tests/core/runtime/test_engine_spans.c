/* What an observer of the engine sees, and that it changes nothing. */
#include "trial.h"

static void probes_change_no_bit(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&grouped, IFP_TYPE_Q8_0);
    trial t = {.model = model, .threads = 2, .batch = 3};
    float *without = run_trial(t);
    ifp_step_list steps = ifp_describe_steps(ifp_model_describe(model), false);
    ifp_probe_options options = {.threads = t.threads,
                                 .layers = 2,
                                 .kernel_names = steps.names,
                                 .kernel_count = IFP_STEP_KINDS};
    assert_ok(ifp_probe_open(&options, &t.probe, &test_error));
    ifp_probe_phase_begin(t.probe, "decode", 0);
    t.observer = ifp_probe_observer(t.probe);
    float *with = run_trial(t);
    assert_memory_equal(with, without, (size_t)TOKENS * VOCAB * sizeof *with);
    ifp_probe_close(t.probe);
    free(with);
    free(without);
    ifp_model_close(model);
}

typedef struct {
    uint64_t steps, layer_steps, last_arrivals, bytes, ops, end;
    bool broken;
} tally;

static void count_span(void *context, unsigned thread, const ifp_span *span)
{
    tally *mine = (tally *)context + thread;
    mine->broken |= (mine->steps > 0 && span->start != mine->end) || span->start > span->arrival ||
                    span->arrival > span->end || span->spin > span->end - span->arrival;
    mine->end = span->end;
    mine->steps++;
    mine->layer_steps += span->layer >= 0;
    mine->last_arrivals += span->arrived_last;
    mine->bytes += span->bytes;
    mine->ops += span->ops;
}

static void spans_cover_all_time_and_count_all_work(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&grouped, IFP_TYPE_Q8_0);
    tally each[3] = {0}, all = {0};
    ifp_observer observer = {.span = count_span, .context = each};
    free(run_trial((trial){.model = model, .threads = 3, .batch = 1, .observer = &observer}));
    for (size_t i = 0; i < IFP_COUNT(each); i++) {
        assert_false(each[i].broken);
        assert_int_equal(each[i].layer_steps, TOKENS * 2 * 5); /* five barriers a layer */
        all.last_arrivals += each[i].last_arrivals;
        all.bytes += each[i].bytes;
        all.ops += each[i].ops;
    }
    uint64_t weights = 2 * (96 * (96 + 32 + 32 + 96) + 3 * 96 * 160) + VOCAB * 96;
    uint64_t pairs = TOKENS * (TOKENS + 1) / 2; /* of a token and a position that it sees */
    assert_int_equal(all.last_arrivals, each[0].steps);
    assert_int_equal(all.ops, 2 * weights * TOKENS + pairs * 2 * 4 * 96);
    assert_int_equal(all.bytes, (weights + 96) / 32 * 34 * TOKENS + pairs * 2 * 2 * 32 * 2);
    ifp_model_close(model);
}

static void count_by_kernel(void *context, unsigned thread, const ifp_span *span)
{
    count_span(context, span->kernel, span);
    (void)thread;
}

static tally decoding_work(const char *name, ifp_step step)
{
    ifp_shape shape = tiny(name);
    ifp_model *model = open_shape(&shape, IFP_TYPE_Q8_0);
    tally kernels[IFP_STEP_KINDS] = {0};
    ifp_observer observer = {.span = count_by_kernel, .context = kernels};
    free(run_trial((trial){.model = model, .threads = 1, .batch = 1, .observer = &observer}));
    ifp_model_close(model);
    return kernels[step];
}

static void windows_and_states_count_what_they_read(void **state)
{
    (void)state;
    /* Two of its layers see 11 positions, and one sees all. */
    uint64_t pairs = 2 * (11 * TOKENS - 11 * 10 / 2) + TOKENS * (TOKENS + 1) / 2;
    tally attention = decoding_work("tiny-gemma3", IFP_STEP_ATTENTION);
    assert_int_equal(attention.ops, pairs * 4 * 6 * 32);
    assert_int_equal(attention.bytes, pairs * 2 * 2 * 32 * 2);
    uint64_t heads = (uint64_t)TOKENS * 3 * 6; /* of 32 values, with a convolution of 4 */
    tally recurrent = decoding_work("tiny-qwen35", IFP_STEP_RECURRENT);
    assert_int_equal(recurrent.ops, heads * (7 * 32 * 32 + 2 * 4 * 3 * 32));
    assert_int_equal(recurrent.bytes, heads * (32 * 32 + 3 * 3 * 32) * sizeof(float));
}

static void count_presence(void *context, unsigned thread, const ifp_span *span)
{
    tally *mine = (tally *)context + thread;
    mine->broken |= span->partial && thread > 0;
    mine->steps += span->skipped + 1;
    mine->layer_steps += span->layer >= 0;
    if (!span->partial)
        mine->end = mine->steps;
}

static void surplus_threads_sit_out_passes_and_change_no_bit(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&grouped, IFP_TYPE_Q8_0);
    tally each[3] = {0};
    ifp_observer observer = {.span = count_presence, .context = each};
    /* With these bystanders, one pass in three has a single token. */
    trial t = {.model = model, .threads = 1, .batch_threads = 3, .batch = 1, .bystanders = 2};
    t.observer = &observer;
    float *actual = run_trial(t);
    float *expected = run_trial((trial){.model = model, .threads = 1, .batch = TOKENS});
    assert_memory_equal(actual, expected, (size_t)TOKENS * VOCAB * sizeof *actual);
    free(actual);
    free(expected);
    assert_int_equal(each[0].layer_steps, TOKENS * 2 * 5);
    for (size_t i = 1; i < IFP_COUNT(each); i++) {
        assert_false(each[i].broken);
        assert_int_equal(each[i].layer_steps, (TOKENS - ifp_div_up(TOKENS, 3)) * 2 * 5);
        assert_int_equal(each[i].end, each[0].end);
    }
    ifp_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_change_no_bit),
        cmocka_unit_test(spans_cover_all_time_and_count_all_work),
        cmocka_unit_test(windows_and_states_count_what_they_read),
        cmocka_unit_test(surplus_threads_sit_out_passes_and_change_no_bit),
    };
    return cmocka_run_group_tests(tests, make_tokens, NULL);
}
