/* The files behind the mappings, held open so that they can be read after they are deleted. */
#ifndef PROBES_SAMPLES_MODULES_H
#define PROBES_SAMPLES_MODULES_H

#include "index.h"
#include "samples.h"
#include "samples/elf/image.h"
#include "samples/jit/map_files.h"

#include <sys/stat.h>

/* These have no file, and are always there. */
enum {
    MODULE_KERNEL,
    MODULE_ANONYMOUS,
    MODULE_JIT, /* the part of that which a perf map names */
    MODULE_UNKNOWN,
    MODULE_UNSAMPLED,
    MODULE_FOLDED, /* what was past a limit */
    FIXED_MODULES,
};

typedef struct {
    const char *path;
    uint64_t inode;
    bool deleted;       /* so the path names another file, if any */
    int fd;             /* -1 if it is not open */
    struct stat opened; /* the file as it was then */
    bool loaded;        /* or at least tried */
    elf_image *image;
    const char *problem; /* why there is no image */
    int32_t row;         /* its id in the profile; NONE until a function of it is seen */
    bool has_mangled_names;
    const char *lines_note;
} code_module;

typedef struct {
    code_module *items;
    size_t count, capacity;
    ifp_index by_identity;
    size_t open_count, open_limit;
    size_t table_budget_bytes;
    time_t started;
    ifp_map_files perf_maps;
    ifp_arena memory;
} module_set;

/** The set is zeroed before, and released whatever the outcome. */
bool ifp_modules_start(module_set *set);
void ifp_modules_release(module_set *set);

/** The module of a new mapping. */
int32_t ifp_modules_find(module_set *set, int pid, const ifp_mapping *mapping);
/** Reads the module's tables at first use. `start` and `end` are those of a mapping of it. */
void ifp_modules_load(module_set *set, int32_t index, int pid, uint64_t start, uint64_t end);
/** NULL if the file cannot be read, or has been written to since it was mapped. */
const elf_image *ifp_module_image(code_module *module);

#endif
