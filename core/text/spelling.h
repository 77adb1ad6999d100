/* How vocabularies write bytes. Byte-level BPE has a printable character for each; SentencePiece
 * has U+2581 for a space, and "<0x0A>" for a byte on its own. */
#ifndef TEXT_SPELLING_H
#define TEXT_SPELLING_H

#include <inferprof/text.h>
#include <inferprof/vocab.h>

#define IFP_SPACE_MARK "\xe2\x96\x81"

/** These append the vocabulary's spelling of `bytes`. */
void ifp_spell_bpe(ifp_string bytes, ifp_text *out);
void ifp_spell_sentencepiece(ifp_string bytes, ifp_text *out);

/** The reverse. These write at most token.length bytes and return how many. */
size_t ifp_unspell_bpe(ifp_string token, char *out);
size_t ifp_unspell_sentencepiece(ifp_string token, char *out);

/** The byte that a token such as "<0x0A>" stands for, or -1. */
int ifp_unspell_byte(ifp_string token);

/** The length of the UTF-8 character at `bytes`; a byte that starts none counts as one. At least
 * one byte is available. */
size_t ifp_character_length(const char *bytes, size_t available);

#endif
