/* Copying, cutting back, caching and scoring sequences, and the requests that are refused. */
#include "trial.h"

static void feed(ifp_engine *engine, uint32_t sequence, size_t first, size_t count)
{
    ifp_batch_token batch[TOKENS];
    for (size_t i = 0; i < count; i++)
        batch[i] = (ifp_batch_token){tokens[first + i], sequence, true};
    assert_ok(ifp_engine_forward(engine, batch, count, &test_error));
}

static void run_with_engine(ifp_status (*lead)(ifp_team *, void *, ifp_error *),
                            const ifp_shape *shape)
{
    ifp_model *model = open_shape(shape, IFP_TYPE_Q8_0);
    ifp_team_options team = {.threads = 3, .lead = lead, .context = model};
    assert_ok(ifp_team_run(&team, &test_error));
    ifp_model_close(model);
}

static ifp_status lead_fan_out(ifp_team *team, void *model, ifp_error *err)
{
    enum {
        PROMPT = 130 /* into a second chunk of the cache */
    };
    ifp_engine_options options = {
        .sequences = 4, .context = TOKENS, .batch = TOKENS, .outputs = TOKENS};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, model, &options, &engine, err));
    float alone[VOCAB], continued[VOCAB];
    feed(engine, 0, PROMPT, 1);
    memcpy(alone, ifp_engine_logits(engine, 0), sizeof alone);
    ifp_engine_truncate(engine, 0, 0);
    feed(engine, 1, 50, 140); /* which the copy must replace */
    feed(engine, 0, 0, PROMPT);
    IFP_TRY(ifp_engine_fan_out(engine, 3, err));
    feed(engine, 0, PROMPT, 1);
    memcpy(continued, ifp_engine_logits(engine, 0), sizeof continued);
    for (uint32_t sequence = 1; sequence < 4; sequence++) {
        feed(engine, sequence, PROMPT, 1);
        assert_memory_equal(ifp_engine_logits(engine, 0), sequence < 3 ? continued : alone,
                            sizeof alone);
    }
    ifp_engine_destroy(engine);
    return IFP_OK;
}

static void copies_of_a_sequence_continue_as_it_does(void **state)
{
    (void)state;
    ifp_shape recurrent = tiny("tiny-qwen35"), sliding = tiny("tiny-gemma4e");
    run_with_engine(lead_fan_out, &grouped);
    run_with_engine(lead_fan_out, &recurrent);
    run_with_engine(lead_fan_out, &sliding);
}

static void feed_by_tens(ifp_engine *engine, uint32_t sequence, size_t first, size_t end)
{
    for (; first < end; first += 10)
        feed(engine, sequence, first, 10);
}

/* Its model forgets: by the time of a cut, a ring has gone round or a state has moved on. */
static ifp_status lead_cuts(ifp_team *team, void *model, ifp_error *err)
{
    ifp_engine_options options = {
        .sequences = 2, .context = TOKENS, .batch = 10, .outputs = 10, .marks = true};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, model, &options, &engine, err));
    float expected[VOCAB];
    feed_by_tens(engine, 0, 0, 130);
    assert_true(ifp_engine_mark(engine));
    IFP_TRY(ifp_engine_fan_out(engine, 2, err));
    feed(engine, 1, 130, 1);
    memcpy(expected, ifp_engine_logits(engine, 0), sizeof expected);
    assert_int_equal(ifp_engine_truncate(engine, 1, 200), 131);
    assert_int_equal(ifp_engine_truncate(engine, 1, 130), 0);
    for (size_t length = 130; length <= 140; length += 10) {
        feed_by_tens(engine, 0, 0, 130);
        assert_int_equal(ifp_engine_truncate(engine, 0, length), 130);
        feed(engine, 0, 130, 1);
        assert_memory_equal(ifp_engine_logits(engine, 0), expected, sizeof expected);
    }
    assert_int_equal(ifp_engine_truncate(engine, 0, 129), 0);
    feed_by_tens(engine, 0, 10, 150);
    assert_int_equal(ifp_engine_truncate(engine, 0, 130), 0); /* the mark went with its tokens */
    ifp_engine_destroy(engine);
    return IFP_OK;
}

static void a_sequence_is_cut_back_only_to_what_is_kept(void **state)
{
    (void)state;
    ifp_shape recurrent = tiny("tiny-qwen35"), sliding = tiny("tiny-gemma3");
    run_with_engine(lead_cuts, &recurrent);
    run_with_engine(lead_cuts, &sliding);
}

static uint64_t cache_bytes(const char *name, size_t context, size_t batch)
{
    ifp_shape shape = tiny(name);
    ifp_model *model = open_shape(&shape, IFP_TYPE_Q8_0);
    ifp_engine_options options = {.sequences = 1, .context = context, .batch = batch, .outputs = 1};
    ifp_engine_plan plan;
    assert_ok(ifp_engine_check(model, &options, 1, &plan, &test_error));
    ifp_model_close(model);
    return plan.cache_bytes;
}

static void a_layer_caches_only_what_it_will_read(void **state)
{
    (void)state;
    size_t position = (size_t)2 * 2 * 32 * 2; /* keys and values of two heads, in F16 */
    assert_int_equal(cache_bytes("tiny-gemma3", 2048, 118), (2048 + 2 * 128) * position);
    assert_int_equal(cache_bytes("tiny-gemma3", 2048, 119), (2048 + 2 * 256) * position);
    assert_int_equal(cache_bytes("tiny-gemma4e", 2048, 1), (2 * 2048 + 128) * position);
    assert_int_equal(cache_bytes("tiny-qwen35", 2048, 1),
                     2048 * position + sizeof(float) * 3 * 6 * (32 + 3 * 3) * 32);
}

static ifp_status lead_score(ifp_team *team, void *model, ifp_error *err)
{
    size_t vocab_size = ifp_model_describe(model)->config.vocab_size;
    const ifp_token targets[] = {0, 1023, 1024, (ifp_token)vocab_size - 1};
    size_t count = IFP_COUNT(targets);
    for (ifp_isa isa = 0; isa < IFP_ISA_COUNT; isa++) {
        if (!ifp_isa_name(isa) || !ifp_isa_runs(isa))
            continue;
        ifp_engine_options options = {.isa = ifp_isa_name(isa),
                                      .sequences = 1,
                                      .context = count,
                                      .batch = count,
                                      .outputs = count};
        ifp_engine *engine;
        IFP_TRY(ifp_engine_create(team, model, &options, &engine, err));
        feed(engine, 0, 0, count);
        double expected[IFP_COUNT(targets)], actual[IFP_COUNT(targets)];
        for (size_t t = 0; t < count; t++) {
            const float *logits = ifp_engine_logits(engine, t);
            double sum = 0;
            for (size_t i = 0; i < vocab_size; i++)
                sum += exp((double)logits[i]);
            expected[t] = log(sum) - logits[targets[t]];
        }
        ifp_engine_score(engine, targets, actual);
        for (size_t t = 0; t < count; t++)
            assert_near(actual[t], expected[t], 1e-4);
        assert_null(ifp_engine_logits(engine, 0));
        ifp_engine_destroy(engine);
    }
    return IFP_OK;
}

static void scores_are_minus_the_log_softmax(void **state)
{
    (void)state;
    ifp_shape shape = grouped;
    shape.config.vocab_size = 2500; /* summed in three pieces, the last of an odd size */
    run_with_engine(lead_score, &shape);
}

static ifp_status lead_bad_batches(ifp_team *team, void *model, ifp_error *err)
{
    ifp_engine_options options = {.sequences = 2, .context = 3, .batch = 4, .outputs = 1};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, model, &options, &engine, err));
    ifp_batch_token batch[5] = {{.token = VOCAB}};
    assert_fails(ifp_engine_forward(engine, batch, 1, err), IFP_ERR_USAGE, "vocabulary");
    batch[0] = (ifp_batch_token){.sequence = 2};
    assert_fails(ifp_engine_forward(engine, batch, 1, err), IFP_ERR_USAGE, "no sequence 2");
    batch[0] = batch[1] = (ifp_batch_token){.wants_logits = true};
    assert_fails(ifp_engine_forward(engine, batch, 2, err), IFP_ERR_USAGE, "want logits");
    assert_fails(ifp_engine_forward(engine, batch, 5, err), IFP_ERR_USAGE, "batch of 5");
    assert_fails(ifp_engine_forward(engine, batch + 1, 4, err), IFP_ERR_LIMIT, "context of 3");
    assert_ok(ifp_engine_forward(engine, batch + 1, 3, err)); /* the refusals took no room */
    assert_non_null(ifp_engine_logits(engine, 0));
    assert_null(ifp_engine_logits(engine, 1));
    ifp_engine_destroy(engine);
    return IFP_OK;
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&grouped, IFP_TYPE_Q8_0);
    ifp_team_options team = {.threads = 1, .lead = lead_bad_batches, .context = model};
    assert_ok(ifp_team_run(&team, &test_error));
    ifp_engine_plan plan;
    ifp_engine_options huge = {
        .sequences = IFP_MAX_SEQUENCES, .context = IFP_MAX_CONTEXT, .batch = 1, .outputs = 1};
    assert_fails(ifp_engine_check(model, &huge, 1, &plan, &test_error), IFP_ERR_MEMORY, "KV cache");
    ifp_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_a_sequence_continue_as_it_does),
        cmocka_unit_test(a_sequence_is_cut_back_only_to_what_is_kept),
        cmocka_unit_test(a_layer_caches_only_what_it_will_read),
        cmocka_unit_test(scores_are_minus_the_log_softmax),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, make_tokens, NULL);
}
