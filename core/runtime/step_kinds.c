#include <inferprof/status.h>
#include <inferprof/step.h>
#include <stddef.h>

static const struct {
    const char *name;
    ifp_family family;
    bool offloaded; /* a GPU does it, if the engine has one */
} steps[] = {
    [IFP_STEP_OPEN] = {"open", IFP_FAMILY_OTHER, false},
    [IFP_STEP_PACK] = {"pack", IFP_FAMILY_OTHER, false},
    [IFP_STEP_SETUP] = {"setup", IFP_FAMILY_OTHER, false},
    [IFP_STEP_EMBED] = {"embed", IFP_FAMILY_OTHER, true},
    [IFP_STEP_NORM] = {"norm", IFP_FAMILY_OTHER, false},
    [IFP_STEP_QUANTIZE] = {"quantize", IFP_FAMILY_OTHER, false},
    [IFP_STEP_QKV] = {"qkv", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_ATTENTION] = {"attention", IFP_FAMILY_ATTENTION, true},
    [IFP_STEP_ATTENTION_OUT] = {"attention_out", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_GATE_UP] = {"gate_up", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_DOWN] = {"down", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_ROUTER] = {"router", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_EXPERTS_GATE_UP] = {"experts_gate_up", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_EXPERTS_DOWN] = {"experts_down", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_RECURRENT] = {"recurrent", IFP_FAMILY_OTHER, false},
    [IFP_STEP_LOGITS] = {"logits", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_SCORE] = {"score", IFP_FAMILY_SCORE, false},
    [IFP_STEP_COPY] = {"copy", IFP_FAMILY_OTHER, true},
    [IFP_STEP_SAMPLE] = {"sample", IFP_FAMILY_SAMPLE, false},
    [IFP_STEP_PRINT] = {"print", IFP_FAMILY_PRINT, false},
    [IFP_STEP_IDLE] = {"idle", IFP_FAMILY_OTHER, false},
};

_Static_assert(IFP_COUNT(steps) == IFP_STEP_KINDS, "every step has a row");

ifp_step_list ifp_describe_steps(bool quantized, bool on_gpu)
{
    ifp_step_list list;
    for (size_t i = 0; i < IFP_STEP_KINDS; i++) {
        /* Caches, states and routers are in floats, whatever the other weights are. */
        bool in_int8 = quantized && steps[i].family != IFP_FAMILY_ATTENTION && i != IFP_STEP_ROUTER;
        list.names[i] = steps[i].name;
        list.kinds[i] =
            (ifp_kernel_kind){steps[i].family, in_int8 ? IFP_ARITHMETIC_INT8 : IFP_ARITHMETIC_FLOAT,
                              on_gpu && steps[i].offloaded ? IFP_DEVICE_GPU : IFP_DEVICE_CPU};
    }
    return list;
}
