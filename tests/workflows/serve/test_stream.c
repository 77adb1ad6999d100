/* A streamed answer's chunks, counts and failures, from bytes whose times are known. */
#include "serve/stream.h"
#include "support.h"

#include <inferprof/profile.h>
#include <string.h>

#define ROOM ((size_t)10 * IFP_MAX_EVENT_BYTES)
#define TOKEN "data: {\"choices\":[{\"text\":\"a\"}]}\n\n"
#define FINISH "data: {\"choices\":[{\"text\":\"\",\"finish_reason\":\"length\"}]}\n\n"
#define DONE "data: [DONE]\n\n"

static void feed(ifp_stream *stream, const char *text, double now_s)
{
    ifp_stream_feed(stream, text, strlen(text), now_s);
}

static ifp_stream read_whole(const char *text)
{
    ifp_stream stream = ifp_stream_begin(ROOM);
    feed(&stream, text, 1);
    ifp_stream_end(&stream, 2);
    return stream;
}

/* The time is the number of the line, so a chunk's is that of the empty line after it. */
static void chunks_are_timed_whatever_the_line_end_and_the_cuts(void **state)
{
    (void)state;
    static const char *const lines[] = {
        ": a comment",
        "",
        "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":null}}]}",
        "",
        "data:{\"choices\":[{\"delta\":{\"reasoning_content\":\"\xc3\xa9\"}}]}",
        "",
        "data: {\"choices\":",
        "data: [{\"delta\":{\"content\":\"two words\"}}]}",
        "",
        "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"length\"}]}",
        "",
        "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":4}}",
        "",
        "data: [DONE]",
        "",
    };
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    for (size_t end = 0; end < IFP_COUNT(ends); end++) {
        ifp_stream stream = ifp_stream_begin(ROOM);
        for (size_t line = 0; line < IFP_COUNT(lines); line++) {
            for (const char *byte = lines[line]; *byte; byte++)
                ifp_stream_feed(&stream, byte, 1, (double)line);
            for (const char *byte = ends[end]; *byte; byte++)
                ifp_stream_feed(&stream, byte, 1, (double)line);
        }
        ifp_stream_end(&stream, 99);
        assert_null(stream.error);
        assert_int_equal(stream.chunk_count, 2);
        assert_true(stream.chunks_s[0] == 5 && stream.chunks_s[1] == 8);
        assert_true(stream.last_token_s == 10);
        assert_int_equal(stream.prompt_tokens, 9);
        assert_int_equal(stream.output_tokens, 4);
        assert_int_equal(stream.cached_tokens, IFP_UNKNOWN);
        ifp_stream_release(&stream);
    }
}

static void counts_are_the_servers_or_unknown(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t prompt, cached, output;
    } cases[] = {
        {TOKEN TOKEN FINISH, IFP_UNKNOWN, IFP_UNKNOWN, IFP_UNKNOWN},
        {TOKEN "data: {\"timings\":{\"cache_n\":2,\"prompt_n\":5,\"predicted_n\":3}}\n\n" DONE, 7,
         2, 3},
        {TOKEN "data: {\"usage\":{\"prompt_tokens\":0,\"completion_tokens\":0}}\n\n" DONE,
         IFP_UNKNOWN, IFP_UNKNOWN, IFP_UNKNOWN},
        {TOKEN "data: {\"usage\":{\"prompt_tokens\":-4,\"completion_tokens\":1e30}}\n\n" DONE,
         IFP_UNKNOWN, IFP_UNKNOWN, IFP_UNKNOWN},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_stream stream = read_whole(cases[i].text);
        assert_null(stream.error);
        assert_int_equal(stream.prompt_tokens, cases[i].prompt);
        assert_int_equal(stream.cached_tokens, cases[i].cached);
        assert_int_equal(stream.output_tokens, cases[i].output);
        ifp_stream_release(&stream);
    }
}

static void a_broken_answer_has_a_cause_in_our_words(void **state)
{
    (void)state;
    static const struct {
        const char *text, *cause, *message;
    } cases[] = {
        {"", "not a stream", ""},
        {"<html>hello</html>", "not a stream", ""},
        {TOKEN, "ended before", ""},
        {TOKEN "data: {\"choices\":[{\"te", "ended before", ""},
        {TOKEN "data: [1]\n\n" DONE, "not a JSON object", ""},
        {FINISH DONE, "no text", ""},
        {TOKEN "data: {\"choices\":[{\"finish_reason\":\"abort\"}]}\n\n" DONE, "gave the", ""},
        {TOKEN "data: {\"error\":{\"message\":\"full\"}}\n\n" DONE, "reported an error", "full"},
        {TOKEN "error: {\"message\":\"full\"}\n\n" DONE, "reported an error", "full"},
        {TOKEN "event: error\ndata: full\n\n" DONE, "reported an error", ""},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_stream stream = read_whole(cases[i].text);
        assert_non_null(stream.error);
        assert_non_null(strstr(stream.error, cases[i].cause));
        assert_string_equal(ifp_text_string(&stream.message), cases[i].message);
        ifp_stream_release(&stream);
    }
}

/* In one line without an end, or in many lines without an empty one. */
static void an_event_and_an_answer_have_limits(void **state)
{
    (void)state;
    static const struct {
        const char *piece, *cause;
        size_t most_bytes;
    } cases[] = {{"xxxxxxxxxxxxxxxx", "limit of 1 MB", ROOM},
                 {"data: xxxxxxxxx\n", "limit of 1 MB", ROOM},
                 {TOKEN, "far longer", 10000}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_stream stream = ifp_stream_begin(cases[i].most_bytes);
        for (size_t pieces = 0; pieces < IFP_MAX_EVENT_BYTES / 8; pieces++)
            feed(&stream, cases[i].piece, 1);
        assert_non_null(stream.error);
        assert_non_null(strstr(stream.error, cases[i].cause));
        assert_true(stream.line.length + stream.data.length <= IFP_MAX_EVENT_BYTES + 1);
        ifp_stream_release(&stream);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_are_timed_whatever_the_line_end_and_the_cuts),
        cmocka_unit_test(counts_are_the_servers_or_unknown),
        cmocka_unit_test(a_broken_answer_has_a_cause_in_our_words),
        cmocka_unit_test(an_event_and_an_answer_have_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
