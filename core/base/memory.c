#include <inferprof/memory.h>

#include <inferprof/checked.h>
#include <inferprof/numa.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_BLOCK_BYTES ((size_t)64 << 10)

struct ifp_arena_block {
    struct ifp_arena_block *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static void *fail(ifp_arena *arena)
{
    arena->failed = true;
    return NULL;
}

void *ifp_arena_alloc(ifp_arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (!ifp_checked_mul(count, item_bytes, &bytes) || bytes > SIZE_MAX / 4)
        return fail(arena);
    bytes = ifp_round_up(bytes, alignof(max_align_t));

    struct ifp_arena_block *block = arena->blocks;
    if (!block || bytes > block->capacity - block->used) {
        /* A large request gets a block of its own, behind the one that is being filled. */
        bool large = bytes > ARENA_BLOCK_BYTES / 4;
        struct ifp_arena_block **link = large && block ? &block->next : &arena->blocks;
        size_t capacity = large ? bytes : ARENA_BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return fail(arena);
        block->capacity = capacity;
        block->next = *link;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

char *ifp_arena_strndup(ifp_arena *arena, const char *text, size_t length)
{
    char *copy = length < SIZE_MAX ? ifp_arena_alloc(arena, length + 1, 1) : fail(arena);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *ifp_arena_strdup(ifp_arena *arena, const char *text)
{
    return ifp_arena_strndup(arena, text, strlen(text));
}

char *ifp_arena_vprintf(ifp_arena *arena, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return fail(arena);
    char *copy = ifp_arena_strdup(arena, text);
    free(text);
    return copy;
}

char *ifp_arena_printf(ifp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ifp_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

const char *ifp_arena_format(ifp_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = ifp_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text ? text : "";
}

const char *ifp_arena_keep(ifp_arena *arena, ifp_text *text)
{
    const char *copy = text->failed ? fail(arena) : ifp_arena_strdup(arena, ifp_text_string(text));
    ifp_text_release(text);
    return copy ? copy : "";
}

void ifp_arena_release(ifp_arena *arena)
{
    arena->failed = false;
    while (arena->blocks) {
        struct ifp_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

bool ifp_array_reserve(void *array, size_t *capacity, size_t needed, size_t item_bytes)
{
    if (needed <= *capacity)
        return true;
    size_t grown = ifp_max_size(ifp_max_size(needed, 8), *capacity + *capacity / 2);
    size_t bytes;
    if (!ifp_checked_mul(grown, item_bytes, &bytes))
        return false;
    char *items;
    memcpy(&items, array, sizeof items);
    items = realloc(items, bytes);
    if (!items)
        return false;
    memset(items + *capacity * item_bytes, 0, (grown - *capacity) * item_bytes);
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}

void *ifp_pages_alloc(size_t bytes)
{
    if (bytes == 0 || bytes > SIZE_MAX / 4)
        return NULL;
    /* Map too much and trim, since only aligned ranges get huge pages. */
    size_t kept = ifp_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *mapped = mmap(NULL, kept + IFP_HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = ifp_round_up((uintptr_t)mapped, IFP_HUGE_PAGE_BYTES) - (uintptr_t)mapped;
    if (lead > 0)
        munmap(mapped, lead);
    munmap(mapped + lead + kept, IFP_HUGE_PAGE_BYTES - lead);
    madvise(mapped + lead, kept, MADV_HUGEPAGE); /* only advice: small pages work too */
    return mapped + lead;
}

void *ifp_shared_alloc(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void ifp_pages_free(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, bytes);
}
