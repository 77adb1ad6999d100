/* The one list of instruction sets. The engine's kernels and the ceilings' loops follow it. */
#ifndef INFERPROF_ISA_H
#define INFERPROF_ISA_H

#include <inferprof/status.h>
#include <stdbool.h>

/** Of two that a CPU runs, the later is preferred. */
typedef enum {
    IFP_ISA_REF,
    IFP_ISA_AVX2,
    IFP_ISA_AVX_VNNI,
    IFP_ISA_AVX512_BW, /* without VNNI */
    IFP_ISA_AVX512,
    IFP_ISA_AVX512_BF16,
    IFP_ISA_AMX,
    IFP_ISA_NEON,
    IFP_ISA_I8MM,
    IFP_ISA_COUNT,
} ifp_isa;

/** As --isa takes it. NULL for a set that has no kernels of its own. */
const char *ifp_isa_name(ifp_isa isa);

/** The set that it extends; IFP_ISA_REF for that one itself. */
ifp_isa ifp_isa_base(ifp_isa isa);

/** Whether this build has code for it, and this CPU runs that. */
bool ifp_isa_runs(ifp_isa isa);

/** The set of that name; for NULL or "auto", the best that runs here and has kernels. */
ifp_status ifp_isa_find(const char *name, ifp_isa *out, ifp_error *err);

#endif
