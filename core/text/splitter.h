/* Cutting text into the words within which BPE merges. */
#ifndef TEXT_SPLITTER_H
#define TEXT_SPLITTER_H

#include <inferprof/status.h>
#include <inferprof/vocab.h>
#include <stdbool.h>

enum {
    IFP_SPLIT_MAX_STAGES = 4,
    IFP_SPLIT_MAX_NAMES = 8
};

/** Each stage cuts the last one's parts further; what lies between its matches is kept too. */
typedef struct {
    const char *names[IFP_SPLIT_MAX_NAMES]; /* values of tokenizer.ggml.pre */
    const char *stages[IFP_SPLIT_MAX_STAGES];
    bool whole_words;     /* a word that is a token is taken as it is, without merging */
    bool whole_line_ends; /* likewise, but only a run of line ends */
    bool adds_bos;        /* when the file does not say */
} ifp_split_rule;

/** NULL if no rule has this name. */
const ifp_split_rule *ifp_split_rule_find(const char *name);

typedef struct ifp_splitter ifp_splitter;

/** Release *out with ifp_splitter_close(). Threads may share it. */
ifp_status ifp_splitter_open(const ifp_split_rule *rule, ifp_splitter **out, ifp_error *err);
void ifp_splitter_close(ifp_splitter *splitter);

typedef void ifp_word_visitor(void *context, ifp_string word);

/** Visits the words in order. None is empty, and together they are the whole text. */
ifp_status ifp_splitter_run(const ifp_splitter *splitter, ifp_string text, ifp_word_visitor *visit,
                            void *context, ifp_error *err);

#endif
