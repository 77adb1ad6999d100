/* What each architecture's keys and tensors are taken to mean, and what a token costs by that. */
#include "fixtures.h"
#include "outline/outline.h"
#include "support.h"

static ifp_shape shape_named(const char *name)
{
    size_t count, at = 0;
    const ifp_shape *shapes = ifp_shapes(&count);
    while (at + 1 < count && strcmp(shapes[at].name, name) != 0)
        at++;
    assert_string_equal(shapes[at].name, name);
    return shapes[at];
}

static ifp_status open_shape(const ifp_shape *shape, ifp_model **out)
{
    return ifp_model_open_synthetic(shape, ifp_type_lookup(IFP_TYPE_Q8_0), out, &test_error);
}

/* The named shape, in which one key has another value. */
static ifp_status open_with(const char *name, ifp_setting change, ifp_model **out)
{
    ifp_shape shape = shape_named(name);
    ifp_setting settings[20] = {change};
    for (size_t i = 0; shape.settings && shape.settings[i].key; i++)
        settings[i + 1] = shape.settings[i];
    shape.settings = settings;
    return open_shape(&shape, out);
}

static ifp_model *written_copy(const ifp_model *model)
{
    const char *path = test_path("copy.gguf");
    assert_ok(ifp_model_write(model, NULL, path, IFP_OUTPUT_REPLACE, NULL, &test_error));
    return fixture_open(path);
}

static void gpt_oss_slides_in_even_layers_and_has_yarn(void **state)
{
    (void)state;
    ifp_model *model = fixture_open("synth:gpt-oss-20b:mxfp4");
    const ifp_model_info *info = ifp_model_describe(model);
    assert_int_equal(info->parameters, 20914757184);
    for (size_t i = 0; i < 24; i++)
        assert_int_equal(info->layer[i].attention.window, i % 2 == 0 ? 128 : 0);
    assert_int_equal(ifp_model_context(info), 131072);
    const ifp_experts *experts = &info->layer[0].experts;
    assert_true(experts->routing == IFP_ROUTING_SOFTMAX_CHOSEN && !experts->renormalizes);
    assert_string_equal(experts->down->type->name, "MXFP4");
    assert_string_equal(experts->down_bias->type->name, "F32");

    float divisors[32];
    assert_ok(ifp_rope_divisors(model, info->ropes, 1, divisors, &test_error));
    assert_near(info->ropes[0].gain, 1.34657, 1e-5);
    assert_near(divisors[8], 1, 0);
    assert_near(divisors[13], 1 / (0.5 + 0.5 / 32), 1e-6);
    assert_near(divisors[18], 32, 0);
    ifp_model_close(model);
}

static void gemma_4s_layers_have_two_shapes(void **state)
{
    (void)state;
    ifp_model *model = fixture_open("synth:gemma-4-26b-a4b@7:q4_k_m");
    const ifp_model_info *info = ifp_model_describe(model);
    assert_string_equal(info->name, "gemma-4-26b-a4b@7");
    assert_int_equal(info->config.layers, 7);
    for (size_t i = 0; i < 7; i++) {
        const ifp_attention *own = &info->layer[i].attention;
        const ifp_rope *rope = &info->ropes[own->rope];
        const size_t found[] = {own->kv_heads, own->head_size,     own->window,
                                rope->size,    (size_t)rope->base, own->value != NULL};
        static const size_t expected[][6] = {{8, 256, 1024, 256, 10000, 1},
                                             {2, 512, 0, 512, 1000000, 0}};
        assert_memory_equal(found, expected[i == 5], sizeof found);
        assert_true(own->scale == 1 && own->norms_values && (rope->divisors != NULL) == (i == 5));
    }
    assert_near(info->embedding_scale, sqrt(2816), 1e-4);
    assert_near(info->logit_cap, 30, 0);
    ifp_model_close(model);

    model = fixture_open("synth:tiny-gemma4e");
    info = ifp_model_describe(model);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(info->layer[i].attention.cache_layer, i % 2);
        assert_int_equal(info->layer[i].attention.key != NULL, i < 2);
        assert_int_equal(info->layer[i].ffn.width, i < 2 ? 96 : 160);
    }
    assert_true(info->suppressed_count == 2 && info->suppressed[1] == 5);
    ifp_model_close(model);
}

static void glms_keys_describe_its_routing(void **state)
{
    (void)state;
    ifp_model *model = fixture_open("synth:tiny-glm4moe");
    const ifp_layer *layers = ifp_model_describe(model)->layer;
    const ifp_experts *experts = &layers[1].experts;
    assert_true(layers[0].experts.count == 0 && layers[0].ffn.width == 160);
    assert_true(experts->routing == IFP_ROUTING_SIGMOID && experts->renormalizes);
    assert_true(experts->groups == 3 && experts->groups_used == 2 && experts->choice_bias);
    assert_true(experts->weight_scale == 2.5F && layers[1].ffn.width == 64);
    ifp_model_close(model);
    assert_fails(
        open_with("tiny-glm4moe", (ifp_setting)IFP_COUNT_SETTING("expert_group_count", 4), &model),
        IFP_ERR_FORMAT, "9 experts do not make 4 groups");
    ifp_setting sections = {"rope.dimension_sections", IFP_SETTING_LIST, {2, 2, 2, 2}, .length = 4};
    assert_fails(open_with("tiny-glm4moe", sections, &model), IFP_ERR_UNSUPPORTED, "pair 6");
}

static void longrope_goes_by_the_context(void **state)
{
    (void)state;
    ifp_model *model = fixture_open("synth:tiny-phi"); /* which states a window */
    const ifp_model_info *info = ifp_model_describe(model);
    const ifp_rope *rope = info->ropes;
    float divisors[12];
    for (size_t context = 32; context <= 33; context++) {
        assert_ok(ifp_rope_divisors(model, rope, context, divisors, &test_error));
        assert_weight(model, context == 32 ? rope->divisors : rope->long_divisors, 0, 11,
                      divisors[11]);
    }
    assert_true(info->layer[0].attention.window == 0 && ifp_model_context(info) == 2048);
    assert_true(isnan(info->outline->sliding_window));
    ifp_model_close(model);
}

static const ifp_tensor *stored_as(const ifp_model_info *info, const ifp_tensor *view)
{
    const ifp_tensor *whole = info->tensors;
    while (strcmp(whole->name, view->name) != 0)
        whole++;
    assert_true(whole < info->tensors + info->tensor_count && whole != view);
    return whole;
}

/* The view has `run` rows of every `period`, from `first` on. */
static void check_view(const ifp_model *model, const ifp_tensor *view, size_t first, size_t run,
                       size_t period)
{
    const ifp_tensor *whole = stored_as(ifp_model_describe(model), view);
    size_t bytes = view->row_bytes;
    assert_int_equal(view->rows * period, whole->rows * run);
    char *all = malloc(whole->rows * bytes), *part = malloc(view->rows * bytes);
    assert_ok(ifp_model_read_rows(model, whole, 0, whole->rows, all, &test_error));
    assert_ok(ifp_model_read_rows(model, view, 0, 3, part, &test_error));
    assert_ok(ifp_model_read_rows(model, view, 3, view->rows - 3, part + 3 * bytes, &test_error));
    for (size_t i = 0; i < view->rows / run; i++)
        assert_memory_equal(part + i * run * bytes, all + (i * period + first) * bytes,
                            run * bytes);
    free(part);
    free(all);
}

static void fused_tensors_come_as_views(void **state)
{
    (void)state;
    for (int from_file = 0; from_file < 2; from_file++) {
        const char *const sources[] = {"synth:tiny-phi", "synth:tiny-qwen35", "synth:tiny-gemma4"};
        ifp_model *models[3];
        for (size_t i = 0; i < 3; i++) {
            ifp_model *made = fixture_open(sources[i]);
            models[i] = from_file ? written_copy(made) : made;
            ifp_model_close(from_file ? made : NULL);
        }
        const ifp_layer *layer = &ifp_model_describe(models[0])->layer[1];
        check_view(models[0], layer->attention.query, 0, 96, 160);
        check_view(models[0], layer->attention.key, 96, 32, 160);
        check_view(models[0], layer->attention.value, 128, 32, 160);
        check_view(models[0], layer->ffn.gate, 0, 160, 320);
        check_view(models[0], layer->ffn.up, 160, 160, 320);
        layer = &ifp_model_describe(models[1])->layer[3];
        check_view(models[1], layer->attention.query, 0, 32, 64);
        check_view(models[1], layer->attention.gate, 32, 32, 64);
        layer = &ifp_model_describe(models[2])->layer[0];
        check_view(models[2], layer->experts.gate, 0, 64, 128);
        check_view(models[2], layer->experts.up, 64, 64, 128);
        for (size_t i = 0; i < 3; i++)
            ifp_model_close(models[i]);
    }
}

static void assert_same_work(const ifp_model_work *a, const ifp_model_work *b)
{
    assert_true(!a->why_unknown && !b->why_unknown);
#define SAME(member) assert_near(a->member, b->member, 0)
    SAME(pass_bytes), SAME(q4_k_m_pass_bytes), SAME(expert_bytes), SAME(token_ops);
    SAME(prompt_token_ops), SAME(token_float_ops), SAME(prompt_float_ops), SAME(position_bytes);
    SAME(window), SAME(far_position_bytes), SAME(state_bytes);
}

static void each_shape_is_written_whole_and_costs_what_its_names_suggest(void **state)
{
    (void)state;
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count);
    for (const ifp_shape *shape = shapes; shape < shapes + count; shape++) {
        if (!ifp_has_prefix(shape->name, "tiny"))
            continue;
        ifp_model *model;
        assert_ok(open_shape(shape, &model));
        ifp_model *copy = written_copy(model);
        const ifp_model_info *a = ifp_model_describe(model), *b = ifp_model_describe(copy);
        assert_int_equal(ifp_model_features(a), ifp_model_features(b));
        assert_int_equal(a->tensor_count, b->tensor_count);
        for (size_t i = 0; i < a->tensor_count; i++) {
            size_t row = a->tensors[i].rows - 1;
            assert_int_equal(a->outline->tensors[i].matrices, b->outline->tensors[i].matrices);
            assert_weight(copy, &b->tensors[i], row, 0,
                          fixture_value(model, &a->tensors[i], row, 0));
        }
        ifp_model_work by_name = ifp_count_work_by_name(copy);
        assert_same_work(&a->outline->work, &by_name);
        ifp_model_close(copy);
        ifp_model_close(model);
    }
}

/* Opens a copy of the model in which a key's or a tensor's number is another. */
static ifp_status open_patched(ifp_model *model, const char *name, size_t skipped_bytes,
                               uint32_t number, ifp_model **out)
{
    ifp_text file = {0};
    ifp_model_close(written_copy(model));
    ifp_model_close(model);
    assert_ok(ifp_file_read(test_path("copy.gguf"), 1 << 24, &file, &test_error));
    char *found = memmem(file.data, file.length, name, strlen(name));
    assert_non_null(found);
    memcpy(found + strlen(name) + skipped_bytes, &number, sizeof number);
    return ifp_model_open(fixture_save(".", "patched.gguf", &file), out, &test_error);
}

static void layers_that_draft_tokens_do_not_run(void **state)
{
    (void)state;
    ifp_model *model;
    assert_ok(open_with("tiny-qwen35", (ifp_setting)IFP_COUNT_SETTING("nextn_predict_layers", 0),
                        &model));
    assert_ok(open_patched(model, "nextn_predict_layers", 4, 1, &model));
    ifp_model *shorter = fixture_open("synth:tiny-qwen35@3");
    assert_int_equal(ifp_model_describe(model)->config.layers, 3);
    assert_near(ifp_model_describe(model)->outline->work.token_ops,
                ifp_model_describe(shorter)->outline->work.token_ops, 0);
    ifp_model_close(shorter);
    ifp_model_close(model);
}

static void refuses_what_it_would_get_wrong(void **state)
{
    (void)state;
    /* clang-format off */
    static const struct {
        const char *shape;
        ifp_setting change;
        ifp_status status;
        const char *cause;
    } cases[] = {
        {"tiny-qwen3moe", IFP_COUNT_SETTING("expert_used_count", 8), IFP_ERR_FORMAT, "8 of 7"},
        {"tiny-qwen3moe", IFP_COUNT_SETTING("expert_gating_func", 2), IFP_ERR_UNSUPPORTED, "routing"},
        {"tiny-qwen3moe", IFP_COUNT_SETTING("expert_weights_norm", 0), IFP_ERR_UNSUPPORTED, "weighting"},
        {"tiny-qwen3moe", IFP_REAL_SETTING("expert_weights_scale", 2), IFP_ERR_UNSUPPORTED, "weights_scale"},
        {"tiny-qwen3moe", IFP_COUNT_SETTING("expert_group_count", 2), IFP_ERR_FORMAT, "group_used_count"},
        {"tiny-granite", IFP_REAL_SETTING("logit_scale", -1), IFP_ERR_FORMAT, "not a positive"},
        {"tiny-gpt-oss", IFP_COUNT_SETTING("attention.sliding_window", 0), IFP_ERR_FORMAT, "sliding_window is 0"},
        {"tiny-gemma3", IFP_REAL_SETTING("attn_logit_softcapping", 50), IFP_ERR_UNSUPPORTED, "a cap on"},
        {"tiny-gemma3", IFP_COUNT_SETTING("expert_count", 4), IFP_ERR_UNSUPPORTED, "experts"},
        {"tiny-gemma3", IFP_REAL_SETTING("attention.sliding_window_pattern", -1), IFP_ERR_FORMAT, "period"},
        {"tiny-gemma4e", IFP_COUNT_SETTING("attention.shared_kv_layers", 1), IFP_ERR_UNSUPPORTED, "would share"},
        {"tiny-gemma4e", IFP_COUNT_SETTING("attention.shared_kv_layers", 3), IFP_ERR_LIMIT, "limit of 2"},
        {"tiny-gemma4", IFP_COUNT_SETTING("rope.dimension_count_swa", 64), IFP_ERR_FORMAT, "cannot rotate"},
        {"tiny-qwen35", IFP_COUNT_SETTING("ssm.group_count", 4), IFP_ERR_FORMAT, "do not divide"},
        {"tiny-qwen35", IFP_COUNT_SETTING("ssm.inner_size", 96), IFP_ERR_UNSUPPORTED, "of one size"},
        {"tiny-qwen35", {"rope.dimension_sections", IFP_SETTING_LIST, {4, 2, 2, 0}, .length = 4}, IFP_ERR_UNSUPPORTED, "pair 7"},
    };
    /* clang-format on */
    ifp_model *model;
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_fails(open_with(cases[i].shape, cases[i].change, &model), cases[i].status,
                     cases[i].cause);
    /* A tensor's name is followed by its rank, and then its extents. */
    assert_fails(
        open_patched(fixture_open("synth:tiny-mixtral"), "ffn_up_exps.weight", 20, 4, &model),
        IFP_ERR_FORMAT, "holds 4 experts, but the model's settings call for 5");
    /* Another converter's names make a file unsupported, so that its header is still described. */
    assert_fails(open_patched(fixture_open("synth:tiny"), "blk.1.ffn_", 0, 0x78787878, &model),
                 IFP_ERR_UNSUPPORTED, "and tensor blk.1.ffn_norm.weight is missing");
    const char *const counts[] = {"synth:tiny@0", "synth:tiny@3", "synth:tiny@",
                                  "synth:tiny@1x:f16"};
    for (size_t i = 0; i < IFP_COUNT(counts); i++)
        assert_fails(ifp_model_open(counts[i], &model, &test_error), IFP_ERR_USAGE, "from 1 to 2");
}

static void a_back_end_names_what_it_lacks(void **state)
{
    (void)state;
    ifp_model *model = fixture_open("synth:tiny-qwen35moe");
    const ifp_model_info *info = ifp_model_describe(model);
    assert_fails(ifp_model_check_features(info, IFP_FEATURE_EXPERTS, "this one", &test_error),
                 IFP_ERR_UNSUPPORTED,
                 "what this one lacks: a shared expert; a gated delta net; gated attention");
    assert_ok(ifp_model_check_features(info, ifp_model_features(info), "that one", &test_error));
    ifp_model_close(model);
    model = fixture_open("synth:small-qwen3");
    assert_int_equal(ifp_model_features(ifp_model_describe(model)), 0);
    ifp_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpt_oss_slides_in_even_layers_and_has_yarn),
        cmocka_unit_test(gemma_4s_layers_have_two_shapes),
        cmocka_unit_test(glms_keys_describe_its_routing),
        cmocka_unit_test(longrope_goes_by_the_context),
        cmocka_unit_test(fused_tensors_come_as_views),
        cmocka_unit_test(each_shape_is_written_whole_and_costs_what_its_names_suggest),
        cmocka_unit_test(layers_that_draft_tokens_do_not_run),
        cmocka_unit_test(refuses_what_it_would_get_wrong),
        cmocka_unit_test(a_back_end_names_what_it_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
