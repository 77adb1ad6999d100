#include "synth.h"

#include "architecture.h"

#include <inferprof/checked.h>
#include <inferprof/half.h>
#include <inferprof/random.h>
#include <math.h>
#include <string.h>

#define BLOCK 32
#define CHUNK_BLOCKS 8
#define ODD_BYTE_DEVIATION 73.9F /* of the odd numbers from -127 to 127 */
#define LOGIT_DEVIATION 2.0F
#define QUIET_GAIN 0.125F

static uint64_t row_seed(const ifp_tensor *tensor, size_t row)
{
    return ifp_mix64(tensor->origin << 32 | row);
}

/* Odd bytes have a mean of zero and never reach -128, which no quantiser produces either. */
static void generate_blocks(uint64_t *random, float deviation, ifp_block_q8_0 *blocks, size_t count)
{
    float step = deviation / ODD_BYTE_DEVIATION;
    uint64_t state = *random;
    for (size_t i = 0; i < count; i++) {
        blocks[i].scale = ifp_float_to_half(step * (1 + ifp_random_signed(&state) / 4));
        for (size_t at = 0; at < BLOCK; at += sizeof(uint64_t)) {
            uint64_t bytes = ifp_random_next(&state) | 0x0101010101010101U;
            memcpy(blocks[i].values + at, &bytes, sizeof bytes);
        }
    }
    *random = state;
}

/* With every other bit random, a block's weights have this deviation at a scale of 1, and this
 * second half gives them a mean of zero. */
static const struct {
    float deviation;
    float minimum;
    size_t scale_offset;
} packed[] = {
    [IFP_TYPE_Q4_0] = {4.64F, 0, 0},  [IFP_TYPE_Q4_1] = {4.61F, -7.5F, 0},
    [IFP_TYPE_Q5_0] = {9.25F, 0, 0},  [IFP_TYPE_Q5_1] = {9.23F, -15.5F, 0},
    [IFP_TYPE_Q4_K] = {258, 7.5F, 0}, [IFP_TYPE_Q5_K] = {527, 15.5F, 0},
    [IFP_TYPE_Q6_K] = {1366, 0, 208},
};

/* Far quicker than quantising. The scale's sign is random, to cancel the levels' lopsidedness. */
static void generate_packed(uint64_t *random, float deviation, const ifp_type_info *type, char *row,
                            size_t columns)
{
    size_t bytes = ifp_type_row_bytes(type, columns);
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t bits = ifp_random_next(random);
        memcpy(row + ifp_min_size(at, bytes - sizeof bits), &bits, sizeof bits);
    }
    float minimum = packed[type->type].minimum;
    for (size_t at = packed[type->type].scale_offset; at < bytes; at += type->block_bytes) {
        float draw = ifp_random_signed(random);
        float scale =
            deviation / packed[type->type].deviation * copysignf(0.75F + fabsf(draw) / 2, draw);
        uint16_t halves[] = {ifp_float_to_half(scale), ifp_float_to_half(scale * minimum)};
        memcpy(row + at, halves, minimum != 0 ? sizeof halves : sizeof *halves);
    }
}

static void generate_matrix_row(const ifp_tensor *tensor, const ifp_place *place, size_t row,
                                void *out)
{
    const ifp_type_info *q8_0 = ifp_type_lookup(IFP_TYPE_Q8_0);
    uint64_t random = row_seed(tensor, row);
    float deviation = place->deviation * (row < place->quiet_rows ? QUIET_GAIN : 1);
    if (tensor->type == q8_0) {
        generate_blocks(&random, deviation, out, tensor->columns / BLOCK);
        return;
    }
    if (tensor->type->block_weights > 1) {
        generate_packed(&random, deviation, tensor->type, out, tensor->columns);
        return;
    }
    ifp_block_q8_0 blocks[CHUNK_BLOCKS];
    float values[CHUNK_BLOCKS * BLOCK];
    for (size_t done = 0; done < tensor->columns; done += IFP_COUNT(values)) {
        size_t count = ifp_min_size(IFP_COUNT(values), tensor->columns - done);
        generate_blocks(&random, deviation, blocks, ifp_div_up(count, BLOCK));
        q8_0->to_float(blocks, values, ifp_round_up(count, BLOCK));
        tensor->type->from_float(values, (char *)out + ifp_type_row_bytes(tensor->type, done),
                                 count);
    }
}

static void generate_norm(const ifp_tensor *tensor, const ifp_place *place, size_t row, void *out)
{
    uint64_t random = row_seed(tensor, row);
    float *gains = out;
    for (size_t i = 0; i < tensor->columns; i++)
        gains[i] = 1 + place->deviation * sqrtf(3) * ifp_random_signed(&random);
}

/*
 * A product with a layer's matrix keeps its input's size. Attention adds less to the residual than
 * that, or its averaging would make all positions alike in a deep model. Control and byte tokens
 * get small logits, so that sampling neither stops early nor prints broken characters.
 */
static ifp_place random_place(const ifp_role *role, const ifp_tensor *tensor)
{
    if (role->feature == IFP_FEATURE_QKV_BIAS)
        return (ifp_place){.generate = generate_matrix_row, .deviation = 0.5F};
    if (role->rows == IFP_EXTENT_ONE)
        return (ifp_place){.generate = generate_norm, .deviation = 0.1F};
    ifp_place place = {.generate = generate_matrix_row,
                       .deviation = 1 / sqrtf((float)tensor->columns)};
    if (role->columns == IFP_EXTENT_HEADS)
        place.deviation /= 4;
    if (role->rows == IFP_EXTENT_VOCAB) {
        place.deviation *= LOGIT_DEVIATION;
        place.quiet_rows = tensor->rows > IFP_SYNTH_RESERVED_TOKENS ? IFP_SYNTH_RESERVED_TOKENS : 0;
    }
    return place;
}

static ifp_status add_random(ifp_model *model, const ifp_role *role, int layer,
                             const ifp_shape *shape, const ifp_type_info *type, ifp_error *err)
{
    char name[IFP_TENSOR_NAME_BYTES];
    ifp_tensor tensor = ifp_role_tensor(role, layer, IFP_NAMES_GGUF, &model->info.config, name);
    tensor.type = ifp_type_for_tensor(type, &tensor, shape->config.layers, shape->tied);
    return ifp_model_add_tensor(model, tensor, random_place(role, &tensor), err);
}

static ifp_status add_tensors(ifp_model *model, const ifp_shape *shape, const ifp_type_info *type,
                              ifp_error *err)
{
    const ifp_architecture *architecture = model->architecture;
    IFP_TRY(add_random(model, &ifp_model_roles[IFP_ROLE_EMBEDDING], -1, shape, type, err));
    for (size_t layer = 0; layer < shape->config.layers; layer++)
        for (size_t i = 0; ifp_layer_role(architecture, i); i++)
            IFP_TRY(
                add_random(model, ifp_layer_role(architecture, i), (int)layer, shape, type, err));
    IFP_TRY(add_random(model, &ifp_model_roles[IFP_ROLE_OUTPUT_NORM], -1, shape, type, err));
    if (!shape->tied)
        IFP_TRY(add_random(model, &ifp_model_roles[IFP_ROLE_OUTPUT], -1, shape, type, err));
    if (!shape->rope_divisors)
        return IFP_OK;
    /* Llama 3.1's figures, with its original context as the same share of the whole. */
    ifp_rope_ramp ramp = {8, 1, 4, (double)shape->config.train_context / 16};
    return ifp_model_add_rope_divisors(model, ramp, err);
}

ifp_status ifp_synth_load(ifp_model *model, const ifp_shape *shape, const ifp_type_info *type,
                          ifp_error *err)
{
    ifp_config_store(shape->architecture ? shape->architecture : "llama", &shape->config,
                     &model->metadata);
    ifp_metadata_set_string(&model->metadata, "general.name", shape->name ? shape->name : "custom");
    ifp_metadata_set_u32(&model->metadata, IFP_FILE_TYPE_KEY, type->file_type);
    ifp_metadata_set_bool(&model->metadata, IFP_SYNTHETIC_KEY, true);
    IFP_TRY(ifp_model_load_config(model, err));
    IFP_TRY(ifp_synth_store_vocab(shape->config.vocab_size, &model->metadata, err));
    IFP_TRY(ifp_model_load_vocab(model, err));
    IFP_TRY(add_tensors(model, shape, type, err));
    return ifp_model_bind_tensors(model, IFP_NAMES_GGUF, err);
}
