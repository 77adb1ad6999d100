/* The input is what gnuplot printed, for a plot whose labels are markup. */
#include "fuzz.h"
#include "plots/svg.h"

#include <stdlib.h>
#include <string.h>

#define MARKUP "</script>"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_text text = {0};
    ifp_text_append(&text, data, size);
    const char *output = ifp_text_string(&text), *labels[] = {MARKUP, "@0@"};
    bool brings_markup = strstr(output, "</sc");
    ifp_page page = {0};
    ifp_script script = {.page = &page, .labels = labels, .label_count = IFP_COUNT(labels)};
    for (const char *svg; (svg = ifp_next_svg(&script, &output));)
        if (strncmp(svg, "<svg", 4) != 0 || (!brings_markup && strstr(svg, MARKUP)))
            abort();
    ifp_arena_release(&page.memory);
    ifp_text_release(&text);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    for (size_t i = 0; i <= index; i++)
        ifp_text_puts(seed, "<svg><title>t</title><g id='a' stroke='rgb(  1,   2,   3)'>"
                            "<use href='#a' fill='rgb(1, 1, 2)'/><text>@0@ @1@</text></g></svg>\n");
    return index < 2;
}
