/* Text that users type or save, made ready for a tokenizer. */
#ifndef INFERPROF_PROMPT_H
#define INFERPROF_PROMPT_H

#include <inferprof/text.h>

/** ifp_file_read_text(), up to what a tokenizer takes. The caller releases *text. */
ifp_status ifp_prompt_read(const char *path, ifp_text *text, ifp_error *err);

/** Turns CRLF into LF, and drops one final newline, as llama.cpp's -f does. */
void ifp_prompt_tidy_lines(ifp_text *text);

/** Replaces \n, \r, \t, \', \", \\ and \xHH. Any other backslash stays. */
void ifp_prompt_unescape(ifp_text *text);

#endif
