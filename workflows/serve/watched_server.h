/*
 * A server under a recorder of its own. That is another process, so that its saves never delay the
 * client's reading, and it has a supervisor, so that no part of the server outlives us.
 */
#ifndef WORKFLOWS_SERVE_WATCHED_SERVER_H
#define WORKFLOWS_SERVE_WATCHED_SERVER_H

#include "launch/supervisor.h"

#include <inferprof/profile.h>
#include <inferprof/recorder.h>
#include <signal.h>

typedef struct {
    ifp_supervisor supervisor;
    struct ifp_recorder_link *link;
    int socket;
    uint64_t origin_ns; /* of the profile's times */
    bool has_ended;     /* the recorder has, and so has the server unless we only watched it */
} ifp_watched_server;

/** What the server prints goes to `output`. After success, end with ifp_watched_server_stop(). */
ifp_status ifp_watched_server_start(const ifp_record_options *record, int output,
                                    ifp_watched_server *out, ifp_error *err);

bool ifp_watched_server_runs(ifp_watched_server *server);

/** Returns once the profile has this moment as one at which a window can begin or end. */
void ifp_watched_server_mark(ifp_watched_server *server);

/**
 * Asks a server that we started to end, and kills it after some seconds or once `*signals` grows.
 * Gives the recorder's outcome, with our SIGTERM as its `stop_signal`. If the server's end only
 * tells of our signal, the exit code is IFP_UNKNOWN and `signal` is 0.
 */
ifp_status ifp_watched_server_stop(ifp_watched_server *server, const volatile sig_atomic_t *signals,
                                   ifp_record_result *out, ifp_error *err);

/**
 * The recorder's profile, corrected for what ifp_watched_server_stop() did, which gave `result`.
 * Release *out with ifp_profile_free().
 */
ifp_status ifp_watched_server_load_profile(const ifp_record_options *record,
                                           const ifp_record_result *result, ifp_profile **out,
                                           ifp_error *err);

/** Of the file that got what a server printed; indented, and safe for a terminal. */
void ifp_print_last_lines(int output, FILE *log);

#endif
