#include "naive.h"
#include "stand_ins.h"
#include "support.h"

#include <inferprof/checked.h>
#include <inferprof/engine.h>
#include <inferprof/kernels.h>
#include <inferprof/probe.h>
#include <inferprof/random.h>
#include <inferprof/variants.h>

/* Past two chunks of the cache and two work items of tokens. */
#define TOKENS 270
#define VOCAB 301
#define ROUNDED_TOLERANCE 3e-2 /* where inputs are rounded to BF16 */

#define CONFIG(w, ffn, h, kv, head, rope, scale)                                                   \
    {                                                                                              \
        .layers = 2, .width = (w), .ffn_width = (ffn), .heads = (h), .kv_heads = (kv),             \
        .head_size = (head), .rope_size = (rope), .vocab_size = VOCAB, .train_context = 512,       \
        .rms_epsilon = 1e-5F, .rope_base = 10000, .rope_scale = (scale)                            \
    }

static const ifp_shape grouped = {.config = CONFIG(96, 160, 6, 2, 16, 16, 1), .tied = true};
static const ifp_shape wide_heads = {.config = CONFIG(64, 2080, 2, 1, 80, 48, 2),
                                     .rope_divisors = true};
static const ifp_shape unaligned = {.config = CONFIG(42, 50, 7, 7, 6, 6, 1)};
static const ifp_shape qwen2 = {.config = CONFIG(96, 64, 7, 1, 24, 16, 1), .architecture = "qwen2"};
static const ifp_shape qwen3 = {.config = CONFIG(256, 256, 2, 1, 64, 64, 1),
                                .architecture = "qwen3"};

/* One of the tiny shapes that synth: knows, with our vocabulary. */
static ifp_shape tiny(const char *name)
{
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count);
    while (count > 0 && strcmp(shapes[count - 1].name, name) != 0)
        count--;
    require(count > 0, "no shape %s", name);
    ifp_shape shape = shapes[count - 1];
    shape.config.vocab_size = VOCAB;
    return shape;
}

static ifp_token tokens[TOKENS];

/* While it is set, engines get this table: the linker wraps the function that makes theirs. */
static const ifp_kernels *stand_in;
void real_kernels_make(ifp_isa isa, ifp_kernels *out) __asm__("__real_ifp_kernels_make");
void wrapped_kernels_make(ifp_isa isa, ifp_kernels *out) __asm__("__wrap_ifp_kernels_make");

void wrapped_kernels_make(ifp_isa isa, ifp_kernels *out)
{
    if (stand_in)
        *out = *stand_in;
    else
        real_kernels_make(isa, out);
}

/* While it is set, a team's members seem to be on these NUMA nodes. */
static const int *seeming_nodes;
bool wrapped_has_nodes(void) __asm__("__wrap_ifp_has_several_numa_nodes");
void real_team_group(ifp_team *team, const int *nodes) __asm__("__real_ifp_team_group");
void wrapped_team_group(ifp_team *team, const int *nodes) __asm__("__wrap_ifp_team_group");

bool wrapped_has_nodes(void)
{
    return seeming_nodes != NULL;
}

void wrapped_team_group(ifp_team *team, const int *nodes)
{
    (void)nodes;
    real_team_group(team, seeming_nodes);
    seeming_nodes = NULL;
}

typedef struct {
    const ifp_model *model;
    const int *nodes;
    const char *isa;
    unsigned threads, batch_threads;
    size_t batch;      /* tokens of the sequence under test in each pass */
    size_t every;      /* one in this many wants logits; 0 for all */
    size_t bystanders; /* other sequences, mixed into each pass */
    const ifp_observer *observer;
    ifp_probe *probe;
    float *logits; /* [TOKENS][VOCAB]; zero where not wanted */
} trial;

static ifp_status run_pass(trial *t, ifp_engine *engine, size_t first, size_t count, ifp_error *err)
{
    ifp_batch_token batch[2 * TOKENS] = {0};
    size_t used = 0;
    for (size_t i = first; i < first + count; i++) {
        batch[used++] = (ifp_batch_token){tokens[i], (uint32_t)t->bystanders,
                                          t->every == 0 || (i + 1) % t->every == 0};
        if (t->bystanders > 0 && i % 3 != 0)
            batch[used++] = (ifp_batch_token){tokens[TOKENS - 1 - i], (uint32_t)(i % t->bystanders),
                                              i % 2 == 0};
    }
    IFP_TRY(ifp_engine_forward(engine, batch, used, err));
    for (size_t i = 0, output = 0, position = first; i < used; i++) {
        const float *logits = batch[i].wants_logits ? ifp_engine_logits(engine, output++) : NULL;
        if (batch[i].sequence != t->bystanders)
            continue;
        if (logits)
            memcpy(t->logits + position * VOCAB, logits, VOCAB * sizeof *logits);
        position++;
    }
    return IFP_OK;
}

static ifp_status lead_trial(ifp_team *team, void *context, ifp_error *err)
{
    trial *t = context;
    size_t batch = t->bystanders > 0 ? 2 * t->batch : t->batch;
    ifp_engine_options options = {.isa = t->isa,
                                  .sequences = t->bystanders + 1,
                                  .context = TOKENS,
                                  .batch = batch,
                                  .outputs = batch};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, t->model, &options, &engine, err));
    /* What a sequence held before must leave no trace. */
    ifp_status status = run_pass(t, engine, TOKENS - t->batch, t->batch, err);
    for (size_t sequence = 0; sequence <= t->bystanders; sequence++)
        ifp_engine_truncate(engine, sequence, 0);
    ifp_team_observe(team, t->observer);
    for (size_t done = 0; status == IFP_OK && done < TOKENS; done += t->batch)
        status = run_pass(t, engine, done, ifp_min_size(t->batch, TOKENS - done), err);
    ifp_engine_destroy(engine);
    return status;
}

static void join_probe(void *context, unsigned member, const char *cpus)
{
    ifp_probe_join(((trial *)context)->probe, member, cpus);
}

static float *run_trial(trial t)
{
    t.logits = calloc((size_t)TOKENS * VOCAB, sizeof *t.logits);
    require(t.logits, "%s", "out of memory");
    ifp_team_options options = {.threads = t.threads,
                                .batch_threads = t.batch_threads,
                                .lead = lead_trial,
                                .join = join_probe,
                                .context = &t};
    seeming_nodes = t.nodes;
    assert_ok(ifp_team_run(&options, &test_error));
    assert_null(seeming_nodes);
    return t.logits;
}

static ifp_model *open_shape(const ifp_shape *shape, ifp_tensor_type type)
{
    ifp_model *model;
    assert_ok(ifp_model_open_synthetic(shape, ifp_type_lookup(type), &model, &test_error));
    return model;
}

/* Of each token's root-mean-square error, relative to its logits'. */
static void assert_logits_within(const float *actual, const double *expected, double tolerance)
{
    for (size_t t = 0; t < TOKENS; t++) {
        double error = 0, size = 0;
        for (size_t i = t * VOCAB; i < (t + 1) * VOCAB; i++) {
            if (expected[i] == -INFINITY && actual[i] == -INFINITY)
                continue;
            error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
            size += expected[i] * expected[i];
        }
        assert_near(sqrt(error / size), 0, tolerance);
    }
}

static void check_against_naive(const ifp_shape *shape, ifp_tensor_type type, double tolerance)
{
    ifp_model *model = open_shape(shape, type);
    double *expected = naive_logits(model, tokens, TOKENS);
    for (ifp_isa isa = 0; isa < IFP_ISA_COUNT; isa++) {
        if (!ifp_isa_name(isa) || !ifp_isa_runs(isa))
            continue;
        float *actual = run_trial(
            (trial){.model = model, .isa = ifp_isa_name(isa), .threads = 2, .batch = 200});
        bool rounds = isa == IFP_ISA_AVX512_BF16 && type == IFP_TYPE_BF16;
        assert_logits_within(actual, expected, rounds ? ROUNDED_TOLERANCE : tolerance);
        free(actual);
    }
    free(expected);
    ifp_model_close(model);
}

static void logits_match_a_plain_implementation(void **state)
{
    (void)state;
    check_against_naive(&grouped, IFP_TYPE_F32, 5e-4);
    check_against_naive(&grouped, IFP_TYPE_Q8_0, 6e-2);
    check_against_naive(&wide_heads, IFP_TYPE_BF16, 5e-4);
    check_against_naive(&wide_heads, IFP_TYPE_Q8_0, 6e-2);
    check_against_naive(&qwen2, IFP_TYPE_F32, 5e-4);
    check_against_naive(&qwen3, IFP_TYPE_F16, 5e-4);
    check_against_naive(&qwen3, IFP_TYPE_Q4_K, 6e-2); /* with Q5_0, Q6_K and Q8_0 */
    check_against_naive(&unaligned, IFP_TYPE_F16, 5e-4);
}

static void paired_bf16_goes_through_a_pass(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&unaligned, IFP_TYPE_BF16);
    double *expected = naive_logits(model, tokens, TOKENS);
    stand_in = stand_in_for(IFP_ISA_AVX512_BF16);
    float *batched = run_trial((trial){.model = model, .threads = 2, .batch = 200});
    float *singly = run_trial((trial){.model = model, .threads = 1, .batch = 1});
    stand_in = NULL;
    assert_logits_within(batched, expected, ROUNDED_TOLERANCE);
    assert_memory_equal(batched, singly, sizeof(float) * TOKENS * VOCAB);
    free(singly);
    free(batched);
    free(expected);
    ifp_model_close(model);
}

/* The stand-in aborts in a thread that has not been set up. */
static void amx_changes_no_bit(void **state)
{
    (void)state;
    static const ifp_shape narrow = {.config = CONFIG(32, 64, 2, 1, 16, 16, 1)};
    static ifp_kernels kernels;
    kernels = *stand_in_for(IFP_ISA_AMX);
    ifp_model *model = open_shape(&narrow, IFP_TYPE_Q8_0);
    stand_in = &kernels;
    float *expected = run_trial((trial){.model = model, .threads = 1, .batch = 70});
    assert_true(ifp_variant_adopt(&kernels, IFP_TYPE_Q8_0, IFP_MANY_TOKENS, "amx, matrix tiles"));
    float *actual = run_trial((trial){.model = model, .threads = 2, .batch = 70});
    stand_in = NULL;
    assert_memory_equal(actual, expected, sizeof(float) * TOKENS * VOCAB);
    free(actual);
    free(expected);
    ifp_model_close(model);
}

static void assert_same_bits(const ifp_model *model, const float *expected, const trial *trials,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trial t = trials[i];
        t.model = model;
        float *actual = run_trial(t);
        size_t step = t.every ? t.every : 1;
        for (size_t token = step - 1; token < TOKENS; token += step)
            assert_memory_equal(actual + token * VOCAB, expected + token * VOCAB,
                                VOCAB * sizeof *actual);
        free(actual);
    }
}

static const int crossed_nodes[] = {1, 0, 1, 2, 0};

static void check_same_bits(const ifp_shape *shape, ifp_tensor_type type)
{
    static const trial trials[] = {
        {.threads = 2, .batch = 1},
        {.threads = 3, .batch = 4},
        {.threads = 7, .batch = 101, .every = 9},
        {.threads = 2, .batch = TOKENS, .every = TOKENS},
        {.threads = 3, .batch = 1, .bystanders = 2},
        {.threads = 2, .batch = 37, .every = 2, .bystanders = 3},
        {.threads = 3, .batch_threads = 5, .batch = 29, .every = 4, .nodes = crossed_nodes},
    };
    ifp_model *model = open_shape(shape, type);
    float *expected = run_trial((trial){.model = model, .threads = 1, .batch = TOKENS});
    assert_same_bits(model, expected, trials, IFP_COUNT(trials));
    free(expected);
    ifp_model_close(model);
}

static void threads_batches_and_other_sequences_change_no_bit(void **state)
{
    (void)state;
    check_same_bits(&grouped, IFP_TYPE_Q8_0);
    check_same_bits(&wide_heads, IFP_TYPE_Q8_0);
    check_same_bits(&qwen3, IFP_TYPE_Q5_K);
    check_same_bits(&qwen3, IFP_TYPE_Q2_K);
    ifp_shape gpt_oss = tiny("tiny-gpt-oss"); /* its experts' panels end in half a cache line */
    check_same_bits(&gpt_oss, IFP_TYPE_MXFP4);
    check_same_bits(&unaligned, IFP_TYPE_F16);
}

static void check_architecture(ifp_shape shape)
{
    static const trial trials[] = {
        {.threads = 3, .batch = 1},
        {.threads = 1, .batch = 29, .every = 29},
        {.threads = 3, .batch = 37, .every = 2, .bystanders = 3},
        {.threads = 1, .batch = 3, .every = 7, .bystanders = 1},
        {.threads = 3, .batch = 29, .every = 29, .nodes = crossed_nodes},
    };
    ifp_model *model = open_shape(&shape, IFP_TYPE_F16);
    double *plain = naive_logits(model, tokens, TOKENS);
    float *expected = run_trial((trial){.model = model, .threads = 2, .batch = TOKENS});
    assert_logits_within(expected, plain, 2e-3);
    setenv("OMP_WAIT_POLICY", "passive", 1); /* so that threads sleep, and miss steps */
    assert_same_bits(model, expected, trials, IFP_COUNT(trials));
    unsetenv("OMP_WAIT_POLICY");
    free(expected);
    free(plain);
    ifp_model_close(model);
}

static void each_architecture_is_right_and_the_same_in_any_batch(void **state)
{
    (void)state;
    static const char *const names[] = {"tiny-qwen3moe",   "tiny-mixtral", "tiny-granite",
                                        "tiny-granitemoe", "tiny-gpt-oss", "tiny-qwen35moe",
                                        "tiny-gemma3",     "tiny-gemma4",  "tiny-gemma4e",
                                        "tiny-phi",        "tiny-glm4moe"};
    for (size_t i = 0; i < IFP_COUNT(names); i++)
        check_architecture(tiny(names[i]));
}

/* With batches of 1 and of 29 tokens, these fill rings of one and two chunks to the last place. */
static void windows_may_span_chunks(void **state)
{
    (void)state;
    ifp_shape shape = tiny("tiny-gemma3");
    shape.config.layers = 1;
    for (shape.window = 128; shape.window <= 228; shape.window += 100)
        check_architecture(shape);
}

static void a_delta_net_may_come_last_and_fill_no_panel(void **state)
{
    (void)state;
    ifp_shape shape = tiny("tiny-qwen35");
    shape.config.layers = 2;
    shape.settings = (const ifp_setting[]){
        IFP_COUNT_SETTING("ssm.group_count", 1),
        IFP_COUNT_SETTING("ssm.time_step_rank", 2),
        IFP_COUNT_SETTING("ssm.state_size", 48),
        IFP_COUNT_SETTING("ssm.inner_size", 96),
        IFP_COUNT_SETTING("ssm.conv_kernel", 3),
        {"rope.dimension_sections", IFP_SETTING_LIST, {3, 3, 2, 0}, .length = 4},
        {0}};
    check_architecture(shape);
}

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
    uint64_t seed = 7;
    for (size_t i = 0; i < TOKENS; i++)
        tokens[i] = (ifp_token)(ifp_random_next(&seed) % VOCAB);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_match_a_plain_implementation),
        cmocka_unit_test(paired_bf16_goes_through_a_pass),
        cmocka_unit_test(amx_changes_no_bit),
        cmocka_unit_test(threads_batches_and_other_sequences_change_no_bit),
        cmocka_unit_test(each_architecture_is_right_and_the_same_in_any_batch),
        cmocka_unit_test(windows_may_span_chunks),
        cmocka_unit_test(a_delta_net_may_come_last_and_fill_no_panel),
        cmocka_unit_test(probes_change_no_bit),
        cmocka_unit_test(spans_cover_all_time_and_count_all_work),
        cmocka_unit_test(windows_and_states_count_what_they_read),
        cmocka_unit_test(surplus_threads_sit_out_passes_and_change_no_bit),
        cmocka_unit_test(copies_of_a_sequence_continue_as_it_does),
        cmocka_unit_test(a_sequence_is_cut_back_only_to_what_is_kept),
        cmocka_unit_test(a_layer_caches_only_what_it_will_read),
        cmocka_unit_test(scores_are_minus_the_log_softmax),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
