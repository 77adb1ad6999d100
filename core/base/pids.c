#include <errno.h>
#include <inferprof/pids.h>
#include <stdlib.h>
#include <sys/wait.h>

int ifp_next_pid(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0 && number < IFP_PID_LIMIT)
            return (int)number;
    }
    return 0;
}

void ifp_visit_pids(const char *path, void (*visit)(void *context, int pid), void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (int pid; (pid = ifp_next_pid(folder));)
        visit(context, pid);
    closedir(folder);
}

int ifp_reap(int pid)
{
    int status = 0;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}
