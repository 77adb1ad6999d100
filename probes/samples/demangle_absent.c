#include "demangle.h"

#include <string.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is the real one's */
bool ifp_demangle(char name[MAX_NAME_BYTES])
{
    return strncmp(name, "_Z", 2) != 0;
}
