#include "demangle.h"

/* Distributions keep this header in different folders. It asks what the C library declares. */
#define HAVE_DECL_BASENAME 1
#include LIBIBERTY_DEMANGLE_H

#include <inferprof/checked.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#define MAX_PACK_REFERENCES 40

typedef struct {
    char text[MAX_NAME_BYTES - sizeof "..."];
    size_t length;
    jmp_buf full;
} demangled;

/* A short name can stand for gigabytes. This form of the demangler holds no memory but its stack,
 * so it can be left at any point. */
static void append(const char *part, size_t length, void *context)
{
    demangled *out = context;
    size_t kept = ifp_min_size(length, sizeof out->text - out->length);
    memcpy(out->text + out->length, part, kept);
    out->length += kept;
    if (kept < length)
        longjmp(out->full, 1);
}

/* The demangler searches a pack expansion without printing, in time that can double with every two
 * references to earlier parts. These end in '_' after a capital or a digit. */
static bool may_take_too_long(const char *name)
{
    if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ") && !strstr(name, "sP"))
        return false;
    size_t references = 0;
    for (const char *at = name; (at = strchr(at, 'S')); at++)
        references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return references > MAX_PACK_REFERENCES;
}

/* Returns the ending for the text; NULL if the name cannot be demangled. */
static const char *run_demangler(const char *name, demangled *out)
{
    if (setjmp(out->full))
        return "...";
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, out) ? "" : NULL;
}

bool ifp_demangle(char name[MAX_NAME_BYTES])
{
    if (strncmp(name, "_Z", 2) != 0 || may_take_too_long(name))
        return true;
    demangled out = {.length = 0};
    const char *ending = run_demangler(name, &out);
    if (ending)
        snprintf(name, MAX_NAME_BYTES, "%.*s%s", (int)out.length, out.text, ending);
    return true;
}
