/* Seating replicas on GPUs: each gets a card, and the CPUs nearest to it. */
#ifndef WORKFLOWS_ENGINE_GPU_SEATS_H
#define WORKFLOWS_ENGINE_GPU_SEATS_H

#include "seating.h"

/** Fails, naming the cause and the way back to the CPU, unless the job's cards are there. */
ifp_status ifp_gpus_require(const ifp_job_options *job, ifp_error *err);

/**
 * Completes this process's seats, which must stay where they are: it checks each card's memory and
 * results, and measures its bandwidth. All ranks call it together, as for ifp_census_take().
 */
ifp_status ifp_gpus_seat(const ifp_job_options *job, ifp_link *link, const ifp_model *model,
                         ifp_engine_options engine, ifp_seat *seats, ifp_error *err);

#endif
