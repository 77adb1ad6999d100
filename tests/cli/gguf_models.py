"""Small GGUF files with random weights, of several architectures that llama.cpp runs.

model = Model("qwen3moe", experts=16, experts_used=2).write(path)
model.bytes["blk.0.ffn_up_exps.weight"]
"""

import dataclasses
import math
import random
import struct

ALIGNMENT = 32
# ggml's number, and the values and bytes of a block.
TYPES = {"f32": (0, 1, 4), "f16": (1, 1, 2), "q4_0": (2, 32, 18), "q8_0": (8, 32, 34)}
BOOLEAN, INTEGER, SIGNED, REAL, TEXT, LIST = 7, 4, 5, 6, 8, 9


def encode(value, in_list=False):
    """GGUF's type of a value, and its bytes."""
    if isinstance(value, str):
        return TEXT, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        items = [encode(item, in_list=True) for item in value]
        return LIST, struct.pack("<IQ", items[0][0], len(items)) + b"".join(i[1] for i in items)
    kinds = {bool: (BOOLEAN, "?"), int: (SIGNED if in_list else INTEGER, "i"), float: (REAL, "f")}
    kind, code = kinds[type(value)]
    return kind, struct.pack("<" + code, value)


def random_values(generator, kind, size):
    """Values of either sign and about 0.03 in size."""
    data = bytearray(generator.randbytes(size))
    step = TYPES[kind][2]
    if kind in ("f32", "f16"):
        exponent = 0x3C if kind == "f32" else 0x28
        signs = bytes(byte & 0x80 | exponent for byte in range(256))
        data[step - 1 :: step] = data[step - 1 :: step].translate(signs)
    else:
        data[1::step] = (b"\x0c" if kind == "q8_0" else b"\x1c") * (size // step)
    return data


def tokenizer_keys(size):
    """A SentencePiece vocabulary that spells every text byte by byte."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    words = size - len(tokens)
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens + [f"\u2581w{i}" for i in range(words)],
        "tokenizer.ggml.scores": [0.0] * size,
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * words,
    }


def write_gguf(path, keys, tensors):
    """Each tensor is its name, shape, type and bytes."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys))
    for key, value in keys.items():
        kind, encoded = encode(value)
        head += encode(key)[1] + struct.pack("<I", kind) + encoded
    data = bytearray()
    for name, shape, kind, values in tensors:
        head += encode(name)[1]
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, TYPES[kind][0], len(data))
        data += values
        data += bytes(-len(data) % ALIGNMENT)
    path.write_bytes(head + bytes(-len(head) % ALIGNMENT) + data)


@dataclasses.dataclass
class Model:
    architecture: str = "llama"  # or qwen3moe, gpt-oss, gemma3, qwen35, mamba2
    layers: int = 4
    width: int = 256
    hidden: int = 512  # of the feed-forward network, or of each expert
    heads: int = 4
    kv_heads: int = 2
    vocabulary: int = 512
    experts: int = 0
    experts_used: int = 0
    window: int = 0  # gemma3 has it in five layers of six, and gpt-oss in one of two
    tied: bool = False
    type: str = "q8_0"
    types: dict = dataclasses.field(default_factory=dict)  # of single tensors, by name
    bytes: dict = dataclasses.field(default_factory=dict)  # of each tensor, once written

    STATE = 64  # the size of a recurrent head

    @property
    def head_size(self):
        return self.width // self.heads

    def keys(self):
        own = {
            "block_count": self.layers,
            "context_length": 4096,
            "embedding_length": self.width,
            "feed_forward_length": self.hidden,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.layer_norm_rms_epsilon": 1e-5,
        }
        if self.experts:
            own["expert_count"] = self.experts
            own["expert_used_count"] = self.experts_used
            own["expert_feed_forward_length"] = self.hidden
        if self.window:
            own["attention.sliding_window"] = self.window
        if self.architecture in ("qwen35", "mamba2"):
            own["ssm.conv_kernel"] = 4
            own["ssm.inner_size"] = 2 * self.width
            own["ssm.state_size"] = self.STATE
            own["ssm.time_step_rank"] = 2 * self.width // self.STATE
            own["ssm.group_count"] = 2
        if self.architecture == "mamba2":
            own["attention.head_count"] = own["ssm.time_step_rank"]
        if self.architecture == "qwen35":
            own["full_attention_interval"] = 4
            own["rope.dimension_sections"] = [self.head_size // 4] + [self.head_size // 8] * 2 + [0]
        return {
            "general.architecture": self.architecture,
            **{f"{self.architecture}.{key}": value for key, value in own.items()},
            **tokenizer_keys(self.vocabulary),
        }

    def attention(self):
        width, narrow = self.width, self.kv_heads * self.head_size
        yield "attn_q.weight", (width, width * (2 if self.architecture == "qwen35" else 1))
        yield "attn_k.weight", (width, narrow)
        yield "attn_v.weight", (width, narrow)
        yield "attn_output.weight", (width, width)
        if self.architecture == "gpt-oss":
            yield "attn_output.bias", (width,)
            yield "attn_sinks.weight", (self.heads,)
        elif self.architecture != "llama":
            yield "attn_q_norm.weight", (self.head_size,)
            yield "attn_k_norm.weight", (self.head_size,)

    def recurrence(self):
        inner = 2 * self.width
        heads, mixed = inner // self.STATE, inner + 4 * self.STATE
        yield "ssm_conv1d.weight", (4, mixed)
        yield "ssm_dt.bias", (heads,)
        yield "ssm_out.weight", (inner, self.width)
        if self.architecture == "mamba2":
            yield "ssm_in.weight", (self.width, inner + mixed + heads)
            yield "ssm_conv1d.bias", (mixed,)
            yield "ssm_a", (1, heads)
            yield "ssm_d", (1, heads)
            yield "ssm_norm.weight", (inner // 2, 2)
        else:
            yield "attn_qkv.weight", (self.width, mixed)
            yield "attn_gate.weight", (self.width, inner)
            yield "ssm_a", (heads,)
            yield "ssm_alpha.weight", (self.width, heads)
            yield "ssm_beta.weight", (self.width, heads)
            yield "ssm_norm.weight", (self.STATE,)

    def feed_forward(self):
        norms = {
            "gemma3": ("post_attention_norm", "ffn_norm", "post_ffw_norm"),
            "gpt-oss": ("post_attention_norm",),
            "qwen35": ("post_attention_norm",),
        }
        for norm in norms.get(self.architecture, ("ffn_norm",)):
            yield f"{norm}.weight", (self.width,)
        up, down = (self.width, self.hidden), (self.hidden, self.width)
        matrices = {"ffn_gate": up, "ffn_up": up, "ffn_down": down}
        if self.experts:
            matrices = {f"{name}_exps": (*shape, self.experts) for name, shape in matrices.items()}
            matrices["ffn_gate_inp"] = (self.width, self.experts)
        for name, shape in matrices.items():
            yield f"{name}.weight", shape
            if self.architecture == "gpt-oss":
                yield f"{name}.bias", shape[1:]

    def tensors(self):
        yield "token_embd.weight", (self.width, self.vocabulary)
        yield "output_norm.weight", (self.width,)
        if not self.tied:
            yield "output.weight", (self.width, self.vocabulary)
        for layer in range(self.layers):
            recurs = self.architecture == "mamba2" or (
                self.architecture == "qwen35" and layer % 4 != 3
            )
            parts = [("attn_norm.weight", (self.width,))]
            parts += self.recurrence() if recurs else self.attention()
            parts += self.feed_forward() if self.architecture != "mamba2" else []
            yield from ((f"blk.{layer}.{name}", shape) for name, shape in parts)

    def type_of(self, name, shape):
        plain = ("norm", "conv1d", "gate_inp")
        is_matrix = len(shape) > 1 and name.endswith("weight") and not any(w in name for w in plain)
        return self.types.get(name, self.type if is_matrix else "f32")

    def write(self, path):
        generator = random.Random(1)
        tensors = []
        for name, shape in self.tensors():
            kind = self.type_of(name, shape)
            _, block_values, block_bytes = TYPES[kind]
            count = math.prod(shape)
            self.bytes[name] = count // block_values * block_bytes
            if "norm" in name or name.endswith("ssm_a"):
                values = struct.pack("<f", 1 if "norm" in name else -1) * count
            else:
                values = random_values(generator, kind, self.bytes[name])
            tensors.append((name, shape, kind, values))
        write_gguf(path, self.keys(), tensors)
        return self
