#include <inferprof/sized.h>

#include <inferprof/checked.h>
#include <string.h>

/* Anything larger is a `size` that was never set. */
#define MOST_BYTES 4096

ifp_status ifp_sized_read(const void *given, const char *type, void *out, size_t out_bytes,
                          ifp_error *err)
{
    size_t given_bytes = given ? *(const size_t *)given : 0;
    if (given_bytes < sizeof given_bytes || given_bytes > MOST_BYTES)
        return ifp_fail(err, IFP_ERR_USAGE, "the options' size is %zu; set it to sizeof(%s)",
                        given_bytes, type);
    for (size_t i = out_bytes; i < given_bytes; i++)
        if (((const char *)given)[i] != 0)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                            "%s sets a field that inferprof " IFP_VERSION " does not have", type);
    memset(out, 0, out_bytes);
    memcpy(out, given, ifp_min_size(given_bytes, out_bytes));
    memcpy(out, &out_bytes, sizeof out_bytes);
    return IFP_OK;
}
