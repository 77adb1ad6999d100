#include "neighbours.h"

#include <inferprof/file.h>
#include <inferprof/pids.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_BYTES 8192
#define LEAST_TICKS 3 /* fewer may be rounding */
#define LEAST_LOAD 0.05

static bool read_stat(const char *root, int pid, ifp_task_stat *stat)
{
    char text[FILE_BYTES];
    return ifp_parse_stat(ifp_file_start(text, sizeof text, "%s/proc/%d/stat", root, pid), stat);
}

/* What is unknown stays empty, or false. */
static void read_status(const char *root, ifp_neighbour *neighbour)
{
    static const char user_key[] = "\nUid:\t", mask_key[] = "\nCpus_allowed_list:\t";
    char text[FILE_BYTES];
    ifp_file_start(text, sizeof text, "%s/proc/%d/status", root, neighbour->pid);
    const char *user = strstr(text, user_key);
    neighbour->is_users_own = user && strtoul(user + strlen(user_key), NULL, 10) == getuid();
    char *list = strstr(text, mask_key);
    if (list) {
        list += strlen(mask_key);
        list[strcspn(list, "\n")] = '\0';
        ifp_cpuset_parse(list, &neighbour->allowed, NULL);
    }
}

typedef struct {
    ifp_neighbours *neighbours;
    const char *root;
    const ifp_tasks *tasks;
    int self;
    const char *helper_name; /* or NULL */
} listing;

static void note_suspect(void *context, int pid)
{
    const listing *list = context;
    ifp_neighbours *neighbours = list->neighbours;
    ifp_task_stat stat;
    if (pid == list->self || ifp_tasks_process(list->tasks, pid) ||
        !read_stat(list->root, pid, &stat) || stat.parent_pid == list->self ||
        stat.cpu_ticks < LEAST_TICKS ||
        (list->helper_name && strcmp(stat.name, list->helper_name) == 0))
        return;
    if (ifp_array_reserve(&neighbours->suspects, &neighbours->suspect_capacity,
                          neighbours->suspect_count + 1, sizeof *neighbours->suspects))
        neighbours->suspects[neighbours->suspect_count++] =
            (ifp_suspect){pid, stat.start_ticks, stat.cpu_ticks};
}

void ifp_neighbours_list(ifp_neighbours *neighbours, const char *root, const ifp_tasks *tasks,
                         uint64_t now_ns)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc", root);
    neighbours->listed_ns = now_ns;
    neighbours->suspect_count = 0;
    ifp_task_stat helper;
    bool has_helper =
        neighbours->helper_pid > 0 && read_stat(root, neighbours->helper_pid, &helper);
    ifp_visit_pids(path, note_suspect,
                   &(listing){neighbours, root, tasks, getpid(), has_helper ? helper.name : NULL});
}

/* The entry that has this process, or else a free one, or else the lightest. */
static ifp_neighbour *find_entry(ifp_neighbours *neighbours, int pid)
{
    ifp_neighbour *lightest = neighbours->heaviest;
    for (size_t i = 0; i < neighbours->count; i++) {
        if (neighbours->heaviest[i].pid == pid)
            return &neighbours->heaviest[i];
        if (neighbours->heaviest[i].load < lightest->load)
            lightest = &neighbours->heaviest[i];
    }
    return neighbours->count < IFP_MAX_NEIGHBOURS ? &neighbours->heaviest[neighbours->count++]
                                                  : lightest;
}

/* Only the first thread's CPU is known, so a process with more is judged by its mask. */
static bool may_have_run_on(const ifp_task_stat *stat, const ifp_cpuset *mask,
                            const ifp_cpuset *cpus)
{
    ifp_cpuset common = ifp_cpuset_common(mask, cpus);
    return (stat->threads > 1 && ifp_cpuset_count(&common) > 0) ||
           ifp_cpuset_has(cpus, (size_t)stat->cpu);
}

bool ifp_neighbours_judge(ifp_neighbours *neighbours, const char *root, const ifp_cpuset *cpus,
                          uint64_t now_ns, ifp_neighbour *heaviest)
{
    size_t kept = 0;
    for (size_t i = 0; now_ns > neighbours->listed_ns && i < neighbours->suspect_count; i++) {
        const ifp_suspect *suspect = &neighbours->suspects[i];
        ifp_task_stat stat;
        if (!read_stat(root, suspect->pid, &stat) || stat.start_ticks != suspect->start_ticks)
            continue;
        uint64_t ticks = ifp_gain(suspect->cpu_ticks, stat.cpu_ticks);
        double load =
            (double)ifp_stat_ticks_to_ns(ticks) / (double)(now_ns - neighbours->listed_ns);
        if (ticks < LEAST_TICKS || load < LEAST_LOAD)
            continue;
        ifp_neighbour found = {.pid = suspect->pid, .cpu = stat.cpu, .load = load};
        read_status(root, &found);
        if (!may_have_run_on(&stat, &found.allowed, cpus))
            continue;
        memcpy(found.name, stat.name, sizeof found.name);
        ifp_neighbour *entry = find_entry(neighbours, found.pid);
        if (load > entry->load)
            *entry = found;
        if (kept == 0 || load > heaviest->load)
            *heaviest = found;
        neighbours->suspects[kept++] = (ifp_suspect){found.pid, stat.start_ticks, stat.cpu_ticks};
    }
    neighbours->suspect_count = kept;
    neighbours->listed_ns = now_ns;
    return kept > 0;
}

void ifp_neighbours_put(const ifp_neighbours *neighbours, ifp_profile_writer *writer)
{
    for (size_t i = 0; i < neighbours->count; i++) {
        const ifp_neighbour *neighbour = &neighbours->heaviest[i];
        ifp_text allowed = {0};
        ifp_cpuset_format(&neighbour->allowed, &allowed);
        ifp_neighbour_row row = {.id = (int64_t)i,
                                 .pid = neighbour->is_users_own ? neighbour->pid : IFP_UNKNOWN,
                                 .name = neighbour->is_users_own ? neighbour->name : NULL,
                                 .load = neighbour->load,
                                 .cpu = neighbour->cpu,
                                 .allowed_cpus = allowed.length > 0 ? allowed.data : NULL};
        ifp_profile_writer_put(writer, IFP_ROW_NEIGHBOUR, &row);
        ifp_text_release(&allowed);
    }
}

void ifp_neighbours_release(ifp_neighbours *neighbours)
{
    free(neighbours->suspects);
}
