/* Whatever a list holds, each value gets into the command whole, and none after --api-key is kept.
 */
#include "fuzz.h"
#include "tune/vary.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const command[] = {"true", "--api-key", "k{ub}", "${ub}", NULL};
    ifp_arena memory = {0};
    ifp_varied_lists lists = {0};
    const char *text = ifp_arena_strndup(&memory, size ? (const char *)data : "", size);
    bool parsed = text && ifp_vary_parse(text, command, &memory, &lists, NULL) == IFP_OK;
    if (parsed != (lists.count == 1) || (parsed && lists.items[0].count < 2))
        abort();
    for (int i = 0; parsed && i < lists.items[0].count; i++) {
        const char *const *value = &lists.items[0].values[i];
        const char *const *words = ifp_vary_command(&lists, value, command, &memory);
        if (strcmp(words[2] + 1, *value) != 0 || strcmp(words[3], command[3]) != 0 ||
            (**value && ifp_vary_is_kept(&lists, value, 0, command)))
            abort();
    }
    ifp_arena_release(&memory);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {"ub=32,128, 512", "ub=,--no-mmap,3\\,1,{ub},'a b' ,\\"};
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
