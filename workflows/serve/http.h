/* HTTP calls to one server, many at a time. They take no proxy and follow no redirect. */
#ifndef WORKFLOWS_SERVE_HTTP_H
#define WORKFLOWS_SERVE_HTTP_H

#include "plan.h"

typedef struct ifp_http_client ifp_http_client;
typedef struct ifp_http_call ifp_http_call;

/** Set the first fields, and leave the rest zero. It must stay in place until it is closed. */
struct ifp_http_call {
    const char *url;
    const char *body;   /* JSON to post; NULL to get */
    bool only_connects; /* and sends nothing */
    /** Gets the answer's body, once `code` is set. False ends the call, without an `error`. */
    bool (*take)(ifp_http_call *call, const char *bytes, size_t length);

    bool has_ended;
    long code;         /* the HTTP status; 0 before it has come */
    const char *error; /* why the transfer failed; static, and without the address */
    void *handle;
};

/** `plan` must outlive the client. After success, end with ifp_http_client_close(). */
ifp_status ifp_http_client_open(const ifp_load_plan *plan, ifp_http_client **out, ifp_error *err);
void ifp_http_client_close(ifp_http_client *client);

/** A call that cannot start has ended with an error. Either way, end with ifp_http_call_close(). */
void ifp_http_call_start(ifp_http_client *client, ifp_http_call *call);
void ifp_http_call_close(ifp_http_client *client, ifp_http_call *call);

/** Waits until something can be sent or read, and does so. */
void ifp_http_exchange(ifp_http_client *client, double most_s);

#endif
