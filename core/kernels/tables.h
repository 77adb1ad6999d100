/* The kernel tables. Only select.c may hand one out: the CPU may lack its instructions. */
#ifndef KERNELS_TABLES_H
#define KERNELS_TABLES_H

#include <inferprof/kernels.h>

extern const ifp_kernels ifp_kernels_ref;
extern const ifp_kernels ifp_kernels_avx2;
extern const ifp_kernels ifp_kernels_avx512;
extern const ifp_kernels ifp_kernels_neon;

#endif
