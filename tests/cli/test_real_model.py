"""Real weights, with llama.cpp as the oracle."""

import json
import re
import unittest

from harness import SANITIZED, Case, main, outside

PROMPTS = (
    "what is a LLM?",
    "The capital of France is",
    "def fibonacci(n):\n",
    "Once upon a time, in 1987, a café in Zürich",
    "<|im_start|>user\nExplain gravity to a child.<|im_end|>\n<|im_start|>assistant\n",
)
# What llama-perplexity (b9802, -fa off) gives granite-3.1-1b-a400m-instruct in F16 on WikiText-2's
# first 512 tokens. A build without AVX is too slow to ask each time.
GRANITE_PERPLEXITY = 6.5272


class RealModel(Case):
    def text(self, model, prompt, *words):
        _, log = self.measure(
            "run", "-m", model, "-p", prompt, "--no-display-prompt", "--ignore-eos", *words
        )
        return log[: log.rindex("profile:")].rstrip()

    def test_a_folder_answers_sensibly(self):
        folder = outside("INFERPROF_TEST_MODEL")
        self.assertIn(" Paris", self.text(folder, PROMPTS[1], "--temp", 0, "-n", 8))

    @unittest.skipIf(SANITIZED, "too slow under sanitizers")
    def test_greedy_text_and_tokens_equal_llama_cpp(self):
        folder, llama = outside("INFERPROF_TEST_MODEL"), outside("INFERPROF_TEST_LLAMA")
        self.inferprof("model", "convert", folder, "--type", "f16", "-o", "m.gguf")
        for prompt in PROMPTS:
            with self.subTest(prompt):
                words = ("-m", "m.gguf", "-p", prompt)
                self.assertEqual(
                    json.loads(self.inferprof("tokenize", *words, "--ids").stdout),
                    json.loads(self.execute(llama / "llama-tokenize", *words, "--ids").stdout),
                )
                greedy = ("--temp", 0, "-n", 64, "-c", 256, "-no-cnv")
                theirs = self.execute_llama(
                    "sampling time",
                    llama / "llama-completion",
                    *words,
                    *greedy,
                    "--no-display-prompt",
                    "--ignore-eos",
                )
                self.assertEqual(self.text("m.gguf", prompt, *greedy), theirs.stdout.rstrip())

    @unittest.skipIf(SANITIZED, "too slow under sanitizers")
    def test_a_mixture_of_experts_has_llama_cpp_s_perplexity(self):
        folder = outside("INFERPROF_TEST_EXPERTS_MODEL")
        text = (outside("INFERPROF_TEST_DATA") / "text/wiki.test.raw").read_text()
        (self.folder / "t.txt").write_text(text[:6000])
        words = ("-m", folder, "--type", "bf16", "-f", "t.txt", "-c", 512, "--chunks", 1)
        ours = float(re.search(r"PPL = ([\d.]+)", self.measure("perplexity", *words)[1])[1])
        self.assertAlmostEqual(ours / GRANITE_PERPLEXITY, 1, delta=0.005)


if __name__ == "__main__":
    main()
