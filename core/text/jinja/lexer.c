/* Cuts a template into text and the tokens of its tags, as with trim_blocks and lstrip_blocks. */
#include "syntax.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef struct {
    jinja *j;
    const char *start, *at, *end; /* of the source, which ends with its only NUL */
    jinja_token **tail;
} lexer;

static void advance(lexer *l, size_t bytes)
{
    for (; bytes > 0; bytes--)
        l->j->line += *l->at++ == '\n';
}

static bool sees(const lexer *l, const char *text)
{
    return strncmp(l->at, text, strlen(text)) == 0;
}

static void skip_space(lexer *l)
{
    ifp_string rest = {l->at, (size_t)(l->end - l->at)};
    advance(l, rest.length - jinja_strip_left(l->j, rest, NULL).length);
}

static void emit(lexer *l, jinja_token_kind kind, ifp_string text)
{
    jinja_token *token = jinja_alloc(l->j, 1, sizeof *token);
    *token = (jinja_token){kind, l->j->line, text, NULL};
    *l->tail = token;
    l->tail = &token->next;
}

static void emit_next(lexer *l, jinja_token_kind kind, size_t bytes)
{
    emit(l, kind, (ifp_string){l->at, bytes});
    advance(l, bytes);
}

/* Writes what the backslash at l->at stands for in Python. */
static void read_escape(lexer *l)
{
    static const char names[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    char letter = l->at[1], bytes[9] = "";
    const char *name = letter ? strchr(names, letter) : NULL;
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    for (size_t i = 0; i < digits && l->at[2 + i]; i++)
        bytes[i] = l->at[2 + i];
    unsigned long code = strtoul(bytes, NULL, 16);
    if (strspn(bytes, DIGITS "abcdefABCDEF") < digits || code > 0x10ffff ||
        (code >= 0xd800 && code < 0xe000) || letter & 0x80 || strchr("N01234567", letter))
        jinja_lack(l->j, "the escape", (ifp_string){l->at, letter ? 2 : 1});
    if (digits > 0)
        jinja_write(l->j, (ifp_string){bytes, ifp_utf8_encode((uint32_t)code, bytes)});
    else if (name)
        jinja_write(l->j, (ifp_string){&meanings[name - names], 1});
    else if (letter != '\n')
        jinja_write(l->j, (ifp_string){l->at, 2});
    advance(l, 2 + digits);
}

static void read_string(lexer *l)
{
    const char stops[] = {*l->at++, '\\', '\0'};
    size_t start = l->j->output.length;
    while (*l->at != stops[0]) {
        size_t length = strcspn(l->at, stops);
        jinja_write(l->j, (ifp_string){l->at, length});
        advance(l, length);
        if (!*l->at)
            jinja_fail(l->j, IFP_ERR_FORMAT, "a string does not end");
        if (*l->at == '\\')
            read_escape(l);
    }
    l->at++;
    emit(l, JINJA_TOKEN_STRING, jinja_take(l->j, start));
}

/* Returns how it changes the number of open brackets. */
static int read_token(lexer *l)
{
    char first = *l->at;
    size_t length = strspn(l->at, NAME_CHARACTERS);
    if (first == '"' || first == '\'') {
        read_string(l);
    } else if (length == 0) {
        bool is_pair = jinja_among((ifp_string){l->at, 2}, "== != <= >= // ** ");
        emit_next(l, JINJA_TOKEN_SIGN, is_pair ? 2 : 1);
    } else if (first <= '9') {
        if (l->at[length] == '.' && l->at[-1] != '.' && strspn(l->at + length + 1, DIGITS) > 0)
            length += 1 + strspn(l->at + length + 1, NAME_CHARACTERS);
        emit_next(l, JINJA_TOKEN_NUMBER, length);
    } else {
        emit_next(l, JINJA_TOKEN_NAME, length);
    }
    return !!strchr("([{", first) - !!strchr(")]}", first);
}

/* Whether the tag ends here. If so, this passes its end and the white space that goes with it. */
static bool passes_end(lexer *l, const char *end)
{
    bool is_output = end[0] == '}';
    size_t marked = *l->at == '-' || (*l->at == '+' && !is_output);
    if (strncmp(l->at + marked, end, 2) != 0)
        return false;
    bool strips = *l->at == '-';
    advance(l, marked + 2);
    if (strips)
        skip_space(l);
    else if (!marked && !is_output && sees(l, "\n"))
        advance(l, 1);
    return true;
}

static void read_tag(lexer *l)
{
    const char *end = sees(l, "{{") ? "}}" : sees(l, "{%") ? "%}" : "#}";
    bool is_comment = end[0] == '#';
    if (!is_comment)
        emit(l, JINJA_TOKEN_SIGN, (ifp_string){l->at, 2});
    advance(l, l->at[2] == '-' || l->at[2] == '+' ? 3 : 2);
    for (int open = 0;;) {
        skip_space(l);
        if (!*l->at)
            jinja_fail(l->j, IFP_ERR_FORMAT, "a tag does not end");
        if (open == 0 && passes_end(l, end))
            break;
        if (is_comment)
            advance(l, 1);
        else
            open += read_token(l);
    }
    if (!is_comment)
        emit(l, JINJA_TOKEN_SIGN, jinja_text(end));
}

/* Up to the next tag, which may take the white space before it. */
static void read_text(lexer *l)
{
    const char *tag = l->at;
    while (*tag && !(tag[0] == '{' && tag[1] && strchr("{%#", tag[1])))
        tag++;
    ifp_string text = {l->at, (size_t)(tag - l->at)};
    if (*tag && tag[2] == '-') {
        text = jinja_strip_right(l->j, text, NULL);
    } else if (*tag && tag[1] != '{' && tag[2] != '+') {
        const char *line = tag;
        while (line > l->at && line[-1] != '\n')
            line--;
        bool starts_line = line == l->start || line[-1] == '\n';
        if (starts_line &&
            jinja_strip_left(l->j, (ifp_string){line, (size_t)(tag - line)}, NULL).length == 0)
            text.length = (size_t)(line - l->at);
    }
    if (text.length > 0)
        emit(l, JINJA_TOKEN_TEXT, text);
    advance(l, (size_t)(tag - l->at));
}

/* Every line end becomes LF, and the last one goes. */
static ifp_string tidy_lines(jinja *j, ifp_string source)
{
    char *tidy = jinja_alloc(j, source.length + 2, 1);
    size_t length = 0;
    for (size_t i = 0; i < source.length; i++) {
        char byte = source.bytes[i];
        if (byte == '\0')
            jinja_fail(j, IFP_ERR_FORMAT, "it holds a NUL");
        if (byte != '\n' || i == 0 || source.bytes[i - 1] != '\r')
            tidy[length++] = (char)(byte == '\r' ? '\n' : byte);
    }
    if (length > 0 && tidy[length - 1] == '\n')
        tidy[--length] = '\0';
    return (ifp_string){tidy, length};
}

const jinja_token *jinja_lex(jinja *j, ifp_string source)
{
    jinja_token *first = NULL;
    j->line = 1;
    source = tidy_lines(j, source);
    lexer l = {j, source.bytes, source.bytes, source.bytes + source.length, &first};
    for (read_text(&l); *l.at; read_text(&l))
        read_tag(&l);
    emit(&l, JINJA_TOKEN_END, jinja_text("the end"));
    return first;
}
