#include "exits.h"

#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_RING_BYTES ((size_t)64 << 10) /* 1,600 threads may end between two drains */

void ifp_exits_open(int counter_fd, size_t most_bytes, exit_ring *out)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t bytes = LARGEST_RING_BYTES; bytes >= page_bytes; bytes /= 2) {
        if (bytes > most_bytes && bytes > page_bytes)
            continue;
        void *pages =
            mmap(NULL, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, counter_fd, 0);
        if (pages != MAP_FAILED) {
            *out = (exit_ring){.control = pages, .page_bytes = page_bytes, .ring_bytes = bytes};
            return;
        }
    }
}

void ifp_exits_close(exit_ring *ring)
{
    if (!ring->control)
        return;
    munmap(ring->control, ring->page_bytes + ring->ring_bytes);
    ring->control = NULL;
}

static void copy_out(const exit_ring *ring, uint64_t position, void *target, size_t bytes)
{
    const char *records = (const char *)ring->control + ring->page_bytes;
    for (size_t i = 0; i < bytes; i++)
        ((char *)target)[i] = records[(position + i) & (ring->ring_bytes - 1)];
}

void ifp_exits_drain(exit_ring *ring, bool final, exit_handler *handle, void *context)
{
    if (!ring->control)
        return;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    while (tail < head) {
        struct {
            struct perf_event_header header;
            exit_record body;
        } record;
        copy_out(ring, tail, &record, sizeof record);
        if (record.header.type == PERF_RECORD_READ && record.header.size == sizeof record &&
            !handle(context, &record.body) && !final && tail >= ring->earlier_head)
            break;
        tail = record.header.size > 0 ? tail + record.header.size : head;
    }
    ring->earlier_head = head;
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}
