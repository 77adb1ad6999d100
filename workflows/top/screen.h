/* The whole of a terminal. This is the one wrapper of ncurses, and only one screen can be open. */
#ifndef WORKFLOWS_TOP_SCREEN_H
#define WORKFLOWS_TOP_SCREEN_H

#include <stdbool.h>
#include <stdio.h>

typedef enum {
    IFP_KEY_NONE,
    IFP_KEY_QUIT,
    IFP_KEY_UP,
    IFP_KEY_DOWN,
    IFP_KEY_PAGE_UP,
    IFP_KEY_PAGE_DOWN,
    IFP_KEY_HOME,
} ifp_keystroke;

typedef struct {
    unsigned lines, columns;
} ifp_screen_size;

/**
 * False if `stream` is no terminal that ncurses can draw on. After success the terminal is put back
 * by ifp_screen_close(), or by a process of its own if the caller dies first.
 */
bool ifp_screen_open(FILE *stream, bool colour);
void ifp_screen_close(void);

/** Asks the terminal, so call it again after SIGWINCH. */
ifp_screen_size ifp_screen_fit(void);

/** `text` is printable UTF-8, with newlines and the colour codes of text reports. */
void ifp_screen_show(const char *text, const char *footer);

/** The next of those that wait on standard input, which must be a terminal. */
ifp_keystroke ifp_screen_key(void);

#endif
