#include "meter.h"

#include <inferprof/clock.h>
#include <inferprof/file.h>

#define REDRAW_S 1
#define LOG_LINE_S 15

static void show(ifp_meter *meter, bool redraw)
{
    double left_s = 0;
    bool all_known = true;
    for (size_t kind = 0; kind < IFP_WORK_KINDS; kind++) {
        double left = meter->total[kind] - meter->done[kind];
        if (left > 0 && meter->done[kind] > 0)
            left_s += left * meter->spent_s[kind] / meter->done[kind];
        else if (left > 0)
            all_known = false;
    }
    unsigned long seconds = (unsigned long)(left_s + 0.5);
    fprintf(meter->log, "%s%s: %s %lu:%02lu left%s", redraw ? "\r" : "", meter->label,
            all_known ? "about" : "at least", seconds / 60, seconds % 60, redraw ? "\033[K" : "\n");
    fflush(meter->log);
    meter->line_open = redraw;
}

void ifp_meter_advance(ifp_meter *meter, ifp_work_kind kind, double amount, uint64_t start_ns)
{
    uint64_t now_ns = ifp_now_ns();
    meter->done[kind] += amount;
    meter->spent_s[kind] += ifp_seconds(now_ns - start_ns);
    if (meter->shown_ns == 0)
        meter->shown_ns = start_ns;
    double quiet_s = ifp_seconds(now_ns - meter->shown_ns);
    if (quiet_s < REDRAW_S)
        return;
    bool redraw = ifp_is_capable_terminal(meter->log);
    if (redraw || quiet_s >= LOG_LINE_S) {
        show(meter, redraw);
        meter->shown_ns = now_ns;
    }
}

void ifp_meter_clear(ifp_meter *meter)
{
    if (meter->line_open)
        fputs("\r\033[K", meter->log);
    meter->line_open = false;
}
