/* Runs the trials that the search asks for. */
#include "tuning.h"

#include <inferprof/clock.h>
#include <inferprof/launch_line.h>
#include <inferprof/marks.h>
#include <inferprof/random.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double ifp_tuning_elapsed_s(const ifp_tuning *tuning)
{
    return ifp_seconds(ifp_now_ns() - tuning->start_ns);
}

bool ifp_tuning_lower_is_better(const ifp_tuning *tuning)
{
    return tuning->first_score.kind == IFP_SCORE_WALL || tuning->options->lower_is_better;
}

static ifp_status admit(ifp_tuning *tuning, int index, ifp_error *err)
{
    ifp_tune_candidate *candidate = &tuning->candidates.items[index];
    ifp_locate_candidate(&tuning->candidates, index);
    const char *const *command = ifp_vary_command(&tuning->candidates.lists, candidate->values,
                                                  tuning->command, &tuning->memory);
    if (!command)
        return ifp_fail_memory(err);
    ifp_error why;
    ifp_status status =
        ifp_placed_command(&candidate->placement, command, &tuning->memory, &candidate->argv, &why);
    if (status != IFP_OK && (status != IFP_ERR_UNSUPPORTED || index == TUNE_BASELINE))
        return ifp_fail(err, status, "%s", why.message);
    if (status != IFP_OK) {
        candidate->reason = ifp_arena_strdup(&tuning->memory, why.message);
        tuning->search.entrants[index].state = TUNE_UNAVAILABLE;
    }
    return ifp_describe_candidate(tuning, index, err);
}

/* Makes launches of the points that the grid has added to the search. */
static ifp_status admit_new(ifp_tuning *tuning, ifp_error *err)
{
    for (; tuning->candidates.count < tuning->search.count; tuning->candidates.count++)
        IFP_TRY(admit(tuning, tuning->candidates.count, err));
    return IFP_OK;
}

static void announce(const ifp_tuning *tuning)
{
    const ifp_varied_lists *lists = &tuning->candidates.lists;
    FILE *log = tuning->options->log;
    if (!ifp_marks_threads(tuning->command) && tuning->candidates.placement_count > 1)
        fprintf(log,
                "note: the command has no {threads}, so only OMP_NUM_THREADS tells it how many to "
                "use%s\n",
                lists->count > 0 ? "; --only baseline leaves threads and placement alone" : "");
    if (lists->count == 0)
        return;
    fputs("the baseline has the first value of each list:", log);
    for (int i = 0; i < lists->count; i++)
        fprintf(log, " %s=%s", lists->items[i].name, lists->items[i].values[0]);
    fputc('\n', log);
}

static ifp_status prepare_load(ifp_tuning *tuning, ifp_error *err)
{
    const ifp_load_options *load = tuning->options->load;
    IFP_TRY(ifp_load_check_vacant(load, err));
    tuning->load_seed =
        load->seed >= 0 ? (uint64_t)load->seed : ifp_mix64(ifp_clock_ns(CLOCK_REALTIME));
    if (isfinite(load->request_rate) && !load->goodput)
        fputs("note: all launches that keep up with --request-rate have the same throughput; "
              "--goodput tells them apart\n",
              tuning->options->log);
    return IFP_OK;
}

static ifp_status prepare(ifp_tuning *tuning, const ifp_record_options *record, ifp_error *err)
{
    const ifp_tune_options *options = tuning->options;
    IFP_TRY(ifp_score_reader_open(options->metric, &tuning->reader, err));
    IFP_TRY(ifp_list_candidates(options, &tuning->candidates, err));
    if (options->load)
        IFP_TRY(prepare_load(tuning, err));
    IFP_TRY(
        ifp_profile_writer_open(record->profile_path, record->profile_mode, &tuning->writer, err));
    tuning->command = tuning->shown = options->command;
    if (options->model)
        IFP_TRY(ifp_tuning_use_engine(tuning, err));
    if (options->model && options->sequences == 0 && tuning->candidates.usable_cores > 1)
        fputs("note: for N sequences at once, -npl N also sets replicas against threads\n",
              options->log);
    if (options->sequences > 0 && !ifp_marks_replicas(tuning->command))
        return ifp_fail(err, IFP_ERR_USAGE, "-npl goes with -m, or with {replicas} in the command");
    announce(tuning);
    ifp_trial_log_begin(tuning, record);
    ifp_search_start(&tuning->search, 1, options->budget_s);
    tuning->search.awaits_baseline = options->load != NULL;
    ifp_grid_add_first_line(&tuning->candidates.grid, &tuning->search);
    return admit_new(tuning, err);
}

/* Scores compare only with their like, so the first trial to give one sets the kind. */
static void check_score(ifp_tuning *tuning, ifp_trial *trial)
{
    ifp_score *first = &tuning->first_score;
    if (!first->name && !isnan(trial->score.value))
        *first = trial->score;
    if (first->name && first->kind == IFP_SCORE_WALL)
        trial->score = (ifp_score){IFP_SCORE_WALL, trial->wall_s, first->name, NAN};
    if (isnan(first->prefill))
        trial->score.prefill = NAN;
    if (isnan(trial->score.value) || !first->name || strcmp(trial->score.name, first->name) != 0) {
        trial->outcome = TUNE_FAILED;
        snprintf(trial->reason, sizeof trial->reason, "%s",
                 trial->score.kind == IFP_SCORE_METRIC ? "--metric found no positive number"
                                                       : "printed no speed");
    }
}

static void show_progress(const ifp_tuning *tuning, const ifp_trial_order *order,
                          const ifp_trial *trial)
{
    FILE *log = tuning->options->log;
    const ifp_score *score = &trial->score;
    fprintf(log, "[%3.0f/%.0f s] %-6s %-28s ", ifp_tuning_elapsed_s(tuning),
            tuning->options->budget_s, order->rival == TUNE_NOBODY ? "search" : "proof",
            tuning->candidates.items[order->candidate].name);
    if (trial->outcome != TUNE_FINISHED) {
        bool quotes = trial->outcome == TUNE_FAILED && trial->last_line[0];
        fprintf(log, "%s%s%s\n", trial->reason, quotes ? ": " : "", quotes ? trial->last_line : "");
        return;
    }
    static const char *const units[] = {
        [IFP_SCORE_SPEEDS] = " tokens/s", [IFP_SCORE_METRIC] = "", [IFP_SCORE_WALL] = " s"};
    fprintf(log, "%s %.4g%s", score->name, score->value, units[score->kind]);
    if (!isnan(score->prefill))
        fprintf(log, ", prefill %.4g", score->prefill);
    if (trial->check.placed == 0)
        fprintf(log, ", but %s", trial->check.text);
    fputc('\n', log);
}

static void tell_search(ifp_tuning *tuning, const ifp_trial_order *order, const ifp_trial *trial)
{
    ifp_tune_candidate *candidate = &tuning->candidates.items[order->candidate];
    bool finished = trial->outcome == TUNE_FINISHED;
    double value = trial->score.value;
    ifp_trial_result result = {
        .outcome = trial->outcome,
        .wall_s = trial->wall_s,
        .merits = {ifp_tuning_lower_is_better(tuning) ? 1 / value : value, trial->score.prefill},
        .misplaced = finished && trial->check.placed == 0,
    };
    ifp_search_report(&tuning->search, order, &result);
    if (result.misplaced && trial->check.wrong_count && !ifp_marks_threads(tuning->command))
        candidate->reason = ifp_arena_printf(
            &tuning->memory,
            "%s: the program does not follow OMP_NUM_THREADS, so put {threads} in its command",
            trial->check.text);
    else if (result.misplaced || !finished)
        candidate->reason =
            ifp_arena_strdup(&tuning->memory, finished ? trial->check.text : trial->reason);
}

/* No placement will help a program that the shell's statuses say cannot be started. */
static ifp_status check_started(const ifp_tuning *tuning, const ifp_trial *trial, ifp_error *err)
{
    ifp_status cause = ifp_cause_of_no_start(trial->exit_code);
    if (tuning->trial_count > 0 || cause == IFP_OK)
        return IFP_OK;
    return ifp_fail(err, cause, "%s: cannot start: %s", tuning->command[0],
                    trial->last_line[0] ? trial->last_line : trial->reason);
}

/* Those that are compared get the same prompts and arrivals. Each pair of the proof gets new ones,
 * or it would prove the winner for one draw alone. */
static const ifp_load_options *choose_load(const ifp_tuning *tuning, ifp_load_options *load)
{
    const ifp_search *search = &tuning->search;
    if (!tuning->options->load)
        return NULL;
    *load = *tuning->options->load;
    load->seed = (uint32_t)(tuning->load_seed + search->duels[search->duel_turn].started);
    return load;
}

static ifp_status run_trial(ifp_tuning *tuning, const ifp_trial_order *order, ifp_error *err)
{
    const ifp_tune_candidate *candidate = &tuning->candidates.items[order->candidate];
    ifp_load_options load;
    const ifp_trial_options options = {candidate->argv,       &candidate->placement,
                                       order->limit_s,        tuning->reader,
                                       tuning->options->stop, choose_load(tuning, &load)};
    double start_s = ifp_tuning_elapsed_s(tuning);
    ifp_trial trial;
    IFP_TRY(ifp_trial_run(&options, &trial, err));
    IFP_TRY(check_started(tuning, &trial, err));
    if (trial.outcome == TUNE_FINISHED)
        check_score(tuning, &trial);
    /* Nothing was asked of its threads, and a value may well set their number. */
    if (!candidate->is_placed && order->candidate != TUNE_BASELINE && trial.check.placed == 0)
        trial.check.placed = -1;
    if (trial.outcome == TUNE_CUT_OFF && order->limit_is_budget) {
        trial.outcome = TUNE_STOPPED;
        snprintf(trial.reason, sizeof trial.reason, "the budget ran out");
    }
    tell_search(tuning, order, &trial);
    if (trial.check.has_other_threads)
        tuning->rows[order->candidate].likwid_pin = IFP_NO_LIKWID_LINE;
    show_progress(tuning, order, &trial);
    ifp_trial_log_add_trial(tuning, order, start_s, &trial);
    return ifp_trial_log_save(tuning, false, err);
}

static ifp_status run_trials(ifp_tuning *tuning, ifp_error *err)
{
    ifp_grid *grid = &tuning->candidates.grid;
    ifp_trial_order order;
    while (!*tuning->options->stop) {
        double elapsed_s = ifp_tuning_elapsed_s(tuning);
        if (ifp_grid_grow(grid, &tuning->search, elapsed_s))
            IFP_TRY(admit_new(tuning, err));
        else if (ifp_search_next(&tuning->search, elapsed_s, &order))
            IFP_TRY(run_trial(tuning, &order, err));
        else
            break;
    }
    /* So that the report names the values that got no trial. */
    while (ifp_grid_add_first_line(grid, &tuning->search))
        continue;
    return admit_new(tuning, err);
}

static ifp_status make_profile(void *context, const ifp_record_options *record,
                               ifp_record_result *out, ifp_error *err)
{
    ifp_tuning *tuning = context;
    IFP_TRY(prepare(tuning, record, err));
    IFP_TRY(run_trials(tuning, err));
    IFP_TRY(ifp_trial_log_save(tuning, true, err));
    *out = (ifp_record_result){.saved = true};
    return IFP_OK;
}

ifp_status ifp_tune(const ifp_tune_options *options, const ifp_launch_options *launch,
                    ifp_error *err)
{
    ifp_tuning *tuning = calloc(1, sizeof *tuning);
    if (!tuning)
        return ifp_fail_memory(err);
    tuning->options = options;
    tuning->start_ns = ifp_now_ns();
    ifp_record_result result;
    ifp_status status = ifp_launch_job(launch, make_profile, tuning, &result, err);
    if (status == IFP_OK && tuning->run.exit_code != 0)
        status = ifp_fail(err, IFP_ERR_INTERRUPTED, "the tuning was interrupted");
    else if (status == IFP_OK && !tuning->first_score.name)
        status = ifp_fail(err, IFP_ERR_SYSTEM, "no trial gave a score");
    ifp_profile_writer_close(tuning->writer);
    ifp_score_reader_close(tuning->reader);
    ifp_arena_release(&tuning->candidates.plan.memory);
    ifp_arena_release(&tuning->memory);
    free(tuning);
    return status;
}
