#include "sentencepiece.h"

#include "spelling.h"

#include <math.h>

ifp_status ifp_sentencepiece_build(ifp_sentencepiece *model, const ifp_lexicon *lexicon,
                                   ifp_arena *arena, ifp_error *err)
{
    const ifp_vocab *vocab = lexicon->vocab;
    model->lexicon = lexicon;
    model->adjacent = ifp_arena_alloc(arena, 256, sizeof *model->adjacent);
    if (!model->adjacent)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < vocab->token_count; i++) {
        if (vocab->scores && isnan(vocab->scores[i]))
            return ifp_fail(err, IFP_ERR_FORMAT, "%s: the score of token %zu is not a number",
                            ifp_vocab_source(vocab), i);
        const unsigned char *bytes = (const unsigned char *)vocab->tokens[i].bytes;
        for (size_t j = 1; j < vocab->tokens[i].length; j++)
            model->adjacent[bytes[j - 1]][bytes[j]] = true;
    }
    return IFP_OK;
}

static bool score_joined(const void *context, ifp_string left, ifp_string right, float *score)
{
    const ifp_lexicon *lexicon = context;
    ifp_token token = ifp_lexicon_find(lexicon, left.bytes, left.length + right.length);
    if (token == IFP_NO_TOKEN)
        return false;
    *score = lexicon->vocab->scores ? lexicon->vocab->scores[token] : 0;
    return true;
}

/* No token spans two bytes that none has side by side, so merging can stop there. The result is
 * the same as for the whole text, and the merger's memory stays in the cache. */
static ifp_string next_stretch(const ifp_sentencepiece *model, const char *text, size_t available)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = 0;
    do
        length += ifp_character_length(text + length, available - length);
    while (length < available && model->adjacent[bytes[length - 1]][bytes[length]]);
    return (ifp_string){text, length};
}

ifp_status ifp_sentencepiece_encode(const ifp_sentencepiece *model, ifp_string text,
                                    ifp_encoding *encoding, ifp_error *err)
{
    ifp_text *spelled = &encoding->spelled;
    ifp_text_clear(spelled);
    if (model->lexicon->vocab->add_space_prefix != IFP_FLAG_FALSE && !encoding->continues)
        ifp_text_puts(spelled, IFP_SPACE_MARK);
    ifp_spell_sentencepiece(text, spelled);
    if (spelled->failed)
        return ifp_fail_memory(err);

    for (size_t done = 0; done < spelled->length;) {
        ifp_string stretch = next_stretch(model, spelled->data + done, spelled->length - done);
        if (!ifp_merger_run(&encoding->merger, stretch, score_joined, model->lexicon))
            return ifp_fail_memory(err);
        const ifp_symbol *symbols = encoding->merger.symbols;
        for (size_t at = 0; at < stretch.length; at += symbols[at].length)
            ifp_lexicon_add_symbol(model->lexicon, stretch.bytes + at, symbols[at].length,
                                   encoding);
        done += stretch.length;
    }
    return IFP_OK;
}
