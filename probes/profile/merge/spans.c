/* Each rank's timeline is bounded, but a job of many ranks needs a bound of its own. */
#include "merger.h"

#include <string.h>

#define RULE                                                                                       \
    "The first passes of each phase are kept, as many as fit in this rank's share of the job's "   \
    "timeline."

static bool is_kept(const ifp_span_row *span, int64_t passes)
{
    return span->pass != IFP_UNKNOWN && span->pass < passes;
}

static int64_t passes_that_fit(const ifp_profile *part, size_t room)
{
    int64_t low = 0, high = (int64_t)part->spans.count;
    while (low < high) {
        int64_t passes = high - (high - low) / 2;
        size_t count = 0;
        for (size_t i = 0; i < part->spans.count; i++)
            count += is_kept(&part->spans.rows[i], passes);
        if (count <= room)
            low = passes;
        else
            high = passes - 1;
    }
    return low;
}

/* `rows` has room for one more. */
static ifp_omission_row *omission_of(ifp_omission_row *rows, size_t *count, int64_t process)
{
    for (size_t i = 0; i < *count; i++)
        if (rows[i].process == process && strcmp(rows[i].subject, "spans") == 0)
            return &rows[i];
    rows[*count] = (ifp_omission_row){.process = process, .subject = "spans"};
    return &rows[(*count)++];
}

bool ifp_merge_trim_spans(ifp_profile *part, size_t room)
{
    if (part->spans.count <= room)
        return true;
    size_t omission_count = part->omissions.count, kept = 0;
    ifp_span_row *spans = ifp_arena_alloc(&part->memory, room, sizeof *spans);
    ifp_omission_row *omissions =
        ifp_arena_alloc(&part->memory, omission_count + part->processes.count, sizeof *omissions);
    if (!spans || !omissions)
        return false;
    for (size_t i = 0; i < omission_count; i++) {
        omissions[i] = part->omissions.rows[i];
        if (strcmp(omissions[i].subject, "spans") == 0)
            omissions[i].kept = 0;
    }
    int64_t passes = passes_that_fit(part, room);
    for (size_t i = 0; i < part->spans.count; i++) {
        const ifp_span_row *span = &part->spans.rows[i];
        ifp_omission_row *omission =
            omission_of(omissions, &omission_count, part->phases.rows[span->phase].process);
        omission->rule = RULE;
        if (is_kept(span, passes)) {
            spans[kept++] = *span;
            omission->kept++;
        } else if (omission->dropped != IFP_UNKNOWN && omission->dropped < INT64_MAX) {
            omission->dropped++;
        }
    }
    part->spans.rows = spans;
    part->spans.count = kept;
    part->omissions.rows = omissions;
    part->omissions.count = omission_count;
    return true;
}
