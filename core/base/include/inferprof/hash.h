/* FNV-1a, for naming and finding things. It is no defence against chosen collisions. */
#ifndef INFERPROF_HASH_H
#define INFERPROF_HASH_H

#include <stddef.h>
#include <stdint.h>

#define IFP_HASH_START UINT64_C(0xcbf29ce484222325)

/** Continues `hash` over more bytes. */
static inline uint64_t ifp_hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
