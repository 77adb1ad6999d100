/* Cuts a program's output into lines, without a terminal's escape sequences, such as colours. */
#ifndef PROBES_GGML_PLAIN_LINE_H
#define PROBES_GGML_PLAIN_LINE_H

#include <inferprof/speeds.h>

/** Start from zeros. */
typedef struct {
    enum {
        IFP_LINE_IN_TEXT,
        IFP_LINE_AFTER_ESCAPE,
        IFP_LINE_IN_SEQUENCE
    } state;
    size_t length; /* may pass the limit */
    char text[IFP_SPEED_LINE_BYTES + 1];
} ifp_plain_line;

/** True if `byte` ends the line, which is then to be taken. */
static inline bool ifp_plain_line_add(ifp_plain_line *line, char byte)
{
    if (byte == '\n' || byte == '\r')
        return true;
    if (byte == '\033')
        line->state = IFP_LINE_AFTER_ESCAPE;
    else if (line->state == IFP_LINE_AFTER_ESCAPE)
        line->state = byte == '[' || byte == '(' ? IFP_LINE_IN_SEQUENCE : IFP_LINE_IN_TEXT;
    else if (line->state == IFP_LINE_IN_SEQUENCE)
        line->state = (unsigned char)byte < '@' ? IFP_LINE_IN_SEQUENCE : IFP_LINE_IN_TEXT;
    else if (line->length <= IFP_SPEED_LINE_BYTES)
        line->text[line->length++] = byte;
    return false;
}

/** Terminates `text`, which lasts until the next byte. Gives its length, or 0 if it is too long. */
static inline size_t ifp_plain_line_take(ifp_plain_line *line)
{
    size_t length = line->length <= IFP_SPEED_LINE_BYTES ? line->length : 0;
    line->text[length] = '\0';
    line->length = 0;
    line->state = IFP_LINE_IN_TEXT;
    return length;
}

#endif
