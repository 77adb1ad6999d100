/* SentencePiece's BPE: merge neighbours whose joined text is a token, best score first. */
#ifndef TEXT_SENTENCEPIECE_H
#define TEXT_SENTENCEPIECE_H

#include "encoding.h"
#include "lexicon.h"

typedef struct {
    const ifp_lexicon *lexicon;
    bool (*adjacent)[256]; /* [256][256]: whether some token has these bytes side by side */
} ifp_sentencepiece;

ifp_status ifp_sentencepiece_build(ifp_sentencepiece *model, const ifp_lexicon *lexicon,
                                   ifp_arena *arena, ifp_error *err);

/** Appends the tokens of a text that holds no special token. */
ifp_status ifp_sentencepiece_encode(const ifp_sentencepiece *model, ifp_string text,
                                    ifp_encoding *encoding, ifp_error *err);

#endif
