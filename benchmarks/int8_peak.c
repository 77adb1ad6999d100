/*
 * int8_peak THREADS: the rate of the CPU's fastest 8-bit multiply-add, on registers alone. On AVX2
 * that is a product into 16-bit sums, which only weights of 6 bits or fewer can use.
 */
#include <inferprof/clock.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 40000000
#define SIX(step) step(0) step(1) step(2) step(3) step(4) step(5)

/* Each runs twelve independent chains a round, and returns the operations in one instruction. */
#if defined(__x86_64__)
#define VNNI(n)                                                                                    \
    "vpdpbusd %%zmm8, %%zmm9, %%zmm" #n "\n"                                                       \
    "vpdpbusd %%zmm8, %%zmm9, %%zmm1" #n "\n"
#define AVX2(n)                                                                                    \
    "vpmaddubsw %%ymm8, %%ymm9, %%ymm6\n vpaddw %%ymm6, %%ymm" #n ", %%ymm" #n "\n"                \
    "vpmaddubsw %%ymm8, %%ymm9, %%ymm7\n vpaddw %%ymm7, %%ymm1" #n ", %%ymm1" #n "\n"
#define USED                                                                                       \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm10", "xmm11", "xmm12",     \
        "xmm13", "xmm14", "xmm15"

static int multiply(void)
{
    if (__builtin_cpu_supports("avx512vnni")) {
        for (int round = 0; round < ROUNDS; round++)
            __asm__ volatile(SIX(VNNI)::: USED);
        return 128;
    }
    if (!__builtin_cpu_supports("avx2"))
        return 0;
    for (int round = 0; round < ROUNDS; round++)
        __asm__ volatile(SIX(AVX2)::: USED);
    return 64;
}
#elif defined(__aarch64__)
#define SDOT(n) "sdot v" #n ".4s, v30.16b, v31.16b\n sdot v2" #n ".4s, v30.16b, v31.16b\n"

static int multiply(void)
{
    for (int round = 0; round < ROUNDS; round++)
        __asm__ volatile(".arch armv8.2-a+dotprod\n" SIX(SDOT)::
                             : "v0", "v1", "v2", "v3", "v4", "v5", "v20", "v21", "v22", "v23",
                               "v24", "v25");
    return 32;
}
#else
static int multiply(void)
{
    return 0;
}
#endif

int main(int argc, char **argv)
{
    int threads = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (threads < 1) {
        fputs("usage: int8_peak THREADS\n", stderr);
        return 2;
    }
    double operations = 0;
    uint64_t start_ns = ifp_now_ns();
#pragma omp parallel num_threads(threads) reduction(+ : operations)
    for (int repeat = 0; repeat < 8; repeat++)
        operations += 12.0 * ROUNDS * multiply();
    if (operations == 0) {
        fputs("int8_peak: this CPU has no vector instruction for it\n", stderr);
        return 1;
    }
    printf("%.1f GOP/s\n", operations / (double)(ifp_now_ns() - start_ns));
    return 0;
}
