#include <inferprof/encoding.h>

#include <errno.h>
#include <iconv.h>
#include <inferprof/file.h>
#include <string.h>

static ifp_status convert(ifp_text *content, const char *encoding, const char *source,
                          ifp_error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "%s: is %s, which this system cannot convert; save it as UTF-8", source,
                        encoding);
    ifp_text converted = {0};
    char *next = content->data;
    size_t left = content->length;
    int cause = E2BIG;
    while (cause == E2BIG) {
        char buffer[16384], *end = buffer;
        size_t room = sizeof buffer;
        cause = iconv(converter, &next, &left, &end, &room) == (size_t)-1 ? errno : 0;
        ifp_text_append(&converted, buffer, sizeof buffer - room);
    }
    iconv_close(converter);
    ifp_status status = converted.failed ? ifp_fail_memory(err) : IFP_OK;
    if (cause == EILSEQ)
        status = ifp_fail(err, IFP_ERR_FORMAT, "%s: starts as %s, but is not from byte %zu on",
                          source, encoding, content->length - left);
    ifp_text_release(status == IFP_OK ? content : &converted);
    if (status == IFP_OK)
        *content = converted;
    return status;
}

static bool starts_with(const ifp_text *content, const char *mark, size_t length)
{
    return content->length >= length && memcmp(content->data, mark, length) == 0;
}

ifp_status ifp_text_decode(ifp_text *content, const char *source, ifp_error *err)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *encoding;
    } marks[] = {
        {"\xff\xfe\0\0", 4, "UTF-32LE"},
        {"\0\0\xfe\xff", 4, "UTF-32BE"},
        {"\xff\xfe", 2, "UTF-16LE"},
        {"\xfe\xff", 2, "UTF-16BE"},
    };
    for (size_t i = 0; i < IFP_COUNT(marks); i++) {
        if (starts_with(content, marks[i].bytes, marks[i].length)) {
            IFP_TRY(convert(content, marks[i].encoding, source, err));
            break;
        }
    }
    size_t skipped = 0; /* a tool may put its own mark before the one that it kept */
    while (content->length - skipped >= 3 &&
           memcmp(content->data + skipped, "\xef\xbb\xbf", 3) == 0)
        skipped += 3;
    if (skipped > 0) {
        content->length -= skipped;
        memmove(content->data, content->data + skipped, content->length + 1);
    }
    return IFP_OK;
}

/* Whether the text ends within the character that starts at `at`. */
static bool is_cut_short(const ifp_text *text, size_t at)
{
    char whole[4] = {'\xa0', '\xa0', '\xa0', '\xa0'}; /* a byte that may follow most others */
    if (text->length - at >= sizeof whole)
        return false;
    memcpy(whole, text->data + at, text->length - at);
    return ifp_utf8_decode(whole, sizeof whole, &(uint32_t){0}) > 0;
}

ifp_status ifp_text_check(const ifp_text *text, const char *source, ifp_error *err)
{
    if (starts_with(text, "\x1f\x8b", 2))
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: is compressed with gzip; unpack it first",
                        source);
    size_t line = 1;
    for (size_t at = 0, length; at < text->length; at += length) {
        uint32_t character;
        length = ifp_utf8_decode(text->data + at, text->length - at, &character);
        if (length == 0 && is_cut_short(text, at))
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "%s: line %zu ends within a character: it is truncated, or not UTF-8",
                            source, line);
        if (length == 0)
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "%s: line %zu is not UTF-8 text (byte 0x%02x); convert it with iconv",
                            source, line, (unsigned char)text->data[at]);
        if (character == 0)
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "%s: line %zu has a NUL byte: the text is binary, or UTF-16 without a "
                            "byte-order mark; save it as UTF-8",
                            source, line);
        line += character == '\n';
    }
    return IFP_OK;
}

ifp_status ifp_file_read_text(const char *path, size_t limit_bytes, ifp_text *text, ifp_error *err)
{
    IFP_TRY(ifp_file_read(path, limit_bytes, text, err));
    IFP_TRY(ifp_text_decode(text, path, err));
    return ifp_text_check(text, path, err);
}
