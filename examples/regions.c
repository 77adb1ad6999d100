/*
 * A toy engine that marks its own phases and kernels. Run it with:
 *
 *     build/inferprof record -- build/examples/example_regions
 */
#include <inferprof/region.h>
#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 2,
    LAYERS = 4,
    WIDTH = 512,
    TOKENS = 64,
};

static float weights[LAYERS][WIDTH][WIDTH];
static float states[2][WIDTH]; /* a layer reads one and writes the other */
static pthread_barrier_t barrier;

static void multiply(int layer, int first_row, int rows)
{
    ifp_region_begin(IFP_REGION_KERNEL, "matmul", layer);
    for (int row = first_row; row < first_row + rows; row++) {
        float sum = 0;
        for (int column = 0; column < WIDTH; column++)
            sum += weights[layer][row][column] * states[layer % 2][column];
        states[(layer + 1) % 2][row] = sum;
    }
    uint64_t count = (uint64_t)rows * WIDTH;
    ifp_region_end("matmul", &(ifp_region_work){.bytes = count * sizeof(float), .ops = 2 * count});
}

/* Every thread marks its kernels, and one marks the phases. */
static void *decode(void *argument)
{
    int thread = *(const int *)argument;
    for (int token = 0; token < TOKENS; token++) {
        if (thread == 0)
            ifp_region_begin(IFP_REGION_PHASE, "decode", IFP_REGION_NO_LAYER);
        pthread_barrier_wait(&barrier);
        for (int layer = 0; layer < LAYERS; layer++) {
            multiply(layer, thread * (WIDTH / THREADS), WIDTH / THREADS);
            pthread_barrier_wait(&barrier);
        }
        if (thread == 0)
            ifp_region_end("decode", &(ifp_region_work){.tokens = 1});
    }
    return NULL;
}

static void load(void)
{
    ifp_region_begin(IFP_REGION_PHASE, "load", IFP_REGION_NO_LAYER);
    for (int row = 0; row < WIDTH; row++) {
        states[0][row] = (float)row;
        for (int layer = 0; layer < LAYERS; layer++)
            for (int column = 0; column < WIDTH; column++)
                weights[layer][row][column] = 1.0F / WIDTH;
    }
    ifp_region_end("load", NULL);
}

int main(void)
{
    load();
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, decode, &numbers[i]) != 0)
            return 1;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    fprintf(stderr, "the mean is %.1f\n", (double)states[0][0]);
    return 0;
}
