#include "map_files.h"

#include <fcntl.h>
#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <inferprof/memory.h>
#include <inferprof/pids.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_PROCESSES 128
#define LOOK_INTERVAL_NS 1000000
#define FILE_CLOCK_LAG_S 0.02 /* files are stamped by a coarse clock */
#define STATUS_BYTES 16384    /* a long list of groups comes before NSpid */
#define UNNAMED "code made at run time; a perf map "

typedef struct map_file {
    int pid;
    uint64_t looked_ns;
    ifp_perf_map map; /* its fd is -1 until the file is found */
} map_file;

/* The last number of that line, or -1: the user that owns new files, or the innermost PID. */
static long last_number(const char *status, const char *key)
{
    const char *at = strstr(status, key);
    long number = -1;
    for (at = at ? at + strlen(key) : ""; *at == '\t';) {
        char *end;
        number = strtol(at + 1, &end, 10);
        at = end;
    }
    return number;
}

static bool is_older_than_process(const struct stat *file, int pid)
{
    ifp_task_stat process;
    if (!ifp_task_read_stat_once(pid, pid, &process))
        return false; /* it has just ended, after its root was seen */
    double boot_s =
        ifp_seconds(ifp_clock_ns(CLOCK_REALTIME)) - ifp_seconds(ifp_clock_ns(CLOCK_BOOTTIME));
    double start_s = boot_s + (double)process.start_ticks / (double)sysconf(_SC_CLK_TCK);
    return (double)file->st_mtim.tv_sec + 1e-9 * (double)file->st_mtim.tv_nsec <
           start_s - FILE_CLOCK_LAG_S;
}

/* Anyone may write to /tmp, and files there outlive the processes whose numbers they bear. */
static int open_map(ifp_map_files *all, int pid)
{
    char status[STATUS_BYTES], path[64];
    if (!ifp_file_start(status, sizeof status, "/proc/%d/status", pid)[0])
        return -1;
    long own_pid = last_number(status, "\nNSpid:");
    snprintf(path, sizeof path, "/proc/%d/root/tmp/perf-%ld.map", pid, own_pid > 0 ? own_pid : pid);
    struct stat file, opened;
    if (lstat(path, &file) != 0)
        return -1;
    const char *problem = NULL;
    if (!S_ISREG(file.st_mode))
        problem = UNNAMED "was not read, as it is a link or no plain file";
    else if (file.st_uid != 0 && (long)file.st_uid != last_number(status, "\nUid:"))
        problem = UNNAMED "was not read, as it belongs to another user than its process";
    else if (is_older_than_process(&file, pid))
        problem = UNNAMED "was not read, as it is older than its process";
    int fd = problem ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && fstat(fd, &opened) == 0 && opened.st_ino == file.st_ino &&
        opened.st_uid == file.st_uid)
        return fd;
    if (fd >= 0)
        close(fd);
    all->problem = problem ? problem : UNNAMED "could not be opened";
    return -1;
}

static map_file *find(const ifp_map_files *all, int pid)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->files[i].pid == pid)
            return &all->files[i];
    return NULL;
}

static map_file *add(ifp_map_files *all, int pid)
{
    if (all->count == MAX_PROCESSES)
        all->problem = UNNAMED "was not looked for, as too many processes had such code";
    if (all->count == MAX_PROCESSES ||
        !ifp_array_reserve(&all->files, &all->capacity, all->count + 1, sizeof *all->files))
        return NULL;
    if (all->count == 0)
        all->room = PERF_MAP_MAX_ENTRIES;
    all->files[all->count] = (map_file){.pid = pid, .map = {.fd = -1, .room = &all->room}};
    return &all->files[all->count++];
}

const ifp_perf_map *ifp_map_files_get(ifp_map_files *all, int pid)
{
    map_file *file = find(all, pid);
    if (!file && !(file = add(all, pid)))
        return NULL;
    if (ifp_now_ns() - file->looked_ns >= LOOK_INTERVAL_NS) {
        if (file->map.fd < 0)
            file->map.fd = open_map(all, pid);
        if (file->map.fd >= 0)
            ifp_perf_map_update(&file->map);
        if (file->map.is_full)
            all->problem = UNNAMED "grew too large, and named nothing from then on";
        file->looked_ns = ifp_now_ns();
    }
    return file->map.fd >= 0 ? &file->map : NULL;
}

void ifp_map_files_forget(ifp_map_files *all, int pid)
{
    map_file *file = find(all, pid);
    if (!file)
        return;
    ifp_perf_map_release(&file->map);
    if (file->map.fd >= 0)
        close(file->map.fd);
    *file = all->files[--all->count];
}

void ifp_map_files_release(ifp_map_files *all)
{
    while (all->count > 0)
        ifp_map_files_forget(all, all->files[0].pid);
    free(all->files);
}
