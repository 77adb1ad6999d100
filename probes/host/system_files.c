#include "system_files.h"

#include <inferprof/file.h>
#include <stdlib.h>
#include <string.h>

int64_t ifp_parse_amount(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    while (found && found != text && found[-1] != '\n')
        found = strstr(found + 1, key);
    if (!found)
        return -1;
    found += strlen(key);
    found += strspn(found, " \t");
    if (*found < '0' || *found > '9')
        return -1;
    char *end;
    int64_t number = strtoll(found, &end, 10);
    int64_t unit = strncmp(end, " kB", 3) == 0 ? 1024 : 1;
    return number <= IFP_MOST_AMOUNT / unit ? number * unit : -1;
}

int64_t ifp_read_amount(const char *folder, const char *name)
{
    char text[32];
    return ifp_parse_amount(ifp_file_start(text, sizeof text, "%s/%s", folder, name), "");
}

const char *ifp_read_word(ifp_arena *memory, const char *folder, const char *name)
{
    char text[40];
    ifp_file_start(text, sizeof text, "%s/%s", folder, name);
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return length > 0 ? ifp_arena_strndup(memory, text, length) : NULL;
}
