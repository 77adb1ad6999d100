/* Symbols: which function holds an address, and what it is called. */
#include "internal.h"

#include <inferprof/checked.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_OVERLAPPING 64 /* aliases, and symbols inside another */
#define MAX_RESOLVERS 1024
#define MAX_RESOLVER_BYTES 512

typedef struct {
    Elf_Data *data;
    size_t count;
    size_t section;
    name_table names;
} symbol_table;

static void read_name(const name_table *names, uint32_t place, char name[MAX_NAME_BYTES])
{
    ssize_t got = 0;
    if (place < names->bytes)
        got = pread(names->fd, name, ifp_min_size(MAX_NAME_BYTES - 1, names->bytes - place),
                    (off_t)(names->offset + place));
    name[got > 0 ? got : 0] = '\0';
    name[strcspn(name, "@")] = '\0'; /* a version */
}

static bool open_table(Elf *elf, int fd, const char *name, size_t max_count, symbol_table *table)
{
    GElf_Shdr header, names;
    Elf_Scn *section = ifp_elf_section(elf, name, &header);
    if (!section || header.sh_size > MAX_SECTION_BYTES ||
        !gelf_getshdr(elf_getscn(elf, header.sh_link), &names))
        return false;
    size_t count = header.sh_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
    *table = (symbol_table){count <= max_count ? elf_getdata(section, NULL) : NULL,
                            count,
                            elf_ndxscn(section),
                            {fd, names.sh_offset, names.sh_size}};
    return table->data && count > 0;
}

static bool load_table(elf_image *image, Elf *elf, int fd, const char *name, size_t *budget_bytes)
{
    symbol_table table;
    if (!open_table(elf, fd, name, *budget_bytes / sizeof(code_symbol), &table))
        return false;
    code_symbol *symbols = malloc(table.count * sizeof *symbols);
    size_t count = 0;
    GElf_Sym symbol;
    for (int i = 0; symbols && (size_t)i < table.count && gelf_getsym(table.data, i, &symbol);
         i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0 && symbol.st_size <= UINT32_MAX)
            symbols[count++] = (code_symbol){symbol.st_value, (uint32_t)symbol.st_size,
                                             symbol.st_name, symbol.st_info};
    }
    if (count == 0) {
        free(symbols);
        return false;
    }
    ifp_sort_by_address(symbols, count, sizeof *symbols);
    *budget_bytes -= count * sizeof *symbols;
    image->symbols = symbols;
    image->symbol_count = count;
    image->names = table.names;
    return true;
}

static void load_imports(elf_image *image, Elf *elf, const symbol_table *table, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = ifp_elf_section(elf, name, &header);
    if (!section || header.sh_link != table->section || header.sh_size > MAX_SECTION_BYTES / 4)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela entry;
    for (int i = 0;
         image->import_count < IFP_COUNT(image->imports) && gelf_getrela(data, i, &entry); i++) {
        GElf_Sym symbol;
        char imported[MAX_NAME_BYTES];
        if (!gelf_getsym(table->data, (int)GELF_R_SYM(entry.r_info), &symbol) ||
            symbol.st_shndx != SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        read_name(&table->names, symbol.st_name, imported);
        import_kind kind = strcmp(imported, "sched_yield") == 0  ? IMPORT_SCHED_YIELD
                           : strcmp(imported, "thrd_yield") == 0 ? IMPORT_SCHED_YIELD
                           : strcmp(imported, "syscall") == 0    ? IMPORT_SYSCALL
                                                                 : IMPORT_OTHER;
        if (kind != IMPORT_OTHER) {
            image->imports[image->import_count].slot = entry.r_offset;
            image->imports[image->import_count++].kind = kind;
        }
    }
}

/* An x86 resolver takes the address of each variant with `lea offset(%rip), %register`. Bytes that
 * only look like one would not point at the very start of a function. */
static void load_variants(elf_image *image, int32_t resolver)
{
    const code_symbol *symbol = &image->symbols[resolver];
    uint8_t code[MAX_RESOLVER_BYTES];
    size_t length =
        ifp_image_read(image, symbol->start, code, ifp_min_size(symbol->bytes, sizeof code));
    for (size_t at = 0; at + 7 <= length; at++) {
        if ((code[at] & 0xfb) != 0x48 || code[at + 1] != 0x8d || (code[at + 2] & 0xc7) != 0x05)
            continue;
        int32_t offset;
        memcpy(&offset, &code[at + 3], sizeof offset);
        uint64_t target = symbol->start + at + 7 + (uint64_t)offset;
        const address_range *range = ifp_image_unwind_range(image, target);
        if (range && range->start == target && ifp_index_find(&image->variants, 0, target) == NONE)
            ifp_index_add(&image->variants, 0, target, resolver);
    }
}

static void load_exported(elf_image *image, Elf *elf, size_t *budget_bytes)
{
    load_table(image, elf, image->fd, ".dynsym", budget_bytes);
    size_t resolvers = 0;
    for (size_t i = 0; image->machine == MACHINE_X86_64 && i < image->symbol_count; i++)
        if (GELF_ST_TYPE(image->symbols[i].info) == STT_GNU_IFUNC && resolvers++ < MAX_RESOLVERS)
            load_variants(image, (int32_t)i);
}

void ifp_image_load_symbols(elf_image *image, Elf *elf, size_t *budget_bytes)
{
    Elf *debug = image->debug_fd >= 0 ? ifp_elf_begin(image->debug_fd, ELF_C_READ) : NULL;
    if (!load_table(image, debug, image->debug_fd, ".symtab", budget_bytes) &&
        !load_table(image, elf, image->fd, ".symtab", budget_bytes)) {
        GElf_Shdr header;
        image->symbol_note = debug || ifp_elf_section(elf, ".symtab", &header)
                                 ? "its symbol table is damaged or too large"
                                 : "stripped: only exported functions have names";
        load_exported(image, elf, budget_bytes);
    }
    elf_end(debug);

    symbol_table dynamic;
    if (open_table(elf, image->fd, ".dynsym", SIZE_MAX, &dynamic)) {
        load_imports(image, elf, &dynamic, ".rela.plt");
        load_imports(image, elf, &dynamic, ".rela.dyn");
    }
}

const char *ifp_image_symbol_note(const elf_image *image)
{
    return image->symbol_note;
}

/* Among aliases, the name that people know: not weak, global, without leading underscores, long. */
static size_t rank(const code_symbol *symbol, const char *name)
{
    int binding = GELF_ST_BIND(symbol->info);
    size_t strength = binding == STB_WEAK ? 0 : binding == STB_GLOBAL ? 2 : 1;
    return ((strength + 1) * MAX_NAME_BYTES - strspn(name, "_")) * MAX_NAME_BYTES + strlen(name);
}

bool ifp_image_function(const elf_image *image, uint64_t address, address_range *range,
                        char name[MAX_NAME_BYTES])
{
    size_t below =
        ifp_count_up_to(image->symbols, image->symbol_count, sizeof(code_symbol), address);
    size_t best = 0;
    name[0] = '\0';
    for (size_t back = 1; back <= ifp_min_size(below, MAX_OVERLAPPING); back++) {
        const code_symbol *symbol = &image->symbols[below - back];
        if (best && symbol->start != range->start)
            break;
        if (address - symbol->start >= symbol->bytes)
            continue;
        char alias[MAX_NAME_BYTES];
        read_name(&image->names, symbol->name, alias);
        if (alias[0] && rank(symbol, alias) > best) {
            best = rank(symbol, alias);
            memcpy(name, alias, strlen(alias) + 1);
            *range = (address_range){symbol->start, symbol->start + symbol->bytes};
        }
    }
    const address_range *unnamed = best ? NULL : ifp_image_unwind_range(image, address);
    if (unnamed)
        *range = *unnamed;
    return best || unnamed;
}

bool ifp_image_variant_of(const elf_image *image, uint64_t start, char name[MAX_NAME_BYTES])
{
    int32_t resolver = ifp_index_find(&image->variants, 0, start);
    if (resolver != NONE)
        read_name(&image->names, image->symbols[resolver].name, name);
    return resolver != NONE;
}

import_kind ifp_image_import(const elf_image *image, uint64_t slot)
{
    for (size_t i = 0; i < image->import_count; i++)
        if (image->imports[i].slot == slot)
            return image->imports[i].kind;
    return IMPORT_OTHER;
}
