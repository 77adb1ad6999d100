/* A checked vocabulary, with what every kind of tokenizer asks about its tokens. */
#ifndef TEXT_LEXICON_H
#define TEXT_LEXICON_H

#include "encoding.h"
#include "string_index.h"

typedef enum {
    IFP_KIND_SENTENCEPIECE, /* merges by score, in SentencePiece's spelling */
    IFP_KIND_BYTE_BPE,      /* merges by rank, with a character for each byte */
    IFP_KIND_GEMMA4,        /* merges by rank, in SentencePiece's spelling */
} ifp_tokenizer_kind;

typedef struct {
    const ifp_vocab *vocab;
    ifp_tokenizer_kind kind;
    ifp_string_index index;
    uint8_t *types;     /* [token_count] of ifp_token_type, corrected where the text tells */
    ifp_string *pieces; /* [token_count] */
    ifp_token bos, eos, unknown;
    ifp_token byte_tokens[256]; /* in SentencePiece's spelling, for characters that have no token */
    ifp_token *ends;
    size_t end_count;
} ifp_lexicon;

/** Fills *lexicon, even in part on failure, with memory from `arena`. */
ifp_status ifp_lexicon_build(ifp_lexicon *lexicon, const ifp_vocab *vocab, ifp_arena *arena,
                             ifp_error *err);

/** The token with this spelling, or IFP_NO_TOKEN. */
ifp_token ifp_lexicon_find(const ifp_lexicon *lexicon, const char *bytes, size_t length);

/** Appends the token of a symbol in SentencePiece's spelling, or else those of its bytes. */
void ifp_lexicon_add_symbol(const ifp_lexicon *lexicon, const char *symbol, size_t length,
                            ifp_encoding *encoding);

/** Such a token is neither read from text nor shown, unless the caller asks. */
bool ifp_lexicon_is_control(const ifp_lexicon *lexicon, ifp_token token);

bool ifp_lexicon_is_end(const ifp_lexicon *lexicon, ifp_token token);

/** The name of a vocabulary's file, for messages. */
static inline const char *ifp_vocab_source(const ifp_vocab *vocab)
{
    return vocab->source ? vocab->source : "the model";
}

#endif
