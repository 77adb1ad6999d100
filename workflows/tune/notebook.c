/* A tuning's profile. It is whole after each trial, and keeps nothing that the program printed. */
#include "tuning.h"

#include <inferprof/clock.h>
#include <inferprof/inspect.h>
#include <inferprof/launch_line.h>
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

static const char *without_secrets(ifp_arena *memory, const char *line)
{
    if (!line)
        return NULL;
    ifp_text safe = {0};
    ifp_redact_line(line, &safe);
    const char *copy = safe.failed ? NULL : ifp_arena_strdup(memory, ifp_text_string(&safe));
    ifp_text_release(&safe);
    return copy;
}

static ifp_status describe_candidate(ifp_tuning *tuning, int index, ifp_error *err)
{
    const ifp_placement *placement = &tuning->candidates.items[index].placement;
    ifp_arena *memory = &tuning->memory;
    ifp_launch_lines lines;
    IFP_TRY(ifp_make_launch_lines(placement, tuning->shown, memory, &lines, err));
    tuning->rows[index] = (ifp_candidate_row){
        .id = index,
        .shell = without_secrets(memory, lines.shell),
        .llama = without_secrets(memory, lines.llama),
        .likwid_pin = without_secrets(memory, lines.likwid_pin),
        .srun = without_secrets(memory, lines.srun),
    };
    return ifp_describe_placement(placement, memory, &tuning->rows[index]) ? IFP_OK
                                                                           : ifp_fail_memory(err);
}

ifp_status ifp_notebook_begin(ifp_tuning *tuning, const char *typed_command, ifp_error *err)
{
    ifp_arena *memory = &tuning->memory;
    ifp_node_row node = ifp_describe_node(memory);
    ifp_profile_writer_put(tuning->writer, IFP_ROW_NODE, &node);
    ifp_timestamp started_at = ifp_format_utc(time(NULL));
    char *directory = getcwd(NULL, 0);
    tuning->run = (ifp_run_row){.version = IFP_VERSION,
                                .origin_ns = IFP_UNKNOWN,
                                .command = without_secrets(memory, typed_command),
                                .directory = directory ? ifp_arena_strdup(memory, directory) : NULL,
                                .started_at = ifp_arena_strdup(memory, started_at.text),
                                .exit_code = IFP_UNKNOWN,
                                .lost_events = IFP_UNKNOWN};
    free(directory);
    for (int i = 0; i < tuning->candidates.count; i++)
        IFP_TRY(describe_candidate(tuning, i, err));
    return IFP_OK;
}

void ifp_notebook_add_trial(ifp_tuning *tuning, const ifp_trial_order *order, double start_s,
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
    if (tuning->options->model && tuning->options->sequences == 0 && second.best != first.best)
        second.command = without_secrets(
            &tuning->memory, ifp_tuning_engine_line(tuning, (int)first.best, (int)second.best));
    ifp_profile_writer_put(tuning->writer, IFP_ROW_CHOICE, &second);
}

ifp_status ifp_notebook_save(ifp_tuning *tuning, bool last, ifp_error *err)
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
