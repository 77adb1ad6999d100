"""Gives a Transformers generate() its phases, token latencies and kernels (docs/python.md).

inferprof record -- python examples/transformers_generate.py MODEL [PROMPT [TOKENS]]

MODEL is a folder or a hub's name, of a model that is laid out as Llama is.
"""

from __future__ import annotations

import sys
from typing import Any

import inferprof


def mark_passes(model: Any) -> None:
    """Each call of the model is a pass. The sampling before a token counts as part of its pass."""
    name, tokens = "", 0

    def begin(_module: Any, _args: Any, inputs: dict[str, Any]) -> None:
        nonlocal name, tokens
        # The cache's keyword differs between releases.
        caches = [value for value in inputs.values() if hasattr(value, "get_seq_length")]
        goes_on = any(cache.get_seq_length() > 0 for cache in caches)
        name = "decode" if goes_on and inputs["input_ids"].shape[-1] == 1 else "prefill"
        tokens = inputs["input_ids"].numel()
        inferprof.begin_phase(name)

    model.register_forward_pre_hook(begin, with_kwargs=True)
    model.register_forward_hook(lambda *_: inferprof.end_phase(name, tokens))


def mark_kernel(module: Any, name: str, layer: int | None = None) -> None:
    weight_bytes = sum(weight.nbytes for weight in module.parameters())
    module.register_forward_pre_hook(lambda *_: inferprof.begin_kernel(name, layer))
    module.register_forward_hook(lambda *_: inferprof.end_kernel(name, bytes=weight_bytes))


def main(source: str, prompt: str = "Once upon a time", tokens: str = "64") -> None:
    with inferprof.phase("load"):
        import transformers  # type: ignore[import-not-found,unused-ignore]

        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype="float32")

    if inferprof.is_recorded():
        mark_passes(model)
        for number, layer in enumerate(model.model.layers):
            mark_kernel(layer.self_attn, "self_attn", number)
            mark_kernel(layer.mlp, "mlp", number)
        mark_kernel(model.lm_head, "lm_head")

    inputs = tokenizer(prompt, return_tensors="pt")
    output = model.generate(**inputs, max_new_tokens=int(tokens), do_sample=False)
    print(tokenizer.decode(output[0]))


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
