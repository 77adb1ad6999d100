#include "passes.h"

#include "ggml/graph/parts.h"
#include "preload/interpose.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <stdatomic.h>

#define LONGEST_GAP_S                                                                              \
    0.1 /* between the passes of one phase, unless they take longer themselves                     \
         */

#define NO_TOKENS                                                                                  \
    "This ggml's tensors are laid out in an unknown way, and no call of llama_decode() was seen, " \
    "so not even its tokens can be counted. A newer inferprof may know it."
#define ODD_GRAPH "A graph could not be read, so operators were not timed from then on."
#define UNSEEN_PARTS                                                                               \
    "Most of a graph ran where the probes could not see it. Build ggml as shared libraries, "      \
    "without link-time optimisation and -Bsymbolic, to time its operators."
#define NO_SCHEDULER                                                                               \
    "Only the CPU's graphs were seen, and not ggml's scheduler. So loading and warming up are "    \
    "not told apart, and any work of a GPU counts as the kernel `program`."

static const char prefill[] = "prefill", decode[] = "decode", mixed[] = "mixed", other[] = "other";

static PER_THREAD struct {
    hook_context *open, *latest; /* whose pass this thread is in, and was in last */
    early_cache_use early;
    /* Of the llama_decode() that it is in. */
    uint64_t call_start; /* 0 if there is none */
    uint64_t call_tokens, call_start_ns;
    const llama_batch_head *call_batch;
    uint32_t call_slots;
    bool call_has_run, call_has_prefilled;
} self;

static _Atomic uint64_t load_start, load_end;

hook_context *ifp_pass_context(void)
{
    return self.open;
}

void ifp_passes_forget(void)
{
    self.open = self.latest = NULL;
    load_start = 0;
}

static void hold_outside(hook_context *context, unsigned kernel, uint64_t ticks)
{
    lone_step step = {{.layer = -1, .kernel = (uint16_t)kernel, .serial = true}, NO_OPERATOR};
    if (context->busy_kernel)
        step = (lone_step){{.layer = -1, .kernel = (uint16_t)context->busy_kernel},
                           BACKEND_OPERATOR(context->busy_kernel)};
    ifp_reporter_hold(&context->reporter, step, ticks);
}

void ifp_pass_catch_up(hook_context *context)
{
    hold_outside(context, KERNEL_GRAPH, ifp_ticks());
}

/* A graph without tokens, such as a shift of the KV cache, is part of the next pass. */
static void close_pass(hook_context *context, uint64_t ticks, bool succeeded)
{
    hook_reporter *reporter = &context->reporter;
    hold_outside(context, KERNEL_GRAPH, ticks);
    bool counts = succeeded && (context->tokens > 0 || reporter->phase == other);
    ifp_reporter_end_pass(reporter, context->tokens, context->decoded_tokens, counts);
    context->pass_is_open = false;
    if (!self.call_has_run)
        ifp_batch_end(&context->batch, succeeded);
    if (reporter->phase == decode)
        context->cache.generated_tokens += context->tokens;
    else
        context->cache.prompt_tokens += context->tokens;
}

static bool follows_closely(const hook_context *context, uint64_t ticks)
{
    const hook_reporter *reporter = &context->reporter;
    uint64_t gap = shared_interval(reporter->mark, ticks);
    return reporter->phase && (gap <= shared_interval(context->pass_start, reporter->mark) ||
                               (double)gap <= LONGEST_GAP_S * ifp_ticks_per_second());
}

/*
 * llama.cpp puts a mixed batch's decoding sequences in its first passes. A prompt's last
 * micro-batch or batch may have a single token, which no logits have led to.
 */
static uint64_t count_decoded(const hook_context *context, bool follows)
{
    const ggml_graph *graph = context->reporter.graph;
    if (context->mixed_tokens > 0) {
        uint64_t sequences = graph && graph->sequences ? graph->sequences : context->tokens;
        bool has_prompt = sequences < context->tokens;
        return ifp_min_size(context->mixed_tokens, has_prompt ? sequences - 1 : context->tokens);
    }
    bool is_one_each = context->tokens == 1 || (graph && graph->sequences == context->tokens);
    bool goes_on = follows && self.call_start && context->is_unread && context->tokens == 1 &&
                   context->reporter.phase == prefill;
    return is_one_each && !self.call_has_prefilled && !goes_on ? context->tokens : 0;
}

static const char *name_phase(const hook_context *context, bool follows)
{
    if (context->tokens == 0)
        return follows ? context->reporter.phase : other;
    if (context->decoded_tokens == 0)
        return prefill;
    return context->decoded_tokens == context->tokens ? decode : mixed;
}

static void claim_load(hook_reporter *reporter)
{
    uint64_t start = load_start, end = load_end;
    if (start > reporter->reported && end > start && end <= reporter->held &&
        atomic_compare_exchange_strong(&load_start, &start, 0)) {
        reporter->load_start = start;
        reporter->load_end = end;
    }
}

/* Decoding takes over from its prompt without a gap, so it has the sampling of all its tokens. */
static void enter_phase(hook_context *context, uint64_t now)
{
    hook_reporter *reporter = &context->reporter;
    uint64_t start = self.call_start ? self.call_start : now;
    start = start > reporter->mark ? start : reporter->mark;
    bool follows = follows_closely(context, start);
    context->decoded_tokens = count_decoded(context, follows);
    context->mixed_tokens = shared_interval(context->decoded_tokens, context->mixed_tokens);
    const char *name = name_phase(context, follows);
    if (!follows || name != reporter->phase) {
        bool adjoins = follows && name == decode;
        ifp_reporter_begin_phase(reporter, name, adjoins ? reporter->mark : start);
        claim_load(reporter);
    }
    self.call_has_prefilled |= self.call_start && context->tokens > 0 && name != decode;
    context->is_unread = context->scheduler && context->tokens > 1;
    context->pass_start = reporter->mark;
    hold_outside(context, KERNEL_GRAPH, context->call_end);
    hold_outside(context, KERNEL_PROGRAM, start);
}

static void describe(hook_context *context, const void *cgraph)
{
    hook_reporter *reporter = &context->reporter;
    reporter->graph = reporter->describer ? ifp_ggml_describe(reporter->describer, cgraph) : NULL;
    context->tokens = reporter->graph ? reporter->graph->tokens : self.call_tokens;
    ifp_routing_begin(&reporter->routing, reporter->graph);
    context->seen_nodes = context->next_node = 0;
    context->ended_on_cpu = false;
    if (!reporter->describer && !self.call_start && !reporter->teams[0])
        ifp_reporter_lower(reporter, IFP_PROBES_SAMPLES, NO_TOKENS);
    else if (reporter->describer && !reporter->graph)
        ifp_reporter_lower(reporter, IFP_PROBES_GRAPHS, ODD_GRAPH);
    else if (!context->scheduler && !reporter->note)
        ifp_reporter_lower(reporter, IFP_PROBES_OPERATORS, NO_SCHEDULER);
}

/* A batch is a call of llama_decode(), or else a graph. Later contexts serve the first one's
 * requests, as a draft model does. */
static void begin_batch(hook_context *context)
{
    hook_batch *batch = &context->batch;
    const ggml_graph *graph = context->reporter.graph;
    batch->head.follows_shift |= graph && graph->tokens == 0;
    if (self.call_has_run)
        return;
    size_t count = self.call_start ? ifp_batch_read_parts(self.call_batch, batch->parts)
                   : graph ? ifp_ggml_read_parts(context->reporter.describer, graph, batch->parts)
                           : 0;
    context->mixed_tokens = ifp_batch_count_mixed(batch->parts, count);
    if (context->slot == 0)
        ifp_batch_begin(batch, count, self.call_start ? self.call_start_ns : ifp_now_ns(),
                        self.call_slots);
}

bool ifp_pass_begin(const void *scheduler, void *library, const void *cgraph)
{
    uint64_t now = ifp_ticks();
    hook_context *context = library && !self.open ? ifp_context_take(scheduler, library) : NULL;
    if (!context)
        return false;
    self.open = self.latest = context;
    if (!context->has_run)
        ifp_cache_begin(&context->cache, self.early);
    context->has_run = true;
    self.early = (early_cache_use){0};
    /* Unread graphs do not show their tokens, so all those of one call are one pass. */
    if (context->pass_is_open && !context->reporter.graph && self.call_has_run)
        return true;
    if (context->pass_is_open)
        close_pass(context, self.call_start && !self.call_has_run ? self.call_start : now, true);
    describe(context, cgraph);
    begin_batch(context);
    if (context->reporter.level > IFP_PROBES_SAMPLES)
        enter_phase(context, now);
    context->pass_is_open = true;
    self.call_has_run = self.call_start != 0;
    return true;
}

void ifp_pass_leave(bool succeeded)
{
    hook_context *context = self.open;
    if (!context) /* this is the child of a fork in the midst of it */
        return;
    const ggml_graph *graph = context->reporter.graph;
    if (succeeded && graph && context->reporter.level == IFP_PROBES_OPERATORS &&
        2 * context->seen_nodes < graph->computing_count)
        ifp_reporter_lower(&context->reporter, IFP_PROBES_GRAPHS, UNSEEN_PARTS);
    if (context->ended_on_cpu || !succeeded)
        context->busy_kernel = 0;
    if (!succeeded || (!context->busy_kernel && (graph || !self.call_start)))
        close_pass(context, ifp_ticks(), succeeded);
    self.open = NULL;
    ifp_context_give_back(context, false);
}

void ifp_on_decode(const llama_batch_head *batch, uint32_t slots)
{
    self.call_start = ifp_ticks();
    self.call_start_ns = ifp_now_ns();
    self.call_tokens = batch->tokens > 0 ? (uint64_t)batch->tokens : 0;
    self.call_batch = batch;
    self.call_slots = slots ? slots : self.call_slots;
    self.call_has_run = self.call_has_prefilled = false;
}

void ifp_on_decode_return(bool succeeded)
{
    hook_context *context = self.latest;
    if (self.call_has_run && context && ifp_context_retake(context)) {
        context->call_end = ifp_ticks();
        if (context->pass_is_open && !context->busy_kernel)
            close_pass(context, context->call_end, true);
        if (!context->pass_is_open || !succeeded)
            ifp_batch_end(&context->batch, succeeded);
        ifp_context_give_back(context, false);
    }
    self.call_start = self.call_tokens = 0;
    self.call_has_run = self.call_has_prefilled = false;
}

void ifp_on_synchronized(const void *scheduler)
{
    hook_context *context = scheduler ? ifp_context_take(scheduler, NULL) : NULL;
    if (!context)
        return;
    if (context->pass_is_open && context->busy_kernel &&
        (context->reporter.graph || !self.call_start))
        close_pass(context, ifp_ticks(), true);
    context->busy_kernel = 0;
    context->is_unread &= self.call_start != 0;
    ifp_context_give_back(context, false);
}

void ifp_on_scheduler_free(const void *scheduler)
{
    hook_context *context = scheduler ? ifp_context_take(scheduler, NULL) : NULL;
    if (!context)
        return;
    if (context->pass_is_open)
        close_pass(context, ifp_ticks(), true);
    ifp_cache_freed(&context->cache, &context->reporter);
    context->busy_kernel = 0;
    context->has_run = false;
    ifp_context_give_back(context, true);
}

/* A cache does not name its scheduler, so it is taken for that of this thread's last pass. */
static hook_context *take_latest(void)
{
    hook_context *context = self.latest;
    if (!context || !ifp_context_retake(context))
        return NULL;
    if (context->pass_is_open)
        close_pass(context, ifp_ticks(), true);
    return context;
}

void ifp_on_cache_clear(bool erases_data)
{
    hook_context *context = take_latest();
    if (context) {
        ifp_cache_cleared(&context->cache, &context->reporter, erases_data);
        ifp_context_give_back(context, false);
    } else {
        self.early.clears++;
        self.early.is_erased |= erases_data;
    }
}

void ifp_on_cache_save(void)
{
    hook_context *context = take_latest();
    if (context) {
        ifp_cache_saved(&context->cache, &context->reporter);
        ifp_context_give_back(context, false);
    }
}

void ifp_on_cache_restore(void)
{
    hook_context *context = take_latest();
    if (context) {
        ifp_cache_restored(&context->cache);
        ifp_context_give_back(context, false);
    } else {
        self.early.is_restored = true;
    }
}

void ifp_on_model_open(void)
{
    uint64_t none = 0;
    atomic_compare_exchange_strong(&load_start, &none, ifp_ticks());
}

void ifp_on_graph_reserved(void)
{
    if (!self.call_start)
        load_end = ifp_ticks();
}
