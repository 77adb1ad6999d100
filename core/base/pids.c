#include <dirent.h>
#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/file.h>
#include <inferprof/pids.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

void ifp_visit_pids(const char *path, void (*visit)(void *context, int pid), void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0 && number < IFP_PID_LIMIT)
            visit(context, (int)number);
    }
    closedir(folder);
}

/* Places in the file, as proc(5) numbers them. */
enum {
    STATE = 3,
    PARENT = 4,
    TERMINAL = 7,
    MINOR_FAULTS = 10,
    MAJOR_FAULTS = 12,
    USER_TIME = 14,
    SYSTEM_TIME = 15,
    CHILDRENS_USER_TIME = 16,
    CHILDRENS_SYSTEM_TIME = 17,
    THREADS = 20,
    START = 22,
    RESIDENT = 24,
    CPU = 39,
};

bool ifp_parse_stat(const char *text, ifp_task_stat *out)
{
    /* The name may hold anything, brackets included. */
    const char *opening = strchr(text, '('), *closing = opening ? strrchr(opening, ')') : NULL;
    if (!closing || closing[1] != ' ')
        return false;
    int64_t fields[CPU + 1]; /* -1 for what is not a count */
    const char *at = closing;
    for (size_t i = STATE; i < IFP_COUNT(fields); i++) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
        fields[i] = *at >= '0' && *at <= '9' ? strtoll(at, NULL, 10) : -1;
    }
    if ((fields[PARENT] | fields[USER_TIME] | fields[SYSTEM_TIME] | fields[CHILDRENS_USER_TIME] |
         fields[CHILDRENS_SYSTEM_TIME] | fields[START] | fields[CPU]) < 0 ||
        fields[PARENT] > INT_MAX || fields[CPU] > INT_MAX)
        return false;
    *out = (ifp_task_stat){
        .is_zombie = closing[2] == 'Z' || closing[2] == 'X',
        .has_terminal = fields[TERMINAL] != 0,
        .parent_pid = (int)fields[PARENT],
        .cpu = (int)fields[CPU],
        .threads = fields[THREADS],
        .major_faults = fields[MAJOR_FAULTS],
        .minor_faults = fields[MINOR_FAULTS],
        .resident_pages = fields[RESIDENT],
        .cpu_ticks = (uint64_t)fields[USER_TIME] + (uint64_t)fields[SYSTEM_TIME],
        .system_ticks = (uint64_t)fields[SYSTEM_TIME],
        .children_ticks =
            (uint64_t)fields[CHILDRENS_USER_TIME] + (uint64_t)fields[CHILDRENS_SYSTEM_TIME],
        .start_ticks = (uint64_t)fields[START],
    };
    memcpy(out->name, opening + 1,
           ifp_min_size((size_t)(closing - opening - 1), sizeof out->name - 1));
    return true;
}

bool ifp_task_read_stat_once(int pid, int tid, ifp_task_stat *out)
{
    char text[4096];
    return ifp_parse_stat(ifp_file_start(text, sizeof text, "/proc/%d/task/%d/stat", pid, tid),
                          out);
}

ifp_status ifp_program_folder(char folder[PATH_MAX], ifp_error *err)
{
    if (!realpath("/proc/self/exe", folder))
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot find this program in /proc/self/exe");
    *strrchr(folder, '/') = '\0';
    return IFP_OK;
}

int ifp_reap(int pid)
{
    int status = 0;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}
