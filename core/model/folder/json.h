/* Jansson, bounded and made tolerant of what Python and editors write. Every number is a real. */
#ifndef MODEL_JSON_H
#define MODEL_JSON_H

#include <inferprof/text.h>
#include <jansson.h>

/** Keys and values, of any file but the tokenizer's. Each costs Jansson up to 150 bytes. */
#define IFP_MAX_JSON_ITEMS 250000

/** Jansson refuses NUL in a key, and vocabularies have it, so it is read as U+FDD0. */
#define IFP_JSON_NUL "\xef\xb7\x90"

/** Parses an object, changing `bytes`. The caller releases *out with json_decref(). */
ifp_status ifp_json_parse(char *bytes, size_t length, size_t max_items, json_t **out,
                          ifp_error *err);

/** Reads a file in `folder` whole. Unless it is `required`, a missing file adds no bytes. */
ifp_status ifp_folder_read(const char *folder, const char *name, bool required, ifp_text *content,
                           ifp_error *err);

/** Likewise for a JSON file. A missing one leaves *out alone. */
ifp_status ifp_json_load(const char *folder, const char *name, bool required, json_t **out,
                         ifp_error *err);

/* These accept NULL or a non-object, and take null for absent. */
json_t *ifp_json_member(const json_t *object, const char *key);
const char *ifp_json_text(const json_t *object, const char *key, const char *fallback);
/** NaN if the member is there but is not a number. */
double ifp_json_number(const json_t *object, const char *key, double fallback);
bool ifp_json_flag(const json_t *object, const char *key, bool fallback);
bool ifp_json_has_type(const json_t *object, const char *type);

/** True for a whole number from 0 to 2^53. */
bool ifp_json_size(const json_t *value, size_t *out);

#endif
