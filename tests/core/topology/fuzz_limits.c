/* The input is the content of each file below, with | between them. */
#include "fuzz.h"
#include "support.h"

#include <inferprof/limits.h>

static const char *const names[] = {
    "proc/self/cgroup",
    "proc/self/mountinfo",
    "proc/meminfo",
    "g/a/cpu.max",
    "g/memory.max",
    "g/memory.current",
    "g/memory.stat",
    "proc/self/status",
    "proc/self/numa_maps",
    "sys/devices/system/node/has_memory",
    "sys/devices/system/node/node1/meminfo",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *root;
    static const char *paths[IFP_COUNT(names)];
    for (size_t i = 0; !root && i < IFP_COUNT(names); i++)
        paths[i] = test_write_text(names[i], "");
    if (!root)
        root = test_path(".");

    ifp_text input = {0};
    ifp_text_append(&input, data, size);
    char *rest = input.data;
    for (size_t i = 0; i < IFP_COUNT(names); i++) {
        FILE *file = fopen(paths[i], "w");
        if (!file)
            abort();
        fputs(rest ? strsep(&rest, "|") : "", file);
        fclose(file);
    }
    ifp_text_release(&input);

    ifp_limits limits = ifp_limits_read(root);
    if (limits.cpu_quota <= 0 || isinf(limits.cpu_quota) || !limits.memory_bound)
        abort();
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    ifp_text_puts(seed, index == 0
                            ? "0::/a\n|3 2 0:6 / /g rw - cgroup2 none rw\n"
                            : "4:cpu,memory:/b c/a\n|3 2 0:6 /b\\040c /g rw - cgroup none cpu\n");
    ifp_text_puts(seed, "|MemAvailable: 80 kB\n|5000 1000\n|9000\n|800\n|active_file 70\n");
    ifp_text_puts(seed, "|Mems_allowed_list:\t1-2\n|400 bind=static:0,1 file=/a\n|0-2\n"
                        "|Node 1 MemFree: 4 kB\nNode 1 Active(file): 1 kB\n"
                        "Node 1 Inactive(file): 1 kB\nNode 1 SReclaimable: 1 kB\n");
    return index < 2;
}
