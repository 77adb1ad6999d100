/* Takes the place of download.c in a build without its libraries. */
#include "download.h"

ifp_status ifp_download(const char *resource, const char *path, const ifp_progress *progress,
                        ifp_error *err)
{
    (void)resource;
    (void)path;
    (void)progress;
    return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                    "this build cannot download; rebuild with libcurl and OpenSSL's libcrypto "
                    "installed, or fetch the model another way and give its path");
}
