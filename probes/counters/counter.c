/* One event in one thread. */
#include "events.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WHOLE_SHARE 0.999 /* the CPUs' counters are read a moment apart */

bool ifp_counter_open(const event_recipe *event, int tid, int cpu, bool inherit, event_counter *out)
{
    event_counter counter = {0};
    for (size_t i = 0; i < event->term_count; i++) {
        struct perf_event_attr attributes = event->terms[i];
        attributes.size = sizeof attributes;
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        attributes.sample_period = attributes.freq = 0;
        attributes.inherit = inherit;
        attributes.inherit_stat = inherit && cpu >= 0; /* each thread reports as it ends */
        attributes.disabled = i == 0;                  /* so that the terms start together */
        int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, cpu,
                              i == 0 ? -1 : counter.fds[0], PERF_FLAG_FD_CLOEXEC);
        if (fd < 0) {
            int cause = errno;
            ifp_counter_close(&counter);
            errno = cause;
            return false;
        }
        counter.fds[counter.count++] = fd;
    }
    if (counter.count > 0)
        ioctl(counter.fds[0], PERF_EVENT_IOC_ENABLE, 0);
    *out = counter;
    return true;
}

void ifp_counter_close(event_counter *counter)
{
    while (counter->count > 0)
        close(counter->fds[--counter->count]);
}

void ifp_reading_add_term(const event_recipe *event, size_t term, const term_reading *part,
                          event_reading *sum)
{
    sum->value += event->weights[term] * (double)part->value;
    if (term == 0) {
        sum->never_waits = event->term_count == 1 && (event->terms[0].type == PERF_TYPE_SOFTWARE ||
                                                      event->terms[0].type == PERF_TYPE_TRACEPOINT);
        sum->enabled_ns += part->enabled_ns;
        sum->running_ns += part->running_ns;
    }
}

bool ifp_counter_read(const event_recipe *event, const event_counter *counter, event_reading *out)
{
    event_reading sum = {0};
    for (size_t i = 0; i < counter->count; i++) {
        term_reading part;
        if (read(counter->fds[i], &part, sizeof part) != sizeof part)
            return false;
        ifp_reading_add_term(event, i, &part, &sum);
    }
    if (counter->count > 0)
        *out = sum;
    return counter->count > 0;
}

double ifp_reading_running_share(const event_reading *reading)
{
    double share = (double)reading->running_ns / (double)reading->enabled_ns;
    return share < WHOLE_SHARE && !reading->never_waits ? share : 1;
}

int64_t ifp_reading_count(const event_reading *reading)
{
    double share = ifp_reading_running_share(reading);
    double count = share > 0 ? round(reading->value / share) : -1;
    return count >= 0 && count < 0x1p63 ? (int64_t)count : -1;
}
