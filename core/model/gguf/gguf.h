/* GGUF files: a header of metadata and tensor records, then each tensor's aligned data. */
#ifndef MODEL_GGUF_H
#define MODEL_GGUF_H

#include "internal.h"

#define IFP_GGUF_MAGIC "GGUF"
#define IFP_GGUF_ALIGNMENT 32 /* unless the key says otherwise */
#define IFP_GGUF_ALIGNMENT_KEY "general.alignment"

/** Fills a new model from the file that its source names. */
ifp_status ifp_gguf_load(ifp_model *model, ifp_load_scope scope, ifp_error *err);

#endif
