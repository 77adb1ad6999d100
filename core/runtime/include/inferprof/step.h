/* The kinds of step that the engine takes, which a profile knows as its kernels. */
#ifndef INFERPROF_STEP_H
#define INFERPROF_STEP_H

#include <inferprof/kernel_kind.h>
#include <inferprof/model.h>
#include <stdbool.h>

/** What a step does: the `kernel` of its spans. */
typedef enum {
    IFP_STEP_OPEN,
    IFP_STEP_PACK,
    IFP_STEP_SETUP,
    IFP_STEP_EMBED,
    IFP_STEP_NORM,
    IFP_STEP_QUANTIZE,
    IFP_STEP_QKV,
    IFP_STEP_ATTENTION,
    IFP_STEP_ATTENTION_OUT,
    IFP_STEP_GATE_UP,
    IFP_STEP_DOWN,
    IFP_STEP_ROUTER,
    IFP_STEP_EXPERTS_GATE_UP,
    IFP_STEP_EXPERTS_DOWN,
    IFP_STEP_RECURRENT,
    IFP_STEP_LOGITS,
    IFP_STEP_SCORE,
    IFP_STEP_COPY,
    IFP_STEP_SAMPLE,
    IFP_STEP_PRINT,
    IFP_STEP_IDLE,
    IFP_STEP_KINDS,
} ifp_step;

typedef struct {
    const char *names[IFP_STEP_KINDS];
    ifp_kernel_kind kinds[IFP_STEP_KINDS];
} ifp_step_list;

/** A step's arithmetic is that of most of its weights, and float if it has none. */
ifp_step_list ifp_describe_steps(const ifp_model_info *model, bool on_gpu);

#endif
