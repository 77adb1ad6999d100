#include "name.h"

#include <inferprof/model.h>
#include <string.h>

ifp_status ifp_hub_parse_name(const char *spec, ifp_path *repository, const char **file,
                              ifp_error *err)
{
    const char *name = ifp_has_prefix(spec, IFP_HUB_PREFIX) ? spec + strlen(IFP_HUB_PREFIX) : spec;
    const char *slash = strchr(name, '/');
    const char *end = slash ? strchrnul(slash + 1, '/') : NULL;
    if (!end || !ifp_is_plain_path(name) || (*end && !ifp_has_suffix(end, ".gguf")))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "write hf:OWNER/NAME or hf:OWNER/NAME/FILE.gguf, with parts of letters, "
                        "digits and ._+- that do not start with a dot");
    IFP_TRY(ifp_path_format(repository, err, "%.*s", (int)(end - name), name));
    *file = *end ? end + 1 : NULL;
    return IFP_OK;
}
