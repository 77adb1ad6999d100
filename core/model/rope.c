#include "architecture.h"

#include <math.h>
#include <string.h>

static void copy_values(const ifp_tensor *tensor, const ifp_place *place, size_t row, void *out)
{
    memcpy(out, place->values + row * tensor->columns, tensor->row_bytes);
}

ifp_status ifp_model_add_rope_divisors(ifp_model *model, ifp_rope_ramp ramp, ifp_error *err)
{
    const ifp_model_config *config = &model->info.config;
    size_t pairs = config->rope_size / 2;
    float *divisors = ifp_arena_alloc(&model->arena, pairs, sizeof *divisors);
    if (!divisors)
        return ifp_fail_memory(err);
    for (size_t pair = 0; pair < pairs; pair++) {
        double radians_per_token = pow(config->rope_base, -(double)pair / (double)pairs);
        double turns = ramp.original_context * radians_per_token / (2 * M_PI);
        double kept = (turns - ramp.low_turns) / (ramp.high_turns - ramp.low_turns);
        kept = fmin(fmax(kept, 0), 1);
        divisors[pair] = (float)(1 / (kept + (1 - kept) / ramp.factor));
    }
    ifp_tensor tensor = {IFP_ROPE_DIVISORS_NAME, ifp_type_lookup(IFP_TYPE_F32), .rows = 1,
                         .columns = pairs};
    return ifp_model_add_tensor(model, tensor,
                                (ifp_place){.generate = copy_values, .values = divisors}, err);
}

ifp_status ifp_rope_divisors(const ifp_model *model, const ifp_rope *rope, size_t context,
                             float *divisors, ifp_error *err)
{
    bool is_long = rope->long_divisors && context > rope->original_context;
    const ifp_tensor *stored = is_long ? rope->long_divisors : rope->divisors;
    if (stored) {
        float row[IFP_MAX_HEAD_SIZE / 2]; /* no type is wider */
        IFP_TRY(ifp_model_read_rows(model, stored, 0, 1, row, err));
        stored->type->to_float(row, divisors, stored->columns);
    }
    for (size_t pair = 0; pair < rope->size / 2; pair++) {
        double scale = rope->scale;
        if (rope->yarn) {
            double ramp = fmax(rope->ramp_end - rope->ramp_start, 0.001);
            double slowed = fmin(fmax(((double)pair - rope->ramp_start) / ramp, 0), 1);
            scale = 1 / (1 - slowed + slowed / scale);
        }
        divisors[pair] = (float)(scale * (stored ? divisors[pair] : 1));
    }
    return IFP_OK;
}
