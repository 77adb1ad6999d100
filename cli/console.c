#include "console.h"

#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <inferprof/lock.h>
#include <inferprof/printable.h>
#include <inferprof/signals.h>
#include <inferprof/text.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_NS 100000000U

static struct {
    char task[256];
    uint64_t drawn_ns;
    bool line_open;
} bar;

static void close_bar_line(void)
{
    if (bar.line_open)
        fputc('\n', stderr);
    bar.line_open = false;
}

void cli_print_line(const char *label, const char *text)
{
    close_bar_line();
    fputs(label, stderr);
    ifp_write_plain(stderr, text, strlen(text));
    fputc('\n', stderr);
}

void cli_print_notice(void *unused, const char *sentence)
{
    (void)unused;
    cli_print_line("note: ", sentence);
}

void cli_print_path(const char *path)
{
    if (isatty(STDOUT_FILENO))
        ifp_print_line(stdout, "%s", path);
    else
        puts(path);
}

int cli_exit_code;

int cli_finish(ifp_status status, const ifp_error *err)
{
    close_bar_line();
    if (status != IFP_OK) {
        cli_print_line("inferprof: ", err->message);
    } else if (fflush(stdout) != 0) {
        perror("inferprof: cannot write to standard output");
        status = IFP_ERR_IO;
    } else if (ferror(stdout)) { /* an earlier write failed, and errno has changed since */
        fputs("inferprof: cannot write to standard output\n", stderr);
        status = IFP_ERR_IO;
    }
    return status == IFP_OK ? cli_exit_code : ifp_exit_code(status);
}

static void draw_bar(uint64_t done_bytes, uint64_t total_bytes)
{
    static const char full[] = "====================";
    fputc('\r', stderr);
    ifp_write_plain(stderr, bar.task, strnlen(bar.task, 34));
    if (total_bytes >= done_bytes && total_bytes > 0)
        fprintf(stderr, " [%-20.*s] %s of %s", (int)(20 * done_bytes / total_bytes), full,
                ifp_format_bytes((double)done_bytes).text,
                ifp_format_bytes((double)total_bytes).text);
    else
        fprintf(stderr, " %s", ifp_format_bytes((double)done_bytes).text);
    fputs("\033[K", stderr);
    bar.line_open = true;
}

static void show_progress(void *context, const char *task, uint64_t done_bytes,
                          uint64_t total_bytes)
{
    (void)context;
    bool is_new = strncmp(task, bar.task, sizeof bar.task - 1) != 0;
    bool finished = total_bytes > 0 && done_bytes == total_bytes;
    if (is_new) {
        close_bar_line();
        snprintf(bar.task, sizeof bar.task, "%s", task);
    }
    if (!ifp_is_capable_terminal(stderr)) {
        if (is_new)
            cli_print_line("", task);
    } else if (is_new || (bar.line_open && (finished || ifp_now_ns() - bar.drawn_ns > REDRAW_NS))) {
        bar.drawn_ns = ifp_now_ns();
        draw_bar(done_bytes, total_bytes);
        if (finished)
            close_bar_line();
    }
}

const ifp_progress *cli_progress(void)
{
    static const ifp_progress progress = {.update = show_progress};
    return &progress;
}

ifp_report_options cli_report_options(ifp_report_format format, FILE *stream)
{
    ifp_report_options options = {.format = format};
    const char *no_colour = getenv("NO_COLOR");
    struct winsize window;
    if (ifp_is_capable_terminal(stream)) {
        options.colour = !no_colour || !*no_colour;
        if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0)
            options.columns = window.ws_col;
    }
    return options;
}

static void clean_up_and_die(int number)
{
    ifp_output_abandon();
    ifp_lock_abandon();
    signal(number, SIG_DFL);
    raise(number);
}

static void let_the_write_fail(int number)
{
    (void)number;
}

/* Half a model is gigabytes under a hidden name. Unlike SIG_IGN, no handler outlives an exec. */
void cli_leave_no_partial_files(void)
{
    ifp_signal_catch(SIGINT, clean_up_and_die);
    ifp_signal_catch(SIGTERM, clean_up_and_die);
    ifp_signal_catch(SIGHUP, clean_up_and_die);
    ifp_signal_catch(SIGPIPE, clean_up_and_die);
    ifp_signal_catch(SIGXFSZ, let_the_write_fail);
}

void cli_outlive_closed_readers(void)
{
    ifp_signal_catch(SIGPIPE, let_the_write_fail);
}
