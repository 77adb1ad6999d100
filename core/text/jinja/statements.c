/* Jinja's statements. */
#include "syntax.h"

static jinja_node *parse_statement(jinja_parser *p);

/* Statements up to the tag that ends them, of which this passes only "{%". */
static jinja_node *parse_statements(jinja_parser *p)
{
    jinja_enter(p->j);
    jinja_node *first = NULL;
    for (jinja_node **tail = &first; p->token->kind != JINJA_TOKEN_END; tail = &(*tail)->next) {
        if (p->token->kind == JINJA_TOKEN_TEXT) {
            *tail = jinja_constant(p, jinja_string(p->token->text));
            p->token = p->token->next;
        } else if (jinja_accept(p, "{{")) {
            *tail = jinja_parse_expression(p);
            jinja_require(p, "}}");
        } else {
            jinja_require(p, "{%");
            if (jinja_sees(p, "elif else endif endfor endset endmacro endfilter endgeneration "))
                break;
            *tail = parse_statement(p);
            jinja_require(p, "%}");
        }
    }
    p->j->depth--;
    return first;
}

/* From the end of the opening tag. `end` may be NULL. */
static jinja_node *parse_body(jinja_parser *p, const char *end)
{
    jinja_require(p, "%}");
    jinja_node *body = parse_statements(p);
    if (end)
        jinja_require(p, end);
    return body;
}

static jinja_node *parse_if(jinja_parser *p)
{
    jinja_enter(p->j);
    jinja_node *node = jinja_new_node(p, JINJA_NODE_IF, jinja_parse_condition(p), NULL);
    node->b = parse_body(p, NULL);
    if (jinja_accept(p, "elif"))
        node->c = parse_if(p);
    else if (jinja_accept(p, "else"))
        node->c = parse_body(p, "endif");
    else
        jinja_require(p, "endif");
    p->j->depth--;
    return node;
}

static jinja_node *parse_variable(jinja_parser *p)
{
    jinja_node *node = jinja_new_node(p, JINJA_NODE_VARIABLE, NULL, NULL);
    node->name = jinja_parse_name(p);
    return node;
}

/* A variable, several of them, or a namespace's attribute. */
static jinja_node *parse_target(jinja_parser *p)
{
    jinja_node *node = parse_variable(p);
    if (jinja_accept(p, ".")) {
        node = jinja_new_node(p, JINJA_NODE_ATTRIBUTE, node, NULL);
        node->name = jinja_parse_name(p);
        return node;
    }
    for (jinja_node *last = node; jinja_accept(p, ","); last = last->next)
        last->next = parse_variable(p);
    return node->next ? jinja_new_node(p, JINJA_NODE_LIST, node, NULL) : node;
}

static jinja_node *parse_for(jinja_parser *p)
{
    jinja_node *node = jinja_new_node(p, JINJA_NODE_FOR, parse_target(p), NULL);
    jinja_require(p, "in");
    node->b = jinja_parse_condition(p);
    node->c = jinja_accept(p, "if") ? jinja_parse_expression(p) : NULL;
    node->d = parse_body(p, "endfor");
    return node;
}

/* The text of a body, through the filters that come before it. */
static jinja_node *parse_capture(jinja_parser *p, bool has_filter, const char *end)
{
    jinja_node *capture = jinja_new_node(p, JINJA_NODE_CAPTURE, NULL, NULL), *node = capture;
    for (; has_filter; has_filter = jinja_accept(p, "|"))
        node = jinja_parse_filter(p, node);
    capture->a = parse_body(p, end);
    return node;
}

static jinja_node *parse_set(jinja_parser *p)
{
    jinja_node *node = jinja_new_node(p, JINJA_NODE_SET, parse_target(p), NULL);
    node->b = jinja_accept(p, "=") ? jinja_parse_expression(p)
                                   : parse_capture(p, jinja_accept(p, "|"), "endset");
    return node;
}

static jinja_node *parse_macro(jinja_parser *p)
{
    jinja_node *node = jinja_new_node(p, JINJA_NODE_MACRO, NULL, NULL);
    node->name = jinja_parse_name(p);
    jinja_require(p, "(");
    node->a = jinja_parse_arguments(p);
    for (const jinja_node *parameter = node->a; parameter; parameter = parameter->next)
        if (parameter->keyword.length == 0 && parameter->kind != JINJA_NODE_VARIABLE)
            jinja_fail(p->j, IFP_ERR_FORMAT, "a macro's parameter is not a name");
    node->b = parse_body(p, "endmacro");
    return node;
}

static jinja_node *parse_statement(jinja_parser *p)
{
    ifp_string name = jinja_parse_name(p);
    if (jinja_is(name, "if"))
        return parse_if(p);
    if (jinja_is(name, "for"))
        return parse_for(p);
    if (jinja_is(name, "set"))
        return parse_set(p);
    if (jinja_is(name, "macro"))
        return parse_macro(p);
    if (jinja_is(name, "filter"))
        return parse_capture(p, true, "endfilter");
    if (jinja_is(name, "generation")) /* Transformers marks the assistant's text with it */
        return parse_capture(p, false, "endgeneration");
    if (jinja_among(name, "break continue "))
        return jinja_new_node(p, jinja_is(name, "break") ? JINJA_NODE_BREAK : JINJA_NODE_CONTINUE,
                              NULL, NULL);
    jinja_lack(p->j, "the statement", name);
}

const jinja_node *jinja_parse(jinja *j, ifp_string source)
{
    jinja_parser p = {j, jinja_lex(j, source)};
    const jinja_node *statements = parse_statements(&p);
    if (p.token->kind != JINJA_TOKEN_END)
        jinja_fail(j, IFP_ERR_FORMAT, "a tag ends a statement that has not begun");
    return statements;
}
