/* Users' text may hold any bytes. These make it safe to show. */
#ifndef INFERPROF_PRINTABLE_H
#define INFERPROF_PRINTABLE_H

#include <inferprof/text.h>
#include <stdio.h>

/**
 * Appends `raw` (NULL is empty) as valid UTF-8 in which invalid bytes, and control characters other
 * than those in `kept`, are spelled out as in C: \xff, \n, \u202e.
 */
void ifp_escape_controls(ifp_text *out, const char *raw, const char *kept);

/** The same for the first character of `raw`. Returns the bytes that it took. */
size_t ifp_escape_character(ifp_text *out, const char *raw, const char *kept);

/**
 * For a line made by ifp_text_shell_line(). What must be spelled out goes into $'...', so that bash
 * and zsh read the same words back. Text whose quotes do not balance gets ifp_escape_controls().
 */
void ifp_escape_shell_line(ifp_text *out, const char *line);

/** Writes `length` bytes, which may hold NULs, as ifp_escape_controls() spells them. */
void ifp_write_plain(FILE *stream, const char *text, size_t length);

/** Writes one line with ifp_escape_controls(), and a newline. */
void ifp_print_line(FILE *stream, const char *format, ...) IFP_PRINTF(2, 3);

#endif
