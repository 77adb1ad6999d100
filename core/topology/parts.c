#include <inferprof/parts.h>

#include "cores.h"

typedef enum {
    LEVEL_NODE,
    LEVEL_CACHE,
    LEVEL_CORE,
    LEVEL_CPU,
    LEVEL_COUNT,
} level;

/* Allowed CPUs that follow one another in the topology, and the parts that they will go to. */
typedef struct {
    const ifp_cpu **cpus;
    size_t cpu_count, core_count;
    ifp_part *parts;
    size_t part_count;
} stretch;

static bool together(const ifp_cpu *a, const ifp_cpu *b, level at)
{
    switch (at) {
    case LEVEL_NODE:
        return a->numa_node == b->numa_node;
    case LEVEL_CACHE:
        return a->cache == b->cache;
    case LEVEL_CORE:
        return a->core >= 0 && a->core == b->core;
    default:
        return false;
    }
}

static bool starts(const stretch *whole, size_t index, level at)
{
    return index == 0 || !together(whole->cpus[index - 1], whole->cpus[index], at);
}

/* Fills `pieces`, and returns their number. */
static size_t cut(const stretch *whole, level at, stretch *pieces)
{
    size_t count = 0;
    for (size_t i = 0; i < whole->cpu_count; i++) {
        bool fresh = starts(whole, i, at);
        if (fresh)
            pieces[count++] = (stretch){.cpus = whole->cpus + i};
        pieces[count - 1].cpu_count++;
        pieces[count - 1].core_count += fresh || starts(whole, i, LEVEL_CORE);
    }
    return count;
}

static void give(const stretch *piece, ifp_part *part)
{
    for (size_t i = 0; i < piece->cpu_count; i++)
        ifp_cpuset_add(&part->set, (size_t)piece->cpus[i]->number);
}

/* With fewer parts than pieces, each takes whole pieces until it has its share of the cores. */
static void join_pieces(const stretch *whole, const stretch *pieces, size_t count)
{
    size_t cores_left = 0;
    for (size_t i = 0; i < count; i++)
        cores_left += pieces[i].core_count;
    for (size_t part = 0, next = 0; part < whole->part_count; part++) {
        size_t parts_left = whole->part_count - part, taken = 0;
        do {
            give(&pieces[next], &whole->parts[part]);
            taken += pieces[next++].core_count;
        } while (count - next >= parts_left &&
                 (2 * taken + pieces[next].core_count) * parts_left <= 2 * cores_left);
        cores_left -= taken;
    }
}

static size_t even_share(size_t total, size_t index, size_t count)
{
    return total / count + (index < total % count);
}

/* Each part gets its share of the fast cores, and slow ones up to its share of all. */
static void deal_cores(const stretch *whole, const stretch *cores, size_t count)
{
    size_t fast = 0, next[2] = {0, 0};
    for (size_t i = 0; i < count; i++)
        fast += !cores[i].cpus[0]->slow;
    for (size_t part = 0; part < whole->part_count; part++) {
        for (size_t i = 0; i < even_share(count, part, whole->part_count); i++) {
            bool slow = i >= even_share(fast, part, whole->part_count);
            while (cores[next[slow]].cpus[0]->slow != slow)
                next[slow]++;
            give(&cores[next[slow]++], &whole->parts[part]);
        }
    }
}

/* What each of its parts would have with one more. Any whole core beats any share of one. */
static double room_for_another(const stretch *piece)
{
    double parts = (double)piece->part_count + 1;
    if (piece->part_count < piece->core_count)
        return IFP_MAX_CPUS + (double)piece->core_count / parts;
    return (double)piece->cpu_count / parts;
}

/* This makes the smallest part, which the others will wait for, as large as it can be. */
static void apportion(const stretch *whole, stretch *pieces, size_t count)
{
    for (size_t part = 0; part < whole->part_count; part++) {
        stretch *roomiest = pieces;
        for (stretch *piece = pieces; piece < pieces + count; piece++)
            if (room_for_another(piece) > room_for_another(roomiest))
                roomiest = piece;
        roomiest->part_count++;
    }
    for (size_t i = 0, first = 0; i < count; first += pieces[i++].part_count)
        pieces[i].parts = whole->parts + first;
}

/* `pieces` has room for a piece for each CPU, at this level and every later one. */
/* NOLINTNEXTLINE(misc-no-recursion): each call is a level lower, and there are four */
static void divide(const stretch *whole, level at, stretch *pieces)
{
    if (whole->part_count <= 1 || at == LEVEL_COUNT) {
        for (size_t part = 0; part < whole->part_count; part++)
            give(whole, &whole->parts[part]);
        return;
    }
    size_t count = cut(whole, at, pieces);
    if (at == LEVEL_CORE && whole->part_count <= count) {
        deal_cores(whole, pieces, count);
    } else if (whole->part_count < count) {
        join_pieces(whole, pieces, count);
    } else {
        apportion(whole, pieces, count);
        for (size_t i = 0; i < count; i++)
            divide(&pieces[i], at + 1, pieces + count);
    }
}

/* Fills in all that follows from the part's set. */
static bool describe(const ifp_topology *topology, ifp_arena *memory, ifp_part *part)
{
    ifp_arena scratch = {0};
    ifp_core_list list;
    unsigned *cpus = ifp_arena_alloc(memory, ifp_cpuset_count(&part->set), sizeof *cpus);
    bool listed = cpus && ifp_list_cores(topology, &part->set, &scratch, &list);
    if (listed) {
        part->cpus = cpus;
        part->cpu_count = (unsigned)list.cpu_count;
        part->core_count = (unsigned)list.count;
        part->numa_node = list.cpus[0]->numa_node;
        for (size_t i = 0; i < list.cpu_count; i++) {
            const ifp_cpu *cpu = i < list.count ? list.cores[i].cpu : list.cpus[i];
            cpus[i < list.count ? list.cores[i].ranks[IFP_RANK_SPREAD] : i] = (unsigned)cpu->number;
            part->spans_nodes |= cpu->numa_node != part->numa_node;
            part->numa_node = cpu->numa_node < part->numa_node ? cpu->numa_node : part->numa_node;
        }
    }
    ifp_arena_release(&scratch);
    return listed;
}

static ifp_status fill(const ifp_topology *topology, const ifp_cpuset *allowed,
                       ifp_division *division, ifp_error *err)
{
    ifp_arena *memory = &division->memory;
    stretch whole = {.cpus = ifp_arena_alloc(memory, topology->cpu_count, sizeof(const ifp_cpu *)),
                     .parts = ifp_arena_alloc(memory, division->count, sizeof *whole.parts),
                     .part_count = division->count};
    stretch *pieces = ifp_arena_alloc(memory, LEVEL_COUNT * topology->cpu_count, sizeof *pieces);
    if (!whole.cpus || !whole.parts || !pieces)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (ifp_cpuset_has(allowed, (size_t)topology->cpus[i].number))
            whole.cpus[whole.cpu_count++] = &topology->cpus[i];
    if (whole.cpu_count == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "none of the topology's CPUs is allowed");

    divide(&whole, LEVEL_NODE, pieces);
    for (ifp_part *part = whole.parts; part < whole.parts + whole.part_count; part++)
        if (!describe(topology, memory, part))
            return ifp_fail_memory(err);
    division->parts = whole.parts;
    return IFP_OK;
}

ifp_status ifp_divide_cpus(const ifp_topology *topology, const ifp_cpuset *allowed, size_t count,
                           ifp_division *out, ifp_error *err)
{
    if (count < 1 || count > IFP_MAX_CPU_PARTS)
        return ifp_fail(err, IFP_ERR_LIMIT, "a host takes from 1 to %d replicas, not %zu",
                        IFP_MAX_CPU_PARTS, count);
    ifp_division division = {.count = count};
    ifp_status status = fill(topology, allowed ? allowed : &topology->allowed_cpus, &division, err);
    if (status == IFP_OK)
        *out = division;
    else
        ifp_arena_release(&division.memory);
    return status;
}
