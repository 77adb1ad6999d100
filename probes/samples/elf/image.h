/* An ELF program or library. Only this folder knows elfutils. Addresses are the file's own. */
#ifndef PROBES_SAMPLES_ELF_IMAGE_H
#define PROBES_SAMPLES_ELF_IMAGE_H

#include <inferprof/memory.h>
#include <stdint.h>

#define MAX_NAME_BYTES 1024

typedef struct elf_image elf_image;

typedef enum {
    MACHINE_OTHER,
    MACHINE_X86_64,
    MACHINE_AARCH64,
} machine_kind;

typedef struct {
    uint64_t start, end;
} address_range;

/** Opens a regular file for reading, and never a pipe or a device; -1 if it cannot. */
int ifp_open_regular(const char *path);

/**
 * Borrows `fd`; `path` is for finding a separate debug file. Tables are paid for from
 * *budget_bytes, and left out if they do not fit. NULL if the file is not ELF with code in it.
 */
elf_image *ifp_image_open(int fd, const char *path, size_t *budget_bytes);
void ifp_image_close(elf_image *image);

machine_kind ifp_image_machine(const elf_image *image);
/** What is wrong with its symbols, as a phrase; NULL if nothing is. */
const char *ifp_image_symbol_note(const elf_image *image);
/** False if no executable segment holds the offset. */
bool ifp_image_address(const elf_image *image, uint64_t file_offset, uint64_t *address);
/** Reads code, up to its segment's end, and returns how many bytes. */
size_t ifp_image_read(const elf_image *image, uint64_t address, uint8_t *bytes, size_t length);

/** The function that holds the address. Its name is mangled, and empty if no symbol covers it. */
bool ifp_image_function(const elf_image *image, uint64_t address, address_range *range,
                        char name[MAX_NAME_BYTES]);
/** Names the indirect function, such as memcpy, whose resolver can choose the one at `start`. */
bool ifp_image_variant_of(const elf_image *image, uint64_t start, char name[MAX_NAME_BYTES]);
/** Whether, by the unwind tables, the frame pointer is that of the function at this address. */
bool ifp_image_keeps_frame(const elf_image *image, uint64_t address);

typedef enum {
    IMPORT_OTHER,
    IMPORT_SCHED_YIELD,
    IMPORT_SYSCALL,
} import_kind;

/** The function whose address the loader puts in this slot. */
import_kind ifp_image_import(const elf_image *image, uint64_t slot);

typedef struct {
    uint64_t address;
    const char **file; /* these are set only if the line is found */
    int64_t *line;
} line_request;

/**
 * Answers the requests, which it reorders, with texts in `memory`. Returns what went wrong as a
 * phrase, or NULL.
 */
const char *ifp_image_lines(const elf_image *image, line_request *requests, size_t count,
                            uint64_t deadline_ns, ifp_arena *memory);

#endif
