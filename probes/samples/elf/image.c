#include "internal.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inferprof/checked.h>
#include <inferprof/text.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_SECTIONS 4096
#define MAX_METADATA_BYTES 1000000

int ifp_open_regular(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* libelf allocates for every section at once, so their number is checked before it sees them. */
static bool has_few_sections(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    int native = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 || header.wide.e_ident[EI_DATA] != native)
        return false;
    bool wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    size_t sections = wide ? header.wide.e_shnum : header.narrow.e_shnum;
    size_t segments = wide ? header.wide.e_phnum : header.narrow.e_phnum;
    bool count_is_elsewhere = sections == 0 && (wide ? header.wide.e_shoff : header.narrow.e_shoff);
    return sections <= MAX_SECTIONS && segments <= MAX_SECTIONS && !count_is_elsewhere;
}

/* libelf and libdwelf read notes and section names whole. */
static bool has_small_metadata(Elf *elf)
{
    size_t names = 0;
    size_t left = MAX_METADATA_BYTES;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_NOTE && elf_ndxscn(section) != names))
            continue;
        if (header.sh_size > left || header.sh_flags & SHF_COMPRESSED)
            return false;
        left -= header.sh_size;
    }
    return true;
}

Elf *ifp_elf_begin(int fd, Elf_Cmd command)
{
    elf_version(EV_CURRENT);
    Elf *elf = has_few_sections(fd) ? elf_begin(fd, command, NULL) : NULL;
    if (elf && elf_kind(elf) == ELF_K_ELF && has_small_metadata(elf))
        return elf;
    elf_end(elf);
    return NULL;
}

Elf_Scn *ifp_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

/* Empties `path`. A debug file of another build would give wrong names. */
static int open_same_build(ifp_text *path, const void *id, ssize_t id_bytes)
{
    int fd = path->failed ? -1 : ifp_open_regular(path->data);
    ifp_text_clear(path);
    if (fd < 0)
        return -1;
    Elf *elf = ifp_elf_begin(fd, ELF_C_READ);
    const void *its_id;
    GElf_Shdr header;
    bool same = ifp_elf_section(elf, ".symtab", &header) &&
                dwelf_elf_gnu_build_id(elf, &its_id) == id_bytes &&
                memcmp(id, its_id, (size_t)id_bytes) == 0;
    elf_end(elf);
    if (!same)
        close(fd);
    return same ? fd : -1;
}

/* A local debug file that belongs to this one, or -1. */
static int open_debug_file(Elf *elf, const char *path)
{
    const void *id;
    GElf_Shdr header;
    ssize_t id_bytes = elf_nextscn(elf, NULL) ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    if (id_bytes < 2 || id_bytes > 64)
        return -1;
    ifp_text candidate = {0};
    ifp_text_puts(&candidate, DEBUG_ROOT "/.build-id/");
    for (ssize_t i = 0; i < id_bytes; i++)
        ifp_text_printf(&candidate, "%s%02x", i == 1 ? "/" : "", ((const uint8_t *)id)[i]);
    ifp_text_puts(&candidate, ".debug");
    int fd = open_same_build(&candidate, id, id_bytes);

    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    Elf_Scn *section = ifp_elf_section(elf, ".gnu_debuglink", &header);
    Elf_Data *link = section && header.sh_size < MAX_NAME_BYTES ? elf_rawdata(section, NULL) : NULL;
    int folder_bytes = (int)(basename(path) - path);
    for (size_t i = 0; fd < 0 && link && link->d_buf && i < IFP_COUNT(places); i++) {
        ifp_text_printf(&candidate, "%s%.*s%s%.*s", places[i][0], folder_bytes, path, places[i][1],
                        (int)link->d_size, (const char *)link->d_buf);
        fd = open_same_build(&candidate, id, id_bytes);
    }
    ifp_text_release(&candidate);
    return fd;
}

static void load_segments(elf_image *image, Elf *elf)
{
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file))
        return;
    if (gelf_getclass(elf) == ELFCLASS64)
        image->machine = file.e_machine == EM_X86_64    ? MACHINE_X86_64
                         : file.e_machine == EM_AARCH64 ? MACHINE_AARCH64
                                                        : MACHINE_OTHER;
    for (int i = 0; i < file.e_phnum && image->segment_count < IFP_COUNT(image->segments); i++) {
        GElf_Phdr header;
        /* With these bounds, no sum of an address and a size wraps. */
        if (gelf_getphdr(elf, i, &header) && header.p_type == PT_LOAD && header.p_flags & PF_X &&
            (header.p_vaddr | header.p_offset | header.p_filesz) >> 60 == 0)
            image->segments[image->segment_count++] =
                (code_segment){header.p_vaddr, header.p_offset, header.p_filesz};
    }
}

elf_image *ifp_image_open(int fd, const char *path, size_t *budget_bytes)
{
    Elf *elf = ifp_elf_begin(fd, ELF_C_READ);
    elf_image *image = elf ? calloc(1, sizeof *image) : NULL;
    if (image)
        load_segments(image, elf);
    if (image && image->segment_count > 0) {
        image->fd = fd;
        image->debug_fd = open_debug_file(elf, path);
        ifp_image_load_unwind(image, budget_bytes);
        ifp_image_load_symbols(image, elf, budget_bytes);
    } else {
        free(image);
        image = NULL;
    }
    elf_end(elf);
    return image;
}

void ifp_image_close(elf_image *image)
{
    if (!image)
        return;
    if (image->debug_fd >= 0)
        close(image->debug_fd);
    dwarf_cfi_end(image->unwind);
    elf_end(image->unwind_elf);
    ifp_index_release(&image->variants);
    free(image->symbols);
    free(image->ranges);
    free(image);
}

machine_kind ifp_image_machine(const elf_image *image)
{
    return image->machine;
}

bool ifp_image_address(const elf_image *image, uint64_t file_offset, uint64_t *address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const code_segment *segment = &image->segments[i];
        if (file_offset - segment->file_offset < segment->bytes) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    }
    return false;
}

size_t ifp_image_read(const elf_image *image, uint64_t address, uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const code_segment *segment = &image->segments[i];
        uint64_t skipped = address - segment->address;
        if (skipped < segment->bytes) {
            ssize_t got = pread(image->fd, bytes, ifp_min_size(length, segment->bytes - skipped),
                                (off_t)(segment->file_offset + skipped));
            return got > 0 ? (size_t)got : 0;
        }
    }
    return 0;
}
