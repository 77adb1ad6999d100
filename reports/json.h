/* What the formats that are JSON share. */
#ifndef REPORTS_JSON_H
#define REPORTS_JSON_H

#include "page.h"

#include <jansson.h>

/** Bytes that are not UTF-8 become U+FFFD. NULL if memory runs out. */
json_t *ifp_string_json(const char *raw);
json_t *ifp_cell_json(ifp_page *page, const ifp_cell *cell);
/** Appends `value` with Jansson's `layout` flags, and releases it. NULL fails the page. */
void ifp_print_json(ifp_page *page, json_t *value, size_t layout);

#endif
