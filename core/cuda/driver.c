#include "driver.h"

#include <pthread.h>

#define MAX_CARDS 256
#define OLDEST_CAPABILITY 8
#define NO_CARD "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"

ifp_status ifp_cuda_check(CUresult result, unsigned card, const char *doing, ifp_error *err)
{
    const char *text = NULL;
    if (result == CUDA_SUCCESS)
        return IFP_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return ifp_fail(err, IFP_ERR_MEMORY,
                        "too little memory on GPU %u while %s; use a smaller model or type, or "
                        "fewer tokens, sequences or replicas",
                        card, doing);
    cuGetErrorString(result, &text);
    return ifp_fail(err, IFP_ERR_SYSTEM, "GPU %u failed while %s: %s (CUDA error %d)", card, doing,
                    text ? text : "no reason given", (int)result);
}

static ifp_status start_driver(ifp_error *err)
{
    const char *text = NULL;
    int version = 0;
    CUresult result = cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, NO_CARD);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "no NVIDIA driver: the libcuda.so.1 that was found is the toolkit's stub");
    if (result == CUDA_SUCCESS)
        result = cuDriverGetVersion(&version);
    if (result != CUDA_SUCCESS) {
        cuGetErrorString(result, &text);
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "the NVIDIA driver did not start: %s (CUDA error %d); check nvidia-smi",
                        text ? text : "no reason given", (int)result);
    }
    if (version / 1000 < CUDA_VERSION / 1000)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "the NVIDIA driver runs CUDA %d.%d, and this build needs %d; update the "
                        "driver, or build with an older toolkit",
                        version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
    return IFP_OK;
}

ifp_status ifp_cuda_count_cards(unsigned *out, ifp_error *err)
{
    int count = 0;
    IFP_TRY(start_driver(err));
    if (cuDeviceGetCount(&count) != CUDA_SUCCESS || count < 1)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, NO_CARD);
    *out = count < MAX_CARDS ? (unsigned)count : MAX_CARDS;
    return IFP_OK;
}

static ifp_status find_card(unsigned card, CUdevice *out, ifp_error *err)
{
    unsigned count;
    IFP_TRY(ifp_cuda_count_cards(&count, err));
    if (card >= count)
        return ifp_fail(err, IFP_ERR_USAGE, "there is no GPU %u: %u are visible", card, count);
    return ifp_cuda_check(cuDeviceGet(out, (int)card), card, "being looked up", err);
}

ifp_status ifp_cuda_attribute(unsigned card, CUdevice_attribute attribute, int *out, ifp_error *err)
{
    CUdevice device;
    IFP_TRY(find_card(card, &device, err));
    return ifp_cuda_check(cuDeviceGetAttribute(out, attribute, device), card, "being looked up",
                          err);
}

ifp_status ifp_cuda_describe_card(unsigned card, ifp_card *out, ifp_error *err)
{
    CUdevice device;
    ifp_card found = {0};
    size_t bytes = 0;
    IFP_TRY(find_card(card, &device, err));
    CUresult result = cuDeviceGetName(found.name, sizeof found.name - 1, device);
    if (result == CUDA_SUCCESS)
        result = cuDeviceGetPCIBusId(found.bus_id, sizeof found.bus_id - 1, device);
    if (result == CUDA_SUCCESS)
        result = cuDeviceTotalMem(&bytes, device);
    IFP_TRY(ifp_cuda_check(result, card, "being looked up", err));
    found.memory_bytes = bytes;
    *out = found;
    return IFP_OK;
}

static ifp_status make_context(unsigned card, CUcontext *out, ifp_error *err)
{
    CUdevice device;
    CUcontext context;
    int major, minor;
    IFP_TRY(ifp_cuda_attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, err));
    IFP_TRY(ifp_cuda_attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, err));
    if (major < OLDEST_CAPABILITY)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "GPU %u has compute capability %d.%d; the back end needs %d.0 or more",
                        card, major, minor, OLDEST_CAPABILITY);
    IFP_TRY(find_card(card, &device, err));
    IFP_TRY(ifp_cuda_check(cuDevicePrimaryCtxRetain(&context, device), card, "starting", err));
    *out = context;
    return IFP_OK;
}

/* Making a context takes the better part of a second, so each is kept. */
ifp_status ifp_cuda_enter(unsigned card, ifp_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext contexts[MAX_CARDS];
    if (card >= MAX_CARDS)
        return ifp_fail(err, IFP_ERR_USAGE, "there is no GPU %u", card);
    pthread_mutex_lock(&lock);
    ifp_status status = contexts[card] ? IFP_OK : make_context(card, &contexts[card], err);
    CUcontext context = contexts[card];
    pthread_mutex_unlock(&lock);
    IFP_TRY(status);
    return ifp_cuda_check(cuCtxSetCurrent(context), card, "starting", err);
}

ifp_status ifp_cuda_free_bytes(unsigned card, uint64_t *out, ifp_error *err)
{
    size_t free_bytes, total_bytes;
    IFP_TRY(ifp_cuda_enter(card, err));
    IFP_TRY(ifp_cuda_check(cuMemGetInfo(&free_bytes, &total_bytes), card, "being looked up", err));
    *out = free_bytes;
    return IFP_OK;
}
