/* The phases of an 8B model's benchmark row, with as many rows as the probes keep. */
#include "cluster.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PROMPT_TOKENS 512
#define READ_BYTES_PER_S 380e9
#define OPS_PER_S 9e12
#define BARRIER_S 4e-6
#define SLOWEST 1.3 /* the pace that every rank waits for */
#define KEPT_PASSES 4096
#define TEAM_SPANS 350000

typedef struct {
    const char *name;
    double bytes; /* of a step */
    bool in_layers, prompt_only;
} kernel;

/* In the order of a profile's key. */
static const kernel kernels[] = {
    {"attention", 2.1e6, true, false}, {"attention_out", 17.8e6, true, false},
    {"down", 62.4e6, true, false},     {"embed", 4352, false, false},
    {"gate_up", 124.8e6, true, false}, {"logits", 558e6, false, false},
    {"norm", 0, true, true},           {"qkv", 26.7e6, true, false},
    {"quantize", 0, true, true},
};

typedef struct {
    ifp_phase_row row;
    double batch; /* tokens in a pass */
    int64_t timeline_passes;
} phase;

static int64_t step_count(const rank_state *rank, const phase *own, const kernel *step)
{
    if (step->prompt_only && own->batch == 1)
        return 0;
    return step->in_layers ? rank->job.layers : 1;
}

static double step_ops(const phase *own, const kernel *step)
{
    return 1.88 * step->bytes * (step->in_layers ? own->batch : 1);
}

static double step_time(const rank_state *rank, const phase *own, const kernel *step)
{
    double work_s = fmax(step->bytes / READ_BYTES_PER_S, step_ops(own, step) / OPS_PER_S);
    return rank->slowness * (1.12 * work_s + BARRIER_S);
}

static double work_share(rank_state *rank, int64_t member)
{
    return (member == rank->spinner ? 0.05 : 0.86) * jitter(rank, 0.08);
}

static void put_step(rank_state *rank, const phase *own, const kernel *step, int64_t member,
                     int64_t layer)
{
    double passes = (double)own->row.passes, team = (double)rank->job.threads;
    double time_s = passes * step_time(rank, own, step), work_s = time_s * work_share(rank, member);
    ifp_kernel_row row = {.phase = own->row.id,
                          .thread = member,
                          .kernel = step->name,
                          .layer = step->in_layers ? layer : IFP_UNKNOWN,
                          .calls = own->row.passes,
                          .work_s = work_s,
                          .wait_s = time_s - work_s,
                          .spin_s = 0.99 * (time_s - work_s),
                          .longest_s = 0.95 * time_s / team,
                          .last_arrivals = (own->row.passes + member) / rank->job.threads,
                          .bytes = llround(passes * step->bytes / team),
                          .ops = llround(passes * step_ops(own, step) / team)};
    ifp_profile_writer_put(rank->writer, IFP_ROW_KERNEL, &row);
    rank->work_s[member] += row.work_s;
    rank->spin_s[member] += row.spin_s;
}

static void put_timeline(rank_state *rank, const phase *own, int64_t member)
{
    ifp_span_row span = {.phase = own->row.id, .thread = member, .start_s = own->row.start_s};
    for (span.pass = 0; span.pass < own->timeline_passes; span.pass++) {
        for (int64_t layer = 0; layer < rank->job.layers; layer++) {
            for (const kernel *step = kernels; step < kernels + IFP_COUNT(kernels); step++) {
                if (layer >= step_count(rank, own, step))
                    continue;
                double time_s = step_time(rank, own, step);
                span.kernel = step->name;
                span.layer = step->in_layers ? layer : IFP_UNKNOWN;
                span.work_s = time_s * work_share(rank, member);
                span.wait_s = time_s - span.work_s;
                span.bytes = llround(step->bytes / (double)rank->job.threads);
                span.ops = llround(step_ops(own, step) / (double)rank->job.threads);
                ifp_profile_writer_put(rank->writer, IFP_ROW_SPAN, &span);
                span.start_s += time_s;
            }
        }
    }
}

static void put_passes(rank_state *rank, const phase *own, double pass_s)
{
    enum {
        BINS = 16
    };
    ifp_pass_row pass = {.phase = own->row.id, .tokens = (int64_t)own->batch};
    for (; pass.number < own->row.passes && pass.number < KEPT_PASSES; pass.number++) {
        pass.start_s = own->row.start_s + (double)pass.number * pass_s;
        pass.time_s = pass_s * jitter(rank, 0.06);
        pass.work_s = 0.86 * pass.time_s;
        pass.wait_s = pass.time_s - pass.work_s;
        ifp_profile_writer_put(rank->writer, IFP_ROW_PASS, &pass);
    }
    for (int64_t i = 0; i < BINS && i < own->row.passes; i++) {
        double low_s = pass_s * (own->row.passes > 1 ? 0.94 + 0.0075 * (double)i : 0.996);
        ifp_latency_row bin = {own->row.id, low_s, low_s + 0.0075 * pass_s,
                               (own->row.passes + BINS - 1 - i) / BINS};
        ifp_profile_writer_put(rank->writer, IFP_ROW_LATENCY, &bin);
    }
}

static ifp_phase_row begin_phase(rank_state *rank, const char *name, double time_s)
{
    ifp_phase_row row = {.id = rank->phase_count++,
                         .name = name,
                         .start_s = rank->now_s,
                         .time_s = time_s,
                         .section = strcmp(name, "load") == 0 ? NULL : rank->section,
                         .replica = rank->number};
    rank->now_s += time_s;
    return row;
}

/* The first thread works, and the others sleep. */
static void put_serial_phase(rank_state *rank, const char *name, const char *step, double time_s)
{
    ifp_phase_row row = begin_phase(rank, name, time_s);
    ifp_profile_writer_put(rank->writer, IFP_ROW_PHASE, &row);
    double work_s = row.section ? 1e-6 : time_s;
    for (int64_t member = 0; member < rank->job.threads; member++) {
        ifp_kernel_row total = {row.id, member, step, IFP_UNKNOWN, .serial = 1, .calls = 1};
        total.work_s = total.longest_s = member == 0 ? work_s : 0;
        total.wait_s = time_s - total.work_s;
        ifp_profile_writer_put(rank->writer, IFP_ROW_KERNEL, &total);
        rank->work_s[member] += total.work_s;
    }
}

static void put_model_phase(rank_state *rank, const char *name, int64_t passes, int64_t batch)
{
    phase own = {.batch = (double)batch};
    double pass_s = 0;
    int64_t spans = 0;
    for (const kernel *step = kernels; step < kernels + IFP_COUNT(kernels); step++) {
        pass_s += (double)step_count(rank, &own, step) * step_time(rank, &own, step);
        spans += step_count(rank, &own, step) * rank->job.threads;
    }
    own.row = begin_phase(rank, name, (double)passes * pass_s);
    own.row.passes = passes;
    own.row.tokens = passes * batch;
    ifp_profile_writer_put(rank->writer, IFP_ROW_PHASE, &own.row);
    put_passes(rank, &own, pass_s);

    /* The first pass while there is room, and more within a quarter of the room. */
    if (rank->span_count + spans <= TEAM_SPANS)
        own.timeline_passes =
            llround(fmin((double)passes, 1 + floor(0.25 * TEAM_SPANS / (double)spans)));
    rank->span_count += own.timeline_passes * spans;
    rank->dropped += (passes - own.timeline_passes) * spans;
    for (int64_t member = 0; member < rank->job.threads; member++) {
        for (const kernel *step = kernels; step < kernels + IFP_COUNT(kernels); step++)
            for (int64_t layer = 0; layer < step_count(rank, &own, step); layer++)
                put_step(rank, &own, step, member, layer);
        put_timeline(rank, &own, member);
    }
    put_serial_phase(rank, "idle", "idle", 1e-4 + own.row.time_s * (SLOWEST / rank->slowness - 1));
}

void put_phases(rank_state *rank)
{
    snprintf(rank->section, sizeof rank->section, "pp%d+tg%d x 1", PROMPT_TOKENS,
             (int)rank->job.tokens);
    rank->now_s = 0.05;
    put_serial_phase(rank, "load", "open", 0.12 * (double)rank->job.layers);
    rank->loaded_s = rank->now_s;
    put_model_phase(rank, "warm-up", 1, 16);
    put_model_phase(rank, "prefill", 1, PROMPT_TOKENS);
    put_model_phase(rank, "decode", rank->job.tokens, 1);
    ifp_omission_row omission = {0, "spans", rank->span_count, rank->dropped,
                                 "The timeline keeps the first passes of each phase."};
    if (rank->dropped > 0)
        ifp_profile_writer_put(rank->writer, IFP_ROW_OMISSION, &omission);
}
