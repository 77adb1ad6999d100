/* What a fuzz target defines. It runs under libFuzzer, or under the seeded fuzz_driver.c. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <inferprof/text.h>

/** Must return 0, and abort() when the code under test breaks its contract. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** Appends the index-th valid input to *seed; false when there are no more. */
bool fuzz_seed(size_t index, ifp_text *seed);

#endif
