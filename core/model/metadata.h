/* A model's keys and values. Values stay in GGUF's encoding, so a writer passes on unknown ones. */
#ifndef MODEL_METADATA_H
#define MODEL_METADATA_H

#include <inferprof/memory.h>
#include <inferprof/text.h>
#include <inferprof/vocab.h>

/** The values are GGUF's. */
typedef enum {
    IFP_VALUE_U8,
    IFP_VALUE_I8,
    IFP_VALUE_U16,
    IFP_VALUE_I16,
    IFP_VALUE_U32,
    IFP_VALUE_I32,
    IFP_VALUE_F32,
    IFP_VALUE_BOOL,
    IFP_VALUE_STRING, /* a 64-bit length, then the bytes */
    IFP_VALUE_ARRAY,  /* a 32-bit type, a 64-bit count, then the items */
    IFP_VALUE_U64,
    IFP_VALUE_I64,
    IFP_VALUE_F64,
} ifp_value_type;

typedef struct {
    const char *key;
    uint32_t type;
    ifp_string encoded; /* well formed: whoever adds an entry has checked it */
    bool used;          /* by the model's description */
} ifp_metadata_entry;

/** Start from {0}. Setting a key can run out of memory: check `failed` at the end. */
typedef struct {
    ifp_arena arena; /* holds the entries' bytes and whatever the getters return */
    ifp_metadata_entry *entries;
    size_t count;
    size_t capacity;
    bool failed;
} ifp_metadata;

void ifp_metadata_release(ifp_metadata *metadata);

/** 0 for strings, arrays and unknown types. */
size_t ifp_value_bytes(uint32_t type);
void ifp_encode_string(ifp_text *encoded, const char *bytes, size_t length);

/* The setters copy their arguments. The key must be new. */
void ifp_metadata_set(ifp_metadata *metadata, const char *key, uint32_t type, const void *encoded,
                      size_t length);
void ifp_metadata_set_u32(ifp_metadata *metadata, const char *key, uint32_t value);
void ifp_metadata_set_float(ifp_metadata *metadata, const char *key, float value);
void ifp_metadata_set_bool(ifp_metadata *metadata, const char *key, bool value);
void ifp_metadata_set_string(ifp_metadata *metadata, const char *key, const char *value);
/** `items` is an array of ifp_string, or of numbers of `item_type`. */
void ifp_metadata_set_array(ifp_metadata *metadata, const char *key, uint32_t item_type,
                            const void *items, size_t count);

/** NULL if the key is absent. */
const ifp_metadata_entry *ifp_metadata_find(const ifp_metadata *metadata, const char *key);

/** A number of an array, or the single number that stands for all. NAN if there is none. */
double ifp_metadata_item(const ifp_metadata_entry *entry, size_t index);

/* The getters leave their outputs alone if the key is absent, and fail on a wrong type. */
ifp_status ifp_metadata_number(const ifp_metadata *metadata, const char *key, double *out,
                               ifp_error *err);
ifp_status ifp_metadata_flag(const ifp_metadata *metadata, const char *key, ifp_flag *out,
                             ifp_error *err);
/** For names: the copy has passed through ifp_make_printable(). */
ifp_status ifp_metadata_name(ifp_metadata *metadata, const char *key, const char **out,
                             ifp_error *err);
/** *items is as for ifp_metadata_set_array(). */
ifp_status ifp_metadata_array(ifp_metadata *metadata, const char *key, uint32_t item_type,
                              const void **items, size_t *count, ifp_error *err);

/** Replaces control characters and broken UTF-8 with '?', so that a terminal can show the text. */
void ifp_make_printable(char *text, size_t length);

#endif
