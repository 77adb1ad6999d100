/* tests/cli/test_examples.py also checks that the text is that of `inferprof run`. */
#include "support.h"

#include <inferprof/llm.h>
#include <inferprof/model.h>
#include <inferprof/outline.h>

enum {
    TOKENS = 8
};

static const ifp_llm_options tiny = {.size = sizeof tiny, .model = "synth:tiny", .threads = 1};

typedef struct {
    int32_t ids[TOKENS];
} answer;

/* These return failures, since cmocka's longjmp() may not leave a body. */
static ifp_status complete(ifp_llm *llm, void *data, ifp_error *err)
{
    answer *out = data;
    IFP_TRY(ifp_llm_feed(llm, "hello", err));
    for (size_t i = 0; i < TOKENS; i++) {
        ifp_llm_token token;
        IFP_TRY(ifp_llm_next(llm, &token, err));
        out->ids[i] = token.id;
    }
    return IFP_OK;
}

static answer answer_with(ifp_llm_options options, ifp_llm_body *body)
{
    answer out;
    assert_ok(ifp_llm_run(&options, body, &out, &test_error));
    return out;
}

static bool same(answer a, answer b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static ifp_status complete_twice(ifp_llm *llm, void *data, ifp_error *err)
{
    IFP_TRY(complete(llm, data, err));
    return complete(llm, data, err);
}

static ifp_status complete_after_clearing(ifp_llm *llm, void *data, ifp_error *err)
{
    char two_batches[701] = {0};
    memset(two_batches, '#', sizeof two_batches - 1);
    IFP_TRY(ifp_llm_feed(llm, two_batches, err));
    IFP_TRY(complete(llm, data, err));
    ifp_llm_clear(llm);
    return complete(llm, data, err);
}

static void the_sequence_lasts_until_it_is_cleared(void **state)
{
    (void)state;
    ifp_llm_options roomy = tiny;
    roomy.context = 1024;
    assert_false(same(answer_with(tiny, complete_twice), answer_with(tiny, complete)));
    assert_true(same(answer_with(roomy, complete_after_clearing), answer_with(tiny, complete)));
}

static void clearing_also_empties_windows_and_recurrent_states(void **state)
{
    (void)state;
    const char *const models[] = {"synth:tiny-qwen35", "synth:tiny-gemma4e"};
    for (size_t i = 0; i < IFP_COUNT(models); i++) {
        ifp_llm_options options = tiny;
        options.model = models[i];
        assert_true(
            same(answer_with(options, complete_after_clearing), answer_with(options, complete)));
    }
}

static void put_weight(const ifp_outline *outline, const char *name, size_t row, size_t column,
                       float value)
{
    const ifp_tensor_record *tensor = outline->tensors;
    while (strcmp(tensor->name, name) != 0)
        tensor++;
    FILE *file = fopen(outline->source, "r+b");
    assert_non_null(file);
    uint64_t offset = tensor->offset + (row * tensor->columns + column) * sizeof value;
    assert_int_equal(fseek(file, (long)offset, SEEK_SET), 0);
    assert_int_equal(fwrite(&value, sizeof value, 1, file), 1);
    assert_int_equal(fclose(file), 0);
}

/* A model with a window, in which BOS has a key whose first pair is (60000, 60000). That fits the
 * cache at position 0, and not once position 1 has turned it. */
static const char *model_that_overflows_at_position_1(void)
{
    const char *path = test_path("m.gguf");
    ifp_model *model;
    assert_ok(ifp_model_open("synth:tiny-gpt-oss:f32", &model, &test_error));
    assert_ok(ifp_model_write(model, NULL, path, IFP_OUTPUT_REPLACE, NULL, &test_error));
    ifp_model_close(model);
    assert_ok(ifp_model_open(path, &model, &test_error));
    const ifp_model_info *info = ifp_model_describe(model);
    float weight = 60000 / sqrtf((float)info->config.width) / info->ropes[0].gain;
    put_weight(info->outline, "token_embd.weight", (size_t)info->vocab.bos, 0, 1e4F);
    put_weight(info->outline, "blk.0.attn_norm.weight", 0, 0, 1);
    put_weight(info->outline, "blk.0.attn_k.weight", 0, 0, weight);
    put_weight(info->outline, "blk.0.attn_k.weight", info->config.head_size / 2, 0, weight);
    ifp_model_close(model);
    return path;
}

static ifp_status overflow_twice(ifp_llm *llm, void *data, ifp_error *err)
{
    ifp_status *statuses = data;
    ifp_llm_token token;
    IFP_TRY(ifp_llm_feed(llm, "", err));
    statuses[0] = ifp_llm_feed(llm, "<s>", NULL);
    statuses[1] = ifp_llm_next(llm, &token, NULL);
    ifp_llm_clear(llm);
    IFP_TRY(ifp_llm_feed(llm, "", err));
    return ifp_llm_next(llm, &token, err);
}

/* A window cannot be cut back but to its start, so a second try must feed every token again. */
static void a_failed_pass_is_tried_again_at_the_same_position(void **state)
{
    (void)state;
    ifp_llm_options options = tiny;
    options.model = model_that_overflows_at_position_1();
    ifp_status statuses[2];
    assert_ok(ifp_llm_run(&options, overflow_twice, statuses, &test_error));
    assert_int_equal(statuses[0], IFP_ERR_LIMIT);
    assert_int_equal(statuses[1], IFP_ERR_LIMIT);
}

typedef struct {
    const char *parts[2];
    size_t room; /* in tokens, after both */
} feeding;

static ifp_status measure_room(ifp_llm *llm, void *data, ifp_error *err)
{
    feeding *fed = data;
    IFP_TRY(ifp_llm_feed(llm, fed->parts[0], err));
    IFP_TRY(ifp_llm_feed(llm, fed->parts[1], err));
    for (ifp_llm_token token; ifp_llm_next(llm, &token, NULL) == IFP_OK;)
        fed->room++;
    return IFP_OK;
}

static size_t room_after(const char *first, const char *second)
{
    ifp_llm_options options = tiny;
    options.context = 16;
    feeding fed = {.parts = {first, second}};
    assert_ok(ifp_llm_run(&options, measure_room, &fed, &test_error));
    return fed.room;
}

static void a_later_part_gains_no_space(void **state)
{
    (void)state;
    assert_int_equal(room_after("\n", "\n"), room_after("\n\n", ""));
    assert_int_equal(room_after("\n", " \n"), room_after("\n\n", "") - 1);
    assert_int_equal(room_after("", "\n"), room_after("\n", ""));
    assert_int_equal(room_after("\n</s>", "\n"), room_after("\n</s>\n", ""));
    assert_int_equal(room_after("\n", "</s>\n"), room_after("\n</s>\n", ""));
}

static ifp_status complete_after_refusals(ifp_llm *llm, void *data, ifp_error *err)
{
    ifp_llm_token token;
    if (ifp_llm_next(llm, &token, NULL) != IFP_ERR_USAGE ||
        ifp_llm_feed(llm, "########################################", NULL) != IFP_ERR_LIMIT)
        return ifp_fail(err, IFP_ERR_SYSTEM, "a call was not refused");
    return complete(llm, data, err);
}

static void a_refusal_changes_nothing(void **state)
{
    (void)state;
    ifp_llm_options options = tiny;
    options.context = 20;
    assert_true(same(answer_with(options, complete_after_refusals), answer_with(tiny, complete)));
    options.context = TOKENS;
    assert_fails(ifp_llm_run(&options, complete, &(answer){0}, &test_error), IFP_ERR_LIMIT,
                 "context of 8 tokens holds 8");
}

static void fields_past_the_size_take_their_defaults(void **state)
{
    (void)state;
    ifp_llm_options options = tiny;
    options.temperature = 5;
    answer hot = answer_with(options, complete);
    assert_false(same(hot, answer_with(tiny, complete)));
    options.seed = 1;
    assert_false(same(hot, answer_with(options, complete)));
    options.size = offsetof(ifp_llm_options, temperature);
    assert_true(same(answer_with(options, complete), answer_with(tiny, complete)));
}

static void bad_options_are_named(void **state)
{
    (void)state;
    const size_t size = sizeof tiny;
    const struct {
        ifp_llm_options options;
        ifp_status status;
        const char *message;
    } cases[] = {
        {{.model = tiny.model}, IFP_ERR_USAGE, "sizeof(ifp_llm_options)"},
        {{.size = SIZE_MAX, .model = tiny.model}, IFP_ERR_USAGE, "sizeof(ifp_llm_options)"},
        {{.size = size}, IFP_ERR_USAGE, "no model"},
        {{.size = size, .model = "absent.gguf"}, IFP_ERR_NOT_FOUND, "absent.gguf"},
        {{.size = size, .model = tiny.model, .threads = SIZE_MAX}, IFP_ERR_LIMIT, "thread count"},
        {{.size = size, .model = tiny.model, .context = SIZE_MAX}, IFP_ERR_LIMIT, "context"},
        {{.size = size, .model = tiny.model, .temperature = NAN}, IFP_ERR_USAGE, "temperature"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_fails(ifp_llm_run(&cases[i].options, complete, NULL, &test_error), cases[i].status,
                     cases[i].message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sequence_lasts_until_it_is_cleared),
        cmocka_unit_test(clearing_also_empties_windows_and_recurrent_states),
        cmocka_unit_test(a_failed_pass_is_tried_again_at_the_same_position),
        cmocka_unit_test(a_later_part_gains_no_space),
        cmocka_unit_test(a_refusal_changes_nothing),
        cmocka_unit_test(fields_past_the_size_take_their_defaults),
        cmocka_unit_test(bad_options_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
