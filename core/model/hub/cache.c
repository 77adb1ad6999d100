#include "cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/file.h>
#include <stdlib.h>
#include <sys/file.h>

#define REMEDY "set INFERPROF_CACHE to a folder that you can write"

ifp_status ifp_cache_path(const char *area, const char *name, ifp_path *path, ifp_error *err)
{
    ifp_text root = {0};
    if (!ifp_cache_folder(&root))
        return ifp_fail(err, IFP_ERR_USAGE, "there is no folder for the model cache; " REMEDY);
    ifp_status status = root.failed ? ifp_fail_memory(err)
                                    : ifp_path_format(path, err, "%s/%s/%s", root.data, area, name);
    ifp_text_release(&root);
    return status;
}

ifp_status ifp_cache_lock(const char *folder, const ifp_progress *progress, int *lock,
                          ifp_error *err)
{
    ifp_path path;
    IFP_TRY(ifp_path_join(&path, folder, ".lock", err));
    if (ifp_make_directories(folder, err) != IFP_OK)
        return ifp_fail(err, IFP_ERR_IO, "%s; " REMEDY, err ? err->message : "");
    int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return ifp_fail_errno(err, IFP_ERR_IO, "%s: cannot write (" REMEDY ")", folder);

    /* Some cluster file systems have no locks. They must still work for one process. */
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        const char *task = "waiting for another process to fetch or convert the model";
        ifp_progress_update(progress, task, 0, 0);
        while (flock(fd, LOCK_EX) != 0 && errno == EINTR)
            continue;
        ifp_progress_update(progress, task, 1, 1);
    }
    *lock = fd;
    return IFP_OK;
}
