#include "gpu_placement.h"

#include "host_exchange.h"

#include <inferprof/gpu_places.h>
#include <inferprof/printable.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef char bus_id[sizeof((ifp_gpu_info){0}).bus_id];

ifp_status ifp_gpus_require(const ifp_job_options *job, ifp_error *err)
{
    unsigned gpu_count;
    ifp_gpu_info info;
    ifp_error cause;
    ifp_status status = ifp_gpus_count(&gpu_count, &cause);
    for (size_t i = 0; i < job->gpus.count && status == IFP_OK; i++)
        status = ifp_gpu_describe((unsigned)job->gpus.values[i], &info, &cause);
    if (status == IFP_OK)
        return IFP_OK;
    return ifp_fail(err, status, "cannot use a GPU: %s. With -ngl 0 this runs on the CPU",
                    cause.message);
}

ifp_status ifp_job_list_devices(FILE *output, ifp_error *err)
{
    unsigned gpu_count = 0;
    ifp_error cause;
    fputs("Available devices:\n", output);
    if (ifp_gpus_count(&gpu_count, &cause) != IFP_OK)
        fprintf(output, "  (none: %s)\n", cause.message);
    for (unsigned i = 0; i < gpu_count; i++) {
        ifp_gpu_info info;
        uint64_t free_bytes;
        IFP_TRY(ifp_gpu_describe(i, &info, err));
        if (ifp_gpu_free_bytes(i, &free_bytes, &cause) == IFP_OK)
            ifp_print_line(output, "  CUDA%u: %s (%" PRIu64 " MiB, %" PRIu64 " MiB free)", i,
                           info.name, info.memory_bytes >> 20, free_bytes >> 20);
        else
            ifp_print_line(output, "  CUDA%u: %s (%" PRIu64 " MiB, not usable: %s)", i, info.name,
                           info.memory_bytes >> 20, cause.message);
    }
    return IFP_OK;
}

/* `first` is the number, among the host's replicas, of this process's first. */
static ifp_status deal_gpus(const ifp_job_options *job, size_t first, ifp_assignment *assignments,
                            ifp_error *err)
{
    unsigned visible;
    IFP_TRY(ifp_gpus_count(&visible, err));
    for (size_t i = 0; i < assignments->count; i++) {
        ifp_gpu_assignment *gpu = &assignments[i].gpu;
        size_t gpu_index = job->gpus.count > 0
                               ? (size_t)job->gpus.values[(first + i) % job->gpus.count]
                               : (first + i) % visible;
        gpu->choice = (ifp_gpu_choice){.used = true, .gpu_index = (unsigned)gpu_index};
        IFP_TRY(ifp_gpu_describe(gpu->choice.gpu_index, &gpu->info, err));
    }
    return IFP_OK;
}

/* Ranks may number the GPUs differently, or each see only its own; bus ids hold for the host. */
static ifp_status tell_gpus(ifp_link *link, const ifp_assignment *assignments,
                            ifp_host_exchange *host_exchange, ifp_error *err)
{
    bus_id own[IFP_MAX_REPLICAS];
    for (size_t i = 0; i < assignments->count; i++)
        strncpy(own[i], assignments[i].gpu.info.bus_id, sizeof *own);
    return ifp_host_exchange_take(link, own, assignments->count * sizeof *own, host_exchange, err);
}

static void take_place(const ifp_gpu_request *host, const ifp_gpu_place *place,
                       ifp_assignment *assignment)
{
    ifp_gpu_assignment *gpu = &assignment->gpu;
    for (size_t i = 0; i < host->host_count; i++)
        gpu->sharers += strcmp(host->bus_ids[i], gpu->info.bus_id) == 0;
    gpu->is_far = place->distance == IFP_GPU_FAR;
    gpu->cpu = place->cpu;
    gpu->part = (ifp_part){.set = place->cpus,
                           .cpus = &gpu->cpu,
                           .cpu_count = 1,
                           .core_count = 1,
                           .numa_node = place->numa_node};
    assignment->part = &gpu->part;
}

/* The plan is made as if each of the host's replicas had a GPU of its own in that place. */
static ifp_status place_threads(const ifp_text *host_gpus, size_t first,
                                ifp_assignment *assignments, ifp_error *err)
{
    size_t replicas = host_gpus->length / sizeof(bus_id);
    const char **bus_ids = calloc(replicas, sizeof *bus_ids);
    ifp_gpu_place *places = calloc(assignments->count, sizeof *places);
    ifp_cpuset usable = ifp_usable_cpus();
    ifp_gpu_request request = {.bus_ids = bus_ids,
                               .gpu_count = replicas,
                               .allowed = &usable,
                               .first = first,
                               .count = assignments->count,
                               .host_count = replicas};
    for (size_t i = 0; bus_ids && i < replicas; i++)
        bus_ids[i] = host_gpus->data + i * sizeof(bus_id);
    ifp_topology *machine = NULL;
    ifp_status status =
        bus_ids && places ? ifp_topology_with_devices(NULL, &machine, err) : ifp_fail_memory(err);
    if (status == IFP_OK)
        status = ifp_plan_gpu_places(machine, &request, places, err);
    for (size_t i = 0; status == IFP_OK && i < request.count; i++)
        take_place(&request, &places[i], &assignments[i]);
    ifp_topology_free(machine);
    free(places);
    free(bus_ids);
    return status;
}

static bool is_first_on_gpu(const ifp_assignment *assignments, const ifp_assignment *assignment)
{
    while (assignments->gpu.choice.gpu_index != assignment->gpu.choice.gpu_index)
        assignments++;
    return assignments == assignment;
}

static void print_notes(const ifp_job_options *job, const ifp_model *model,
                        const ifp_assignment *assignments)
{
    size_t layers = ifp_model_describe(model)->config.layers;
    if ((size_t)job->gpu_layers < layers)
        fprintf(job->log, "note: -ngl is all or nothing here: all %zu layers go on the GPU\n",
                layers);
    if (job->threads > 1 || job->batch_threads > 1)
        fputs("note: -t and -tb change nothing on a GPU: a replica has one host thread\n",
              job->log);
    if (job->gpus.count > assignments->job_replicas)
        fputs("note: a model is never split between GPUs; each replica (-dp) takes one\n",
              job->log);
    for (const ifp_assignment *assignment = assignments;
         assignment < assignments + assignments->count; assignment++) {
        const ifp_gpu_assignment *gpu = &assignment->gpu;
        if (gpu->sharers > 1 && is_first_on_gpu(assignments, assignment))
            fprintf(job->log, "note: %u replicas share GPU %u, and so its memory and its time\n",
                    gpu->sharers, gpu->choice.gpu_index);
        if (gpu->is_far && is_first_on_gpu(assignments, assignment))
            fprintf(job->log, "note: none of the allowed CPUs is near GPU %u\n",
                    gpu->choice.gpu_index);
    }
}

static ifp_status check_gpus(const ifp_model *model, ifp_engine_options engine,
                             const ifp_assignment *assignments, ifp_error *err)
{
    for (const ifp_assignment *assignment = assignments;
         assignment < assignments + assignments->count; assignment++) {
        ifp_engine_plan plan;
        engine.gpu = assignment->gpu.choice;
        engine.gpu.sharers = assignment->gpu.sharers;
        if (is_first_on_gpu(assignments, assignment))
            IFP_TRY(ifp_engine_check(model, &engine, 1, &plan, err));
    }
    return IFP_OK;
}

static ifp_status measure_gpus(ifp_assignment *assignments, ifp_error *err)
{
    ifp_assignment *end = assignments + assignments->count;
    for (ifp_assignment *assignment = assignments; assignment < end; assignment++) {
        if (!is_first_on_gpu(assignments, assignment))
            continue;
        IFP_TRY(
            ifp_gpu_measure(assignment->gpu.choice.gpu_index, &assignment->gpu.bytes_per_s, err));
        for (ifp_assignment *other = assignment; other < end; other++)
            if (other->gpu.choice.gpu_index == assignment->gpu.choice.gpu_index)
                other->gpu.bytes_per_s = assignment->gpu.bytes_per_s;
    }
    return IFP_OK;
}

/* A host's ranks may share a GPU, and would each find a part of its bandwidth. */
static ifp_status measure_in_turn(ifp_link *link, unsigned own_turn, unsigned turns,
                                  ifp_assignment *assignments, ifp_error *err)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        ifp_host_exchange barrier = {0};
        ifp_status status = ifp_host_exchange_take(link, "", 1, &barrier, err);
        ifp_text_release(&barrier.entries);
        IFP_TRY(status);
        if (turn == own_turn)
            IFP_TRY(measure_gpus(assignments, err));
    }
    return IFP_OK;
}

ifp_status ifp_assign_gpus(const ifp_job_options *job, ifp_link *link, const ifp_model *model,
                           ifp_engine_options engine, ifp_assignment *assignments, ifp_error *err)
{
    unsigned index_on_host = link ? ifp_link_where(link).index_on_host : 0;
    size_t first = (size_t)index_on_host * assignments->count;
    IFP_TRY(deal_gpus(job, first, assignments, err));
    ifp_host_exchange host_exchange = {0};
    ifp_status status = tell_gpus(link, assignments, &host_exchange, err);
    if (status == IFP_OK)
        status = place_threads(&host_exchange.entries, first, assignments, err);
    ifp_text_release(&host_exchange.entries);
    IFP_TRY(status);
    IFP_TRY(check_gpus(model, engine, assignments, err));
    print_notes(job, model, assignments);
    return measure_in_turn(link, index_on_host, host_exchange.most_ranks, assignments, err);
}
