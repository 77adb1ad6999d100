/* Starts a team's threads, as one OpenMP parallel region. */
#include "places.h"
#include "team_state.h"

#include <omp.h>
#include <stdlib.h>

static ifp_worker join(ifp_team *team, const ifp_team_options *options)
{
    ifp_worker worker =
        ifp_team_take_seat(team, (unsigned)omp_get_thread_num(), options->start_ticks);
    const ifp_part *part = options->part;
    char *cpus = part ? ifp_take_place(part, worker.member,
                                       options->roams || team->threads > part->cpu_count)
                      : ifp_place_cpus();
    if (options->join)
        options->join(options->context, worker.member, cpus);
    free(cpus);
    return worker;
}

static ifp_status lead(ifp_team *team, const ifp_team_options *options, ifp_error *err)
{
    team->lead = join(team, options);
    ifp_status status = options->lead(team, options->context, err);
    ifp_team_dismiss(team);
    return status;
}

static void serve(ifp_team *team, const ifp_team_options *options)
{
    ifp_worker worker = join(team, options);
    ifp_team_serve(&worker);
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
    ifp_team team;
    if (!ifp_team_init(&team, single, batch, ifp_spin_seconds()))
        return ifp_fail_memory(err);

    ifp_status status = IFP_OK;
    int was_dynamic = omp_get_dynamic();
    omp_set_dynamic(0);
#pragma omp parallel num_threads(threads)
    {
        bool whole = (unsigned)omp_get_num_threads() == threads;
        if (whole && omp_get_thread_num() == 0)
            status = lead(&team, options, err);
        else if (whole)
            serve(&team, options);
        else if (omp_get_thread_num() == 0)
            status = ifp_fail(err, IFP_ERR_SYSTEM, "the OpenMP runtime gave %d threads, not %u",
                              omp_get_num_threads(), threads);
    }
    omp_set_dynamic(was_dynamic);
    free(team.seats);
    return status;
}
