/* Arithmetic, comparisons and subscripts, as in Python. */
#include "jinja.h"
#include "spelling.h"

#include <string.h>

/* Where a key is missing, Jinja finds the attributes of Python's own types. */
#define DICT_ATTRIBUTES "clear copy fromkeys get items keys pop popitem setdefault update values "
#define SEQUENCE_ATTRIBUTES                                                                        \
    "append capitalize casefold center clear copy count encode endswith expandtabs extend find "   \
    "format index insert join ljust lower lstrip partition pop remove replace reverse rfind "      \
    "rindex "                                                                                      \
    "rjust rpartition rsplit rstrip sort split splitlines startswith strip swapcase title "        \
    "translate upper zfill "

static bool is_number(jinja_value value)
{
    return value.type == JINJA_INTEGER || value.type == JINJA_BOOLEAN;
}

static int64_t number_of(jinja *j, jinja_value value)
{
    return is_number(value) ? value.number : jinja_expect(j, value, JINJA_INTEGER).number;
}

static bool equal(jinja *j, jinja_value a, jinja_value b)
{
    if (is_number(a) && is_number(b))
        return a.number == b.number;
    if (a.type != b.type)
        return false;
    jinja_enter(j);
    bool same;
    if (a.type == JINJA_STRING || (a.type == JINJA_FUNCTION && !a.macro && !b.macro)) {
        jinja_spend(j, a.string.length);
        same = jinja_same(a.string, b.string);
    } else if (a.type == JINJA_LIST) {
        same = a.list->count == b.list->count;
        for (size_t i = 0; same && i < a.list->count; i++)
            same = equal(j, a.list->items[i], b.list->items[i]);
    } else if (a.type == JINJA_DICT) {
        same = a.table->names.count == b.table->names.count;
        for (size_t i = 0; same && i < a.table->names.count; i++) {
            const jinja_value *other = jinja_find(j, b.table, a.table->names.items[i].string);
            same = other && equal(j, a.table->values.items[i], *other);
        }
    } else {
        same = a.list == b.list && a.table == b.table && a.macro == b.macro;
    }
    j->depth--;
    return same;
}

static bool contains(jinja *j, jinja_value whole, jinja_value part)
{
    if (whole.type == JINJA_STRING)
        return jinja_search(whole.string, jinja_expect(j, part, JINJA_STRING).string) != SIZE_MAX;
    jinja_list items = jinja_items(j, whole);
    for (size_t i = 0; i < items.count; i++)
        if (equal(j, items.items[i], part))
            return true;
    return false;
}

static jinja_value concatenate(jinja *j, ifp_string left, ifp_string right)
{
    char *bytes = jinja_alloc(j, left.length + right.length, 1);
    memcpy(bytes, left.bytes, left.length);
    memcpy(bytes + left.length, right.bytes, right.length);
    return jinja_string((ifp_string){bytes, left.length + right.length});
}

static jinja_value calculate(jinja *j, ifp_string sign, int64_t a, int64_t b)
{
    if (jinja_among(sign, "< <= > >= "))
        return jinja_boolean(a == b ? sign.length == 2 : (a < b) == (sign.bytes[0] == '<'));
    int64_t result;
    if ((jinja_is(sign, "+") && !__builtin_add_overflow(a, b, &result)) ||
        (jinja_is(sign, "-") && !__builtin_sub_overflow(a, b, &result)) ||
        (jinja_is(sign, "*") && !__builtin_mul_overflow(a, b, &result)))
        return jinja_integer(result);
    /* Python rounds down. */
    if (jinja_is(sign, "//") && b > 0)
        return jinja_integer(a / b - (a % b < 0));
    if (jinja_is(sign, "%") && b > 0)
        return jinja_integer(a % b + (a % b < 0 ? b : 0));
    jinja_lack(j, "for these numbers,", sign);
}

jinja_value jinja_operate(jinja *j, ifp_string sign, jinja_value left, jinja_value right)
{
    if (jinja_among(sign, "== != "))
        return jinja_boolean(equal(j, left, right) == jinja_is(sign, "=="));
    if (jinja_is(sign, "in"))
        return jinja_boolean(contains(j, right, left));
    if (jinja_is(sign, "~"))
        return concatenate(j, jinja_spell(j, left), jinja_spell(j, right));
    if (jinja_is(sign, "+") && left.type == JINJA_STRING)
        return concatenate(j, left.string, jinja_expect(j, right, JINJA_STRING).string);
    if (jinja_is(sign, "+") && left.type == JINJA_LIST) {
        const jinja_list *parts[] = {left.list, jinja_expect(j, right, JINJA_LIST).list};
        jinja_value sum = jinja_new_list(j);
        for (size_t part = 0; part < IFP_COUNT(parts); part++)
            for (size_t i = 0; i < parts[part]->count; i++)
                jinja_append(j, sum.list, parts[part]->items[i]);
        return sum;
    }
    return calculate(j, sign, number_of(j, left), number_of(j, right));
}

static jinja_value named_member(jinja *j, jinja_value value, ifp_string name, bool is_attribute)
{
    bool has_table = value.type == JINJA_DICT || value.type == JINJA_OBJECT;
    const jinja_value *found = has_table ? jinja_find(j, value.table, name) : NULL;
    bool is_pythons = false;
    if (value.type == JINJA_DICT)
        is_pythons = (is_attribute || !found) && jinja_among(name, DICT_ATTRIBUTES);
    else if (value.type == JINJA_STRING || value.type == JINJA_LIST)
        is_pythons = jinja_among(name, SEQUENCE_ATTRIBUTES);
    else if (value.type != JINJA_OBJECT)
        is_pythons = value.type != JINJA_NONE;
    if (is_pythons || (name.length > 0 && name.bytes[0] == '_' && (is_attribute || !found)))
        jinja_lack(j, "the attribute", name);
    return found ? *found : (jinja_value){.type = JINJA_UNDEFINED};
}

static ifp_string after_characters(ifp_string text, int64_t count)
{
    for (; count > 0; count--)
        text = jinja_after(text, ifp_character_length(text.bytes, text.length));
    return text;
}

static jinja_value substring(ifp_string text, int64_t start, int64_t end)
{
    text = after_characters(text, start);
    text.length -= after_characters(text, end - start).length;
    return jinja_string(text);
}

jinja_value jinja_member(jinja *j, jinja_value value, jinja_value key, bool is_attribute)
{
    if (value.type == JINJA_UNDEFINED)
        jinja_expect(j, value, JINJA_DICT);
    if (key.type == JINJA_STRING)
        return named_member(j, value, key.string, is_attribute);
    int64_t index = number_of(j, key);
    if (value.type != JINJA_STRING && value.type != JINJA_LIST)
        return (jinja_value){.type = JINJA_UNDEFINED};
    int64_t count = jinja_length(j, value);
    index += index < 0 ? count : 0;
    if (index < 0 || index >= count)
        return (jinja_value){.type = JINJA_UNDEFINED};
    return value.type == JINJA_LIST ? value.list->items[index]
                                    : substring(value.string, index, index + 1);
}

static int64_t slice_bound(jinja *j, jinja_value given, int64_t count, int64_t step, bool is_end)
{
    int64_t lowest = step > 0 ? 0 : -1, highest = lowest + count;
    if (given.type == JINJA_NONE)
        return is_end == (step > 0) ? highest : lowest;
    int64_t at = number_of(j, given);
    at += at < 0 ? count : 0;
    return at < lowest ? lowest : at > highest ? highest : at;
}

jinja_value jinja_slice(jinja *j, jinja_value value, const jinja_value bounds[3])
{
    bool is_string = value.type == JINJA_STRING;
    int64_t count = jinja_length(j, is_string ? value : jinja_expect(j, value, JINJA_LIST));
    int64_t step = bounds[2].type == JINJA_NONE ? 1 : number_of(j, bounds[2]);
    if (step == 0 || step > INT32_MAX || step < -INT32_MAX)
        jinja_lack(j, "the step", jinja_spell(j, bounds[2]));
    int64_t at = slice_bound(j, bounds[0], count, step, false);
    int64_t end = slice_bound(j, bounds[1], count, step, true);
    if (is_string && step == 1) /* it may be a long prompt, which a list would multiply */
        return substring(value.string, at, end);
    jinja_list items = jinja_items(j, value);
    jinja_value part = jinja_new_list(j);
    for (; step > 0 ? at < end : at > end; at += step)
        jinja_append(j, part.list, items.items[at]);
    return is_string ? jinja_string(jinja_join(j, jinja_text(""), part)) : part;
}
