/* The errors, limits and memory of a rendering. */
#include "jinja.h"

#include <inferprof/checked.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DEPTH = 300,
    STEP_WORK = 32,
    KEPT_BYTE_WORK = 8,
};

void jinja_fail(jinja *j, ifp_status status, const char *format, ...)
{
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    ifp_error_set(&j->error, status, 0, "line %u: %s", j->line, reason);
    longjmp(j->escape, 1);
}

void jinja_lack(jinja *j, const char *kind, ifp_string name)
{
    jinja_fail(j, IFP_ERR_UNSUPPORTED, "%s '%.*s' is not supported", kind,
               (int)ifp_min_size(name.length, 40), name.bytes);
}

void jinja_spend(jinja *j, size_t work)
{
    if (work > j->budget)
        jinja_fail(j, IFP_ERR_LIMIT, "it takes too much time or memory");
    j->budget -= work;
}

void jinja_enter(jinja *j)
{
    jinja_spend(j, STEP_WORK);
    if (++j->depth > MAX_DEPTH)
        jinja_fail(j, IFP_ERR_LIMIT, "it is nested too deeply");
}

void *jinja_alloc(jinja *j, size_t count, size_t item_bytes)
{
    jinja_spend(j, count * item_bytes * KEPT_BYTE_WORK);
    void *memory = ifp_arena_alloc(&j->arena, count, item_bytes);
    if (!memory)
        jinja_fail(j, IFP_ERR_MEMORY, "out of memory");
    return memory;
}

void jinja_write(jinja *j, ifp_string text)
{
    jinja_spend(j, (text.length + 1) * KEPT_BYTE_WORK);
    ifp_text_append(&j->output, text.bytes, text.length);
    if (j->output.failed)
        jinja_fail(j, IFP_ERR_MEMORY, "out of memory");
}

ifp_string jinja_take(jinja *j, size_t start)
{
    size_t length = j->output.length - start;
    char *bytes = jinja_alloc(j, length + 1, 1);
    if (length > 0) {
        memcpy(bytes, j->output.data + start, length);
        j->output.length = start;
        j->output.data[start] = '\0';
    }
    return (ifp_string){bytes, length};
}
