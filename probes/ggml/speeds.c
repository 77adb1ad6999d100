/* Finds words and numbers in a stream's lines. */
#include "formats.h"
#include "plain_line.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DIGITS 15 /* on each side of the mark, so that whole numbers are exact */

struct ifp_speed_parser {
    speed_reader reader;
    ifp_plain_line line;
};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

bool ifp_scan_number(const char **at, double *out)
{
    const char *text = *at + strspn(*at, " ");
    size_t whole = count_digits(text);
    size_t decimals = text[whole] == '.' || text[whole] == ',' ? count_digits(text + whole + 1) : 0;
    const char *end = text + whole + (decimals ? decimals + 1 : 0);
    if (whole == 0 || whole > MAX_DIGITS || *end == 'e' || *end == 'E')
        return false;
    double digits = 0;
    double scale = 1;
    for (size_t i = 0; i < whole; i++)
        digits = digits * 10 + (text[i] - '0');
    for (size_t i = 0; i < decimals && i < MAX_DIGITS; i++) {
        digits = digits * 10 + (text[whole + 1 + i] - '0');
        scale *= 10;
    }
    *out = digits / scale;
    *at = end;
    return true;
}

bool ifp_scan_word(const char **at, const char *word)
{
    const char *text = *at + strspn(*at, " ");
    if (strncmp(text, word, strlen(word)) != 0)
        return false;
    *at = text + strlen(word);
    return true;
}

const char *ifp_find_label(const char *line, const char *label, const char *word)
{
    for (const char *found = line; (found = strstr(found, label)); found++) {
        const char *at = found + strlen(label);
        if ((found == line || strchr(" :|]", found[-1])) && ifp_scan_word(&at, word))
            return at;
    }
    return NULL;
}

ifp_speed ifp_named_speed(const char *phase, const char *label, const char *source)
{
    ifp_speed speed = {.phase = phase,
                       .source = source,
                       .tokens = -1,
                       .time_s = NAN,
                       .tokens_per_s = NAN,
                       .depth = -1,
                       .sequences = -1};
    snprintf(speed.label, sizeof speed.label, "%s", label);
    return speed;
}

ifp_status ifp_speed_parser_open(ifp_speed_sink *sink, void *context, ifp_speed_parser **out,
                                 ifp_error *err)
{
    ifp_speed_parser *parser = calloc(1, sizeof *parser);
    if (!parser)
        return ifp_fail_memory(err);
    parser->reader.sink = sink;
    parser->reader.context = context;
    *out = parser;
    return IFP_OK;
}

static void end_line(ifp_speed_parser *parser)
{
    size_t length = ifp_plain_line_take(&parser->line);
    if (length == 0)
        return;
    char *text = parser->line.text;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ')
            text[i] = ' ';
    ifp_read_timings(&parser->reader, text);
    ifp_read_ollama(&parser->reader, text);
    ifp_read_results(&parser->reader, text);
}

void ifp_speed_parser_feed(ifp_speed_parser *parser, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (ifp_plain_line_add(&parser->line, bytes[i]))
            end_line(parser);
}

void ifp_speed_parser_finish(ifp_speed_parser *parser)
{
    speed_reader *reader = &parser->reader;
    reader->may_be_cut = true;
    end_line(parser);
    *reader = (speed_reader){.sink = reader->sink, .context = reader->context};
}

void ifp_speed_parser_close(ifp_speed_parser *parser)
{
    free(parser);
}
