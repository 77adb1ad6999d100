#include "page.h"

#include <string.h>

void *ifp_page_alloc(ifp_page *page, size_t count, size_t item_bytes)
{
    void *items = ifp_arena_alloc(&page->memory, count, item_bytes);
    page->out.failed |= !items;
    return items;
}

const char *ifp_page_printf(ifp_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = ifp_arena_vprintf(&page->memory, format, arguments);
    va_end(arguments);
    page->out.failed |= !string;
    return string ? string : "";
}

const char *ifp_page_keep(ifp_page *page, ifp_text *text)
{
    const char *string = ifp_page_printf(page, "%s", ifp_text_string(text));
    page->out.failed |= text->failed;
    ifp_text_release(text);
    return string;
}

bool ifp_is_findings(const ifp_table *table)
{
    return strcmp(table->key, "findings") == 0;
}

bool ifp_section_has_content(const ifp_section *section)
{
    for (size_t i = 0; i < section->table_count; i++) {
        if (!ifp_is_findings(section->tables[i]))
            return true;
    }
    return section->chart_count > 0;
}
