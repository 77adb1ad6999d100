/*
 * The library that samples a program from within, where perf_event_open is denied. Nothing here
 * prints or fails the program: without a recorder, each replaced function just calls the real one.
 */
#ifndef PROBES_PRELOAD_PRELOAD_H
#define PROBES_PRELOAD_PRELOAD_H

#include "mailbox.h"

#include <signal.h>
#include <stdbool.h>

/* Ignored by default, so it is harmless after an exec or a reset of all handlers, and rarely used.
 */
#define TIMER_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))
/* This model never allocates, so a signal handler may use it. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/** The definition of `name` that ours hides. It is kept in *cache. */
void *ifp_hidden_function(void **cache, const char *name);

/** Finds the recorder's memory, and returns the sampling period; 0 if there is no recorder. */
uint64_t ifp_post_open(void);
/** Whether the library is at work in this process, which it is not in the child of a vfork. */
bool ifp_post_is_open(void);
/** In the child of a fork. False if it cannot be followed. */
bool ifp_post_reopen(void);

uint64_t ifp_post_now_ns(void);

/* These speak of the calling thread. They neither lock nor allocate. */
/** With a `start_ns` of 0, the start is reckoned from the CPU time used. */
void ifp_post_start(letter_kind kind, uint64_t start_ns);
void ifp_post_mappings(void);
/** The stack's bounds limit the walk of frame pointers. */
void ifp_post_sample(const ucontext_t *context, uintptr_t stack_low, uintptr_t stack_high);
void ifp_post_thread_end(void);
void ifp_post_process_end(void);

/** Takes TIMER_SIGNAL, while the program still seems to have it. Only `timer_tag`'s are ours. */
void ifp_signal_claim(void (*on_timer)(const ucontext_t *context), const void *timer_tag);
/** Whether the program believes that this thread blocks the signal. */
bool ifp_signal_seems_blocked(void);
/** Lets the signal reach a new thread. */
void ifp_signal_admit(bool inherits_block);

#endif
