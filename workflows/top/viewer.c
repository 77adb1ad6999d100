#include "viewer.h"

#include "frame.h"
#include "screen.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/lock.h>
#include <inferprof/printable.h>
#include <inferprof/signals.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_CPU_SHARE 0.004
#define FIRST_SAVE_S 1.2 /* by when a new recording has something to show */
#define NEVER UINT64_MAX

typedef struct {
    const ifp_top_options *options;
    ifp_viewed viewed;
    bool has_begun, has_screen, has_keys, is_done;
    ifp_frame frame;
    ifp_error trouble; /* why there is no frame */
    size_t skipped_rows, page_rows;
    double interval_s;
    uint64_t next_ns, until_ns;
} viewer;

static volatile sig_atomic_t is_stale; /* the screen, as its size may have changed */

static void note_resize(int number)
{
    (void)number;
    is_stale = true;
}

static bool is_stopped(const viewer *state)
{
    return state->is_done || *state->viewed.stop_count > 0;
}

/* Waits for one of the sources, a signal or that time. No signal slips in before the wait. */
static void await(const viewer *state, struct pollfd *sources, size_t count, uint64_t end_ns)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    uint64_t now_ns = ifp_now_ns();
    uint64_t wait_ns = end_ns > now_ns ? end_ns - now_ns : 0;
    struct timespec timeout = {(time_t)(wait_ns / 1000000000), (long)(wait_ns % 1000000000)};
    if (!is_stopped(state) && !(state->has_screen && is_stale))
        ppoll(sources, count, end_ns == NEVER ? NULL : &timeout, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* In pieces that cannot block, so that a signal ends us also while a pager does not read. */
static ifp_status print(viewer *state, const char *text, ifp_error *err)
{
    for (size_t left = strlen(text); left > 0 && !is_stopped(state);) {
        struct pollfd output = {.fd = fileno(state->options->stream), .events = POLLOUT};
        await(state, &output, 1, state->until_ns);
        state->is_done |= ifp_now_ns() >= state->until_ns && !output.revents;
        ssize_t written = output.revents ? write(output.fd, text, ifp_min_size(left, PIPE_BUF)) : 0;
        if (written < 0 && errno != EPIPE && errno != EAGAIN)
            return ifp_fail_errno(err, IFP_ERR_IO, "cannot write the view");
        state->is_done |= written < 0 && errno == EPIPE;
        text += written > 0 ? written : 0;
        left -= written > 0 ? (size_t)written : 0;
    }
    return IFP_OK;
}

static void show_on_screen(const viewer *state, const char *text)
{
    char footer[128];
    int length = snprintf(footer, sizeof footer, " q: %s   arrows: scroll the threads ",
                          state->viewed.quit_help);
    if (state->next_ns != NEVER)
        snprintf(footer + length, sizeof footer - (size_t)length, "  every %.3g s ",
                 state->interval_s);
    ifp_screen_show(text, footer);
}

/* Not before the first frame, so that a program which fails at once leaves the terminal alone. */
static void begin(viewer *state)
{
    state->has_begun = true;
    state->has_screen = ifp_screen_open(state->options->stream, state->options->report.colour);
    state->has_keys = state->has_screen && isatty(STDIN_FILENO);
}

static ifp_status show(viewer *state, ifp_error *err)
{
    if (!state->has_begun)
        begin(state);
    ifp_report_options report = state->options->report;
    is_stale = false;
    if (state->has_screen) {
        ifp_screen_size size = ifp_screen_fit();
        size_t rows = ifp_max_size(ifp_frame_rows(&state->frame), 1);
        state->skipped_rows = ifp_min_size(state->skipped_rows, rows - 1);
        state->page_rows = ifp_max_size(size.lines / 4, 1);
        report.columns = size.columns;
        report.lines = size.lines > 1 ? size.lines - 1 : 1;
        report.skipped_rows = state->skipped_rows;
    }
    ifp_text text = {0};
    if (state->frame.analysis) {
        char *frame;
        IFP_TRY(ifp_frame_text(&state->frame, report, &frame, err));
        ifp_text_puts(&text, frame);
        free(frame);
    } else {
        ifp_escape_controls(&text, state->trouble.message, "");
    }
    ifp_text_putc(&text, '\n');
    ifp_status status = text.failed ? ifp_fail_memory(err) : IFP_OK;
    if (status == IFP_OK && state->has_screen)
        show_on_screen(state, text.data);
    else if (status == IFP_OK)
        status = print(state, text.data, err);
    ifp_text_release(&text);
    return status;
}

static ifp_status load(viewer *state, ifp_error *err)
{
    const ifp_top_options *options = state->options;
    double window_s =
        options->window_s > 0 ? options->window_s : fmax(IFP_TOP_WINDOW_S, options->interval_s);
    const char *path = state->viewed.path;
    /* A writer takes the lock first. Until it saves, there is no file, or an earlier run's. */
    bool has_writer = ifp_lock_is_held(path);
    if (has_writer && access(path, F_OK) != 0)
        ifp_error_set(&state->trouble, IFP_ERR_NOT_FOUND, 0, "%s: waiting for its first save",
                      path);
    else if (ifp_frame_load(&state->frame, path, window_s, &state->trouble) != IFP_OK &&
             state->viewed.ended_fd < 0)
        return ifp_fail(err, state->trouble.status, "%s", state->trouble.message);
    bool has_ended =
        state->viewed.ended_fd < 0 && !has_writer && !state->frame.profile->is_recording;
    state->next_ns = has_ended ? NEVER : ifp_deadline_ns(state->interval_s);
    return IFP_OK;
}

/* A large machine gets fewer frames, and not a busier viewer. */
static ifp_status renew(viewer *state, ifp_error *err)
{
    bool is_first = !state->has_begun; /* which pays for what is done only once */
    uint64_t before_ns = ifp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    IFP_TRY(load(state, err));
    IFP_TRY(show(state, err));
    if (!is_first && state->options->interval_s == 0 && state->next_ns != NEVER) {
        double cost_s = ifp_seconds(ifp_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns);
        double interval_s = fmax(IFP_TOP_INTERVAL_S, ceil(cost_s / MOST_CPU_SHARE));
        is_stale |= interval_s != state->interval_s; /* the footer names it */
        state->interval_s = interval_s;
        state->next_ns = ifp_deadline_ns(interval_s);
    }
    return IFP_OK;
}

static void take_keys(viewer *state)
{
    for (ifp_keystroke key; (key = ifp_screen_key()) != IFP_KEY_NONE; is_stale = true) {
        size_t step = key == IFP_KEY_UP || key == IFP_KEY_DOWN ? 1
                      : key == IFP_KEY_HOME                    ? SIZE_MAX
                                                               : state->page_rows;
        if (key == IFP_KEY_QUIT)
            state->is_done = true;
        else if (key == IFP_KEY_DOWN || key == IFP_KEY_PAGE_DOWN)
            state->skipped_rows += step;
        else
            state->skipped_rows -= ifp_min_size(step, state->skipped_rows);
    }
}

static ifp_status follow(viewer *state, ifp_error *err)
{
    enum {
        KEYS,
        ENDED,
        OUTPUT
    };
    while (!is_stopped(state) && ifp_now_ns() < state->until_ns &&
           (state->has_screen || state->next_ns != NEVER)) {
        struct pollfd sources[] = {
            [KEYS] = {.fd = state->has_keys ? STDIN_FILENO : -1, .events = POLLIN},
            [ENDED] = {.fd = state->viewed.ended_fd, .events = POLLIN},
            [OUTPUT] = {.fd = fileno(state->options->stream)}, /* it tells when its reader goes */
        };
        await(state, sources, IFP_COUNT(sources),
              state->next_ns < state->until_ns ? state->next_ns : state->until_ns);
        if (sources[ENDED].revents || sources[OUTPUT].revents || (sources[KEYS].revents & ~POLLIN))
            break;
        if (sources[KEYS].revents)
            take_keys(state);
        if (ifp_now_ns() >= state->next_ns)
            IFP_TRY(renew(state, err));
        else if (state->has_screen && is_stale)
            IFP_TRY(show(state, err));
    }
    return IFP_OK;
}

ifp_status ifp_view_live(const ifp_top_options *options, ifp_viewed viewed, ifp_error *err)
{
    viewer state = {
        .options = options,
        .viewed = viewed,
        .interval_s = options->interval_s > 0 ? options->interval_s : IFP_TOP_INTERVAL_S,
        .next_ns = ifp_deadline_ns(FIRST_SAVE_S),
        .until_ns = options->duration_s > 0 ? ifp_deadline_ns(options->duration_s) : NEVER,
    };
    struct sigaction resizes = ifp_signal_catch(SIGWINCH, note_resize);
    struct sigaction returns = ifp_signal_catch(SIGCONT, note_resize);
    ifp_status status = viewed.ended_fd < 0 ? renew(&state, err) : IFP_OK;
    if (status == IFP_OK)
        status = follow(&state, err);
    if (state.has_screen)
        ifp_screen_close();
    sigaction(SIGWINCH, &resizes, NULL);
    sigaction(SIGCONT, &returns, NULL);
    ifp_frame_release(&state.frame);
    return status;
}
