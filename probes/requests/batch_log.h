/*
 * The memory in which a server's hooks tell the recorder of its batches. It holds no token. Only
 * the hooks write it, and they never wait: a reader that falls behind loses the oldest entries.
 */
#ifndef PROBES_REQUESTS_BATCH_LOG_H
#define PROBES_REQUESTS_BATCH_LOG_H

#include <stdbool.h>
#include <stdint.h>

#define BATCH_LOG_MAGIC 0x3130484354414249U /* change it with any of these structures */
#define BATCH_LOG_ENTRIES 65536
#define BATCH_MAX_PARTS 256 /* llama.cpp's limit on sequences */
#define BATCH_NO_SEQUENCE (-1)

/** One sequence's tokens in a batch. */
typedef struct {
    int32_t sequence; /* or BATCH_NO_SEQUENCE, where only positions are seen */
    int32_t position; /* of the first */
    int32_t tokens;
    int32_t outputs;  /* tokens for which logits are wanted */
    int32_t is_media; /* it has embeddings for tokens, whose positions need not follow each other */
} batch_part;

typedef struct {
    uint64_t start_ns, end_ns; /* on CLOCK_MONOTONIC */
    uint32_t part_count;
    uint32_t follows_shift; /* of the KV cache, which lowers a sequence's positions */
} batch_head;

typedef struct {
    batch_head head; /* the same in all entries of a batch */
    uint32_t index;  /* of the part */
    batch_part part;
} batch_log_entry;

typedef struct {
    uint64_t magic;
    uint64_t slots;   /* 0 if unknown */
    uint64_t is_busy; /* with a batch that is not yet in the log */
    uint64_t written; /* entries so far, of whole batches. It covers them, and `slots` */
    batch_log_entry entries[BATCH_LOG_ENTRIES];
} batch_log;

#endif
