/* Text from a file or a user, on its way to a terminal. */
#ifndef INFERPROF_PLAIN_H
#define INFERPROF_PLAIN_H

#include <stdio.h>

/** Control characters, and bytes that are not UTF-8, are written as \xHH. */
void ifp_write_plain(FILE *stream, const char *text, size_t length);

#endif
