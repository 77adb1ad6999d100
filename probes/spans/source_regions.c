/* A source's marked kernels. They have no barriers, so all that concerns waiting is unknown. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>

/* False if the collector has not seen the thread, or we have not seen the phase. */
static bool save_region(const probe_source *source, const source_flush *flush,
                        const volatile shared_region *shared)
{
    shared_region region = *shared;
    int64_t thread = region.tid > 0
                         ? flush->names->thread_id(flush->names->context, source->pid, region.tid)
                         : IFP_UNKNOWN;
    if (thread == IFP_UNKNOWN || region.phase >= source->phase_count || region.layer < -1 ||
        region.layer > UINT16_MAX)
        return false;
    region.name[sizeof region.name - 1] = '\0';
    ifp_kernel_row row = {
        .phase = source->phases[region.phase].id,
        .thread = thread,
        .kernel = region.name,
        .layer = region.layer,
        .serial = IFP_UNKNOWN,
        .calls = (int64_t)region.calls,
        .work_s = (double)region.work * flush->tick_s,
        .wait_s = NAN,
        .spin_s = NAN,
        .longest_s = NAN,
        .last_arrivals = IFP_UNKNOWN,
        .bytes = (int64_t)region.bytes,
        .ops = (int64_t)region.ops,
    };
    ifp_profile_writer_put(flush->writer, IFP_ROW_KERNEL, &row);
    return true;
}

void ifp_source_save_regions(probe_source *source, source_flush *flush)
{
    const shared_head *head = shared_head_of(&source->layout);
    const shared_region *regions = shared_regions_of(&source->layout);
    size_t count =
        ifp_min_size(shared_read(&head->region_count), source->layout.shape.region_capacity);
    omission_tally tally = {.dropped = shared_read(&head->dropped_regions)};
    /* A flush goes on from where the one before ran out of rows. */
    for (size_t turn = 0, first = source->next_region; turn < count; turn++) {
        size_t index = (first + turn) % count;
        uint64_t calls = shared_read(&regions[index].calls);
        if (calls != source->region_calls[index] && flush->kernel_rows_left > 0 &&
            save_region(source, flush, &regions[index])) {
            source->region_calls[index] = calls;
            source->next_region = index + 1;
            flush->kernel_rows_left--;
        }
        tally.kept += source->region_calls[index];
        if (flush->final)
            tally.dropped += shared_interval(source->region_calls[index], calls);
    }
    source->omitted[OMITTED_REGIONS] = tally;
}
