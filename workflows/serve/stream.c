#include "stream.h"

#include <inferprof/profile.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define JSON_FLAGS (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)
#define MOST_MESSAGE_BYTES 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SERVER_ERROR "the server reported an error in the stream"
#define CUT_SHORT "the stream ended before the answer did"
#define NO_MEMORY "the client ran out of memory"

ifp_stream ifp_stream_begin(size_t most_bytes)
{
    return (ifp_stream){.last_token_s = NAN,
                        .prompt_tokens = IFP_UNKNOWN,
                        .cached_tokens = IFP_UNKNOWN,
                        .output_tokens = IFP_UNKNOWN,
                        .prefill_s = NAN,
                        .decode_s = NAN,
                        .bytes_left = most_bytes};
}

void ifp_stream_release(ifp_stream *stream)
{
    free(stream->chunks_s);
    ifp_text_release(&stream->message);
    ifp_text_release(&stream->line);
    ifp_text_release(&stream->data);
}

static void find_message(const json_t *root, ifp_text *message)
{
    const json_t *error = json_object_get(root, "error");
    const json_t *places[] = {error, json_object_get(error, "message"),
                              json_object_get(root, "message"), json_object_get(root, "detail")};
    for (size_t i = 0; i < IFP_COUNT(places) && message->length == 0; i++)
        if (json_is_string(places[i]) && json_string_length(places[i]) <= MOST_MESSAGE_BYTES)
            ifp_text_puts(message, json_string_value(places[i]));
}

void ifp_read_error_message(const ifp_text *body, ifp_text *message)
{
    json_t *root = json_loadb(ifp_text_string(body), body->length, JSON_FLAGS, NULL);
    find_message(root, message);
    json_decref(root);
}

/* NAN unless it is one that a request can have. */
static double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    return number >= 0 && number <= INT32_MAX ? number : NAN;
}

static void set_count(int64_t *count, double value)
{
    if (!isnan(value))
        *count = (int64_t)value;
}

/* `timings` is llama-server's, and `usage` is everybody's. */
static void read_counts(ifp_stream *stream, const json_t *chunk)
{
    const json_t *timings = json_object_get(chunk, "timings");
    if (json_is_object(timings)) {
        stream->prefill_s = number_at(timings, "prompt_ms") / 1000;
        stream->decode_s = number_at(timings, "predicted_ms") / 1000;
        set_count(&stream->cached_tokens, number_at(timings, "cache_n"));
        set_count(&stream->prompt_tokens,
                  number_at(timings, "prompt_n") + number_at(timings, "cache_n"));
        set_count(&stream->output_tokens, number_at(timings, "predicted_n"));
    }
    const json_t *usage = json_object_get(chunk, "usage");
    if (number_at(usage, "completion_tokens") == 0) /* a placeholder, as in Ollama's chunks */
        return;
    set_count(&stream->prompt_tokens, number_at(usage, "prompt_tokens"));
    set_count(&stream->output_tokens, number_at(usage, "completion_tokens"));
    set_count(&stream->cached_tokens,
              number_at(json_object_get(usage, "prompt_tokens_details"), "cached_tokens"));
}

static bool has_tokens(const json_t *choice)
{
    static const char *const texts[] = {"content", "reasoning_content", "reasoning", "refusal"};
    const json_t *delta = json_object_get(choice, "delta");
    size_t length = json_string_length(json_object_get(choice, "text")) +
                    json_array_size(json_object_get(delta, "tool_calls"));
    for (size_t i = 0; i < IFP_COUNT(texts); i++)
        length += json_string_length(json_object_get(delta, texts[i]));
    return length > 0;
}

static void read_choice(ifp_stream *stream, const json_t *choice, double now_s)
{
    if (has_tokens(choice)) {
        if (ifp_array_reserve(&stream->chunks_s, &stream->chunk_capacity, stream->chunk_count + 1,
                              sizeof *stream->chunks_s))
            stream->chunks_s[stream->chunk_count++] = stream->last_token_s = now_s;
        else
            stream->error = NO_MEMORY;
    }
    const char *reason = json_string_value(json_object_get(choice, "finish_reason"));
    if (!reason || !*reason || stream->is_finished)
        return;
    if (strcmp(reason, "error") == 0 || strcmp(reason, "abort") == 0)
        stream->error = "the server gave the answer up";
    stream->is_finished = true;
    stream->last_token_s = now_s; /* the last tokens may have had no text */
}

static void read_chunk(ifp_stream *stream, double now_s)
{
    json_t *chunk = json_loadb(stream->data.data, stream->data.length, JSON_FLAGS, NULL);
    const json_t *error = json_object_get(chunk, "error");
    const char *kind = json_string_value(json_object_get(chunk, "object"));
    if (stream->is_error_event || (error && !json_is_null(error)) ||
        (kind && strcmp(kind, "error") == 0)) {
        stream->error = SERVER_ERROR;
        find_message(chunk, &stream->message);
    } else if (!json_is_object(chunk)) {
        stream->error = "a chunk of the stream is not a JSON object";
    } else {
        read_counts(stream, chunk);
        read_choice(stream, json_array_get(json_object_get(chunk, "choices"), 0), now_s);
    }
    json_decref(chunk);
}

static void end_event(ifp_stream *stream, double now_s)
{
    const char *data = ifp_text_string(&stream->data);
    data += strspn(data, " \n");
    stream->has_events |= *data != '\0';
    if (strncmp(data, "[DONE]", strlen("[DONE]")) == 0)
        stream->is_done = true;
    else if (*data)
        read_chunk(stream, now_s);
    else if (stream->is_error_event)
        stream->error = SERVER_ERROR;
    ifp_text_clear(&stream->data);
}

/* What follows "NAME:", or NULL. */
static const char *value_of(const char *line, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(line, name, length) != 0 || line[length] != ':')
        return NULL;
    return line + length + 1 + (line[length + 1] == ' ');
}

static void end_line(ifp_stream *stream, double now_s)
{
    const char *line = ifp_text_string(&stream->line), *end = line + stream->line.length;
    if (!stream->has_lines && strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    stream->has_lines = true;
    /* Some releases of llama-server put an error in a field of that name. */
    const char *error = value_of(line, "error"), *event = value_of(line, "event");
    const char *data = error ? error : value_of(line, "data");
    stream->is_error_event |= error || (event && strcmp(event, "error") == 0);
    if (data) {
        ifp_text_append(&stream->data, data, (size_t)(end - data));
        ifp_text_putc(&stream->data, '\n');
    }
    if (stream->line.failed || stream->data.failed)
        stream->error = NO_MEMORY;
    else if (line == end)
        end_event(stream, now_s);
    ifp_text_clear(&stream->line);
}

void ifp_stream_feed(ifp_stream *stream, const char *bytes, size_t length, double now_s)
{
    for (size_t i = 0; i < length && !stream->error && !stream->is_done; i++) {
        if (stream->bytes_left-- == 0)
            stream->error = "the answer is far longer than was asked for";
        else if (stream->line.length + stream->data.length > IFP_MAX_EVENT_BYTES)
            stream->error = "an event of the stream is larger than the limit of 1 MB";
        else if (bytes[i] != '\r' && bytes[i] != '\n')
            ifp_text_putc(&stream->line, bytes[i]);
        else if (bytes[i] == '\r' || !stream->follows_return)
            end_line(stream, now_s);
        stream->follows_return = bytes[i] == '\r';
    }
}

void ifp_stream_end(ifp_stream *stream, double now_s)
{
    if (stream->error)
        return;
    ifp_stream_feed(stream, "\n\n\n", 3, now_s); /* the last event may lack its empty line */
    if (stream->error && !stream->is_error_event && stream->message.length == 0)
        stream->error = CUT_SHORT;
    if (stream->error)
        return;
    if (!stream->has_events)
        stream->error = "the answer is not a stream of events";
    else if (!stream->is_done && !stream->is_finished)
        stream->error = CUT_SHORT;
    else if (stream->chunk_count == 0)
        stream->error = "the answer has no text";
}
