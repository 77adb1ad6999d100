#include <inferprof/printable.h>

#include <inferprof/checked.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Besides C0 and C1: line separators, the marks that reorder the text around them, and the two
 * codes that XML forbids. */
static bool is_control(uint32_t code)
{
    return ifp_is_control(code) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

size_t ifp_escape_character(ifp_text *out, const char *raw, const char *kept)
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
        raw += ifp_escape_character(out, raw, kept);
}

/* The length of the character at `raw`; 0 if it cannot be shown, or the text has ended. */
static size_t showable_length(const char *raw)
{
    uint32_t code;
    size_t length = ifp_utf8_decode(raw, strnlen(raw, 4), &code);
    return length > 0 && !is_control(code) ? length : 0;
}

/* Byte by byte, since a shell's \u depends on its locale. Returns the end of the run. */
static const char *put_dollar_quoted(ifp_text *out, const char *raw)
{
    ifp_text_puts(out, "'$'");
    for (; *raw && showable_length(raw) == 0; raw++)
        ifp_escape_character(out, (const char[]){*raw, '\0'}, "");
    ifp_text_puts(out, "''");
    return raw;
}

void ifp_escape_shell_line(ifp_text *out, const char *line)
{
    size_t start = out->length;
    bool quoted = false;
    for (const char *at = line; at && *at;) {
        if (quoted && showable_length(at) == 0) {
            at = put_dollar_quoted(out, at);
            continue;
        }
        if (!quoted && at[0] == '\\' && at[1] == '\'')
            ifp_text_putc(out, *at++);
        else
            quoted ^= *at == '\'';
        at += ifp_escape_character(out, at, "");
    }
    if (quoted) {
        out->length = start;
        ifp_escape_controls(out, line, "");
    }
}

void ifp_write_plain(FILE *stream, const char *text, size_t length)
{
    ifp_text shown = {0};
    for (size_t at = 0; at < length;) {
        char next[5] = ""; /* the text need not end with a NUL */
        memcpy(next, text + at, ifp_min_size(length - at, sizeof next - 1));
        if (!*next)
            ifp_text_puts(&shown, "\\x00");
        at += *next ? ifp_escape_character(&shown, next, "") : 1;
    }
    fputs(ifp_text_string(&shown), stream);
    ifp_text_release(&shown);
}

void ifp_print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    char *raw;
    va_start(arguments, format);
    int length = vasprintf(&raw, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    ifp_write_plain(stream, raw, (size_t)length);
    fputc('\n', stream);
    free(raw);
}
