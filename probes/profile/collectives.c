#include <inferprof/collectives.h>

#include <math.h>
#include <string.h>

static const ifp_collective catalogue[IFP_COLL_KIND_COUNT] = {
    {IFP_COLL_ALL_REDUCE, "all_reduce", .bus = IFP_BUS_TWICE_OTHERS, .reduces = true},
    {IFP_COLL_BROADCAST, "broadcast", .alias = "bcast", .has_root = true},
    {IFP_COLL_REDUCE, "reduce", .reduces = true, .has_root = true},
    {IFP_COLL_ALL_GATHER, "all_gather", .bus = IFP_BUS_OTHERS, .divides = true},
    {IFP_COLL_REDUCE_SCATTER, "reduce_scatter", .bus = IFP_BUS_OTHERS, .reduces = true,
     .divides = true},
    {IFP_COLL_ALLTOALL, "alltoall", .bus = IFP_BUS_OTHERS, .divides = true},
    {IFP_COLL_SENDRECV, "sendrecv", .bus = IFP_BUS_ONE},
    {IFP_COLL_SCATTER, "scatter", .bus = IFP_BUS_OTHERS, .has_root = true, .divides = true},
    {IFP_COLL_GATHER, "gather", .bus = IFP_BUS_OTHERS, .has_root = true, .divides = true},
    {IFP_COLL_ALLTOALLV, "alltoallv", .bus = IFP_BUS_OTHERS, .divides = true},
    {IFP_COLL_HYPERCUBE, "hypercube", .divides = true},
};

const ifp_collective *ifp_collective_of(ifp_coll_kind kind)
{
    return &catalogue[kind];
}

/* Without regard to case or to marks between words, and in no locale's way. */
static bool spells(const char *text, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("_- ", text[i]))
            continue;
        name += *name == '_';
        if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) != *name++)
            return false;
    }
    return *name == '\0';
}

const ifp_collective *ifp_collective_find(const char *name)
{
    if (!name)
        return NULL;
    if (strncmp(name, "osu_", 4) == 0)
        name += 4;
    const char *suffix = strstr(name, "_perf");
    size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    for (size_t i = 0; i < IFP_COUNT(catalogue); i++) {
        const ifp_collective *entry = &catalogue[i];
        if (spells(name, length, entry->name) ||
            (entry->alias && spells(name, length, entry->alias)))
            return entry;
    }
    return NULL;
}

double ifp_bus_factor(const ifp_collective *collective, int64_t ranks)
{
    if (collective && collective->bus == IFP_BUS_ONE)
        return 1;
    if (!collective || ranks < 1)
        return NAN;
    return (collective->bus == IFP_BUS_TWICE_OTHERS ? 2 : 1) * (double)(ranks - 1) / (double)ranks;
}

double ifp_coll_size_parts(const ifp_coll_run_row *run)
{
    const ifp_collective *collective = ifp_collective_find(run->collective);
    if (!collective || !collective->divides || !run->tool)
        return 1;
    bool prints_part = strcmp(run->tool, "ucc_perftest") == 0 ||
                       (strcmp(run->tool, "osu") == 0 && !collective->reduces);
    return !prints_part ? 1 : run->ranks > 0 ? (double)run->ranks : NAN;
}

ifp_coll_figures ifp_coll_unknown_figures(void)
{
    return (ifp_coll_figures){.time_s = NAN,
                              .algbw_gb_s = NAN,
                              .busbw_gb_s = NAN,
                              .wrong = IFP_UNKNOWN,
                              .error = NAN,
                              .min_s = NAN,
                              .max_s = NAN};
}

ifp_coll_run_row ifp_coll_unknown_run(void)
{
    return (ifp_coll_run_row){.line = IFP_UNKNOWN,
                              .ranks = IFP_UNKNOWN,
                              .nodes = IFP_UNKNOWN,
                              .iterations = IFP_UNKNOWN,
                              .complete = IFP_UNKNOWN,
                              .avg_busbw_gb_s = NAN,
                              .out_of_bounds = IFP_UNKNOWN};
}

ifp_coll_row ifp_coll_unknown_row(void)
{
    return (ifp_coll_row){.line = IFP_UNKNOWN,
                          .size_bytes = IFP_UNKNOWN,
                          .count = IFP_UNKNOWN,
                          .root = IFP_UNKNOWN,
                          .out_of_place = ifp_coll_unknown_figures(),
                          .in_place = ifp_coll_unknown_figures()};
}
