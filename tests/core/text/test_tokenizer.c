#include "fixtures.h"
#include "support.h"

#include <inferprof/random.h>

enum {
    ADD = IFP_ENCODE_ADD_SPECIAL,
    PARSE = IFP_ENCODE_PARSE_SPECIAL
};

static vocab_fixture fixture;
static ifp_vocab *const vocab = &fixture.vocab;

static void sentencepiece_merges_by_score(void **state)
{
    (void)state;
    fixture_sentencepiece(&fixture);
    assert_tokens(vocab, "ab", 0, "▁ab");
    assert_tokens(vocab, "abc", 0, "▁a bc");        /* bc beats ab, though ab is further left */
    assert_tokens(vocab, "caaa", 0, "▁ c aa a");    /* of equals, the leftmost */
    assert_tokens(vocab, "cabcb", 0, "▁ c a bc b"); /* no pair leads to abcb */
    assert_tokens(vocab, "c  é", 0, "▁ c ▁▁ é");
    assert_tokens(vocab, "è\n\xff", 0, "▁ <0xC3> <0xA8> <0x0A> <0xFF>");
    fixture_add_merge(&fixture, "c c");
    assert_tokens(vocab, "cc", 0, "▁ c c");
}

static void sentencepiece_puts_a_space_before_each_stretch_of_text(void **state)
{
    (void)state;
    fixture_sentencepiece(&fixture);
    assert_tokens(vocab, "", 0, "");
    assert_tokens(vocab, "", ADD, "<s>");
    assert_tokens(vocab, "a</s>a</s>", PARSE, "▁a </s> ▁a </s>");
    assert_tokens(vocab, "<s>a", ADD | PARSE, "<s> <s> ▁a");
    assert_tokens(vocab, "<s>a", IFP_ENCODE_ENSURE_BOS | PARSE, "<s> ▁a");
    assert_tokens(vocab, "a<s>", IFP_ENCODE_ENSURE_BOS | PARSE, "<s> ▁a <s>");
    vocab->add_space_prefix = IFP_FLAG_FALSE;
    assert_tokens(vocab, "a</s>a", PARSE, "a </s> a");
}

static void bpe_merges_by_rank_within_words(void **state)
{
    (void)state;
    fixture_bpe(&fixture, "gpt-2");
    assert_tokens(vocab, "abc", 0, "a bc");
    assert_tokens(vocab, "aaaaaaa", 0, "aaaa aa a");
    assert_tokens(vocab, "a   a\n", 0, "a ĠĠ Ġa Ċ");
    assert_tokens(vocab, "é12\x7f\xad\xff", 0, "Ã© 12 ġ Ń ÿ");
    vocab->pre = "smollm";
    assert_tokens(vocab, "12", 0, "1 2");
}

static void gemma4_merges_by_rank_within_lines(void **state)
{
    (void)state;
    fixture_gemma4(&fixture);
    assert_tokens(vocab, "abc", 0, "ab c");
    assert_tokens(vocab, "c c a", 0, "c▁ c ▁a");
    assert_tokens(vocab, "a\n\n\nè", 0, "a \n\n\n <0xC3> <0xA8>"); /* no merge leads to three */
    assert_tokens(vocab, "\n\n\n\n", 0, "\n\n \n\n");
    vocab->add_bos = IFP_FLAG_FALSE;
    assert_tokens(vocab, "a", ADD, "<s> a");
}

static void phi3s_special_tokens_swallow_white_space(void **state)
{
    (void)state;
    fixture_sentencepiece(&fixture);
    fixture_add(&fixture, "<|endoftext|>", IFP_TOKEN_CONTROL, 0);
    vocab->strips_after_specials = true;
    assert_tokens(vocab, "</s> \n a<think>\t</s>\n", PARSE, "</s> ▁a <think> </s>");
    assert_tokens(vocab, "<s>\n<|endoftext|>\n", PARSE, "<s> ▁ <0x0A> <|endoftext|> ▁ <0x0A>");
}

static void each_splitter_has_its_own_habits(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"llama-bpe", "<s> abc"}, {"llama-v3", "<s> abc"}, {"tekken", "<s> abc"}, {"qwen2", "a bc"},
        {"smollm", "a bc"},       {"gpt-2", "a bc"},       {NULL, "a bc"},        {"", "a bc"}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        fixture_bpe(&fixture, cases[i][0]);
        assert_tokens(vocab, "abc", ADD, cases[i][1]);
    }
}

static void the_file_overrides_what_is_added(void **state)
{
    (void)state;
    fixture_bpe(&fixture, "qwen2");
    vocab->add_bos = vocab->add_eos = IFP_FLAG_TRUE;
    assert_tokens(vocab, "a", ADD, "<s> a </s>");
    assert_tokens(vocab, "a", 0, "a");
    fixture_sentencepiece(&fixture);
    vocab->add_bos = IFP_FLAG_FALSE;
    assert_tokens(vocab, "a", ADD, "▁a");
}

static void llama3_is_recognised_without_its_name(void **state)
{
    (void)state;
    static ifp_string tokens[128256];
    fixture_bpe(&fixture, NULL);
    memcpy(tokens, fixture.tokens, sizeof fixture.tokens);
    tokens[128000] = (ifp_string){"<|begin_of_text|>", 17};
    vocab->tokens = tokens;
    vocab->token_count = IFP_COUNT(tokens);
    vocab->types = NULL;
    vocab->scores = NULL;
    vocab->bos = 128000;
    assert_tokens(vocab, "abc", ADD, "<|begin_of_text|> abc");
}

static void special_tokens_are_cut_out_longest_first(void **state)
{
    (void)state;
    fixture_bpe(&fixture, "gpt-2");
    assert_tokens(vocab, "<s>a<think>", 0, "< s > a <think>");
    assert_tokens(vocab, "<s>a<think><think>", PARSE, "<s> a <think> <think>");
    fixture_add(&fixture, "xy", IFP_TOKEN_USER_DEFINED, 0);
    fixture_add(&fixture, "yzz", IFP_TOKEN_CONTROL, 0);
    fixture_add(&fixture, "qq", IFP_TOKEN_UNKNOWN, 0);
    assert_tokens(vocab, "xyzzqqq", PARSE, "x yzz qq q");
    assert_tokens(vocab, "xyzzqqq", 0, "xy z z q q q");
}

static void assert_piece(const ifp_tokenizer *tokenizer, ifp_token token, bool show_special,
                         const char *expected)
{
    ifp_string piece = ifp_tokenizer_piece(tokenizer, token, show_special);
    assert_int_equal(piece.length, strlen(expected));
    assert_true(memcmp(piece.bytes, expected, piece.length) == 0);
}

static void pieces_depend_on_the_type(void **state)
{
    (void)state;
    fixture_bpe(&fixture, "gpt-2");
    ifp_token user = fixture_add(&fixture, "Ġuser", IFP_TOKEN_USER_DEFINED, 0);
    ifp_token unused = fixture_add(&fixture, "[PAD7]", IFP_TOKEN_UNUSED, 0);
    ifp_token foreign = fixture_add(&fixture, "Ġ中", IFP_TOKEN_NORMAL, 0);
    ifp_tokenizer *tokenizer = NULL;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    assert_piece(tokenizer, 0xe2, false, "\xe2");
    assert_piece(tokenizer, vocab->eos, false, "");
    assert_piece(tokenizer, vocab->eos, true, "</s>");
    assert_piece(tokenizer, user, false, "Ġuser");
    assert_piece(tokenizer, unused, true, "");
    assert_piece(tokenizer, foreign, false, " 中");
    assert_piece(tokenizer, foreign + 1, true, "");
    assert_piece(tokenizer, IFP_NO_TOKEN, true, "");
    ifp_tokenizer_close(tokenizer);
}

static void generation_ends_at_stated_and_well_known_tokens(void **state)
{
    (void)state;
    fixture_sentencepiece(&fixture);
    ifp_token unmarked = fixture_add(&fixture, "<|im_end|>", IFP_TOKEN_NORMAL, 0);
    vocab->eot = fixture_add(&fixture, "<stop>", IFP_TOKEN_CONTROL, 0);
    ifp_tokenizer *tokenizer = NULL;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    const ifp_token expected[] = {2, vocab->eot, unmarked};
    size_t count = 0;
    const ifp_token *ends = ifp_tokenizer_end_tokens(tokenizer, &count);
    assert_int_equal(count, IFP_COUNT(expected));
    assert_memory_equal(ends, expected, sizeof expected);
    assert_true(ifp_tokenizer_is_end(tokenizer, unmarked));
    assert_false(ifp_tokenizer_is_end(tokenizer, 1));
    assert_piece(tokenizer, unmarked, false, "");
    assert_int_equal(ifp_tokenizer_bos(tokenizer), 1);
    assert_true(ifp_tokenizer_adds_bos(tokenizer));
    ifp_tokenizer_close(tokenizer);
}

/* Every token is a control token in the file. Those that end nothing must be shown. */
static void assert_family(const char *const *texts, size_t count, size_t ending)
{
    fixture_bpe(&fixture, "gpt-4o");
    vocab->token_count -= 2;
    vocab->bos = vocab->eos = IFP_NO_TOKEN;
    ifp_token first = (ifp_token)vocab->token_count;
    for (size_t i = 0; i < count; i++)
        fixture_add(&fixture, texts[i], IFP_TOKEN_CONTROL, 0);
    vocab->eot =
        first + (ifp_token)(ending < count ? ending : 0); /* not even if the file says so */
    fixture_add(&fixture, "<start_of_image>", IFP_TOKEN_CONTROL, 0);
    ifp_tokenizer *tokenizer = NULL;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(ifp_tokenizer_is_end(tokenizer, first + (ifp_token)i), i < ending);
        assert_piece(tokenizer, first + (ifp_token)i, false, i < ending ? "" : texts[i]);
    }
    ifp_tokenizer_close(tokenizer);
}

static void each_family_ends_its_turns_with_its_own_tokens(void **state)
{
    (void)state;
    static const char *const phi[] = {"<|end|>", "<|endoftext|>"};
    static const char *const gpt_oss[] = {"<|return|>",  "<|call|>",    "<|end|>",
                                          "<|channel|>", "<|message|>", "<|start|>"};
    static const char *const gemma3[] = {"<end_of_turn>", "<eos>", "</s>"};
    static const char *const gemma4[] = {"<turn|>", "<|tool_response>", "<eos>", "</s>"};
    assert_family(phi, IFP_COUNT(phi), 2);
    assert_family(gpt_oss, IFP_COUNT(gpt_oss), 2);
    assert_family(gemma3, IFP_COUNT(gemma3), 2);
    assert_family(gemma4, IFP_COUNT(gemma4), 3);
}

static void assert_any_text_survives(void)
{
    static const char *const parts[] = {"a",  "aa", "b",  "c",    " ",   "  ",      "\n", "é",
                                        "12", "'s", "中", "\xe2", "<s>", "<think>", "🚀"};
    ifp_tokenizer *tokenizer = NULL;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    uint64_t random = 7;
    ifp_text text = {0};
    for (unsigned round = 0; round < 300; round++) {
        ifp_text_clear(&text);
        ifp_text_putc(&text, (char)round); /* every byte, NUL too */
        for (uint64_t left = ifp_random_next(&random) % 30; left > 0; left--)
            ifp_text_puts(&text, parts[ifp_random_next(&random) % IFP_COUNT(parts)]);
        ifp_text_putc(&text, (char)ifp_random_next(&random));
        require(survives_round_trip(tokenizer, (ifp_string){text.data, text.length}, round & PARSE),
                "round %u lost some of its text", round);
    }
    ifp_text_release(&text);
    ifp_tokenizer_close(tokenizer);
}

static void any_bytes_survive_a_round_trip(void **state)
{
    (void)state;
    for (size_t i = 0; i < IFP_COUNT(fixture_splitters); i++) {
        fixture_bpe(&fixture, fixture_splitters[i]);
        assert_any_text_survives();
    }
    fixture_gemma4(&fixture);
    assert_any_text_survives();
    fixture_sentencepiece(&fixture);
    vocab->add_space_prefix = IFP_FLAG_FALSE;
    assert_any_text_survives();
    vocab->types = NULL;
    assert_any_text_survives();
}

/* Quadratic work on this much text would outlast the test's time limit. */
static void assert_run_gives(char byte, size_t bytes_per_token)
{
    static char text[1 << 20];
    memset(text, byte, sizeof text);
    ifp_tokenizer *tokenizer = NULL;
    ifp_token *tokens = NULL;
    size_t count = 0;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    assert_ok(
        ifp_tokenizer_encode(tokenizer, text, sizeof text, PARSE, &tokens, &count, &test_error));
    assert_int_equal(count, sizeof text / bytes_per_token);
    free(tokens);
    ifp_tokenizer_close(tokenizer);
}

static void a_megabyte_of_one_character_is_encoded(void **state)
{
    (void)state;
    fixture_bpe(&fixture, "llama-bpe");
    assert_run_gives('a', 4);
    assert_run_gives('1', 1);
    fixture_add(&fixture, "xx", IFP_TOKEN_CONTROL, 0);
    assert_run_gives('x', 2);
    fixture_sentencepiece(&fixture);
    vocab->add_space_prefix = IFP_FLAG_FALSE;
    assert_run_gives(' ', 2);
}

static void text_past_the_limit_is_refused(void **state)
{
    (void)state;
    fixture_sentencepiece(&fixture);
    ifp_tokenizer *tokenizer = NULL;
    ifp_token *tokens = NULL;
    size_t count = 0;
    size_t length = (size_t)IFP_ENCODE_MAX_BYTES + 1;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    char *text = calloc(length, 1);
    assert_fails(ifp_tokenizer_encode(tokenizer, text, length, 0, &tokens, &count, &test_error),
                 IFP_ERR_LIMIT, "64 MiB");
    assert_null(tokens);
    free(text);
    ifp_tokenizer_close(tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sentencepiece_merges_by_score),
        cmocka_unit_test(sentencepiece_puts_a_space_before_each_stretch_of_text),
        cmocka_unit_test(bpe_merges_by_rank_within_words),
        cmocka_unit_test(gemma4_merges_by_rank_within_lines),
        cmocka_unit_test(phi3s_special_tokens_swallow_white_space),
        cmocka_unit_test(each_splitter_has_its_own_habits),
        cmocka_unit_test(the_file_overrides_what_is_added),
        cmocka_unit_test(llama3_is_recognised_without_its_name),
        cmocka_unit_test(special_tokens_are_cut_out_longest_first),
        cmocka_unit_test(pieces_depend_on_the_type),
        cmocka_unit_test(generation_ends_at_stated_and_well_known_tokens),
        cmocka_unit_test(each_family_ends_its_turns_with_its_own_tokens),
        cmocka_unit_test(any_bytes_survive_a_round_trip),
        cmocka_unit_test(a_megabyte_of_one_character_is_encoded),
        cmocka_unit_test(text_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
