/* A layer's feed-forward network and its experts. */
#include "builder.h"

#include <inferprof/checked.h>

#define USED_KEY "expert_used_count"

size_t ifp_ffn_width(ifp_model_builder *builder)
{
    return ifp_layer_key(builder, "feed_forward_length", IFP_REQUIRED, IFP_MAX_WIDTH);
}

static void take_ffn(ifp_model_builder *builder, ifp_ffn *ffn, size_t width,
                     const char *const names[3])
{
    ffn->width = width;
    ffn->gate = ifp_take_matrix(builder, names[0], width, builder->config->width);
    ffn->up = ifp_take_matrix(builder, names[1], width, builder->config->width);
    ffn->down = ifp_take_matrix(builder, names[2], builder->config->width, width);
}

void ifp_describe_ffn(ifp_model_builder *builder, ifp_layer *layer)
{
    static const char *const names[] = {"ffn_gate.weight", "ffn_up.weight", "ffn_down.weight"};
    take_ffn(builder, &layer->ffn, ifp_ffn_width(builder), names);
}

void ifp_describe_shared_expert(ifp_model_builder *builder, ifp_layer *layer, size_t width)
{
    static const char *const names[] = {"ffn_gate_shexp.weight", "ffn_up_shexp.weight",
                                        "ffn_down_shexp.weight"};
    if (width > IFP_MAX_WIDTH)
        ifp_builder_fail(builder, IFP_ERR_LIMIT, "a shared expert of %zu is past the limit of %d",
                         width, IFP_MAX_WIDTH);
    if (width > 0)
        take_ffn(builder, &layer->ffn, width, names);
}

bool ifp_has_experts(ifp_model_builder *builder)
{
    return ifp_count_key(builder, "expert_count", 0, IFP_MAX_EXPERTS) > 0;
}

size_t ifp_expert_width(ifp_model_builder *builder)
{
    size_t width = ifp_count_key(builder, "expert_feed_forward_length", 0, IFP_MAX_WIDTH);
    return width > 0 ? width
                     : ifp_ffn_width(builder) /
                           ifp_count_key(builder, USED_KEY, IFP_REQUIRED, IFP_MAX_EXPERTS_USED);
}

static void read_choice(ifp_model_builder *builder, ifp_experts *own)
{
    own->count = ifp_count_key(builder, "expert_count", IFP_REQUIRED, IFP_MAX_EXPERTS);
    own->used = ifp_count_key(builder, USED_KEY, IFP_REQUIRED, IFP_MAX_EXPERTS_USED);
    own->groups = ifp_max_size(ifp_count_key(builder, "expert_group_count", 0, own->count), 1);
    own->groups_used = own->groups > 1 ? ifp_count_key(builder, "expert_group_used_count",
                                                       IFP_REQUIRED, own->groups)
                                       : 1;
    size_t group = own->count / own->groups;
    if (own->count % own->groups != 0 || (own->groups > 1 && group < 2))
        ifp_builder_fail(builder, IFP_ERR_FORMAT,
                         "%zu experts do not make %zu groups of two or more", own->count,
                         own->groups);
    if (own->used > own->groups_used * group)
        ifp_builder_fail(builder, IFP_ERR_FORMAT, "a token cannot use %zu of %zu experts",
                         own->used, own->groups_used * group);
    if (ifp_number_key(builder, "expert_gating_func", 0) != 0)
        ifp_expect_key(builder, "expert_gating_func", own->routing, "this routing function");
    ifp_expect_key(builder, "expert_weights_norm", own->renormalizes, "this weighting of experts");
}

void ifp_describe_experts(ifp_model_builder *builder, ifp_layer *layer, ifp_expert_rules rules)
{
    ifp_experts *own = &layer->experts;
    *own = (ifp_experts){.width = rules.width,
                         .routing = rules.routing,
                         .renormalizes = rules.renormalizes,
                         .weight_scale = 1};
    read_choice(builder, own);
    if (ifp_has_tensor(builder, "ffn_down.0.weight", false))
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "a tensor for each expert (ffn_down.0.weight) is unsupported, as in "
                         "llama.cpp; get a file of this model that was made after April 2024");
    size_t count = own->count, inner = own->width, width = builder->config->width;
    own->router = ifp_take_matrix(builder, "ffn_gate_inp.weight", count, width);
    if (ifp_has_tensor(builder, "ffn_gate_up_exps.weight", rules.fused)) {
        const ifp_tensor *fused =
            ifp_take_stack(builder, "ffn_gate_up_exps.weight", count, 2 * inner, width);
        own->gate = ifp_take_view(builder, fused, 0, inner, 2 * inner);
        own->up = ifp_take_view(builder, fused, inner, inner, 2 * inner);
    } else {
        own->gate = ifp_take_stack(builder, "ffn_gate_exps.weight", count, inner, width);
        own->up = ifp_take_stack(builder, "ffn_up_exps.weight", count, inner, width);
    }
    own->down = ifp_take_stack(builder, "ffn_down_exps.weight", count, width, inner);
}
