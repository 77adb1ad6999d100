#include "rotation.h"

#include <inferprof/panel.h>
#include <math.h>

const ifp_rotation *ifp_rotations_add(ifp_rotations *all, const ifp_rope *rope, size_t head_size)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->each[i].source == rope && all->each[i].head_size == head_size)
            return &all->each[i];
    }
    all->each[all->count] = (ifp_rotation){
        .source = rope, .rope = *rope, .head_size = head_size, .offset = all->row_floats};
    all->row_floats += head_size + IFP_PANEL_ROWS;
    return &all->each[all->count++];
}

ifp_status ifp_rotations_load(ifp_rotations *all, const ifp_model *model, ifp_arena *memory,
                              ifp_error *err)
{
    for (ifp_rotation *one = all->each; one < all->each + all->count; one++) {
        size_t pairs = one->rope.size / 2, original = one->rope.original_context;
        one->divisors = ifp_arena_alloc(memory, 2 * pairs, sizeof *one->divisors);
        if (!one->divisors)
            return ifp_fail_memory(err);
        one->long_divisors = one->divisors + pairs;
        IFP_TRY(ifp_rope_divisors(model, one->source, original, one->divisors, err));
        IFP_TRY(ifp_rope_divisors(model, one->source, original + 1, one->long_divisors, err));
    }
    return IFP_OK;
}

/* Angles come from repeated multiplication in single precision, as llama.cpp's do. */
static void fill_table(const ifp_rotation *rotation, const float *divisors, size_t position,
                       float *cosines, float *sines)
{
    const ifp_rope *rope = &rotation->rope;
    float ratio = rope->size > 0 ? powf(rope->base, -2.0F / (float)rope->size) : 0;
    float theta = (float)position;
    for (size_t i = 0; i < rotation->head_size; i += 2) {
        float angle = i < rope->size ? theta / divisors[i / 2] : 0;
        float gain = i < rope->size ? rope->gain : 1;
        cosines[i] = cosines[i + 1] = cosf(angle) * gain;
        sines[i + 1] = sinf(angle) * gain;
        sines[i] = -sines[i + 1];
        theta *= ratio;
    }
    for (size_t i = 0; i < IFP_PANEL_ROWS; i++) {
        cosines[rotation->head_size + i] = cosines[i];
        sines[rotation->head_size + i] = sines[i];
    }
}

void ifp_rotations_fill(const ifp_rotations *all, size_t position, size_t context, float *cosines,
                        float *sines)
{
    for (const ifp_rotation *one = all->each; one < all->each + all->count; one++)
        fill_table(one, context > one->rope.original_context ? one->long_divisors : one->divisors,
                   position, cosines + one->offset, sines + one->offset);
}
