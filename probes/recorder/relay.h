/*
 * A process that copies one of the program's streams to where it was going. Being apart from the
 * recorder, it can wait for a slow reader, and it serves the program when the recorder is gone.
 */
#ifndef PROBES_RECORDER_RELAY_H
#define PROBES_RECORDER_RELAY_H

#include <inferprof/metric.h>
#include <inferprof/speeds.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <termios.h>

#define RELAY_RING_SPEEDS 16384

typedef struct {
    ifp_speed speed;
    uint64_t printed_ns;
} ifp_noted_speed;

/** In memory that the relay shares with the recorder. */
typedef struct {
    atomic_int write_errno;     /* of the first write whose bytes were lost */
    atomic_size_t speeds_found; /* the next one overwrites the oldest of a full ring */
    ifp_noted_speed ring[RELAY_RING_SPEEDS];
} ifp_relay_notes;

typedef struct {
    int source, destination;
    /* A socket. Its end of file asks the relay to pass on what has been written so far. The relay
     * then exits, or sends a byte if someone still holds the stream. */
    int control;
    bool is_terminal;
    struct termios modes;
    ifp_speed_parser *parser; /* one of these two is NULL */
    ifp_metric *metric;
    ifp_relay_notes *notes;
} ifp_relay;

/** For a new process, with all signals blocked. Runs until the stream or its reader closes. */
_Noreturn void ifp_relay_run(ifp_relay relay);

#endif
