/* Requests whose tokens stop while the server reads another's prompt. */
#include "findings/rules/rules.h"

#include "facts/batches.h"
#include "findings/relaunch.h"

#define LEAST_STALL_S 0.25
#define LEAST_STALL_GAPS 10 /* usual ones */
#define LEAST_BATCH_TOKENS 32

/* The largest power of two that is read in half of `limit_s`, with room for the decoding. */
static double choose_batch_size(const ifp_run_batches *batches, double limit_s)
{
    double tokens = 0, time_s = 0, decoding = 0;
    for (const ifp_batch_row *row = batches->rows; row < batches->rows + batches->count; row++) {
        tokens += (double)row->prompt_tokens;
        time_s += row->prompts > 0 ? row->time_s : 0;
        decoding = fmax(decoding, (double)row->decoding);
    }
    double size = exp2(floor(log2(ifp_quotient(tokens, time_s) * limit_s / 2)));
    return fmax(fmax(size, LEAST_BATCH_TOKENS), exp2(ceil(log2(2 * decoding))));
}

ifp_finding ifp_find_prefill_stall(const ifp_facts *facts)
{
    ifp_run_batches batches = ifp_read_batches(facts);
    double usual_s = ifp_quotient(batches.decode_s, batches.decode_batches);
    double limit_s = fmax(LEAST_STALL_S, LEAST_STALL_GAPS * usual_s);
    double size = choose_batch_size(&batches, limit_s), cost_s = 0, counted_until_s = 0;
    const ifp_batch_row *worst = NULL;
    size_t stalls = 0;
    for (const ifp_batch_row *row = batches.rows; row < batches.rows + batches.count; row++) {
        if (!(row->stall_s >= limit_s && (double)row->stall_tokens > 2 * size))
            continue;
        double new_s = ifp_between(fmax(row->end_s - row->stall_s, counted_until_s), row->end_s);
        counted_until_s = row->end_s;
        cost_s += fmax(new_s - fmax(usual_s, 0), 0);
        stalls += new_s >= limit_s;
        worst = !worst || row->stall_s > worst->stall_s ? row : worst;
    }
    if (!worst)
        return (ifp_finding){0};
    ifp_finding found = ifp_advise(
        facts, &facts->profile->processes.rows[worst->process],
        "Read prompts in smaller batches, so that answers go on between them. First tokens then "
        "come later",
        (ifp_launch_change){.option = {IFP_WORD_BATCH_SIZE, (size_t)size}});
    found.message = ifp_build_text(
        facts->builder,
        "Answers stopped %zu time%s while other requests' prompts were read, at worst for %s and "
        "%" PRId64 " prompt tokens, until %s into the run.%s",
        stalls, ifp_plural(stalls), ifp_say_seconds(worst->stall_s).text, worst->stall_tokens,
        ifp_say_seconds(worst->end_s).text,
        isnan(usual_s) ? ""
                       : ifp_build_text(facts->builder, " Otherwise a token took %s.",
                                        ifp_say_seconds(usual_s).text));
    found.cost_s = cost_s;
    return found;
}
