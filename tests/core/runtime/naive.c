#include "naive.h"

#include "support.h"

#include <inferprof/half.h>
#include <inferprof/memory.h>

typedef struct {
    const ifp_model *model;
    const ifp_model_info *info;
    const ifp_token *ids;
    size_t tokens;
    double *embedded;
    double *keys[IFP_MAX_LAYERS], *values[IFP_MAX_LAYERS];
    ifp_arena memory;
} naive;

static double *zeros(naive *n, size_t count)
{
    double *values = ifp_arena_alloc(&n->memory, count, sizeof *values);
    require(values, "%s", "out of memory");
    return values;
}

static const float *row_of(naive *n, const ifp_tensor *tensor, size_t row)
{
    void *raw = zeros(n, tensor->columns);
    float *values = (float *)zeros(n, tensor->columns);
    assert_ok(ifp_model_read_rows(n->model, tensor, row, 1, raw, &test_error));
    tensor->type->to_float(raw, values, tensor->columns);
    return values;
}

/* With the matrix's rows from `first` on. Each token's inputs start `stride` after the last's. */
static double *project_rows(naive *n, const ifp_tensor *matrix, size_t first, size_t rows,
                            const double *inputs, size_t stride)
{
    double *outputs = zeros(n, n->tokens * rows);
    for (size_t r = 0; r < rows; r++) {
        const float *weights = row_of(n, matrix, first + r);
        for (size_t t = 0; t < n->tokens; t++) {
            double sum = 0;
            for (size_t c = 0; c < matrix->columns; c++)
                sum += weights[c] * inputs[t * stride + c];
            outputs[t * rows + r] = sum;
        }
    }
    return outputs;
}

static double *project(naive *n, const ifp_tensor *matrix, const ifp_tensor *bias,
                       const double *inputs)
{
    double *outputs = project_rows(n, matrix, 0, matrix->rows, inputs, matrix->columns);
    for (size_t row = 0; bias && row < bias->rows; row++) {
        const float *offsets = row_of(n, bias, row);
        for (size_t i = 0; i < n->tokens * bias->columns; i++)
            outputs[i / bias->columns * matrix->rows + row * bias->columns + i % bias->columns] +=
                offsets[i % bias->columns];
    }
    return outputs;
}

static double sum_of_squares(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}

/* Normalises each run of `size` among a token's `width` values. `weights` may be NULL. */
static double *norm_runs(naive *n, const ifp_tensor *weights, size_t size, const double *inputs,
                         size_t width)
{
    const float *gains = weights ? row_of(n, weights, 0) : NULL;
    double *outputs = zeros(n, n->tokens * width);
    for (size_t at = 0; at < n->tokens * width; at += size) {
        double mean = sum_of_squares(inputs + at, size) / (double)size;
        for (size_t i = 0; i < size; i++)
            outputs[at + i] =
                inputs[at + i] * (gains ? gains[i] : 1) / sqrt(mean + n->info->config.rms_epsilon);
    }
    return outputs;
}

/* Without weights it does nothing. */
static double *norm(naive *n, const ifp_tensor *weights, double *inputs, size_t width)
{
    return weights ? norm_runs(n, weights, weights->columns, inputs, width) : inputs;
}

static double *scaled(const naive *n, double *values, size_t width, double factor)
{
    for (size_t i = 0; i < n->tokens * width; i++)
        values[i] *= factor;
    return values;
}

static void add(const naive *n, double *sums, const double *terms, double factor)
{
    for (size_t i = 0; i < n->tokens * n->info->config.width; i++)
        sums[i] += factor * terms[i];
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double activate(ifp_activation activation, double g, double u)
{
    if (activation == IFP_ACTIVATION_GEGLU)
        return g / 2 * (1 + tanh(sqrt(2 / M_PI) * (g + 0.044715 * g * g * g))) * u;
    if (activation == IFP_ACTIVATION_CLAMPED_SWIGLU)
        return fmin(g, 7) * sigmoid(1.702 * fmin(g, 7)) * (fmax(fmin(u, 7), -7) + 1);
    return g * sigmoid(g) * u;
}

static double *gated(const naive *n, ifp_activation activation, double *gate, const double *up,
                     size_t width)
{
    for (size_t i = 0; i < n->tokens * width; i++)
        gate[i] = activate(activation, gate[i], up[i]);
    return gate;
}

static double *rotate(naive *n, const ifp_attention *a, double *values, size_t heads)
{
    const ifp_rope *rope = &n->info->ropes[a->rope];
    float divisors[IFP_MAX_HEAD_SIZE / 2];
    assert_ok(ifp_rope_divisors(n->model, rope, n->tokens, divisors, &test_error));
    for (size_t head = 0; head < n->tokens * heads; head++) {
        size_t position = head / heads;
        for (size_t pair = 0; pair < rope->size / 2; pair++) {
            double angle = (double)position / divisors[pair] /
                           pow(rope->base, 2.0 * (double)pair / (double)rope->size);
            double *x = values + head * a->head_size + (rope->halves ? pair : 2 * pair);
            double *y = x + (rope->halves ? rope->size / 2 : 1);
            double first = *x;
            *x = rope->gain * (first * cos(angle) - *y * sin(angle));
            *y = rope->gain * (first * sin(angle) + *y * cos(angle));
        }
    }
    return values;
}

static double *attend(naive *n, const ifp_attention *a, const double *queries)
{
    const double *keys = n->keys[a->cache_layer], *values = n->values[a->cache_layer];
    const float *sinks = a->sinks ? row_of(n, a->sinks, 0) : NULL;
    size_t size = a->head_size;
    double *outputs = zeros(n, n->tokens * a->heads * size);
    for (size_t head = 0; head < n->tokens * a->heads; head++) {
        size_t position = head / a->heads, kv_head = head % a->heads / (a->heads / a->kv_heads);
        double total = sinks ? exp((double)sinks[head % a->heads]) : 0;
        for (size_t past = 0; past <= position; past++) {
            if (a->window > 0 && position - past >= a->window)
                continue;
            size_t at = (past * a->kv_heads + kv_head) * size;
            double score = 0;
            for (size_t i = 0; i < size; i++)
                score += queries[head * size + i] * keys[at + i];
            double weight = exp(score * a->scale);
            total += weight;
            for (size_t i = 0; i < size; i++)
                outputs[head * size + i] += weight * values[at + i];
        }
        for (size_t i = 0; i < size; i++)
            outputs[head * size + i] /= total;
    }
    return outputs;
}

/* The KV cache holds half precision. */
static double *cached(const naive *n, double *values, size_t width)
{
    for (size_t i = 0; i < n->tokens * width; i++)
        values[i] = ifp_half_to_float(ifp_float_to_half((float)values[i]));
    return values;
}

static double *run_attention(naive *n, const ifp_attention *a, const double *inputs)
{
    size_t width = a->heads * a->head_size, kv_width = a->kv_heads * a->head_size;
    if (a->key) {
        double *keys = norm(n, a->key_norm, project(n, a->key, a->key_bias, inputs), kv_width);
        double *values = project(n, a->value ? a->value : a->key, a->value_bias, inputs);
        if (a->norms_values)
            values = norm_runs(n, NULL, a->head_size, values, kv_width);
        n->keys[a->cache_layer] = cached(n, rotate(n, a, keys, a->kv_heads), kv_width);
        n->values[a->cache_layer] = cached(n, values, kv_width);
    }
    double *queries = norm(n, a->query_norm, project(n, a->query, a->query_bias, inputs), width);
    double *attended = attend(n, a, rotate(n, a, queries, a->heads));
    const double *gates = a->gate ? project(n, a->gate, NULL, inputs) : NULL;
    for (size_t i = 0; gates && i < n->tokens * width; i++)
        attended[i] *= sigmoid(gates[i]);
    return project(n, a->out, a->out_bias, attended);
}

static double *convolve(naive *n, const ifp_delta_net *net, const double *inputs)
{
    size_t channels = net->qkv->rows;
    double *outputs = zeros(n, n->tokens * channels);
    for (size_t c = 0; c < channels; c++) {
        const float *weights = row_of(n, net->convolution, c);
        for (size_t t = 0; t < n->tokens; t++) {
            double sum = 0;
            for (size_t back = 0; back < net->kernel && back <= t; back++)
                sum += weights[net->kernel - 1 - back] * inputs[(t - back) * channels + c];
            outputs[t * channels + c] = sum * sigmoid(sum);
        }
    }
    return outputs;
}

static double *run_delta_net(naive *n, const ifp_delta_net *net, const double *inputs)
{
    size_t d = net->head_size, heads = net->value_heads;
    const double *mixed = convolve(n, net, project(n, net->qkv, NULL, inputs));
    const double *alphas = project(n, net->alpha, net->alpha_bias, inputs);
    const double *betas = project(n, net->beta, NULL, inputs);
    const float *decays = row_of(n, net->decay, 0);
    double *states = zeros(n, heads * d * d), *outputs = zeros(n, n->tokens * heads * d);
    for (size_t at = 0; at < n->tokens * heads; at++) {
        size_t head = at % heads;
        const double *row = mixed + at / heads * net->qkv->rows;
        const double *q = row + head % net->key_heads * d, *k = q + net->key_heads * d;
        const double *v = row + (2 * net->key_heads + head) * d;
        double q_length = fmax(sqrt(sum_of_squares(q, d)), n->info->config.rms_epsilon);
        double k_length = fmax(sqrt(sum_of_squares(k, d)), n->info->config.rms_epsilon);
        double decay = exp(decays[head] * log1p(exp(alphas[at])));
        for (size_t j = 0; j < d; j++) {
            double *s = states + (head * d + j) * d, missing = v[j];
            for (size_t i = 0; i < d; i++)
                missing -= decay * s[i] * k[i] / k_length;
            missing *= sigmoid(betas[at]);
            for (size_t i = 0; i < d; i++) {
                s[i] = decay * s[i] + missing * k[i] / k_length;
                outputs[at * d + j] += s[i] * q[i] / q_length / sqrt((double)d);
            }
        }
    }
    return project(n, net->out, NULL,
                   gated(n, IFP_ACTIVATION_SWIGLU, project(n, net->gate, NULL, inputs),
                         norm(n, net->norm, outputs, heads * d), heads * d));
}

static double *run_ffn(naive *n, const ifp_layer *layer, const double *inputs)
{
    const ifp_ffn *ffn = &layer->ffn;
    size_t width = n->info->config.width;
    double *outputs = project(n, ffn->down, NULL,
                              gated(n, layer->activation, project(n, ffn->gate, NULL, inputs),
                                    project(n, ffn->up, NULL, inputs), ffn->width));
    const double *gates = ffn->output_gate ? project(n, ffn->output_gate, NULL, inputs) : NULL;
    for (size_t i = 0; gates && i < n->tokens * width; i++)
        outputs[i] *= sigmoid(gates[i / width]);
    return norm(n, ffn->post_norm, outputs, width);
}

static size_t count_above(const double *values, size_t count, double bound)
{
    size_t above = 0;
    for (size_t i = 0; i < count; i++)
        above += values[i] > bound;
    return above;
}

static void exclude_groups(naive *n, const ifp_experts *e, double *merits)
{
    size_t size = e->count / e->groups;
    double *sums = zeros(n, e->groups);
    for (size_t i = 0; i < e->count; i++) {
        if (count_above(merits + i / size * size, size, merits[i]) < 2)
            sums[i / size] += merits[i];
    }
    for (size_t i = 0; i < e->count; i++) {
        if (count_above(sums, e->groups, sums[i / size]) >= e->groups_used)
            merits[i] = -INFINITY;
    }
}

/* Turns one token's logits into weights, which are 0 for the experts that it does not use. */
static void route(naive *n, const ifp_experts *e, const float *choice_bias, double *scores)
{
    double *merits = zeros(n, e->count), all = 0, chosen = 0;
    for (size_t i = 0; i < e->count; i++)
        all += exp(scores[i]);
    for (size_t i = 0; i < e->count; i++) {
        if (e->routing != IFP_ROUTING_SOFTMAX_CHOSEN)
            scores[i] =
                e->routing == IFP_ROUTING_SOFTMAX ? exp(scores[i]) / all : sigmoid(scores[i]);
        merits[i] = scores[i] + (choice_bias ? choice_bias[i] : 0);
    }
    exclude_groups(n, e, merits);
    for (size_t i = 0; i < e->count; i++) {
        if (count_above(merits, e->count, merits[i]) >= e->used)
            scores[i] = 0;
        else if (e->routing == IFP_ROUTING_SOFTMAX_CHOSEN)
            scores[i] = exp(scores[i]);
        chosen += scores[i];
    }
    bool divides = e->renormalizes || e->routing == IFP_ROUTING_SOFTMAX_CHOSEN;
    for (size_t i = 0; i < e->count; i++)
        scores[i] *= e->weight_scale / (divides ? chosen : 1);
}

/* Every expert takes every token. */
static double *run_experts(naive *n, const ifp_layer *layer, double *residual, double *inputs)
{
    const ifp_experts *e = &layer->experts;
    size_t width = n->info->config.width, all = e->count * e->width;
    if (e->norm)
        inputs = norm(n, e->norm, residual, width);
    const double *routed = inputs;
    if (e->router_norm)
        routed =
            scaled(n, norm(n, e->router_norm, residual, width), width, 1 / sqrt((double)width));
    double *weights = project(n, e->router, e->router_bias, routed);
    const float *choice_bias = e->choice_bias ? row_of(n, e->choice_bias, 0) : NULL;
    for (size_t t = 0; t < n->tokens; t++)
        route(n, e, choice_bias, weights + t * e->count);

    const double *hidden = gated(n, layer->activation, project(n, e->gate, e->gate_bias, inputs),
                                 project(n, e->up, e->up_bias, inputs), all);
    double *sums = zeros(n, n->tokens * width);
    for (size_t k = 0; k < e->count; k++) {
        const double *outputs =
            project_rows(n, e->down, k * width, width, hidden + k * e->width, all);
        const float *bias = e->down_bias ? row_of(n, e->down_bias, k) : NULL;
        double scale = e->down_scales ? row_of(n, e->down_scales, 0)[k] : 1;
        for (size_t i = 0; i < n->tokens * width; i++)
            sums[i] += weights[i / width * e->count + k] *
                       (outputs[i] * scale + (bias ? bias[i % width] : 0));
    }
    return norm(n, e->post_norm, sums, width);
}

static double *layer_embedding(naive *n, size_t layer)
{
    const ifp_layer_embeddings *e = &n->info->layer_embeddings;
    size_t width = n->info->config.width;
    double *values = project_rows(n, e->projection, layer * e->width, e->width, n->embedded, width);
    values = norm(n, e->norm, scaled(n, values, e->width, 1 / sqrt((double)width)), e->width);
    for (size_t t = 0; t < n->tokens; t++) {
        const float *row = row_of(n, e->table, (size_t)n->ids[t]) + layer * e->width;
        for (size_t i = 0; i < e->width; i++)
            values[t * e->width + i] += row[i] * sqrt((double)e->width);
    }
    return scaled(n, values, e->width, 1 / sqrt(2));
}

static void run_layer(naive *n, size_t index, double *residual)
{
    const ifp_layer *layer = &n->info->layer[index];
    size_t width = n->info->config.width;
    double *inputs = norm(n, layer->mixer_norm, residual, width);
    double *result = layer->mixer == IFP_MIXER_ATTENTION
                         ? run_attention(n, &layer->attention, inputs)
                         : run_delta_net(n, &layer->delta_net, inputs);
    add(n, residual, norm(n, layer->mixer_post_norm, result, width), layer->residual_scale);

    inputs = norm(n, layer->ffn_norm, residual, width);
    result = layer->ffn.width > 0 ? run_ffn(n, layer, inputs) : zeros(n, n->tokens * width);
    if (layer->experts.count > 0)
        add(n, result, run_experts(n, layer, residual, inputs), 1);
    add(n, residual, norm(n, layer->ffn_post_norm, result, width), layer->residual_scale);

    const ifp_layer_input *input = &layer->input;
    if (input->gate) {
        result = gated(n, IFP_ACTIVATION_GEGLU, project(n, input->gate, NULL, residual),
                       layer_embedding(n, index), input->gate->rows);
        add(n, residual, norm(n, input->post_norm, project(n, input->out, NULL, result), width), 1);
    }
    if (layer->output_scale)
        scaled(n, residual, width, *row_of(n, layer->output_scale, 0));
}

double *naive_logits(const ifp_model *model, const ifp_token *tokens, size_t count)
{
    const ifp_model_info *info = ifp_model_describe(model);
    const ifp_model_config *c = &info->config;
    naive n = {.model = model, .info = info, .ids = tokens, .tokens = count};
    n.embedded = zeros(&n, count * c->width);
    for (size_t t = 0; t < count; t++) {
        const float *embedding = row_of(&n, info->embedding, (size_t)tokens[t]);
        for (size_t i = 0; i < c->width; i++)
            n.embedded[t * c->width + i] = (double)embedding[i] * info->embedding_scale;
    }
    double *residual = zeros(&n, count * c->width);
    add(&n, residual, n.embedded, 1);
    for (size_t layer = 0; layer < c->layers; layer++)
        run_layer(&n, layer, residual);

    const double *products =
        project(&n, info->output, NULL, norm(&n, info->output_norm, residual, c->width));
    double *logits = calloc(count * c->vocab_size + 1, sizeof *logits), cap = info->logit_cap;
    require(logits, "%s", "out of memory");
    for (size_t i = 0; i < count * c->vocab_size; i++) {
        double logit = products[i] * info->logit_scale;
        logits[i] = cap > 0 ? cap * tanh(logit / cap) : logit;
    }
    for (size_t t = 0; t < count; t++) {
        for (size_t i = 0; i < info->suppressed_count; i++)
            logits[t * c->vocab_size + (size_t)info->suppressed[i]] = -INFINITY;
    }
    ifp_arena_release(&n.memory);
    return logits;
}
