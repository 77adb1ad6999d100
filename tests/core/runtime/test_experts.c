/* The router's choice on known answers, and the experts' steps on batches of several waves. */
#include "naive.h"
#include "router_choice.h"
#include "support.h"

#include <inferprof/checked.h>
#include <inferprof/engine.h>
#include <inferprof/random.h>

#define TOKENS 180
#define VOCAB 301
#define WIDTH 544 /* two pieces of the router */
#define MOST_THREADS 40

static void assert_choice(ifp_experts experts, const float *bias, const float logits[8],
                          const ifp_expert_choice expected[2])
{
    ifp_kernels kernels;
    ifp_kernels_make(IFP_ISA_REF, &kernels);
    experts.count = 8;
    experts.used = 2;
    float scores[IFP_PANEL_ROWS];
    memcpy(scores, logits, 8 * sizeof *logits);
    ifp_expert_choice chosen[2];
    ifp_choose_experts(&kernels, &experts, bias, scores, chosen);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(chosen[i].expert, expected[i].expert);
        if (!isnan(expected[i].weight))
            assert_near(chosen[i].weight, expected[i].weight, 1e-6);
    }
}

#define CHOSEN(...) ((const ifp_expert_choice[]){__VA_ARGS__})

static void each_routing_gives_its_weights(void **state)
{
    (void)state;
    /* Their exponentials add up to 20, and their sigmoids are x / (1 + x). */
    const float logits[] = {0, 0, logf(4), 0, 0, logf(7), logf(3), logf(2)};
    ifp_experts experts = {.routing = IFP_ROUTING_SOFTMAX, .weight_scale = 1};
    assert_choice(experts, NULL, logits, CHOSEN({5, 0.35F}, {2, 0.2F}));
    experts.routing = IFP_ROUTING_SOFTMAX_CHOSEN;
    assert_choice(experts, NULL, logits, CHOSEN({5, 7 / 11.0F}, {2, 4 / 11.0F}));
    experts.routing = IFP_ROUTING_SIGMOID;
    assert_choice(experts, NULL, logits, CHOSEN({5, 0.875F}, {2, 0.8F}));

    /* The bias chooses, but does not weigh. */
    experts.renormalizes = true;
    experts.weight_scale = 2.75F;
    assert_choice(experts, (float[8]){0, 1}, logits, CHOSEN({1, 1}, {5, 1.75F}));

    /* The last group's two best beat those of the group that has the best. */
    experts = (ifp_experts){
        .routing = IFP_ROUTING_SIGMOID, .weight_scale = 1, .groups = 4, .groups_used = 1};
    assert_choice(experts, NULL, logits, CHOSEN({6, 0.75F}, {7, 2 / 3.0F}));
}

static void odd_logits_still_choose_distinct_experts(void **state)
{
    (void)state;
    ifp_experts experts = {.routing = IFP_ROUTING_SIGMOID, .renormalizes = true, .weight_scale = 1};
    assert_choice(experts, NULL, (float[8]){0}, CHOSEN({0, 0.5F}, {1, 0.5F}));
    assert_choice(experts, NULL, (float[]){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN},
                  CHOSEN({0, NAN}, {1, NAN}));
    /* Scores that vanish are not blown up to a sum of 1. */
    assert_choice(experts, NULL, (float[]){-99, -99, -99, -80, -99, -81, -99, -99},
                  CHOSEN({3, 0}, {5, 0}));
}

typedef struct {
    uint64_t bytes, ops;
} work;

typedef struct {
    const ifp_model *model;
    unsigned threads;
    size_t batch;
    float logits[TOKENS][VOCAB];
    work done[MOST_THREADS][IFP_STEP_KINDS];
    uint64_t passes, tokens, choices, reads;
} trial;

static ifp_token tokens[TOKENS];

static void add_span(void *context, unsigned thread, const ifp_span *span)
{
    work *done = &((trial *)context)->done[thread][span->kernel];
    done->bytes += span->bytes;
    done->ops += span->ops;
}

static void add_routed(void *context, const ifp_routed *routed)
{
    trial *t = context;
    t->passes++;
    t->tokens += routed->tokens;
    for (size_t expert = 0; expert < routed->experts; expert++) {
        t->choices += routed->choices[expert];
        t->reads += routed->choices[expert] > 0;
    }
}

static ifp_observer observer = {.span = add_span, .routed = add_routed};

static ifp_status lead_trial(ifp_team *team, void *context, ifp_error *err)
{
    trial *t = context;
    ifp_engine_options options = {
        .sequences = 1, .context = TOKENS, .batch = t->batch, .outputs = t->batch};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, t->model, &options, &engine, err));
    observer.context = t;
    ifp_team_observe(team, &observer);
    ifp_status status = IFP_OK;
    for (size_t first = 0; status == IFP_OK && first < TOKENS; first += t->batch) {
        ifp_batch_token batch[TOKENS];
        size_t count = ifp_min_size(t->batch, TOKENS - first);
        for (size_t i = 0; i < count; i++)
            batch[i] = (ifp_batch_token){tokens[first + i], 0, true};
        status = ifp_engine_forward(engine, batch, count, err);
        for (size_t i = 0; status == IFP_OK && i < count; i++)
            memcpy(t->logits[first + i], ifp_engine_logits(engine, i), sizeof *t->logits);
    }
    ifp_engine_destroy(engine);
    return status;
}

static trial *run_trial(const ifp_model *model, unsigned threads, size_t batch)
{
    trial *t = calloc(1, sizeof *t);
    require(t, "%s", "out of memory");
    t->model = model;
    t->threads = threads;
    t->batch = batch;
    ifp_team_options options = {.threads = threads, .lead = lead_trial, .context = t};
    assert_ok(ifp_team_run(&options, &test_error));
    return t;
}

/* One layer of a tiny shape. With 6 experts a token, all tokens together are two waves. */
static ifp_model *open_mixture(const char *name, size_t experts, size_t width, ifp_tensor_type type)
{
    size_t count;
    const ifp_shape *known = ifp_shapes(&count);
    while (count > 1 && strcmp(known[count - 1].name, name) != 0)
        count--;
    ifp_shape shape = known[count - 1];
    assert_string_equal(shape.name, name);
    shape.config.layers = 1;
    shape.config.width = WIDTH;
    shape.config.vocab_size = VOCAB;
    shape.experts.count = experts;
    shape.experts.used = 6;
    shape.experts.width = width;
    ifp_model *model;
    assert_ok(ifp_model_open_synthetic(&shape, ifp_type_lookup(type), &model, &test_error));
    return model;
}

static void assert_matches_naive(ifp_model *model)
{
    double *expected = naive_logits(model, tokens, TOKENS);
    trial *t = run_trial(model, 2, TOKENS);
    for (size_t token = 0; token < TOKENS; token++) {
        double error = 0, size = 0;
        for (size_t i = 0; i < VOCAB; i++) {
            double logit = expected[token * VOCAB + i];
            error += (t->logits[token][i] - logit) * (t->logits[token][i] - logit);
            size += logit * logit;
        }
        assert_near(sqrt(error / size), 0, 2e-3);
    }
    free(t);
    free(expected);
    ifp_model_close(model);
}

static void waves_match_the_naive_model(void **state)
{
    (void)state;
    /* Biases, and experts with more tokens than one run takes. */
    assert_matches_naive(open_mixture("tiny-gpt-oss", 7, 40, IFP_TYPE_F32));
    /* A sum that awaits its norm, scales, and a router of two panels. */
    assert_matches_naive(open_mixture("tiny-gemma4", 37, 40, IFP_TYPE_F32));
}

static work sum_step(const trial *t, ifp_step step)
{
    work sum = {0};
    for (unsigned thread = 0; thread < t->threads; thread++) {
        sum.bytes += t->done[thread][step].bytes;
        sum.ops += t->done[thread][step].ops;
    }
    return sum;
}

static void assert_work(const trial *t, const ifp_experts *experts)
{
    assert_int_equal(t->passes, ifp_div_up(TOKENS, t->batch));
    assert_int_equal(t->tokens, TOKENS);
    assert_int_equal(t->choices, TOKENS * experts->used);
    if (t->batch == 1)
        assert_int_equal(t->reads, t->choices);

    work router = sum_step(t, IFP_STEP_ROUTER), down = sum_step(t, IFP_STEP_EXPERTS_DOWN);
    work gate_up = sum_step(t, IFP_STEP_EXPERTS_GATE_UP);
    assert_int_equal(router.bytes, t->passes * experts->count * experts->router->row_bytes);
    assert_int_equal(router.ops, experts->count * 2 * WIDTH * TOKENS);
    assert_int_equal(gate_up.bytes, t->reads * 2 * experts->width * experts->gate->row_bytes);
    assert_int_equal(gate_up.ops, t->choices * 4 * experts->width * WIDTH);
    assert_int_equal(down.bytes, t->reads * WIDTH * experts->down->row_bytes);
    assert_int_equal(down.ops, t->choices * 2 * experts->width * WIDTH);
}

static void threads_and_batches_change_no_bit_and_work_is_counted(void **state)
{
    (void)state;
    static const struct {
        unsigned threads;
        size_t batch;
    } ways[] = {{2, 1}, {3, 4}, {2, 29}, {5, TOKENS}, {MOST_THREADS, TOKENS}};
    ifp_model *model = open_mixture("tiny-qwen3moe", 37, 96, IFP_TYPE_Q8_0);
    trial *alone = run_trial(model, 1, TOKENS);
    for (size_t i = 0; i < IFP_COUNT(ways); i++) {
        trial *t = run_trial(model, ways[i].threads, ways[i].batch);
        assert_memory_equal(t->logits, alone->logits, sizeof t->logits);
        assert_work(t, &ifp_model_describe(model)->layer[0].experts);
        free(t);
    }
    free(alone);
    ifp_model_close(model);
}

static void each_step_has_the_arithmetic_of_its_own_weights(void **state)
{
    (void)state;
    /* Rows of 40 cannot be quantised. */
    ifp_model *model = open_mixture("tiny-qwen3moe", 8, 40, IFP_TYPE_Q8_0);
    ifp_step_list steps = ifp_describe_steps(ifp_model_describe(model), false);
    assert_int_equal(steps.kinds[IFP_STEP_ROUTER].arithmetic, IFP_ARITHMETIC_FLOAT);
    assert_int_equal(steps.kinds[IFP_STEP_EXPERTS_GATE_UP].arithmetic, IFP_ARITHMETIC_INT8);
    assert_int_equal(steps.kinds[IFP_STEP_EXPERTS_DOWN].arithmetic, IFP_ARITHMETIC_FLOAT);
    assert_int_equal(steps.kinds[IFP_STEP_RECURRENT].arithmetic, IFP_ARITHMETIC_FLOAT);
    ifp_model_close(model);
}

int main(void)
{
    for (size_t i = 0; i < TOKENS; i++)
        tokens[i] = (ifp_token)(ifp_mix64(i) % VOCAB);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_routing_gives_its_weights),
        cmocka_unit_test(odd_logits_still_choose_distinct_experts),
        cmocka_unit_test(waves_match_the_naive_model),
        cmocka_unit_test(threads_and_batches_change_no_bit_and_work_is_counted),
        cmocka_unit_test(each_step_has_the_arithmetic_of_its_own_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
