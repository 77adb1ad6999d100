/* A model in several GGUF files, NAME-00001-of-0000N.gguf and on. The first has the metadata. */
#ifndef MODEL_GGUF_SPLIT_H
#define MODEL_GGUF_SPLIT_H

#include "metadata.h"
#include "path.h"

#define IFP_MAX_PARTS 512

typedef struct {
    unsigned index; /* from 0 */
    unsigned count;
} ifp_split;

/** Which part a file's name says it is; part 0 of 1 if it says nothing. */
ifp_split ifp_split_of_name(const char *name);

/** The name or path of part `split.index`, from that of any other part. */
ifp_status ifp_split_path(const char *name, ifp_split split, ifp_path *out, ifp_error *err);

/** What the file that a user named says of itself. A later part is refused. */
ifp_status ifp_split_of_first(const ifp_metadata *metadata, ifp_split *out, ifp_error *err);

/** Checks that a file is the part that its name says. */
ifp_status ifp_split_check(const ifp_metadata *metadata, ifp_split expected, ifp_error *err);

/** Checks that the parts held as many tensors as the first one says, if it does. */
ifp_status ifp_split_check_total(const ifp_metadata *first, size_t tensors, ifp_error *err);

#endif
