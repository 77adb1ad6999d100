/* A vocabulary as a model file states it: plain data, owned by whoever made it. */
#ifndef INFERPROF_VOCAB_H
#define INFERPROF_VOCAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int32_t ifp_token;
#define IFP_NO_TOKEN (-1)

/** Bytes that need not end with a NUL. */
typedef struct {
    const char *bytes;
    size_t length;
} ifp_string;

/** The values are GGUF's. */
typedef enum {
    IFP_TOKEN_NORMAL = 1,
    IFP_TOKEN_UNKNOWN = 2,
    IFP_TOKEN_CONTROL = 3,
    IFP_TOKEN_USER_DEFINED = 4,
    IFP_TOKEN_UNUSED = 5,
    IFP_TOKEN_BYTE = 6,
} ifp_token_type;

typedef enum {
    IFP_FLAG_UNSET, /* the file is silent, so the tokenizer's own default holds */
    IFP_FLAG_FALSE,
    IFP_FLAG_TRUE,
} ifp_flag;

typedef struct {
    const char *source; /* the file's name, for messages */
    const char
        *kind; /* "llama" (SentencePiece), "gpt2" (byte-level BPE) or "gemma4"; NULL if absent */
    const char *pre; /* BPE's pre-splitter; NULL if absent */
    const ifp_string *tokens;
    const float *scores;  /* [token_count], or NULL */
    const int32_t *types; /* [token_count] of ifp_token_type, or NULL */
    size_t token_count;
    const ifp_string *merges; /* "left right", best first */
    size_t merge_count;
    ifp_token bos, eos, eot, eom, unknown; /* IFP_NO_TOKEN if absent */
    ifp_flag add_bos, add_eos, add_space_prefix;
    bool strips_after_specials; /* most special tokens swallow the white space after them */
    ifp_string chat_template;   /* Jinja source; empty if absent */
    const char *not_applied; /* the original tokenizer's steps that GGUF cannot express, or NULL */
} ifp_vocab;

#endif
