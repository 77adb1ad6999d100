/* The speeds that a program printed itself, and the one that stands for each role. */
#include "facts/sources/sources.h"

#include "facts/limits.h"
#include "table/wording.h"
#include <inferprof/speed_total.h>

/** The process whose options hold for the printed speeds. */
static const ifp_process_row *printer(const ifp_facts *facts)
{
    static const ifp_process_row none = {.micro_batch = IFP_UNKNOWN};
    if (facts->threads.busiest)
        return facts->threads.busiest->process;
    return facts->profile->processes.count > 0 ? facts->profile->processes.rows : &none;
}

/** 0 if unknown. */
static size_t count_threads(const ifp_facts *facts, const ifp_process_row *process, bool batched)
{
    for (size_t i = 0; facts->threads.busiest && i < facts->profile->threads.count; i++)
        if (facts->threads.all[i].works && facts->threads.all[i].process != process)
            return 0;
    int64_t asked = process->asked_threads;
    if (batched && process->asked_batch_threads != 0)
        asked = process->asked_batch_threads;
    if (asked != 0)
        return asked > 0 ? (size_t)asked : 0;
    return facts->phases.threaded ? facts->phases.threaded->team : 0;
}

/** NULL on failure. */
static ifp_phase_facts *add_phase(ifp_facts *facts, const ifp_speed_row *speed, bool listed)
{
    static const char why[] = "The program prints only its speed.";
    ifp_phase_row row = {.id = IFP_UNKNOWN,
                         .process = IFP_UNKNOWN,
                         .name = speed->phase,
                         .role = speed->role,
                         .replica = IFP_UNKNOWN,
                         .start_s = NAN,
                         .time_s = speed->time_s,
                         .tokens = speed->tokens};
    ifp_phase_facts *phase = ifp_new_phase(facts, IFP_FROM_OUTPUT, row, listed);
    if (!phase)
        return NULL;
    phase->speed = speed;
    phase->process = printer(facts);
    if (speed->label)
        phase->label = ifp_build_text(facts->builder, "%s (%s)", phase->name, speed->label);
    phase->tokens_per_s = speed->tokens_per_s > 0
                              ? ifp_known(speed->tokens_per_s)
                              : ifp_quotient((double)speed->tokens, phase->time_s);
    phase->team = count_threads(facts, phase->process,
                                speed->role != IFP_PHASE_DECODE || speed->sequences > 1);
    phase->all = (ifp_steps){.work_s = ifp_quotient(fmax(1, phase->tokens), phase->tokens_per_s),
                             .why_no_waits = why};
    phase->balance = (ifp_balance){NAN, NAN, NAN, NAN, NAN, NAN, NAN, why};
    phase->cpu_s = phase->useful_s = phase->spin_s = NAN;
    phase->why_no_kernels = why;
    ifp_model_printed_work(facts, phase);
    return phase;
}

/** A role's requests, or its rows of a benchmark. */
typedef struct {
    ifp_phase_facts *longest; /* the last of those that cover the most tokens; may be NULL */
    ifp_speed_total total;
    double passes, bytes; /* each request starts a batch and a KV cache of its own */
} speed_sum;

static speed_sum sum_speeds(const ifp_run_phases *phases, int64_t role, bool of_benchmark)
{
    speed_sum sum = {0};
    for (ifp_phase_facts *phase = phases->all; phase < phases->all + phases->count; phase++) {
        const ifp_speed_row *speed = phase->speed;
        if (!speed || speed->role != role || !(phase->tokens_per_s > 0) ||
            (speed->is_benchmark == 1) != of_benchmark)
            continue;
        if (!sum.longest || speed->tokens >= sum.longest->speed->tokens)
            sum.longest = phase;
        ifp_speed_total_add(&sum.total, of_benchmark ? 1 : speed->tokens, phase->tokens_per_s);
        sum.passes += speed->tokens > 0 ? phase->passes : 0;
        sum.bytes += speed->tokens > 0 ? phase->all.bytes : 0;
    }
    return sum;
}

static const char *say_range(ifp_builder *builder, const ifp_speed_total *total)
{
    return ifp_build_text(builder, "from %s to %s", ifp_say_number(total->least_rate).text,
                          ifp_say_number(total->most_rate).text);
}

static ifp_phase_facts *join_requests(ifp_facts *facts, const speed_sum *sum)
{
    const ifp_speed_total *total = &sum->total;
    if (total->count < 2)
        return sum->longest;
    ifp_speed_row *all = ifp_build_array(facts->builder, 1, sizeof *all);
    if (!all)
        return NULL;
    *all = *sum->longest->speed;
    all->id = IFP_UNKNOWN;
    all->label = ifp_build_text(facts->builder, "%zu %s", total->count,
                                total->has_tokens ? "requests" : "speeds");
    all->tokens = total->has_tokens ? (int64_t)fmin(total->tokens, 0x1p62) : IFP_UNKNOWN;
    all->time_s = total->has_tokens ? total->time_s : NAN;
    all->tokens_per_s = ifp_speed_total_rate(total);
    ifp_phase_facts *phase = add_phase(facts, all, false);
    if (!phase || !(phase->tokens_per_s > 0)) /* a damaged profile's times may overflow */
        return NULL;
    if (total->has_tokens) {
        phase->passes = sum->passes;
        phase->all.bytes = sum->bytes;
    }
    phase->spread =
        ifp_build_text(facts->builder, "%s, %s", all->label, say_range(facts->builder, total));
    return phase;
}

/** All of the role's requests together, or a benchmark's row if that has more tokens; or NULL. */
static const ifp_phase_facts *choose(ifp_facts *facts, int64_t role)
{
    speed_sum rows = sum_speeds(&facts->phases, role, true);
    speed_sum requests = sum_speeds(&facts->phases, role, false);
    ifp_phase_facts *phase = join_requests(facts, &requests);
    if (!phase || (rows.longest && rows.longest->speed->tokens > phase->speed->tokens))
        phase = rows.longest;
    else
        ifp_speed_total_add(&rows.total, 1, phase->tokens_per_s);
    if (phase && !phase->spread && rows.total.count > 1)
        phase->spread = ifp_build_text(facts->builder, "%s, one of %zu rows %s",
                                       ifp_text_or(phase->speed->label, phase->name),
                                       rows.total.count, say_range(facts->builder, &rows.total));
    return phase;
}

void ifp_read_printed_phases(ifp_facts *facts)
{
    ifp_run_phases *phases = &facts->phases;
    for (size_t i = 0; i < facts->profile->speeds.count; i++) {
        const ifp_speed_row *speed = &facts->profile->speeds.rows[i];
        bool is_timed = speed->role == IFP_PHASE_LOAD && phases->load;
        if (!is_timed && !add_phase(facts, speed, true))
            return;
    }
    if (!phases->decode)
        phases->decode = choose(facts, IFP_PHASE_DECODE);
    if (!phases->prefill)
        phases->prefill = choose(facts, IFP_PHASE_PREFILL);
    if (!phases->main)
        phases->main = phases->decode ? phases->decode : phases->prefill;
}
