/* Text that users type or save, made ready for a tokenizer. */
#ifndef INFERPROF_PROMPT_H
#define INFERPROF_PROMPT_H

#include <inferprof/text.h>

/** Reads a file as it is, less any byte-order mark. UTF-16 is refused. The caller releases *text.
 */
ifp_status ifp_prompt_read(const char *path, ifp_text *text, ifp_error *err);

/** Refuses text that is not UTF-8, naming `source` and the line. */
ifp_status ifp_prompt_check(const ifp_text *text, const char *source, ifp_error *err);

/** Turns CRLF into LF, and drops one final newline, as llama.cpp's -f does. */
void ifp_prompt_tidy_lines(ifp_text *text);

/** Replaces \n, \r, \t, \', \", \\ and \xHH. Any other backslash stays. */
void ifp_prompt_unescape(ifp_text *text);

#endif
