/* Ceilings for a run that has just ended. */
#include <inferprof/ceilings.h>

#include "borrow.h"

#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <inferprof/hash.h>
#include <inferprof/lock.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define TURNS_TO_WAIT 4
#define LEAST_WAIT_S 2
#define PAUSE_NS 50000000

/* Without a cache to hold the lock, nothing tells of another process, and *lock stays empty. */
static ifp_status await_turn(const char *host, double seconds, ifp_lock *lock, ifp_error *err)
{
    ifp_text path = {0};
    bool has_folder = ifp_cache_folder(&path);
    ifp_text_puts(&path, "/ceilings");
    has_folder = has_folder && !path.failed && ifp_make_directories(path.data, NULL) == IFP_OK;
    ifp_text_printf(&path, "/%016" PRIx64, ifp_hash_bytes(IFP_HASH_START, host, strlen(host)));
    ifp_status status = IFP_OK;
    for (uint64_t start_ns = ifp_now_ns();
         has_folder && !path.failed && ifp_lock_take(path.data, lock, NULL) == IFP_ERR_USAGE;) {
        if (ifp_seconds(ifp_now_ns() - start_ns) > LEAST_WAIT_S + TURNS_TO_WAIT * seconds) {
            status = ifp_fail(err, IFP_ERR_SYSTEM, "other runs are measuring this machine");
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    ifp_text_release(&path);
    return status;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_trial(const ifp_ceiling_row *a, const ifp_ceiling_row *b)
{
    return same_text(a->kind, b->kind) && same_text(a->level, b->level) &&
           same_text(a->source, b->source) && a->threads == b->threads &&
           a->cpu_numa_node == b->cpu_numa_node && a->memory_numa_node == b->memory_numa_node;
}

/* The profile has the new rows. Of two for one trial, the better stays. */
static ifp_status keep_better(ifp_profile *profile, const ifp_ceiling_row *old, size_t old_count,
                              ifp_error *err)
{
    size_t count = profile->ceilings.count;
    ifp_ceiling_row *rows = ifp_arena_alloc(&profile->memory, count + old_count, sizeof *rows);
    if (!rows)
        return ifp_fail_memory(err);
    memcpy(rows, profile->ceilings.rows, count * sizeof *rows);
    for (size_t i = 0; i < old_count; i++) {
        if (same_text(old[i].source, BORROWED_SOURCE))
            continue;
        size_t at = 0;
        while (at < count && !same_trial(&rows[at], &old[i]))
            at++;
        bool is_time = same_text(old[i].kind, "barrier");
        if (at == count || (old[i].value < rows[at].value) == is_time)
            rows[at] = old[i];
        rows[at].id = (int64_t)at;
        count += at == count;
    }
    profile->ceilings.rows = rows;
    profile->ceilings.count = count;
    return IFP_OK;
}

/* A quiet machine too loses the odd short trial to an interruption. */
static bool was_busy(const ifp_profile *profile)
{
    size_t busy = 0;
    for (size_t i = 0; i < profile->ceilings.count; i++)
        busy += profile->ceilings.rows[i].disturbed == 1;
    return 4 * busy > profile->ceilings.count;
}

static ifp_status renew(ifp_profile *profile, double seconds, ifp_error *err)
{
    const ifp_ceiling_row *old = profile->ceilings.rows;
    size_t old_count = profile->ceilings.count;
    if (old_count == 0 && ifp_ceilings_recall(profile)) /* another run has measured meanwhile */
        return IFP_OK;
    IFP_TRY(ifp_ceilings_measure(profile, seconds, false, err));
    IFP_TRY(keep_better(profile, old, old_count, err));
    if (old_count > 0 || !was_busy(profile))
        ifp_ceilings_store(profile, NULL);
    ifp_borrow_numa_ceilings(profile);
    return IFP_OK;
}

ifp_status ifp_ceilings_renew(ifp_profile *profile, double seconds, ifp_error *err)
{
    const char *host = profile->nodes.rows[0].host;
    ifp_lock lock = {0};
    IFP_TRY(await_turn(host ? host : "", seconds, &lock, err));
    ifp_status status = renew(profile, seconds, err);
    ifp_lock_release(&lock);
    return status;
}
