/* Where the bytes are cut must not change what is read. */
#include "fuzz.h"
#include "serve/stream.h"

#include <math.h>
#include <stdlib.h>

#define MOST_BYTES 4096

static ifp_stream read_in_pieces(const char *bytes, size_t size, size_t piece)
{
    ifp_stream stream = ifp_stream_begin(MOST_BYTES);
    for (size_t at = 0; at < size; at += piece)
        ifp_stream_feed(&stream, bytes + at, size - at < piece ? size - at : piece, 1);
    ifp_stream_end(&stream, 1);
    return stream;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_stream whole = read_in_pieces((const char *)data, size, size);
    ifp_stream cut = read_in_pieces((const char *)data, size, 1);
    if (whole.error != cut.error || whole.chunk_count != cut.chunk_count ||
        whole.prompt_tokens != cut.prompt_tokens || whole.output_tokens != cut.output_tokens ||
        whole.cached_tokens != cut.cached_tokens)
        abort();
    if (!whole.error && (whole.chunk_count == 0 || isnan(whole.last_token_s)))
        abort();
    if (whole.prompt_tokens > INT32_MAX || whole.output_tokens > INT32_MAX || whole.prefill_s < 0)
        abort();
    ifp_text body = {0}, message = {0};
    ifp_text_append(&body, (const char *)data, size);
    ifp_read_error_message(&body, &message);
    ifp_text_release(&body);
    ifp_text_release(&message);
    ifp_stream_release(&whole);
    ifp_stream_release(&cut);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "data: {\"choices\":[{\"text\":\"a\"}]}\n\n: ping\n\n"
        "data: {\"choices\":[{\"text\":\"\",\"finish_reason\":\"length\"}],\"timings\":{"
        "\"cache_n\":2,\"prompt_n\":5,\"prompt_ms\":1.5,\"predicted_n\":1,\"predicted_ms\":0}}\n\n",
        "\xef\xbb\xbf"
        "data:{\"choices\":[{\"delta\":\r\ndata: {\"reasoning\":\"\\u00e9\"}}]}\r\n\r\n"
        "data: {\"usage\":{\"prompt_tokens\":9,\"completion_tokens\":2,"
        "\"prompt_tokens_details\":{\"cached_tokens\":1}}}\r\rdata: [DONE]\r\n\r\n",
        "event: error\ndata: {\"message\":\"no\"}\n\n",
        "error: {\"code\":500,\"message\":\"no\"}\n\n",
        "{\"error\":{\"message\":\"no\"}}",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
