/* The state of one call that encodes a text. The tokenizer itself never changes. */
#ifndef TEXT_ENCODING_H
#define TEXT_ENCODING_H

#include "merger.h"

#include <inferprof/memory.h>
#include <inferprof/text.h>

/** Start from {0}. As with ifp_text, check `failed` at the end. */
typedef struct {
    ifp_token *tokens;
    size_t count, capacity;
    bool failed;      /* memory ran out */
    bool continues;   /* the text in hand follows plain text that was encoded earlier */
    ifp_text spelled; /* the text in hand, as the vocabulary writes it */
    ifp_merger merger;
} ifp_encoding;

static inline void ifp_encoding_add(ifp_encoding *encoding, ifp_token token)
{
    if (ifp_array_reserve(&encoding->tokens, &encoding->capacity, encoding->count + 1,
                          sizeof token))
        encoding->tokens[encoding->count++] = token;
    else
        encoding->failed = true;
}

#endif
