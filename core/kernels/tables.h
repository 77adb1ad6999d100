/*
 * How a kernel table is made: the reference fills it, and each instruction set then overrides the
 * pieces that it does better. Only select.c may call these: the CPU may lack the instructions.
 */
#ifndef KERNELS_TABLES_H
#define KERNELS_TABLES_H

#include <inferprof/kernels.h>

typedef void ifp_override(ifp_kernels *kernels);

ifp_override ifp_override_ref, ifp_override_avx2, ifp_override_avx512, ifp_override_neon,
    ifp_override_avx_vnni, ifp_override_i8mm, ifp_override_avx512_bf16, ifp_override_amx;

/** Makes it the default for any number of tokens. The former default stays on offer. */
void ifp_use_variant(ifp_type_kernels *type, ifp_variant variant);

/** Offers tiles for many tokens, with those in use as their fallback, and returns the offer. */
ifp_variant ifp_offer_tiles(ifp_type_kernels *type, const ifp_tiles *tiles);

#endif
