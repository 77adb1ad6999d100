/* Text to tokens and back, with the same ids as llama.cpp, except where that only approximates
 * the Unicode classes of gpt-4o's pattern. */
#ifndef INFERPROF_TOKENIZER_H
#define INFERPROF_TOKENIZER_H

#include <inferprof/status.h>
#include <inferprof/vocab.h>
#include <stdbool.h>

typedef struct ifp_tokenizer ifp_tokenizer;

/** Past these limits, a call fails with IFP_ERR_LIMIT. */
enum {
    IFP_VOCAB_MAX_ENTRIES = 1 << 24, /* tokens, and likewise merges */
    IFP_VOCAB_MAX_ENTRY_BYTES = 4096,
    IFP_VOCAB_MAX_SPECIAL_BYTES = 256,
    IFP_ENCODE_MAX_BYTES = 64 << 20,
};

/**
 * `vocab` must outlive *out. Release it with ifp_tokenizer_close(). Threads may share it. Of tokens
 * with the same text, encoding gives the first.
 */
ifp_status ifp_tokenizer_open(const ifp_vocab *vocab, ifp_tokenizer **out, ifp_error *err);
void ifp_tokenizer_close(ifp_tokenizer *tokenizer);

enum {
    IFP_ENCODE_ADD_SPECIAL = 1,   /* add BOS and EOS, if the vocabulary does */
    IFP_ENCODE_PARSE_SPECIAL = 2, /* read control tokens that the text spells out */
    IFP_ENCODE_CONTINUE = 4,      /* it follows other text, so SentencePiece puts no space first */
    IFP_ENCODE_ENSURE_BOS = 8, /* add BOS if the vocabulary does, unless the text starts with it */
};

/**
 * On success the caller frees *tokens. The text may hold any bytes: invalid UTF-8 is kept, where
 * llama.cpp would replace it. A byte that the vocabulary has no token for becomes the unknown token
 * in SentencePiece, and is left out in byte-level BPE.
 */
ifp_status ifp_tokenizer_encode(const ifp_tokenizer *tokenizer, const char *text, size_t length,
                                unsigned flags, ifp_token **tokens, size_t *count, ifp_error *err);

/**
 * The bytes that a token stands for, which may be part of a UTF-8 character. Control tokens give
 * none unless `show_special`, and an id outside the vocabulary gives none. The tokenizer owns them;
 * nothing is allocated. SentencePiece's first piece starts with the space that encoding added.
 */
ifp_string ifp_tokenizer_piece(const ifp_tokenizer *tokenizer, ifp_token token, bool show_special);

/** The tokens that end generation. The tokenizer owns the array. */
const ifp_token *ifp_tokenizer_end_tokens(const ifp_tokenizer *tokenizer, size_t *count);
bool ifp_tokenizer_is_end(const ifp_tokenizer *tokenizer, ifp_token token);

/** The vocabulary's BOS token, or IFP_NO_TOKEN; and whether texts start with it. */
ifp_token ifp_tokenizer_bos(const ifp_tokenizer *tokenizer);
bool ifp_tokenizer_adds_bos(const ifp_tokenizer *tokenizer);
/** Likewise its EOS token. */
ifp_token ifp_tokenizer_eos(const ifp_tokenizer *tokenizer);

#endif
