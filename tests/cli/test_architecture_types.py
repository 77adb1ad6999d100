"""Architectures in files from llama-quantize. benchmarks/accuracy.py can try every other pair."""

import json
import re

from harness import main, outside
from oracle import PROMPT, LogitsCase, errors
from oracle_weights import Size

# Rows that K-quants take, and attention that does not magnify the rounding of inputs to 8 bits.
SIZE = Size(width=256, hidden=256, sharpness=1)
# A model, a recipe, and a type that the recipe must give it.
FILES = (
    ("gpt-oss", "MXFP4_MOE", "MXFP4"),
    ("qwen3moe", "Q4_K_M", "Q4_K"),
    ("qwen35", "IQ4_XS", "IQ4_XS"),
    ("gemma4-experts", "Q3_K_M", "Q3_K"),
    ("granitemoe", "Q2_K", "Q2_K"),
    ("phi3-long", "IQ4_NL", "IQ4_NL"),
)


def perplexity(log):
    """After three chunks of the four: llama.cpp can exit before its last lines are out."""
    return float(re.search(r"\[3\]([\d.]+),", log)[1])


class Types(LogitsCase):
    def test_logits_and_perplexity_agree(self):
        llama = outside("INFERPROF_TEST_LLAMA")
        (self.folder / "text").write_text(PROMPT * 3)
        words = ("-m", "q.gguf", "-f", "text", "-c", 256, "-b", 256, "--chunks", 4, "-t", 1)
        for name, recipe, kind in FILES:
            with self.subTest(f"{name} {recipe}"):
                self.execute(
                    llama / "llama-quantize", self.write(name, size=SIZE), "q.gguf", recipe
                )
                info = self.inferprof("model", "info", "q.gguf", "--tensors", "--json").stdout
                self.assertIn(kind, {tensor["type"] for tensor in json.loads(info)["tensors"]})
                apart = errors(self.our_logits("q.gguf"), self.their_logits("q.gguf"))
                self.assertLess(max(apart), 0.06)
                theirs = self.execute_llama("[3]", llama / "llama-perplexity", *words).stdout
                ours = self.measure("perplexity", *words)[1]
                self.assertAlmostEqual(perplexity(ours) / perplexity(theirs), 1, delta=0.01)


if __name__ == "__main__":
    main()
