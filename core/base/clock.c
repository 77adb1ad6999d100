#include <inferprof/clock.h>

#include <pthread.h>
#include <time.h>

uint64_t ifp_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t ifp_now_ns(void)
{
    return ifp_clock_ns(CLOCK_MONOTONIC);
}

ifp_clock_pair ifp_clock_pair_now(void)
{
    /* An interrupt can fall between the readings, so keep the tightest of a few tries. */
    ifp_clock_pair best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        uint64_t before = ifp_ticks();
        uint64_t ns = ifp_now_ns();
        uint64_t width = ifp_ticks() - before;
        if (width < best_width) {
            best_width = width;
            best = (ifp_clock_pair){.ticks = before + width / 2, .ns = ns};
        }
    }
    return best;
}

static double tick_rate;

static void measure_tick_rate(void)
{
    ifp_clock_pair first = ifp_clock_pair_now();
    ifp_clock_pair last;
    do {
        last = ifp_clock_pair_now();
    } while (last.ns - first.ns < 200000);
    tick_rate = (double)(last.ticks - first.ticks) / ifp_seconds(last.ns - first.ns);
}

double ifp_ticks_per_second(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_tick_rate);
    return tick_rate;
}

ifp_timestamp ifp_format_utc(time_t when)
{
    ifp_timestamp stamp = {0};
    struct tm calendar;
    strftime(stamp.text, sizeof stamp.text, "%FT%TZ", gmtime_r(&when, &calendar));
    return stamp;
}
