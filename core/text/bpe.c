#include "bpe.h"

#include "spelling.h"

#include <inferprof/tokenizer.h>
#include <string.h>

_Static_assert(IFP_VOCAB_MAX_ENTRIES <= 1 << 24, "a float must hold every rank exactly");

typedef struct {
    const ifp_bpe *bpe;
    ifp_encoding *encoding;
} bpe_job;

static const char *splitter_name(const ifp_lexicon *lexicon)
{
    const char *stated = lexicon->kind == IFP_KIND_GEMMA4 ? "gemma4" : lexicon->vocab->pre;
    if (stated && *stated)
        return stated;
    /* The first Llama 3 files are older than the key that names the splitter. */
    static const char llama3_bos[] = "<|begin_of_text|>";
    bool is_llama3 = ifp_lexicon_find(lexicon, llama3_bos, sizeof llama3_bos - 1) == 128000;
    return is_llama3 ? "llama-bpe" : "default";
}

static ifp_status check_merges(const ifp_vocab *vocab, ifp_error *err)
{
    const char *source = ifp_vocab_source(vocab);
    if (vocab->merge_count == 0)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "%s: the BPE vocabulary has no merges; convert the model again", source);
    if (vocab->merge_count > IFP_VOCAB_MAX_ENTRIES)
        return ifp_fail(err, IFP_ERR_LIMIT, "%s: the vocabulary has %zu merges; the limit is %d",
                        source, vocab->merge_count, IFP_VOCAB_MAX_ENTRIES);
    for (size_t i = 0; i < vocab->merge_count; i++) {
        ifp_string merge = vocab->merges[i];
        if (merge.length > IFP_VOCAB_MAX_ENTRY_BYTES)
            return ifp_fail(err, IFP_ERR_LIMIT, "%s: merge %zu has %zu bytes; the limit is %d",
                            source, i, merge.length, IFP_VOCAB_MAX_ENTRY_BYTES);
        if (merge.length < 3 || !memchr(merge.bytes + 1, ' ', merge.length - 2))
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "%s: merge %zu is not two tokens with a space between them", source, i);
    }
    return IFP_OK;
}

ifp_status ifp_bpe_build(ifp_bpe *bpe, const ifp_lexicon *lexicon, ifp_error *err)
{
    const ifp_vocab *vocab = lexicon->vocab;
    const char *name = splitter_name(lexicon);
    bpe->lexicon = lexicon;
    bpe->rule = ifp_split_rule_find(name);
    /* Gemma 4's rule goes with its spelling. */
    if (!bpe->rule || (lexicon->kind != IFP_KIND_GEMMA4 && strcmp(name, "gemma4") == 0))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "%s: the pre-tokenizer \"%.64s\" (tokenizer.ggml.pre) is not supported",
                        ifp_vocab_source(vocab), name);
    IFP_TRY(check_merges(vocab, err));
    if (!ifp_string_index_build(&bpe->merges, vocab->merges, vocab->merge_count))
        return ifp_fail_memory(err);
    return ifp_splitter_open(bpe->rule, &bpe->splitter, err);
}

void ifp_bpe_release(ifp_bpe *bpe)
{
    ifp_index_release(&bpe->merges.positions);
    ifp_splitter_close(bpe->splitter);
}

static bool score_by_rank(const void *context, ifp_string left, ifp_string right, float *score)
{
    const ifp_bpe *bpe = context;
    char merge[IFP_VOCAB_MAX_ENTRY_BYTES];
    size_t length = left.length + 1 + right.length;
    if (length > sizeof merge)
        return false;
    memcpy(merge, left.bytes, left.length);
    merge[left.length] = ' ';
    memcpy(merge + left.length + 1, right.bytes, right.length);
    int32_t rank = ifp_string_index_find(&bpe->merges, merge, length);
    *score = -(float)rank;
    return rank >= 0;
}

static bool add_if_token(const bpe_job *job, const char *spelled, size_t length)
{
    ifp_token token = ifp_lexicon_find(job->bpe->lexicon, spelled, length);
    if (token != IFP_NO_TOKEN)
        ifp_encoding_add(job->encoding, token);
    return token != IFP_NO_TOKEN;
}

/* A byte with no token is left out, as it is by the tokenizer that the model was trained with. */
static void add_symbol(const bpe_job *job, const char *spelled, size_t length)
{
    if (add_if_token(job, spelled, length))
        return;
    for (size_t at = 0, step = 0; at < length; at += step) {
        step = ifp_character_length(spelled + at, length - at);
        add_if_token(job, spelled + at, step);
    }
}

static void encode_word(void *context, ifp_string word)
{
    const bpe_job *job = context;
    ifp_encoding *encoding = job->encoding;
    const ifp_split_rule *rule = job->bpe->rule;
    bool is_byte_level = job->bpe->lexicon->kind == IFP_KIND_BYTE_BPE;
    ifp_text_clear(&encoding->spelled);
    (is_byte_level ? ifp_spell_bpe : ifp_spell_sentencepiece)(word, &encoding->spelled);
    encoding->failed |= encoding->spelled.failed;
    ifp_string spelled = {encoding->spelled.data, encoding->spelled.length};
    if (encoding->failed)
        return;
    bool whole = rule->whole_words || (rule->whole_line_ends && word.bytes[0] == '\n');
    if (whole && add_if_token(job, spelled.bytes, spelled.length))
        return;
    if (!ifp_merger_run(&encoding->merger, spelled, score_by_rank, job->bpe)) {
        encoding->failed = true;
        return;
    }
    const ifp_symbol *symbols = encoding->merger.symbols;
    for (size_t at = 0; at < spelled.length; at += symbols[at].length) {
        if (is_byte_level)
            add_symbol(job, spelled.bytes + at, symbols[at].length);
        else
            ifp_lexicon_add_symbol(job->bpe->lexicon, spelled.bytes + at, symbols[at].length,
                                   encoding);
    }
}

ifp_status ifp_bpe_encode(const ifp_bpe *bpe, ifp_string text, ifp_encoding *encoding,
                          ifp_error *err)
{
    bpe_job job = {bpe, encoding};
    return ifp_splitter_run(bpe->splitter, text, encode_word, &job, err);
}
