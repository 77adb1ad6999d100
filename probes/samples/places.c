/* From an address in a process to its function, and what the code there does. */
#include "demangle.h"
#include "samples/code/instruction.h"
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PLACES 90000
#define MAX_TOTAL_NAME_BYTES 4000000
#define MAX_SHAPE_BYTES 4000000
#define NO_START UINT64_MAX

static int32_t add_function(ifp_samples *samples, int32_t module_index, uint64_t key,
                            address_range range, const char *name, const char *name_for_category)
{
    code_module *module = &samples->modules.items[module_index];
    if (!ENTRIES_ADD(samples->functions, module_index, key))
        return NONE;
    if (module->row == NONE)
        module->row = samples->module_rows++;
    samples->name_bytes += strlen(name);
    code_category category = ifp_category_of(module->path, name_for_category);
    int32_t id = (int32_t)samples->functions.count++;
    samples->functions.items[id] = (function_entry){
        .row = {.id = id,
                .module = module->row,
                .name = name[0] ? ifp_arena_strdup(&samples->memory, name) : NULL,
                .address = range.end ? (int64_t)range.start : IFP_UNKNOWN,
                .category = ifp_category_name(category),
                .line = IFP_UNKNOWN},
        .module = module_index,
        .range = range,
        .category = category,
    };
    return id;
}

code_place ifp_place_in_module(ifp_samples *samples, int32_t module)
{
    int32_t function = ifp_index_find(&samples->functions.index, (uint32_t)module, NO_START);
    if (function == NONE)
        function = add_function(samples, module, NO_START, (address_range){0, 0}, "", "");
    return (code_place){.function = function, .vector_bits = IFP_UNKNOWN};
}

static bool has_no_room(const ifp_samples *samples)
{
    return samples->functions.count >= MAX_FUNCTIONS || samples->name_bytes > MAX_TOTAL_NAME_BYTES;
}

static code_place folded_place(ifp_samples *samples, int32_t module)
{
    code_place place = ifp_place_in_module(samples, module);
    place.folded = true;
    return place;
}

static code_place find_function(ifp_samples *samples, int32_t module, const elf_image *image,
                                uint64_t address)
{
    address_range range;
    char name[MAX_NAME_BYTES], family[MAX_NAME_BYTES];
    if (!ifp_image_function(image, address, &range, name))
        return ifp_place_in_module(samples, module);
    int32_t function = ifp_index_find(&samples->functions.index, (uint32_t)module, range.start);
    if (function == NONE) {
        if (has_no_room(samples))
            return folded_place(samples, module);
        if (!ifp_demangle(name))
            samples->modules.items[module].has_mangled_names = true;
        bool is_variant = !name[0] && ifp_image_variant_of(image, range.start, family);
        function =
            add_function(samples, module, range.start, range, name, is_variant ? family : name);
    }
    return (code_place){.function = function, .vector_bits = IFP_UNKNOWN};
}

static const function_shape *shape_for(ifp_samples *samples, function_entry *function,
                                       const elf_image *image, bool in_runtime)
{
    if (function->has_shape)
        return &function->shape;
    if (samples->shape_bytes > MAX_SHAPE_BYTES) {
        for (size_t i = 0; i < samples->functions.count; i++) {
            free(samples->functions.items[i].shape.parts);
            samples->functions.items[i].shape = (function_shape){0};
            samples->functions.items[i].has_shape = false;
        }
        samples->shape_bytes = 0;
    }
    function->shape = ifp_shape_of(image, function->range, in_runtime);
    function->has_shape = true;
    samples->shape_bytes += function->shape.count * sizeof(code_part);
    return &function->shape;
}

static void read_place(ifp_samples *samples, const elf_image *image, uint64_t address,
                       code_place *place)
{
    function_entry *function = &samples->functions.items[place->function];
    const char *name = function->row.name;
    bool in_mpi = function->category == CATEGORY_MPI;
    place->in_runtime = in_mpi || function->category == CATEGORY_OPENMP;

    const function_shape *shape = shape_for(samples, function, image, place->in_runtime);
    size_t below = ifp_count_up_to(shape->parts, shape->count, sizeof(code_part), address);
    if (below) {
        const code_part *part = &shape->parts[below - 1];
        place->loop = part->loop;
        place->vector_bits = part->vector_bits;
        place->waiting = part->waiting;
        place->unoptimised = shape->is_unoptimised;
    } else {
        place->waiting =
            ifp_guess_pause_loop(image, address, &place->loop) ||
            (name && (strcmp(name, "sched_yield") == 0 || strcmp(name, "__sched_yield") == 0));
    }
    place->waiting |= in_mpi && name && ifp_is_mpi_progress(name);
    /* MPI polls its transports through pointers, so no call shows which code belongs to the wait.
     * Its loops that compute are reductions. */
    bool may_serve_waits = in_mpi ? !name && !(below && shape->parts[below - 1].computes)
                                  : shape->is_small && !(name && strncmp(name, "__kmp_", 6) != 0);
    place->undecided = place->in_runtime && !place->waiting && may_serve_waits;

    bool sleeps = place->in_runtime
                      ? shape->has_wait_loop
                      : function->category == CATEGORY_PTHREAD && name && ifp_is_futex_wait(name);
    place->kernel_waits = sleeps && ifp_follows_system_call(image, address);
}

static code_place find_place(ifp_samples *samples, int32_t module, uint64_t file_offset,
                             bool is_return)
{
    const elf_image *image = ifp_module_image(&samples->modules.items[module]);
    uint64_t address;
    /* A call may be its function's last instruction. */
    if (!image || !ifp_image_address(image, file_offset - is_return, &address))
        return ifp_place_in_module(samples, module);
    if (is_return && !ifp_follows_call(image, address + 1))
        return (code_place){.function = NONE};
    code_place place = find_function(samples, module, image, address);
    place.follows_call = is_return;
    place.keeps_frame = ifp_image_keeps_frame(image, address);
    if (!is_return && place.function != NONE)
        read_place(samples, image, address, &place);
    return place;
}

static bool exists_for(int pid, const char *file)
{
    char path[PERF_MAP_LINE_BYTES + 32];
    snprintf(path, sizeof path, "/proc/%d/root%s", pid, file);
    return file[0] && (access(path, F_OK) == 0 || access(file, F_OK) == 0);
}

/* Code that is compiled again, or in another process, is the same function. NONE past a limit. */
static int32_t find_jit_function(ifp_samples *samples, int pid, const ifp_perf_symbol *symbol)
{
    uint64_t key =
        ifp_hash_bytes(ifp_mix64((uint64_t)symbol->line), symbol->name, strlen(symbol->name));
    key = ifp_hash_bytes(key, symbol->file, strlen(symbol->file));
    int32_t function = ifp_index_find(&samples->functions.index, MODULE_JIT, key);
    if (function != NONE || has_no_room(samples))
        return function;
    function = add_function(samples, MODULE_JIT, key, (address_range){0, 0}, symbol->name, "");
    if (function != NONE && exists_for(pid, symbol->file)) {
        ifp_function_row *row = &samples->functions.items[function].row;
        row->file = ifp_arena_strdup(&samples->memory, symbol->file);
        row->line = symbol->line;
        samples->name_bytes += strlen(symbol->file);
    }
    return function;
}

/* False unless the process's perf map names the address. */
static bool find_jit_place(ifp_samples *samples, int pid, uint64_t address, bool is_return,
                           code_place *out)
{
    module_set *modules = &samples->modules;
    const ifp_perf_map *map = ifp_map_files_get(&modules->perf_maps, pid);
    if (modules->perf_maps.problem)
        modules->items[MODULE_ANONYMOUS].problem = modules->perf_maps.problem;
    ifp_perf_entry *entry = map ? ifp_perf_map_find(map, address - is_return) : NULL;
    if (!entry)
        return false;
    if (entry->function == NONE) {
        ifp_perf_symbol symbol;
        if (!ifp_perf_map_symbol(map, entry, &symbol))
            return false;
        entry->function = find_jit_function(samples, pid, &symbol);
        entry->keeps_frame = symbol.keeps_frame;
    }
    *out = entry->function == NONE ? folded_place(samples, MODULE_JIT)
                                   : (code_place){.function = entry->function,
                                                  .vector_bits = IFP_UNKNOWN,
                                                  .keeps_frame = entry->keeps_frame,
                                                  .follows_call = is_return};
    return true;
}

code_place ifp_place_at(ifp_samples *samples, int pid, uint64_t address, bool is_return)
{
    const code_region *region = ifp_spaces_find(&samples->spaces, pid, address);
    code_place named;
    if (region && region->module == MODULE_ANONYMOUS &&
        find_jit_place(samples, pid, address, is_return, &named))
        return named;
    if (region)
        ifp_modules_load(&samples->modules, region->module, pid, region->start, region->end);
    if (!region || !samples->modules.items[region->module].image) {
        if (is_return)
            return (code_place){.function = NONE};
        code_place place = ifp_place_in_module(samples, region ? region->module : MODULE_UNKNOWN);
        place.folded = region && region->module == MODULE_FOLDED;
        return place;
    }
    uint64_t file_offset = address - region->start + region->file_offset;
    uint32_t key = 2 * (uint32_t)region->module + is_return;
    int32_t known = ifp_index_find(&samples->places.index, key, file_offset);
    if (known != NONE)
        return samples->places.items[known];

    code_place place = find_place(samples, region->module, file_offset, is_return);
    if (samples->places.count == MAX_PLACES) {
        ifp_index_release(&samples->places.index);
        samples->places.count = 0;
    }
    if (ENTRIES_ADD(samples->places, key, file_offset))
        samples->places.items[samples->places.count++] = place;
    return place;
}
