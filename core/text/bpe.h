/* BPE: split the text into words, then merge within each by rank. */
#ifndef TEXT_BPE_H
#define TEXT_BPE_H

#include "encoding.h"
#include "lexicon.h"
#include "splitter.h"

typedef struct {
    const ifp_lexicon *lexicon;
    const ifp_split_rule *rule;
    ifp_splitter *splitter;
    ifp_string_index merges; /* "left right" to its rank */
} ifp_bpe;

/** Start from {0}, and end with ifp_bpe_release() whatever the outcome. */
ifp_status ifp_bpe_build(ifp_bpe *bpe, const ifp_lexicon *lexicon, ifp_error *err);
void ifp_bpe_release(ifp_bpe *bpe);

/** Appends the tokens of a text that holds no special token. */
ifp_status ifp_bpe_encode(const ifp_bpe *bpe, ifp_string text, ifp_encoding *encoding,
                          ifp_error *err);

#endif
