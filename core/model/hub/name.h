/* hf:OWNER/NAME[/FILE.gguf], as users write it. */
#ifndef MODEL_NAME_H
#define MODEL_NAME_H

#include "path.h"

/** The prefix is optional. *file points into `spec`, or is NULL for the whole model. */
ifp_status ifp_hub_parse_name(const char *spec, ifp_path *repository, const char **file,
                              ifp_error *err);

#endif
