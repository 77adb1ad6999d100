/* A vocabulary to and from GGUF's keys. The tokenizer judges what they say. */
#include "internal.h"

#include <string.h>

#define KIND_KEY "tokenizer.ggml.model"
#define PRE_KEY "tokenizer.ggml.pre"
#define TOKENS_KEY "tokenizer.ggml.tokens"
#define SCORES_KEY "tokenizer.ggml.scores"
#define TYPES_KEY "tokenizer.ggml.token_type"
#define MERGES_KEY "tokenizer.ggml.merges"
#define TEMPLATE_KEY "tokenizer.chat_template"
#define NOT_APPLIED_KEY "inferprof.not_applied.tokenizer"

typedef struct {
    const char *key;
    size_t offset; /* in ifp_vocab */
} vocab_field;

static const vocab_field token_fields[] = {
    {"tokenizer.ggml.bos_token_id", offsetof(ifp_vocab, bos)},
    {"tokenizer.ggml.eos_token_id", offsetof(ifp_vocab, eos)},
    {"tokenizer.ggml.eot_token_id", offsetof(ifp_vocab, eot)},
    {"tokenizer.ggml.eom_token_id", offsetof(ifp_vocab, eom)},
    {"tokenizer.ggml.unknown_token_id", offsetof(ifp_vocab, unknown)},
};

static const vocab_field flag_fields[] = {
    {"tokenizer.ggml.add_bos_token", offsetof(ifp_vocab, add_bos)},
    {"tokenizer.ggml.add_eos_token", offsetof(ifp_vocab, add_eos)},
    {"tokenizer.ggml.add_space_prefix", offsetof(ifp_vocab, add_space_prefix)},
};

void ifp_vocab_store(const ifp_vocab *vocab, ifp_metadata *metadata)
{
    size_t count = vocab->token_count;
    ifp_metadata_set_string(metadata, KIND_KEY, vocab->kind);
    ifp_metadata_set_string(metadata, PRE_KEY, vocab->pre ? vocab->pre : "default");
    ifp_metadata_set_array(metadata, TOKENS_KEY, IFP_VALUE_STRING, vocab->tokens, count);
    ifp_metadata_set_array(metadata, TYPES_KEY, IFP_VALUE_I32, vocab->types, count);
    if (vocab->not_applied)
        ifp_metadata_set_string(metadata, NOT_APPLIED_KEY, vocab->not_applied);
    if (vocab->scores)
        ifp_metadata_set_array(metadata, SCORES_KEY, IFP_VALUE_F32, vocab->scores, count);
    if (vocab->merges)
        ifp_metadata_set_array(metadata, MERGES_KEY, IFP_VALUE_STRING, vocab->merges,
                               vocab->merge_count);
    for (size_t i = 0; i < IFP_COUNT(token_fields); i++) {
        ifp_token token = *(const ifp_token *)((const char *)vocab + token_fields[i].offset);
        if (token != IFP_NO_TOKEN)
            ifp_metadata_set_u32(metadata, token_fields[i].key, (uint32_t)token);
    }
    for (size_t i = 0; i < IFP_COUNT(flag_fields); i++) {
        ifp_flag flag = *(const ifp_flag *)((const char *)vocab + flag_fields[i].offset);
        if (flag != IFP_FLAG_UNSET)
            ifp_metadata_set_bool(metadata, flag_fields[i].key, flag == IFP_FLAG_TRUE);
    }
}

static ifp_status load_per_token(ifp_metadata *metadata, const char *key, uint32_t type,
                                 size_t token_count, const void **items, ifp_error *err)
{
    size_t count = token_count;
    IFP_TRY(ifp_metadata_array(metadata, key, type, items, &count, err));
    if (count != token_count)
        return ifp_fail(err, IFP_ERR_FORMAT, "%s has %zu entries for %zu tokens", key, count,
                        token_count);
    return IFP_OK;
}

static ifp_status load_arrays(ifp_metadata *metadata, ifp_vocab *vocab, ifp_error *err)
{
    const void *tokens = NULL, *scores = NULL, *types = NULL, *merges = NULL;
    IFP_TRY(ifp_metadata_array(metadata, TOKENS_KEY, IFP_VALUE_STRING, &tokens, &vocab->token_count,
                               err));
    if (vocab->token_count > IFP_MAX_VOCAB)
        return ifp_fail(err, IFP_ERR_LIMIT, "more tokens than the limit of %d", IFP_MAX_VOCAB);
    IFP_TRY(load_per_token(metadata, SCORES_KEY, IFP_VALUE_F32, vocab->token_count, &scores, err));
    IFP_TRY(load_per_token(metadata, TYPES_KEY, IFP_VALUE_I32, vocab->token_count, &types, err));
    IFP_TRY(ifp_metadata_array(metadata, MERGES_KEY, IFP_VALUE_STRING, &merges, &vocab->merge_count,
                               err));
    vocab->tokens = tokens;
    vocab->scores = scores;
    vocab->types = types;
    vocab->merges = merges;
    return IFP_OK;
}

/* GGUF has no key for it, so llama.cpp goes by the model's name. */
static bool strips_after_specials(ifp_metadata *metadata)
{
    const char *name = "";
    ifp_metadata_name(metadata, "general.name", &name, NULL);
    return strcasestr(name, "phi-3") || strcasestr(name, "phi3");
}

static ifp_string chat_template(const ifp_metadata *metadata)
{
    const ifp_metadata_entry *entry = ifp_metadata_find(metadata, TEMPLATE_KEY);
    if (!entry || entry->type != IFP_VALUE_STRING)
        return (ifp_string){"", 0};
    return (ifp_string){entry->encoded.bytes + sizeof(uint64_t),
                        entry->encoded.length - sizeof(uint64_t)};
}

ifp_status ifp_model_load_vocab(ifp_model *model, ifp_error *err)
{
    ifp_metadata *metadata = &model->metadata;
    ifp_vocab *vocab = &model->info.vocab;
    if (metadata->failed)
        return ifp_fail_memory(err);
    vocab->source = model->info.source;
    IFP_TRY(ifp_metadata_name(metadata, KIND_KEY, &vocab->kind, err));
    IFP_TRY(ifp_metadata_name(metadata, PRE_KEY, &vocab->pre, err));
    IFP_TRY(ifp_metadata_name(metadata, NOT_APPLIED_KEY, &vocab->not_applied, err));
    IFP_TRY(load_arrays(metadata, vocab, err));
    vocab->strips_after_specials = strips_after_specials(metadata);
    vocab->chat_template = chat_template(metadata);
    for (size_t i = 0; i < IFP_COUNT(token_fields); i++) {
        double id = IFP_NO_TOKEN;
        IFP_TRY(ifp_metadata_number(metadata, token_fields[i].key, &id, err));
        /* Published files write "none" as -1 or as 2^32 - 1. */
        bool exists = id >= 0 && id < (double)vocab->token_count;
        *(ifp_token *)((char *)vocab + token_fields[i].offset) =
            exists ? (ifp_token)id : IFP_NO_TOKEN;
    }
    for (size_t i = 0; i < IFP_COUNT(flag_fields); i++)
        IFP_TRY(ifp_metadata_flag(metadata, flag_fields[i].key,
                                  (ifp_flag *)((char *)vocab + flag_fields[i].offset), err));
    return IFP_OK;
}
