/* Making values, and converting them. */
#include "jinja.h"
#include "spelling.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const type_names[] = {
    [JINJA_UNDEFINED] = "an undefined value",
    [JINJA_NONE] = "none",
    [JINJA_BOOLEAN] = "a boolean",
    [JINJA_INTEGER] = "an integer",
    [JINJA_STRING] = "a string",
    [JINJA_LIST] = "a list",
    [JINJA_ITERATOR] = "an iterator",
    [JINJA_DICT] = "a dict",
    [JINJA_OBJECT] = "a namespace",
    [JINJA_FUNCTION] = "a function",
};

jinja_value jinja_boolean(bool truth)
{
    return (jinja_value){JINJA_BOOLEAN, .number = truth};
}

jinja_value jinja_integer(int64_t number)
{
    return (jinja_value){JINJA_INTEGER, .number = number};
}

jinja_value jinja_string(ifp_string text)
{
    return (jinja_value){JINJA_STRING, .string = text};
}

jinja_value jinja_new_list(jinja *j)
{
    return (jinja_value){JINJA_LIST, .list = jinja_alloc(j, 1, sizeof(jinja_list))};
}

jinja_value jinja_new_table(jinja *j, jinja_type type)
{
    return (jinja_value){type, .table = jinja_alloc(j, 1, sizeof(jinja_table))};
}

void jinja_append(jinja *j, jinja_list *list, jinja_value item)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 2;
        jinja_value *items = jinja_alloc(j, list->capacity, sizeof item);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

static jinja_value *find_own(jinja *j, const jinja_table *table, ifp_string name)
{
    jinja_spend(j, (table->names.count + 1) * (name.length + 1));
    for (size_t i = 0; i < table->names.count; i++)
        if (jinja_same(table->names.items[i].string, name))
            return &table->values.items[i];
    return NULL;
}

void jinja_set(jinja *j, jinja_table *table, ifp_string name, jinja_value value)
{
    jinja_value *place = find_own(j, table, name);
    if (place) {
        *place = value;
    } else {
        jinja_append(j, &table->names, jinja_string(name));
        jinja_append(j, &table->values, value);
    }
}

jinja_value *jinja_find(jinja *j, const jinja_table *table, ifp_string name)
{
    jinja_value *found = NULL;
    for (; table && !found; table = table->outer)
        found = find_own(j, table, name);
    return found;
}

jinja_value jinja_expect(jinja *j, jinja_value value, jinja_type type)
{
    if (value.type != type)
        jinja_fail(j, IFP_ERR_UNSUPPORTED, "%s stands where %s is needed", type_names[value.type],
                   type_names[type]);
    return value;
}

const jinja_value *jinja_positional(jinja *j, const jinja_arguments *arguments, size_t least,
                                    size_t most)
{
    size_t count = arguments->positional.count;
    if (count < least || count > most || arguments->named.names.count > 0)
        jinja_fail(j, IFP_ERR_UNSUPPORTED, "a call's arguments are not supported");
    return count > 0 ? arguments->positional.items : NULL;
}

bool jinja_truth(jinja_value value)
{
    switch (value.type) {
    case JINJA_STRING:
        return value.string.length > 0;
    case JINJA_LIST:
        return value.list->count > 0;
    case JINJA_DICT:
        return value.table->names.count > 0;
    case JINJA_ITERATOR:
    case JINJA_OBJECT:
    case JINJA_FUNCTION:
        return true;
    default:
        return value.number != 0;
    }
}

ifp_string jinja_spell(jinja *j, jinja_value value)
{
    switch (value.type) {
    case JINJA_UNDEFINED:
        return jinja_text("");
    case JINJA_NONE:
        return jinja_text("None");
    case JINJA_BOOLEAN:
        return jinja_text(value.number ? "True" : "False");
    case JINJA_INTEGER: {
        char *digits = jinja_alloc(j, 24, 1);
        snprintf(digits, 24, "%" PRId64, value.number);
        return jinja_text(digits);
    }
    default:
        return jinja_expect(j, value, JINJA_STRING).string;
    }
}

jinja_value jinja_read_integer(jinja *j, ifp_string digits)
{
    int64_t number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (digits.bytes[i] < '0' || digits.bytes[i] > '9' || i == 18)
            jinja_lack(j, "the number", digits);
        number = 10 * number + (digits.bytes[i] - '0');
    }
    return jinja_integer(number);
}

int64_t jinja_length(jinja *j, jinja_value value)
{
    if (value.type != JINJA_STRING)
        return (int64_t)jinja_items(j, value).count;
    int64_t count = 0;
    for (ifp_string rest = value.string; rest.length > 0; count++)
        rest = jinja_after(rest, ifp_character_length(rest.bytes, rest.length));
    return count;
}

jinja_list jinja_items(jinja *j, jinja_value value)
{
    jinja_list items = {0};
    switch (value.type) {
    case JINJA_UNDEFINED:
        return items;
    case JINJA_STRING:
        for (ifp_string rest = value.string; rest.length > 0;) {
            size_t length = ifp_character_length(rest.bytes, rest.length);
            jinja_append(j, &items, jinja_string((ifp_string){rest.bytes, length}));
            rest = jinja_after(rest, length);
        }
        return items;
    case JINJA_ITERATOR:
        if (value.list->is_walked)
            jinja_fail(j, IFP_ERR_UNSUPPORTED, "an iterator is used twice");
        value.list->is_walked = true;
        return *value.list;
    case JINJA_DICT:
        return value.table->names;
    default:
        return *jinja_expect(j, value, JINJA_LIST).list;
    }
}
