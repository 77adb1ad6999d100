/* Opening what the model commands are given. */
#ifndef WORKFLOWS_MODELS_SOURCE_H
#define WORKFLOWS_MODELS_SOURCE_H

#include <inferprof/model_files.h>

/** Fetches a model from the hub, but converts no local folder. Close *out as any model. */
ifp_status ifp_open_requested_model(const ifp_model_request *request, ifp_model **out,
                                    ifp_error *err);

#endif
