#include <inferprof/signals.h>
#include <stddef.h>

static struct sigaction action_of(int number)
{
    struct sigaction action = {.sa_handler = SIG_DFL};
    sigaction(number, NULL, &action);
    return action;
}

bool ifp_signal_is_ignored(int number)
{
    return action_of(number).sa_handler == SIG_IGN;
}

struct sigaction ifp_signal_catch(int number, void (*handler)(int))
{
    struct sigaction before = action_of(number);
    if (before.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    return before;
}
