"""Logits at every position, from our engine and from llama.cpp, and how far they are apart."""

import array
import math
import random
import string
import struct

from harness import BUILD, Case, outside
from oracle_models import MODELS
from oracle_weights import VOCABULARY, Size

CONTEXT = 512
PROMPT = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=436))
TOKENS = [1, *(3 + byte for byte in f"\u2581{PROMPT}".encode())]
TOLERANCE = 0.01


def errors(ours, theirs):
    """For each position, the length of the logits' difference over that of llama.cpp's."""
    assert len(ours) == len(theirs) == len(TOKENS) * VOCABULARY
    rows = (slice(first, first + VOCABULARY) for first in range(0, len(ours), VOCABULARY))
    ratios = (math.dist(ours[row], theirs[row]) / math.hypot(*theirs[row]) for row in rows)
    return [math.inf if math.isnan(ratio) else ratio for ratio in ratios]


class LogitsCase(Case):
    def setUp(self):
        super().setUp()
        self.environment["OMP_WAIT_POLICY"] = "passive"  # some tests have more threads than cores

    def write(self, name, change=None, size=None):
        model = MODELS[name](size or Size())
        if change:
            change(model)
        model.write(self.folder / "m.gguf")
        return "m.gguf"

    def our_logits(self, model, threads=1, batch=64, sequences=1):
        (self.folder / "tokens").write_bytes(array.array("i", TOKENS).tobytes())
        words = (BUILD / "tests/cli/write_logits", model, CONTEXT, threads, batch, sequences)
        with open(self.folder / "tokens") as tokens, open(self.folder / "logits", "w") as logits:
            self.execute(*words, stdin=tokens, stdout=logits)
        return array.array("f", (self.folder / "logits").read_bytes())

    def their_logits(self, model):
        """Flash attention is off because it adds up the values in F16."""
        program = outside("INFERPROF_TEST_LLAMA") / "llama-results"
        words = ("-m", model, "-p", PROMPT, "-c", CONTEXT, "-t", 1, "-fa", "off", "-fit", "off")
        self.execute(program, *words, "-o", "results.gguf")
        # The file ends with the tokens and the logits, and neither needs padding.
        data = (self.folder / "results.gguf").read_bytes()
        start = len(data) - 4 * len(TOKENS) * VOCABULARY
        self.assertTrue(data[:start].endswith(struct.pack(f"<{len(TOKENS)}i", *TOKENS)))
        return array.array("f", data[start:])
