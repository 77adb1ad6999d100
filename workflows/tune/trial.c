#include "trial.h"

#include "launch/supervisor.h"
#include "trial_load.h"

#include <inferprof/clock.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define MAX_OUTPUT_MB 32
/* Several of the ticks in which /proc counts CPU time. Large teams are looked at less often. */
#define LOOK_INTERVAL_S 0.05
#define LOOK_INTERVAL_S_PER_THREAD 0.001

typedef struct {
    const ifp_trial_options *options;
    ifp_trial trial;
    size_t output_bytes;
    size_t line_length;
    ifp_trial_load load;
    bool is_served; /* the load has ended, and the server has not */
} running;

static void keep_last_line(running *state, const char *bytes, size_t length)
{
    char *line = state->trial.last_line;
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r') {
            state->line_length = 0;
        } else if (((unsigned char)bytes[i] & 0xc0) != 0x80 && /* one ? for a UTF-8 character */
                   state->line_length + 1 < sizeof state->trial.last_line) {
            line[state->line_length++] = bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?';
            line[state->line_length] = '\0';
        }
    }
}

static bool is_flooded(const running *state)
{
    return state->output_bytes > MAX_OUTPUT_MB * 1000000;
}

static bool take_output(void *context, int stream, const char *bytes, size_t length)
{
    running *state = context;
    state->output_bytes += length;
    ifp_score_reader_feed(state->options->reader, stream, bytes, length);
    if (stream == 1)
        keep_last_line(state, bytes, length);
    return !is_flooded(state);
}

/* A server loads its model with other threads than it serves with. */
static bool is_at_work(const running *state)
{
    return !state->options->load || ifp_trial_load_stage(&state->load) == IFP_LOAD_MEASURING;
}

/* Whether the program ended by itself. */
static bool follow(running *state, const ifp_supervisor *supervisor, ifp_watch *watch)
{
    const double limit_s = state->options->limit_s;
    const uint64_t start_ns = ifp_now_ns();
    double now_s = 0, look_s = LOOK_INTERVAL_S;
    while (now_s < limit_s && !*state->options->stop && !is_flooded(state)) {
        bool ended = ifp_supervisor_follow(supervisor, fmin(look_s, limit_s) - now_s);
        now_s = state->trial.wall_s = ifp_seconds(ifp_now_ns() - start_ns);
        if (ended)
            return true;
        if (state->options->load && (state->is_served = ifp_trial_load_has_ended(&state->load)))
            break;
        if (now_s >= look_s) {
            if (is_at_work(state))
                ifp_watch_look(watch, supervisor->pid);
            look_s = now_s + fmax(LOOK_INTERVAL_S,
                                  (double)watch->thread_count * LOOK_INTERVAL_S_PER_THREAD);
        }
    }
    return false;
}

static void name_outcome(running *state, bool ended, int wait_status)
{
    ifp_trial *trial = &state->trial;
    const size_t capacity = sizeof trial->reason;
    trial->outcome = TUNE_FAILED;
    trial->exit_code = ended && WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
    if (state->options->load ? state->is_served : trial->exit_code == 0) {
        trial->outcome = TUNE_FINISHED;
    } else if (*state->options->stop) {
        trial->outcome = TUNE_STOPPED;
        snprintf(trial->reason, capacity, "interrupted");
    } else if (is_flooded(state)) {
        snprintf(trial->reason, capacity, "printed more than %d MB", MAX_OUTPUT_MB);
    } else if (!ended) {
        trial->outcome = TUNE_CUT_OFF;
        bool is_silent =
            state->options->load && ifp_trial_load_stage(&state->load) == IFP_LOAD_WAITING;
        snprintf(trial->reason, capacity, "%s after %.1f s",
                 is_silent ? "no server was ready at --base-url" : "still running", trial->wall_s);
    } else if (WIFSIGNALED(wait_status)) {
        snprintf(trial->reason, capacity, "ended by signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    } else {
        snprintf(trial->reason, capacity, "%sexit status %d",
                 state->options->load ? "the server ended with " : "", trial->exit_code);
    }
}

static ifp_status score_load(running *state, ifp_error *err)
{
    ifp_trial *trial = &state->trial;
    ifp_load_score result;
    IFP_TRY(ifp_trial_load_stop(&state->load, &result, err));
    trial->score = result.score;
    if (trial->outcome == TUNE_FINISHED && result.problem[0]) {
        trial->outcome = TUNE_FAILED;
        snprintf(trial->reason, sizeof trial->reason, "%s", result.problem);
        trial->last_line[0] = '\0'; /* of a log that went on */
    }
    return IFP_OK;
}

ifp_status ifp_trial_run(const ifp_trial_options *options, ifp_trial *out, ifp_error *err)
{
    running state = {.options = options};
    if (options->load)
        IFP_TRY(ifp_load_check_vacant(options->load, err));
    ifp_supervisor supervisor = {.argv = options->argv, .take = take_output, .context = &state};
    IFP_TRY(ifp_supervisor_start(&supervisor, err));
    ifp_status status =
        options->load ? ifp_trial_load_start(options->load, &state.load, err) : IFP_OK;
    ifp_watch watch = {.placement = options->placement, .is_server = options->load != NULL};
    bool ended = status == IFP_OK && follow(&state, &supervisor, &watch);
    int wait_status = ifp_supervisor_stop(&supervisor);
    IFP_TRY(status);
    name_outcome(&state, ended, wait_status);
    state.trial.score = ifp_score_reader_finish(options->reader, state.trial.wall_s);
    state.trial.check = ifp_watch_judge(&watch);
    ifp_watch_release(&watch);
    if (options->load)
        IFP_TRY(score_load(&state, err));
    *out = state.trial;
    return IFP_OK;
}
