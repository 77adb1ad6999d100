"""Every architecture works in every command that runs a model, and what is not used is refused."""

import json
import math
import re

from harness import main
from oracle import CONTEXT, PROMPT, TOKENS, LogitsCase
from oracle_models import MODELS, PLAIN
from oracle_weights import EXPERTS, VOCABULARY, Size

QUIET = ("--no-html", "--profile", "p.ifp", "--rate", 0)


def row(logits, position):
    return logits[position * VOCABULARY : (position + 1) * VOCABULARY]


class Commands(LogitsCase):
    def rows(self, *words):
        return [json.loads(line) for line in self.inferprof(*words, *QUIET).stdout.splitlines()]

    def check_run(self, logits):
        """The prompt is short, since LongRoPE must go by the context that is asked for."""
        words = (
            "-p",
            PROMPT[:96],
            "-c",
            CONTEXT,
            "-n",
            3,
            "--temp",
            0,
            "--ignore-eos",
            "--rate",
            0,
        )
        first, _, _ = self.generated_ids("m.gguf", *words)
        last = row(logits, 99)  # after BOS and the three bytes of a leading space
        self.assertEqual(last[first], max(last))

    def check_costs(self):
        """The two passes that check_run() decoded, at 101 and 102 positions, against the model."""
        ((weights, ops, near, window, far, state),) = self.query(
            "SELECT pass_bytes, token_ops, position_bytes, window_positions, far_position_bytes, "
            "state_bytes FROM models"
        )
        report = json.loads(self.inferprof("report", "p.ifp", "--json").stdout)
        kernels = [k for k in report["kernels"] if k["phase"] == "decode"]
        products = [k for k in kernels if k["name"] not in ("attention", "recurrent")]
        # They differ by the embeddings' rows and the convolutions' weights.
        self.assertAlmostEqual(sum(k["bytes"] for k in products) / (2 * weights), 1, delta=0.007)
        self.assertAlmostEqual(sum(k["ops"] for k in products) / (2 * ops), 1, delta=0.007)
        read = {k["name"]: k["bytes"] / 2 for k in kernels}
        inside = min(101.5, window or math.inf)
        self.assertEqual(read["attention"], near * inside + (far or 0) * (101.5 - inside))
        # The engine keeps the convolution's past once for each value head.
        self.assertAlmostEqual(read.get("recurrent", 0), state or 0, delta=0.05 * (state or 0))

    def check_perplexity(self, logits):
        """The first chunk is the prompt. The others show that nothing of a chunk lingers."""
        (self.folder / "text").write_text(PROMPT * 4)
        words = ("-m", "m.gguf", "-f", "text", "-c", len(TOKENS), "--chunks", 3, "-t", 1)
        alone = self.inferprof("perplexity", *words, "--ppl-output-type", 1, *QUIET).stdout
        shared = self.inferprof("perplexity", *words, "--ppl-output-type", 1, "-dp", 2, *QUIET)
        self.assertEqual(shared.stdout, alone)
        surprisals = [
            math.log(sum(map(math.exp, row(logits, at)))) - row(logits, at)[TOKENS[at + 1]]
            for at in range(len(TOKENS) // 2, len(TOKENS) - 1)
        ]
        self.assertAlmostEqual(float(alone.split()[2]), sum(surprisals) / len(surprisals), 4)

    def check_benchmarks(self):
        words = ("-m", "m.gguf", "-p", 5, "-n", 2, "-d", 30, "-r", 2, "-o", "jsonl")
        rows = self.rows("bench", *words)
        self.assertEqual([(r["n_prompt"], r["n_gen"]) for r in rows], [(5, 0), (0, 2)])
        words = ("-m", "m.gguf", "-npp", 30, "-ntg", 2, "-npl", "1,5", "-pps", "-dp", 2, "-t", 1)
        rows = self.rows("batched-bench", *words, "--output-format", "jsonl")
        self.assertEqual([r["pl"] for r in rows if r["speed_tg"] > 0], [1, 5])

    def test_every_command(self):
        for name in PLAIN:
            with self.subTest(name):
                logits = self.our_logits(self.write(name))
                self.check_run(logits)
                self.check_costs()
                self.check_perplexity(logits)
                self.check_benchmarks()

    def assert_model_refused(self, model, cause):
        model.write(self.folder / "m.gguf")
        self.assert_refused(("run", "-m", "m.gguf", "-p", "a"), "unsupported", cause)

    def test_a_tensor_that_would_be_ignored_is_refused(self):
        for name, tensor, length in (
            ("qwen3moe", "blk.1.ffn_up_exps.scale", EXPERTS),
            ("qwen3moe", "blk.1.exp_probs_b.bias", EXPERTS),
            ("qwen3moe-optional", "blk.0.attn_qkv.bias", 512),
            ("granite", "blk.1.ffn_down.bias", 192),
            ("gpt-oss", "blk.0.attn_q_norm.weight", 64),
            ("qwen35", "blk.0.ssm_out.scale", 1),
            ("gemma4", "blk.5.attn_output.scale", 1),
            ("phi3-long", "output.bias", VOCABULARY),
            ("glm4moe", "blk.2.attn_sinks.weight", 4),
        ):
            with self.subTest(name, tensor=tensor):
                model = MODELS[name](Size())
                model.put(tensor, [2] * length)
                self.assert_model_refused(model, tensor)

    def test_a_key_that_would_be_ignored_is_refused(self):
        for name, key, value in (
            ("mixtral", "expert_gating_func", 2),
            ("qwen3moe", "expert_weights_scale", 2.5),
            ("granitemoe", "final_logit_softcapping", 30.0),
            ("gpt-oss", "rope.scaling.yarn_log_multiplier", 0.1),
            ("qwen35", "rope.dimension_sections", [2, 2, 2, 2]),
            ("qwen35moe", "attention.causal", False),
            ("gemma3", "attn_logit_softcapping", 50.0),
            ("gemma3", "attention.shared_kv_layers", 2),
            ("phi3-long", "residual_scale", 0.5),
        ):
            with self.subTest(name, key=key):
                model = MODELS[name](Size())
                model.keys[key] = value
                self.assert_model_refused(model, key)

    def test_published_files_that_do_not_run_are_named_and_described(self):
        small, large = MODELS["gemma3"](Size()), MODELS["gemma3"](Size())
        small.keys["rope.global.freq_base"] = small.keys.pop("rope.freq_base")
        large.keys["vision.block_count"] = 27
        del large.keys["attention.layer_norm_rms_epsilon"]
        draft = MODELS["qwen35"](Size())
        draft.tensors = {n: t for n, t in draft.tensors.items() if not re.match(r"blk\.[0-3]", n)}
        mixtral = MODELS["mixtral"](Size())
        mixtral.tensors["blk.0.ffn_down.0.weight"] = mixtral.tensors.pop(
            "blk.0.ffn_down_exps.weight"
        )
        for model, cause in (
            (small, "Ollama's own layout is unsupported (gemma3.rope.global.freq_base)"),
            (large, "Ollama's own layout is unsupported (gemma3.vision.block_count)"),
            (draft, "only the layers that draft tokens"),
            (mixtral, "made after April 2024"),
        ):
            with self.subTest(cause):
                model.write(self.folder / "m.gguf")
                self.assert_refused(("run", "-m", "m.gguf", "-p", "a"), cause)
                facts = json.loads(self.inferprof("model", "info", "m.gguf", "--json").stdout)
                self.assertIn(cause, facts["why_not_run"])
                self.assertEqual(facts["width"], Size().width)


if __name__ == "__main__":
    main()
