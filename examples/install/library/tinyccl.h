/* A collective library with one collective, for the example of `inferprof coll install`. */
#ifndef TINYCCL_H
#define TINYCCL_H

/** Sums `count` floats over all MPI ranks. `input` may be `output`; `scratch` holds as many. */
void tinyccl_all_reduce(const float *input, float *output, float *scratch, int count);

#endif
