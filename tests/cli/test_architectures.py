"""Every architecture's logits at every position, with llama.cpp as the oracle."""

import math

from harness import SANITIZED, main
from oracle import TOLERANCE, LogitsCase, errors
from oracle_mistakes import MISTAKES
from oracle_models import MODELS, PLAIN
from oracle_weights import VOCABULARY


class Architectures(LogitsCase):
    def test_logits_agree_and_would_not_after_a_mistake(self):
        for name in MODELS:
            theirs = self.their_logits(self.write(name))
            with self.subTest(name):
                self.assertLess(max(errors(self.our_logits("m.gguf"), theirs)), TOLERANCE)
            for mistake, change in () if SANITIZED else MISTAKES.get(name, {}).items():
                with self.subTest(f"{name}: {mistake}"):
                    ours = self.our_logits(self.write(name, change))
                    self.assertGreater(max(errors(ours, theirs)), 2 * TOLERANCE)

    def test_logits_are_the_same_whatever_the_threads_and_the_batch(self):
        for name in PLAIN:
            expected = self.our_logits(self.write(name), threads=1, batch=440)
            for threads, batch, sequences in ((2, 1, 1), (3, 37, 2)):
                with self.subTest(name, threads=threads, batch=batch, sequences=sequences):
                    logits = self.our_logits("m.gguf", threads, batch, sequences)
                    self.assertEqual(max(errors(logits, expected)), 0)

    def test_suppressed_tokens_are_never_chosen(self):
        expected, tokens = self.our_logits(self.write("gemma4")), [5, VOCABULARY - 1]
        self.write(
            "gemma4", lambda m: m.tokenizer.update({"tokenizer.ggml.suppress_tokens": tokens})
        )
        for first in range(0, len(expected), VOCABULARY):
            for token in tokens:
                expected[first + token] = -math.inf
        self.assertTrue(self.our_logits("m.gguf") == expected)


if __name__ == "__main__":
    main()
