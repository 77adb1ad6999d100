#include <inferprof/text.h>

#include <inferprof/checked.h>
#include <inferprof/memory.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for `extra` more bytes and the NUL. */
static bool text_reserve(ifp_text *text, size_t extra)
{
    size_t needed;
    if (!text->failed && (!ifp_checked_add(text->length + 1, extra, &needed) ||
                          !ifp_array_reserve(&text->data, &text->capacity, needed, 1)))
        text->failed = true;
    return !text->failed;
}

void ifp_text_append(ifp_text *text, const void *bytes, size_t length)
{
    if (!text_reserve(text, length))
        return;
    if (length > 0)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void ifp_text_puts(ifp_text *text, const char *string)
{
    ifp_text_append(text, string, strlen(string));
}

void ifp_text_putc(ifp_text *text, char byte)
{
    ifp_text_append(text, &byte, 1);
}

void ifp_text_printf(ifp_text *text, const char *format, ...)
{
    va_list arguments;
    char *formatted;
    va_start(arguments, format);
    int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->failed = true;
        return;
    }
    ifp_text_append(text, formatted, (size_t)length);
    free(formatted);
}

void ifp_text_shell_word(ifp_text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+.,/:@%=";
    /* zsh expands a leading '='. */
    if (word[0] != '\0' && word[0] != '=' && word[strspn(word, plain)] == '\0') {
        ifp_text_puts(text, word);
        return;
    }
    ifp_text_putc(text, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            ifp_text_puts(text, "'\\''");
        else
            ifp_text_putc(text, *word);
    }
    ifp_text_putc(text, '\'');
}

void ifp_text_shell_line(ifp_text *text, const char *const *words)
{
    for (size_t i = 0; words[i]; i++) {
        if (i > 0)
            ifp_text_putc(text, ' ');
        ifp_text_shell_word(text, words[i]);
    }
}

void ifp_text_clear(ifp_text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void ifp_text_release(ifp_text *text)
{
    free(text->data);
    *text = (ifp_text){0};
}

size_t ifp_utf8_decode(const char *bytes, size_t available, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (available == 0)
        return 0;
    uint32_t value = (unsigned char)bytes[0];
    if (value < 0x80) {
        *code_point = value;
        return 1;
    }
    size_t length = value >= 0xf0 ? 4 : value >= 0xe0 ? 3 : 2;
    if (value < 0xc0 || value > 0xf4 || length > available)
        return 0;
    value &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((unsigned char)bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

size_t ifp_utf8_encode(uint32_t code_point, char bytes[4])
{
    static const uint32_t lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code_point & 0x3f));
        code_point >>= 6;
    }
    bytes[0] = (char)(lead[length] | code_point);
    return length;
}

ifp_short_text ifp_format_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < IFP_COUNT(units); unit++)
        bytes /= 1000;
    ifp_short_text result;
    snprintf(result.text, sizeof result.text, "%.3g %s", bytes, units[unit]);
    return result;
}

ifp_short_text ifp_format_message_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    bool half = false;
    for (; !half && bytes >= 1024 && bytes % 512 == 0 && unit + 1 < IFP_COUNT(units); unit++) {
        half = bytes % 1024 != 0;
        bytes /= 1024;
    }
    ifp_short_text result;
    snprintf(result.text, sizeof result.text, "%lld%s %s", (long long)bytes, half ? ".5" : "",
             units[unit]);
    return result;
}
