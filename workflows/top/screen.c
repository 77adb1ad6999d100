#include "screen.h"

#include <curses.h>
#include <fcntl.h>
#include <inferprof/file.h>
#include <inferprof/process.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define FIRST_COLOUR_CODE 30
#define COLOUR_COUNT 8
#define ESCAPE_PATIENCE_MS 50

static struct {
    SCREEN *curses;
    int fd;
    int guard_pid, lifeline;
} screen;

/* Wakes only if we die. A shell may have set the modes by then, and those must stay. */
static _Noreturn void guard(int lifeline, const struct termios *ours)
{
    setpgid(0, 0);
    char byte;
    struct termios now;
    if (read(lifeline, &byte, 1) == 0 && tcgetattr(screen.fd, &now) == 0) {
        if (now.c_lflag != ours->c_lflag || now.c_oflag != ours->c_oflag)
            def_shell_mode();
        endwin();
    }
    _exit(0);
}

static void start_guard(void)
{
    int ends[2];
    struct termios ours;
    screen.guard_pid = screen.lifeline = -1;
    if (tcgetattr(screen.fd, &ours) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return;
    screen.guard_pid = ifp_fork_helper_process("terminal-guard");
    if (screen.guard_pid == 0) {
        close(ends[1]);
        guard(ends[0], &ours);
    }
    close(ends[0]);
    screen.lifeline = ends[1];
}

bool ifp_screen_open(FILE *stream, bool colour)
{
    if (!ifp_is_capable_terminal(stream))
        return false;
    if (!setlocale(LC_CTYPE, "C.UTF-8")) /* as all our text is, whatever the user's locale */
        setlocale(LC_CTYPE, "");
    screen.fd = fileno(stream);
    screen.curses = newterm(NULL, stream, stdin);
    if (!screen.curses) {
        setlocale(LC_CTYPE, "C");
        return false;
    }
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_PATIENCE_MS);
    curs_set(0);
    if (colour && has_colors() && start_color() == OK && use_default_colors() == OK)
        for (short i = 0; i < COLOUR_COUNT; i++)
            init_pair((short)(i + 1), i, -1);
    refresh();
    start_guard();
    return true;
}

void ifp_screen_close(void)
{
    endwin();
    if (screen.guard_pid > 0) {
        kill(screen.guard_pid, SIGKILL);
        ifp_reap(screen.guard_pid);
    }
    close(screen.lifeline);
    delscreen(screen.curses);
    setlocale(LC_CTYPE, "C");
}

ifp_screen_size ifp_screen_fit(void)
{
    struct winsize size;
    if (ioctl(screen.fd, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    return (ifp_screen_size){(unsigned)LINES, (unsigned)COLS};
}

/* Takes a code such as "\033[1;36m", and returns what follows it. */
static const char *apply_style(const char *code)
{
    char *end = (char *)code + 1;
    while (*end == '[' || *end == ';') {
        long number = strtol(end + 1, &end, 10), colour = number - FIRST_COLOUR_CODE;
        if (number == 0)
            attrset(A_NORMAL);
        else if (colour >= 0 && colour < COLOUR_COUNT)
            attron(COLOR_PAIR(colour + 1));
        else
            attron(number == 1 ? A_BOLD : A_DIM);
    }
    return end + (*end == 'm');
}

/* What runs over into the next line is wiped when that is drawn. Returns the next line's text. */
static const char *draw_line(int line, const char *text)
{
    move(line, 0);
    clrtobot();
    while (*text && *text != '\n') {
        size_t length = strcspn(text, "\033\n");
        addnstr(text, (int)length);
        text = text[length] == '\033' ? apply_style(text + length) : text + length;
    }
    return text + (*text == '\n');
}

void ifp_screen_show(const char *text, const char *footer)
{
    for (int line = 0; line < LINES - 1; line++)
        text = draw_line(line, text);
    attrset(A_REVERSE);
    draw_line(LINES - 1, footer);
    attrset(A_NORMAL);
    refresh();
}

ifp_keystroke ifp_screen_key(void)
{
    static const struct {
        int code;
        ifp_keystroke key;
    } keys[] = {{'q', IFP_KEY_QUIT},          {'Q', IFP_KEY_QUIT},
                {KEY_UP, IFP_KEY_UP},         {KEY_DOWN, IFP_KEY_DOWN},
                {KEY_PPAGE, IFP_KEY_PAGE_UP}, {KEY_NPAGE, IFP_KEY_PAGE_DOWN},
                {KEY_HOME, IFP_KEY_HOME}};
    for (int code; (code = getch()) != ERR;)
        for (size_t i = 0; i < IFP_COUNT(keys); i++)
            if (keys[i].code == code)
                return keys[i].key;
    return IFP_KEY_NONE;
}
