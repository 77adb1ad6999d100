#include "specials.h"

/* The bytes that the special tokens of one length start and end with. */
typedef struct ifp_special_edges {
    bool first[256], last[256];
} special_edges;

static bool is_covered(const ifp_specials *specials, ifp_token token)
{
    return specials->lexicon->types[token] == IFP_TOKEN_USER_DEFINED ||
           (specials->with_controls && ifp_lexicon_is_control(specials->lexicon, token));
}

ifp_status ifp_specials_build(ifp_specials *specials, const ifp_lexicon *lexicon,
                              bool with_controls, ifp_arena *arena, ifp_error *err)
{
    const ifp_vocab *vocab = lexicon->vocab;
    *specials = (ifp_specials){.lexicon = lexicon, .with_controls = with_controls};
    for (size_t i = 0; i < vocab->token_count; i++) {
        ifp_string token = vocab->tokens[i];
        if (token.length == 0 || !is_covered(specials, (ifp_token)i))
            continue;
        if (token.length > IFP_VOCAB_MAX_SPECIAL_BYTES)
            return ifp_fail(err, IFP_ERR_LIMIT,
                            "%s: special token %zu has %zu bytes; the limit is %d",
                            ifp_vocab_source(vocab), i, token.length, IFP_VOCAB_MAX_SPECIAL_BYTES);
        special_edges **edges = &specials->edges[token.length];
        if (!*edges)
            *edges = ifp_arena_alloc(arena, 1, sizeof **edges);
        if (!*edges)
            return ifp_fail_memory(err);
        (*edges)->first[(unsigned char)token.bytes[0]] = true;
        (*edges)->last[(unsigned char)token.bytes[token.length - 1]] = true;
    }
    return IFP_OK;
}

static void mark_length(const ifp_specials *specials, ifp_string text, size_t length,
                        ifp_token *owners)
{
    const special_edges *edges = specials->edges[length];
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    for (size_t first = 0, last = length - 1; last < text.length; first++, last++) {
        if (!edges->first[bytes[first]] || !edges->last[bytes[last]])
            continue;
        /* What is marked already is no shorter, so it cannot hide between the two ends. */
        if (owners[first] != IFP_NO_TOKEN || owners[last] != IFP_NO_TOKEN)
            continue;
        ifp_token token = ifp_lexicon_find(specials->lexicon, text.bytes + first, length);
        if (token == IFP_NO_TOKEN || !is_covered(specials, token))
            continue;
        for (size_t i = first; i <= last; i++)
            owners[i] = token;
    }
}

void ifp_specials_mark(const ifp_specials *specials, ifp_string text, ifp_token *owners)
{
    for (size_t i = 0; i < text.length; i++)
        owners[i] = IFP_NO_TOKEN;
    for (size_t length = IFP_VOCAB_MAX_SPECIAL_BYTES; length > 0; length--)
        if (specials->edges[length])
            mark_length(specials, text, length, owners);
}
