#include "bpe.h"
#include "sentencepiece.h"
#include "specials.h"

#include <inferprof/tokenizer.h>
#include <stdlib.h>
#include <string.h>

struct ifp_tokenizer {
    ifp_arena arena;
    ifp_lexicon lexicon;
    ifp_specials user_defined, all_specials;
    ifp_sentencepiece sentencepiece; /* this or the next is in use, by the lexicon's kind */
    ifp_bpe bpe;
    bool adds_bos, adds_eos;
};

static ifp_status decide_added_tokens(ifp_tokenizer *tokenizer, ifp_error *err)
{
    const ifp_lexicon *lexicon = &tokenizer->lexicon;
    const ifp_vocab *vocab = lexicon->vocab;
    bool usually = lexicon->kind == IFP_KIND_SENTENCEPIECE || tokenizer->bpe.rule->adds_bos;
    tokenizer->adds_bos = vocab->add_bos == IFP_FLAG_UNSET ? usually && lexicon->bos != IFP_NO_TOKEN
                                                           : vocab->add_bos == IFP_FLAG_TRUE;
    /* Gemma 4 needs its BOS, though some of its files say otherwise. */
    tokenizer->adds_bos |= lexicon->kind == IFP_KIND_GEMMA4;
    tokenizer->adds_eos = vocab->add_eos == IFP_FLAG_TRUE;
    bool lacks_bos = tokenizer->adds_bos && lexicon->bos == IFP_NO_TOKEN;
    if (lacks_bos || (tokenizer->adds_eos && lexicon->eos == IFP_NO_TOKEN))
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "%s: the vocabulary adds %s to every text, but does not give its id",
                        ifp_vocab_source(vocab), lacks_bos ? "BOS" : "EOS");
    return IFP_OK;
}

static ifp_status build(ifp_tokenizer *tokenizer, const ifp_vocab *vocab, ifp_error *err)
{
    ifp_arena *arena = &tokenizer->arena;
    ifp_lexicon *lexicon = &tokenizer->lexicon;
    IFP_TRY(ifp_lexicon_build(lexicon, vocab, arena, err));
    IFP_TRY(ifp_specials_build(&tokenizer->user_defined, lexicon, false, arena, err));
    IFP_TRY(ifp_specials_build(&tokenizer->all_specials, lexicon, true, arena, err));
    if (lexicon->kind == IFP_KIND_SENTENCEPIECE)
        IFP_TRY(ifp_sentencepiece_build(&tokenizer->sentencepiece, lexicon, arena, err));
    else
        IFP_TRY(ifp_bpe_build(&tokenizer->bpe, lexicon, err));
    return decide_added_tokens(tokenizer, err);
}

ifp_status ifp_tokenizer_open(const ifp_vocab *vocab, ifp_tokenizer **out, ifp_error *err)
{
    ifp_tokenizer *tokenizer = calloc(1, sizeof *tokenizer);
    if (!tokenizer)
        return ifp_fail_memory(err);
    ifp_status status = build(tokenizer, vocab, err);
    if (status == IFP_OK)
        *out = tokenizer;
    else
        ifp_tokenizer_close(tokenizer);
    return status;
}

void ifp_tokenizer_close(ifp_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    ifp_bpe_release(&tokenizer->bpe);
    ifp_index_release(&tokenizer->lexicon.index.positions);
    ifp_arena_release(&tokenizer->arena);
    free(tokenizer);
}

static bool swallows(const ifp_lexicon *lexicon, ifp_token special, char next)
{
    static const char keeps_spaces[] = "<|endoftext|>";
    return lexicon->vocab->strips_after_specials &&
           (next == ' ' || (next >= '\t' && next <= '\r')) && special != lexicon->bos &&
           special != lexicon->unknown &&
           special != ifp_lexicon_find(lexicon, keeps_spaces, sizeof keeps_spaces - 1);
}

/* `owners` tells which special token each byte is part of. */
static ifp_status encode_marked(const ifp_tokenizer *tokenizer, ifp_string text,
                                const ifp_token *owners, ifp_encoding *encoding, ifp_error *err)
{
    const ifp_lexicon *lexicon = &tokenizer->lexicon;
    for (size_t at = 0; at < text.length;) {
        if (owners[at] != IFP_NO_TOKEN) {
            ifp_token special = owners[at];
            ifp_encoding_add(encoding, special);
            at += lexicon->vocab->tokens[special].length;
            while (at < text.length && owners[at] == IFP_NO_TOKEN &&
                   swallows(lexicon, special, text.bytes[at]))
                at++;
            continue;
        }
        encoding->continues &= at == 0;
        ifp_string plain = {text.bytes + at, 0};
        for (; at < text.length && owners[at] == IFP_NO_TOKEN; at++)
            plain.length++;
        if (lexicon->kind == IFP_KIND_SENTENCEPIECE)
            IFP_TRY(ifp_sentencepiece_encode(&tokenizer->sentencepiece, plain, encoding, err));
        else
            IFP_TRY(ifp_bpe_encode(&tokenizer->bpe, plain, encoding, err));
    }
    return IFP_OK;
}

static ifp_status encode_text(const ifp_tokenizer *tokenizer, ifp_string text, unsigned flags,
                              ifp_encoding *encoding, ifp_error *err)
{
    /* Even a text with no tokens gets an array. */
    if (!ifp_array_reserve(&encoding->tokens, &encoding->capacity, 1, sizeof(ifp_token)))
        return ifp_fail_memory(err);
    ifp_token *owners = calloc(text.length + 1, sizeof *owners);
    if (!owners)
        return ifp_fail_memory(err);
    ifp_specials_mark(flags & IFP_ENCODE_PARSE_SPECIAL ? &tokenizer->all_specials
                                                       : &tokenizer->user_defined,
                      text, owners);
    bool lacks_bos = text.length == 0 || owners[0] != tokenizer->lexicon.bos;
    if (tokenizer->adds_bos &&
        (flags & IFP_ENCODE_ADD_SPECIAL || (flags & IFP_ENCODE_ENSURE_BOS && lacks_bos)))
        ifp_encoding_add(encoding, tokenizer->lexicon.bos);
    ifp_status status = encode_marked(tokenizer, text, owners, encoding, err);
    if (flags & IFP_ENCODE_ADD_SPECIAL && tokenizer->adds_eos)
        ifp_encoding_add(encoding, tokenizer->lexicon.eos);
    free(owners);
    return status == IFP_OK && encoding->failed ? ifp_fail_memory(err) : status;
}

ifp_status ifp_tokenizer_encode(const ifp_tokenizer *tokenizer, const char *text, size_t length,
                                unsigned flags, ifp_token **tokens, size_t *count, ifp_error *err)
{
    if (length > IFP_ENCODE_MAX_BYTES)
        return ifp_fail(err, IFP_ERR_LIMIT,
                        "the text has %zu bytes; at most %d (%d MiB) can be tokenized at once",
                        length, IFP_ENCODE_MAX_BYTES, IFP_ENCODE_MAX_BYTES >> 20);
    ifp_encoding encoding = {.continues = flags & IFP_ENCODE_CONTINUE};
    ifp_status status = encode_text(tokenizer, (ifp_string){text, length}, flags, &encoding, err);
    ifp_text_release(&encoding.spelled);
    ifp_merger_release(&encoding.merger);
    if (status != IFP_OK) {
        free(encoding.tokens);
        return status;
    }
    *tokens = encoding.tokens;
    *count = encoding.count;
    return IFP_OK;
}

ifp_string ifp_tokenizer_piece(const ifp_tokenizer *tokenizer, ifp_token token, bool show_special)
{
    const ifp_lexicon *lexicon = &tokenizer->lexicon;
    if (token < 0 || (size_t)token >= lexicon->vocab->token_count ||
        (!show_special && ifp_lexicon_is_control(lexicon, token)))
        return (ifp_string){"", 0};
    return lexicon->pieces[token];
}

const ifp_token *ifp_tokenizer_end_tokens(const ifp_tokenizer *tokenizer, size_t *count)
{
    *count = tokenizer->lexicon.end_count;
    return tokenizer->lexicon.ends;
}

bool ifp_tokenizer_is_end(const ifp_tokenizer *tokenizer, ifp_token token)
{
    return ifp_lexicon_is_end(&tokenizer->lexicon, token);
}

ifp_token ifp_tokenizer_bos(const ifp_tokenizer *tokenizer)
{
    return tokenizer->lexicon.bos;
}

ifp_token ifp_tokenizer_eos(const ifp_tokenizer *tokenizer)
{
    return tokenizer->lexicon.eos;
}

bool ifp_tokenizer_adds_bos(const ifp_tokenizer *tokenizer)
{
    return tokenizer->adds_bos;
}
