#include "modules.h"

#include <elf.h>
#include <inferprof/checked.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define MAX_MODULES 8192
#define MAX_OPEN_FILES 1024
#define TABLE_BUDGET_BYTES 24000000
#define DELETED " (deleted)"
#define VDSO "[vdso]"

static int32_t add_module(module_set *set, const char *path, size_t length, uint64_t inode)
{
    if (set->count == MAX_MODULES ||
        !ifp_array_reserve(&set->items, &set->capacity, set->count + 1, sizeof *set->items))
        return NONE;
    path = ifp_arena_strndup(&set->memory, path, length);
    if (!path)
        return NONE;
    set->items[set->count] = (code_module){.path = path, .inode = inode, .fd = -1, .row = NONE};
    return (int32_t)set->count++;
}

bool ifp_modules_start(module_set *set)
{
    static const char *const fixed[FIXED_MODULES][2] = {
        [MODULE_KERNEL] = {"[kernel]", "not split by function"},
        [MODULE_ANONYMOUS] = {"[anonymous]", "code made at run time, which has no file"},
        [MODULE_JIT] = {"[jit]", "code made at run time, named by its perf map"},
        [MODULE_UNKNOWN] = {"[unknown]", "addresses outside every known mapping"},
        [MODULE_UNSAMPLED] = {"[unsampled]", "no sample fell in this time, as in brief threads"},
        [MODULE_FOLDED] = {"[folded]", "samples past the limits of the tables"},
    };
    for (int i = 0; i < FIXED_MODULES; i++) {
        if (add_module(set, fixed[i][0], strlen(fixed[i][0]), 0) == NONE)
            return false;
        set->items[i].loaded = true;
        set->items[i].problem = fixed[i][1];
    }
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    /* Each may bring a debug file, and the collector needs the rest. */
    set->open_limit = ifp_min_size(files.rlim_cur / 4, MAX_OPEN_FILES);
    set->table_budget_bytes = TABLE_BUDGET_BYTES;
    set->started = time(NULL);
    return true;
}

void ifp_modules_release(module_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        ifp_image_close(set->items[i].image);
        if (set->items[i].fd >= 0)
            close(set->items[i].fd);
    }
    free(set->items);
    ifp_map_files_release(&set->perf_maps);
    ifp_index_release(&set->by_identity);
    ifp_arena_release(&set->memory);
}

/* Every 64-bit process has the same one as we do. Its section headers come last. */
static int copy_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    struct rlimit size = {0};
    getrlimit(RLIMIT_FSIZE, &size);
    size_t bytes = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    if (fd >= 0 && (bytes > size.rlim_cur || write(fd, header, bytes) != (ssize_t)bytes)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Takes `fd` if it is the mapped file. An overlay may give a mapping the inode of the layer below,
 * so there a file passes if it is older than the recording. */
static void adopt(module_set *set, code_module *module, int fd, bool by_name)
{
    if (fd < 0)
        return;
    struct statfs system;
    if (fstat(fd, &module->opened) == 0 &&
        (module->inode == 0 || module->inode == module->opened.st_ino ||
         (by_name && fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
          module->opened.st_ctime + 1 < set->started))) {
        module->fd = fd;
        set->open_count++;
    } else {
        close(fd);
    }
}

static void open_file(module_set *set, code_module *module, int pid, uint64_t start, uint64_t end)
{
    if (module->path[0] != '/') {
        if (strcmp(module->path, VDSO) == 0 && start > UINT32_MAX)
            adopt(set, module, copy_vdso(), false);
        return;
    }
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", pid, module->path);
    if (!module->deleted)
        adopt(set, module, ifp_open_regular(path), true);
    if (module->fd < 0 && !module->deleted)
        adopt(set, module, ifp_open_regular(module->path), false);
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
    if (module->fd < 0)
        adopt(set, module, ifp_open_regular(path), false);
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (module->fd < 0 && module->inode)
        adopt(set, module, ifp_open_regular(path), false);
}

static bool was_rewritten(const code_module *module)
{
    struct stat now;
    return module->fd >= 0 && fstat(module->fd, &now) == 0 &&
           (now.st_size != module->opened.st_size ||
            now.st_mtim.tv_sec != module->opened.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != module->opened.st_mtim.tv_nsec);
}

static bool is_anonymous(const char *path)
{
    if (path[0] != '/')
        return strcmp(path, VDSO) != 0 && strcmp(path, "[vsyscall]") != 0;
    return strncmp(path, "//", 2) == 0 || strncmp(path, "/dev/zero", strlen("/dev/zero")) == 0 ||
           strncmp(path, "/anon_hugepage", strlen("/anon_hugepage")) == 0;
}

int32_t ifp_modules_find(module_set *set, int pid, const ifp_mapping *mapping)
{
    const char *path = mapping->path;
    if (!path || is_anonymous(path))
        return MODULE_ANONYMOUS;
    size_t length = strnlen(path, PATH_MAX);
    bool deleted =
        length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0;
    length -= deleted ? strlen(DELETED) : 0;
    uint64_t identity = path[0] == '/' ? mapping->inode : mapping->start > UINT32_MAX;
    identity = ifp_hash_bytes(ifp_mix64(identity), path, length);

    /* A file that is written over keeps its path and inode, and becomes the next version. */
    uint32_t version = 0;
    for (int32_t found; (found = ifp_index_find(&set->by_identity, version, identity)) != NONE;
         version++) {
        const code_module *known = &set->items[found];
        if (strncmp(known->path, path, length) == 0 && !known->path[length] &&
            !was_rewritten(known))
            return found;
    }
    int32_t index = add_module(set, path, length, mapping->inode);
    if (index == NONE || !ifp_index_add(&set->by_identity, version, identity, index))
        return MODULE_FOLDED;
    set->items[index].deleted = deleted;
    /* Half of the descriptors are kept for the files in which samples really fall. */
    if (set->open_count < set->open_limit / 2)
        open_file(set, &set->items[index], pid, mapping->start, mapping->start + mapping->length);
    return index;
}

void ifp_modules_load(module_set *set, int32_t index, int pid, uint64_t start, uint64_t end)
{
    code_module *module = &set->items[index];
    if (module->loaded)
        return;
    module->loaded = true;
    if (module->fd < 0 && set->open_count >= set->open_limit) {
        module->problem = "not read, because too many files were open";
        return;
    }
    if (module->fd < 0)
        open_file(set, module, pid, start, end);
    if (module->fd >= 0)
        module->image = ifp_image_open(module->fd, module->path, &set->table_budget_bytes);
    if (!module->image)
        module->problem = module->fd < 0 ? "the file was deleted or replaced, or is not readable"
                                         : "the file is damaged, or is not ELF";
}

const elf_image *ifp_module_image(code_module *module)
{
    if (!module->problem && was_rewritten(module))
        module->problem = "the file was written over during the run";
    return module->problem ? NULL : module->image;
}
