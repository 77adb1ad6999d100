/* Tensor types and their layout in a GGUF file. */
#ifndef INFERPROF_TENSOR_H
#define INFERPROF_TENSOR_H

#include <inferprof/status.h>
#include <stddef.h>
#include <stdint.h>

/** The values are GGUF's. */
typedef enum {
    IFP_TYPE_F32 = 0,
    IFP_TYPE_F16 = 1,
    IFP_TYPE_Q4_0 = 2,
    IFP_TYPE_Q4_1 = 3,
    IFP_TYPE_Q5_0 = 6,
    IFP_TYPE_Q5_1 = 7,
    IFP_TYPE_Q8_0 = 8,
    IFP_TYPE_Q2_K = 10,
    IFP_TYPE_Q3_K = 11,
    IFP_TYPE_Q4_K = 12,
    IFP_TYPE_Q5_K = 13,
    IFP_TYPE_Q6_K = 14,
    IFP_TYPE_IQ4_NL = 20,
    IFP_TYPE_IQ4_XS = 23,
    IFP_TYPE_BF16 = 30,
    IFP_TYPE_MXFP4 = 39,
} ifp_tensor_type;

typedef struct {
    uint16_t scale; /* IEEE half */
    int8_t values[32];
} ifp_block_q8_0;

/** One function table per weight format. Counts are multiples of `block_weights`. */
typedef struct {
    ifp_tensor_type type;
    const char *name; /* "Q8_0" */
    size_t block_weights;
    size_t block_bytes;
    void (*to_float)(const void *blocks, float *values, size_t count);
    void (*from_float)(const float *values, void *blocks, size_t count);
    float largest;        /* the greatest magnitude that it is given */
    uint32_t file_type;   /* GGUF's general.file_type for a model of this type */
    const char *mix_name; /* of such a model, whose most telling matrices get more bits */
} ifp_type_info;

/** NULL for a type that we cannot compute with. */
const ifp_type_info *ifp_type_lookup(uint32_t type);

/** The type that a user names, in either case: "q8_0", "q4_k_m". The error lists the choices. */
ifp_status ifp_type_parse(const char *name, const ifp_type_info **out, ifp_error *err);

/** A matrix of `rows` outputs by `columns` inputs. A vector has one row, and may be of any type. */
typedef struct {
    const char *name; /* as in GGUF: "blk.0.attn_q.weight" */
    const ifp_type_info *type;
    size_t rows;
    size_t columns;
    size_t row_bytes;
    uint64_t origin; /* the model's own handle on the data */
} ifp_tensor;

#endif
