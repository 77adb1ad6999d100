#include "weight_places.h"

#include "ggml/graph/describer.h"
#include "preload/interpose.h"
#include "spans/reads.h"

#include <inferprof/numa.h>
#include <string.h>

#define MAX_KERNELS 192 /* a CPU library has about 70 */

/*
 *     vec_dot(columns, results, stride, weights, stride, inputs, stride, rows and tokens alike)
 *     gemv or gemm(columns, results, stride, weights, inputs, tokens, rows)
 */
#define PARAMETERS void *a, void *b, void *c, void *weights, void *e, void *f, void *g, void *h
#define ARGUMENTS a, b, c, weights, e, f, g, h
typedef void kernel_function(PARAMETERS);
typedef const char *buffer_namer(void *buffer);

typedef struct {
    kernel_function *real;
    bool is_dot;
    buffer_namer *buffer_name; /* of its ggml; may be NULL */
} hooked_kernel;

static hooked_kernel kernels[MAX_KERNELS];
static atomic_size_t kernel_count;

static PER_THREAD struct {
    const graph_run *run; /* NULL unless the thread's node multiplies by weights */
    uint64_t serial;
    shared_reads *reads;
    uint64_t result_bytes; /* each result's part of the node's bytes */
    const tensor *weights;
    unsigned member;
} self;

__attribute__((noinline)) static void sample(const hooked_kernel *kernel, const char *start,
                                             size_t rows, uint64_t bytes)
{
    const run_plan *plan = &self.run->plan;
    const tensor *weights = self.weights;
    const tensor_layout *layout = &plan->describer->layout;
    uintptr_t data = *(const uintptr_t *)((const char *)weights + layout->data_offset);
    size_t row_bytes = ifp_ggml_row_bytes(layout, weights);
    bool is_within = (uintptr_t)start - data < tensor_rows(weights) * row_bytes;
    bool is_mapped = kernel->buffer_name && weights->buffer &&
                     strcmp(kernel->buffer_name(weights->buffer), "CPU_Mapped") == 0;
    ifp_probe_sample_read(
        plan->probe, self.member,
        (weight_read){is_within ? start : NULL, rows * row_bytes, bytes, is_mapped});
}

/* It runs for every row. Once the run has ended, its probe may be gone. */
static void on_kernel(PARAMETERS, const hooked_kernel *kernel)
{
    if (self.run && atomic_load_explicit(&self.run->serial, memory_order_relaxed) == self.serial) {
        uint16_t tokens = (uint16_t)(uintptr_t)(kernel->is_dot ? h : f);
        uint32_t rows = kernel->is_dot ? tokens : (uint32_t)(uintptr_t)g;
        uint64_t bytes = self.result_bytes * rows * tokens;
        if (shared_count_read(self.reads, bytes))
            sample(kernel, weights, rows, bytes);
    }
    kernel->real(ARGUMENTS);
}

/* Each kernel gets a function of its own, as nothing else tells a hook whose call it is. The
 * numbers are octal. */
// clang-format off
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n) EIGHT(each, n##0) EIGHT(each, n##1) EIGHT(each, n##2) EIGHT(each, n##3) \
                            EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define EACH_KERNEL(each) SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01) SIXTY_FOUR(each, 02)
#define DEFINE_HOOK(n) __attribute__((flatten)) static void hook_kernel_##n(PARAMETERS) { on_kernel(ARGUMENTS, &kernels[n]); }
#define NAME_HOOK(n) hook_kernel_##n,

EACH_KERNEL(DEFINE_HOOK)

static kernel_function *const hooks[MAX_KERNELS] = {EACH_KERNEL(NAME_HOOK)};
// clang-format on

/* Products take a vec_dot from the table of types. A kernel may pass its work on to a generic one,
 * where it would count twice. */
static call_diversion choose(const char *name, bool in_table, void *buffer_name)
{
    bool is_wanted =
        in_table ? strncmp(name, "ggml_vec_dot_", 13) == 0
                 : strncmp(name, "ggml_gemv_", 10) == 0 || strncmp(name, "ggml_gemm_", 10) == 0;
    if (!is_wanted || strstr(name, "_generic") || kernel_count == MAX_KERNELS)
        return (call_diversion){0};
    size_t index = kernel_count++;
    kernels[index] =
        (hooked_kernel){.is_dot = in_table, .buffer_name = (buffer_namer *)buffer_name};
    return (call_diversion){(void *)hooks[index], (void **)&kernels[index].real};
}

void ifp_hook_weight_reads(real_function inside)
{
    if (ifp_has_several_numa_nodes())
        ifp_divert_chosen(inside, choose,
                          ifp_find_function(inside.library, "ggml_backend_buffer_name"));
}

void ifp_expect_weight_reads(const graph_run *run, unsigned member, const ggml_node *node,
                             uint64_t bytes)
{
    if (kernel_count == 0)
        return;
    self.run = NULL;
    shared_reads *reads = ifp_probe_reads(run->plan.probe, member);
    if (!reads || bytes == 0 || node->ops == 0 || node->kernel == GGML_KERNEL_ATTENTION)
        return;
    const tensor *weights = tensor_source(&run->plan.describer->layout, node->tensor, 0);
    uint64_t results = tensor_values(node->tensor);
    if (!weights || weights->op != 0)
        return;
    self.run = run;
    self.serial = run->serial;
    self.reads = reads;
    self.result_bytes = (bytes + results / 2) / results;
    self.weights = weights;
    self.member = member;
}
