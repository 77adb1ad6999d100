/* A checked vocabulary, with what every kind of tokenizer asks about its tokens. */
#ifndef TEXT_LEXICON_H
#define TEXT_LEXICON_H

#include "string_index.h"

typedef struct {
    const ifp_vocab *vocab;
    ifp_string_index index;
    uint8_t *types;     /* [token_count] of ifp_token_type, corrected where the text tells */
    ifp_string *pieces; /* [token_count] */
    ifp_token bos, eos, unknown;
    ifp_token *ends;
    size_t end_count;
} ifp_lexicon;

/** Fills *lexicon, even in part on failure, with memory from `arena`. */
ifp_status ifp_lexicon_build(ifp_lexicon *lexicon, const ifp_vocab *vocab, bool is_sentencepiece,
                             ifp_arena *arena, ifp_error *err);

/** The token with this spelling, or IFP_NO_TOKEN. */
ifp_token ifp_lexicon_find(const ifp_lexicon *lexicon, const char *bytes, size_t length);

/** Such a token is neither read from text nor shown, unless the caller asks. */
bool ifp_lexicon_is_control(const ifp_lexicon *lexicon, ifp_token token);

bool ifp_lexicon_is_end(const ifp_lexicon *lexicon, ifp_token token);

/** The name of a vocabulary's file, for messages. */
static inline const char *ifp_vocab_source(const ifp_vocab *vocab)
{
    return vocab->source ? vocab->source : "the model";
}

#endif
