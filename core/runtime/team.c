/* Starts a team's threads, as one OpenMP parallel region. */
#include "homes.h"
#include "places.h"
#include "team_state.h"

#include <inferprof/numa.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>

typedef struct {
    ifp_team team;
    const ifp_team_options *options;
    /* The rest is unused with one NUMA node. */
    ifp_topology *topology;
    bool assigns_homes;
    int homes[IFP_MAX_THREADS]; /* each member's node; -1 if it may run on several */
} team_start;

static bool roams_in_part(const team_start *start)
{
    const ifp_team_options *options = start->options;
    return options->part && (options->roams || start->team.threads > options->part->cpu_count);
}

/* Without a topology, the team is one group. */
static void plan_homes(team_start *start)
{
    ifp_cpuset allowed;
    const ifp_part *part = start->options->part;
    if ((part && (start->options->roams || !part->spans_nodes)) || !ifp_has_several_numa_nodes() ||
        ifp_cpuset_of_thread(0, &allowed, NULL) != IFP_OK ||
        ifp_topology_load(&start->topology, NULL) != IFP_OK)
        return;
    start->assigns_homes = !part && ifp_binding_is_open();
    if (start->assigns_homes)
        ifp_choose_homes(start->topology, &allowed, sched_getcpu(), start->team.threads,
                         start->homes);
}

/* All members call this together. `mask` is the caller's. */
static void settle(team_start *start, unsigned member, const ifp_cpuset *mask)
{
    int *home = &start->homes[member];
    ifp_cpuset near = ifp_cpus_on_node(start->topology, mask, *home);
    if (!start->assigns_homes || ifp_cpuset_confine(&near, NULL) != IFP_OK)
        *home = ifp_home_of(start->topology, mask);
#pragma omp barrier
#pragma omp single
    ifp_team_group(&start->team, start->homes);
}

static ifp_status take_part(team_start *start, unsigned member, ifp_error *err)
{
    const ifp_team_options *options = start->options;
    ifp_team *team = &start->team;
    char *cpus = options->part ? ifp_take_place(options->part, member, roams_in_part(start))
                               : ifp_place_cpus();
    ifp_cpuset mask = {0};
    if (start->topology) {
        ifp_cpuset_of_thread(0, &mask, NULL);
        settle(start, member, &mask);
    }
    ifp_worker worker = ifp_team_take_seat(team, member, options->start_ticks);
    if (options->join)
        options->join(options->context, member, cpus);
    free(cpus);

    ifp_status status = IFP_OK;
    if (member == 0) {
        team->lead = worker;
        status = options->lead(team, options->context, err);
        ifp_team_dismiss(team);
    } else {
        ifp_team_serve(&worker);
    }
    if (start->assigns_homes) /* the threads outlive the team */
        ifp_cpuset_confine(&mask, NULL);
    return status;
}

ifp_status ifp_team_run(const ifp_team_options *options, ifp_error *err)
{
    unsigned single = ifp_team_size_for(options->threads);
    unsigned batch =
        options->batch_threads > 0 ? ifp_team_size_for(options->batch_threads) : single;
    unsigned threads = batch > single ? batch : single;
    if (threads > IFP_MAX_THREADS)
        return ifp_fail(err, IFP_ERR_LIMIT, "%u threads are more than the limit of %d", threads,
                        IFP_MAX_THREADS);
    team_start start = {.options = options};
    if (!ifp_team_init(&start.team, single, batch, ifp_spin_seconds()))
        return ifp_fail_memory(err);
    plan_homes(&start);

    ifp_status status = IFP_OK;
    int was_dynamic = omp_get_dynamic();
    omp_set_dynamic(0);
#pragma omp parallel num_threads(threads)
    {
        bool whole = (unsigned)omp_get_num_threads() == threads;
        if (whole && omp_get_thread_num() == 0)
            status = take_part(&start, 0, err);
        else if (whole)
            take_part(&start, (unsigned)omp_get_thread_num(), NULL);
        else if (omp_get_thread_num() == 0)
            status = ifp_fail(err, IFP_ERR_SYSTEM, "the OpenMP runtime gave %d threads, not %u",
                              omp_get_num_threads(), threads);
    }
    omp_set_dynamic(was_dynamic);
    ifp_topology_free(start.topology);
    free(start.team.seats);
    return status;
}
