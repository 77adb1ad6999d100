#include "spelling.h"

#include <string.h>

/* GPT-2 keeps Latin-1's printable characters, and moves these bytes to U+0100 and up. */
static const struct {
    uint32_t first_byte, count, first_code_point;
} moved_bytes[] = {{0x00, 33, 0x100}, {0x7f, 34, 0x121}, {0xad, 1, 0x143}};

enum {
    MARK_LENGTH = sizeof IFP_SPACE_MARK - 1
};

static uint32_t code_point_of_byte(uint32_t byte)
{
    for (size_t i = 0; i < IFP_COUNT(moved_bytes); i++)
        if (byte - moved_bytes[i].first_byte < moved_bytes[i].count)
            return byte - moved_bytes[i].first_byte + moved_bytes[i].first_code_point;
    return byte;
}

static int byte_of_code_point(uint32_t code_point)
{
    if (code_point < 0x100)
        return (int)code_point;
    for (size_t i = 0; i < IFP_COUNT(moved_bytes); i++)
        if (code_point - moved_bytes[i].first_code_point < moved_bytes[i].count)
            return (int)(code_point - moved_bytes[i].first_code_point + moved_bytes[i].first_byte);
    return -1;
}

/* Most bytes stand for themselves, and are appended a run at a time. */
void ifp_spell_bpe(ifp_string bytes, ifp_text *out)
{
    size_t done = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        char character[4];
        uint32_t code_point = code_point_of_byte((unsigned char)bytes.bytes[i]);
        if (code_point < 0x80)
            continue;
        ifp_text_append(out, bytes.bytes + done, i - done);
        ifp_text_append(out, character, ifp_utf8_encode(code_point, character));
        done = i + 1;
    }
    ifp_text_append(out, bytes.bytes + done, bytes.length - done);
}

void ifp_spell_sentencepiece(ifp_string bytes, ifp_text *out)
{
    size_t done = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        if (bytes.bytes[i] != ' ')
            continue;
        ifp_text_append(out, bytes.bytes + done, i - done);
        ifp_text_append(out, IFP_SPACE_MARK, MARK_LENGTH);
        done = i + 1;
    }
    ifp_text_append(out, bytes.bytes + done, bytes.length - done);
}

size_t ifp_unspell_bpe(ifp_string token, char *out)
{
    size_t written = 0;
    for (size_t at = 0; at < token.length;) {
        uint32_t code_point = 0;
        size_t length = ifp_utf8_decode(token.bytes + at, token.length - at, &code_point);
        int byte = length > 0 ? byte_of_code_point(code_point) : -1;
        if (byte < 0) { /* not in the alphabet, so it stands for itself */
            out[written++] = token.bytes[at++];
        } else {
            out[written++] = (char)byte;
            at += length;
        }
    }
    return written;
}

size_t ifp_unspell_sentencepiece(ifp_string token, char *out)
{
    size_t written = 0;
    for (size_t at = 0; at < token.length;) {
        bool is_mark = token.length - at >= MARK_LENGTH &&
                       memcmp(token.bytes + at, IFP_SPACE_MARK, MARK_LENGTH) == 0;
        out[written++] = is_mark ? ' ' : token.bytes[at];
        at += is_mark ? MARK_LENGTH : 1;
    }
    return written;
}

static int hex_digit(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

int ifp_unspell_byte(ifp_string token)
{
    if (token.length != 6 || memcmp(token.bytes, "<0x", 3) != 0 || token.bytes[5] != '>')
        return -1;
    int high = hex_digit(token.bytes[3]);
    int low = hex_digit(token.bytes[4]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

size_t ifp_character_length(const char *bytes, size_t available)
{
    uint32_t code_point = 0;
    size_t length = bytes[0] & 0x80 ? ifp_utf8_decode(bytes, available, &code_point) : 1;
    return length > 0 ? length : 1;
}
