/* Small vocabularies that can spell any text, for tests to use as they are or to damage. */
#ifndef TESTS_TEXT_FIXTURES_H
#define TESTS_TEXT_FIXTURES_H

#include <inferprof/tokenizer.h>

enum {
    FIXTURE_ROOM = 320
};

/** `vocab` points into the fixture, which therefore must not move. */
typedef struct {
    ifp_vocab vocab;
    ifp_string tokens[FIXTURE_ROOM], merges[FIXTURE_ROOM];
    float scores[FIXTURE_ROOM];
    int32_t types[FIXTURE_ROOM];
    char byte_names[256][8];
} vocab_fixture;

/** <unk>, <s>, </s>, the 256 bytes, then a few words. */
void fixture_sentencepiece(vocab_fixture *fixture);
/** The 256 bytes, each at its own value, then a few words, then BOS and EOS. */
void fixture_bpe(vocab_fixture *fixture, const char *pre);
/** SentencePiece's tokens, with merges by rank. */
void fixture_gemma4(vocab_fixture *fixture);

ifp_token fixture_add(vocab_fixture *fixture, const char *text, ifp_token_type type, float score);
void fixture_add_merge(vocab_fixture *fixture, const char *merge);

/** One name for each way of splitting text into words. */
extern const char *const fixture_splitters[8];

/** Checks a text's tokens against their spellings, joined by spaces. */
void assert_tokens(const ifp_vocab *vocab, const char *text, unsigned flags, const char *expected);

/** Whether the pieces of the text's tokens spell it again. */
bool survives_round_trip(const ifp_tokenizer *tokenizer, ifp_string text, unsigned flags);

#endif
