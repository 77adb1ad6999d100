#include <inferprof/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ifp_error_set(ifp_error *err, ifp_status status, int errnum, const char *format, ...)
{
    if (!err)
        return;
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (errnum != 0 && length >= 0 && (size_t)length < sizeof message)
        snprintf(message + length, sizeof message - (size_t)length, ": %s", strerror(errnum));
    err->status = status;
    memcpy(err->message, message, sizeof message);
}

int ifp_exit_code(ifp_status status)
{
    switch (status) {
    case IFP_OK:
        return 0;
    case IFP_ERR_USAGE:
    case IFP_ERR_NOT_FOUND:
    case IFP_ERR_FORMAT:
    case IFP_ERR_UNSUPPORTED:
    case IFP_ERR_LIMIT:
    case IFP_ERR_MEMORY:
        return 2;
    case IFP_ERR_NO_PROGRAM:
        return 127;
    case IFP_ERR_CANNOT_RUN:
        return 126;
    default:
        return 1;
    }
}
