/* The executable mappings of each living process. */
#include "state.h"

#include <inferprof/memory.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REGIONS 200000

typedef struct address_space {
    uint64_t pid;
    code_region *regions; /* by start; they do not overlap */
    size_t count;
} address_space;

static size_t spaces_up_to(const address_spaces *all, int pid)
{
    return ifp_count_up_to(all->spaces, all->count, sizeof *all->spaces, (uint64_t)pid);
}

static address_space *find_space(const address_spaces *all, int pid)
{
    size_t below = spaces_up_to(all, pid);
    return below && all->spaces[below - 1].pid == (uint64_t)pid ? &all->spaces[below - 1] : NULL;
}

static void remove_space(address_spaces *all, int pid)
{
    address_space *space = find_space(all, pid);
    if (!space)
        return;
    all->region_count -= space->count;
    free(space->regions);
    all->count--;
    memmove(space, space + 1, (size_t)(all->spaces + all->count - space) * sizeof *space);
}

/* Takes the regions. */
static void replace_space(ifp_samples *samples, int pid, code_region *regions, size_t count)
{
    address_spaces *all = &samples->spaces;
    remove_space(all, pid);
    if (!regions || all->region_count + count > MAX_REGIONS ||
        !ifp_array_reserve(&all->spaces, &all->capacity, all->count + 1, sizeof *all->spaces)) {
        free(regions);
        return;
    }
    size_t at = spaces_up_to(all, pid);
    memmove(&all->spaces[at + 1], &all->spaces[at], (all->count++ - at) * sizeof *all->spaces);
    all->spaces[at] = (address_space){(uint64_t)pid, regions, count};
    all->region_count += count;
}

void ifp_samples_map(ifp_samples *samples, int pid, const ifp_mapping *mapping)
{
    code_region added = {mapping->start, mapping->start + mapping->length, mapping->file_offset,
                         NONE};
    if (added.end <= added.start)
        return;
    added.module = ifp_modules_find(&samples->modules, pid, mapping);
    const address_space *old = find_space(&samples->spaces, pid);
    size_t old_count = old ? old->count : 0;
    code_region *regions = malloc((old_count + 2) * sizeof *regions);
    size_t count = 0;
    for (size_t i = 0; regions && i < old_count && old->regions[i].start < added.start; i++) {
        regions[count] = old->regions[i];
        if (regions[count].end > added.start)
            regions[count].end = added.start;
        count++;
    }
    if (regions)
        regions[count++] = added;
    for (size_t i = 0; regions && i < old_count; i++) {
        code_region after = old->regions[i];
        if (after.end <= added.end)
            continue;
        if (after.start < added.end) {
            after.file_offset += added.end - after.start;
            after.start = added.end;
        }
        regions[count++] = after;
    }
    replace_space(samples, pid, regions, count);
}

void ifp_samples_fork(ifp_samples *samples, int parent_pid, int pid)
{
    const address_space *parent = find_space(&samples->spaces, parent_pid);
    code_region *regions = parent ? malloc(parent->count * sizeof *regions) : NULL;
    if (regions)
        memcpy(regions, parent->regions, parent->count * sizeof *regions);
    ifp_map_files_forget(&samples->modules.perf_maps, pid);
    replace_space(samples, pid, regions, regions ? parent->count : 0);
}

void ifp_samples_forget(ifp_samples *samples, int pid)
{
    remove_space(&samples->spaces, pid);
    ifp_map_files_forget(&samples->modules.perf_maps, pid);
}

const code_region *ifp_spaces_find(const address_spaces *all, int pid, uint64_t address)
{
    const address_space *space = find_space(all, pid);
    if (!space)
        return NULL;
    size_t below = ifp_count_up_to(space->regions, space->count, sizeof(code_region), address);
    return below && address < space->regions[below - 1].end ? &space->regions[below - 1] : NULL;
}

bool ifp_samples_covers(const ifp_samples *samples, int pid, uint64_t address)
{
    return ifp_spaces_find(&samples->spaces, pid, address) != NULL;
}

void ifp_spaces_release(address_spaces *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->spaces[i].regions);
    free(all->spaces);
}
