/* Text to tokens and back, with the same ids as llama.cpp. */
#ifndef INFERPROF_TOKENIZER_H
#define INFERPROF_TOKENIZER_H

#include <inferprof/status.h>
#include <inferprof/vocab.h>
#include <stdbool.h>

typedef struct ifp_tokenizer ifp_tokenizer;

/** `vocab` must outlive *out. Release it with ifp_tokenizer_close(). Threads may share it. */
IFP_API ifp_status ifp_tokenizer_open(const ifp_vocab *vocab, ifp_tokenizer **out, ifp_error *err);
IFP_API void ifp_tokenizer_close(ifp_tokenizer *tokenizer);

enum {
    IFP_ENCODE_ADD_SPECIAL = 1,   /* add BOS and EOS, if the vocabulary does */
    IFP_ENCODE_PARSE_SPECIAL = 2, /* read control tokens that the text spells out */
};

/** On success the caller frees *tokens. */
IFP_API ifp_status ifp_tokenizer_encode(const ifp_tokenizer *tokenizer, const char *text,
                                        size_t length, unsigned flags, ifp_token **tokens,
                                        size_t *count, ifp_error *err);

/**
 * The bytes that a token stands for, which may be part of a UTF-8 character. Control tokens give
 * none unless `show_special`. The tokenizer owns them; nothing is allocated.
 */
IFP_API ifp_string ifp_tokenizer_piece(const ifp_tokenizer *tokenizer, ifp_token token,
                                       bool show_special);

/** The tokens that end generation. The tokenizer owns the array. */
IFP_API const ifp_token *ifp_tokenizer_end_tokens(const ifp_tokenizer *tokenizer, size_t *count);
IFP_API bool ifp_tokenizer_is_end(const ifp_tokenizer *tokenizer, ifp_token token);

/** The vocabulary's BOS token, or IFP_NO_TOKEN; and whether texts start with it. */
IFP_API ifp_token ifp_tokenizer_bos(const ifp_tokenizer *tokenizer);
IFP_API bool ifp_tokenizer_adds_bos(const ifp_tokenizer *tokenizer);

#endif
