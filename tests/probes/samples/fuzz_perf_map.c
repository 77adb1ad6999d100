/* Any file gives the same entries whole as in two pieces, and names without a URL or a pattern. */
#include "fuzz.h"
#include "samples/jit/perf_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROOM 64

static void check_name(const ifp_perf_map *map, const ifp_perf_entry *entry)
{
    ifp_perf_symbol symbol;
    if (ifp_perf_map_symbol(map, entry, &symbol) &&
        (!symbol.name[0] || strpbrk(symbol.name, "/?=\"'\\\r\n\x1b") ||
         (strncmp(symbol.name, "RegExp", 6) == 0 && symbol.name[6]) ||
         (symbol.file[0] && symbol.file[0] != '/')))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("map", MFD_CLOEXEC);
    size_t rooms[] = {ROOM, ROOM}, half = size / 2;
    ifp_perf_map pieces = {.fd = fd, .room = &rooms[0]}, whole = {.fd = fd, .room = &rooms[1]};
    if (write(fd, data, half) != (ssize_t)half)
        abort();
    ifp_perf_map_update(&pieces);
    if (write(fd, data + half, size - half) != (ssize_t)(size - half))
        abort();
    ifp_perf_map_update(&pieces);
    ifp_perf_map_update(&whole);
    for (uint64_t address = 0; address < 0x400 && size < 1000000; address += 8) {
        const ifp_perf_entry *one = ifp_perf_map_find(&pieces, address);
        const ifp_perf_entry *other = ifp_perf_map_find(&whole, address);
        if (one && other ? one->offset != other->offset || one->start > address : one != other)
            abort();
        if (one)
            check_name(&pieces, one);
    }
    ifp_perf_map_release(&pieces);
    ifp_perf_map_release(&whole);
    if (rooms[0] != ROOM || rooms[1] != ROOM)
        abort();
    close(fd);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "100 40 py::f:/a/b.py\n140 b py::<module>:<string>\n120 30 JS:*g file:///a.mjs:1:2\n",
        "0x200 0x80 int a.B.c(long[])\r\n280 20 RegExp:a/b\n2a0 20 JS:~ https://h/x?k=1:2:3\n"
        "ffffffffffffffff 2 wraps\n300 0 empty\n310 10 unended",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
