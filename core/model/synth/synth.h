/* Models with a real model's shape and seeded random weights, made as they are read. */
#ifndef MODEL_SYNTH_H
#define MODEL_SYNTH_H

#include "internal.h"

/** The vocabulary starts with three control tokens and the 256 bytes. */
#define IFP_SYNTH_RESERVED_TOKENS (3 + 256)

/** `name` is SHAPE[@LAYERS][:TYPE], by default in Q8_0. The shape's name may be in `arena`. */
ifp_status ifp_synth_parse(const char *name, ifp_arena *arena, ifp_shape *shape,
                           const ifp_type_info **type, ifp_error *err);

/** Fills a new model. */
ifp_status ifp_synth_load(ifp_model *model, const ifp_shape *shape, const ifp_type_info *type,
                          ifp_error *err);

ifp_status ifp_synth_store_vocab(size_t token_count, ifp_metadata *metadata, ifp_error *err);

#endif
