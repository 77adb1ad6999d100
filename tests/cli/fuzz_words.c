/* What users type: lists of numbers, and prompts with escapes and line ends. */
#include "fuzz.h"
#include "lists.h"

#include <inferprof/encoding.h>
#include <inferprof/prompt.h>
#include <stdlib.h>

static void check_list(const char *text)
{
    ifp_int_list list = {0};
    bool parsed = cli_parse_list(text, 0, 100000, &list);
    if (list.count > IFP_MAX_LIST || (parsed && list.count == 0))
        abort();
    for (size_t i = 0; i < list.count; i++) {
        if (list.values[i] < 0 || list.values[i] > 100000)
            abort();
    }
    if (parsed && !cli_list_within(text, text))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_text text = {0};
    ifp_text_append(&text, data, size);
    check_list(ifp_text_string(&text));
    ifp_text_check(&text, "input", NULL);
    ifp_prompt_tidy_lines(&text);
    ifp_prompt_unescape(&text);
    if (text.length > size || ifp_text_string(&text)[text.length] != '\0')
        abort();
    ifp_text_release(&text);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {"1,2,8-32+8,64-512*2,3-9", "a\\n\\x41\\q \xc3\xa9\r\nb\\"};
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
