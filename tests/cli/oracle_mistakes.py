"""Mistakes that an engine can make, each as the change of a model that has the same effect.

MISTAKES[name of a model][description](model) changes the model.
"""

import array
import math
import re

from oracle_weights import Tensor


def matching(model, pattern):
    found = {name: t for name, t in model.tensors.items() if re.search(pattern, name)}
    assert found, pattern
    return found


def key(name, value):
    """None removes it."""

    def change(model):
        model.keys[name] = value
        if value is None:
            del model.keys[name]

    return change


def values(pattern, function):
    def change(model):
        for tensor in matching(model, pattern).values():
            tensor.values = array.array("f", map(function, tensor.values))

    return change


def constant(pattern, value):
    return values(pattern, lambda _: value)


def times(pattern, factor):
    return values(pattern, lambda value: value * factor)


def without(pattern):
    def change(model):
        for name in matching(model, pattern):
            del model.tensors[name]

    return change


def reordered(pattern, order, length=None):
    """Permutes each run of len(order) pieces. A piece is `length` values, or a row."""

    def change(model):
        for tensor in matching(model, pattern).values():
            piece = length or (tensor.shape[0] if len(tensor.shape) > 1 else 1)
            old, tensor.values = tensor.values, array.array("f")
            for first in range(0, len(old), piece * len(order)):
                for index in order:
                    tensor.values += old[first + index * piece : first + (index + 1) * piece]

    return change


def swapped(first, second):
    def change(model):
        for name, tensor in matching(model, first).items():
            other = model.tensors[name.replace(first, second)]
            tensor.values, other.values = other.values, tensor.values

    return change


def copied(pattern, old, new):
    def change(model):
        for name, tensor in matching(model, pattern).items():
            model.tensors[name.replace(old, new)] = Tensor(tensor.shape, tensor.values)

    return change


def together(*changes):
    def change(model):
        for each in changes:
            each(model)

    return change


QUERIES_AND_KEYS = r"attn_[qk](_norm)?\."
EVEN_THEN_ODD = [*range(0, 64, 2), *range(1, 64, 2)]
INTERLEAVED = [half + pair for pair in range(32) for half in (0, 32)]
NEIGHBOURS_ROTATED = reordered(QUERIES_AND_KEYS, EVEN_THEN_ODD)
HALVES_ROTATED = reordered(QUERIES_AND_KEYS, INTERLEAVED)
ONE_ADDED_TO_NORMS = values(r"(?<!ssm)_norm\.", lambda value: value + 1)
PREDICTION_LAYER_RUN = together(key("nextn_predict_layers", None), without("nextn"))


def halves_swapped(pattern, half):
    return reordered(pattern, [*range(half, 2 * half), *range(half)])


def value_heads_grouped(model):
    """Heads 1 and 2 change places, so that each head h meets key head h / 2 in place of h % 2."""
    size, order = model.keys["ssm.state_size"], [0, 2, 1, 3]
    channels = [0, 1, 2, 3, *(4 + head for head in order)]
    together(
        reordered("attn_qkv", channels, size * model.width),
        reordered("ssm_conv1d", channels, size * model.keys["ssm.conv_kernel"]),
        reordered("attn_gate", order, size * model.width),
        reordered("ssm_(a|dt|beta)", order),
        reordered("ssm_out", order, size),
    )(model)


MISTAKES = {
    "mixtral": {
        "halves rotated": HALVES_ROTATED,
        "one expert too few": key("expert_used_count", 2),
        "gate and up swapped": swapped("ffn_gate_exps", "ffn_up_exps"),
    },
    "qwen3moe": {
        "neighbours rotated": NEIGHBOURS_ROTATED,
        "the norms of Q and K swapped": swapped("attn_q_norm", "attn_k_norm"),
    },
    "qwen3moe-optional": {"YaRN ignored": key("rope.scaling.type", "none")},
    "granite": {
        "logits multiplied by their scale": key("logit_scale", 1 / 3),
        "the embedding's scale ignored": key("embedding_scale", None),
        "the residual's scale ignored": key("residual_scale", None),
        "attention's scale ignored": key("attention.scale", None),
        "halves rotated": HALVES_ROTATED,
    },
    "granitemoe-optional": {
        "the shared expert ignored": constant("ffn_down_shexp", 0),
        "RoPE left on": key("rope.scaling.finetuned", None),
    },
    "gpt-oss": {
        "a window one longer": key("attention.sliding_window", 129),
        "a window one shorter": key("attention.sliding_window", 127),
        "neighbours rotated": NEIGHBOURS_ROTATED,
        "sinks scaled as scores are": times("attn_sinks", 1 / 8),
        "sinks counted twice": values("attn_sinks", lambda value: value + math.log(2)),
        "YaRN taken for linear scaling": key("rope.scaling.type", "linear"),
        "YaRN without its gain": times(QUERIES_AND_KEYS, 1 / 1.3466),
        "YaRN's ramp a pair late": key("rope.scaling.original_context_length", 5944),
        **{
            f"the bias of {name} ignored": constant(f"{name}.bias", 0)
            for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate_inp")
            + ("ffn_gate_exps", "ffn_up_exps", "ffn_down_exps")
        },
        "no 1 added to up": values("ffn_up_exps.bias", lambda value: value - 1),
        "up clamped at 14": together(
            times("ffn_up_exps", 0.5),
            values("ffn_up_exps.bias", lambda value: value - 0.5),
            times("ffn_down_exps.weight", 2),
        ),
    },
    "qwen35": {
        "value heads grouped as in the checkpoint": value_heads_grouped,
        "ssm_a taken for its logarithm": values("ssm_a$", lambda value: -math.exp(value)),
        "1 added to the norms": ONE_ADDED_TO_NORMS,
        "1 added to ssm_norm": values("ssm_norm", lambda value: value + 1),
        "the convolution reversed": reordered("ssm_conv1d", [3, 2, 1, 0], 1),
        "alpha and beta swapped": swapped("ssm_alpha", "ssm_beta"),
        "alpha's bias ignored": constant("ssm_dt", 0),
        "all queries before all gates": reordered(
            "attn_q.weight", [0, 4, 1, 5, 2, 6, 3, 7], 64 * 192
        ),
        "whole heads rotated": together(
            key("rope.dimension_count", 64), key("rope.dimension_sections", [11, 11, 10, 0])
        ),
    },
    "qwen35moe": {
        "the shared expert's gate ignored": together(
            constant("ffn_gate_inp_shexp", 0), times("ffn_down_shexp", 2)
        ),
        "up before gate in the fused experts": halves_swapped("ffn_gate_up_exps", 96),
    },
    "gemma3": {
        "a window one longer": key("attention.sliding_window", 22),
        "a period of 5": key("attention.sliding_window_pattern", 5),
        "the embedding not scaled": together(
            copied("^token_embd", "token_embd", "output"), times("^token_embd", 192**-0.5)
        ),
        "1 added to the norms": ONE_ADDED_TO_NORMS,
        "the norms after the branches swapped": swapped("post_attention_norm", "post_ffw_norm"),
        "one base for all layers": key("rope.freq_base_swa", 1e6),
        "no linear scaling": key("rope.scaling.factor", 1.0),
        "no soft cap": key("final_logit_softcapping", None),
    },
    "gemma3-27b": {"scores scaled by the head's size": times("attn_q_norm", math.sqrt(16 / 32))},
    "gemma4": {
        "scores scaled by the head's size": times("attn_q_norm", 1 / 8),
        "1 added to the norms": ONE_ADDED_TO_NORMS,
        "the sliding layers' base ignored": key("rope.freq_base_swa", None),
        "all pairs rotated in global layers": constant("rope_freqs", 1),
        "no cache shared": together(
            key("attention.shared_kv_layers", 0), copied(r"blk\.3\.attn_[kv]", "3", "5")
        ),
        "per-layer embeddings not scaled": times("per_layer_token_embd", 32**-0.5),
        "their sum not divided by the root of 2": times("per_layer_(token|proj)", math.sqrt(2)),
        "their projection ignored": constant("per_layer_proj_norm", 0),
        "layers' scales ignored": constant("layer_output_scale", 1),
        "no soft cap": key("final_logit_softcapping", 0.0),
    },
    "gemma4-experts": {
        "the router's input not divided": times("ffn_gate_inp.scale", math.sqrt(192)),
        "the router's scale ignored": constant("ffn_gate_inp.scale", 1),
        "experts' scales ignored": constant("ffn_down_exps.scale", 1),
        "the FFN's norm before the experts": copied("ffn_norm", "ffn_norm", "pre_ffw_norm_2"),
        "the norms after the branches swapped": swapped("post_ffw_norm_1", "post_ffw_norm_2"),
    },
    "phi3-long": {
        "the short factors": swapped("rope_factors_long", "rope_factors_short"),
        "the gain ignored": key("rope.scaling.attn_factor", None),
        "up before gate": halves_swapped("ffn_up", 96),
    },
    "phi3-short": {"the long factors": swapped("rope_factors_long", "rope_factors_short")},
    "glm4moe": {
        "softmax by default": key("expert_gating_func", 1),
        "the choice's bias ignored": constant("exp_probs_b", 0),
        "weights not normalised": key("expert_weights_norm", False),
        "the weights' scale ignored": key("expert_weights_scale", None),
        "whole heads rotated": key("rope.dimension_count", 64),
        "the prediction layer run": PREDICTION_LAYER_RUN,
    },
    "glm4moe-optional": {
        "groups ignored": together(key("expert_group_count", 1), key("expert_group_used_count", 1)),
        "weights normalised": key("expert_weights_norm", True),
    },
}
