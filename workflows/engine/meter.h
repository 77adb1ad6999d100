/* Progress and time left: a line that redraws on a terminal, and else one line now and then. */
#ifndef WORKFLOWS_ENGINE_METER_H
#define WORKFLOWS_ENGINE_METER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/** The two go at very different rates, so each has its own estimate. */
typedef enum {
    IFP_WORK_PROMPT_TOKENS,
    IFP_WORK_DECODE_PASSES,
    IFP_WORK_KINDS,
} ifp_work_kind;

/** Set `log` and the totals; the rest starts from 0. */
typedef struct {
    FILE *log;
    double total[IFP_WORK_KINDS];
    char label[64]; /* of what is being done now */
    double done[IFP_WORK_KINDS];
    double spent_s[IFP_WORK_KINDS];
    uint64_t shown_ns;
    bool line_open;
} ifp_meter;

/** Counts work that began at `start_ns` and has just ended. */
void ifp_meter_advance(ifp_meter *meter, ifp_work_kind kind, double amount, uint64_t start_ns);

/** Call before printing anything else. */
void ifp_meter_clear(ifp_meter *meter);

#endif
