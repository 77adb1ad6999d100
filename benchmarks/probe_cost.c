/*
 * probe_cost MODEL THREADS PAIRS: what the probes add to a decoded token.
 * They are switched on and off token by token, in one process, so that noise hits both alike.
 */
#include <inferprof/clock.h>
#include <inferprof/engine.h>
#include <inferprof/probe.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DEPTH 128

typedef struct {
    ifp_model *model;
    ifp_probe *probe;
    size_t pairs;
    double *ratios; /* on / off */
    double off_ticks;
} experiment;

static ifp_status time_token(experiment *e, ifp_team *team, ifp_engine *engine, bool probed,
                             double *ticks, ifp_error *err)
{
    uint64_t start = ifp_ticks();
    ifp_team_observe(team, probed ? ifp_probe_observer(e->probe) : NULL);
    IFP_TRY(ifp_engine_forward(engine, &(ifp_batch_token){.wants_logits = true}, 1, err));
    uint64_t end = ifp_team_end_serial(team, IFP_STEP_SAMPLE);
    if (probed)
        ifp_probe_pass_end(e->probe, 1, end);
    *ticks = (double)(ifp_ticks() - start);
    return IFP_OK;
}

static ifp_status time_pairs(experiment *e, ifp_team *team, ifp_engine *engine, ifp_error *err)
{
    for (size_t pair = 0; pair < e->pairs; pair++) {
        size_t position = pair % DEPTH;
        double ticks[2];
        for (size_t turn = 0; turn < 2; turn++) {
            bool probed = (pair + pair / DEPTH + turn) % 2;
            ifp_engine_truncate(engine, 0, position);
            IFP_TRY(time_token(e, team, engine, probed, &ticks[probed], err));
        }
        e->ratios[pair] = ticks[1] / ticks[0];
        e->off_ticks += ticks[0];
    }
    return IFP_OK;
}

static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    experiment *e = context;
    ifp_engine_options options = {.sequences = 1, .context = DEPTH, .batch = 1, .outputs = 1};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, e->model, &options, &engine, err));
    ifp_probe_phase_begin(e->probe, "decode", ifp_ticks());
    ifp_status status = time_pairs(e, team, engine, err);
    ifp_probe_phase_end(e->probe, ifp_ticks());
    ifp_engine_destroy(engine);
    return status;
}

static void join(void *context, unsigned member, const char *place_cpus)
{
    ifp_probe_join(((experiment *)context)->probe, member, place_cpus);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static ifp_status measure(experiment *e, const char *source, unsigned threads, ifp_error *err)
{
    IFP_TRY(ifp_model_open(source, &e->model, err));
    ifp_step_list steps = ifp_describe_steps(ifp_model_describe(e->model), false);
    ifp_probe_options probe = {.threads = threads,
                               .layers = (unsigned)ifp_model_describe(e->model)->config.layers,
                               .kernel_names = steps.names,
                               .kernel_count = IFP_STEP_KINDS};
    IFP_TRY(ifp_probe_open(&probe, &e->probe, err));
    ifp_team_options team = {.threads = threads, .lead = lead, .join = join, .context = e};
    IFP_TRY(ifp_team_run(&team, err));

    /* The median's interval lies between two order statistics. */
    qsort(e->ratios, e->pairs, sizeof *e->ratios, compare);
    size_t middle = e->pairs / 2;
    size_t reach = (size_t)ceil(0.98 * sqrt((double)e->pairs));
    printf("%zu pairs, %.3f ms a token: probes cost %+.2f%% (95%% interval %+.2f%% to %+.2f%%)\n",
           e->pairs, 1e3 * e->off_ticks / (double)e->pairs / ifp_ticks_per_second(),
           100 * (e->ratios[middle] - 1), 100 * (e->ratios[middle - reach] - 1),
           100 * (e->ratios[middle + reach] - 1));
    return IFP_OK;
}

int main(int argc, char **argv)
{
    experiment e = {.pairs = argc == 4 ? strtoul(argv[3], NULL, 10) : 0};
    if (e.pairs < 20) {
        fputs("usage: probe_cost MODEL THREADS PAIRS, with at least 20 pairs\n", stderr);
        return 2;
    }
    ifp_error err;
    unsigned threads = ifp_team_size_for((unsigned)strtoul(argv[2], NULL, 10));
    e.ratios = calloc(e.pairs, sizeof *e.ratios);
    ifp_status status = e.ratios ? measure(&e, argv[1], threads, &err) : ifp_fail_memory(&err);
    if (status != IFP_OK)
        fprintf(stderr, "probe_cost: %s\n", err.message);
    ifp_probe_close(e.probe);
    ifp_model_close(e.model);
    free(e.ratios);
    return ifp_exit_code(status);
}
