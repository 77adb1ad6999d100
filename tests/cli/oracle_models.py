"""A small model of each architecture, as llama.cpp's converter would write it.

MODELS["gpt-oss"](Size()).write(path)
"""

import dataclasses
import math
from functools import partial

from harness import SANITIZED
from oracle_weights import EXPERTS, EXPERTS_USED, LEVELS, LEVELS_WITH_TIES, VOCABULARY, Weights

YARN = {
    "rope.scaling.type": "yarn",
    "rope.scaling.factor": 32.0,
    "rope.scaling.original_context_length": 4096,
    "context_length": 131072,
}


def mixtral(size):
    m = Weights("llama", size, 2)
    m.keys["rope.dimension_count"] = m.head_size
    m.ends(levels=LEVELS)
    for _ in m.layers():
        m.attention()
        m.router(m.norm("ffn_norm"))
        m.experts()
    return m


def qwen3moe(size, optional=False):
    """With `optional`: YaRN, a fused QKV, and no key for the experts' width."""
    m = Weights("qwen3moe", size, 2)
    if optional:
        m.keys.update({**YARN, "feed_forward_length": size.hidden * EXPERTS_USED})
    else:
        m.keys.update({"feed_forward_length": 512, "expert_feed_forward_length": size.hidden})
    m.ends(levels=LEVELS)
    for _ in m.layers():
        m.attention(normed=True, fused=optional)
        m.router(m.norm("ffn_norm"))
        m.experts()
    return m


def granite(size, experts=False, optional=False):
    """With `optional`: no RoPE, and a shared expert."""
    m = Weights("granitemoe" if experts else "granite", size, 2)
    scale = 0.05
    m.keys.update({"embedding_scale": 6.0, "residual_scale": 0.6, "logit_scale": 3.0})
    m.keys.update({"attention.scale": scale, "rope.dimension_count": m.head_size})
    if optional:
        m.keys["rope.scaling.finetuned"] = False
    m.ends(scale=6, tied=True, levels=LEVELS if experts else None)
    for _ in m.layers():
        m.attention(scale)
        norm = m.norm("ffn_norm")
        if experts:
            m.router(norm)
            m.experts()
            if optional:
                m.keys["expert_shared_feed_forward_length"] = 2 * size.hidden
                m.feed_forward(2 * size.hidden, "_shexp")
        else:
            m.feed_forward()
    return m


def gpt_oss(size):
    m = Weights("gpt-oss", size, 2, heads=8)
    m.keys.update({**YARN, "rope.freq_base": 150000.0, "attention.sliding_window": 128})
    m.keys["expert_feed_forward_length"] = size.hidden
    m.ends(levels=LEVELS_WITH_TIES)
    for _ in m.layers():
        m.attention(scale=1.3466**2 / 8, bias=True)
        m.output_matrix("attn_output", m.heads * m.head_size, bias=True)
        m.normal("attn_sinks.weight", (m.heads,), 1, 2 + 2 * size.sharpness)
        m.router(m.norm("post_attention_norm"))
        m.router_bias("ffn_gate_inp.bias", 0.6)
        m.experts(bias=True, gain=4)  # a twentieth of the values pass each clamp at 7
    return m


def qwen35(size, experts=False):
    """The dense one has a prediction layer. The other has the real models' sizes of head."""
    state, head_size = (128, 256) if experts else (64, 64)
    m = Weights("qwen35moe" if experts else "qwen35", size, 4 if experts else 5, 4, 2, head_size)
    sections = [11, 11, 10, 0] if experts else [3, 3, 2, 0]
    m.keys.update({"rope.dimension_count": head_size // 4, "rope.dimension_sections": sections})
    m.keys.update({"ssm.group_count": 2, "ssm.time_step_rank": 4, "ssm.conv_kernel": 4})
    m.keys.update({"ssm.state_size": state, "ssm.inner_size": 4 * state})
    m.keys["full_attention_interval"] = interval = 4 if experts else 3
    if experts:
        del m.keys["feed_forward_length"]
        m.keys["expert_feed_forward_length"] = size.hidden
        m.keys["expert_shared_feed_forward_length"] = 2 * size.hidden
    else:
        m.keys["nextn_predict_layers"] = 1
    m.ends(levels=LEVELS if experts else None)
    for layer in m.layers():
        if layer == 4:
            m.prediction_head()
        if layer == 4 or (layer + 1) % interval == 0:
            m.attention(normed=True, gated=True)
        else:
            m.delta_net()
        norm = m.norm("post_attention_norm")
        if experts:
            m.router(norm)
            m.experts(fused=layer % 2 == 1)
            m.matrix("ffn_gate_inp_shexp", m.width, gain=1.5)
            m.feed_forward(2 * size.hidden, "_shexp")
        else:
            m.feed_forward()
    return m


def gemma_feed_forward(m, hidden=None, post_norms=0.6):
    m.norm("post_attention_norm", mean=post_norms)
    m.norm("ffn_norm")
    m.feed_forward(hidden)
    m.norm("post_ffw_norm", mean=post_norms)


def gemma3(size, layers=7):
    m = Weights("gemma3", size, layers, head_size=64 if layers < 62 else 32)
    m.keys.update({"attention.sliding_window": 21, "rope.freq_base": 1e6})
    m.keys.update({"rope.scaling.type": "linear", "rope.scaling.factor": 8.0})
    if layers < 62:
        m.keys["final_logit_softcapping"] = 4.0
    m.ends(scale=math.sqrt(m.width), tied=True)
    for _ in m.layers():
        m.attention(normed=True)
        gemma_feed_forward(m, post_norms=1 / math.sqrt(layers))
    return m


def gemma3_27b(size):
    """Its 62 layers are all that tells that the scores are scaled by width / heads."""
    return gemma3(dataclasses.replace(size, width=64, hidden=32, sharpness=1), 62)


def gemma4(size, experts=False):
    """The dense one is like E2B, and the other like 26B-A4B, with its sizes of head."""
    slides = [True, False] if experts else [True, False, True, False, True, False]
    own_caches, extra = (2, 0) if experts else (4, 32)
    sliding_head, global_head = (256, 512) if experts else (64, 128)
    m = Weights("gemma4", size, len(slides), head_size=global_head)
    kv_heads = [2 if s or not experts else 1 for s in slides]
    hidden = [size.hidden * (1 if layer < own_caches else 2) for layer in range(len(slides))]
    m.keys.update({"attention.sliding_window": 21, "attention.sliding_window_pattern": slides})
    m.keys.update({"rope.freq_base": 1e6, "rope.dimension_count": global_head})
    m.keys.update({"rope.freq_base_swa": 5e3, "rope.dimension_count_swa": sliding_head})
    m.keys["attention.key_length_swa"] = m.keys["attention.value_length_swa"] = sliding_head
    m.keys["attention.shared_kv_layers"] = len(slides) - own_caches
    m.keys.update({"embedding_length_per_layer_input": extra, "final_logit_softcapping": 4.0})
    m.ends(scale=math.sqrt(m.width), tied=True, levels=LEVELS if experts else None)
    m.put("rope_freqs.weight", [1] * (global_head // 8) + [1e30] * (3 * global_head // 8))
    if experts:
        m.keys.update({"attention.head_count_kv": kv_heads, "feed_forward_length": 2 * size.hidden})
        m.keys["expert_feed_forward_length"] = size.hidden
    else:
        m.keys["feed_forward_length"] = hidden
        m.normal("per_layer_token_embd.weight", (extra * len(slides), VOCABULARY), extra**-0.5)
        m.matrix("per_layer_model_proj", m.width, extra * len(slides), gain=0.5)
        m.norm("per_layer_proj_norm", extra)
    for layer in m.layers():
        m.kv_heads, m.head_size = kv_heads[layer], sliding_head if slides[layer] else global_head
        m.attention(scale=1, normed=True)
        gemma_feed_forward(m, 2 * size.hidden if experts else hidden[layer])
        m.put("layer_output_scale.weight", [1.2 if layer % 2 else 0.7])
        if experts:
            if not slides[layer]:
                del m.tensors[f"{m.prefix}attn_v.weight"]
            for name in ("pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"):
                m.norm(name)
            m.router(m.normal("ffn_gate_inp.scale", (m.width,), 3, 14), math.sqrt(m.width))
            m.experts(fused=layer == 0)
            m.normal("ffn_down_exps.scale", (EXPERTS,), 0.25, 1)
        else:
            if layer == len(slides) - 1:  # a file may keep or drop what a sharing layer ignores
                for name in ("attn_k", "attn_v", "attn_k_norm"):
                    del m.tensors[f"{m.prefix}{name}.weight"]
            m.matrix("inp_gate", m.width, extra)
            m.output_matrix("proj", extra, gain=0.03)  # or the norm would undo any wrong factor
            m.norm("post_norm", mean=0.5)
    return m


def phi3(size, original_context=256):
    """LongRoPE takes its long factors if the configured context exceeds the original one."""
    heads, kv_heads = (size.width // 32, 2) if original_context == 256 else (2, 2)
    m = Weights("phi3", size, 2, heads, kv_heads, size.width // heads)
    del m.keys["attention.key_length"], m.keys["attention.value_length"]
    pairs = m.head_size * 3 // 8
    m.keys.update({"rope.dimension_count": 2 * pairs, "attention.sliding_window": 21})
    m.keys["rope.scaling.original_context_length"] = original_context
    m.keys["rope.scaling.attn_factor"] = 1.19
    m.ends()
    m.put("rope_factors_long.weight", (1.1 + 3 * pair for pair in range(pairs)))
    m.put("rope_factors_short.weight", (1.05 + 0.1 * pair for pair in range(pairs)))
    for _ in m.layers():
        m.attention(scale=1.19**2 / math.sqrt(m.head_size), fused=True)
        m.norm("ffn_norm")
        m.matrix("ffn_up", m.width, 2 * size.hidden)
        m.output_matrix("ffn_down", size.hidden)
    return m


def glm4moe(size, optional=False):
    """With `optional`: groups of experts, norms of Q and K, and weights that are not normalised."""
    m = Weights("glm4moe", size, 4)
    m.keys.update({"rope.dimension_count": m.head_size // 2, "nextn_predict_layers": 1})
    m.keys.update({"leading_dense_block_count": 1, "feed_forward_length": 3 * size.hidden})
    m.keys.update({"expert_feed_forward_length": size.hidden, "expert_shared_count": 2})
    if optional:
        m.keys.update({"expert_group_count": 4, "expert_group_used_count": 2})
        m.keys.update({"expert_gating_func": 2, "expert_weights_norm": False})
    else:
        m.keys.update({"expert_group_count": 1, "expert_group_used_count": 1})
        m.keys.update({"expert_weights_norm": True, "expert_weights_scale": 1.5})
    m.ends(levels=LEVELS_WITH_TIES)
    for layer in m.layers():
        m.attention(normed=optional, bias=True)
        norm = m.norm("post_attention_norm")
        if layer == 0:
            m.feed_forward(3 * size.hidden)
            continue
        m.router(norm, gain=2)
        m.router_bias("exp_probs_b.bias", 0.1)
        m.experts()
        m.feed_forward(2 * size.hidden, "_shexp")
        if layer == 3:
            m.prediction_head()
    return m


MODELS = {
    "mixtral": mixtral,
    "qwen3moe": qwen3moe,
    "qwen3moe-optional": partial(qwen3moe, optional=True),
    "granite": granite,
    "granitemoe": partial(granite, experts=True),
    "granitemoe-optional": partial(granite, experts=True, optional=True),
    "gpt-oss": gpt_oss,
    "qwen35": qwen35,
    "qwen35moe": partial(qwen35, experts=True),
    "gemma3": gemma3,
    "gemma3-27b": gemma3_27b,
    "gemma4": gemma4,
    "gemma4-experts": partial(gemma4, experts=True),
    "phi3-long": phi3,
    "phi3-short": partial(phi3, original_context=512),
    "glm4moe": glm4moe,
    "glm4moe-optional": partial(glm4moe, optional=True),
}
# For the tests that the other variants would only repeat.
PLAIN = [name for name in MODELS if not name.endswith(("-optional", "-27b", "-short"))]
if SANITIZED:  # these reach every step of the pass
    PLAIN = ["gpt-oss", "qwen35moe", "gemma4", "gemma4-experts", "glm4moe"]
