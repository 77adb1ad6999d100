/* The region API: phases go through a probe, under a lock; kernels go to cells of their own. */
#include <inferprof/region.h>

#include "channel.h"
#include "probe_state.h"

#include <errno.h>
#include <inferprof/clock.h>
#include <inferprof/random.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_DEPTH 16
#define MAX_LAYER 65535
#define INDEX_SLOTS (2 * SHARED_MAX_REGIONS)
#define LONGEST_GAP_S 0.1
#define UNMARKED_PHASE "unmarked" /* holds the kernels that run outside any phase */

typedef struct {
    char name[SHARED_KERNEL_NAME_BYTES];
    shared_region *cell; /* NULL past a limit */
    bool in_unmarked_phase;
    uint64_t start, inner;
} open_kernel;

static _Thread_local struct {
    int tid;
    size_t depth; /* may be above MAX_DEPTH */
    open_kernel stack[MAX_DEPTH];
} own;

static struct {
    pthread_mutex_t lock;
    atomic_bool started;
    bool watches_forks;
    ifp_probe *probe;        /* NULL without a recorder */
    _Atomic uint32_t *index; /* [INDEX_SLOTS] a hash table of cells' numbers plus 1 */
    _Atomic enum {
        BETWEEN_PHASES,
        IN_MARKED_PHASE,
        IN_UNMARKED_PHASE
    } state;
    _Atomic uint32_t phase; /* the probe's open one */
    char phase_name[SHARED_KERNEL_NAME_BYTES];
    uint64_t phase_end; /* of its last pass */
    uint64_t longest_gap;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The memory is the parent's. The child gets its own if it marks anything. */
static void forget_parent(void)
{
    ifp_probe_close(process.probe);
    free((void *)process.index);
    memset(&own, 0, sizeof own);
    memset(&process, 0, sizeof process);
    pthread_mutex_init(&process.lock, NULL);
    process.watches_forks = true;
}

static void connect_probe(void)
{
    if (!getenv(CHANNEL_VARIABLE))
        return;
    if (!process.watches_forks)
        process.watches_forks = pthread_atfork(NULL, NULL, forget_parent) == 0;
    process.index = calloc(INDEX_SLOTS, sizeof *process.index);
    process.longest_gap = (uint64_t)(LONGEST_GAP_S * ifp_ticks_per_second());
    ifp_probe_options options = {.threads = 1};
    if (process.watches_forks && process.index)
        ifp_probe_open_with_regions(&options, SHARED_MAX_REGIONS, &process.probe, NULL);
}

static bool is_recorded(void)
{
    if (!process.started) {
        int callers_errno = errno;
        pthread_mutex_lock(&process.lock);
        if (!process.started)
            connect_probe();
        process.started = true;
        pthread_mutex_unlock(&process.lock);
        errno = callers_errno;
    }
    return process.probe != NULL;
}

static void count_dropped(uint64_t regions)
{
    __atomic_fetch_add(&shared_head_of(&process.probe->layout)->dropped_regions, regions,
                       __ATOMIC_RELAXED);
}

static bool same_name(const char *kept, const char *name)
{
    return strncmp(kept, name, SHARED_KERNEL_NAME_BYTES - 1) == 0;
}

static void keep_name(char kept[SHARED_KERNEL_NAME_BYTES], const char *name)
{
    size_t length = strnlen(name, SHARED_KERNEL_NAME_BYTES - 1);
    memcpy(kept, name, length);
    kept[length] = '\0';
}

/* The recorder takes it for the end of the probe's open phase, unless that has a later pass. */
static uint64_t *unmarked_end(void)
{
    return &shared_lane_of(&process.probe->layout, 0)->last_end;
}

/* Under the lock. */
static void switch_phase(const char *name)
{
    if (process.state == IN_UNMARKED_PHASE && shared_read(unmarked_end()) > process.phase_end)
        process.phase_end = shared_read(unmarked_end());
    ifp_probe_phase_end(process.probe, process.phase_end);
    /* Each phase has cells of its own, so once half are taken the later phases gather. */
    const shared_head *head = shared_head_of(&process.probe->layout);
    size_t *separate = &process.probe->progress.separate_phases;
    if (shared_read(&head->region_count) > SHARED_MAX_REGIONS / 2 && head->phase_count < *separate)
        *separate = head->phase_count;
    keep_name(process.phase_name, name);
    process.phase_end = ifp_ticks();
    ifp_probe_phase_begin(process.probe, process.phase_name, process.phase_end);
    process.phase = process.probe->progress.route.phase;
}

static void begin_phase(const char *name)
{
    pthread_mutex_lock(&process.lock);
    if (process.state != IN_MARKED_PHASE) { /* else its end is counted, as one without a begin */
        if (process.state == IN_UNMARKED_PHASE || !same_name(process.phase_name, name) ||
            shared_interval(process.phase_end, ifp_ticks()) > process.longest_gap)
            switch_phase(name);
        process.state = IN_MARKED_PHASE;
    }
    pthread_mutex_unlock(&process.lock);
}

static void end_phase(const char *name, uint64_t tokens)
{
    pthread_mutex_lock(&process.lock);
    if (process.state == IN_MARKED_PHASE && same_name(process.phase_name, name)) {
        process.phase_end = ifp_ticks();
        ifp_probe_pass_end(process.probe, tokens, process.phase_end);
        process.state = BETWEEN_PHASES;
    } else {
        count_dropped(1);
    }
    pthread_mutex_unlock(&process.lock);
}

static void ensure_phase(void)
{
    if (process.state != BETWEEN_PHASES)
        return;
    pthread_mutex_lock(&process.lock);
    if (process.state == BETWEEN_PHASES) {
        switch_phase(UNMARKED_PHASE);
        process.state = IN_UNMARKED_PHASE;
    }
    pthread_mutex_unlock(&process.lock);
}

static shared_region *claim_cell(const char *name, uint32_t phase, int layer, size_t slot)
{
    const shared_layout *layout = &process.probe->layout;
    uint64_t number =
        __atomic_fetch_add(&shared_head_of(layout)->region_count, 1, __ATOMIC_RELAXED);
    if (number >= SHARED_MAX_REGIONS)
        return NULL;
    shared_region *cell = &shared_regions_of(layout)[number];
    cell->phase = phase;
    cell->tid = own.tid;
    cell->layer = layer;
    keep_name(cell->name, name);
    /* Other threads may take slots meanwhile, but none adds this key. */
    uint32_t empty = 0;
    for (; !atomic_compare_exchange_strong(&process.index[slot], &empty, (uint32_t)number + 1);
         empty = 0)
        slot = (slot + 1) % INDEX_SLOTS;
    return cell;
}

static shared_region *find_cell(const char *name, uint32_t phase, int layer)
{
    uint64_t hash = ifp_mix64((uint64_t)own.tid << 32 | phase) + (uint64_t)layer;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    for (size_t slot = ifp_mix64(hash) % INDEX_SLOTS;; slot = (slot + 1) % INDEX_SLOTS) {
        uint32_t entry = process.index[slot];
        if (entry == 0)
            return claim_cell(name, phase, layer, slot);
        shared_region *cell = &shared_regions_of(&process.probe->layout)[entry - 1];
        if (cell->tid == own.tid && cell->phase == phase && cell->layer == layer &&
            same_name(cell->name, name))
            return cell;
    }
}

static void begin_kernel(const char *name, int layer)
{
    if (own.depth++ >= MAX_DEPTH)
        return;
    if (own.tid == 0)
        own.tid = (int)syscall(SYS_gettid);
    ensure_phase();
    open_kernel *kernel = &own.stack[own.depth - 1];
    keep_name(kernel->name, name);
    uint32_t phase = process.phase;
    bool fits = phase != SHARED_NONE && layer <= MAX_LAYER;
    kernel->cell = fits ? find_cell(kernel->name, phase, layer < 0 ? -1 : layer) : NULL;
    kernel->in_unmarked_phase = process.state == IN_UNMARKED_PHASE;
    kernel->inner = 0;
    kernel->start = ifp_ticks();
}

/* False if this thread has no such kernel open. */
static bool end_kernel(const char *name, const ifp_region_work *work)
{
    uint64_t now = ifp_ticks();
    if (own.depth > MAX_DEPTH) {
        own.depth--;
        count_dropped(1);
        return true;
    }
    size_t depth = own.depth;
    while (depth > 0 && !same_name(own.stack[depth - 1].name, name))
        depth--;
    if (depth == 0)
        return false;
    const open_kernel *kernel = &own.stack[depth - 1];
    uint64_t inner = kernel->inner;
    for (size_t unended = depth; unended < own.depth; unended++) {
        inner += own.stack[unended].inner;
        count_dropped(1);
    }
    own.depth = depth - 1;
    uint64_t elapsed = shared_interval(kernel->start, now);
    if (own.depth > 0)
        own.stack[own.depth - 1].inner += elapsed;
    shared_region *cell = kernel->cell;
    if (!cell) {
        count_dropped(1);
        return true;
    }
    if (kernel->in_unmarked_phase && cell->phase == process.phase)
        shared_publish(unmarked_end(), now);
    cell->work += shared_interval(inner, elapsed);
    cell->bytes += work->bytes;
    cell->ops += work->ops;
    shared_publish(&cell->calls, cell->calls + 1);
    return true;
}

void ifp_region_begin(ifp_region_kind kind, const char *name, int layer)
{
    if (!is_recorded() || !name)
        return;
    if (kind == IFP_REGION_PHASE)
        begin_phase(name);
    else
        begin_kernel(name, layer);
}

void ifp_region_end(const char *name, const ifp_region_work *work)
{
    static const ifp_region_work none;
    if (!is_recorded())
        return;
    if (!work)
        work = &none;
    if (!name)
        count_dropped(1);
    else if (!end_kernel(name, work))
        end_phase(name, work->tokens);
}
