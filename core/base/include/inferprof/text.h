/* A growing byte string, and the text helpers that several layers need. */
#ifndef INFERPROF_TEXT_H
#define INFERPROF_TEXT_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Start from {0}. Appending after a failed allocation does nothing: check `failed` at the end. */
typedef struct {
    char *data; /* ends with a NUL; NULL until the first append */
    size_t length;
    size_t capacity;
    bool failed;
} ifp_text;

void ifp_text_append(ifp_text *text, const void *bytes, size_t length);
void ifp_text_puts(ifp_text *text, const char *string);
void ifp_text_putc(ifp_text *text, char byte);
void ifp_text_printf(ifp_text *text, const char *format, ...) IFP_PRINTF(2, 3);
/** Appends `word` so that a POSIX shell reads it back as that one word. */
void ifp_text_shell_word(ifp_text *text, const char *word);
/** Appends the NULL-terminated `words` as a shell line. */
void ifp_text_shell_line(ifp_text *text, const char *const *words);
/** Empties the text and keeps its memory. */
void ifp_text_clear(ifp_text *text);
void ifp_text_release(ifp_text *text);

static inline const char *ifp_text_string(const ifp_text *text)
{
    return text->data ? text->data : "";
}

/** The length, 1 to 4, of the well-formed UTF-8 character at `bytes`; 0 if there is none. */
size_t ifp_utf8_decode(const char *bytes, size_t available, uint32_t *code_point);
/** Writes 1 to 4 bytes and returns how many. */
size_t ifp_utf8_encode(uint32_t code_point, char bytes[4]);

/** C0, DEL and C1: what a terminal acts on rather than shows. */
static inline bool ifp_is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
}

/** A size for people, such as "8.54 GB" (powers of 1000). Use as ifp_format_bytes(n).text. */
typedef struct {
    char text[24];
} ifp_short_text;

ifp_short_text ifp_format_bytes(double bytes);
/** A message's exact size: "16 KiB" or "1.5 MiB" where powers of 1024 give it, else "1000 B". */
ifp_short_text ifp_format_message_size(int64_t bytes);

#endif
