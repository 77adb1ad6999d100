/* Shares TIMER_SIGNAL with the program, which sets and reads its handler and mask as without us. */
#include "preload.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

typedef int action_function(int, const struct sigaction *, struct sigaction *);
typedef int mask_function(int, const sigset_t *, sigset_t *);
typedef sighandler_t signal_function(int, sighandler_t);

static void *next_sigaction, *next_sigmask, *next_signal, *next_sysv_signal;
static void (*take_sample)(const ucontext_t *context); /* NULL until the signal is claimed */
static const void *our_tag;
static struct sigaction programs_action;
static PER_THREAD bool seems_blocked;

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return ((action_function *)ifp_hidden_function(&next_sigaction, "sigaction"))(number, action,
                                                                                  old);
}

static int real_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return ((mask_function *)ifp_hidden_function(&next_sigmask, "pthread_sigmask"))(how, set, old);
}

static void pass_on(siginfo_t *info, ucontext_t *context)
{
    if (seems_blocked) {
        /* Block it in earnest, and let it wait or go to another thread. */
        sigaddset(&context->uc_sigmask, TIMER_SIGNAL);
        if (info->si_code == SI_TKILL)
            raise(TIMER_SIGNAL);
        else
            kill(getpid(), TIMER_SIGNAL);
        return;
    }
    struct sigaction action = programs_action;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return;
    if (action.sa_flags & SA_RESETHAND)
        programs_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(TIMER_SIGNAL, info, context);
    else
        action.sa_handler(TIMER_SIGNAL);
}

static void handle(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved = errno;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == our_tag)
        take_sample(context);
    else
        pass_on(info, context);
    errno = saved;
}

static void install(void)
{
    struct sigaction ours = {.sa_sigaction = handle,
                             .sa_mask = programs_action.sa_mask,
                             .sa_flags =
                                 SA_SIGINFO | SA_RESTART | (programs_action.sa_flags & SA_ONSTACK)};
    real_sigaction(TIMER_SIGNAL, &ours, NULL);
}

void ifp_signal_claim(void (*on_timer)(const ucontext_t *context), const void *timer_tag)
{
    real_sigaction(TIMER_SIGNAL, NULL, &programs_action);
    our_tag = timer_tag;
    take_sample = on_timer;
    install();
}

bool ifp_signal_seems_blocked(void)
{
    return seems_blocked;
}

void ifp_signal_admit(bool inherits_block)
{
    sigset_t set;
    real_sigmask(SIG_BLOCK, NULL, &set);
    seems_blocked = inherits_block || sigismember(&set, TIMER_SIGNAL);
    sigemptyset(&set);
    sigaddset(&set, TIMER_SIGNAL);
    real_sigmask(SIG_UNBLOCK, &set, NULL);
}

static bool is_shared(int number)
{
    return number == TIMER_SIGNAL && take_sample && ifp_post_is_open();
}

/* The replacements have names of their own in C, since the C library's headers declare the real
 * ones. */
EXPORTED action_function ifp_sigaction __asm__("sigaction");
EXPORTED signal_function ifp_signal __asm__("signal");
EXPORTED signal_function ifp_sysv_signal __asm__("__sysv_signal"); /* signal() in strict ISO C */
EXPORTED mask_function ifp_pthread_sigmask __asm__("pthread_sigmask");
EXPORTED mask_function ifp_sigprocmask __asm__("sigprocmask");

int ifp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!is_shared(number))
        return real_sigaction(number, action, old);
    struct sigaction before = programs_action;
    if (action) {
        programs_action = *action;
        install();
    }
    if (old)
        *old = before;
    return 0;
}

static sighandler_t replace_handler(sighandler_t handler, unsigned flags)
{
    sighandler_t before = programs_action.sa_handler;
    programs_action = (struct sigaction){.sa_handler = handler, .sa_flags = (int)flags};
    install();
    return before;
}

sighandler_t ifp_signal(int number, sighandler_t handler)
{
    if (is_shared(number))
        return replace_handler(handler, SA_RESTART);
    return ((signal_function *)ifp_hidden_function(&next_signal, "signal"))(number, handler);
}

sighandler_t ifp_sysv_signal(int number, sighandler_t handler)
{
    if (is_shared(number))
        return replace_handler(handler, SA_RESETHAND | SA_NODEFER);
    return ((signal_function *)ifp_hidden_function(&next_sysv_signal, "__sysv_signal"))(number,
                                                                                        handler);
}

int ifp_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    if (!take_sample)
        return real_sigmask(how, set, old);
    bool before = seems_blocked;
    sigset_t allowed;
    if (set) {
        allowed = *set;
        if (how == SIG_SETMASK || sigismember(set, TIMER_SIGNAL))
            seems_blocked = how != SIG_UNBLOCK && sigismember(set, TIMER_SIGNAL);
        if (how != SIG_UNBLOCK)
            sigdelset(&allowed, TIMER_SIGNAL);
    }
    int failure = real_sigmask(how, set ? &allowed : NULL, old);
    if (failure)
        seems_blocked = before;
    else if (old && before)
        sigaddset(old, TIMER_SIGNAL);
    return failure;
}

int ifp_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int failure = ifp_pthread_sigmask(how, set, old);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}
