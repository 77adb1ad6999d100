/* A template's source as tokens, and as a tree. */
#ifndef TEXT_JINJA_SYNTAX_H
#define TEXT_JINJA_SYNTAX_H

#include "jinja.h"

typedef enum {
    JINJA_TOKEN_END,
    JINJA_TOKEN_TEXT, /* outside the tags */
    JINJA_TOKEN_NAME,
    JINJA_TOKEN_STRING,
    JINJA_TOKEN_NUMBER,
    JINJA_TOKEN_SIGN, /* an operator, a bracket, or either end of a tag */
} jinja_token_kind;

typedef struct jinja_token {
    jinja_token_kind kind;
    unsigned line;
    ifp_string text;
    struct jinja_token *next;
} jinja_token;

/* Each comment gives the members in use. A list of nodes is linked by `next`. */
typedef enum {
    JINJA_NODE_CONSTANT,  /* `constant` */
    JINJA_NODE_NUMBER,    /* name */
    JINJA_NODE_VARIABLE,  /* name */
    JINJA_NODE_LIST,      /* [a...] */
    JINJA_NODE_DICT,      /* {a...}, keys and values in turn */
    JINJA_NODE_OPERATOR,  /* a name b */
    JINJA_NODE_NOT,       /* not a */
    JINJA_NODE_CHOICE,    /* b if a else c */
    JINJA_NODE_ATTRIBUTE, /* a.name */
    JINJA_NODE_ITEM,      /* a[b] */
    JINJA_NODE_SLICE,     /* a[b...], with three bounds */
    JINJA_NODE_CALL,      /* a(b...) */
    JINJA_NODE_FILTER,    /* a | name(b...) */
    JINJA_NODE_TEST,      /* a is name(b...) */
    JINJA_NODE_CAPTURE,   /* the text that the statements a... print */
    /* Statements. Any other node in their place is printed. */
    JINJA_NODE_IF,    /* if a: b... else: c... */
    JINJA_NODE_FOR,   /* for a in b if c: d... */
    JINJA_NODE_SET,   /* set a = b */
    JINJA_NODE_MACRO, /* macro name(a...): b... */
    JINJA_NODE_BREAK,
    JINJA_NODE_CONTINUE,
} jinja_node_kind;

struct jinja_node {
    jinja_node_kind kind;
    unsigned line;
    ifp_string name;
    ifp_string keyword; /* of an argument written keyword=value; empty for others */
    const jinja_value *constant;
    jinja_node *a, *b, *c, *d, *next;
};

typedef struct {
    jinja *j;
    const jinja_token *token; /* the next one; the last is JINJA_TOKEN_END, and is never passed */
} jinja_parser;

/* lexer.c */

const jinja_token *jinja_lex(jinja *j, ifp_string source);

/* expressions.c */

jinja_node *jinja_new_node(jinja_parser *p, jinja_node_kind kind, jinja_node *a, jinja_node *b);
jinja_node *jinja_constant(jinja_parser *p, jinja_value value);
/** Whether the next token is one of these names or signs, each of which is followed by a space. */
bool jinja_sees(const jinja_parser *p, const char *words);
/** Passes the next token if it is this name or sign. */
bool jinja_accept(jinja_parser *p, const char *word);
void jinja_require(jinja_parser *p, const char *word);
ifp_string jinja_parse_name(jinja_parser *p);
jinja_node *jinja_parse_expression(jinja_parser *p);
/** An expression that stops before `if`. */
jinja_node *jinja_parse_condition(jinja_parser *p);
/** What follows "(", up to and with ")". */
jinja_node *jinja_parse_arguments(jinja_parser *p);
/** What follows "|". */
jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *subject);

/* statements.c */

const jinja_node *jinja_parse(jinja *j, ifp_string source);

#endif
