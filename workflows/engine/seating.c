#include "seating.h"

#include <inferprof/checked.h>
#include <inferprof/limits.h>
#include <stdlib.h>

static void count_threads(const ifp_job_options *job, unsigned usual, ifp_seat *seat)
{
    if (job->gpu_layers > 0) {
        seat->threads = seat->batch_threads = 1;
        return;
    }
    seat->threads = ifp_team_size_for(job->threads > 0 ? (unsigned)job->threads : usual);
    seat->batch_threads =
        job->batch_threads > 0 ? ifp_team_size_for((unsigned)job->batch_threads) : seat->threads;
}

static unsigned most_threads(const ifp_seat *seat)
{
    return (unsigned)ifp_max_size(seat->threads, seat->batch_threads);
}

ifp_seat ifp_seat_alone(const ifp_job_options *job)
{
    ifp_seat seat = {.job_replicas = 1, .count = 1};
    count_threads(job, 0, &seat);
    return seat;
}

static bool share_a_node(const ifp_part *a, const ifp_part *b)
{
    return !a->spans_nodes && !b->spans_nodes && a->numa_node == b->numa_node;
}

static void assign_copies(ifp_seating *seating)
{
    ifp_seat *seats = seating->seats, *end = seats + seating->count;
    for (ifp_seat *seat = seats; seat < end; seat++) {
        ifp_seat *first = seats;
        while (first < seat && !share_a_node(first->part, seat->part))
            first++;
        seat->copy = first == seat ? seating->copies++ : first->copy;
        seat->weights.threads = first->threads;
        for (const ifp_seat *other = first; other < end; other++) {
            bool shares = other == seat || share_a_node(other->part, seat->part);
            seat->weights.sharer += shares && other < seat;
            seat->weights.sharers += shares;
        }
    }
}

static void note_crowding(const ifp_job_options *job, const ifp_seating *seating, size_t cores)
{
    const char *hint = seating->seats[0].job_replicas > seating->count
                           ? "; if the launcher bound this rank, give it more CPUs"
                           : "";
    if (seating->division.count > cores) {
        fprintf(job->log, "note: %zu replicas share %zu core%s%s\n", seating->division.count, cores,
                cores == 1 ? "" : "s", hint);
        return;
    }
    for (const ifp_seat *seat = seating->seats; seat < seating->seats + seating->count; seat++) {
        unsigned own = seat->part ? seat->part->core_count : (unsigned)cores;
        if (most_threads(seat) <= own)
            continue;
        fprintf(job->log,
                "note: replica %u has %u threads on %u core%s; -t counts the threads of each "
                "replica%s\n",
                seat->replica, most_threads(seat), own, own == 1 ? "" : "s", hint);
        return;
    }
}

static ifp_status divide(size_t parts, ifp_division *out, size_t *cores, ifp_error *err)
{
    ifp_topology *machine;
    IFP_TRY(ifp_topology_load(&machine, err));
    ifp_cpuset usable = ifp_usable_cpus();
    *cores = ifp_topology_count_cores(machine, &usable);
    ifp_status status = ifp_divide_cpus(machine, &usable, parts, out, err);
    ifp_topology_free(machine);
    return status;
}

ifp_status ifp_seating_plan(const ifp_job_options *job, const ifp_link *link, ifp_seating *seating,
                            ifp_error *err)
{
    unsigned count = job->replicas > 1 ? (unsigned)job->replicas : 1;
    size_t job_replicas = (size_t)count * ifp_link_ranks(link), cores;
    if (job_replicas > IFP_MAX_JOB_REPLICAS)
        return ifp_fail(err, IFP_ERR_LIMIT, "%zu replicas in all are more than the limit of %d",
                        job_replicas, IFP_MAX_JOB_REPLICAS);
    seating->seats = calloc(count, sizeof *seating->seats);
    if (!seating->seats)
        return ifp_fail_memory(err);
    seating->count = count;
    for (unsigned i = 0; i < count; i++) {
        seating->seats[i] = (ifp_seat){.replica = ifp_link_rank(link) * count + i,
                                       .job_replicas = (unsigned)job_replicas,
                                       .index = i,
                                       .count = count};
    }
    if (job_replicas == 1 || job->gpu_layers > 0) {
        for (; seating->copies < count; seating->copies++) {
            seating->seats[seating->copies].copy = seating->copies;
            count_threads(job, 0, &seating->seats[seating->copies]);
        }
        return IFP_OK;
    }

    ifp_link_neighbours neighbours = ifp_link_sharing_cpus(link);
    size_t parts = (size_t)count * neighbours.count;
    IFP_TRY(divide(parts, &seating->division, &cores, err));
    double quota = ifp_limits_read("").cpu_quota / (double)parts;
    unsigned usual = ifp_team_size_for(0);
    for (unsigned i = 0; i < count; i++) {
        ifp_seat *seat = &seating->seats[i];
        unsigned threads = usual;
        if (parts > 1) {
            seat->part = &seating->division.parts[(size_t)neighbours.index * count + i];
            threads = ifp_threads_within_quota(ifp_min_size(seat->part->core_count, usual), quota);
        }
        count_threads(job, threads, seat);
    }
    assign_copies(seating);
    note_crowding(job, seating, cores);
    return IFP_OK;
}

ifp_status ifp_seating_reserve(ifp_seating *seating, const ifp_model *model,
                               ifp_engine_options engine, ifp_error *err)
{
    if (seating->seats[0].job_replicas == 1)
        return IFP_OK;
    ifp_engine_plan plan = {0}, total = {0};
    unsigned threads = 0;
    for (const ifp_seat *seat = seating->seats; seat < seating->seats + seating->count; seat++) {
        IFP_TRY(ifp_engine_check(model, &engine, most_threads(seat), &plan, err));
        ifp_engine_plan_add(&total, &plan);
        threads += most_threads(seat);
    }
    total.weight_bytes = plan.weight_bytes * seating->copies;
    seating->bytes =
        (double)total.weight_bytes + (double)total.cache_bytes + (double)total.buffer_bytes;
    if (seating->count == 1) /* its engine allocates for itself */
        return IFP_OK;
    ifp_error reason;
    if (ifp_engine_check_total(&total, threads, &reason) != IFP_OK)
        return ifp_fail(err, IFP_ERR_MEMORY, "%u replicas with %u cop%s of the weights: %s",
                        seating->count, seating->copies, seating->copies == 1 ? "y" : "ies",
                        reason.message);

    for (ifp_seat *seat = seating->seats; seat < seating->seats + seating->count; seat++) {
        const ifp_seat *first = seating->seats;
        while (first->copy != seat->copy)
            first++;
        seat->weights.bytes = plan.weight_bytes;
        seat->weights.pages =
            first == seat ? ifp_pages_alloc(plan.weight_bytes) : first->weights.pages;
        if (!seat->weights.pages)
            return ifp_fail_memory(err);
    }
    return IFP_OK;
}

void ifp_seating_release(ifp_seating *seating)
{
    for (unsigned i = 0; i < seating->count; i++)
        if (seating->seats[i].weights.sharer == 0)
            ifp_pages_free(seating->seats[i].weights.pages, seating->seats[i].weights.bytes);
    free(seating->seats);
    ifp_arena_release(&seating->division.memory);
}
