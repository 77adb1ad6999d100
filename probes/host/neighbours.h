/* Finds the heaviest other processes, from two readings of their CPU times. */
#ifndef PROBES_HOST_NEIGHBOURS_H
#define PROBES_HOST_NEIGHBOURS_H

#include "threads/tasks.h"

#define IFP_MAX_NEIGHBOURS 5

typedef struct {
    int pid;
    uint64_t start_ticks, cpu_ticks;
} ifp_suspect;

typedef struct {
    int pid, cpu;
    char name[IFP_NAME_BYTES];
    double load; /* in CPUs */
    ifp_cpuset allowed;
    bool is_users_own; /* only then does a profile get its name and number */
} ifp_neighbour;

/** Start from {0}. */
typedef struct {
    ifp_suspect *suspects; /* as they were at `listed_ns` */
    size_t suspect_count, suspect_capacity;
    uint64_t listed_ns;
    ifp_neighbour heaviest[IFP_MAX_NEIGHBOURS]; /* over all judgements, in no order */
    size_t count;
    int helper_pid; /* see ifp_record_options */
} ifp_neighbours;

/** The first reading, of every process under `root` that is not one of `tasks` or of ours. */
void ifp_neighbours_list(ifp_neighbours *neighbours, const char *root, const ifp_tasks *tasks,
                         uint64_t now_ns);
/**
 * A later one, of only the suspects. Those that ran on `cpus` are kept, and remain suspects. False
 * if there is none, and so no *heaviest.
 */
bool ifp_neighbours_judge(ifp_neighbours *neighbours, const char *root, const ifp_cpuset *cpus,
                          uint64_t now_ns, ifp_neighbour *heaviest);
void ifp_neighbours_put(const ifp_neighbours *neighbours, ifp_profile_writer *writer);
void ifp_neighbours_release(ifp_neighbours *neighbours);

#endif
