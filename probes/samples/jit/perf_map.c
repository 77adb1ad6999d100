#include "perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <inferprof/status.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_BYTES 65536
#define CHUNKS_AT_ONCE 32 /* so that a large file does not hold up the recorder */
#define BLANKS " \t"
#define PYTHON_TAG "py::"
#define PUNCTUATION "_$.:<>()[],*~^+-&`| " /* of names and signatures */

/* Ranges that overlap count as equal. Those in the tree never do. */
static int compare_ranges(const void *first, const void *second)
{
    const ifp_perf_entry *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static bool read_hex(const char **at, uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(*at, &end, 16);
    bool found = isxdigit((unsigned char)**at) && errno == 0 && strspn(end, BLANKS) > 0;
    *at = end + strspn(end, BLANKS);
    return found;
}

/* The name, or NULL if the line is not of this form. */
static const char *read_range(const char *line, ifp_perf_entry *entry)
{
    uint64_t size;
    if (!read_hex(&line, &entry->start) || !read_hex(&line, &size))
        return NULL;
    entry->end = entry->start + size;
    return entry->end > entry->start ? line : NULL;
}

static void add_line(ifp_perf_map *map, const char *line, uint64_t offset)
{
    ifp_perf_entry entry = {.offset = (uint32_t)offset, .function = -1};
    if (!read_range(line, &entry))
        return;
    for (ifp_perf_entry **node; (node = tfind(&entry, &map->entries, compare_ranges));) {
        ifp_perf_entry *replaced = *node;
        tdelete(replaced, &map->entries, compare_ranges);
        free(replaced);
        map->count--;
        ++*map->room;
    }
    ifp_perf_entry *copy = *map->room > 0 ? malloc(sizeof *copy) : NULL;
    if (copy)
        *copy = entry;
    if (!copy || !tsearch(copy, &map->entries, compare_ranges)) {
        free(copy);
        map->is_full = true;
        return;
    }
    map->count++;
    --*map->room;
}

/* False at the end of the file, where a line that is still being written is left for later. */
static bool read_chunk(ifp_perf_map *map)
{
    char chunk[CHUNK_BYTES + 1];
    ssize_t length = pread(map->fd, chunk, CHUNK_BYTES, (off_t)map->read_bytes);
    if (length <= 0)
        return false;
    char *line = chunk, *end = chunk + length;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        if (!map->in_long_line)
            add_line(map, line, map->read_bytes + (uint64_t)(line - chunk));
        map->in_long_line = false;
    }
    if (line == chunk && length == CHUNK_BYTES) {
        *end = '\0';
        if (!map->in_long_line)
            add_line(map, line, map->read_bytes);
        map->in_long_line = true;
        line = end;
    }
    map->read_bytes += (uint64_t)(line - chunk);
    return length == CHUNK_BYTES;
}

void ifp_perf_map_release(ifp_perf_map *map)
{
    tdestroy(map->entries, free);
    *map->room += map->count;
    *map = (ifp_perf_map){.fd = map->fd, .room = map->room};
}

void ifp_perf_map_update(ifp_perf_map *map)
{
    struct stat file;
    if (map->is_full || fstat(map->fd, &file) != 0)
        return;
    if ((uint64_t)file.st_size < map->read_bytes) /* it was begun afresh */
        ifp_perf_map_release(map);
    map->is_full = file.st_size > PERF_MAP_MAX_BYTES;
    map->is_behind = (uint64_t)file.st_size > map->read_bytes;
    for (int i = 0; i < CHUNKS_AT_ONCE && map->is_behind && !map->is_full; i++)
        map->is_behind = read_chunk(map);
    if (map->is_full) {
        ifp_perf_map_release(map);
        map->is_full = map->is_behind = true;
    }
}

ifp_perf_entry *ifp_perf_map_find(const ifp_perf_map *map, uint64_t address)
{
    const ifp_perf_entry key = {.start = address, .end = address + 1};
    ifp_perf_entry **node = map->is_behind ? NULL : tfind(&key, &map->entries, compare_ranges);
    return node ? *node : NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Where the location starts in "py::f:/a.py", "JS:*f /a.js:1:2" or "JS:*f file:///a.mjs:1:2". */
static size_t name_length(const char *text)
{
    if (starts_with(text, "RegExp"))
        return strlen("RegExp");
    size_t length = 0, word = 0;
    for (; text[length]; length++) {
        unsigned char byte = (unsigned char)text[length];
        if ((byte < 0x80 && !isalnum(byte) && !strchr(PUNCTUATION, byte)) ||
            (byte == ':' && starts_with(text, PYTHON_TAG) && length >= strlen(PYTHON_TAG)))
            break;
        word = byte == ' ' ? length : word;
    }
    bool ends_in_url = text[length] && word > 0 && memchr(text + word, ':', length - word);
    length = ends_in_url ? word : length;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

/* Takes a number after a colon off the end of `text`; -1 if there is none. */
static int64_t take_number(char *text)
{
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (digits == 0 || digits > 9 || colon[1 + digits])
        return -1;
    *colon = '\0';
    return strtol(colon + 1, NULL, 10);
}

static void read_location(const char *text, ifp_perf_symbol *symbol)
{
    text += strspn(text, ": ");
    text += starts_with(text, "file://") ? strlen("file://") : 0;
    if (text[0] != '/')
        return;
    snprintf(symbol->file, sizeof symbol->file, "%s", text);
    int64_t last = take_number(symbol->file), before = take_number(symbol->file);
    symbol->line = before >= 0 ? before : last;
}

bool ifp_perf_map_symbol(const ifp_perf_map *map, const ifp_perf_entry *entry, ifp_perf_symbol *out)
{
    static const char *const framed[] = {
        PYTHON_TAG, "JS:", "LazyCompile:", "Function:", "Eval:", "Script:"};
    char line[PERF_MAP_LINE_BYTES] = "";
    if (pread(map->fd, line, sizeof line - 1, entry->offset) <= 0)
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    ifp_perf_entry now;
    const char *text = read_range(line, &now);
    size_t length = text && now.start == entry->start ? name_length(text) : 0;
    if (length == 0)
        return false;
    *out = (ifp_perf_symbol){.line = -1};
    memcpy(out->name, text, length);
    for (size_t i = 0; i < IFP_COUNT(framed); i++)
        out->keeps_frame |= starts_with(text, framed[i]);
    if (out->keeps_frame)
        read_location(text + length, out);
    return true;
}
