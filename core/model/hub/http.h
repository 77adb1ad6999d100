/* One GET request to the hub, with the user's endpoint, token and certificates. */
#ifndef MODEL_HTTP_H
#define MODEL_HTTP_H

#include "reply.h"

#include <inferprof/status.h>

/** The callbacks run only for a successful reply. A failure of theirs ends the request. */
typedef struct {
    const char *resource; /* the URL's path under the endpoint */
    uint64_t first_byte;  /* a wish: the reply may start from 0 instead */
    ifp_status (*begin)(void *context, const ifp_http_reply *reply, ifp_error *err);
    ifp_status (*receive)(void *context, const char *bytes, size_t length, ifp_error *err);
    void *context;
} ifp_http_request;

/**
 * IFP_ERR_NOT_FOUND if the file is missing or access is refused; IFP_ERR_LIMIT if `first_byte` is
 * past its end. Messages hold neither the token nor the endpoint, which may carry a password.
 */
ifp_status ifp_http_get(const ifp_http_request *request, ifp_error *err);

#endif
