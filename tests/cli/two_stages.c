/* For test_windows.py: decodes asleep in one kernel for a while, and then busy in another. */
#include <inferprof/region.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void rest(void)
{
    usleep(30000);
}

static void spin(void)
{
    for (double end_s = now_s() + 0.005; now_s() < end_s;)
        continue;
}

static void decode(const char *kernel, void (*work)(void), double seconds)
{
    for (double end_s = now_s() + seconds; now_s() < end_s;) {
        ifp_region_begin(IFP_REGION_PHASE, "decode", IFP_REGION_NO_LAYER);
        ifp_region_begin(IFP_REGION_KERNEL, kernel, 0);
        work();
        ifp_region_end(kernel, NULL);
        ifp_region_end("decode", &(ifp_region_work){.tokens = 1});
    }
    printf("%s is over\n", kernel);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    decode("rest", rest, strtod(words[1], NULL));
    decode("spin", spin, strtod(words[2], NULL));
    return 0;
}
