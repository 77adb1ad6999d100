/* Any bytes, through every tokenizer, must come back as they were. */
#include "fixtures.h"
#include "fuzz.h"
#include "spelling.h"

#include <stdlib.h>
#include <string.h>

enum {
    SENTENCEPIECE = IFP_COUNT(fixture_splitters),
    GEMMA4,
    KINDS
};

static const ifp_tokenizer *tokenizer_of_kind(size_t kind)
{
    static vocab_fixture fixtures[KINDS];
    static ifp_tokenizer *tokenizers[KINDS];
    if (tokenizers[kind])
        return tokenizers[kind];
    if (kind == SENTENCEPIECE)
        fixture_sentencepiece(&fixtures[kind]);
    else if (kind == GEMMA4)
        fixture_gemma4(&fixtures[kind]);
    else
        fixture_bpe(&fixtures[kind], fixture_splitters[kind]);
    fixtures[kind].vocab.add_space_prefix = IFP_FLAG_FALSE;
    if (ifp_tokenizer_open(&fixtures[kind].vocab, &tokenizers[kind], NULL) != IFP_OK)
        abort();
    return tokenizers[kind];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_string text = {(const char *)data, size};
    /* SentencePiece reads its own mark as a space. */
    bool has_mark = memmem(data, size, IFP_SPACE_MARK, strlen(IFP_SPACE_MARK)) != NULL;
    for (size_t kind = 0; kind < KINDS; kind++) {
        const ifp_tokenizer *tokenizer = tokenizer_of_kind(kind);
        bool survives = survives_round_trip(tokenizer, text, 0) &&
                        survives_round_trip(tokenizer, text, IFP_ENCODE_PARSE_SPECIAL);
        if (!survives && !(kind >= SENTENCEPIECE && has_mark))
            abort();
    }
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "<s>We'RE aaaaa abc  12345!?\r\n\n\t <think>HTTPServer</s>",
        "é e\u0301 中文\u3000\u00a0٣½ 🚀\xf0\x9f\xff ▁ <0x41>",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
