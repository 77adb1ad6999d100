/* The requests in flight, from their sending to their rows. Times count from `origin_ns`. */
#ifndef WORKFLOWS_SERVE_CLIENT_H
#define WORKFLOWS_SERVE_CLIENT_H

#include "http.h"
#include "stream.h"

#define IFP_SERVER_ENDED "the server had ended"

typedef struct ifp_flight ifp_flight;

/** Gets a request that has ended. `answer` has its chunks' times, and lasts only for the call. */
typedef void ifp_request_taker(void *context, const ifp_request_row *row, const ifp_stream *answer);

typedef struct {
    const ifp_load_plan *plan;
    const ifp_load_watcher *watcher;
    double idle_timeout_s;
    ifp_arena *texts; /* for errors' causes */

    ifp_http_client *http;
    uint64_t origin_ns;
    ifp_load_stage stage;
    ifp_load_order order; /* the watcher's; any but the first one stays */
    double next_look_s;
    double active_s; /* when the latest token came, or the first request in flight was sent */
    ifp_flight *flights;
    size_t flight_count;
    long latest_code; /* the HTTP status of the request that ended last */
    ifp_text message; /* the server's words on the first error that had any; never to be stored */
} ifp_client;

/** Set the first four fields. After success, end with ifp_client_close(). */
ifp_status ifp_client_open(ifp_client *client, ifp_error *err);
/** Drops the requests in flight. */
void ifp_client_close(ifp_client *client);

double ifp_client_now_s(const ifp_client *client);

/** Tells the watcher at once. */
void ifp_client_enter(ifp_client *client, ifp_load_stage stage);

/** Sends and reads until something happens, or `until_s` at most. Also asks the watcher. */
void ifp_client_wait(ifp_client *client, double until_s);

/** Makes one call, and closes it. If it has not ended, then the watcher or `until_s` cut it off. */
void ifp_client_call(ifp_client *client, ifp_http_call *call, double until_s);

/** Takes `body`, which is NULL if memory ran out. */
ifp_status ifp_client_send(ifp_client *client, int64_t id, char *body, ifp_error *err);

/** Hands over the requests that have ended, and returns their number. */
size_t ifp_client_collect(ifp_client *client, ifp_request_taker *take, void *context);

/** The requests in flight, each counted by the share of its tokens that have come. */
double ifp_client_work_in_flight(const ifp_client *client);

/** A request of which only the start is known. */
ifp_request_row ifp_request_begun(int64_t id, double start_s);

#endif
