/* The driver's view of the cards. */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include <cuda.h>
#include <inferprof/backend.h>

/** IFP_OK for CUDA_SUCCESS. `doing` completes "while ...". */
ifp_status ifp_cuda_check(CUresult result, unsigned card, const char *doing, ifp_error *err);

/** Makes the card's context the calling thread's. It lives as long as the process. */
ifp_status ifp_cuda_enter(unsigned card, ifp_error *err);

ifp_status ifp_cuda_attribute(unsigned card, CUdevice_attribute attribute, int *out,
                              ifp_error *err);

/* These are ifp_backend's. */
ifp_status ifp_cuda_count_cards(unsigned *out, ifp_error *err);
ifp_status ifp_cuda_describe_card(unsigned card, ifp_card *out, ifp_error *err);
ifp_status ifp_cuda_free_bytes(unsigned card, uint64_t *out, ifp_error *err);
ifp_status ifp_cuda_measure_bandwidth(unsigned card, double *bytes_per_s, ifp_error *err);

#endif
