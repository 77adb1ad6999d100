/* Walks a template's tree. */
#include "syntax.h"

typedef enum {
    GO_ON,
    BREAK,
    CONTINUE
} flow;

static jinja_value evaluate(jinja *j, const jinja_node *node, jinja_table *scope);
static flow execute(jinja *j, const jinja_node *statements, jinja_table *scope);

static jinja_table *new_scope(jinja *j, const jinja_table *outer)
{
    jinja_table *scope = jinja_new_table(j, JINJA_OBJECT).table;
    scope->outer = outer;
    return scope;
}

static jinja_value read_variable(jinja *j, ifp_string name, const jinja_table *scope)
{
    const jinja_value *found = jinja_find(j, scope, name);
    /* Jinja or Transformers would define these. */
    if (!found && jinja_among(name, "self varargs kwargs caller unk_token pad_token sep_token "
                                    "cls_token mask_token additional_special_tokens "))
        jinja_lack(j, "the variable", name);
    bool is_inner = scope->outer != j->given;
    if (found && found == jinja_find(j, j->given, name) &&
        !(is_inner && jinja_find(j, j->read_within, name)))
        jinja_set(j, j->read_within, name, jinja_boolean(is_inner));
    return found ? *found : (jinja_value){.type = JINJA_UNDEFINED};
}

static jinja_arguments evaluate_all(jinja *j, const jinja_node *nodes, jinja_table *scope)
{
    jinja_arguments all = {0};
    for (; nodes; nodes = nodes->next) {
        if (nodes->keyword.length > 0)
            jinja_set(j, &all.named, nodes->keyword, evaluate(j, nodes, scope));
        else
            jinja_append(j, &all.positional, evaluate(j, nodes, scope));
    }
    return all;
}

static jinja_value make_collection(jinja *j, const jinja_node *node, jinja_table *scope)
{
    jinja_value list = jinja_new_list(j);
    *list.list = evaluate_all(j, node->a, scope).positional;
    if (node->kind == JINJA_NODE_LIST)
        return list;
    jinja_value dict = jinja_new_table(j, JINJA_DICT);
    for (size_t i = 0; i < list.list->count; i += 2)
        jinja_set(j, dict.table, jinja_expect(j, list.list->items[i], JINJA_STRING).string,
                  list.list->items[i + 1]);
    return dict;
}

static void execute_whole(jinja *j, const jinja_node *statements, jinja_table *scope)
{
    if (execute(j, statements, scope) != GO_ON)
        jinja_fail(j, IFP_ERR_FORMAT, "break or continue is outside a loop");
}

static jinja_value capture(jinja *j, const jinja_node *statements, jinja_table *scope)
{
    size_t start = j->output.length;
    execute_whole(j, statements, scope);
    return jinja_string(jinja_take(j, start));
}

/* A parameter is a variable, or a keyword and its default. */
static jinja_value call_macro(jinja *j, jinja_value macro, const jinja_arguments *given)
{
    jinja_table *scope = new_scope(j, macro.table);
    size_t position = 0, used = 0;
    for (const jinja_node *at = macro.macro->a; at; at = at->next, position++) {
        bool has_default = at->keyword.length > 0;
        ifp_string name = has_default ? at->keyword : at->name;
        const jinja_value *value = position < given->positional.count
                                       ? &given->positional.items[position]
                                       : jinja_find(j, &given->named, name);
        used += value != NULL;
        jinja_set(j, scope, name, (jinja_value){.type = JINJA_UNDEFINED});
        if (value || has_default)
            jinja_set(j, scope, name, value ? *value : evaluate(j, at, scope));
    }
    if (used != given->positional.count + given->named.names.count)
        jinja_lack(j, "this use of", macro.macro->name);
    return capture(j, macro.macro->b, scope);
}

/* A call, a filter or a test. */
static jinja_value apply(jinja *j, const jinja_node *node, jinja_table *scope)
{
    bool is_method = node->kind == JINJA_NODE_CALL && node->a->kind == JINJA_NODE_ATTRIBUTE;
    jinja_value subject = evaluate(j, is_method ? node->a->a : node->a, scope);
    jinja_arguments arguments = evaluate_all(j, node->b, scope);
    if (is_method)
        return jinja_method(j, node->a->name, subject, &arguments);
    if (node->kind != JINJA_NODE_CALL)
        return (node->kind == JINJA_NODE_TEST ? jinja_test : jinja_filter)(j, node->name, subject,
                                                                           &arguments);
    if (jinja_expect(j, subject, JINJA_FUNCTION).macro)
        return call_macro(j, subject, &arguments);
    return jinja_function(j, subject.string, &arguments);
}

/* The nodes that begin with the value of their first operand. */
static jinja_value combine(jinja *j, const jinja_node *node, jinja_table *scope)
{
    jinja_value first = evaluate(j, node->a, scope);
    switch (node->kind) {
    case JINJA_NODE_NOT:
        return jinja_boolean(!jinja_truth(first));
    case JINJA_NODE_CHOICE:
        return evaluate(j, jinja_truth(first) ? node->b : node->c, scope);
    case JINJA_NODE_ATTRIBUTE:
        return jinja_member(j, first, jinja_string(node->name), true);
    case JINJA_NODE_ITEM:
        return jinja_member(j, first, evaluate(j, node->b, scope), false);
    case JINJA_NODE_SLICE:
        return jinja_slice(j, first, evaluate_all(j, node->b, scope).positional.items);
    default:
        if (jinja_among(node->name, "and or "))
            return jinja_truth(first) == jinja_is(node->name, "or") ? first
                                                                    : evaluate(j, node->b, scope);
        return jinja_operate(j, node->name, first, evaluate(j, node->b, scope));
    }
}

static jinja_value value_of(jinja *j, const jinja_node *node, jinja_table *scope)
{
    switch (node->kind) {
    case JINJA_NODE_CONSTANT:
        return *node->constant;
    case JINJA_NODE_NUMBER:
        return jinja_read_integer(j, node->name);
    case JINJA_NODE_VARIABLE:
        return read_variable(j, node->name, scope);
    case JINJA_NODE_LIST:
    case JINJA_NODE_DICT:
        return make_collection(j, node, scope);
    case JINJA_NODE_CAPTURE:
        return capture(j, node->a, new_scope(j, scope));
    case JINJA_NODE_CALL:
    case JINJA_NODE_FILTER:
    case JINJA_NODE_TEST:
        return apply(j, node, scope);
    default:
        return combine(j, node, scope);
    }
}

static jinja_value evaluate(jinja *j, const jinja_node *node, jinja_table *scope)
{
    j->line = node->line;
    jinja_enter(j);
    jinja_value value = value_of(j, node, scope);
    /* This pays for one reading of the value, by whatever takes it. */
    jinja_spend(j, value.string.length + (value.list ? value.list->count : 0) +
                       (value.table ? value.table->names.count : 0));
    j->depth--;
    return value;
}

static void assign(jinja *j, const jinja_node *target, jinja_value value, jinja_table *scope)
{
    if (target->kind == JINJA_NODE_ATTRIBUTE)
        scope = jinja_expect(j, evaluate(j, target->a, scope), JINJA_OBJECT).table;
    if (target->kind != JINJA_NODE_LIST) {
        /* Jinja would have hidden the caller's value from those inner scopes. */
        const jinja_value *only_within =
            scope->outer == j->given ? jinja_find(j, j->read_within, target->name) : NULL;
        if (only_within && only_within->number)
            jinja_lack(j, "this late setting of", target->name);
        jinja_set(j, scope, target->name, value);
        return;
    }
    jinja_list items = jinja_items(j, value);
    size_t i = 0;
    for (target = target->a; target && i < items.count; target = target->next)
        assign(j, target, items.items[i++], scope);
    if (target || i < items.count)
        jinja_fail(j, IFP_ERR_FORMAT, "the names and the values differ in number");
}

static void describe_pass(jinja *j, jinja_table *loop, jinja_list items, size_t i)
{
    int64_t index = (int64_t)i, count = (int64_t)items.count;
    const jinja_value undefined = {.type = JINJA_UNDEFINED};
    const struct {
        const char *name;
        jinja_value value;
    } members[] = {
        {"index0", jinja_integer(index)},
        {"index", jinja_integer(index + 1)},
        {"first", jinja_boolean(index == 0)},
        {"last", jinja_boolean(index + 1 == count)},
        {"length", jinja_integer(count)},
        {"revindex0", jinja_integer(count - index - 1)},
        {"revindex", jinja_integer(count - index)},
        {"depth0", jinja_integer(0)},
        {"depth", jinja_integer(1)},
        {"previtem", index > 0 ? items.items[i - 1] : undefined},
        {"nextitem", index + 1 < count ? items.items[i + 1] : undefined},
    };
    for (size_t m = 0; m < IFP_COUNT(members); m++)
        jinja_set(j, loop, jinja_text(members[m].name), members[m].value);
}

static bool is_selected(jinja *j, const jinja_node *loop, jinja_value item,
                        const jinja_table *outer)
{
    if (!loop->c)
        return true;
    jinja_table *scope = new_scope(j, outer);
    assign(j, loop->a, item, scope);
    return jinja_truth(evaluate(j, loop->c, scope));
}

static void run_loop(jinja *j, const jinja_node *node, jinja_table *outer)
{
    jinja_list all = jinja_items(j, evaluate(j, node->b, outer)), items = {0};
    bool *selected = jinja_alloc(j, all.count, sizeof *selected);
    for (size_t at = 0; at < all.count; at++) {
        selected[at] = is_selected(j, node, all.items[at], outer);
        if (selected[at])
            jinja_append(j, &items, all.items[at]);
    }
    jinja_value loop = jinja_new_table(j, JINJA_OBJECT);
    for (size_t at = 0, done = 0; at < all.count; at++) {
        /* Jinja asks as it goes, while `loop.last` must know beforehand. */
        if (is_selected(j, node, all.items[at], outer) != selected[at])
            jinja_fail(j, IFP_ERR_UNSUPPORTED, "a loop changes its own condition");
        if (!selected[at])
            continue;
        jinja_table *scope = new_scope(j, outer);
        describe_pass(j, loop.table, items, done++);
        jinja_set(j, scope, jinja_text("loop"), loop);
        assign(j, node->a, all.items[at], scope);
        if (execute(j, node->d, scope) == BREAK)
            return;
    }
}

static flow execute_one(jinja *j, const jinja_node *node, jinja_table *scope)
{
    switch (node->kind) {
    case JINJA_NODE_IF:
        return execute(j, jinja_truth(evaluate(j, node->a, scope)) ? node->b : node->c, scope);
    case JINJA_NODE_FOR:
        run_loop(j, node, scope);
        return GO_ON;
    case JINJA_NODE_SET:
        assign(j, node->a, evaluate(j, node->b, scope), scope);
        return GO_ON;
    case JINJA_NODE_MACRO:
        jinja_set(j, scope, node->name,
                  (jinja_value){JINJA_FUNCTION, .table = scope, .macro = node});
        return GO_ON;
    case JINJA_NODE_BREAK:
        return BREAK;
    case JINJA_NODE_CONTINUE:
        return CONTINUE;
    default:
        jinja_write(j, jinja_spell(j, evaluate(j, node, scope)));
        return GO_ON;
    }
}

static flow execute(jinja *j, const jinja_node *statements, jinja_table *scope)
{
    jinja_enter(j);
    flow next = GO_ON;
    for (; statements && next == GO_ON; statements = statements->next)
        next = execute_one(j, statements, scope);
    j->depth--;
    return next;
}

void jinja_render(jinja *j, const jinja_node *statements, jinja_table *variables)
{
    j->given = variables;
    j->read_within = new_scope(j, NULL);
    execute_whole(j, statements, new_scope(j, variables));
}
