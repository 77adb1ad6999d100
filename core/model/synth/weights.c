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
#define MIXER_GAIN 0.25F
#define ROUTER_SPREAD 13
#define LEAST_UNEQUAL_EXPERTS 16
#define QUIET_GAIN 0.125F

static uint64_t row_seed(const ifp_place *place, size_t row)
{
    return ifp_mix64(place->seed << 32 | row);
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

static void generate_matrix_row(const ifp_tensor *tensor, const ifp_place *place, size_t row,
                                void *out)
{
    const ifp_type_info *q8_0 = ifp_type_lookup(IFP_TYPE_Q8_0);
    uint64_t random = row_seed(place, row);
    float deviation = place->deviation * (row < place->quiet_rows ? QUIET_GAIN : 1);
    if (place->row_spread != 0) /* steps of the golden ratio cover the range evenly */
        deviation *= expf(-place->row_spread * fmodf((float)(place->seed + row) * 0.618034F, 1));
    if (tensor->type == q8_0) {
        generate_blocks(&random, deviation, out, tensor->columns / BLOCK);
        return;
    }
    if (tensor->type->block_weights > 1) {
        ifp_type_make_up(tensor->type, &random, deviation, out, tensor->columns);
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

static void generate_around_mean(const ifp_tensor *tensor, const ifp_place *place, size_t row,
                                 void *out)
{
    uint64_t random = row_seed(place, row);
    float *values = out;
    for (size_t i = 0; i < tensor->columns; i++)
        values[i] = place->mean * (1 + place->deviation * sqrtf(3) * ifp_random_signed(&random));
}

static void generate_with_either_sign(const ifp_tensor *tensor, const ifp_place *place, size_t row,
                                      void *out)
{
    generate_around_mean(tensor, place, row, out);
    uint64_t random = ~row_seed(place, row);
    float *values = out;
    for (size_t i = 0; i < tensor->columns; i++)
        values[i] = copysignf(values[i], ifp_random_signed(&random));
}

/* As in Gemma 4, only the first quarter of the pairs turn. */
static void generate_stopping_divisors(const ifp_tensor *tensor, const ifp_place *place, size_t row,
                                       void *out)
{
    (void)place, (void)row;
    float *divisors = out;
    for (size_t i = 0; i < tensor->columns; i++)
        divisors[i] = i < tensor->columns / 4 ? 1 : 1e30F;
}

/*
 * The tensors that are not plain matrices, by a part of their names; the first match counts. Biases
 * that reach the residual or the router are small, since they are the same for all tokens and would
 * send them to the same experts.
 */
static const struct {
    const char *part;
    ifp_place place;
} special[] = {
    {"attn_output.bias", {generate_matrix_row, .deviation = 0.01F}},
    {"down_exps.bias", {generate_matrix_row, .deviation = 0.01F}},
    {"exp_probs_b.bias", {generate_matrix_row, .deviation = 0.01F}},
    {"gate_inp.bias", {generate_matrix_row, .deviation = 0.1F}},
    {"exps.bias", {generate_matrix_row, .deviation = 0.1F}},
    {".bias", {generate_matrix_row, .deviation = 0.5F}},
    {"attn_sinks", {generate_matrix_row, .deviation = 2}},
    {"ssm_alpha", {0}}, /* a plain matrix, unlike the next */
    {"ssm_a", {generate_around_mean, .mean = -0.3F, .deviation = 0.5F}},
    {"rope_factors_long", {generate_around_mean, .mean = 4, .deviation = 0.3F}},
    {"rope_factors_short", {generate_around_mean, .mean = 1.5F, .deviation = 0.1F}},
    {IFP_ROPE_DIVISORS_NAME, {.generate = generate_stopping_divisors}},
    {"norm", {generate_around_mean, .mean = 1, .deviation = 0.1F}},
    {"scale", {generate_around_mean, .mean = 1, .deviation = 0.1F}},
};

/* A product with a plain matrix keeps its input's size. */
static ifp_status add_random(void *context, ifp_tensor tensor, size_t matrices, ifp_error *err)
{
    ifp_model *model = context;
    ifp_place place = {0};
    for (size_t i = IFP_COUNT(special); i-- > 0;)
        if (strstr(tensor.name, special[i].part))
            place = special[i].place;
    if (!place.generate)
        place = (ifp_place){generate_matrix_row, .deviation = 1 / sqrtf((float)tensor.columns)};
    place.seed = model->info.tensor_count;
    place.matrices = matrices;
    tensor.type = ifp_type_lookup(IFP_TYPE_F32);
    return ifp_model_add_tensor(model, tensor, place, err);
}

static void scale(ifp_model *model, const ifp_tensor *tensor, float factor)
{
    if (!tensor)
        return;
    ifp_place *place = &model->places[tensor->origin];
    *(place->mean != 0 ? &place->mean : &place->deviation) *= factor;
}

/*
 * A trained router has favourites, and so here some of its rows are longer than others. The fewer
 * experts a token takes, the more a small difference tells. The factor makes Granite 3.1's shape
 * spread its tokens as its real weights spread English text. A handful of experts stay equal.
 */
static void balance_router(ifp_model *model, const ifp_experts *experts)
{
    scale(model, experts->router_norm, sqrtf((float)model->info.config.width));
    if (experts->count >= LEAST_UNEQUAL_EXPERTS)
        model->places[experts->router->origin].row_spread =
            ROUTER_SPREAD * (float)experts->used / (float)experts->count;
}

/*
 * A mixer adds less to the residual than the FFN does, or its averaging would make all positions
 * alike in a deep model. Attention's scores have a deviation near 1.
 */
static void balance_layer(ifp_model *model, const ifp_layer *layer)
{
    const ifp_attention *attention = &layer->attention;
    scale(model, attention->out, MIXER_GAIN);
    scale(model, layer->delta_net.out, MIXER_GAIN);
    scale(model, layer->mixer_post_norm, MIXER_GAIN);
    if (attention->query_norm)
        scale(model, attention->query_norm,
              1 / sqrtf((float)attention->head_size) / attention->scale);
    /* A delta net's values have a positive mean, which made-up blocks with a minimum amplify. */
    if (layer->delta_net.norm)
        model->places[layer->delta_net.norm->origin].generate = generate_with_either_sign;
    balance_router(model, &layer->experts);
}

/*
 * Control and byte tokens get small logits, so that sampling neither stops early nor prints broken
 * characters. A large embedding that is also the output matrix would predict its own token for
 * ever.
 */
static void balance_logits(ifp_model *model)
{
    const ifp_model_info *info = &model->info;
    bool tied = info->output == info->embedding;
    const ifp_tensor *const tables[] = {info->embedding, info->output};
    for (size_t i = 0; i < (tied ? 1 : 2); i++) {
        scale(model, tables[i], LOGIT_DEVIATION);
        if (tables[i]->rows > IFP_SYNTH_RESERVED_TOKENS)
            model->places[tables[i]->origin].quiet_rows = IFP_SYNTH_RESERVED_TOKENS;
    }
    scale(model, info->output_norm, 1 / info->logit_scale);
    if (tied && info->embedding_scale != 1)
        model->places[info->output_norm->origin].generate = generate_with_either_sign;
}

static ifp_status add_tensors(ifp_model *model, const ifp_shape *shape, const ifp_type_info *type,
                              ifp_error *err)
{
    IFP_TRY(ifp_model_list_tensors(model, shape->tied, add_random, model, err));
    for (size_t i = 0; i < model->info.tensor_count; i++) {
        ifp_tensor *tensor = &model->tensors[i];
        tensor->type = ifp_recipe_type(type, tensor, &model->recipe);
        tensor->row_bytes = ifp_type_row_bytes(tensor->type, tensor->columns);
    }
    if (!shape->rope_divisors || ifp_model_find_tensor(model, IFP_ROPE_DIVISORS_NAME))
        return IFP_OK;
    /* Llama 3.1's figures, with its original context as the same share of the whole. */
    ifp_rope_ramp ramp = {8, 1, 4, (double)shape->config.train_context / 16};
    return ifp_model_add_rope_divisors(model, ramp, err);
}

ifp_status ifp_synth_load(ifp_model *model, const ifp_shape *shape, const ifp_type_info *type,
                          ifp_error *err)
{
    ifp_shape_store(shape, &model->metadata);
    ifp_metadata_set_string(&model->metadata, "general.name", shape->name ? shape->name : "custom");
    ifp_metadata_set_u32(&model->metadata, IFP_FILE_TYPE_KEY, type->file_type);
    ifp_metadata_set_bool(&model->metadata, IFP_SYNTHETIC_KEY, true);
    IFP_TRY(ifp_model_load_config(model, err));
    IFP_TRY(ifp_synth_store_vocab(shape->config.vocab_size, &model->metadata, err));
    IFP_TRY(ifp_model_load_vocab(model, err));
    IFP_TRY(add_tensors(model, shape, type, err));
    IFP_TRY(ifp_model_bind_tensors(model, NULL, err));
    for (size_t i = 0; i < model->info.config.layers; i++)
        balance_layer(model, &model->info.layer[i]);
    balance_logits(model);
    /* A router tells tokens apart only if their embeddings outweigh what mixers add to them all. */
    const ifp_model_info *info = &model->info;
    if (ifp_model_features(info) & IFP_FEATURE_EXPERTS && info->embedding != info->output)
        model->places[info->embedding->origin].deviation = 1;
    return IFP_OK;
}
