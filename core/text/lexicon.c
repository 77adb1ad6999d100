#include "lexicon.h"

#include "spelling.h"

#include <inferprof/tokenizer.h>
#include <stdio.h>
#include <string.h>

/* Files often leave these unmarked, so their text decides: all are control tokens. */
static const struct {
    const char *text;
    bool ends;
} known_controls[] = {
    /* The end of a text or a turn. */
    {"</s>", true},
    {"<eos>", true},
    {"[EOS]", true},
    {"[EOT]", true},
    {"<EOT>", true},
    {"_<EOT>", true},
    {"<|end|>", true},
    {"<|eot_id|>", true},
    {"<|eom_id|>", true},
    {"<|im_end|>", true},
    {"<|endoftext|>", true},
    {"<|end_of_text|>", true},
    {"<end_of_turn>", true},
    {"<turn|>", true},
    {"<|return|>", true},
    {"<end_of_utterance>", true},
    {"<｜end▁of▁sentence｜>", true},
    /* The end of a call of a tool. */
    {"<|call|>", true},
    {"<|tool_response>", true},
    /* Padding, and the start of another file or repository in code models. */
    {"<PAD>", true},
    {"[PAD]", true},
    {"<|fim_pad|>", true},
    {"<fim_pad>", true},
    {"<fim-pad>", true},
    {"<|file_sep|>", true},
    {"<|repo_name|>", true},
    {"<|fim_repo|>", true},
    {"<reponame>", true},
    /* The parts of a fill-in-the-middle prompt. */
    {"<|fim_prefix|>", false},
    {"<|fim_middle|>", false},
    {"<|fim_suffix|>", false},
    {"<fim_prefix>", false},
    {"<fim_middle>", false},
    {"<fim_suffix>", false},
    {"<fim-prefix>", false},
    {"<fim-middle>", false},
    {"<fim-suffix>", false},
    {"<|code_prefix|>", false},
    {"<|code_middle|>", false},
    {"<|code_suffix|>", false},
    {"▁<PRE>", false},
    {"▁<MID>", false},
    {"▁<SUF>", false},
};

/* In a vocabulary that also has `beside`, these are shown and end nothing. */
static const struct {
    const char *text, *beside;
    ifp_token_type type;
} family_tokens[] = {
    /* gpt-oss reasons in one message and answers in the next. */
    {"<|start|>", "<|channel|>", IFP_TOKEN_USER_DEFINED},
    {"<|channel|>", "<|channel|>", IFP_TOKEN_USER_DEFINED},
    {"<|constrain|>", "<|channel|>", IFP_TOKEN_USER_DEFINED},
    {"<|message|>", "<|channel|>", IFP_TOKEN_USER_DEFINED},
    {"<|end|>", "<|return|>", IFP_TOKEN_USER_DEFINED},
    /* To Gemma 3 and 4, this is a tag of HTML. */
    {"</s>", "<start_of_image>", IFP_TOKEN_USER_DEFINED},
    {"</s>", "<|tool_response>", IFP_TOKEN_NORMAL},
};

static ifp_status read_kind(const ifp_vocab *vocab, ifp_tokenizer_kind *kind, ifp_error *err)
{
    static const char *const names[] = {[IFP_KIND_SENTENCEPIECE] = "llama",
                                        [IFP_KIND_BYTE_BPE] = "gpt2",
                                        [IFP_KIND_GEMMA4] = "gemma4"};
    if (!vocab->kind)
        return ifp_fail(err, IFP_ERR_FORMAT, "%s has no tokenizer (tokenizer.ggml.model)",
                        ifp_vocab_source(vocab));
    for (size_t i = 0; i < IFP_COUNT(names); i++) {
        if (strcmp(vocab->kind, names[i]) == 0) {
            *kind = (ifp_tokenizer_kind)i;
            return IFP_OK;
        }
    }
    return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                    "%s: the tokenizer \"%.64s\" is not supported; \"llama\" (SentencePiece), "
                    "\"gpt2\" (byte-level BPE) and \"gemma4\" are",
                    ifp_vocab_source(vocab), vocab->kind);
}

static ifp_status check_vocab(const ifp_vocab *vocab, ifp_error *err)
{
    const char *source = ifp_vocab_source(vocab);
    if (vocab->token_count == 0)
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: the vocabulary has no tokens", source);
    if (vocab->token_count > IFP_VOCAB_MAX_ENTRIES)
        return ifp_fail(err, IFP_ERR_LIMIT, "%s: the vocabulary has %zu tokens; the limit is %d",
                        source, vocab->token_count, IFP_VOCAB_MAX_ENTRIES);
    for (size_t i = 0; i < vocab->token_count; i++)
        if (vocab->tokens[i].length > IFP_VOCAB_MAX_ENTRY_BYTES)
            return ifp_fail(err, IFP_ERR_LIMIT, "%s: token %zu has %zu bytes; the limit is %d",
                            source, i, vocab->tokens[i].length, IFP_VOCAB_MAX_ENTRY_BYTES);
    const struct {
        const char *name;
        ifp_token id;
    } named[] = {{"BOS", vocab->bos},
                 {"EOS", vocab->eos},
                 {"end-of-turn", vocab->eot},
                 {"end-of-message", vocab->eom},
                 {"unknown", vocab->unknown}};
    for (size_t i = 0; i < IFP_COUNT(named); i++)
        if (named[i].id < IFP_NO_TOKEN || named[i].id >= (ifp_token)vocab->token_count)
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "%s: the %s token's id, %d, is outside the vocabulary of %zu tokens",
                            source, named[i].name, named[i].id, vocab->token_count);
    return IFP_OK;
}

static ifp_token_type stated_type(const ifp_lexicon *lexicon, size_t token)
{
    const ifp_vocab *vocab = lexicon->vocab;
    if (!vocab->types)
        return lexicon->kind != IFP_KIND_BYTE_BPE && ifp_unspell_byte(vocab->tokens[token]) >= 0
                   ? IFP_TOKEN_BYTE
                   : IFP_TOKEN_NORMAL;
    int32_t type = vocab->types[token];
    return type >= IFP_TOKEN_NORMAL && type <= IFP_TOKEN_BYTE ? (ifp_token_type)type
                                                              : IFP_TOKEN_UNUSED;
}

static void add_end(ifp_lexicon *lexicon, ifp_token token)
{
    if (token != IFP_NO_TOKEN && !ifp_lexicon_is_end(lexicon, token))
        lexicon->ends[lexicon->end_count++] = token;
}

static ifp_token find_text(const ifp_lexicon *lexicon, const char *text)
{
    return ifp_lexicon_find(lexicon, text, strlen(text));
}

static void remove_end(ifp_lexicon *lexicon, ifp_token token)
{
    size_t kept = 0;
    for (size_t i = 0; i < lexicon->end_count; i++)
        if (lexicon->ends[i] != token)
            lexicon->ends[kept++] = lexicon->ends[i];
    lexicon->end_count = kept;
}

static bool classify_tokens(ifp_lexicon *lexicon, ifp_arena *arena)
{
    const ifp_vocab *vocab = lexicon->vocab;
    const ifp_token stated_ends[] = {lexicon->eos, vocab->eot, vocab->eom};
    lexicon->types = ifp_arena_alloc(arena, vocab->token_count, sizeof *lexicon->types);
    lexicon->ends = ifp_arena_alloc(arena, IFP_COUNT(stated_ends) + IFP_COUNT(known_controls),
                                    sizeof *lexicon->ends);
    if (!lexicon->types || !lexicon->ends)
        return false;
    for (size_t i = 0; i < vocab->token_count; i++)
        lexicon->types[i] = stated_type(lexicon, i);
    for (size_t i = 0; i < IFP_COUNT(stated_ends); i++)
        add_end(lexicon, stated_ends[i]);
    for (size_t i = 0; i < IFP_COUNT(known_controls); i++) {
        ifp_token token = find_text(lexicon, known_controls[i].text);
        if (token != IFP_NO_TOKEN)
            lexicon->types[token] = IFP_TOKEN_CONTROL;
        if (known_controls[i].ends)
            add_end(lexicon, token);
    }
    for (size_t i = 0; i < IFP_COUNT(family_tokens); i++) {
        ifp_token token = find_text(lexicon, family_tokens[i].text);
        if (token != IFP_NO_TOKEN && find_text(lexicon, family_tokens[i].beside) != IFP_NO_TOKEN) {
            lexicon->types[token] = family_tokens[i].type;
            remove_end(lexicon, token);
        }
    }
    return true;
}

static size_t write_piece(ifp_string token, ifp_token_type type, ifp_tokenizer_kind kind, char *out)
{
    if (type == IFP_TOKEN_UNUSED || token.length == 0)
        return 0;
    int byte = type == IFP_TOKEN_BYTE ? ifp_unspell_byte(token) : -1;
    if (byte >= 0) {
        *out = (char)byte;
        return 1;
    }
    if (type == IFP_TOKEN_NORMAL || type == IFP_TOKEN_BYTE)
        return (kind == IFP_KIND_BYTE_BPE ? ifp_unspell_bpe : ifp_unspell_sentencepiece)(token,
                                                                                         out);
    memcpy(out, token.bytes, token.length);
    return token.length;
}

static bool make_pieces(ifp_lexicon *lexicon, ifp_arena *arena)
{
    const ifp_vocab *vocab = lexicon->vocab;
    size_t total_bytes = 0;
    for (size_t i = 0; i < vocab->token_count; i++)
        total_bytes += vocab->tokens[i].length;
    char *bytes = ifp_arena_alloc(arena, total_bytes, 1);
    lexicon->pieces = ifp_arena_alloc(arena, vocab->token_count, sizeof *lexicon->pieces);
    if (!bytes || !lexicon->pieces)
        return false;
    for (size_t i = 0; i < vocab->token_count; i++) {
        size_t length = write_piece(vocab->tokens[i], lexicon->types[i], lexicon->kind, bytes);
        lexicon->pieces[i] = (ifp_string){bytes, length};
        bytes += length;
    }
    return true;
}

static ifp_token find_byte_token(const ifp_lexicon *lexicon, unsigned char byte)
{
    char spelled[8];
    int length = snprintf(spelled, sizeof spelled, "<0x%02X>", byte);
    ifp_token token = ifp_lexicon_find(lexicon, spelled, (size_t)length);
    if (token == IFP_NO_TOKEN)
        token = ifp_lexicon_find(lexicon, (const char *)&byte, 1);
    return token == IFP_NO_TOKEN ? lexicon->unknown : token;
}

ifp_status ifp_lexicon_build(ifp_lexicon *lexicon, const ifp_vocab *vocab, ifp_arena *arena,
                             ifp_error *err)
{
    ifp_tokenizer_kind kind;
    IFP_TRY(read_kind(vocab, &kind, err));
    IFP_TRY(check_vocab(vocab, err));
    *lexicon = (ifp_lexicon){.vocab = vocab,
                             .kind = kind,
                             .bos = vocab->bos,
                             .eos = vocab->eos,
                             .unknown = vocab->unknown};
    /* Unless told otherwise, SentencePiece starts with <unk>, <s> and </s>. */
    ifp_token *const first_three[] = {&lexicon->unknown, &lexicon->bos, &lexicon->eos};
    for (size_t i = 0; i < IFP_COUNT(first_three); i++)
        if (kind == IFP_KIND_SENTENCEPIECE && *first_three[i] == IFP_NO_TOKEN &&
            i < vocab->token_count)
            *first_three[i] = (ifp_token)i;

    if (!ifp_string_index_build(&lexicon->index, vocab->tokens, vocab->token_count) ||
        !classify_tokens(lexicon, arena) || !make_pieces(lexicon, arena))
        return ifp_fail_memory(err);
    for (size_t byte = 0; byte < IFP_COUNT(lexicon->byte_tokens); byte++)
        lexicon->byte_tokens[byte] = find_byte_token(lexicon, (unsigned char)byte);
    return IFP_OK;
}

ifp_token ifp_lexicon_find(const ifp_lexicon *lexicon, const char *bytes, size_t length)
{
    int32_t position = ifp_string_index_find(&lexicon->index, bytes, length);
    return position < 0 ? IFP_NO_TOKEN : position;
}

void ifp_lexicon_add_symbol(const ifp_lexicon *lexicon, const char *symbol, size_t length,
                            ifp_encoding *encoding)
{
    ifp_token token = ifp_lexicon_find(lexicon, symbol, length);
    if (token != IFP_NO_TOKEN) {
        ifp_encoding_add(encoding, token);
        return;
    }
    for (size_t i = 0; i < length; i++) {
        token = lexicon->byte_tokens[(unsigned char)symbol[i]];
        if (token != IFP_NO_TOKEN)
            ifp_encoding_add(encoding, token);
    }
}

bool ifp_lexicon_is_control(const ifp_lexicon *lexicon, ifp_token token)
{
    return lexicon->types[token] == IFP_TOKEN_CONTROL || lexicon->types[token] == IFP_TOKEN_UNKNOWN;
}

bool ifp_lexicon_is_end(const ifp_lexicon *lexicon, ifp_token token)
{
    for (size_t i = 0; i < lexicon->end_count; i++)
        if (lexicon->ends[i] == token)
            return true;
    return false;
}
