/*
 * RoPE's cosines and sines. Each token of a pass has a row of them, in which every distinct rope
 * has a table as long as a head, and then a panel's worth again so that no panel wraps.
 */
#ifndef RUNTIME_ROTATION_H
#define RUNTIME_ROTATION_H

#include <inferprof/memory.h>
#include <inferprof/model.h>

typedef struct {
    const ifp_rope *source; /* valid only while loading */
    ifp_rope rope;
    size_t head_size;
    size_t offset;                   /* of its table in a row */
    float *divisors, *long_divisors; /* [rope.size / 2]; the second past the original context */
} ifp_rotation;

typedef struct {
    ifp_rotation *each; /* with room for one for each layer */
    size_t count;
    size_t row_floats;
} ifp_rotations;

/** Finds the rotation, or adds it. */
const ifp_rotation *ifp_rotations_add(ifp_rotations *all, const ifp_rope *rope, size_t head_size);
ifp_status ifp_rotations_load(ifp_rotations *all, const ifp_model *model, ifp_arena *memory,
                              ifp_error *err);

/** Fills one token's rows. The sine is negative for the first of each pair. */
void ifp_rotations_fill(const ifp_rotations *all, size_t position, size_t context, float *cosines,
                        float *sines);

#endif
