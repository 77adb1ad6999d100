#include "watch.h"

#include <inferprof/checked.h>
#include <inferprof/pids.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FEWEST_LOOKS 5 /* to find fault with a trial */
#define DEEPEST_PROCESS 64

struct ifp_watched_thread {
    int tid;
    uint64_t cpu_ticks;
};

typedef struct {
    ifp_watch *watch;
    int session, supervisor, pid;
    ifp_look look;
} scan;

static bool has_worked(ifp_watch *watch, int pid, int tid, uint64_t cpu_ticks)
{
    size_t i = 0;
    while (i < watch->thread_count && watch->threads[i].tid != tid)
        i++;
    if (!ifp_array_reserve(&watch->threads, &watch->thread_capacity, i + 1, sizeof *watch->threads))
        return false;
    watch->created_threads += i == watch->thread_count && tid != pid;
    watch->thread_count += i == watch->thread_count;
    bool worked = cpu_ticks > watch->threads[i].cpu_ticks + watch->is_server;
    watch->threads[i] = (struct ifp_watched_thread){tid, cpu_ticks};
    return worked;
}

static void look_at_thread(void *context, int tid)
{
    scan *state = context;
    ifp_task_stat stat;
    ifp_cpuset mask;
    if (!ifp_task_read_stat_once(state->pid, tid, &stat) ||
        !has_worked(state->watch, state->pid, tid, stat.cpu_ticks) ||
        ifp_cpuset_of_thread(tid, &mask, NULL) != IFP_OK)
        return;
    state->look.working++;
    state->look.pinned += ifp_cpuset_count(&mask) == 1;
    ifp_cpuset_add(&mask, (size_t)stat.cpu);
    ifp_cpuset_add_all(&state->look.cpus, &mask);
}

static bool descends_from(int pid, int ancestor)
{
    for (int depth = 0; depth < DEEPEST_PROCESS && pid > 1; depth++) {
        ifp_task_stat stat;
        pid = ifp_task_read_stat_once(pid, pid, &stat) ? stat.parent_pid : 0;
        if (pid == ancestor)
            return true;
    }
    return false;
}

static void look_at_process(void *context, int pid)
{
    scan *state = context;
    if (getsid(pid) != state->session || !descends_from(pid, state->supervisor))
        return;
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    state->pid = pid;
    ifp_visit_pids(folder, look_at_thread, state);
}

void ifp_watch_look(ifp_watch *watch, int supervisor)
{
    scan state = {.watch = watch, .session = getsid(0), .supervisor = supervisor};
    ifp_visit_pids("/proc", look_at_process, &state);
    ifp_watch_note(watch, &state.look);
}

void ifp_watch_note(ifp_watch *watch, const ifp_look *look)
{
    const ifp_placement *placement = watch->placement;
    if (look->working == 0)
        return;
    watch->looks++;
    watch->too_many += look->working > placement->threads;
    if (look->working > watch->most_working)
        watch->most_working = look->working;
    if (!placement->cpus)
        return;
    ifp_cpuset asked = {0};
    for (unsigned i = 0; i < placement->threads; i++)
        ifp_cpuset_add(&asked, placement->cpus[i]);
    watch->outside += !ifp_cpuset_is_within(&look->cpus, &asked);
    watch->crowded +=
        ifp_cpuset_count(&look->cpus) < ifp_min_size(look->working, ifp_cpuset_count(&asked));
    watch->loose += look->working > 1 && look->pinned < look->working;
}

/* Launchers, loggers and a runtime's start-up show in a look or two of a sound trial. */
static bool is_usual(const ifp_watch *watch, unsigned looks)
{
    return watch->looks >= FEWEST_LOOKS && looks >= 3 && looks * 3 >= watch->looks;
}

ifp_placement_check ifp_watch_judge(const ifp_watch *watch)
{
    unsigned asked = watch->placement->threads, seen = watch->most_working;
    ifp_placement_check check = {
        .wrong_count =
            is_usual(watch, watch->too_many) || (watch->looks >= FEWEST_LOOKS && seen < asked),
        .has_other_threads = watch->placement->cpus && asked > 1 && watch->created_threads >= asked,
    };
    const char *where = !watch->placement->cpus ? "unpinned"
                        : watch->loose * 2 > watch->looks
                            ? "within the CPUs asked for, but not pinned to one each"
                            : "on the CPUs asked for";
    if (check.wrong_count) {
        snprintf(check.text, sizeof check.text, "%u thread%s worked, not %u", seen,
                 seen == 1 ? "" : "s", asked);
    } else if (is_usual(watch, watch->outside)) {
        snprintf(check.text, sizeof check.text, "threads had other CPUs than those asked for");
    } else if (is_usual(watch, watch->crowded)) {
        snprintf(check.text, sizeof check.text, "threads were bound to the same CPU");
    } else if (seen < asked ||
               (watch->too_many + watch->outside + watch->crowded) * 3 >= watch->looks) {
        check.placed = -1;
        snprintf(check.text, sizeof check.text, "too little work was seen to check the threads");
    } else {
        check.placed = 1;
        snprintf(check.text, sizeof check.text, "%u thread%s worked, %s", asked,
                 asked == 1 ? "" : "s", where);
    }
    return check;
}

void ifp_watch_release(ifp_watch *watch)
{
    free(watch->threads);
}
