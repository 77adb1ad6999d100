#include "exits.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_BYTES ((size_t)64 << 10) /* 1,600 threads may end between two drains */

/*
 * The kernel maps no inherited event that follows its threads over all CPUs, but it lets one write
 * to the ring of a plain event in the same thread. Each term needs a ring of its own: the kernel
 * keeps only one term's ending threads from writing at the same time.
 */
bool ifp_exits_open(int tid, int counter_fd, exit_ring *out)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    exit_ring ring = {
        .fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC),
        .page_bytes = (size_t)sysconf(_SC_PAGESIZE)};
    if (ring.fd < 0)
        return false;
    for (size_t bytes = RING_BYTES; !ring.control && bytes >= ring.page_bytes; bytes /= 4) {
        void *pages =
            mmap(NULL, ring.page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
        ring.control = pages == MAP_FAILED ? NULL : pages;
        ring.ring_bytes = bytes;
    }
    if (!ring.control) {
        close(ring.fd);
        return false;
    }
    if (ioctl(counter_fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd) != 0) {
        ifp_exits_close(&ring);
        return false;
    }
    *out = ring;
    return true;
}

void ifp_exits_close(exit_ring *ring)
{
    if (!ring->control)
        return;
    munmap(ring->control, ring->page_bytes + ring->ring_bytes);
    close(ring->fd);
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
