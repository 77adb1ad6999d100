#include <inferprof/plain.h>

#include <inferprof/text.h>

void ifp_write_plain(FILE *stream, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t bytes = ifp_utf8_decode(text + at, length - at, &code);
        if (bytes == 0 || ifp_is_control(code)) {
            fprintf(stream, "\\x%02x", (unsigned char)text[at++]);
        } else {
            fwrite(text + at, 1, bytes, stream);
            at += bytes;
        }
    }
}
