#include "vary.h"

#include <ctype.h>
#include <inferprof/marks.h>
#include <inferprof/redact.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BLANKS " \t\r\n"
#define SHOWN_BYTES 60 /* of a name or a value in a message */

/* The length of the mark, or 0. ${NAME} is a shell's variable. */
static size_t mark_at(const char *word, const char *at, const char *name)
{
    size_t length = strlen(name);
    bool found = at[0] == '{' && strncmp(at + 1, name, length) == 0 && at[length + 1] == '}';
    return found && (at == word || at[-1] != '$') ? length + 2 : 0;
}

static bool has_mark(const char *const *command, const char *name)
{
    for (; *command; command++)
        for (const char *at = *command; *at; at++)
            if (mark_at(*command, at, name))
                return true;
    return false;
}

static ifp_status check_name(const char *name, const char *const *command,
                             const ifp_varied_lists *lists, ifp_error *err)
{
    for (int i = 0; i < lists->count; i++)
        if (strcmp(lists->items[i].name, name) == 0)
            return ifp_fail(err, IFP_ERR_USAGE,
                            "--vary %.*s is given twice; put its values in one list", SHOWN_BYTES,
                            name);
    if (ifp_is_placement_mark(name))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--vary: tune chooses {%s} itself; for a list of your own, use another "
                        "name with --only baseline",
                        name);
    if (!has_mark(command, name))
        return ifp_fail(err, IFP_ERR_USAGE, "--vary: the command has no {%.*s}", SHOWN_BYTES, name);
    return IFP_OK;
}

/* Leaves *at on the comma or the NUL that ends the value. */
static const char *read_value(const char **at, ifp_arena *memory)
{
    ifp_text value = {0};
    const char *next = *at + strspn(*at, BLANKS);
    for (; *next && *next != ','; next++) {
        next += next[0] == '\\' && next[1] == ',';
        ifp_text_putc(&value, *next);
    }
    *at = next;
    while (value.length > 0 && strchr(BLANKS, value.data[value.length - 1]))
        value.data[--value.length] = '\0';
    return ifp_arena_keep(memory, &value);
}

/* `at` is on the equals sign. */
static ifp_status read_values(const char *at, ifp_arena *memory, ifp_varied *list, ifp_error *err)
{
    while (*at++) {
        const char *value = read_value(&at, memory);
        if (memory->failed)
            return ifp_fail_memory(err);
        if (list->count == TUNE_MAX_VALUES)
            return ifp_fail(err, IFP_ERR_USAGE, "--vary %.*s has more than %d values", SHOWN_BYTES,
                            list->name, TUNE_MAX_VALUES);
        for (int i = 0; i < list->count; i++)
            if (strcmp(list->values[i], value) == 0)
                return ifp_fail(err, IFP_ERR_USAGE, "--vary %.*s has the value '%.*s' twice",
                                SHOWN_BYTES, list->name, SHOWN_BYTES, value);
        list->values[list->count++] = value;
    }
    if (list->count < 2)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--vary %.*s needs two values or more, in one word with commas between",
                        SHOWN_BYTES, list->name);
    return IFP_OK;
}

ifp_status ifp_vary_parse(const char *text, const char *const *command, ifp_arena *memory,
                          ifp_varied_lists *lists, ifp_error *err)
{
    size_t length = strspn(text, LETTERS "0123456789_-");
    if (!isalpha((unsigned char)text[0]) || text[length] != '=')
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--vary takes NAME=A,B,C, where NAME starts with a letter, and has only "
                        "letters, digits, _ and -");
    ifp_varied list = {.name = ifp_arena_strndup(memory, text, length)};
    if (!list.name)
        return ifp_fail_memory(err);
    if (lists->count == IFP_MAX_VARIED)
        return ifp_fail(err, IFP_ERR_USAGE, "--vary may be given %d times", IFP_MAX_VARIED);
    IFP_TRY(check_name(list.name, command, lists, err));
    IFP_TRY(read_values(text + length, memory, &list, err));
    lists->items[lists->count++] = list;
    return IFP_OK;
}

static const char *replace_in_word(const ifp_varied_lists *lists, const char *const *values,
                                   const char *word, ifp_arena *memory)
{
    ifp_text text = {0};
    for (const char *at = word; *at;) {
        size_t length = 0;
        for (int i = 0; i < lists->count && length == 0; i++)
            if ((length = mark_at(word, at, lists->items[i].name)))
                ifp_text_puts(&text, values[i]);
        if (length == 0)
            ifp_text_putc(&text, *at++);
        at += length;
    }
    return ifp_arena_keep(memory, &text);
}

const char *const *ifp_vary_command(const ifp_varied_lists *lists, const char *const *values,
                                    const char *const *command, ifp_arena *memory)
{
    size_t count = 0;
    while (command[count])
        count++;
    const char **words = ifp_arena_alloc(memory, count + 1, sizeof *words);
    for (size_t i = 0, kept = 0; words && i < count; i++) {
        const char *word = replace_in_word(lists, values, command[i], memory);
        if (word[0] || !command[i][0])
            words[kept++] = word;
    }
    return memory->failed ? NULL : words;
}

static size_t count_in_redacted(const char *const *command, const char *text, ifp_arena *memory)
{
    size_t count = 0;
    const char *const *word = command ? ifp_redact_words(command, memory) : NULL;
    for (; word && *word; word++)
        for (const char *at = *word; (at = strstr(at, text)); at++)
            count++;
    return count;
}

/* What is harmless depends on the words around it. So the value is set against a filler that is
 * nowhere harmless, and counts as kept if it then shows more often. */
bool ifp_vary_is_kept(const ifp_varied_lists *lists, const char *const *values, int index,
                      const char *const *command)
{
    const char *value = values[index], *others[IFP_MAX_VARIED];
    if (!value[0])
        return true;
    ifp_arena memory = {0};
    char *filler = ifp_arena_strdup(&memory, value);
    if (!filler)
        return false;
    memcpy(others, values, (size_t)lists->count * sizeof *others);
    others[index] = memset(filler, '\1', strlen(value));
    size_t with =
        count_in_redacted(ifp_vary_command(lists, values, command, &memory), value, &memory);
    size_t without =
        count_in_redacted(ifp_vary_command(lists, others, command, &memory), value, &memory);
    const char *homeless = ifp_without_home(&memory, value);
    bool is_kept = with > without && !memory.failed && !strstr(homeless, IFP_REDACTED);
    ifp_arena_release(&memory);
    return is_kept;
}

bool ifp_vary_name_is_kept(const char *name)
{
    ifp_arena memory = {0};
    ifp_text option = {0};
    ifp_text_puts(&option, "--");
    for (; *name; name++)
        ifp_text_putc(&option, (char)tolower((unsigned char)*name));
    const char *const words[] = {ifp_arena_keep(&memory, &option), NULL};
    bool is_kept = !memory.failed && count_in_redacted(words, words[0], &memory) > 0;
    ifp_arena_release(&memory);
    return is_kept;
}
