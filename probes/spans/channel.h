/*
 * How a probe's memory reaches the recorder: as a file descriptor, over an abstract socket whose
 * name is in the environment. That passes through wrapper programs and leaves nothing on disk.
 * Each side deals only with its own user and with root.
 */
#ifndef PROBES_SPANS_CHANNEL_H
#define PROBES_SPANS_CHANNEL_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>

#define CHANNEL_VARIABLE "INFERPROF_PROBE_SOCKET"

/** Sparse memory to offer. On success the caller closes *memory_fd, and unmaps *memory. */
ifp_status ifp_channel_make_memory(size_t bytes, int *memory_fd, void **memory, ifp_error *err);

/** Never blocks, and does nothing if no recorder listens. */
void ifp_channel_offer(int memory_fd);

/** Connects, says nothing, and waits up to a second for ifp_channel_answer(). */
void ifp_channel_ask(void);

typedef struct {
    int connection;
    bool asks; /* it offered no memory, and waits for an answer */
} channel_caller;

typedef struct {
    int events; /* readable when there may be something to take or to answer */
    int listener;
    channel_caller *waiting; /* for their message to come, or for an answer */
    size_t waiting_count, waiting_capacity;
    char variable[96]; /* "NAME=value" */
} probe_channel;

/** Call ifp_channel_close() whatever the outcome. */
ifp_status ifp_channel_open(probe_channel *channel, ifp_error *err);
void ifp_channel_close(probe_channel *channel);

/** Never blocks; false when nothing is offered. The caller closes *memory_fd. */
bool ifp_channel_take(probe_channel *channel, int *memory_fd, int *pid);

/** Lets go of those that ifp_channel_take() has found asking. */
void ifp_channel_answer(probe_channel *channel);

#endif
