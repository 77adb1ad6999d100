#include "json.h"

#include "folder.h"

#include <errno.h>
#include <inferprof/encoding.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Jansson crawls once memory runs out, so all of a folder's files together must fit in 1 GB. */
#define MAX_FILE_BYTES 8000000
#define MAX_TOKENIZER_BYTES 64000000
#define MAX_TOKENIZER_ITEMS 3000000 /* a token counts 2, and a merge up to 3 */
#define MAX_DEPTH 64

/* Hides NUL escapes, and checks the limits before Jansson spends anything. */
static ifp_status prepare(char *bytes, size_t length, size_t max_items, ifp_error *err)
{
    size_t items = 0;
    long depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < length; at++) {
        if (bytes[at] == '\\') {
            if (length - at >= 6 && memcmp(bytes + at, "\\u0000", 6) == 0)
                memcpy(bytes + at, (const char[6]){"\\uFDD0"}, 6);
            at++;
        } else if (bytes[at] == '"') {
            in_string = !in_string;
        } else if (!in_string) {
            bool opens = bytes[at] == '[' || bytes[at] == '{';
            items += opens || bytes[at] == ',' || bytes[at] == ':';
            depth += opens - (bytes[at] == ']' || bytes[at] == '}');
        }
        if (depth > MAX_DEPTH)
            return ifp_fail(err, IFP_ERR_LIMIT, "nested deeper than the limit of %d", MAX_DEPTH);
    }
    if (items > max_items)
        return ifp_fail(err, IFP_ERR_LIMIT, "more JSON keys and values than the limit of %zu",
                        max_items);
    return IFP_OK;
}

ifp_status ifp_json_parse(char *bytes, size_t length, size_t max_items, json_t **out,
                          ifp_error *err)
{
    const char *kind = ifp_recognise_foreign(bytes, length);
    IFP_TRY(prepare(bytes, length, max_items, err));
    json_error_t error;
    /* Tokenizer files state lengths of 10^30, which no integer type holds. */
    json_t *root = json_loadb(bytes, length, JSON_DECODE_INT_AS_REAL, &error);
    if (json_is_object(root)) {
        *out = root;
        return IFP_OK;
    }
    if (root) {
        json_decref(root);
        return ifp_fail(err, IFP_ERR_FORMAT, "not a JSON object");
    }
    if (json_error_code(&error) == json_error_out_of_memory)
        return ifp_fail_memory(err);
    if (kind && !ifp_has_prefix(kind, "JSON"))
        return ifp_fail(err, IFP_ERR_FORMAT, "not valid JSON in UTF-8: it is %s", kind);
    return ifp_fail(err, IFP_ERR_FORMAT, "%s JSON at line %d, column %d: %s",
                    json_error_code(&error) == json_error_premature_end_of_input ? "truncated"
                                                                                 : "invalid",
                    error.line, error.column, error.text);
}

ifp_status ifp_folder_read(const char *folder, const char *name, bool required, ifp_text *content,
                           ifp_error *err)
{
    ifp_path path;
    IFP_TRY(ifp_path_join(&path, folder, name, err));
    if (access(path.text, F_OK) != 0 && errno == ENOENT)
        return required ? ifp_fail(err, IFP_ERR_NOT_FOUND,
                                   "%s is missing; a model folder holds config.json, "
                                   "tokenizer.json and safetensors weights, and a GGUF file is "
                                   "named by its own path",
                                   name)
                        : IFP_OK;
    ifp_text_puts(content, ""); /* tells an empty file from a missing one */
    IFP_TRY(ifp_file_read(
        path.text, strcmp(name, IFP_TOKENIZER_FILE) == 0 ? MAX_TOKENIZER_BYTES : MAX_FILE_BYTES,
        content, err));
    IFP_TRY(ifp_text_decode(content, name, err));
    return ifp_text_check(content, name, err);
}

ifp_status ifp_json_load(const char *folder, const char *name, bool required, json_t **out,
                         ifp_error *err)
{
    size_t max_items =
        strcmp(name, IFP_TOKENIZER_FILE) == 0 ? MAX_TOKENIZER_ITEMS : IFP_MAX_JSON_ITEMS;
    ifp_text content = {0};
    ifp_status status = ifp_folder_read(folder, name, required, &content, err);
    if (status == IFP_OK && content.data)
        status = ifp_name_failure(ifp_json_parse(content.data, content.length, max_items, out, err),
                                  name, err);
    ifp_text_release(&content);
    return status;
}

json_t *ifp_json_member(const json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

const char *ifp_json_text(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

double ifp_json_number(const json_t *object, const char *key, double fallback)
{
    const json_t *member = ifp_json_member(object, key);
    if (!member)
        return fallback;
    return json_is_real(member) ? json_real_value(member) : NAN;
}

bool ifp_json_flag(const json_t *object, const char *key, bool fallback)
{
    const json_t *member = json_object_get(object, key);
    return json_is_boolean(member) ? json_is_true(member) : fallback;
}

bool ifp_json_has_type(const json_t *object, const char *type)
{
    return strcmp(ifp_json_text(object, "type", ""), type) == 0;
}

bool ifp_json_size(const json_t *value, size_t *out)
{
    double number = json_real_value(value);
    if (!json_is_real(value) || number < 0 || number > 0x1p53 || number != floor(number))
        return false;
    *out = (size_t)number;
    return true;
}
