/* Sends a load of streaming requests to an OpenAI-style server, and times them. */
#ifndef INFERPROF_LOAD_H
#define INFERPROF_LOAD_H

#include <inferprof/profile.h>
#include <stdio.h>

#define IFP_MAX_PROMPTS 1000000
#define IFP_MAX_CONCURRENCY 4096
#define IFP_API_KEY_VARIABLE "OPENAI_API_KEY"

typedef struct {
    const char *base_url;
    const char *backend;    /* "openai" or "openai-chat"; NULL: as the endpoint says */
    const char *endpoint;   /* its path; NULL: the backend's */
    const char *model;      /* NULL: the one that the server lists */
    const char *goodput;    /* KEY:MILLISECONDS, between commas or spaces; may be NULL */
    const char *extra_body; /* a JSON object for every request; may be NULL */
    int64_t num_prompts, input_len, prefix_len, output_len, num_warmups;
    int64_t max_concurrency; /* IFP_UNKNOWN: 4, or IFP_MAX_CONCURRENCY with a request rate */
    int64_t seed;            /* IFP_UNKNOWN: a new one each time */
    double request_rate;     /* INFINITY: all arrive at once */
    double burstiness;
    double ready_timeout_s; /* NAN: ten minutes for a server that is starting, else no wait */
    double idle_timeout_s;  /* a request fails when nothing has come for any request this long */
} ifp_load_options;

typedef enum {
    IFP_LOAD_WAITING,
    IFP_LOAD_WARMING_UP,
    IFP_LOAD_MEASURING,
} ifp_load_stage;

typedef enum {
    IFP_LOAD_GO_ON,
    IFP_LOAD_STOP,         /* now; the requests in flight are left out */
    IFP_LOAD_SERVER_ENDED, /* the requests that are left fail, and are not sent */
} ifp_load_order;

typedef struct {
    bool is_starting; /* the caller has just started the server, which may not listen yet */
    ifp_load_order (*look)(void *context, ifp_load_stage stage); /* every 50 ms; may be NULL */
    void *context;
    FILE *log; /* gets notes and the progress; may be NULL */
} ifp_load_watcher;

/** The rows of a profile. Times count from `origin_ns`, which is on the clock of ifp_now_ns(). */
typedef struct {
    uint64_t origin_ns;
    ifp_serving_row serving;
    IFP_ROWS(ifp_request_row) requests;
    IFP_ROWS(ifp_chunk_gap_row) chunk_gaps;
    size_t completed, failed;
    double output_throughput, request_goodput; /* as in the report; NAN if unknown */
    const char *first_error;                   /* fit to be stored; NULL if no request failed */
    ifp_arena memory;
} ifp_load_result;

/** Refuses bad options, and contacts nothing. */
ifp_status ifp_load_check(const ifp_load_options *options, ifp_error *err);

/** Before starting a server: fails if the address takes connections, since those are another's. */
ifp_status ifp_load_check_vacant(const ifp_load_options *options, ifp_error *err);

/**
 * Waits until the server is ready, warms it up and loads it. A request that fails is not an error
 * of this call. After success, release out->memory.
 */
ifp_status ifp_load_server(const ifp_load_options *options, const ifp_load_watcher *watcher,
                           ifp_load_result *out, ifp_error *err);

#endif
