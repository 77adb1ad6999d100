/* Any vocabulary is either refused with a message, or encodes text to ids of its own.
 * The input is a header, then lines: "m" and a merge, or a type digit, a score byte and a token. */
#include "fixtures.h"
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint8_t splitter; /* past the last one: Gemma 4, then SentencePiece */
    uint8_t absent;   /* bit 0: no types; bit 1: no scores; bit 2: strips after specials */
    int8_t bos, eos, eot, unknown;
    uint8_t add_bos, add_eos, add_space_prefix;
} header;

static void read_line(vocab_fixture *fixture, const char *line, size_t length)
{
    ifp_vocab *vocab = &fixture->vocab;
    if (length < 2 || vocab->token_count == FIXTURE_ROOM || vocab->merge_count == FIXTURE_ROOM)
        return;
    if (line[0] == 'm') {
        fixture->merges[vocab->merge_count++] = (ifp_string){line + 1, length - 1};
        return;
    }
    fixture->types[vocab->token_count] = line[0] - '0';
    fixture->scores[vocab->token_count] = line[1] == 0 ? NAN : (float)line[1];
    fixture->tokens[vocab->token_count++] = (ifp_string){line + 2, length - 2};
}

static void read_vocab(vocab_fixture *fixture, header head, ifp_string lines)
{
    bool is_bpe = head.splitter < IFP_COUNT(fixture_splitters);
    const char *other = head.splitter == IFP_COUNT(fixture_splitters) ? "gemma4" : "llama";
    fixture->vocab = (ifp_vocab){.kind = is_bpe ? "gpt2" : other,
                                 .pre = is_bpe ? fixture_splitters[head.splitter] : NULL,
                                 .tokens = fixture->tokens,
                                 .types = head.absent & 1 ? NULL : fixture->types,
                                 .scores = head.absent & 2 ? NULL : fixture->scores,
                                 .merges = fixture->merges,
                                 .bos = head.bos,
                                 .eos = head.eos,
                                 .eot = head.eot,
                                 .eom = IFP_NO_TOKEN,
                                 .unknown = head.unknown,
                                 .strips_after_specials = head.absent & 4,
                                 .add_bos = head.add_bos % 3,
                                 .add_eos = head.add_eos % 3,
                                 .add_space_prefix = head.add_space_prefix % 3};
    for (size_t start = 0, at = 0; at < lines.length; at++) {
        if (lines.bytes[at] == '\n') {
            read_line(fixture, lines.bytes + start, at - start);
            start = at + 1;
        }
    }
}

static void check_encoding(const ifp_tokenizer *tokenizer, const ifp_vocab *vocab, ifp_string text,
                           unsigned flags)
{
    ifp_token *tokens = NULL;
    size_t count = 0;
    if (ifp_tokenizer_encode(tokenizer, text.bytes, text.length, flags, &tokens, &count, NULL))
        abort();
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= vocab->token_count ||
            ifp_tokenizer_piece(tokenizer, tokens[i], true).length >
                vocab->tokens[tokens[i]].length)
            abort();
    free(tokens);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static vocab_fixture fixture;
    header head;
    if (size < sizeof head)
        return 0;
    memcpy(&head, data, sizeof head);
    ifp_string lines = {(const char *)data + sizeof head, size - sizeof head};
    read_vocab(&fixture, head, lines);

    ifp_tokenizer *tokenizer = NULL;
    ifp_error err = {0};
    if (ifp_tokenizer_open(&fixture.vocab, &tokenizer, &err) != IFP_OK) {
        if (tokenizer || !err.message[0])
            abort();
        return 0;
    }
    /* The lines spell out every token. */
    check_encoding(tokenizer, &fixture.vocab, lines, 0);
    check_encoding(tokenizer, &fixture.vocab, lines,
                   IFP_ENCODE_ADD_SPECIAL | IFP_ENCODE_PARSE_SPECIAL);
    ifp_tokenizer_close(tokenizer);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    if (index > IFP_COUNT(fixture_splitters) + 1)
        return false;
    const header head = {.splitter = (uint8_t)index, .bos = 1, .eos = 2, .eot = IFP_NO_TOKEN};
    ifp_text_append(seed, &head, sizeof head);
    ifp_text_puts(seed, "20<unk>\n30<s>\n30</s>\n40<t>\n50pad\n60<0x0A>\n11a\n12b\n13ab\n14abab\n"
                        "15▁\n16▁a\n17Ġ\n18Ġb\n19\nma b\nmab ab\nmĠ b\n");
    return true;
}
