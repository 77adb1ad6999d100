#include "lists.h"

#include <stdlib.h>
#include <string.h>

/* Moves *text past a number, which is small enough that a product of two cannot wrap. */
static bool take_number(const char **text, int64_t *number)
{
    char *end;
    *number = strtoll(*text, &end, 10);
    bool found = end != *text && *number >= -INT32_MAX && *number <= INT32_MAX;
    *text = end + strspn(end, " ");
    return found;
}

static bool take_item(const char **text, int64_t min, int64_t max, ifp_int_list *list)
{
    int64_t first, last, step = 1;
    char operation = '+';
    if (!take_number(text, &first))
        return false;
    last = first;
    if (**text == '-') {
        ++*text;
        if (!take_number(text, &last))
            return false;
        if (**text == '+' || **text == '*') {
            operation = *(*text)++;
            if (!take_number(text, &step))
                return false;
        }
    }
    if (first < min || last > max || last < first)
        return false;
    for (int64_t value = first, next; value <= last; value = next) {
        next = operation == '+' ? value + step : value * step;
        if (next <= value || list->count == IFP_MAX_LIST)
            return false;
        list->values[list->count++] = value;
    }
    return true;
}

bool cli_parse_list(const char *text, int64_t min, int64_t max, ifp_int_list *list)
{
    while (take_item(&text, min, max, list)) {
        if (*text == '\0')
            return true;
        if (*text++ != ',')
            break;
    }
    return false;
}

static bool has_item(const char *list, const char *item, size_t length)
{
    for (size_t own; *list; list += own + (list[own] == ',')) {
        own = strcspn(list, ",");
        if (own == length && memcmp(list, item, length) == 0)
            return true;
    }
    return false;
}

bool cli_list_within(const char *items, const char *allowed)
{
    for (size_t length;; items += length + 1) {
        length = strcspn(items, ",");
        if (!has_item(allowed, items, length))
            return false;
        if (items[length] == '\0')
            return true;
    }
}
