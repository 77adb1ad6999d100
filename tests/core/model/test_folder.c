/* Hugging Face folders, and their cached conversions. */
#include "fixtures.h"
#include "support.h"

#include <inferprof/tokenizer.h>
#include <unistd.h>

static void assert_refused(const char *folder, ifp_status status, const char *file,
                           const char *cause)
{
    ifp_model *model;
    assert_fails(ifp_model_open(folder, &model, &test_error), status, cause);
    assert_contains(test_error.message, folder);
    assert_contains(test_error.message, file);
}

static void assert_token(const ifp_vocab *vocab, size_t id, const char *text, ifp_token_type type)
{
    assert_int_equal(vocab->tokens[id].length, strlen(text));
    assert_memory_equal(vocab->tokens[id].bytes, text, strlen(text));
    assert_int_equal(vocab->types[id], type);
}

static ifp_model *convert(const char *folder)
{
    char *path;
    assert_ok(ifp_model_resolve(folder, "f32", NULL, &path, &test_error));
    ifp_model *model = fixture_open(path);
    free(path);
    return model;
}

static void interleaves_the_halves_of_query_and_key_heads(void **state)
{
    (void)state;
    const char *folders[] = {fixture_folder("single", "", ""), fixture_sharded_folder("sharded")};
    static const size_t stored_row[] = {0, 2, 1, 3, 4, 6, 5, 7};
    for (size_t i = 0; i < IFP_COUNT(folders); i++) {
        ifp_model *model = fixture_open(folders[i]);
        const ifp_model_info *info = ifp_model_describe(model);
        const ifp_layer *l = info->layer;
        for (size_t row = 0; row < 8; row++) {
            assert_weight(model, l->attention.query, row, 1, 3001 + 8 * stored_row[row]);
            assert_weight(model, l->attention.key, row % 4, 0, 4000 + 8 * stored_row[row % 4]);
        }
        const ifp_tensor *unpermuted[] = {l->attention.value, l->attention.out, l->ffn_norm,
                                          l->ffn.gate,        l->ffn.up,        l->ffn.down,
                                          info->output};
        for (size_t t = 0; t < IFP_COUNT(unpermuted); t++)
            assert_weight(model, unpermuted[t], 0, 0, 5000 + 1000 * t);
        assert_weight(model, l->attention.value, 1, 0, 5008);
        assert_string_equal(l->attention.query->name, "blk.0.attn_q.weight");
        ifp_model_close(model);
    }
}

/* The fixture with heads of 32, and Qwen3's norms or Qwen2's biases. Its weights count up from 0.
 */
static ifp_model *convert_qwen(bool third)
{
    static const struct {
        const char *name, *shape;
        size_t count;
        int generation; /* 0 for both */
    } attention[] = {
        {"q_proj.weight", "64,8", 512, 0}, {"k_proj.weight", "32,8", 256, 0},
        {"v_proj.weight", "32,8", 256, 0}, {"o_proj.weight", "8,64", 512, 0},
        {"q_proj.bias", "64", 64, 2},      {"k_proj.bias", "32", 32, 2},
        {"v_proj.bias", "32", 32, 2},      {"q_norm.weight", "32", 32, 3},
        {"k_norm.weight", "32", 32, 3},
    };
    const char *name = third ? "qwen3" : "qwen2";
    char config[128];
    snprintf(config, sizeof config,
             ",'model_type':'%s','head_dim':32,'sliding_window':9,'use_sliding_window':false",
             name);
    const char *folder = fixture_folder(name, config, "");
    ifp_text file = {0}, header = {0};
    fixture_safetensors(0, FIXTURE_QUERY, "", &file);
    fixture_save(name, "a.safetensors", &file);
    fixture_safetensors(FIXTURE_QUERY + 4, FIXTURE_OUTPUT + 1, "", &file);
    fixture_save(name, "b.safetensors", &file);
    size_t total = 0;
    for (size_t i = 0; i < IFP_COUNT(attention); i++) {
        if (attention[i].generation == (third ? 2 : 3))
            continue;
        ifp_text_printf(&header,
                        ",\"model.layers.0.self_attn.%s\":{\"dtype\":\"F32\",\"shape\":[%s],"
                        "\"data_offsets\":[%zu,%zu]}",
                        attention[i].name, attention[i].shape, 4 * total,
                        4 * (total + attention[i].count));
        total += attention[i].count;
    }
    fixture_safetensors(0, 0, header.data, &file);
    ifp_text_release(&header);
    for (size_t i = 0; i < total; i++)
        ifp_text_append(&file, &(float){(float)i}, sizeof(float));
    fixture_save(name, "c.safetensors", &file);
    unlink(test_path("%s/model.safetensors", name));
    ifp_text_puts(&file, "{\"weight_map\":{\"a\":\"a.safetensors\",\"b\":\"b.safetensors\","
                         "\"c\":\"c.safetensors\"}}");
    fixture_save(name, "model.safetensors.index.json", &file);

    ifp_model *model = convert(folder);
    assert_string_equal(ifp_model_describe(model)->architecture, name);
    return model;
}

static void keeps_the_order_of_qwens_rows(void **state)
{
    (void)state;
    for (int third = 0; third < 2; third++) {
        ifp_model *model = convert_qwen(third);
        const ifp_layer *l = ifp_model_describe(model)->layer;
        assert_true(ifp_model_describe(model)->ropes[0].halves);
        assert_weight(model, l->attention.query, 1, 0, 8);
        assert_weight(model, l->attention.key, 1, 0, 520);
        assert_weight(model, third ? l->attention.query_norm : l->attention.query_bias, 0, 1, 1537);
        assert_weight(model, third ? l->attention.key_norm : l->attention.key_bias, 0, 1,
                      third ? 1569 : 1601);
        if (!third)
            assert_weight(model, l->attention.value_bias, 0, 1, 1633);
        ifp_model_close(model);
    }
    assert_refused(fixture_folder("window", ",'model_type':'qwen2','use_sliding_window':true", ""),
                   IFP_ERR_UNSUPPORTED, "config.json", "use_sliding_window");
}

/* The fixture with 3 experts of width 2 in place of its feed-forward network. */
static void takes_granites_experts_apart(void **state)
{
    (void)state;
    const char *folder =
        fixture_folder("granite",
                       ",'model_type':'granitemoe','intermediate_size':2,'num_local_experts':3,"
                       "'tie_word_embeddings':true,'logits_scaling':4,'residual_multiplier':0.5,"
                       "'embedding_multiplier':12",
                       "");
    ifp_text file = {0};
    fixture_safetensors(0, FIXTURE_QUERY + 5, "", &file);
    fixture_save("granite", "a.safetensors", &file);
#define EXPERTS(name, shape, offsets)                                                              \
    ",\"model.layers.0.block_sparse_moe." name ".weight\":{\"dtype\":\"F32\",\"shape\":" shape     \
    ",\"data_offsets\":" offsets "}"
    fixture_safetensors(0, 0,
                        EXPERTS("input_linear", "[3,4,8]", "[0,384]")
                            EXPERTS("output_linear", "[3,8,2]", "[384,576]")
                                EXPERTS("router.layer", "[3,8]", "[576,672]"),
                        &file);
    for (size_t i = 0; i < 168; i++)
        ifp_text_append(&file, &(float){(float)i}, sizeof(float));
    fixture_save("granite", "b.safetensors", &file);
    unlink(test_path("granite/model.safetensors"));
    test_write_text("granite/model.safetensors.index.json",
                    "{\"weight_map\":{\"a\":\"a.safetensors\",\"b\":\"b.safetensors\"}}");

    ifp_model *model = convert(folder);
    const ifp_model_info *info = ifp_model_describe(model);
    const ifp_layer *l = info->layer;
    assert_true(info->embedding_scale == 12 && info->logit_scale == 0.25F);
    assert_true(l->residual_scale == 0.5F && l->attention.scale == 1 && l->experts.used == 2);
    assert_string_equal(l->experts.up->name, "blk.0.ffn_up_exps.weight");
    assert_weight(model, l->attention.query, 1, 0, 3016);
    assert_weight(model, l->experts.gate, 5, 1, 8 * 9 + 1);
    assert_weight(model, l->experts.up, 2, 1, 8 * 6 + 1);
    assert_weight(model, l->experts.down, 9, 1, 96 + 2 * 9 + 1);
    assert_weight(model, l->experts.router, 2, 0, 144 + 16);
    ifp_model_close(model);
}

static void reads_rope_scaling(void **state)
{
    (void)state;
    /* The pairs turn 16 / 2 pi and 0.16 / 2 pi times: one is on the ramp and one is below it. */
    ifp_model *model = fixture_open(fixture_folder(
        "ramp",
        ",'rope_scaling':{'rope_type':'llama3','factor':32,"
        "'low_freq_factor':1,'high_freq_factor':4,'original_max_position_embeddings':16}",
        ""));
    const ifp_model_info *info = ifp_model_describe(model);
    assert_near(fixture_value(model, info->ropes[0].divisors, 0, 0), 1.88454, 1e-5);
    assert_weight(model, info->ropes[0].divisors, 0, 1, 32);
    ifp_model_close(model);

    model = fixture_open(fixture_folder(
        "linear",
        ",'model_type':'mistral','rope_parameters':{'type':'linear','factor':4,'rope_theta':5e5}",
        ""));
    info = ifp_model_describe(model);
    assert_true(info->config.rope_scale == 4 && info->config.rope_base == 500000);
    assert_null(info->ropes[0].divisors);
    ifp_model_close(model);
}

static void ties_the_output_only_if_it_was_not_trained(void **state)
{
    (void)state;
    const size_t matrix_bytes = sizeof(float) * FIXTURE_TOKENS * 8;
    const char *folder = fixture_folder("tied", ",'tie_word_embeddings':true", "");
    static const struct {
        size_t first; /* of the saved tensors */
        float output_last, embedding_last;
        bool copies; /* the output matrix is the embedding, but for its last value */
        bool tied;
    } cases[] = {{0, 11079, 79, .tied = false},
                 {0, 79, 79, .copies = true, .tied = true},
                 {0, 80, 79, .copies = true, .tied = false},
                 {1, 11079, 11079, .tied = true}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_text file = {0};
        fixture_safetensors(cases[i].first, FIXTURE_OUTPUT + 1, "", &file);
        char *output = file.data + file.length - matrix_bytes;
        for (size_t at = 0; cases[i].copies && at < matrix_bytes / sizeof(float); at++)
            memcpy(output + at * sizeof(float), &(float){(float)at}, sizeof(float));
        memcpy(output + matrix_bytes - sizeof(float), &cases[i].output_last, sizeof(float));
        fixture_save("tied", "model.safetensors", &file);

        ifp_model *model = fixture_open(folder);
        const ifp_model_info *info = ifp_model_describe(model);
        assert_int_equal(info->output == info->embedding, cases[i].tied);
        assert_int_equal(info->tensor_count, FIXTURE_OUTPUT + !cases[i].tied);
        assert_weight(model, info->output, FIXTURE_TOKENS - 1, 7, cases[i].output_last);
        assert_weight(model, info->embedding, FIXTURE_TOKENS - 1, 7, cases[i].embedding_last);
        ifp_model_close(model);
    }
}

static void reads_names_without_the_prefix(void **state)
{
    (void)state;
    const char *folder = fixture_folder("bare", ",'tie_word_embeddings':true", "");
    ifp_text file = {0};
    fixture_safetensors(0, FIXTURE_OUTPUT, "", &file);
    for (char *name; (name = memmem(file.data, file.length, "\"model.", 7));) {
        memset(name, ' ', 6);
        name[6] = '"';
    }
    fixture_save("bare", "model.safetensors", &file);
    ifp_model *model = convert(folder);
    assert_weight(model, ifp_model_describe(model)->output_norm, 0, 1, 1001);
    assert_weight(model, ifp_model_describe(model)->layer->attention.query, 1, 0, 3016);
    ifp_model_close(model);
}

static void keeps_a_sliding_window(void **state)
{
    (void)state;
    static const struct {
        const char *config;
        size_t window, context;
    } cases[] = {
        {",'model_type':'mistral','sliding_window':9", 9, 9},
        {",'model_type':'mistral'", 4096, 4096},
        {",'model_type':'mistral','sliding_window':null", 0, 131072},
        {",'model_type':'mistral','layer_types':['sliding_attention']", 4096, 4096},
        {",'model_type':'mistral','layer_types':['full_attention']", 0, 131072},
        {",'sliding_window':9", 0, 2048}, /* Transformers' Llama has none */
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        char name[32];
        snprintf(name, sizeof name, "window-%zu", i);
        ifp_model *model = convert(fixture_folder(name, cases[i].config, ""));
        assert_int_equal(ifp_model_describe(model)->sliding_window, cases[i].window);
        assert_int_equal(ifp_model_context(ifp_model_describe(model)), cases[i].context);
        ifp_model_close(model);
    }
}

#define TEXT "{'Sequence':{'id':'A'}}"
#define SPECIAL(name) "{'SpecialToken':{'id':'" name "'}}"
#define TEMPLATE(pieces)                                                                           \
    ",'post_processor':{'type':'Sequence','processors':[{'type':'ByteLevel'},"                     \
    "{'type':'TemplateProcessing','single':[" pieces "],'special_tokens':{'x':{'ids':[8]},"        \
    "'y':{'ids':[4]},'two':{'ids':[1,2]},'far':{'ids':[10]}}}]}"

static void adds_the_tokens_of_the_template(void **state)
{
    (void)state;
    const char *folder =
        fixture_folder("framed", "", TEMPLATE(SPECIAL("x") "," TEXT "," SPECIAL("y")));
    test_write_text("framed/tokenizer_config.json",
                    "{\"bos_token\": \"<s>\", \"eos_token\": \"abc\"}");
    ifp_model *model = convert(folder);
    ifp_tokenizer *tokenizer;
    assert_ok(ifp_tokenizer_open(&ifp_model_describe(model)->vocab, &tokenizer, &test_error));
    ifp_token *tokens;
    size_t count;
    assert_ok(ifp_tokenizer_encode(tokenizer, "ab", 2, IFP_ENCODE_ADD_SPECIAL, &tokens, &count,
                                   &test_error));
    assert_int_equal(count, 3);
    assert_memory_equal(tokens, ((ifp_token[]){8, 5, 4}), 3 * sizeof *tokens);
    assert_true(ifp_tokenizer_is_end(tokenizer, 7));
    free(tokens);
    ifp_tokenizer_close(tokenizer);
    ifp_model_close(model);
}

static void applies_or_names_the_generation_settings(void **state)
{
    (void)state;
    const char *folder = fixture_folder("settings", ",'max_position_embeddings':99",
                                        ",'normalizer':{'type':'NFC'},"
                                        "'added_tokens':[{'id':1,'content':'<s>','rstrip':true}]");
    test_write_text("settings/generation_config.json",
                    "{\"repetition_penalty\": 1.5, \"num_beams\": 1, \"typical_p\": 0.5,"
                    " \"bad_words_ids\": [], \"suppress_tokens\": [3], \"do_sample\": true}");
    ifp_model *model = convert(folder);
    const ifp_model_info *info = ifp_model_describe(model);
    assert_true(info->sampling.repeat_penalty == 1.5F && info->sampling.repeat_last_n == 99);
    assert_string_equal(info->sampling.not_applied, "typical_p, suppress_tokens");
    assert_string_equal(info->vocab.not_applied, "NFC, rstrip");
    ifp_model_close(model);
}

static void converts_a_byte_level_tokenizer_and_its_side_files(void **state)
{
    (void)state;
    const char *folder = fixture_folder("bpe", "", "");
    test_write_text(
        "bpe/tokenizer_config.json",
        "\xef\xbb\xbf{\r\n\"model_max_length\": 1000000000000000019884624838656,\r\n"
        "\"eos_token\": {\"content\": \"abc\"}, \"add_bos_token\": true,\r\n"
        "\"chat_template\": [{\"name\": \"default\", \"template\": \"{{ hi }}\"}]}\r\n");
    test_write_text("bpe/generation_config.json", "{\"eos_token_id\": [7, 2, 8], \"top_k\": 20}");
    char *path;
    assert_ok(ifp_model_resolve(folder, "f32", NULL, &path, &test_error));
    ifp_model *model = fixture_open(path);
    const ifp_vocab *vocab = &ifp_model_describe(model)->vocab;
    assert_string_equal(vocab->pre, "gpt-2");
    assert_token(vocab, 1, "<s>", IFP_TOKEN_CONTROL);
    assert_token(vocab, 7, "abc", IFP_TOKEN_NORMAL);
    assert_token(vocab, 8, "<think>", IFP_TOKEN_USER_DEFINED);
    assert_token(vocab, 9, "[PAD9]", IFP_TOKEN_UNUSED);
    assert_int_equal(vocab->merge_count, 3);
    assert_memory_equal(vocab->merges[1].bytes, "a b", 3);
    assert_true(vocab->bos == 1 && vocab->eos == 7 && vocab->eot == 8);
    assert_int_equal(vocab->add_bos, IFP_FLAG_TRUE);
    assert_int_equal(ifp_model_describe(model)->sampling.top_k, 20);
    ifp_model_close(model);

    ifp_text file = {0};
    assert_ok(ifp_file_read(path, 1 << 20, &file, &test_error));
    assert_non_null(memmem(file.data, file.length, "{{ hi }}", 8));
    ifp_text_release(&file);
    free(path);
}

static void scores_sentencepiece_tokens_by_their_first_merge(void **state)
{
    (void)state;
    ifp_vocab *vocab;
    assert_ok(
        ifp_vocab_open(fixture_folder("spm", "", fixture_sentencepiece), &vocab, &test_error));
    assert_string_equal(vocab->kind, "llama");
    assert_token(vocab, 0, "<unk>", IFP_TOKEN_UNKNOWN);
    assert_token(vocab, 2, "<0x0A>", IFP_TOKEN_BYTE);
    assert_true(vocab->tokens[9].length == 1 && vocab->tokens[9].bytes[0] == '\0');
    assert_true(vocab->scores[7] == 0 && vocab->scores[8] == -1 && vocab->scores[6] == -3);
    assert_true(vocab->add_bos == IFP_FLAG_TRUE && vocab->add_eos == IFP_FLAG_FALSE);
    assert_int_equal(vocab->add_space_prefix, IFP_FLAG_TRUE);
    ifp_vocab_close(vocab);
}

#define STEPS(first, regex)                                                                        \
    ",'pre_tokenizer':{'type':'Sequence','pretokenizers':[" first                                  \
    ",{'type':'ByteLevel','add_prefix_space':false,'use_regex':" regex "}]}"
#define SPLIT(digits)                                                                              \
    "{'type':'Split','behavior':'Isolated','pattern':{'Regex':'(?i:`s|`t|`re|`ve|`m|`ll|`d)|"      \
    "[^\\\\r\\\\n\\\\p{L}\\\\p{N}]?\\\\p{L}+|\\\\p{N}" digits "| ?[^\\\\s\\\\p{L}\\\\p{N}]+"       \
    "[\\\\r\\\\n]*|\\\\s*[\\\\r\\\\n]+|\\\\s+(?!\\\\S)|\\\\s+'}}"
#define WHOLE_WORDS ",'model':{'vocab':{'a':0},'merges':['a a'],'ignore_merges':true}"

static void recognises_pre_splitters(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {STEPS("{'type':'Digits','individual_digits':true}", "true"), "smollm"},
        {STEPS(SPLIT("{1,3}"), "false") WHOLE_WORDS, "llama-bpe"},
        {STEPS(SPLIT("{1,3}"), "false"), "smaug-bpe"},
        {STEPS(SPLIT(""), "false") ",'normalizer':{'type':'NFC'}", "qwen2"},
        {",'pre_tokenizer':{'type':'Metaspace','replacement':'\\u2581'}", "default"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_vocab *vocab;
        assert_ok(ifp_vocab_open(fixture_folder("pre", "", cases[i][0]), &vocab, &test_error));
        assert_string_equal(vocab->pre, cases[i][1]);
        ifp_vocab_close(vocab);
    }
}

typedef struct {
    const char *change;
    ifp_status status;
    const char *cause;
} refusal;

static void refuses_settings_and_tokenizers(void **state)
{
    (void)state;
    static const refusal configs[] = {
        {",'model_type':'gpt2'", IFP_ERR_UNSUPPORTED, "architecture \"gpt2\""},
        {",'attention_bias':true", IFP_ERR_UNSUPPORTED, "attention_bias"},
        {",'quantization_config':{}", IFP_ERR_UNSUPPORTED, "quantised"},
        {",'num_local_experts':8", IFP_ERR_UNSUPPORTED, "num_local_experts"},
        {",'model_type':'granite','logits_scaling':0", IFP_ERR_FORMAT, "logits_scaling"},
        {",'is_causal':false", IFP_ERR_UNSUPPORTED, "is_causal"},
        {",'layer_types':['sliding_attention']", IFP_ERR_UNSUPPORTED, "layer_types"},
        {",'rope_parameters':{'full_attention':{}}", IFP_ERR_UNSUPPORTED, "by layer type"},
        {",'model_type':'mistral','sliding_window':-1", IFP_ERR_FORMAT, "sliding_window"},
        {",'hidden_act':'gelu'", IFP_ERR_UNSUPPORTED, "gelu"},
        {",'partial_rotary_factor':0.5", IFP_ERR_UNSUPPORTED, "partial_rotary_factor"},
        {",'rope_scaling':{'type':'yarn','factor':4}", IFP_ERR_UNSUPPORTED, "yarn"},
        {",'rope_scaling':{'type':'linear'}", IFP_ERR_FORMAT, "factors"},
        {",'rope_theta':'big'", IFP_ERR_FORMAT, "rope base"},
        {",'hidden_size':null", IFP_ERR_FORMAT, "hidden_size is missing"},
        {",'hidden_size':8.5", IFP_ERR_FORMAT, "whole number"},
        {",'vocab_size':4294967306", IFP_ERR_LIMIT, "vocab_size"},
        {",", IFP_ERR_FORMAT, "invalid JSON at line 4"},
    };
    for (size_t i = 0; i < IFP_COUNT(configs); i++)
        assert_refused(fixture_folder("bad", configs[i].change, ""), configs[i].status,
                       "config.json", configs[i].cause);
    static const refusal tokenizers[] = {
        {",'model':{'type':'Unigram'}", IFP_ERR_UNSUPPORTED, "Unigram"},
        {",'model':{'end_of_word_suffix':'</w>'}", IFP_ERR_UNSUPPORTED, "affixes"},
        {",'normalizer':{'type':'Lowercase'}", IFP_ERR_UNSUPPORTED, "Lowercase"},
        {STEPS(SPLIT("{1,2}"), "false"), IFP_ERR_UNSUPPORTED, "{1,2}"},
        {WHOLE_WORDS, IFP_ERR_UNSUPPORTED, "ignore_merges"},
        {",'post_processor':{'type':'BertProcessing'}", IFP_ERR_UNSUPPORTED, "BertProcessing"},
        {TEMPLATE(SPECIAL("x") "," SPECIAL("y") "," TEXT), IFP_ERR_UNSUPPORTED, "several tokens"},
        {TEMPLATE(TEXT "," SPECIAL("two")), IFP_ERR_UNSUPPORTED, "several tokens"},
        {TEMPLATE(TEXT "," SPECIAL("far")), IFP_ERR_FORMAT, "without an id below"},
        {",'model':{}", IFP_ERR_FORMAT, "model.vocab"},
        {",'model':{'vocab':{'a':10}}", IFP_ERR_FORMAT, "vocab_size of 10"},
        {",'model':{'vocab':{'a':0,'b':0}}", IFP_ERR_FORMAT, "two tokens"},
        {",'model':{'vocab':{'a':0}}", IFP_ERR_FORMAT, "model.merges"},
        {",'model':{'vocab':{'a':0},'merges':['aa']}", IFP_ERR_FORMAT, "merge 0"},
        {",'added_tokens':[{'id':-1,'content':'x'}]", IFP_ERR_FORMAT, "added token 0"},
    };
    for (size_t i = 0; i < IFP_COUNT(tokenizers); i++)
        assert_refused(fixture_folder("bad", "", tokenizers[i].change), tokenizers[i].status,
                       "tokenizer.json", tokenizers[i].cause);

    assert_refused(fixture_folder("bad", ",'eos_token_id':[3,4,5,6]", ""), IFP_ERR_UNSUPPORTED,
                   "eos_token_id", "fourth end token");
    unlink(test_path("bad/tokenizer.json"));
    assert_refused(test_path("bad"), IFP_ERR_NOT_FOUND, "tokenizer.json", "is missing");
}

#define HEAD(dtype, shape, end)                                                                    \
    ",\"lm_head.weight\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":[0," end "]}"

static void refuses_bad_weights(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {HEAD("F8_E4M3", "[10,8]", "80"), IFP_ERR_UNSUPPORTED, "F8_E4M3"},
        {HEAD("F32", "[1,5,2,8]", "320"), IFP_ERR_UNSUPPORTED, "4 dimensions"},
        {HEAD("F32", "[-1,8]", "320"), IFP_ERR_FORMAT, "bad shape"},
        {HEAD("BF16", "[10,8]", "320"), IFP_ERR_FORMAT, "disagree"},
        {HEAD("F16", "[10,8]", "160"), IFP_ERR_FORMAT, "overlap"},
        {HEAD("F32", "[1000,8]", "32000"), IFP_ERR_FORMAT, "truncated"},
    };
    const char *folder = fixture_folder("weights", "", ""), *name = "model.safetensors";
    ifp_text file = {0};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        fixture_safetensors(0, FIXTURE_OUTPUT, cases[i].change, &file);
        fixture_save("weights", name, &file);
        assert_refused(folder, cases[i].status, name, cases[i].cause);
    }
    fixture_safetensors(0, FIXTURE_OUTPUT, "", &file);
    const char *path = fixture_save("weights", name, &file);
    assert_refused(folder, IFP_ERR_FORMAT, "lm_head.weight", "tie_word_embeddings is false");
    assert_int_equal(truncate(path, 100), 0);
    assert_refused(folder, IFP_ERR_FORMAT, name, "truncated within its header");
    test_write_text("weights/model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused(folder, IFP_ERR_FORMAT, name, "git lfs pull");
    unlink(path);
    assert_refused(folder, IFP_ERR_NOT_FOUND, name, "has neither");

    folder = fixture_sharded_folder("shards");
    fixture_safetensors(FIXTURE_QUERY, FIXTURE_OUTPUT + 1, "", &file);
    path = fixture_save("shards", "model-2.safetensors", &file);
    assert_refused(folder, IFP_ERR_FORMAT, "model-2", "appears twice");
    unlink(path);
    assert_refused(folder, IFP_ERR_NOT_FOUND, "model-2", "No such file");
    test_write_text("shards/model.safetensors.index.json",
                    "{\"weight_map\": {\"t\": \"../single/model.safetensors\"}}");
    assert_refused(folder, IFP_ERR_FORMAT, "index.json", "of this folder");
}

static void count_updates(void *context, const char *task, uint64_t done, uint64_t total)
{
    *(int *)context += strstr(task, "writing") && done == total;
}

static void remakes_a_converted_copy_only_when_it_must(void **state)
{
    (void)state;
    const char *folder = fixture_folder("changing", "", "");
    int conversions = 0;
    ifp_progress progress = {count_updates, &conversions};
    static const int expected[] = {1, 1, 2, 2, 3};
    for (size_t step = 0; step < IFP_COUNT(expected); step++) {
        if (step == 2)
            fixture_folder("changing", ",'rope_theta':77", "");
        char *path;
        assert_ok(ifp_model_resolve(folder, NULL, &progress, &path, &test_error));
        assert_int_equal(conversions, expected[step]);
        assert_contains(path, test_path("cache/converted/"));
        ifp_model *model = fixture_open(path);
        assert_near(ifp_model_describe(model)->config.rope_base, step < 2 ? 10000 : 77, 0);
        ifp_model_close(model);
        if (step == 3)
            assert_int_equal(truncate(path, 2000), 0);
        free(path);
    }
    char *same;
    assert_ok(ifp_model_resolve("synth:tiny", NULL, NULL, &same, &test_error));
    assert_string_equal(same, "synth:tiny");
    free(same);
}

static void reads_the_real_model(void **state)
{
    (void)state;
    ifp_model *model = fixture_open(test_model_folder());
    const ifp_model_info *info = ifp_model_describe(model);
    assert_int_equal(info->parameters, 134515008);
    assert_string_equal(info->type_name, "BF16");
    ifp_tokenizer *tokenizer;
    assert_ok(ifp_tokenizer_open(&info->vocab, &tokenizer, &test_error));
    const char *text = "<|im_start|>Hello world, 2024!";
    static const ifp_token expected[] = {
        1, 19556, 905, 28, 216, 34, 32, 34, 36, 17}; /* from Hugging Face's tokenizers library */
    ifp_token *tokens;
    size_t count;
    assert_ok(ifp_tokenizer_encode(tokenizer, text, strlen(text),
                                   IFP_ENCODE_ADD_SPECIAL | IFP_ENCODE_PARSE_SPECIAL, &tokens,
                                   &count, &test_error));
    assert_int_equal(count, IFP_COUNT(expected));
    assert_memory_equal(tokens, expected, sizeof expected);
    free(tokens);
    ifp_tokenizer_close(tokenizer);
    ifp_model_close(model);
}

int main(void)
{
    setenv("INFERPROF_CACHE", test_path("cache"), 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interleaves_the_halves_of_query_and_key_heads),
        cmocka_unit_test(keeps_the_order_of_qwens_rows),
        cmocka_unit_test(takes_granites_experts_apart),
        cmocka_unit_test(reads_rope_scaling),
        cmocka_unit_test(ties_the_output_only_if_it_was_not_trained),
        cmocka_unit_test(reads_names_without_the_prefix),
        cmocka_unit_test(keeps_a_sliding_window),
        cmocka_unit_test(adds_the_tokens_of_the_template),
        cmocka_unit_test(applies_or_names_the_generation_settings),
        cmocka_unit_test(converts_a_byte_level_tokenizer_and_its_side_files),
        cmocka_unit_test(scores_sentencepiece_tokens_by_their_first_merge),
        cmocka_unit_test(recognises_pre_splitters),
        cmocka_unit_test(refuses_settings_and_tokenizers),
        cmocka_unit_test(refuses_bad_weights),
        cmocka_unit_test(remakes_a_converted_copy_only_when_it_must),
        cmocka_unit_test(reads_the_real_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
