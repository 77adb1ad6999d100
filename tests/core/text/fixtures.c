#include "fixtures.h"

#include "support.h"

const char *const fixture_splitters[] = {"llama-bpe", "qwen2",   "tekken", "gpt-2",
                                         "smollm",    "default", "qwen35", "gpt-4o"};

ifp_token fixture_add(vocab_fixture *fixture, const char *text, ifp_token_type type, float score)
{
    size_t id = fixture->vocab.token_count++;
    fixture->tokens[id] = (ifp_string){text, strlen(text)};
    fixture->types[id] = type;
    fixture->scores[id] = score;
    return (ifp_token)id;
}

void fixture_add_merge(vocab_fixture *fixture, const char *merge)
{
    fixture->merges[fixture->vocab.merge_count++] = (ifp_string){merge, strlen(merge)};
}

static void start(vocab_fixture *fixture, const char *kind, const char *pre)
{
    memset(fixture, 0, sizeof *fixture);
    fixture->vocab = (ifp_vocab){.source = "tiny.gguf",
                                 .kind = kind,
                                 .pre = pre,
                                 .tokens = fixture->tokens,
                                 .scores = fixture->scores,
                                 .types = fixture->types,
                                 .merges = fixture->merges};
    ifp_vocab *vocab = &fixture->vocab;
    vocab->bos = vocab->eos = vocab->eot = vocab->eom = vocab->unknown = IFP_NO_TOKEN;
}

void fixture_sentencepiece(vocab_fixture *fixture)
{
    static const char *const best_first[] = {"bc", "ab", "aa", "▁a", "▁▁", "aaaa", "▁ab",
                                             "é",  "▁",  "a",  "b",  "c",  "abcb"};
    start(fixture, "llama", NULL);
    fixture_add(fixture, "<unk>", IFP_TOKEN_UNKNOWN, 0);
    fixture_add(fixture, "<s>", IFP_TOKEN_CONTROL, 0);
    fixture_add(fixture, "</s>", IFP_TOKEN_CONTROL, 0);
    for (unsigned byte = 0; byte < 256; byte++) {
        snprintf(fixture->byte_names[byte], sizeof fixture->byte_names[byte], "<0x%02X>", byte);
        fixture_add(fixture, fixture->byte_names[byte], IFP_TOKEN_BYTE, 0);
    }
    for (size_t i = 0; i < IFP_COUNT(best_first); i++)
        fixture_add(fixture, best_first[i], IFP_TOKEN_NORMAL, -(float)i);
    fixture_add(fixture, "<think>", IFP_TOKEN_USER_DEFINED, 0);
}

void fixture_bpe(vocab_fixture *fixture, const char *pre)
{
    static const char *const words[] = {"ab", "bc", "aa", "aaaa", "Ġa", "ĠĠ", "12", "Ã©", "abc"};
    static const char *const merges[] = {"b c", "a b", "a a", "aa aa", "Ġ a", "Ġ Ġ", "1 2", "Ã ©"};
    start(fixture, "gpt2", pre);
    uint32_t next_spare = 256;
    for (uint32_t byte = 0; byte < 256; byte++) {
        bool printable = (byte >= '!' && byte <= '~') || (byte >= 0xa1 && byte != 0xad);
        ifp_utf8_encode(printable ? byte : next_spare++, fixture->byte_names[byte]);
        fixture_add(fixture, fixture->byte_names[byte], IFP_TOKEN_NORMAL, 0);
    }
    for (size_t i = 0; i < IFP_COUNT(words); i++)
        fixture_add(fixture, words[i], IFP_TOKEN_NORMAL, 0);
    for (size_t i = 0; i < IFP_COUNT(merges); i++)
        fixture_add_merge(fixture, merges[i]);
    fixture_add(fixture, "<think>", IFP_TOKEN_USER_DEFINED, 0);
    fixture->vocab.bos = fixture_add(fixture, "<s>", IFP_TOKEN_CONTROL, 0);
    fixture->vocab.eos = fixture_add(fixture, "</s>", IFP_TOKEN_CONTROL, 0);
}

void fixture_gemma4(vocab_fixture *fixture)
{
    static const char *const merges[] = {"a b", "b c", "▁ a", "▁ ▁", "c ▁", "\n \n", "a \n"};
    static const char *const words[] = {"c▁", "\n", "\n\n", "\n\n\n", "a\n"};
    fixture_sentencepiece(fixture);
    fixture->vocab.kind = "gemma4";
    fixture->vocab.bos = 1;
    for (size_t i = 0; i < IFP_COUNT(words); i++)
        fixture_add(fixture, words[i], IFP_TOKEN_NORMAL, 0);
    for (size_t i = 0; i < IFP_COUNT(merges); i++)
        fixture_add_merge(fixture, merges[i]);
}

void assert_tokens(const ifp_vocab *vocab, const char *text, unsigned flags, const char *expected)
{
    ifp_tokenizer *tokenizer = NULL;
    ifp_token *tokens = NULL;
    size_t count = 0;
    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    assert_ok(
        ifp_tokenizer_encode(tokenizer, text, strlen(text), flags, &tokens, &count, &test_error));
    assert_non_null(tokens);
    ifp_text actual = {0};
    for (size_t i = 0; i < count; i++)
        ifp_text_printf(&actual, "%s%s", i > 0 ? " " : "", vocab->tokens[tokens[i]].bytes);
    assert_string_equal(ifp_text_string(&actual), expected);
    ifp_text_release(&actual);
    free(tokens);
    ifp_tokenizer_close(tokenizer);
}

bool survives_round_trip(const ifp_tokenizer *tokenizer, ifp_string text, unsigned flags)
{
    ifp_token *tokens = NULL;
    size_t count = 0;
    if (ifp_tokenizer_encode(tokenizer, text.bytes, text.length, flags, &tokens, &count, NULL))
        return false;
    bool same = true;
    size_t at = 0;
    for (size_t i = 0; i < count && same; i++) {
        ifp_string piece = ifp_tokenizer_piece(tokenizer, tokens[i], true);
        same = piece.length <= text.length - at &&
               memcmp(text.bytes + at, piece.bytes, piece.length) == 0;
        at += piece.length;
    }
    free(tokens);
    return same && at == text.length;
}
