#include <inferprof/numa.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool ifp_has_several_numa_nodes(void)
{
    int saved = errno;
    char list[16] = "";
    int fd = open("/sys/devices/system/node/online", O_RDONLY | O_CLOEXEC);
    bool several = fd >= 0 && read(fd, list, sizeof list - 1) > 0 && strpbrk(list, ",-");
    if (fd >= 0)
        close(fd);
    errno = saved;
    return several;
}
