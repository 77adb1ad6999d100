/* How many requests a server worked on at once, and what that cost. */
#include "facts/batches.h"
#include "table/wording.h"
#include "views/views.h"

#include <stdlib.h>

#define SHOWN_SIZES 24

static const char *const kinds[] = {"decode", "mixed", "prefill"};

static const ifp_column columns[] = {
    {"kind", "Kind", IFP_UNIT_TEXT, 0,
     "A prefill batch reads prompts, a decode batch gives each request its next token, and a mixed "
     "one does both."},
    {"sequences", "Sequences", IFP_UNIT_COUNT, 0, "The requests in each of these batches."},
    {"batches", "Batches", IFP_UNIT_COUNT, 0, "How many there were."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "In all of them."},
    {"time_pct", "Share", IFP_UNIT_PERCENT, IFP_COLUMN_BAR, "Of the time in batches."},
    {"mean_s", "Each", IFP_UNIT_SECONDS, 0,
     "The mean batch, which is how long a request in it waited for its next token."},
    {"prompt_tokens", "Prompt tokens", IFP_UNIT_COUNT, 0, "That they read."},
    {"tokens_per_s", "Speed", IFP_UNIT_TOKENS_PER_S, 0,
     "Their prompt tokens, and one for each decoding request, over their time."},
};

static const ifp_table_plan plan = {
    "batches",
    "Sequences per batch",
    "A server gives the model tokens of several requests as one batch. That is one pass, unless "
    "its prompts take several.",
    IFP_VOCABULARY(columns),
};

static int kind_of(const ifp_batch_row *row)
{
    return (row->prompts > 0) + (row->prompts > 0 && row->decoding == 0);
}

static int by_size(const void *left, const void *right)
{
    const ifp_batch_row *a = left, *b = right;
    int order = kind_of(a) - kind_of(b);
    return order ? order : ifp_compare_integers(a->decoding + a->prompts, b->decoding + b->prompts);
}

typedef struct {
    double batches, time_s, prompt_tokens, decoded_tokens;
} batch_sums;

static void put_row(ifp_draft *draft, const ifp_batch_row *like, batch_sums sums, double all_s)
{
    ifp_draft_row(draft, 0);
    ifp_put_text(draft, "kind", kinds[kind_of(like)]);
    ifp_put_integer(draft, "sequences", like->decoding + like->prompts);
    ifp_put_number(draft, "batches", sums.batches);
    ifp_put_number(draft, "time_s", sums.time_s);
    ifp_put_number(draft, "time_pct", ifp_percent(sums.time_s, all_s));
    ifp_put_number(draft, "mean_s", ifp_quotient(sums.time_s, sums.batches));
    ifp_put_number(draft, "prompt_tokens", sums.prompt_tokens);
    ifp_put_number(draft, "tokens_per_s",
                   ifp_quotient(sums.prompt_tokens + sums.decoded_tokens, sums.time_s));
}

static void notice_unseen_queue(const ifp_run_batches *all, ifp_layout *layout)
{
    double full_s = 0;
    for (const ifp_batch_row *row = all->rows; row < all->rows + all->count; row++)
        full_s += (double)(row->decoding + row->prompts) >= all->slots ? row->time_s : 0;
    const char *full = full_s > 0
                           ? ifp_build_text(layout->builder,
                                            " Every slot was in use for %s of the time in batches.",
                                            ifp_say_percent(ifp_percent(full_s, all->time_s)).text)
                           : "";
    ifp_layout_notice(
        layout,
        ifp_build_text(
            layout->builder,
            "A server does not show its queue, so requests are timed from their first batch.%s "
            "serve-bench also measures the wait before that.",
            full));
}

void ifp_add_server(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_run_batches all = ifp_read_batches(facts);
    if (all.count == 0)
        return;
    if (facts->profile->serving.count == 0)
        notice_unseen_queue(&all, layout);
    qsort(all.rows, all.count, sizeof *all.rows, by_size);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    batch_sums sums = {0};
    double batches = 0, sequences = 0;
    for (const ifp_batch_row *row = all.rows, *end = row + all.count; row < end; row++) {
        double count = (double)row->batches;
        batches += count;
        sequences += count * (double)(row->decoding + row->prompts);
        sums.batches += count;
        sums.time_s += row->time_s;
        sums.prompt_tokens += (double)row->prompt_tokens;
        sums.decoded_tokens += count * (double)row->decoding;
        if (row + 1 == end || by_size(row, row + 1) != 0) {
            put_row(&draft, row, sums, all.time_s);
            sums = (batch_sums){0};
        }
    }
    draft.table.note = ifp_build_text(
        facts->builder, "The mean batch had %s sequences%s.",
        ifp_say_number(sequences / batches).text,
        isnan(all.slots) ? ""
                         : ifp_build_text(facts->builder, ", and the server has %.0f slot%s",
                                          all.slots, ifp_plural(all.slots)));
    ifp_layout_top(layout, ifp_draft_finish(&draft), SHOWN_SIZES);
}
