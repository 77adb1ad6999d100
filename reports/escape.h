/* Text from a profile may hold any bytes. It passes through here on its way to every format. */
#ifndef REPORTS_ESCAPE_H
#define REPORTS_ESCAPE_H

#include "page.h"

#include <inferprof/printable.h>

/** One line that is safe to show, cut with an ellipsis past IFP_SHOWN_BYTES. Never NULL. */
const char *ifp_printable(ifp_page *page, const char *raw);

#define IFP_SHOWN_BYTES 4000

/** For what may be a shell line: below IFP_PASTED_BYTES it stays whole, and can be pasted. */
const char *ifp_printable_code(ifp_page *page, const char *raw);

#define IFP_PASTED_BYTES 32000

/** Appends `raw` so that it is text inside an HTML element or a quoted attribute. */
void ifp_escape_markup(ifp_text *out, const char *raw);

/** The terminal columns taken by the character at `printable`, whose length goes to *bytes. */
size_t ifp_character_width(const char *printable, size_t *bytes);
size_t ifp_display_width(const char *printable);

/** `printable`, cut with an ellipsis if it is wider than `width`. */
const char *ifp_shorten(ifp_page *page, const char *printable, size_t width);

#endif
