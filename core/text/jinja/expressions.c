/* The parser's steps, and Jinja's expressions. */
#include "syntax.h"

#include <inferprof/checked.h>

/* From the loosest to the tightest. */
enum {
    OR,
    AND,
    NOT,
    COMPARISON,
    SUM,
    CONCATENATION,
    PRODUCT,
    POWER,
    UNARY
};

static const char *const operators[UNARY] = {
    [OR] = "or ",
    [AND] = "and ",
    [NOT] = "",
    [COMPARISON] = "== != < <= > >= in not ",
    [SUM] = "+ - ",
    [CONCATENATION] = "~ ",
    [PRODUCT] = "* / // % ",
    [POWER] = "** ",
};

jinja_node *jinja_new_node(jinja_parser *p, jinja_node_kind kind, jinja_node *a, jinja_node *b)
{
    jinja_node *node = jinja_alloc(p->j, 1, sizeof *node);
    *node = (jinja_node){.kind = kind, .line = p->j->line, .a = a, .b = b};
    return node;
}

jinja_node *jinja_constant(jinja_parser *p, jinja_value value)
{
    jinja_value *kept = jinja_alloc(p->j, 1, sizeof *kept);
    jinja_node *node = jinja_new_node(p, JINJA_NODE_CONSTANT, NULL, NULL);
    *kept = value;
    node->constant = kept;
    return node;
}

static jinja_node *named(jinja_node *node, ifp_string name)
{
    node->name = name;
    return node;
}

static bool is_word(const jinja_token *token)
{
    return token->kind == JINJA_TOKEN_NAME || token->kind == JINJA_TOKEN_SIGN;
}

bool jinja_sees(const jinja_parser *p, const char *words)
{
    return is_word(p->token) && jinja_among(p->token->text, words);
}

static ifp_string pass(jinja_parser *p)
{
    const jinja_token *token = p->token;
    p->j->line = token->line;
    p->token = token->next;
    return token->text;
}

_Noreturn static void fail_for_want_of(const jinja_parser *p, const char *wanted)
{
    p->j->line = p->token->line;
    jinja_fail(p->j, IFP_ERR_FORMAT, "'%.*s' stands where %s is needed",
               (int)ifp_min_size(p->token->text.length, 40), p->token->text.bytes, wanted);
}

bool jinja_accept(jinja_parser *p, const char *word)
{
    if (!is_word(p->token) || !jinja_is(p->token->text, word))
        return false;
    pass(p);
    return true;
}

void jinja_require(jinja_parser *p, const char *word)
{
    if (!jinja_accept(p, word))
        fail_for_want_of(p, word);
}

ifp_string jinja_parse_name(jinja_parser *p)
{
    if (p->token->kind != JINJA_TOKEN_NAME)
        fail_for_want_of(p, "a name");
    return pass(p);
}

/* Items between commas, up to and with `end`. A dict's come in pairs. */
static jinja_node *parse_items(jinja_parser *p, const char *end, bool allows_keywords)
{
    jinja_node *first = NULL;
    for (jinja_node **tail = &first; !jinja_accept(p, end); tail = &(*tail)->next) {
        ifp_string keyword = {"", 0};
        if (allows_keywords && p->token->kind == JINJA_TOKEN_NAME &&
            jinja_sees(&(jinja_parser){p->j, p->token->next}, "= ")) {
            keyword = pass(p);
            pass(p);
        }
        *tail = jinja_parse_expression(p);
        (*tail)->keyword = keyword;
        if (end[0] == '}') {
            jinja_require(p, ":");
            tail = &(*tail)->next;
            *tail = jinja_parse_expression(p);
        }
        if (!jinja_accept(p, ",")) {
            jinja_require(p, end);
            break;
        }
    }
    return first;
}

jinja_node *jinja_parse_arguments(jinja_parser *p)
{
    return parse_items(p, ")", true);
}

/* What follows "(": one expression, or a tuple. */
static jinja_node *parse_group(jinja_parser *p)
{
    jinja_node *first = jinja_sees(p, ") ") ? NULL : jinja_parse_expression(p);
    if (first && jinja_accept(p, ")"))
        return first;
    jinja_require(p, first ? "," : ")");
    if (first)
        first->next = parse_items(p, ")", false);
    return jinja_new_node(p, JINJA_NODE_LIST, first, NULL);
}

static jinja_node *parse_primary(jinja_parser *p)
{
    if (jinja_sees(p, "true True false False "))
        return jinja_constant(p, jinja_boolean(jinja_among(pass(p), "true True ")));
    if (jinja_accept(p, "none") || jinja_accept(p, "None"))
        return jinja_constant(p, (jinja_value){.type = JINJA_NONE});
    if (p->token->kind == JINJA_TOKEN_NAME || p->token->kind == JINJA_TOKEN_NUMBER) {
        jinja_node_kind kind =
            p->token->kind == JINJA_TOKEN_NAME ? JINJA_NODE_VARIABLE : JINJA_NODE_NUMBER;
        ifp_string name = pass(p);
        return named(jinja_new_node(p, kind, NULL, NULL), name);
    }
    if (p->token->kind == JINJA_TOKEN_STRING) {
        size_t start = p->j->output.length;
        while (p->token->kind == JINJA_TOKEN_STRING)
            jinja_write(p->j, pass(p));
        return jinja_constant(p, jinja_string(jinja_take(p->j, start)));
    }
    if (jinja_accept(p, "("))
        return parse_group(p);
    if (jinja_accept(p, "["))
        return jinja_new_node(p, JINJA_NODE_LIST, parse_items(p, "]", false), NULL);
    if (jinja_accept(p, "{"))
        return jinja_new_node(p, JINJA_NODE_DICT, parse_items(p, "}", false), NULL);
    fail_for_want_of(p, "a value");
}

static jinja_node *parse_bound(jinja_parser *p)
{
    return jinja_sees(p, ": ] ") ? jinja_constant(p, (jinja_value){.type = JINJA_NONE})
                                 : jinja_parse_expression(p);
}

/* What follows "[". */
static jinja_node *parse_subscript(jinja_parser *p, jinja_node *subject)
{
    jinja_node *node = jinja_new_node(p, JINJA_NODE_ITEM, subject, parse_bound(p));
    if (jinja_accept(p, ":")) {
        node->kind = JINJA_NODE_SLICE;
        node->b->next = parse_bound(p);
        if (!jinja_sees(p, "] "))
            jinja_require(p, ":");
        node->b->next->next = parse_bound(p);
    }
    jinja_require(p, "]");
    return node;
}

static jinja_node *parse_postfixes(jinja_parser *p, jinja_node *node)
{
    for (;;) {
        if (jinja_accept(p, "["))
            node = parse_subscript(p, node);
        else if (jinja_accept(p, "("))
            node = jinja_new_node(p, JINJA_NODE_CALL, node, jinja_parse_arguments(p));
        else if (!jinja_accept(p, "."))
            return node;
        else if (p->token->kind == JINJA_TOKEN_NUMBER)
            node = jinja_new_node(p, JINJA_NODE_ITEM, node, parse_primary(p));
        else
            node = named(jinja_new_node(p, JINJA_NODE_ATTRIBUTE, node, NULL), jinja_parse_name(p));
    }
}

jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *subject)
{
    jinja_node *node =
        named(jinja_new_node(p, JINJA_NODE_FILTER, subject, NULL), jinja_parse_name(p));
    node->b = jinja_accept(p, "(") ? jinja_parse_arguments(p) : NULL;
    return node;
}

/* What follows "is". One argument needs no brackets. */
static jinja_node *parse_test(jinja_parser *p, jinja_node *subject)
{
    bool is_negated = jinja_accept(p, "not");
    jinja_node *node =
        named(jinja_new_node(p, JINJA_NODE_TEST, subject, NULL), jinja_parse_name(p));
    if (jinja_accept(p, "("))
        node->b = jinja_parse_arguments(p);
    else if (p->token->kind == JINJA_TOKEN_SIGN ? jinja_sees(p, "[ { ")
                                                : !jinja_sees(p, "else or and "))
        node->b = parse_postfixes(p, parse_primary(p));
    return is_negated ? jinja_new_node(p, JINJA_NODE_NOT, node, NULL) : node;
}

static jinja_node *parse_signed(jinja_parser *p)
{
    if (!jinja_sees(p, "- + "))
        return parse_postfixes(p, parse_primary(p));
    jinja_enter(p->j);
    jinja_node *node =
        jinja_new_node(p, JINJA_NODE_OPERATOR, jinja_constant(p, jinja_integer(0)), NULL);
    node->name = pass(p);
    node->b = parse_signed(p);
    p->j->depth--;
    return node;
}

static jinja_node *parse_unary(jinja_parser *p)
{
    for (jinja_node *node = parse_signed(p);;) {
        if (jinja_accept(p, "|"))
            node = jinja_parse_filter(p, node);
        else if (jinja_accept(p, "is"))
            node = parse_test(p, node);
        else
            return node;
    }
}

static jinja_node *parse_level(jinja_parser *p, int level)
{
    if (level == UNARY)
        return parse_unary(p);
    jinja_enter(p->j);
    jinja_node *node = level == NOT && jinja_accept(p, "not")
                           ? jinja_new_node(p, JINJA_NODE_NOT, parse_level(p, NOT), NULL)
                           : parse_level(p, level + 1);
    for (size_t count = 0; jinja_sees(p, operators[level]); count++) {
        if (level == COMPARISON && count > 0)
            jinja_lack(p->j, "a chain of comparisons with", pass(p));
        bool is_negated = jinja_accept(p, "not");
        if (is_negated && !jinja_sees(p, "in "))
            fail_for_want_of(p, "in");
        node = named(jinja_new_node(p, JINJA_NODE_OPERATOR, node, NULL), pass(p));
        node->b = parse_level(p, level + 1);
        node = is_negated ? jinja_new_node(p, JINJA_NODE_NOT, node, NULL) : node;
    }
    p->j->depth--;
    return node;
}

jinja_node *jinja_parse_condition(jinja_parser *p)
{
    return parse_level(p, OR);
}

jinja_node *jinja_parse_expression(jinja_parser *p)
{
    jinja_enter(p->j);
    jinja_node *node = jinja_parse_condition(p);
    while (jinja_accept(p, "if")) {
        node = jinja_new_node(p, JINJA_NODE_CHOICE, jinja_parse_condition(p), node);
        node->c = jinja_accept(p, "else")
                      ? jinja_parse_expression(p)
                      : jinja_constant(p, (jinja_value){.type = JINJA_UNDEFINED});
    }
    p->j->depth--;
    return node;
}
