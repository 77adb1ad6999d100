/* Finding the special tokens that a text spells out, before the rest of it is tokenized. */
#ifndef TEXT_SPECIALS_H
#define TEXT_SPECIALS_H

#include "lexicon.h"

#include <inferprof/tokenizer.h>

typedef struct {
    const ifp_lexicon *lexicon;
    bool with_controls;
    /* By length; NULL where no special token has that length. */
    struct ifp_special_edges *edges[IFP_VOCAB_MAX_SPECIAL_BYTES + 1];
} ifp_specials;

/** Covers the user-defined tokens, and the control tokens too if `with_controls`. */
ifp_status ifp_specials_build(ifp_specials *specials, const ifp_lexicon *lexicon,
                              bool with_controls, ifp_arena *arena, ifp_error *err);

/**
 * Sets owners[i] to the special token that byte i is part of, or to IFP_NO_TOKEN. Where two
 * overlap, the longer wins, and of equals the leftmost.
 */
void ifp_specials_mark(const ifp_specials *specials, ifp_string text, ifp_token *owners);

#endif
