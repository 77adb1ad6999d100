/* A load's options, checked and made ready for use. */
#ifndef WORKFLOWS_SERVE_PLAN_H
#define WORKFLOWS_SERVE_PLAN_H

#include <inferprof/load.h>
#include <jansson.h>

typedef struct {
    const char *url, *models_url; /* which may hold a password */
    const char *address;          /* the host and port alone, for messages */
    const char *key;              /* NULL if none is to be sent */
    bool is_secure;
    json_t *extra_body;      /* NULL, or an object */
    ifp_serving_row serving; /* as far as the options decide it */
    ifp_arena memory;
} ifp_load_plan;

/** Call ifp_load_plan_release() whatever the outcome. */
ifp_status ifp_load_plan_make(const ifp_load_options *options, ifp_load_plan *out, ifp_error *err);
void ifp_load_plan_release(ifp_load_plan *plan);

#endif
