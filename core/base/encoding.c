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
    if (starts_with(content, "\xef\xbb\xbf", 3)) {
        content->length -= 3;
        memmove(content->data, content->data + 3, content->length + 1);
    }
    return IFP_OK;
}

ifp_status ifp_file_read_text(const char *path, size_t limit_bytes, ifp_text *text, ifp_error *err)
{
    IFP_TRY(ifp_file_read(path, limit_bytes, text, err));
    return ifp_text_decode(text, path, err);
}
