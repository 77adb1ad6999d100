#include "libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_CALL_SITES 256

#if defined(__x86_64__)
#define IS_CALL_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#define IS_TABLE_SLOT(type) ((type) == R_X86_64_64)
#elif defined(__aarch64__)
#define IS_CALL_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#define IS_TABLE_SLOT(type) ((type) == R_AARCH64_ABS64)
#else
#define IS_CALL_SLOT(type) false
#define IS_TABLE_SLOT(type) false
#endif

typedef struct {
    size_t place; /* in the order of loading; SIZE_MAX if there is no such object */
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    char path[PATH_MAX]; /* empty for the program itself */
} loaded_object;

typedef struct {
    const void *address; /* that the object holds; with NULL, `place` names it */
    size_t place, visited;
    loaded_object *found;
} object_search;

static struct {
    _Atomic(const char *) name; /* covers the rest */
    const void *caller;
    real_function real;
} call_sites[MAX_CALL_SITES];
static atomic_size_t call_site_count;

static void *at(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers */
}

static bool holds(uintptr_t base, const ElfW(Phdr) * segments, size_t count, const void *address)
{
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD &&
            (uintptr_t)address - base - segments[i].p_vaddr < segments[i].p_memsz)
            return true;
    return false;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    object_search *search = argument;
    size_t place = search->visited++;
    if (search->address
            ? !holds(info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, search->address)
            : place != search->place)
        return 0;
    *search->found = (loaded_object){place, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, ""};
    snprintf(search->found->path, PATH_MAX, "%s", place > 0 ? info->dlpi_name : "");
    return 1;
}

static bool find_object(object_search search, loaded_object *out)
{
    *out = (loaded_object){.place = SIZE_MAX};
    search.found = out;
    return dl_iterate_phdr(visit_object, &search) != 0;
}

static void *open_object(const loaded_object *object)
{
    return object->path[0] ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *ifp_find_function(void *library, const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;
    dlerror(); /* the program must not find our failure */
    return function;
}

/* An object that has the function stays open: we keep addresses of both. One that was preloaded
 * before us is passing the call on, and would get it back without end. */
static void *find_from(const loaded_object *object, const char *name)
{
    loaded_object own;
    find_object((object_search){.address = call_sites}, &own);
    void *library = object->place > own.place ? open_object(object) : NULL;
    void *function = ifp_find_function(library, name);
    if (library && !function)
        dlclose(library);
    return function;
}

/* After a tail call, or one from generated code, the return address is not the caller's. */
static void *find_nearest(size_t place, const char *name)
{
    loaded_object object;
    void *function = NULL;
    for (size_t i = place; !function && find_object((object_search){.place = i}, &object); i++)
        function = find_from(&object, name);
    for (size_t i = place; !function && i-- > 0;)
        if (find_object((object_search){.place = i}, &object))
            function = find_from(&object, name);
    return function;
}

/* The loader prefers a global definition, but only one that was there when the caller came. */
static real_function resolve(const char *name, const void *caller)
{
    loaded_object object;
    size_t callers_place =
        find_object((object_search){.address = caller}, &object) ? object.place : 0;
    void *function = find_from(&object, name);
    void *global = dlsym(RTLD_NEXT, name);
    if (global && (!function || (find_object((object_search){.address = global}, &object) &&
                                 object.place < callers_place)))
        function = global;
    if (!function)
        function = find_nearest(callers_place, name);
    real_function real = {function, NULL};
    if (function && find_object((object_search){.address = function}, &object))
        real.library = open_object(&object);
    dlerror();
    return real;
}

real_function ifp_find_real(const char *name, const void *caller)
{
    size_t count = call_site_count;
    for (size_t i = 0; i < count && i < MAX_CALL_SITES; i++)
        if (call_sites[i].name == name && call_sites[i].caller == caller)
            return call_sites[i].real;
    int saved = errno;
    real_function real = resolve(name, caller);
    errno = saved;
    size_t index = real.function ? call_site_count++ : MAX_CALL_SITES;
    if (index < MAX_CALL_SITES) {
        call_sites[index].caller = caller;
        call_sites[index].real = real;
        call_sites[index].name = name;
    }
    return real;
}

static const ElfW(Phdr) * find_segment(const loaded_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return NULL;
}

static uintptr_t dynamic_value(const loaded_object *object, int64_t tag)
{
    const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC);
    const ElfW(Dyn) *entry = segment ? at(object->base + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base to these where it can write them. */
static const void *dynamic_table(const loaded_object *object, int64_t tag)
{
    uintptr_t address = dynamic_value(object, tag);
    return address ? at(address < object->base ? object->base + address : address) : NULL;
}

typedef struct {
    const ElfW(Rela) * entries;
    const ElfW(Sym) * symbols;
    const char *names;
    size_t count;
} relocation_list;

static relocation_list list_relocations(const loaded_object *object, int64_t table, int64_t size)
{
    relocation_list list = {dynamic_table(object, table), dynamic_table(object, DT_SYMTAB),
                            dynamic_table(object, DT_STRTAB), 0};
    if (list.entries && list.symbols && list.names)
        list.count = dynamic_value(object, size) / sizeof *list.entries;
    return list;
}

static const char *name_at(const relocation_list *list, size_t index)
{
    return list->names + list->symbols[ELF64_R_SYM(list->entries[index].r_info)].st_name;
}

static void **find_slot(const loaded_object *object, int64_t table, int64_t size, const char *name)
{
    relocation_list list = list_relocations(object, table, size);
    for (size_t i = 0; i < list.count; i++)
        if (IS_CALL_SLOT(ELF64_R_TYPE(list.entries[i].r_info)) &&
            strcmp(name_at(&list, i), name) == 0)
            return at(object->base + list.entries[i].r_offset);
    return NULL;
}

/* The loader has made the whole pages of PT_GNU_RELRO read-only. */
static bool write_slot(const loaded_object *object, void **slot, void *value)
{
    const ElfW(Phdr) *guarded = find_segment(object, PT_GNU_RELRO);
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot / page_bytes,
              start = guarded ? object->base + guarded->p_vaddr : 0;
    bool is_guarded =
        guarded && page >= start / page_bytes && page < (start + guarded->p_memsz) / page_bytes;
    if (is_guarded && mprotect(at(page * page_bytes), page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_guarded)
        mprotect(at(page * page_bytes), page_bytes, PROT_READ);
    return true;
}

static void **locate_call(real_function inside, const char *name, loaded_object *object)
{
    if (!find_object((object_search){.address = inside.function}, object))
        return NULL;
    void **slot = find_slot(object, DT_JMPREL, DT_PLTRELSZ, name);
    return slot ? slot : find_slot(object, DT_RELA, DT_RELASZ, name);
}

/* A slot that is still unbound points into the library's own PLT, which would overwrite ours. */
void *ifp_find_callee(real_function inside, const char *name)
{
    loaded_object object;
    void **slot = locate_call(inside, name, &object);
    if (!slot)
        return NULL;
    void *own = ifp_find_function(inside.library, name);
    if (*slot == own || !holds(object.base, object.segments, object.segment_count, *slot))
        return *slot;
    void *global = dlsym(RTLD_DEFAULT, name);
    dlerror();
    return global ? global : own;
}

bool ifp_divert_calls(real_function inside, const char *name, void *hook, void **real)
{
    loaded_object object;
    void **slot = locate_call(inside, name, &object);
    *real = ifp_find_callee(inside, name);
    return slot && *real && write_slot(&object, slot, hook);
}

void ifp_divert_chosen(real_function inside, diversion_chooser *choose, void *context)
{
    loaded_object object;
    if (!find_object((object_search){.address = inside.function}, &object))
        return;
    const relocation_list lists[] = {list_relocations(&object, DT_JMPREL, DT_PLTRELSZ),
                                     list_relocations(&object, DT_RELA, DT_RELASZ)};
    for (const relocation_list *list = lists; list < lists + 2; list++) {
        for (size_t i = 0; i < list->count; i++) {
            uint64_t type = ELF64_R_TYPE(list->entries[i].r_info);
            if (!IS_TABLE_SLOT(type) && !IS_CALL_SLOT(type))
                continue;
            call_diversion wanted = choose(name_at(list, i), IS_TABLE_SLOT(type), context);
            if (!wanted.hook)
                continue;
            void **slot = at(object.base + list->entries[i].r_offset);
            *wanted.real = IS_TABLE_SLOT(type) ? *slot : ifp_find_callee(inside, name_at(list, i));
            if (*wanted.real)
                write_slot(&object, slot, wanted.hook);
        }
    }
}
