/* Python's strings, on UTF-8. */
#include "jinja.h"

#include <string.h>

ifp_string jinja_text(const char *text)
{
    return (ifp_string){text, strlen(text)};
}

bool jinja_same(ifp_string a, ifp_string b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

bool jinja_is(ifp_string name, const char *text)
{
    return jinja_same(name, jinja_text(text));
}

bool jinja_among(ifp_string name, const char *words)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1)
        if (jinja_same(name, (ifp_string){words, (size_t)(end - words)}))
            return true;
    return false;
}

ifp_string jinja_after(ifp_string text, size_t bytes)
{
    return (ifp_string){text.bytes + bytes, text.length - bytes};
}

size_t jinja_search(ifp_string text, ifp_string part)
{
    const char *found = memmem(text.bytes, text.length, part.bytes, part.length);
    return found ? (size_t)(found - text.bytes) : SIZE_MAX;
}

/* The length of the first character if it is to be stripped, or else 0. */
static size_t stripped_length(jinja *j, ifp_string text, const ifp_string *characters)
{
    uint32_t c = 0;
    size_t length = text.length > 0 ? ifp_utf8_decode(text.bytes, text.length, &c) : 0;
    if (characters) {
        jinja_spend(j, characters->length);
        return jinja_search(*characters, (ifp_string){text.bytes, length}) != SIZE_MAX ? length : 0;
    }
    bool is_space = (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || c == 0x85 || c == 0xa0 ||
                    c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 ||
                    c == 0x202f || c == 0x205f || c == 0x3000;
    return is_space ? length : 0;
}

ifp_string jinja_strip_left(jinja *j, ifp_string text, const ifp_string *characters)
{
    for (size_t length; (length = stripped_length(j, text, characters)) > 0;)
        text = jinja_after(text, length);
    return text;
}

ifp_string jinja_strip_right(jinja *j, ifp_string text, const ifp_string *characters)
{
    while (text.length > 0) {
        size_t last = text.length - 1;
        while (last > 0 && (text.bytes[last] & 0xc0) == 0x80)
            last--;
        if (stripped_length(j, jinja_after(text, last), characters) != text.length - last)
            break;
        text.length = last;
    }
    return text;
}

static ifp_string strip(jinja *j, ifp_string name, ifp_string text,
                        const jinja_arguments *arguments)
{
    const jinja_value *given = jinja_positional(j, arguments, 0, 1);
    ifp_string set = given ? jinja_expect(j, *given, JINJA_STRING).string : text;
    if (!jinja_is(name, "rstrip"))
        text = jinja_strip_left(j, text, given ? &set : NULL);
    return jinja_is(name, "lstrip") ? text : jinja_strip_right(j, text, given ? &set : NULL);
}

/* Changes ASCII only, and so refuses all else. Python and Jinja differ on a title's words. */
static ifp_string change_case(jinja *j, ifp_string name, ifp_string text)
{
    char *changed = jinja_alloc(j, text.length, 1);
    for (size_t i = 0; i < text.length; i++) {
        char lower = (char)(text.bytes[i] | 0x20);
        bool is_letter = lower >= 'a' && lower <= 'z';
        if (text.bytes[i] & 0x80 || (!is_letter && jinja_is(name, "title")))
            jinja_lack(j, "for this text,", name);
        bool is_upper = jinja_is(name, "upper") || (i == 0 && !jinja_is(name, "lower"));
        changed[i] = (char)(!is_letter ? text.bytes[i] : is_upper ? lower - 0x20 : lower);
    }
    return (ifp_string){changed, text.length};
}

/* `most` may be NULL. */
static jinja_value split(jinja *j, ifp_string text, jinja_value separator, const jinja_value *most)
{
    ifp_string gap = jinja_expect(j, separator, JINJA_STRING).string;
    uint64_t cuts = most ? (uint64_t)jinja_expect(j, *most, JINJA_INTEGER).number : UINT64_MAX;
    if (gap.length == 0)
        jinja_lack(j, "the separator", gap);
    jinja_value parts = jinja_new_list(j);
    for (size_t at; cuts-- > 0 && (at = jinja_search(text, gap)) != SIZE_MAX;) {
        jinja_append(j, parts.list, jinja_string((ifp_string){text.bytes, at}));
        text = jinja_after(text, at + gap.length);
    }
    jinja_append(j, parts.list, jinja_string(text));
    return parts;
}

ifp_string jinja_join(jinja *j, ifp_string gap, jinja_value parts)
{
    jinja_list items = jinja_items(j, parts);
    size_t start = j->output.length;
    for (size_t i = 0; i < items.count; i++) {
        jinja_write(j, (ifp_string){gap.bytes, i > 0 ? gap.length : 0});
        jinja_write(j, jinja_spell(j, items.items[i]));
    }
    return jinja_take(j, start);
}

jinja_value jinja_string_method(jinja *j, ifp_string name, ifp_string text,
                                const jinja_arguments *arguments)
{
    size_t count = arguments->positional.count;
    if (jinja_among(name, "strip lstrip rstrip "))
        return jinja_string(strip(j, name, text, arguments));
    if (jinja_among(name, "upper lower capitalize title ")) {
        jinja_positional(j, arguments, 0, 0);
        return jinja_string(change_case(j, name, text));
    }
    if (jinja_among(name, "startswith endswith ")) {
        ifp_string part =
            jinja_expect(j, *jinja_positional(j, arguments, 1, 1), JINJA_STRING).string;
        if (part.length > text.length)
            return jinja_boolean(false);
        size_t at = jinja_is(name, "endswith") ? text.length - part.length : 0;
        return jinja_boolean(memcmp(text.bytes + at, part.bytes, part.length) == 0);
    }
    if (jinja_is(name, "split")) {
        const jinja_value *given = jinja_positional(j, arguments, 1, 2);
        return split(j, text, given[0], count > 1 ? &given[1] : NULL);
    }
    if (jinja_is(name, "replace")) {
        const jinja_value *given = jinja_positional(j, arguments, 2, 3);
        jinja_value parts = split(j, text, given[0], count > 2 ? &given[2] : NULL);
        return jinja_string(jinja_join(j, jinja_expect(j, given[1], JINJA_STRING).string, parts));
    }
    if (jinja_is(name, "join"))
        return jinja_string(jinja_join(j, text, *jinja_positional(j, arguments, 1, 1)));
    jinja_lack(j, "the method", name);
}
