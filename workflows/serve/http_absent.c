/* Takes the place of http.c in a build without libcurl, where no client ever opens. */
#include "http.h"

ifp_status ifp_http_client_open(const ifp_load_plan *plan, ifp_http_client **out, ifp_error *err)
{
    (void)plan;
    (void)out;
    return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                    "this inferprof was built without libcurl, which loading a server needs");
}

void ifp_http_client_close(ifp_http_client *client)
{
    (void)client;
}

void ifp_http_call_start(ifp_http_client *client, ifp_http_call *call)
{
    (void)client;
    call->has_ended = true;
}

void ifp_http_call_close(ifp_http_client *client, ifp_http_call *call)
{
    (void)client;
    call->handle = NULL;
}

void ifp_http_exchange(ifp_http_client *client, double most_s)
{
    (void)client;
    (void)most_s;
}
