/* Text files as editors and shells save them: UTF-8, or whatever a byte-order mark names. */
#ifndef INFERPROF_ENCODING_H
#define INFERPROF_ENCODING_H

#include <inferprof/text.h>

/**
 * Turns the bytes of *content into UTF-8 and drops the mark; a last character that was cut short
 * goes too. Bytes without a mark stay as they are, well-formed or not, and may hold NULs. Line ends
 * are kept. `source` is the name in errors.
 */
ifp_status ifp_text_decode(ifp_text *content, const char *source, ifp_error *err);

/** Refuses text that is not UTF-8 or holds a NUL, naming `source` and the line. */
ifp_status ifp_text_check(const ifp_text *text, const char *source, ifp_error *err);

/** ifp_file_read() into an empty *text, then ifp_text_decode() and ifp_text_check(). */
ifp_status ifp_file_read_text(const char *path, size_t limit_bytes, ifp_text *text, ifp_error *err);

#endif
