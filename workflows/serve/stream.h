/* Reads one streamed answer: server-sent events that hold OpenAI's chunks. It keeps no text. */
#ifndef WORKFLOWS_SERVE_STREAM_H
#define WORKFLOWS_SERVE_STREAM_H

#include <inferprof/text.h>

#define IFP_MAX_EVENT_BYTES 1000000

/** The counts are the server's own, and IFP_UNKNOWN or NAN if it gave none. */
typedef struct {
    double *chunks_s; /* when each chunk with text came */
    size_t chunk_count;
    double last_token_s; /* the last of those, or the chunk that gave the reason for finishing */
    int64_t prompt_tokens, cached_tokens, output_tokens;
    double prefill_s, decode_s;
    bool is_done;      /* [DONE] has come, and the rest is ignored */
    const char *error; /* in our words, and static; the rest is ignored */
    ifp_text message;  /* the server's words on that error, which may repeat the request */

    size_t bytes_left, chunk_capacity;
    ifp_text line, data;
    bool follows_return, has_lines, has_events, is_error_event, is_finished;
} ifp_stream;

/** An answer of more than `most_bytes` is an error. End with ifp_stream_release(). */
ifp_stream ifp_stream_begin(size_t most_bytes);
/** The bytes may be cut anywhere. */
void ifp_stream_feed(ifp_stream *stream, const char *bytes, size_t length, double now_s);
/** After the last byte. Without an `error` there is then at least one chunk. */
void ifp_stream_end(ifp_stream *stream, double now_s);
void ifp_stream_release(ifp_stream *stream);

/** Appends the message in the body of an HTTP error, if that is JSON and has one. */
void ifp_read_error_message(const ifp_text *body, ifp_text *message);

#endif
