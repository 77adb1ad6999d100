/* Jinja's functions, tests and filters, and those that Transformers adds. */
#include "jinja.h"

#include <inferprof/checked.h>
#include <string.h>

#define BIT(type) (1U << JINJA_##type)

void jinja_define_functions(jinja *j, jinja_table *scope)
{
    static const char *const names[] = {"range",  "namespace", "dict",         "cycler",
                                        "joiner", "lipsum",    "strftime_now", "raise_exception"};
    for (size_t i = 0; i < IFP_COUNT(names); i++) {
        ifp_string name = jinja_text(names[i]);
        jinja_set(j, scope, name, (jinja_value){JINJA_FUNCTION, .string = name});
    }
}

static jinja_value range(jinja *j, const jinja_arguments *arguments)
{
    const jinja_value *given = jinja_positional(j, arguments, 1, 3);
    size_t count = arguments->positional.count;
    int64_t at = count > 1 ? jinja_expect(j, given[0], JINJA_INTEGER).number : 0;
    int64_t end = jinja_expect(j, given[count > 1], JINJA_INTEGER).number;
    int64_t step = count > 2 ? jinja_expect(j, given[2], JINJA_INTEGER).number : 1;
    if (step == 0)
        jinja_lack(j, "the step", jinja_text("0"));
    jinja_value numbers = jinja_new_list(j);
    for (bool wrapped = false; !wrapped && (step > 0 ? at < end : at > end);) {
        jinja_append(j, numbers.list, jinja_integer(at));
        wrapped = __builtin_add_overflow(at, step, &at);
    }
    return numbers;
}

/* Python has its own meaning for some conversions, such as %f and %z. */
static ifp_string format_now(jinja *j, ifp_string format)
{
    struct tm now = {0};
    localtime_r(&j->now, &now);
    size_t start = j->output.length;
    for (size_t at, length; (at = jinja_search(format, jinja_text("%"))) != SIZE_MAX;) {
        jinja_write(j, (ifp_string){format.bytes, at});
        format = jinja_after(format, at);
        length = ifp_min_size(format.length, format.length > 1 && format.bytes[1] == '-' ? 3 : 2);
        char conversion[4] = "", text[64];
        memcpy(conversion, format.bytes, length);
        ifp_string letter = {conversion + length - 1, 1};
        if (length < 2 || !jinja_among(letter, "a A b B d e F H I j m M p S T y Y % "))
            jinja_lack(j, "the date's format", jinja_text(conversion));
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        jinja_write(j, (ifp_string){text, strftime(text, sizeof text, conversion, &now)});
#pragma GCC diagnostic pop
        format = jinja_after(format, length);
    }
    jinja_write(j, format);
    return jinja_take(j, start);
}

jinja_value jinja_function(jinja *j, ifp_string name, const jinja_arguments *arguments)
{
    if (jinja_is(name, "range"))
        return range(j, arguments);
    if (jinja_among(name, "namespace dict ") && arguments->positional.count == 0) {
        jinja_value made = jinja_new_table(j, jinja_is(name, "dict") ? JINJA_DICT : JINJA_OBJECT);
        *made.table = arguments->named;
        return made;
    }
    if (!jinja_among(name, "strftime_now raise_exception "))
        jinja_lack(j, "this use of", name);
    ifp_string text = jinja_expect(j, *jinja_positional(j, arguments, 1, 1), JINJA_STRING).string;
    if (jinja_is(name, "strftime_now"))
        return jinja_string(format_now(j, text));
    jinja_fail(j, IFP_ERR_USAGE, "%.*s", (int)ifp_min_size(text.length, 300), text.bytes);
}

static const struct {
    const char *name;
    unsigned types;
} type_tests[] = {
    {"defined", ~BIT(UNDEFINED)},
    {"undefined", BIT(UNDEFINED)},
    {"none", BIT(NONE)},
    {"boolean", BIT(BOOLEAN)},
    {"integer", BIT(INTEGER)},
    {"number", BIT(INTEGER) | BIT(BOOLEAN)},
    {"float", 0},
    {"string", BIT(STRING)},
    {"mapping", BIT(DICT)},
    {"sequence", BIT(UNDEFINED) | BIT(STRING) | BIT(LIST) | BIT(DICT)},
    {"iterable", BIT(UNDEFINED) | BIT(STRING) | BIT(LIST) | BIT(DICT) | BIT(ITERATOR)},
};

jinja_value jinja_test(jinja *j, ifp_string name, jinja_value subject,
                       const jinja_arguments *arguments)
{
    if (jinja_among(name, "equalto eq == ne != in ")) {
        const char *sign = jinja_is(name, "in") ? "in" : jinja_among(name, "ne != ") ? "!=" : "==";
        return jinja_operate(j, jinja_text(sign), subject, *jinja_positional(j, arguments, 1, 1));
    }
    jinja_positional(j, arguments, 0, 0);
    if (subject.type == JINJA_OBJECT && jinja_is(name, "iterable")) /* only `loop` is */
        jinja_lack(j, "this use of", name);
    for (size_t i = 0; i < IFP_COUNT(type_tests); i++)
        if (jinja_is(name, type_tests[i].name))
            return jinja_boolean(type_tests[i].types >> subject.type & 1);
    if (jinja_among(name, "true false "))
        return jinja_boolean(subject.type == JINJA_BOOLEAN &&
                             subject.number == jinja_is(name, "true"));
    if (jinja_among(name, "odd even "))
        return jinja_boolean((jinja_expect(j, subject, JINJA_INTEGER).number & 1) ==
                             jinja_is(name, "odd"));
    jinja_lack(j, "the test", name);
}

jinja_value jinja_method(jinja *j, ifp_string name, jinja_value subject,
                         const jinja_arguments *arguments)
{
    if (subject.type == JINJA_STRING)
        return jinja_string_method(j, name, subject.string, arguments);
    if (subject.type != JINJA_DICT || !jinja_among(name, "get items keys values "))
        jinja_lack(j, "the method", name);
    const jinja_table *table = subject.table;
    if (jinja_is(name, "get")) {
        const jinja_value *given = jinja_positional(j, arguments, 1, 2);
        const jinja_value *found =
            jinja_find(j, table, jinja_expect(j, *given, JINJA_STRING).string);
        return found                             ? *found
               : arguments->positional.count > 1 ? given[1]
                                                 : (jinja_value){.type = JINJA_NONE};
    }
    jinja_positional(j, arguments, 0, 0);
    jinja_value view = jinja_new_list(j);
    for (size_t i = 0; i < table->names.count; i++) {
        jinja_value pair = jinja_new_list(j);
        jinja_append(j, pair.list, table->names.items[i]);
        jinja_append(j, pair.list, table->values.items[i]);
        jinja_append(j, view.list,
                     jinja_is(name, "items") ? pair : pair.list->items[jinja_is(name, "values")]);
    }
    return view;
}

/* To Jinja, a name with dots or digits is a path of several steps. */
static jinja_value attribute_of(jinja *j, jinja_value item, jinja_value name)
{
    ifp_string text = jinja_expect(j, name, JINJA_STRING).string;
    if (text.length == 0 || text.bytes[0] <= '9' || memchr(text.bytes, '.', text.length))
        jinja_lack(j, "the attribute", text);
    return jinja_member(j, item, name, false);
}

/* select, reject, selectattr and rejectattr. */
static jinja_value select_items(jinja *j, ifp_string name, jinja_value subject,
                                const jinja_arguments *arguments)
{
    size_t by_attribute = jinja_among(name, "selectattr rejectattr ");
    jinja_positional(j, arguments, by_attribute, by_attribute + 2);
    jinja_list given = arguments->positional;
    jinja_list items = jinja_truth(subject) ? jinja_items(j, subject) : (jinja_list){0};
    jinja_value kept = jinja_new_list(j);
    for (size_t i = 0; i < items.count; i++) {
        jinja_spend(j, items.items[i].string.length + 32);
        jinja_value mark =
            by_attribute ? attribute_of(j, items.items[i], given.items[0]) : items.items[i];
        if (given.count > by_attribute) {
            jinja_arguments rest = {.positional = {.items = given.items + by_attribute + 1,
                                                   .count = given.count - by_attribute - 1}};
            mark = jinja_test(j, jinja_expect(j, given.items[by_attribute], JINJA_STRING).string,
                              mark, &rest);
        }
        if (jinja_truth(mark) == (name.bytes[0] == 's'))
            jinja_append(j, kept.list, items.items[i]);
    }
    kept.type = JINJA_ITERATOR;
    return kept;
}

static jinja_value map_attribute(jinja *j, jinja_value subject, const jinja_arguments *arguments)
{
    const jinja_value *name = jinja_find(j, &arguments->named, jinja_text("attribute"));
    if (!name || arguments->positional.count + arguments->named.names.count != 1)
        jinja_lack(j, "this use of", jinja_text("map"));
    jinja_list items = jinja_truth(subject) ? jinja_items(j, subject) : (jinja_list){0};
    jinja_value mapped = jinja_new_list(j);
    for (size_t i = 0; i < items.count; i++)
        jinja_append(j, mapped.list, attribute_of(j, items.items[i], *name));
    mapped.type = JINJA_ITERATOR;
    return mapped;
}

static jinja_value filter_without_arguments(jinja *j, ifp_string name, jinja_value subject)
{
    if (jinja_among(name, "length count "))
        return jinja_integer(jinja_length(j, subject));
    if (jinja_is(name, "string"))
        return jinja_string(jinja_spell(j, subject));
    if (jinja_is(name, "items")) {
        jinja_value pairs = subject.type == JINJA_UNDEFINED
                                ? jinja_new_list(j)
                                : jinja_method(j, name, subject, &(jinja_arguments){0});
        pairs.type = JINJA_ITERATOR;
        return pairs;
    }
    if (jinja_is(name, "int"))
        return subject.type == JINJA_STRING ? jinja_read_integer(j, subject.string)
                                            : jinja_expect(j, subject, JINJA_INTEGER);
    jinja_value all = jinja_new_list(j);
    *all.list = jinja_items(j, subject);
    return jinja_is(name, "list")
               ? all
               : jinja_member(j, all, jinja_integer(jinja_is(name, "first") ? 0 : -1), false);
}

jinja_value jinja_filter(jinja *j, ifp_string name, jinja_value subject,
                         const jinja_arguments *arguments)
{
    if (jinja_among(name, "length count string items int list first last ")) {
        jinja_positional(j, arguments, 0, 0);
        return filter_without_arguments(j, name, subject);
    }
    if (jinja_among(name, "trim upper lower capitalize title replace "))
        return jinja_string_method(j, jinja_is(name, "trim") ? jinja_text("strip") : name,
                                   jinja_spell(j, subject), arguments);
    if (jinja_among(name, "select reject selectattr rejectattr "))
        return select_items(j, name, subject, arguments);
    if (jinja_is(name, "map"))
        return map_attribute(j, subject, arguments);
    if (jinja_is(name, "join")) {
        const jinja_value *gap = jinja_positional(j, arguments, 0, 1);
        return jinja_string(jinja_join(j, gap ? jinja_spell(j, *gap) : jinja_text(""), subject));
    }
    if (jinja_among(name, "default d ")) {
        const jinja_value *given = jinja_positional(j, arguments, 0, 2);
        bool if_false = arguments->positional.count > 1 && jinja_truth(given[1]);
        if (if_false ? jinja_truth(subject) : subject.type != JINJA_UNDEFINED)
            return subject;
        return given ? *given : jinja_string(jinja_text(""));
    }
    jinja_lack(j, "the filter", name);
}
