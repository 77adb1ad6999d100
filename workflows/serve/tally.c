#include "tally.h"

#include <inferprof/serving.h>
#include <math.h>
#include <stdlib.h>

#define LEAST_GAP_S 1e-6 /* shorter ones share the first bin */
#define BINS_AN_OCTAVE 90
#define BIN_COUNT ((size_t)40 * BINS_AN_OCTAVE)

ifp_status ifp_load_tally_begin(ifp_load_result *result, ifp_load_tally *out, ifp_error *err)
{
    *out = (ifp_load_tally){.result = result,
                            .rows = ifp_arena_alloc(&result->memory,
                                                    (size_t)result->serving.num_prompts,
                                                    sizeof *out->rows),
                            .bins = ifp_arena_alloc(&result->memory, BIN_COUNT, sizeof *out->bins)};
    return out->rows && out->bins ? IFP_OK : ifp_fail_memory(err);
}

static void add_gap(ifp_load_tally *tally, double gap_s)
{
    double place = 1 + log2(gap_s / LEAST_GAP_S) * BINS_AN_OCTAVE;
    ifp_chunk_gap_row *bin = &tally->bins[place >= 1 ? (size_t)fmin(place, BIN_COUNT - 1) : 0];
    bin->gaps++;
    bin->mean_s += gap_s;
}

/* No server says how many tokens a chunk holds, so a request's are shared evenly. */
static void add_tokens(ifp_load_tally *tally, const ifp_stream *answer)
{
    double start_s = tally->result->serving.start_s;
    size_t seconds = (size_t)(answer->chunks_s[answer->chunk_count - 1] - start_s) + 1;
    tally->lacks_tokens |= answer->output_tokens < 0 ||
                           !ifp_array_reserve(&tally->tokens_by_second, &tally->second_count,
                                              seconds, sizeof *tally->tokens_by_second);
    for (size_t i = 0; i < answer->chunk_count && !tally->lacks_tokens; i++)
        tally->tokens_by_second[(size_t)(answer->chunks_s[i] - start_s)] +=
            (double)answer->output_tokens / (double)answer->chunk_count;
}

void ifp_load_tally_add(void *tally, const ifp_request_row *row, const ifp_stream *answer)
{
    ifp_load_tally *state = tally;
    ifp_load_result *result = state->result;
    state->rows[row->id] = *row;
    result->serving.end_s = fmax(result->serving.end_s, row->start_s + row->e2e_s);
    if (row->error) {
        result->first_error = result->failed++ == 0 ? row->error : result->first_error;
        return;
    }
    result->completed++;
    for (size_t i = 1; i < answer->chunk_count; i++)
        add_gap(state, answer->chunks_s[i] - answer->chunks_s[i - 1]);
    add_tokens(state, answer);
}

void ifp_load_tally_finish(ifp_load_tally *tally)
{
    ifp_load_result *result = tally->result;
    result->requests.rows = tally->rows;
    for (int64_t i = 0; i < result->serving.num_prompts; i++) {
        ifp_request_row row = tally->rows[i];
        row.id = (int64_t)result->requests.count;
        if (row.by_client)
            tally->rows[result->requests.count++] = row;
    }
    result->chunk_gaps.rows = tally->bins;
    for (size_t i = 0; i < BIN_COUNT; i++) {
        ifp_chunk_gap_row bin = tally->bins[i];
        if (bin.gaps == 0)
            continue;
        bin.low_s = i > 0 ? LEAST_GAP_S * exp2((double)(i - 1) / BINS_AN_OCTAVE) : 0;
        bin.mean_s /= (double)bin.gaps;
        tally->bins[result->chunk_gaps.count++] = bin;
    }
    double peak = NAN;
    for (size_t i = 0; i < tally->second_count && !tally->lacks_tokens; i++)
        peak = fmax(peak, tally->tokens_by_second[i]);
    result->serving.peak_tokens_per_s = round(peak);
    free(tally->tokens_by_second);

    ifp_serving_totals totals =
        ifp_total_requests(tally->rows, result->requests.count, &result->serving);
    result->output_throughput = totals.output_throughput;
    result->request_goodput = totals.request_goodput;
}
