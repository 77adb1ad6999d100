/* Gives each thread a timer on its own CPU time, from its start to its end, across fork and exec.
 */
#include "preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef void exit_function(int);

typedef struct {
    void *(*run)(void *);
    void *argument;
    uint64_t asked_ns;
    bool inherits_block;
} thread_launch;

typedef struct {
    bool has_timer;
    int timer;
    uintptr_t stack_low, stack_high;
} thread_state;

static void *next_create, *next_exit;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t ending;
static uint64_t period_ns; /* 0 without a recorder */
static PER_THREAD thread_state self;

void *ifp_hidden_function(void **cache, const char *name)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function;
}

static void take_sample(const ucontext_t *context)
{
    ifp_post_sample(context, self.stack_low, self.stack_high);
}

/* By system calls, since an older C library keeps its timers in another library. */
static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &period_ns,
                             ._sigev_un._tid = (int)syscall(SYS_gettid)};
    struct timespec period = {(time_t)(period_ns / 1000000000), (long)(period_ns % 1000000000)};
    /* The first sample comes at the next tick, so that short threads get their share. */
    struct itimerspec times = {.it_interval = period, .it_value.tv_nsec = 1};
    self.has_timer = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
    if (self.has_timer)
        syscall(SYS_timer_settime, self.timer, 0, &times, NULL);
}

static void begin_thread(bool inherits_block)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low = NULL;
        size_t bytes = 0;
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
        self.stack_low = (uintptr_t)low;
        self.stack_high = self.stack_low + bytes;
    }
    pthread_setspecific(ending, &self);
    ifp_signal_admit(inherits_block);
    start_timer();
}

/* A key's destructor runs however the thread ends: by return, pthread_exit() or cancellation. */
static void end_thread(void *state)
{
    (void)state;
    if (self.has_timer)
        syscall(SYS_timer_delete, self.timer);
    self.has_timer = false;
    if (ifp_post_is_open())
        ifp_post_thread_end();
}

static void begin_child(void)
{
    int saved = errno;
    self.has_timer = false; /* timers are not inherited */
    if (ifp_post_reopen()) {
        ifp_post_start(LETTER_FORK, 0);
        start_timer();
    }
    errno = saved;
}

static void begin_process(void)
{
    int saved = errno;
    ifp_hidden_function(&next_exit, "_exit"); /* now, since it is called where dlsym() is unsafe */
    period_ns = ifp_post_open();
    if (period_ns && pthread_key_create(&ending, end_thread) == 0) {
        ifp_post_start(LETTER_EXEC, 0);
        ifp_post_mappings();
        ifp_signal_claim(take_sample, &period_ns);
        pthread_atfork(NULL, NULL, begin_child);
        begin_thread(false);
    } else {
        period_ns = 0;
    }
    errno = saved;
}

/* Another library's constructor may come first and start threads, as OpenBLAS's does. */
__attribute__((constructor)) static void ensure_begun(void)
{
    pthread_once(&once, begin_process);
}

__attribute__((destructor)) static void end_process(void)
{
    if (ifp_post_is_open())
        ifp_post_process_end();
}

static void *run_thread(void *argument)
{
    thread_launch launch = *(thread_launch *)argument;
    free(argument);
    ifp_post_start(LETTER_THREAD, launch.asked_ns);
    begin_thread(launch.inherits_block);
    return launch.run(launch.argument);
}

EXPORTED create_function ifp_pthread_create __asm__("pthread_create");
EXPORTED exit_function ifp_exit __asm__("_exit");
EXPORTED const char *ifp_sanitizer_options(void) __asm__("__asan_default_options");

int ifp_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                       void *argument)
{
    create_function *create =
        (create_function *)ifp_hidden_function(&next_create, "pthread_create");
    ensure_begun();
    thread_launch *launch = period_ns && ifp_post_is_open() ? malloc(sizeof *launch) : NULL;
    if (!launch)
        return create(thread, attributes, run, argument);
    *launch = (thread_launch){run, argument, ifp_post_now_ns(), ifp_signal_seems_blocked()};
    int failure = create(thread, attributes, run_thread, launch);
    if (failure)
        free(launch);
    return failure;
}

void ifp_exit(int status)
{
    end_process();
    ((exit_function *)ifp_hidden_function(&next_exit, "_exit"))(status);
}

/* A program built with AddressSanitizer would otherwise refuse to start behind a preloaded library.
 */
const char *ifp_sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
