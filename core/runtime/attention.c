/*
 * Attention. All query heads of one KV head, for a run of tokens, are the rows of a small product
 * with each chunk of the cache. Chunks are attended on their own and then merged in order, so the
 * result is the same whether one thread does them all, as in prefill, or many do, as in decode.
 */
#include "steps.h"

#include <math.h>
#include <string.h>

/* From `first` up to `end`. */
typedef struct {
    size_t first, end;
} range;

/* What all of a step's items share. */
typedef struct {
    const ifp_pass *pass;
    const ifp_attention *shape;
    const ifp_layer_cache *cache;
    size_t group; /* query heads for each KV head */
} attending;

typedef struct {
    ifp_token_run run;
    const ifp_placed_token *tokens; /* the run's */
    size_t kv_head;
    size_t rows; /* [token][query head of the group] */
} task;

static task make_task(const attending *a, ifp_token_run run, size_t kv_head)
{
    return (task){.run = run,
                  .tokens = a->pass->set->tokens + run.first,
                  .kv_head = kv_head,
                  .rows = run.count * a->group};
}

/* The positions that any of these consecutive tokens sees. */
static range visible(const attending *a, const ifp_placed_token *tokens, size_t count)
{
    size_t window = a->shape->window, position = tokens->position;
    return (range){window > 0 && position >= window ? position + 1 - window : 0, position + count};
}

static range chunks_of(const attending *a, ifp_token_run run)
{
    range positions = visible(a, a->pass->set->tokens + run.first, run.count);
    return (range){positions.first / IFP_CHUNK_POSITIONS,
                   ifp_div_up(positions.end, IFP_CHUNK_POSITIONS)};
}

/* Counted from the chunk's start. */
static range within_chunk(range positions, size_t chunk)
{
    size_t start = chunk * IFP_CHUNK_POSITIONS;
    size_t first = ifp_max_size(positions.first, start);
    size_t end = ifp_min_size(positions.end, start + IFP_CHUNK_POSITIONS);
    return first < end ? (range){first - start, end - start} : (range){0};
}

static size_t head_of(const attending *a, const task *t, size_t row)
{
    return t->kv_head * a->group + row % a->group;
}

/* The row's head of one of mixer_in's parts. */
static const float *projected(const attending *a, const task *t, size_t row, unsigned part)
{
    const ifp_pass *pass = a->pass;
    size_t token = row / a->group;
    size_t index =
        pass->set == pass->projected ? t->run.first + token : t->tokens[token].batch_index;
    return ifp_projected_part(pass, index, part) + head_of(a, t, row) * a->shape->head_size;
}

static void gather_queries(const attending *a, const task *t)
{
    for (size_t row = 0; row < t->rows; row++)
        ifp_scale_into(a->pass->scratch->queries + row * a->cache->padded_head,
                       projected(a, t, row, IFP_PART_QUERY), a->shape->scale, a->shape->head_size);
}

static void fill(float *values, size_t first, size_t end, float value)
{
    for (size_t i = first; i < end; i++)
        values[i] = value;
}

/* Within `used`, the positions that a token does not see get the weight 0. */
static void weigh_scores(const attending *a, const task *t, size_t chunk, range used,
                         ifp_softmax_part *weights)
{
    const ifp_pass *pass = a->pass;
    for (size_t token = 0, row = 0; token < t->run.count; token++) {
        range seen = within_chunk(visible(a, &t->tokens[token], 1), chunk);
        size_t start = seen.first - seen.first % IFP_PANEL_ROWS;
        for (size_t head = 0; head < a->group; head++, row++) {
            float *scores = pass->scratch->scores + row * IFP_CHUNK_POSITIONS;
            fill(scores, used.first, start, 0);
            fill(scores, start, seen.first, -INFINITY);
            weights[row] = seen.end
                               ? pass->engine->kernels.softmax(scores + start, seen.end - start)
                               : (ifp_softmax_part){0};
            fill(scores, seen.end, used.end, 0);
        }
        pass->worker->ops += 4 * (seen.end - seen.first) * a->group * a->shape->head_size;
    }
}

static void attend_chunk(const attending *a, const task *t, size_t chunk, ifp_attention_part out)
{
    const ifp_pass *pass = a->pass;
    const ifp_layer_cache *cache = a->cache;
    const ifp_variant *variant = &pass->engine->kernels.attention;
    range used = within_chunk(visible(a, t->tokens, t->run.count), chunk);

    const uint16_t *keys =
        ifp_cache_keys(&pass->engine->cache, cache, t->tokens->sequence, t->kv_head, chunk);
    for (size_t first = used.first - used.first % IFP_PANEL_ROWS; first < used.end;
         first += IFP_PANEL_ROWS)
        ifp_multiply_as(variant,
                        &(ifp_product){.type = IFP_TYPE_F16,
                                       .panel = keys + first * cache->head_size,
                                       .columns = cache->head_size,
                                       .inputs = pass->scratch->queries,
                                       .input_stride_bytes = cache->padded_head * sizeof(float),
                                       .outputs = pass->scratch->scores + first,
                                       .output_stride = IFP_CHUNK_POSITIONS,
                                       .tokens = t->rows});
    weigh_scores(a, t, chunk, used, out.weights);

    const uint16_t *values =
        keys + IFP_CHUNK_POSITIONS * cache->head_size + used.first * IFP_PANEL_ROWS;
    for (size_t first = 0; first < cache->padded_head; first += IFP_PANEL_ROWS)
        ifp_multiply_as(variant,
                        &(ifp_product){.type = IFP_TYPE_F16,
                                       .panel = values + first * IFP_CHUNK_POSITIONS,
                                       .columns = used.end - used.first,
                                       .inputs = pass->scratch->scores + used.first,
                                       .input_stride_bytes = IFP_CHUNK_POSITIONS * sizeof(float),
                                       .outputs = out.values + first,
                                       .output_stride = cache->padded_head,
                                       .tokens = t->rows});
    pass->worker->bytes += 2 * (used.end - used.first) * cache->head_size * sizeof *keys;
}

static void merge(const attending *a, size_t rows, ifp_attention_part total,
                  ifp_attention_part part)
{
    size_t padded_head = a->cache->padded_head;
    for (size_t row = 0; row < rows; row++) {
        ifp_softmax_part *sofar = &total.weights[row];
        ifp_softmax_part next = part.weights[row];
        if (next.sum == 0) /* this token sees nothing of the chunk */
            continue;
        if (sofar->sum == 0) /* nor of the earlier ones */
            sofar->max = next.max;
        bool rises = next.max > sofar->max;
        float keep = rises ? expf(sofar->max - next.max) : 1;
        float take = rises ? 1 : expf(next.max - sofar->max);
        a->pass->engine->kernels.blend(total.values + row * padded_head, keep,
                                       part.values + row * padded_head, take, padded_head);
        sofar->sum = sofar->sum * keep + next.sum * take;
        sofar->max = rises ? next.max : sofar->max;
    }
}

/* It may overwrite the gathered queries. */
static void finish(const attending *a, const task *t, ifp_attention_part total)
{
    const ifp_pass *pass = a->pass;
    const float *sinks = pass->weights->attention.sinks;
    size_t head_size = a->shape->head_size;
    for (size_t row = 0; row < t->rows; row++) {
        size_t head = head_of(a, t, row);
        const float *values = total.values + row * a->cache->padded_head;
        ifp_softmax_part weights = total.weights[row];
        if (sinks)
            weights.sum += expf(sinks[head] - weights.max);
        if (pass->weights->mixer_in.parts[IFP_PART_ATTENTION_GATE].panel_count > 0) {
            float *gated = pass->scratch->queries;
            memcpy(gated, projected(a, t, row, IFP_PART_ATTENTION_GATE), head_size * sizeof *gated);
            pass->engine->kernels.sigmoid_gate(gated, values, a->cache->padded_head);
            values = gated;
        }
        float *attended = ifp_buffer_row(pass->engine->attended, t->run.first + row / a->group);
        ifp_scale_into(attended + head * head_size, values, 1 / weights.sum, head_size);
    }
}

/* An item is all the chunks of one KV head, for as much of a run as this layer takes together. */
static void share_runs(const attending *a)
{
    const ifp_pass *pass = a->pass;
    const ifp_scratch *scratch = pass->scratch;
    size_t tokens = ifp_attention_tokens(a->shape);
    size_t run_pieces = ifp_div_up(pass->engine->run_tokens, tokens);
    size_t pieces = pass->set->run_count * run_pieces;
    for (size_t item; ifp_worker_take(pass->worker, pieces * a->shape->kv_heads, &item);) {
        /* Early pieces are cheap and late ones dear, so take them from both ends in turn. */
        size_t turn = item % pieces;
        size_t piece = turn % 2 ? pieces - 1 - turn / 2 : turn / 2;
        ifp_token_run run = pass->set->runs[piece / run_pieces];
        size_t before = piece % run_pieces * tokens;
        if (before >= run.count)
            continue;
        run = (ifp_token_run){run.first + before, ifp_min_size(tokens, run.count - before)};
        task t = make_task(a, run, item / pieces);
        range chunks = chunks_of(a, run);
        gather_queries(a, &t);
        attend_chunk(a, &t, chunks.first, scratch->total);
        for (size_t chunk = chunks.first + 1; chunk < chunks.end; chunk++) {
            attend_chunk(a, &t, chunk, scratch->chunk);
            merge(a, t.rows, scratch->total, scratch->chunk);
        }
        finish(a, &t, scratch->total);
    }
}

static ifp_attention_part part_of_item(const attending *a, size_t item)
{
    const ifp_attention_part *parts = &a->pass->engine->parts;
    size_t row = item * a->group;
    return (ifp_attention_part){.weights = parts->weights + row,
                                .values = parts->values + row * a->cache->padded_head};
}

static size_t count_chunks(const attending *a, size_t run)
{
    range chunks = chunks_of(a, a->pass->set->runs[run]);
    return chunks.end - chunks.first;
}

/* An item is one chunk, and they go head by head, as the cache does. Whoever completes the last
 * chunk of a run's head merges them, without a barrier. */
static void share_chunks(const attending *a)
{
    const ifp_pass *pass = a->pass;
    size_t head_items = 0;
    for (size_t run = 0; run < pass->set->run_count; run++)
        head_items += count_chunks(a, run);
    size_t run = 0, before = 0, gathered = SIZE_MAX;
    for (size_t item;
         ifp_worker_take(pass->worker, a->shape->kv_heads * head_items, &item) && head_items > 0;) {
        size_t within = item % head_items;
        while (within < before)
            before -= count_chunks(a, --run);
        while (within >= before + count_chunks(a, run))
            before += count_chunks(a, run++);
        range chunks = chunks_of(a, pass->set->runs[run]);
        size_t count = chunks.end - chunks.first;
        size_t first_item = item - (within - before);
        task t = make_task(a, pass->set->runs[run], item / head_items);
        if (gathered != first_item)
            gather_queries(a, &t);
        gathered = first_item;
        attend_chunk(a, &t, chunks.first + item - first_item, part_of_item(a, item));

        atomic_uint *done = &pass->engine->parts_done[run * a->shape->kv_heads + t.kv_head];
        if (atomic_fetch_add(done, 1) + 1 < count)
            continue;
        atomic_store_explicit(done, 0, memory_order_relaxed);
        ifp_attention_part total = part_of_item(a, first_item);
        for (size_t later = 1; later < count; later++)
            merge(a, t.rows, total, part_of_item(a, first_item + later));
        finish(a, &t, total);
    }
}

void ifp_step_attention(const ifp_pass *pass)
{
    const ifp_token_set *set = pass->set;
    const ifp_attention *shape = &pass->weights->shape.attention;
    attending a = {.pass = pass,
                   .shape = shape,
                   .cache = &pass->engine->cache.layers[shape->cache_layer],
                   .group = shape->heads / shape->kv_heads};
    if (set->run_count == set->count && set->count <= pass->engine->options.sequences)
        share_chunks(&a);
    else
        share_runs(&a);
    ifp_worker_end_step(pass->worker, IFP_STEP_ATTENTION, pass->layer);
}
