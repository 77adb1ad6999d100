/* Whatever the compiler makes of 16-byte vectors. Bytes are widened before they are multiplied. */
#include <stdint.h>

typedef int16_t bytes __attribute__((vector_size(16)));
typedef int16_t sums __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

#if defined(__x86_64__)
#define REGISTER "+x"
#elif defined(__aarch64__)
#define REGISTER "+w"
#else
#define REGISTER "+m"
#endif
#define CHAINS 12
#define BYTE_PRODUCTS 8

static inline sums dot(sums sum, bytes a, bytes b)
{
    return sum + a * b;
}

static inline floats fused(floats sum, floats a, floats b)
{
    return sum + a * b;
}

#include "bodies.h"

const ceiling_loops ifp_loops_plain = LOOPS("plain C", "plain C");
