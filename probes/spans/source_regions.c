/* A source's marked kernels. They have no barriers, so all that concerns waiting is unknown. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>
#include <stdlib.h>

/* False if the collector has not seen the thread, or we have not seen the phase. */
static bool make_row(const probe_source *source, const source_flush *flush, shared_region *copy,
                     ifp_kernel_row *out)
{
    int64_t thread = copy->tid > 0
                         ? flush->names->thread_id(flush->names->context, source->pid, copy->tid)
                         : IFP_UNKNOWN;
    if (thread == IFP_UNKNOWN || copy->phase >= source->phase_count || copy->layer < -1 ||
        copy->layer > UINT16_MAX)
        return false;
    copy->name[sizeof copy->name - 1] = '\0';
    *out = (ifp_kernel_row){
        .phase = source->phases[copy->phase].id,
        .thread = thread,
        .kernel = copy->name,
        .layer = copy->layer,
        .serial = IFP_UNKNOWN,
        .calls = (int64_t)copy->calls,
        .work_s = (double)copy->work * flush->tick_s,
        .wait_s = NAN,
        .spin_s = NAN,
        .longest_s = NAN,
        .last_arrivals = IFP_UNKNOWN,
        .bytes = (int64_t)copy->bytes,
        .ops = (int64_t)copy->ops,
    };
    return true;
}

static bool save_region(const probe_source *source, const source_flush *flush,
                        const volatile shared_region *shared)
{
    shared_region copy = *shared;
    ifp_kernel_row row;
    if (!make_row(source, flush, &copy, &row))
        return false;
    ifp_profile_writer_put(flush->writer, IFP_ROW_KERNEL, &row);
    return true;
}

/* As source_gains.c does for a team. */
static void save_gains(probe_source *source, const source_flush *flush, size_t count)
{
    const volatile shared_region *regions = shared_regions_of(&source->layout);
    ifp_arena names = {0};
    ifp_kernel_row *rows = NULL;
    size_t row_count = 0, capacity = 0;
    for (size_t i = 0; i < count; i++) {
        region_totals *counted = &source->regions[i];
        if (regions[i].calls <= counted->calls)
            continue;
        shared_region now = regions[i], gain = now;
        gain.calls = shared_interval(counted->calls, now.calls);
        gain.work = shared_interval(counted->work, now.work);
        gain.bytes = shared_interval(counted->bytes, now.bytes);
        gain.ops = shared_interval(counted->ops, now.ops);
        ifp_kernel_row row;
        if (!make_row(source, flush, &gain, &row) ||
            !(row.kernel = ifp_arena_strdup(&names, row.kernel)) ||
            !ifp_array_reserve(&rows, &capacity, row_count + 1, sizeof *rows))
            continue;
        row.layer = IFP_UNKNOWN;
        rows[row_count++] = row;
        *counted = (region_totals){counted->saved_calls, now.calls, now.work, now.bytes, now.ops};
    }
    ifp_profile_writer_put_gains(flush->writer, IFP_ROW_KERNEL, rows, row_count);
    free(rows);
    ifp_arena_release(&names);
}

void ifp_source_save_regions(probe_source *source, source_flush *flush)
{
    const shared_head *head = shared_head_of(&source->layout);
    const shared_region *regions = shared_regions_of(&source->layout);
    size_t count =
        ifp_min_size(shared_read(&head->region_count), source->layout.shape.region_capacity);
    save_gains(source, flush, count);
    omission_tally tally = {.dropped = shared_read(&head->dropped_regions)};
    /* A flush goes on from where the one before ran out of rows. */
    for (size_t turn = 0, first = source->next_region; turn < count; turn++) {
        size_t index = (first + turn) % count;
        uint64_t calls = shared_read(&regions[index].calls);
        if (calls != source->regions[index].saved_calls && flush->kernel_rows_left > 0 &&
            save_region(source, flush, &regions[index])) {
            source->regions[index].saved_calls = calls;
            source->next_region = index + 1;
            flush->kernel_rows_left--;
        }
        tally.kept += source->regions[index].saved_calls;
        if (flush->final)
            tally.dropped += shared_interval(source->regions[index].saved_calls, calls);
    }
    source->omitted[OMITTED_REGIONS] = tally;
}
