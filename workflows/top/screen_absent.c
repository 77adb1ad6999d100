/* In a build without ncurses, a terminal gets what a pipe does. */
#include "screen.h"

bool ifp_screen_open(FILE *stream, bool colour)
{
    (void)stream;
    (void)colour;
    return false;
}

void ifp_screen_close(void)
{
}

ifp_screen_size ifp_screen_fit(void)
{
    return (ifp_screen_size){0};
}

void ifp_screen_show(const char *text, const char *footer)
{
    (void)text;
    (void)footer;
}

ifp_keystroke ifp_screen_key(void)
{
    return IFP_KEY_NONE;
}
