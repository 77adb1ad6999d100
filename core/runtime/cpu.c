/* An engine on the CPU: its memory, and whether that fits. */
#include "device.h"
#include "places.h"

#include <inferprof/choices.h>
#include <inferprof/limits.h>
#include <inferprof/numa.h>
#include <inferprof/text.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#define LEAST_HUGE_PAGES 8

/* `weights` is how many bytes of them are still to be loaded. */
static ifp_status check_memory(const ifp_engine_plan *plan, double weights, ifp_error *err)
{
    ifp_limits limits = ifp_limits_read("");
    double cache = (double)plan->cache_bytes;
    double needed = weights + cache + (double)plan->buffer_bytes;
    if (needed <= (double)limits.memory_available_bytes && plan->cache_bytes != SIZE_MAX)
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_MEMORY,
                    "too little memory: this needs %s%s (weights %s, KV cache %s), and %s leaves "
                    "%s; use %s",
                    ifp_format_bytes(needed).text, weights > 0 ? "" : " beside the weights",
                    ifp_format_bytes((double)plan->weight_bytes).text, ifp_format_bytes(cache).text,
                    limits.memory_bound,
                    ifp_format_bytes((double)limits.memory_available_bytes).text,
                    weights > cache ? "a smaller model or type" : "fewer tokens or sequences");
}

/* Stacks take no memory until used, but count against ulimit -v, and OpenMP exits if one fails. */
ifp_status ifp_check_stacks(const ifp_engine_plan *plan, unsigned threads, ifp_error *err)
{
    double stacks = (threads - 1) * ifp_stack_bytes();
    size_t bytes =
        plan->weight_bytes + plan->cache_bytes + plan->buffer_bytes + (size_t)fmin(stacks, 0x1p62);
    void *capacity =
        mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (capacity == MAP_FAILED)
        return ifp_fail(err, IFP_ERR_MEMORY,
                        "too little memory: the address space (ulimit -v) has no room for the "
                        "model and %s of stacks; use fewer than %u threads, or lower OMP_STACKSIZE",
                        ifp_format_bytes(stacks).text, threads);
    munmap(capacity, bytes);
    return IFP_OK;
}

static uint64_t capped_sum(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

void ifp_engine_plan_add(ifp_engine_plan *total, const ifp_engine_plan *plan)
{
    total->cache_bytes = capped_sum(total->cache_bytes, plan->cache_bytes);
    total->buffer_bytes = capped_sum(total->buffer_bytes, plan->buffer_bytes);
}

ifp_status ifp_engine_check_total(const ifp_engine_plan *total, unsigned threads, ifp_error *err)
{
    IFP_TRY(check_memory(total, (double)total->weight_bytes, err));
    return ifp_check_stacks(total, threads, err);
}

ifp_status ifp_engine_check_capacity(const ifp_engine_plan *total, ifp_error *err)
{
    return check_memory(total, 0, err);
}

static ifp_status plan_weights(ifp_engine *engine, const ifp_model_info *info, unsigned threads,
                               ifp_error *err)
{
    (void)threads;
    engine->run_tokens = 1;
    for (size_t i = 0; i < info->config.layers; i++) {
        if (info->layer[i].mixer == IFP_MIXER_ATTENTION)
            engine->run_tokens =
                ifp_max_size(engine->run_tokens, ifp_attention_tokens(&info->layer[i].attention));
    }
    return ifp_weights_plan(info, &engine->kernels, &engine->weights, err);
}

static ifp_engine_plan plan_capacity(ifp_engine *engine, unsigned threads)
{
    ifp_cache_plan(&engine->cache, engine->config.layers, engine->weights.layers, &engine->options);
    engine->buffer_bytes = ifp_buffers_lay_out(engine, threads, NULL);
    /* AMX may well go unused, so only the variants name it. */
    ifp_isa isa = engine->kernels.isa;
    return (ifp_engine_plan){.isa = ifp_isa_name(isa == IFP_ISA_AMX ? ifp_isa_base(isa) : isa),
                             .weight_bytes = engine->weights.store.panel_bytes,
                             .cache_bytes = engine->cache.bytes,
                             .buffer_bytes = engine->buffer_bytes};
}

static ifp_status check_all(const ifp_engine *engine, const ifp_engine_plan *plan, ifp_error *err)
{
    /* Sharers were checked together, and the others are allocating by now. */
    return engine->options.weights.pages ? IFP_OK
                                         : check_memory(plan, (double)plan->weight_bytes, err);
}

static ifp_status check_capacity(const ifp_engine *engine, const ifp_engine_plan *plan,
                                 ifp_error *err)
{
    (void)engine;
    return ifp_engine_check_capacity(plan, err);
}

static void adopt_choices(ifp_engine *engine)
{
    ifp_choices choices;
    bool found = ifp_choices_recall(engine->kernels.isa, &choices) && choices.conclusive;
    engine->variant_origin = found ? "chosen by measurement" : "defaults";
    for (ifp_tensor_type type = 0; found && type < IFP_TYPE_SLOTS; type++) {
        if (!engine->weights.store.multiplies[type])
            continue;
        for (ifp_regime regime = 0; regime < IFP_REGIMES; regime++)
            ifp_variant_adopt(&engine->kernels, type, regime, choices.of[type][regime].name.text);
    }
}

void ifp_engine_describe_variants(const ifp_engine *engine, ifp_variant_listener *put,
                                  void *context)
{
    if (engine->device != &ifp_cpu_device)
        return;
    put(context, "variants", engine->variant_origin);
    for (ifp_tensor_type type = 0; type < IFP_TYPE_SLOTS; type++) {
        if (!engine->weights.store.multiplies[type])
            continue;
        for (ifp_regime regime = 0; regime < IFP_REGIMES; regime++) {
            char key[32];
            snprintf(key, sizeof key, "variant %s %s", ifp_type_lookup(type)->name,
                     ifp_regime_name(regime));
            put(context, key,
                ifp_name_variant(&engine->kernels.types[type].variants[regime], regime).text);
        }
    }
}

static ifp_status load(ifp_engine *engine, const ifp_model *model, ifp_error *err)
{
    adopt_choices(engine);
    return ifp_weights_load(engine->team, model, engine->options.weights, &engine->weights, err);
}

static void touch_share(const ifp_worker *worker, void *memory, size_t bytes)
{
    enum {
        PAGE_BYTES = 4096
    };
    size_t pages = ifp_div_up(bytes, PAGE_BYTES);
    size_t end = ifp_share_start(pages, worker->share + 1, worker->members);
    for (size_t page = ifp_share_start(pages, worker->share, worker->members); page < end; page++)
        ((volatile char *)memory)[page * PAGE_BYTES] = 0;
}

/* Takes the page faults now rather than in the first tokens, and puts each head on the NUMA node
 * that will attend to it. */
static void touch_memory(ifp_worker *worker, void *context)
{
    const ifp_engine *engine = context;
    for (size_t i = 0; i < engine->config.layers; i++) {
        const ifp_layer_cache *layer = &engine->cache.layers[i];
        touch_share(worker, engine->cache.memory + layer->offset, layer->bytes);
    }
    touch_share(worker, engine->buffers, engine->buffer_bytes);
    ifp_worker_end_step(worker, IFP_STEP_PACK, IFP_NO_LAYER);
}

static ifp_status reserve_capacity(ifp_engine *engine, ifp_error *err)
{
    engine->cache.memory = ifp_pages_alloc(engine->cache.bytes);
    engine->buffers = ifp_pages_alloc(engine->buffer_bytes);
    if (!engine->cache.memory || !engine->buffers)
        return ifp_fail(err, IFP_ERR_MEMORY, "too little memory for a KV cache of %s",
                        ifp_format_bytes((double)engine->cache.bytes).text);
    /* Each layer is divided among the nodes, which huge pages would undo in a small cache. */
    size_t groups = ifp_team_roster(engine->team)->groups;
    if (groups > 1 && engine->cache.bytes / engine->config.layers / groups <
                          LEAST_HUGE_PAGES * IFP_HUGE_PAGE_BYTES)
        madvise(engine->cache.memory, engine->cache.bytes, MADV_NOHUGEPAGE);
    ifp_team_dispatch(engine->team, IFP_STEP_OPEN, touch_memory, engine);
    ifp_buffers_lay_out(engine, ifp_team_members(engine->team), engine->buffers);
    return IFP_OK;
}

static void free_capacity(ifp_engine *engine)
{
    ifp_pages_free(engine->cache.memory, engine->cache.bytes);
    ifp_pages_free(engine->buffers, engine->buffer_bytes);
    engine->cache.memory = NULL;
    engine->buffers = NULL;
}

static void release(ifp_engine *engine)
{
    ifp_store_release(&engine->weights.store);
}

const ifp_device ifp_cpu_device = {
    .plan_weights = plan_weights,
    .plan_capacity = plan_capacity,
    .check_all = check_all,
    .check_capacity = check_capacity,
    .load = load,
    .reserve_capacity = reserve_capacity,
    .free_capacity = free_capacity,
    .release = release,
    .forward = ifp_cpu_forward,
    .fan_out = ifp_cpu_fan_out,
};
