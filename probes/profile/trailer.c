#include "trailer.h"

#include <endian.h>
#include <string.h>

#define PAGE ((sqlite3_int64)TRAILER_PAGE_BYTES)
#define PIECE_BYTES 65536 /* SQLite's files take less than 128 KiB at a time */

typedef struct {
    uint32_t count;
    char magic[sizeof TRAILER_MAGIC];
} footer;

static ifp_trailer *trailer_of(const sqlite3_file *file)
{
    return (ifp_trailer *)file->pMethods;
}

static sqlite3_int64 page_count(const ifp_trailer *trailer)
{
    return (sqlite3_int64)(trailer->numbers.length / sizeof(uint32_t));
}

static sqlite3_int64 page_number(const ifp_trailer *trailer, sqlite3_int64 index)
{
    uint32_t number;
    memcpy(&number, trailer->numbers.data + (size_t)index * sizeof number, sizeof number);
    return le32toh(number);
}

/* Of the numbers, the zeros and the footer. */
static sqlite3_int64 index_bytes(sqlite3_int64 count)
{
    return ((sqlite3_int64)(sizeof(uint32_t) * (size_t)count + sizeof(footer)) + PAGE - 1) / PAGE *
           PAGE;
}

/* Pages past the file's end go there at once: nothing refers to them until the commit. */
static int hold_page(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    ifp_trailer *trailer = trailer_of(file);
    sqlite3_int64 file_bytes = 0;
    int code = trailer->system->xFileSize(file, &file_bytes);
    if (code == SQLITE_OK && (trailer->failed || length != PAGE || offset >= file_bytes)) {
        code = trailer->system->xWrite(file, bytes, length, offset);
    } else if (code == SQLITE_OK) {
        uint32_t number = htole32((uint32_t)(offset / PAGE));
        ifp_text_append(&trailer->numbers, &number, sizeof number);
        ifp_text_append(&trailer->pages, bytes, (size_t)length);
        code = trailer->numbers.failed || trailer->pages.failed ? SQLITE_NOMEM : SQLITE_OK;
    }
    trailer->failed |= code != SQLITE_OK;
    return code;
}

static int append_trailer(sqlite3_file *file, sqlite3_int64 file_bytes)
{
    static const char zeros[TRAILER_PAGE_BYTES];
    ifp_trailer *trailer = trailer_of(file);
    ifp_text *whole = &trailer->pages;
    sqlite3_int64 count = page_count(trailer);
    footer end = {htole32((uint32_t)count), TRAILER_MAGIC};
    ifp_text_append(whole, trailer->numbers.data, trailer->numbers.length);
    ifp_text_append(whole, zeros,
                    (size_t)index_bytes(count) - trailer->numbers.length - sizeof end);
    ifp_text_append(whole, &end, sizeof end);

    int code = whole->failed ? SQLITE_NOMEM : SQLITE_OK;
    for (size_t done = 0; done < whole->length && code == SQLITE_OK; done += PIECE_BYTES) {
        size_t length = whole->length - done < PIECE_BYTES ? whole->length - done : PIECE_BYTES;
        code = trailer->system->xWrite(file, whole->data + done, (int)length,
                                       file_bytes + (sqlite3_int64)done);
    }
    return code;
}

static int write_held_pages(sqlite3_file *file)
{
    ifp_trailer *trailer = trailer_of(file);
    sqlite3_int64 file_bytes = 0;
    int code = trailer->system->xFileSize(file, &file_bytes);
    if (code == SQLITE_OK)
        code = append_trailer(file, file_bytes);
    for (sqlite3_int64 i = 0; i < page_count(trailer) && code == SQLITE_OK; i++)
        code = trailer->system->xWrite(file, trailer->pages.data + i * PAGE, (int)PAGE,
                                       page_number(trailer, i) * PAGE);
    return code == SQLITE_OK ? trailer->system->xTruncate(file, file_bytes) : code;
}

/* SQLite sends SQLITE_FCNTL_SYNC after a commit's last page, even when it does not sync. */
static int control(sqlite3_file *file, int operation, void *argument)
{
    ifp_trailer *trailer = trailer_of(file);
    if (operation != SQLITE_FCNTL_SYNC || trailer->failed || page_count(trailer) == 0)
        return trailer->system->xFileControl(file, operation, argument);
    int code = write_held_pages(file);
    trailer->failed = code != SQLITE_OK;
    ifp_text_release(&trailer->numbers);
    ifp_text_release(&trailer->pages);
    return code;
}

/* The file is untrusted. What is no trailer is ignored, and SQLite judges the rest. */
static int find_trailer(sqlite3_file *file)
{
    ifp_trailer *trailer = trailer_of(file);
    const sqlite3_io_methods *system = trailer->system;
    sqlite3_int64 file_bytes;
    footer end;
    if (system->xFileSize(file, &file_bytes) != SQLITE_OK || file_bytes < PAGE ||
        system->xRead(file, &end, sizeof end, file_bytes - (int)sizeof end) != SQLITE_OK ||
        memcmp(end.magic, TRAILER_MAGIC, sizeof end.magic) != 0)
        return SQLITE_OK;
    sqlite3_int64 count = le32toh(end.count);
    sqlite3_int64 index_start = file_bytes - index_bytes(count);
    trailer->start_bytes = index_start - count * PAGE;
    int code = SQLITE_OK;
    for (sqlite3_int64 i = 0; i < count && trailer->start_bytes > 0 && code == SQLITE_OK; i++) {
        uint32_t number = 0;
        code = system->xRead(file, &number, sizeof number, index_start + i * (int)sizeof number);
        ifp_text_append(&trailer->numbers, &number, sizeof number);
    }
    return trailer->numbers.failed ? SQLITE_NOMEM : code;
}

/* By its first read, SQLite has the lock that keeps a live writer from committing. */
static int read_page(sqlite3_file *file, void *bytes, int length, sqlite3_int64 offset)
{
    ifp_trailer *trailer = trailer_of(file);
    int code = trailer->examined ? SQLITE_OK : find_trailer(file);
    trailer->examined = true;
    sqlite3_int64 low = 0;
    for (sqlite3_int64 high = page_count(trailer); low < high;) {
        sqlite3_int64 middle = (low + high) / 2;
        if (page_number(trailer, middle) < offset / PAGE)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < page_count(trailer) && page_number(trailer, low) == offset / PAGE)
        offset = trailer->start_bytes + low * PAGE + offset % PAGE;
    return code == SQLITE_OK ? trailer->system->xRead(file, bytes, length, offset) : code;
}

static int close_file(sqlite3_file *file)
{
    ifp_trailer *trailer = trailer_of(file);
    ifp_text_release(&trailer->numbers);
    ifp_text_release(&trailer->pages);
    file->pMethods = trailer->system;
    return file->pMethods->xClose(file);
}

static int interpose(ifp_trailer *trailer, sqlite3 *database)
{
    sqlite3_file *file;
    int code = sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (code != SQLITE_OK)
        return code;
    *trailer = (ifp_trailer){.methods = *file->pMethods, .system = file->pMethods};
    trailer->methods.iVersion = 1; /* no memory mapping, which would bypass us */
    trailer->methods.xClose = close_file;
    file->pMethods = &trailer->methods;
    return SQLITE_OK;
}

int ifp_trailer_write_commits(ifp_trailer *trailer, sqlite3 *database)
{
    int code = interpose(trailer, database);
    trailer->methods.xWrite = hold_page;
    trailer->methods.xFileControl = control;
    return code;
}

int ifp_trailer_read_through(ifp_trailer *trailer, sqlite3 *database)
{
    int code = interpose(trailer, database);
    trailer->methods.xRead = read_page;
    return code;
}
