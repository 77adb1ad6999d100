/*
 * tokenizer.json spells out its normaliser and pre-splitter, where GGUF only names them. The steps
 * are summed up as a line of text, which must match a known line exactly.
 */
#include "folder.h"

#include <string.h>

#define SPACE_MARK "\xe2\x96\x81"    /* U+2581 */
#define WHOLE_WORDS "ignore_merges;" /* a word that is a token is taken whole */

#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define CLITIC "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define WORDS CLITIC "|" LEAD "\\p{L}+|"
#define CASED_WORDS(end) LEAD UPPER "*" LOWER "+" end "|" LEAD UPPER "+" LOWER "*" end "|"
#define OTHERS "| ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

static const struct {
    const char *steps;
    const char *pre; /* NULL for SentencePiece */
    ifp_flag add_space_prefix;
} pipelines[] = {
    {"ByteLevel(regex);", .pre = "gpt-2"},
    {"Digits(single);ByteLevel(regex);", .pre = "smollm"},
    {"Split(" WORDS "\\p{N}{1,3}" OTHERS "[\\r\\n]*" SPACES ");ByteLevel();" WHOLE_WORDS,
     .pre = "llama-bpe"},
    {"Split(" WORDS "\\p{N}{1,3}" OTHERS "[\\r\\n]*" SPACES ");ByteLevel();", .pre = "smaug-bpe"},
    {"Split(" WORDS "\\p{N}" OTHERS "[\\r\\n]*" SPACES ");ByteLevel();", .pre = "qwen2"},
    {"Split(" CLITIC "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" SPACES
     ");ByteLevel();",
     .pre = "qwen35"},
    {"Split(" CASED_WORDS(CLITIC "?") "\\p{N}{1,3}" OTHERS "[\\r\\n/]*" SPACES ");ByteLevel();",
     .pre = "gpt-4o"},
    {"Split(" CASED_WORDS("") "\\p{N}" OTHERS "[\\r\\n/]*" SPACES ");ByteLevel();" WHOLE_WORDS,
     .pre = "tekken"},
    {"Prepend(" SPACE_MARK ");Replace( ," SPACE_MARK ");", .add_space_prefix = IFP_FLAG_TRUE},
    {"Replace( ," SPACE_MARK ");", .add_space_prefix = IFP_FLAG_FALSE},
    {"Metaspace(" SPACE_MARK ",prefix);", .add_space_prefix = IFP_FLAG_TRUE},
    {"Metaspace(" SPACE_MARK ");", .add_space_prefix = IFP_FLAG_FALSE},
};

static void describe_options(const json_t *step, ifp_text *line)
{
    const json_t *pattern = ifp_json_member(step, "pattern");
    bool prefix = ifp_json_flag(step, "add_prefix_space", true);
    if (ifp_json_has_type(step, "ByteLevel")) {
        ifp_text_printf(line, "%s%s", ifp_json_flag(step, "use_regex", true) ? "regex" : "",
                        prefix ? ",prefix" : "");
    } else if (ifp_json_has_type(step, "Digits")) {
        ifp_text_puts(line, ifp_json_flag(step, "individual_digits", false) ? "single" : "");
    } else if (ifp_json_has_type(step, "Split")) {
        /* The known patterns match all text, so removing what does not match isolates too. */
        const char *isolating = ifp_json_flag(step, "invert", false) ? "Removed" : "Isolated";
        const char *behavior = ifp_json_text(step, "behavior", "");
        ifp_text_puts(line, ifp_json_text(pattern, "Regex", ""));
        if (strcmp(behavior, isolating) != 0)
            ifp_text_printf(line, ",%s", behavior);
    } else if (ifp_json_has_type(step, "Metaspace")) {
        prefix = prefix && strcmp(ifp_json_text(step, "prepend_scheme", ""), "never") != 0;
        ifp_text_printf(line, "%s%s", ifp_json_text(step, "replacement", ""),
                        prefix ? ",prefix" : "");
    } else if (ifp_json_has_type(step, "Prepend")) {
        ifp_text_puts(line, ifp_json_text(step, "prepend", ""));
    } else if (ifp_json_has_type(step, "Replace")) {
        ifp_text_printf(line, "%s,%s", ifp_json_text(pattern, "String", ""),
                        ifp_json_text(step, "content", ""));
    }
}

const json_t *ifp_pipeline_step(const json_t *stage, const char *list_key, size_t index)
{
    if (ifp_json_has_type(stage, "Sequence"))
        return json_array_get(json_object_get(stage, list_key), index);
    return index == 0 ? stage : NULL;
}

static void describe_stage(const json_t *stage, const char *list_key, ifp_text *line)
{
    const json_t *step;
    for (size_t i = 0; (step = ifp_pipeline_step(stage, list_key, i)); i++) {
        if (ifp_json_has_type(step, "NFC")) /* most text is composed already; GGUF cannot say it */
            continue;
        ifp_text_printf(line, "%s(", ifp_json_text(step, "type", "?"));
        describe_options(step, line);
        ifp_text_puts(line, ");");
    }
}

static ifp_status match_pipeline(const ifp_text *line, ifp_vocab *vocab, ifp_error *err)
{
    if (line->failed)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < IFP_COUNT(pipelines); i++) {
        if (strcmp(pipelines[i].steps, ifp_text_string(line)) == 0) {
            vocab->kind = pipelines[i].pre ? "gpt2" : "llama";
            vocab->pre = pipelines[i].pre;
            vocab->add_space_prefix = pipelines[i].add_space_prefix;
            return IFP_OK;
        }
    }
    return ifp_fail(err, IFP_ERR_UNSUPPORTED, "unsupported normalizer or pre_tokenizer: %.400s",
                    line->length ? line->data : "none");
}

void ifp_pipeline_list_not_applied(const json_t *tokenizer, ifp_text *names)
{
    const json_t *stage = ifp_json_member(tokenizer, "normalizer"), *step;
    for (size_t i = 0; (step = ifp_pipeline_step(stage, "normalizers", i)); i++)
        if (ifp_json_has_type(step, "NFC"))
            ifp_add_name(names, "NFC");
    static const char *const flags[] = {"lstrip", "rstrip", "single_word"};
    const json_t *added = json_object_get(tokenizer, "added_tokens");
    for (size_t flag = 0; flag < IFP_COUNT(flags); flag++) {
        bool is_set = false;
        for (size_t i = 0; i < json_array_size(added); i++)
            is_set |= ifp_json_flag(json_array_get(added, i), flags[flag], false);
        if (is_set)
            ifp_add_name(names, flags[flag]);
    }
}

ifp_status ifp_folder_parse_pipeline(const json_t *tokenizer, ifp_vocab *vocab, ifp_error *err)
{
    const json_t *model = ifp_json_member(tokenizer, "model");
    const char *kind = ifp_json_text(model, "type", "BPE");
    if (strcmp(kind, "BPE") != 0)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "unsupported tokenizer model \"%.40s\"", kind);
    if (*ifp_json_text(model, "continuing_subword_prefix", "") ||
        *ifp_json_text(model, "end_of_word_suffix", ""))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "BPE with word affixes is unsupported");

    ifp_text line = {0};
    describe_stage(ifp_json_member(tokenizer, "normalizer"), "normalizers", &line);
    describe_stage(ifp_json_member(tokenizer, "pre_tokenizer"), "pretokenizers", &line);
    if (ifp_json_flag(model, "ignore_merges", false))
        ifp_text_puts(&line, WHOLE_WORDS);
    ifp_status status = match_pipeline(&line, vocab, err);
    ifp_text_release(&line);
    return status;
}
