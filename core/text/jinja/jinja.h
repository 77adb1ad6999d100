/*
 * The part of Jinja that chat templates use, with the settings that Transformers gives it. Whatever
 * would not give exactly Jinja's text is an error, and only if the rendering gets there: the parts
 * of a template that describe tools need only parse. Tuples, ranges and a dict's views count as
 * lists.
 */
#ifndef TEXT_JINJA_H
#define TEXT_JINJA_H

#include <inferprof/memory.h>
#include <inferprof/vocab.h>
#include <setjmp.h>
#include <time.h>

/** One rendering. It owns all memory, so a failure can jump straight to `escape`. */
typedef struct {
    ifp_arena arena;
    ifp_text output; /* its end also serves to build strings: see jinja_take() */
    size_t budget;   /* work that is left; a template is an input, and may never end */
    unsigned depth, line;
    time_t now;
    struct jinja_table *given; /* the caller's variables, around the outermost scope */
    struct jinja_table
        *read_within; /* for those that have been read: whether only by inner scopes */
    jmp_buf escape;
    ifp_error error;
} jinja;

typedef enum {
    JINJA_UNDEFINED,
    JINJA_NONE,
    JINJA_BOOLEAN,
    JINJA_INTEGER,
    JINJA_STRING,
    JINJA_LIST,     /* or tuple */
    JINJA_ITERATOR, /* a list that can only be walked, and only once */
    JINJA_DICT,
    JINJA_OBJECT,   /* a namespace, or `loop` */
    JINJA_FUNCTION, /* a macro, or without `macro` the built-in function named `string` */
} jinja_type;

typedef struct jinja_value jinja_value;
typedef struct jinja_node jinja_node;
typedef struct jinja_table jinja_table;

typedef struct {
    jinja_value *items;
    size_t count, capacity;
    bool is_walked; /* of an iterator */
} jinja_list;

struct jinja_value {
    jinja_type type;
    int64_t number;
    ifp_string string;
    jinja_list *list;
    jinja_table *table; /* of a dict or an object; the scope of a macro */
    const jinja_node *macro;
};

/** Values by name, in the order of their arrival. */
struct jinja_table {
    jinja_list names, values;
    const jinja_table *outer; /* of a scope */
};

typedef struct {
    jinja_list positional;
    jinja_table named;
} jinja_arguments;

/* context.c */

/** IFP_ERR_USAGE means that the template itself raised the error. */
_Noreturn void jinja_fail(jinja *j, ifp_status status, const char *format, ...) IFP_PRINTF(3, 4);
/** Fails for what we lack, such as ("the filter", "tojson"). */
_Noreturn void jinja_lack(jinja *j, const char *kind, ifp_string name);
/** A unit of work is about the reading of one byte. */
void jinja_spend(jinja *j, size_t work);
/** Goes before each step of a recursion, which ends with j->depth--. */
void jinja_enter(jinja *j);
void *jinja_alloc(jinja *j, size_t count, size_t item_bytes);
void jinja_write(jinja *j, ifp_string text);
/** Moves what has been written since the output had `start` bytes into a string. */
ifp_string jinja_take(jinja *j, size_t start);

/* strings.c */

ifp_string jinja_text(const char *text);
bool jinja_same(ifp_string a, ifp_string b);
bool jinja_is(ifp_string name, const char *text);
/** Whether `name` is one of `words`, each of which is followed by a space. */
bool jinja_among(ifp_string name, const char *words);
ifp_string jinja_after(ifp_string text, size_t bytes);
/** The bytes before the first `part`; SIZE_MAX if there is none. */
size_t jinja_search(ifp_string text, ifp_string part);
/** These drop `characters`, or Python's white space for NULL. */
ifp_string jinja_strip_left(jinja *j, ifp_string text, const ifp_string *characters);
ifp_string jinja_strip_right(jinja *j, ifp_string text, const ifp_string *characters);
ifp_string jinja_join(jinja *j, ifp_string gap, jinja_value parts);
jinja_value jinja_string_method(jinja *j, ifp_string name, ifp_string text,
                                const jinja_arguments *arguments);

/* values.c */

jinja_value jinja_boolean(bool truth);
jinja_value jinja_integer(int64_t number);
jinja_value jinja_string(ifp_string text);
jinja_value jinja_new_list(jinja *j);
jinja_value jinja_new_table(jinja *j, jinja_type type);
void jinja_append(jinja *j, jinja_list *list, jinja_value item);
void jinja_set(jinja *j, jinja_table *table, ifp_string name, jinja_value value);
/** NULL if neither the table nor one around it has the name. */
jinja_value *jinja_find(jinja *j, const jinja_table *table, ifp_string name);
/** Returns the value if it has this type, and fails if not. */
jinja_value jinja_expect(jinja *j, jinja_value value, jinja_type type);
/** Fails unless the count is in this range and none has a name. Returns the first. */
const jinja_value *jinja_positional(jinja *j, const jinja_arguments *arguments, size_t least,
                                    size_t most);
bool jinja_truth(jinja_value value);
/** As it is printed. */
ifp_string jinja_spell(jinja *j, jinja_value value);
/** Fails for all but short runs of decimal digits. */
jinja_value jinja_read_integer(jinja *j, ifp_string digits);
/** In characters or items. */
int64_t jinja_length(jinja *j, jinja_value value);
/** What a loop over the value visits. */
jinja_list jinja_items(jinja *j, jinja_value value);

/* operators.c */

jinja_value jinja_operate(jinja *j, ifp_string sign, jinja_value left, jinja_value right);
/** value.key if `is_attribute`, or else value[key]. */
jinja_value jinja_member(jinja *j, jinja_value value, jinja_value key, bool is_attribute);
/** The bounds are the start, the end and the step, each of which may be none. */
jinja_value jinja_slice(jinja *j, jinja_value value, const jinja_value bounds[3]);

/* builtins.c */

void jinja_define_functions(jinja *j, jinja_table *scope);
jinja_value jinja_function(jinja *j, ifp_string name, const jinja_arguments *arguments);

typedef jinja_value jinja_builtin(jinja *j, ifp_string name, jinja_value subject,
                                  const jinja_arguments *arguments);
jinja_builtin jinja_filter, jinja_test, jinja_method;

/* render.c */

/** Writes the template's text to j->output. */
void jinja_render(jinja *j, const jinja_node *statements, jinja_table *variables);

#endif
