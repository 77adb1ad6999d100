#include "http.h"

#include <curl/curl.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>

#define CONNECT_S 30L

struct ifp_http_client {
    const ifp_load_plan *plan;
    CURLM *multi;
    struct curl_slist *headers;
    int running;
};

static bool add_header(ifp_http_client *client, const char *name, const char *value)
{
    ifp_text line = {0};
    ifp_text_printf(&line, "%s%s", name, value);
    struct curl_slist *headers = line.failed ? NULL : curl_slist_append(client->headers, line.data);
    ifp_text_release(&line);
    client->headers = headers ? headers : client->headers;
    return headers != NULL;
}

ifp_status ifp_http_client_open(const ifp_load_plan *plan, ifp_http_client **out, ifp_error *err)
{
    ifp_http_client *client = calloc(1, sizeof *client);
    if (!client)
        return ifp_fail_memory(err);
    client->plan = plan;
    /* An empty Expect keeps libcurl from asking for leave before it sends a long prompt. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(client->multi = curl_multi_init()) ||
        !add_header(client, "Content-Type: ", "application/json") ||
        !add_header(client, "Expect:", "") ||
        (plan->key && !add_header(client, "Authorization: Bearer ", plan->key))) {
        ifp_http_client_close(client);
        return ifp_fail(err, IFP_ERR_SYSTEM, "libcurl failed to start");
    }
    *out = client;
    return IFP_OK;
}

void ifp_http_client_close(ifp_http_client *client)
{
    curl_multi_cleanup(client->multi);
    curl_slist_free_all(client->headers);
    curl_global_cleanup();
    free(client);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's callback type */
static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    ifp_http_call *call = context;
    curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &call->code);
    return call->take(call, bytes, size * count) ? size * count : 0;
}

/* Python's clients read these, and libcurl does not. */
static void trust_certificates(CURL *curl)
{
    const char *file = getenv("SSL_CERT_FILE"), *folder = getenv("SSL_CERT_DIR");
    if (file && *file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    if (folder && *folder)
        curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
}

static bool set_up(const ifp_http_client *client, ifp_http_call *call)
{
    CURL *curl = call->handle;
    curl_easy_setopt(curl, CURLOPT_PRIVATE, call);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, (long)call->only_connects);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* libcurl sends a request again if a used connection drops it, which would hide a failure.
     * Only a TLS handshake costs enough to be worth that. */
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)!client->plan->is_secure);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "inferprof/" IFP_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    if (call->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    trust_certificates(curl);
    return curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_URL, call->url) == CURLE_OK;
}

static const char *name_failure(const ifp_http_call *call, CURLcode result)
{
    long cause = 0;
    curl_easy_getinfo(call->handle, CURLINFO_OS_ERRNO, &cause);
    switch (result) {
    case CURLE_OK:
    case CURLE_WRITE_ERROR: /* take() wanted no more */
        return NULL;
    case CURLE_COULDNT_CONNECT:
        return cause == ECONNREFUSED ? "connection refused" : "cannot connect to the server";
    case CURLE_COULDNT_RESOLVE_HOST:
        return "the host's name is unknown";
    case CURLE_OPERATION_TIMEDOUT:
        return "connecting timed out";
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        return call->code ? "the stream broke off" : "the connection closed without an answer";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return "the answer is not HTTP";
    default:
        return curl_easy_strerror(result);
    }
}

static void transfer(ifp_http_client *client)
{
    curl_multi_perform(client->multi, &client->running);
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &left));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        ifp_http_call *call = (void *)owner;
        curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &call->code);
        call->error = name_failure(call, message->data.result);
        call->has_ended = true;
    }
}

void ifp_http_call_start(ifp_http_client *client, ifp_http_call *call)
{
    call->handle = curl_easy_init();
    if (call->handle && set_up(client, call) &&
        curl_multi_add_handle(client->multi, call->handle) == CURLM_OK) {
        transfer(client);
    } else {
        call->error = "libcurl failed to start a request";
        call->has_ended = true;
    }
}

void ifp_http_call_close(ifp_http_client *client, ifp_http_call *call)
{
    if (call->handle)
        curl_multi_remove_handle(client->multi, call->handle);
    curl_easy_cleanup(call->handle);
    call->handle = NULL;
}

void ifp_http_exchange(ifp_http_client *client, double most_s)
{
    int most_ms = (int)ceil(fmax(0, most_s) * 1000);
    if (client->running == 0) /* libcurl would not wait */
        poll(NULL, 0, most_ms);
    else
        curl_multi_wait(client->multi, NULL, 0, most_ms, NULL);
    transfer(client);
}
