#include "batches.h"

#include "spans/channel.h"
#include "spans/layout.h"

#include <inferprof/clock.h>
#include <sys/resource.h>
#include <unistd.h>

size_t ifp_batch_read_parts(const llama_batch_head *batch, batch_part parts[BATCH_MAX_PARTS])
{
    if (!batch->positions || !batch->sequence_counts || !batch->sequences || !batch->outputs)
        return 0;
    size_t count = 0;
    for (int32_t i = 0; i < batch->tokens; i++) {
        if (batch->sequence_counts[i] < 1 || !batch->sequences[i])
            return 0;
        int32_t sequence = batch->sequences[i][0];
        if (count == 0 || parts[count - 1].sequence != sequence) {
            if (count == BATCH_MAX_PARTS)
                return 0;
            parts[count++] = (batch_part){sequence, batch->positions[i], 0, 0, !batch->token_ids};
        }
        parts[count - 1].tokens++;
        parts[count - 1].outputs += batch->outputs[i] != 0;
    }
    return count;
}

uint64_t ifp_batch_count_mixed(const batch_part *parts, size_t count)
{
    uint64_t decoding = 0;
    bool has_prompt = false;
    for (size_t i = 0; i < count; i++) {
        decoding += parts[i].tokens == 1 && parts[i].outputs == 1;
        has_prompt |= parts[i].outputs < parts[i].tokens;
    }
    return has_prompt ? decoding : 0;
}

static batch_log *open_log(void)
{
    struct rlimit limit;
    int fd;
    void *memory;
    if ((getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(batch_log)) ||
        ifp_channel_make_memory(sizeof(batch_log), &fd, &memory, NULL) != IFP_OK)
        return NULL;
    batch_log *log = memory;
    log->magic = BATCH_LOG_MAGIC;
    ifp_channel_offer(fd);
    close(fd);
    return log;
}

void ifp_batch_begin(hook_batch *batch, size_t count, uint64_t start_ns, uint32_t slots)
{
    if (count > 0 && !batch->has_tried_log) {
        batch->has_tried_log = true;
        batch->log = open_log();
    }
    if (count == 0 || !batch->log)
        return;
    batch->head.start_ns = start_ns;
    batch->head.part_count = (uint32_t)count;
    batch->log->slots = slots;
    shared_publish(&batch->log->is_busy, true);
}

void ifp_batch_end(hook_batch *batch, bool succeeded)
{
    if (batch->head.part_count == 0)
        return;
    batch_log *log = batch->log;
    uint64_t written = log->written;
    batch->head.end_ns = ifp_now_ns();
    for (uint32_t i = 0; succeeded && i < batch->head.part_count; i++)
        log->entries[written++ % BATCH_LOG_ENTRIES] =
            (batch_log_entry){batch->head, i, batch->parts[i]};
    shared_publish(&log->written, written);
    shared_publish(&log->is_busy, false);
    batch->head = (batch_head){0};
}
