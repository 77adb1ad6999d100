"""The parts from which oracle_models.py builds F32 models that expose mistakes.

Random weights of the usual kind hide most mistakes: attention is nearly uniform, norms can be
swapped, and no clamp is reached. Here every branch adds about as much as the residual holds, and
attention is sharp.

Rounding can flip a router's near tie, which changes the logits abruptly. So each expert has one
channel of the residual that only the embedding writes, and routers read those channels alone.
They hold a few levels, far apart, in an order that depends on the token. Where a router has a
bias, several experts have the very same level, and the bias decides between them.
"""

import array
import dataclasses
import math
import random
import statistics
import struct

from gguf_models import tokenizer_keys, write_gguf

VOCABULARY, EXPERTS, EXPERTS_USED = 288, 8, 3
QUANTILES = [statistics.NormalDist().inv_cdf((i + 0.5) / 256) for i in range(256)]
LEVELS = [0.4 * i - 1.4 for i in range(EXPERTS)]
LEVELS_WITH_TIES = [2, 2, 0, 0, 0, 0, -2, -2]
BIAS_STEPS = [0, 1, 4, 9, 15, 22, 32, 34]  # no two pairs have the same sum, so groups never tie


@dataclasses.dataclass(frozen=True)
class Size:
    width: int = 192
    hidden: int = 96  # of a feed-forward network, and of an expert
    sharpness: float = 2.5  # the standard deviation of attention's scores


@dataclasses.dataclass
class Tensor:
    shape: tuple  # as in GGUF: a row's length comes first
    values: array.array


class Weights:
    """Keys are without the architecture's prefix. Methods add tensors to the current layer."""

    def __init__(self, architecture, size, layers, heads=4, kv_heads=2, head_size=64):
        self.architecture, self.size, self.width = architecture, size, size.width
        self.heads, self.kv_heads, self.head_size = heads, kv_heads, head_size
        self.generator = random.Random(architecture)
        self.tensors, self.prefix, self.routing_channels = {}, "", []
        self.tokenizer = tokenizer_keys(VOCABULARY)
        self.keys = {
            "block_count": layers,
            "context_length": 4096,
            "embedding_length": size.width,
            "feed_forward_length": size.hidden,
            "attention.head_count": heads,
            "attention.head_count_kv": kv_heads,
            "attention.key_length": head_size,
            "attention.value_length": head_size,
            "attention.layer_norm_rms_epsilon": 1e-3,
            "rope.freq_base": 50000.0,
        }

    def write(self, path):
        keys = {f"{self.architecture}.{key}": value for key, value in self.keys.items()}
        write_gguf(
            path,
            {"general.architecture": self.architecture, **keys, **self.tokenizer},
            [(name, t.shape, "f32", t.values.tobytes()) for name, t in self.tensors.items()],
        )

    def layers(self):
        for layer in range(self.keys["block_count"]):
            self.prefix = f"blk.{layer}."
            yield layer
        self.prefix = ""

    def put(self, name, values, shape=None):
        values = array.array("f", values)
        self.tensors[self.prefix + name] = Tensor(shape or (len(values),), values)
        return values

    def normal(self, name, shape, deviation, mean=0):
        table = struct.pack("<256f", *(mean + deviation * q for q in QUANTILES))
        picks = self.generator.randbytes(math.prod(shape))
        data = bytearray(4 * len(picks))
        for byte in range(4):
            data[byte::4] = picks.translate(table[byte::4])
        return self.put(name, data, shape)

    def norm(self, name, length=None, mean=1):
        return self.normal(f"{name}.weight", (length or self.width,), 0.2 * mean, mean)

    def matrix(self, name, *shape, gain=1, bias=False):
        self.normal(f"{name}.weight", shape, gain / math.sqrt(shape[0]))
        if bias:
            self.normal(f"{name}.bias", shape[1:], 0.3 * gain)

    def output_matrix(self, name, columns, *experts, gain=1, bias=False):
        """One that adds to the residual, but not to the routing channels."""
        self.matrix(name, columns, self.width, *experts, gain=gain, bias=bias)
        for suffix, length in {"weight": columns, **({"bias": 1} if bias else {})}.items():
            values = self.tensors[f"{self.prefix}{name}.{suffix}"].values
            zeros = array.array("f", [0] * length)
            for first in range(0, len(values) // length, self.width):
                for row in (first + channel for channel in self.routing_channels):
                    values[row * length : (row + 1) * length] = zeros

    def ends(self, scale=1, tied=False, levels=None):
        """The embedding, which the architecture multiplies by `scale`, and the output."""
        values = self.normal("token_embd.weight", (self.width, VOCABULARY), 1 / scale)
        if levels:
            self.keys.update({"expert_count": EXPERTS, "expert_used_count": EXPERTS_USED})
            self.routing_channels = [
                (e + 1) * self.width // EXPERTS - 1 - e for e in range(EXPERTS)
            ]
            for token in range(VOCABULARY):
                shuffled = self.generator.sample(levels, EXPERTS)
                for channel, level in zip(self.routing_channels, shuffled):
                    values[token * self.width + channel] = level / scale
        self.norm("output_norm")
        if not tied:
            self.matrix("output", self.width, VOCABULARY)

    def attention(self, scale=None, normed=False, gated=False, fused=False, bias=False):
        """`scale` is what the architecture multiplies the scores by."""
        queries, keys = self.heads * self.head_size, self.kv_heads * self.head_size
        sharpness = self.size.sharpness / (scale * math.sqrt(self.head_size) if scale else 1)
        gain = 1.5 if normed else math.sqrt(sharpness)
        self.norm("attn_norm")
        if fused:
            self.matrix("attn_qkv", self.width, queries + 2 * keys, gain=gain)
        else:
            self.matrix("attn_q", self.width, queries * (1 + gated), gain=gain, bias=bias)
            self.matrix("attn_k", self.width, keys, gain=gain, bias=bias)
            self.matrix("attn_v", self.width, keys, gain=1.5, bias=bias)
        if normed:
            self.norm("attn_q_norm", self.head_size, math.sqrt(sharpness))
            self.norm("attn_k_norm", self.head_size, math.sqrt(sharpness))
        self.output_matrix("attn_output", queries, gain=1 + gated)

    def delta_net(self):
        size, heads = self.keys["ssm.state_size"], self.keys["ssm.time_step_rank"]
        channels = (2 * self.keys["ssm.group_count"] + heads) * size
        self.norm("attn_norm")
        self.matrix("attn_qkv", self.width, channels)
        self.matrix("attn_gate", self.width, heads * size)
        self.matrix("ssm_conv1d", self.keys["ssm.conv_kernel"], channels)
        self.matrix("ssm_alpha", self.width, heads)
        self.matrix("ssm_beta", self.width, heads, gain=1.5)
        self.normal("ssm_dt.bias", (heads,), 1)
        # The first head forgets within a few tokens, and the last remembers a whole prompt.
        self.put("ssm_a", (-0.5 * 0.01 ** (head / (heads - 1)) for head in range(heads)))
        self.norm("ssm_norm", size)
        self.output_matrix("ssm_out", heads * size)

    def feed_forward(self, hidden=None, suffix=""):
        hidden = hidden or self.size.hidden
        self.matrix(f"ffn_gate{suffix}", self.width, hidden)
        self.matrix(f"ffn_up{suffix}", self.width, hidden)
        self.output_matrix(f"ffn_down{suffix}", hidden)

    def router(self, factors, gain=1):
        """Each expert gets one routing channel, whose factor (a norm's weight) is undone."""
        values = [0] * (self.width * EXPERTS)
        for expert, channel in enumerate(self.generator.sample(self.routing_channels, EXPERTS)):
            values[expert * self.width + channel] = gain / factors[channel]
        self.put("ffn_gate_inp.weight", values, (self.width, EXPERTS))

    def router_bias(self, name, largest):
        steps = self.generator.sample(BIAS_STEPS, EXPERTS)
        self.put(name, (largest * step / max(steps) for step in steps))

    def experts(self, fused=False, bias=False, gain=1):
        hidden = self.size.hidden
        if fused:
            self.matrix("ffn_gate_up_exps", self.width, 2 * hidden, EXPERTS, gain=gain)
        else:
            self.matrix("ffn_gate_exps", self.width, hidden, EXPERTS, gain=gain, bias=bias)
            self.matrix("ffn_up_exps", self.width, hidden, EXPERTS, gain=gain, bias=bias)
        self.output_matrix("ffn_down_exps", hidden, EXPERTS, gain=2 / gain**2, bias=bias)

    def prediction_head(self):
        """What makes a layer one of the `nextn_predict_layers`, which decoding skips."""
        self.matrix("nextn.eh_proj", 2 * self.width, self.width)
        for name in ("enorm", "hnorm", "shared_head_norm"):
            self.norm(f"nextn.{name}")
