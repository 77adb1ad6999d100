#include "escape.h"

#include <string.h>
#include <wchar.h>

/* Besides C0 and C1: line separators, the marks that reorder the text around them, and the two
 * codes that XML forbids. */
static bool is_control(uint32_t code)
{
    return ifp_is_control(code) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Returns the bytes consumed. */
static size_t put_character(ifp_text *out, const char *raw, const char *kept)
{
    static const char named[] = "\n\r\t";
    uint32_t code;
    size_t length = ifp_utf8_decode(raw, strnlen(raw, 4), &code);
    if (length > 0 && (!is_control(code) || (length == 1 && strchr(kept, *raw)))) {
        ifp_text_append(out, raw, length);
        return length;
    }
    if (length > 1) {
        ifp_text_printf(out, "\\u%04x", code);
        return length;
    }
    const char *name = strchr(named, *raw);
    if (name)
        ifp_text_printf(out, "\\%c", "nrt"[name - named]);
    else
        ifp_text_printf(out, "\\x%02x", (unsigned char)*raw);
    return 1;
}

void ifp_escape_controls(ifp_text *out, const char *raw, const char *kept)
{
    while (raw && *raw)
        raw += put_character(out, raw, kept);
}

const char *ifp_printable(ifp_page *page, const char *raw)
{
    if (!raw)
        return "";
    ifp_text text = {0};
    while (*raw && text.length < IFP_SHOWN_BYTES)
        raw += put_character(&text, raw, "");
    if (*raw)
        ifp_text_puts(&text, "…");
    return ifp_page_keep(page, &text);
}

void ifp_escape_markup(ifp_text *out, const char *raw)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    while (raw && *raw) {
        const char *found = strchr(special, *raw);
        if (found)
            ifp_text_puts(out, entities[found - special]);
        raw += found ? 1 : put_character(out, raw, "");
    }
}

size_t ifp_character_width(const char *printable, size_t *bytes)
{
    uint32_t code = '?';
    size_t length = ifp_utf8_decode(printable, strnlen(printable, 4), &code);
    *bytes = length > 0 ? length : 1;
    int width = wcwidth((wchar_t)code);
    return width < 0 ? 1 : (size_t)width;
}

size_t ifp_display_width(const char *printable)
{
    size_t width = 0;
    for (size_t bytes; *printable; printable += bytes)
        width += ifp_character_width(printable, &bytes);
    return width;
}

const char *ifp_shorten(ifp_page *page, const char *printable, size_t width)
{
    if (ifp_display_width(printable) <= width)
        return printable;
    size_t length = 0;
    for (size_t used = 0, bytes;; length += bytes) {
        used += ifp_character_width(printable + length, &bytes);
        if (used >= width)
            break;
    }
    return ifp_page_printf(page, "%.*s…", (int)length, printable);
}
