#include "fixtures.h"
#include "splitter.h"
#include "support.h"

static void append_word(void *context, ifp_string word)
{
    ifp_text_append(context, word.bytes, word.length);
    ifp_text_putc(context, '|');
}

/* `expected` is the text with a bar after each word. */
static void assert_splits(const char *name, const char *expected)
{
    ifp_text text = {0};
    ifp_text words = {0};
    for (const char *at = expected; *at; at++)
        if (*at != '|')
            ifp_text_putc(&text, *at);
    const ifp_split_rule *rule = ifp_split_rule_find(name);
    require(rule, "no rule is named %s", name);
    ifp_splitter *splitter = NULL;
    assert_ok(ifp_splitter_open(rule, &splitter, &test_error));
    assert_ok(ifp_splitter_run(splitter, (ifp_string){text.data, text.length}, append_word, &words,
                               &test_error));
    require(strcmp(ifp_text_string(&words), expected) == 0, "%s gives \"%.200s\", not \"%.200s\"",
            name, ifp_text_string(&words), expected);
    ifp_splitter_close(splitter);
    ifp_text_release(&text);
    ifp_text_release(&words);
}

static void each_rule_cuts_where_its_models_do(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"gpt-2", "I|'m|  | here|'|S| 12345|!?|\n|\n|x|  |"},
        {"gpt-2", "(|naïve|)| 中文|٣½|e|\u0301|"},
        {"smollm", "a| |1|2| b|  |3|'ll|"},
        {"llama-bpe", "333|3|+|777| |12|"},
        {"llama-bpe", "we|'RE|d|(call|)\n\n| \n| | x|\tViệt|"},
        {"llama3", "123|4|"},
        {"qwen2", "3|3|+|7| it|'S|o|.\r\n|"},
        {"tekken", "Camel|Case| HTTPServer|'s| ABC|1|2|;\n/|xÉé|A|"},
        {"glm4", "333|3| it|'S|"},
        {"qwen2", "e|\u0301e|\u0301!|"},
        {"qwen35", "e\u0301e\u0301|!| नमस्ते|1|2|"},
        {"gpt-4o", "Camel|Case| HTTPServer's| WE'RE|123|4|;\n/|x|Éé|A|"},
        {"gpt-4o", "мир|Мир| नमस्ते|1|\u0301|A|"},
        {"gemma4", "a b.  c\r|\n\n| d|"},
        {"default", "a|+=|b| |123|456|7|'|s|"},
        /* U+00A0 and U+0085 are spaces; U+180E and U+001C are not. */
        {"gpt-2", "!|\u00a0|!|\xc2\x85|!\u180e\x1c!|"},
        /* Stray bytes group as punctuation does. */
        {"gpt-2", "a| \xff\xe2\x82!|b|\xed\xa0\x80|"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_splits(cases[i][0], cases[i][1]);
}

static void assert_run_is_one_word(const char *name, const char *unit, size_t count,
                                   const char *rest)
{
    ifp_text expected = {0};
    for (size_t i = 0; i < count; i++)
        ifp_text_puts(&expected, unit);
    ifp_text_puts(&expected, rest);
    assert_splits(name, ifp_text_string(&expected));
    ifp_text_release(&expected);
}

static void long_runs_pass_the_limits_of_pcre2(void **state)
{
    (void)state;
    for (size_t i = 0; i < IFP_COUNT(fixture_splitters); i++) {
        assert_run_is_one_word(fixture_splitters[i], " ", 1 << 20, "| x|");
        assert_run_is_one_word(fixture_splitters[i], "\u3000", 1 << 18, "| x|");
        assert_run_is_one_word(fixture_splitters[i], "A", 1 << 20, "|");
        assert_run_is_one_word(fixture_splitters[i], "é", 1 << 19, "|!|");
    }
    /* More steps back than the default match limit of ten million. */
    assert_run_is_one_word("llama-bpe", "    ", 3 << 20, "| x|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_cuts_where_its_models_do),
        cmocka_unit_test(long_runs_pass_the_limits_of_pcre2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
