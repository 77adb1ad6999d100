/* The models that a user names: finding, describing and writing them. */
#ifndef INFERPROF_MODEL_FILES_H
#define INFERPROF_MODEL_FILES_H

#include <inferprof/launch.h>
#include <inferprof/model.h>

/* Between the models in the engine's first argument; a path may well hold a comma. */
#define IFP_MODEL_SEPARATOR "\x1f"

typedef struct {
    const char *name; /* as for ifp_model_resolve() */
    bool is_list;     /* `name` is several, between commas */
    const char *type; /* to convert to; NULL for the default */
    const ifp_progress *progress;
    ifp_notify notify;
} ifp_model_request;

/**
 * Fetches and converts each model, and appends its path to *paths, which the caller releases
 * whatever the outcome.
 */
ifp_status ifp_find_models(const ifp_model_request *request, ifp_text *paths, ifp_error *err);

/** As ifp_model_resolve(), for [hf:]OWNER/NAME[/FILE]. */
ifp_status ifp_fetch_model(const ifp_model_request *request, char **path, ifp_error *err);

/** Writes any model as the GGUF file `path`, in the request's type. */
ifp_status ifp_convert_model(const ifp_model_request *request, const char *path, ifp_error *err);

/** The same for the name [synth:]SHAPE[@LAYERS][:TYPE]. */
ifp_status ifp_synthesize_model(const ifp_model_request *request, const char *path, ifp_error *err);

/** Checks the model, and writes its shape, its cost and whether our engine runs it. */
ifp_status ifp_write_model_facts(const ifp_model_request *request, bool as_json, bool with_tensors,
                                 FILE *out, ifp_error *err);

#endif
