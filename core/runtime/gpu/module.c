#include "module.h"

#include <dlfcn.h>
#include <errno.h>
#include <inferprof/pids.h>
#include <inferprof/text.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    const ifp_backend *backend; /* NULL after a failure */
    unsigned gpu_count;
    ifp_error failure;
} module;

/* The absolute folder of the program or library that holds this code. */
static ifp_status find_own_folder(char folder[PATH_MAX], ifp_error *err)
{
    Dl_info symbol;
    struct link_map *object;
    if (dladdr1(&module, &symbol, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0]) {
        void *library = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        bool found = library && dlinfo(library, RTLD_DI_ORIGIN, folder) == 0;
        if (library)
            dlclose(library);
        return found
                   ? IFP_OK
                   : ifp_fail(err, IFP_ERR_SYSTEM, "cannot find the folder of %s", object->l_name);
    }
    return ifp_program_folder(folder, err);
}

static ifp_status find_module(ifp_text *path, ifp_error *err)
{
    static const char *const places[] = {"", "../lib/inferprof/", "../lib64/inferprof/",
                                         "../libexec/inferprof/"};
    char folder[PATH_MAX];
    IFP_TRY(find_own_folder(folder, err));
    for (size_t i = 0; i < IFP_COUNT(places); i++) {
        ifp_text_clear(path);
        ifp_text_printf(path, "%s/%s" IFP_CUDA_MODULE, folder, places[i]);
        if (path->failed)
            return ifp_fail_memory(err);
        if (access(path->data, F_OK) == 0)
            return IFP_OK;
    }
    return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                    "this inferprof was built without CUDA: there is no " IFP_CUDA_MODULE
                    " in %s or its ../lib*/inferprof; build it again where CMake finds nvcc",
                    folder);
}

static ifp_status explain_refusal(const char *complaint, ifp_error *err)
{
    static const struct {
        const char *sign, *meaning;
    } causes[] = {
        {"undefined symbol: cublas", "cuBLAS is older than the one that inferprof was built with"},
        {"undefined symbol: cu", "the NVIDIA driver is too old for this build's CUDA"},
        {"libcuda.so", "no NVIDIA driver is installed"},
        {"libcublas", "cuBLAS was not found; add CUDA's lib64 folder to LD_LIBRARY_PATH"},
        {"", "the CUDA back end cannot be loaded"},
    };
    size_t i = 0;
    while (!strstr(complaint, causes[i].sign))
        i++;
    return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%s (%s)", causes[i].meaning, complaint);
}

static ifp_status open_module(const char *path, ifp_error *err)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return explain_refusal(dlerror(), err);
    const ifp_backend *backend = dlsym(library, IFP_BACKEND_SYMBOL);
    if (!backend || strcmp(backend->version, IFP_VERSION) != 0)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "%s is of another version (%.32s) than this inferprof (" IFP_VERSION
                        "); build and install the two together",
                        path, backend ? backend->version : "unknown");
    IFP_TRY(backend->count_gpus(&module.gpu_count, err));
    module.backend = backend;
    return IFP_OK;
}

static void load_module(void)
{
    ifp_text path = {0};
    if (find_module(&path, &module.failure) == IFP_OK)
        open_module(path.data, &module.failure);
    ifp_text_release(&path);
}

ifp_status ifp_gpus_count(unsigned *out, ifp_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_module);
    if (!module.backend)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%s", module.failure.message);
    *out = module.gpu_count;
    return IFP_OK;
}

ifp_status ifp_backend_for(unsigned gpu_index, const ifp_backend **out, ifp_error *err)
{
    unsigned gpu_count;
    IFP_TRY(ifp_gpus_count(&gpu_count, err));
    if (gpu_index >= gpu_count)
        return ifp_fail(err, IFP_ERR_USAGE, "there is no GPU %u: %u %s visible, numbered from 0",
                        gpu_index, gpu_count, gpu_count == 1 ? "is" : "are");
    *out = module.backend;
    return IFP_OK;
}

ifp_status ifp_gpu_describe(unsigned gpu_index, ifp_gpu_info *out, ifp_error *err)
{
    const ifp_backend *backend;
    IFP_TRY(ifp_backend_for(gpu_index, &backend, err));
    return backend->describe_gpu(gpu_index, out, err);
}

ifp_status ifp_gpu_free_bytes(unsigned gpu_index, uint64_t *out, ifp_error *err)
{
    const ifp_backend *backend;
    IFP_TRY(ifp_backend_for(gpu_index, &backend, err));
    return backend->free_bytes(gpu_index, out, err);
}

ifp_status ifp_gpu_measure(unsigned gpu_index, double *bytes_per_s, ifp_error *err)
{
    const ifp_backend *backend;
    IFP_TRY(ifp_backend_for(gpu_index, &backend, err));
    return backend->measure_bandwidth(gpu_index, bytes_per_s, err);
}

ifp_status ifp_backend_accept(const ifp_backend *backend, const ifp_model_info *info,
                              ifp_error *err)
{
    IFP_TRY(ifp_model_check_features(info, 0, "the CUDA back end", err));
    for (size_t i = 0; i < info->tensor_count; i++) {
        const ifp_tensor *tensor = &info->tensors[i];
        if (!backend->has_type(tensor->type->type))
            return ifp_fail(
                err, IFP_ERR_UNSUPPORTED,
                "%s: the CUDA back end lacks the type %s, of %s; use the CPU, or a file of "
                "this model in Q4_K_M or Q8_0",
                info->source, tensor->type->name, tensor->name);
    }
    return IFP_OK;
}
