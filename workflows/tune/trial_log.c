/* A tuning's profile. It is whole after each trial, and keeps nothing that the program printed. */
#include "tuning.h"

#include <inferprof/clock.h>
#include <inferprof/inspect.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char *const states[] = {
    [TUNE_UNTRIED] = "untried", [TUNE_KEPT] = "kept",           [TUNE_DROPPED] = "dropped",
    [TUNE_BROKEN] = "failed",   [TUNE_MISPLACED] = "misplaced", [TUNE_UNAVAILABLE] = "unavailable",
};

static const char *const outcomes[] = {
    [TUNE_FINISHED] = "finished",
    [TUNE_FAILED] = "failed",
    [TUNE_CUT_OFF] = "cut off",
    [TUNE_STOPPED] = "stopped",
};

static const char *const verdicts[] = {
    [TUNE_BETTER] = "better",
    [TUNE_NO_BETTER] = "no better",
    [TUNE_UNPROVEN] = "unproven",
    [TUNE_BASELINE_FAILED] = "baseline failed",
};

void ifp_trial_log_begin(ifp_tuning *tuning, const ifp_record_options *record)
{
    tuning->redactor = record->redactor;
    ifp_arena *memory = &tuning->memory;
    ifp_node_row node = ifp_describe_node(memory);
    ifp_profile_writer_put(tuning->writer, IFP_ROW_NODE, &node);
    ifp_timestamp started_at = ifp_format_utc(time(NULL));
    ifp_text command = {0};
    ifp_redact_line(record->redactor, record->command, (ifp_line_origin){0}, &command);
    char *directory = getcwd(NULL, 0);
    tuning->run = (ifp_run_row){.kind = IFP_RUN_TUNING,
                                .version = IFP_VERSION,
                                .origin_ns = IFP_UNKNOWN,
                                .command = ifp_arena_keep(memory, &command),
                                .directory = directory ? ifp_arena_strdup(memory, directory) : NULL,
                                .started_at = ifp_arena_strdup(memory, started_at.text),
                                .exit_code = IFP_UNKNOWN,
                                .lost_events = IFP_UNKNOWN};
    free(directory);
}

void ifp_trial_log_add_trial(ifp_tuning *tuning, const ifp_trial_order *order, double start_s,
                             const ifp_trial *trial)
{
    bool finished = trial->outcome == TUNE_FINISHED;
    ifp_trial_row row = {.id = tuning->trial_count++,
                         .candidate = order->candidate,
                         .rival = order->rival,
                         .start_s = start_s,
                         .wall_s = trial->wall_s,
                         .outcome = outcomes[trial->outcome],
                         .reason = finished ? NULL : trial->reason,
                         .score = finished ? trial->score.value : NAN,
                         .prefill_score = finished ? trial->score.prefill : NAN,
                         .placed = trial->check.placed,
                         .placement = trial->check.text};
    ifp_profile_writer_put(tuning->writer, IFP_ROW_TRIAL, &row);
}

static ifp_choice_row choose(const ifp_tuning *tuning, size_t goal, bool interrupted)
{
    ifp_tuning_verdict verdict = ifp_search_verdict(&tuning->search, goal, interrupted);
    return (ifp_choice_row){.id = (int64_t)goal,
                            .goal = goal == 0 ? tuning->first_score.name : "prefill",
                            .lower_is_better = ifp_tuning_lower_is_better(tuning),
                            .challenger = verdict.challenger,
                            .best = verdict.best,
                            .verdict = verdicts[verdict.kind],
                            .pairs = (int64_t)verdict.pairs,
                            .cut_pairs = (int64_t)verdict.cut_pairs,
                            .speedup = verdict.speedup.ratio,
                            .low = verdict.speedup.low,
                            .high = verdict.speedup.high,
                            .confidence = TUNE_CONFIDENCE};
}

static void put_choices(ifp_tuning *tuning, bool interrupted)
{
    ifp_choice_row first = choose(tuning, 0, interrupted);
    ifp_profile_writer_put(tuning->writer, IFP_ROW_CHOICE, &first);
    if (isnan(tuning->first_score.prefill))
        return;
    ifp_choice_row second = choose(tuning, 1, interrupted);
    if (tuning->options->model && tuning->options->sequences == 0 && second.best != first.best) {
        const char *line = ifp_tuning_engine_line(tuning, (int)first.best, (int)second.best);
        second.command = ifp_line_to_store(tuning, line, line);
    }
    ifp_profile_writer_put(tuning->writer, IFP_ROW_CHOICE, &second);
}

ifp_status ifp_trial_log_save(ifp_tuning *tuning, bool last, ifp_error *err)
{
    bool interrupted = !last || *tuning->options->stop;
    tuning->run.wall_s = ifp_tuning_elapsed_s(tuning);
    tuning->run.complete = last;
    if (last)
        tuning->run.exit_code = interrupted ? 128 + *tuning->options->stop : 0;
    ifp_profile_writer_put(tuning->writer, IFP_ROW_RUN, &tuning->run);
    for (int i = 0; i < tuning->candidates.count; i++) {
        ifp_entrant_state state = tuning->search.entrants[i].state;
        tuning->rows[i].state = states[state];
        tuning->rows[i].reason = state > TUNE_DROPPED ? tuning->candidates.items[i].reason : NULL;
        ifp_profile_writer_put(tuning->writer, IFP_ROW_CANDIDATE, &tuning->rows[i]);
    }
    if (tuning->first_score.name)
        put_choices(tuning, interrupted);
    return ifp_profile_writer_commit(tuning->writer, err);
}
