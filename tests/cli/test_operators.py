"""The operator probes on known answers: in stand-ins for ggml, and in a real llama.cpp."""

import json
import re

from gguf_models import Model
from harness import BUILD, PROGRAM, Case, main, measuring, outside, timing

STAND_INS = BUILD / "tests/probes/ggml/stand_in"
DENSE = {"embed", "norm", "qkv", "attention", "attention_out", "gate_up", "down", "logits"}
EXPERTS = {"router", "experts_gate_up", "experts_down"}
OUTSIDE_GRAPHS = {"graph", "program", "wake"}


def in_phase(report, table, phase):
    return [row for row in report[table] if row["phase"] == phase]


def total(rows, key):
    return sum(row[key] for row in rows)


def tokens_by_phase(report):
    """Of the phases that the probes timed, but not the warm-ups."""
    rows = [row for row in report["phases"] if row["tokens"] and row["source"] == "inferprof"]
    return [(row["name"], row["tokens"]) for row in rows if row["name"] != "warm-up"]


class Probed(Case):
    def record(self, *command, options=()):
        """The report, and what the program printed."""
        words = ["record", *options, "--profile", "p.ifp", "--no-html", "--", *command]
        done = self.inferprof(*words)
        return json.loads(self.inferprof("report", "p.ifp", "--json").stdout), done

    def kernel(self, report, phase, name):
        (row,) = (row for row in in_phase(report, "kernels", phase) if row["name"] == name)
        return row

    def assert_adds_up(self, report, phase, printed_s):
        kernels = in_phase(report, "kernels", phase)
        inside = [row for row in kernels if row["name"] not in OUTSIDE_GRAPHS]
        operators = in_phase(report, "operators", phase)
        for key in ("bytes", "ops", "calls"):
            self.assertEqual(total(operators, key), total(inside, key), key)
        with timing():
            self.assertAlmostEqual(total(kernels, "time_s") / printed_s, 1, delta=0.03)
            self.assertAlmostEqual(
                total(operators, "time_s") / total(inside, "time_s"), 1, delta=0.03
            )

    def assert_waited_for(self, report, thread, kernel):
        with timing():
            self.assertEqual(
                [row["thread"] for row in report["team"] if row["waited_for"]], [thread]
            )
            self.assertIn(f"waited for {thread}", report["notes"]["team"])
            worst = max(in_phase(report, "operators", "decode"), key=lambda row: row["wait_s"])
            self.assertEqual((worst["name"], worst["kernel"]), ("ROPE", kernel))


class StandIns(Probed):
    PROMPT, GENERATED = 40, 30
    # From stand_in/model.h: the bytes of a feed-forward matrix, and of a position in the cache.
    LAYERS, MATRIX, POSITION = 3, 64 * 96 // 32 * 34, 2 * 32 * 2

    def run_on(self, name, threads, **options):
        words = [STAND_INS / f"on-{name}", threads, self.PROMPT, self.GENERATED]
        report, done = self.record(*words, **options)
        return report, {phase: float(s) for phase, s in re.findall(r"(\w+) (\S+)", done.stdout)}

    def check_layout(self, name):
        report, printed = self.run_on(name, 2)
        self.assertEqual(report["run"]["probes"], "operators")
        expected = [("prefill", self.PROMPT), ("decode", self.GENERATED)]
        self.assertEqual(tokens_by_phase(report), expected)
        self.assertEqual({row["kernel"] for row in report["operators"]}, DENSE | EXPERTS)
        positions = sum(range(self.PROMPT + 1, self.PROMPT + self.GENERATED + 1))
        for phase, kernel, expected_bytes in (
            ("decode", "qkv", self.GENERATED * self.LAYERS * 64 * 128 // 32 * 34),
            ("decode", "gate_up", self.GENERATED * (self.LAYERS - 1) * 2 * self.MATRIX),
            ("decode", "attention", positions * self.LAYERS * self.POSITION),
            ("decode", "experts_down", self.GENERATED * 2 * self.MATRIX),
            ("prefill", "experts_gate_up", 4 * 2 * self.MATRIX),  # its tokens choose four in all
        ):
            self.assertEqual(self.kernel(report, phase, kernel)["bytes"], expected_bytes, kernel)
        self.assert_routing(report)
        self.assert_adds_up(report, "decode", printed["decode"])

    def assert_routing(self, report):
        """Every token chooses expert 0, and the tokens of a pass take turns with the next three."""
        (prefill,), (decode,) = (in_phase(report, "experts", n) for n in ("prefill", "decode"))
        self.assertEqual((prefill["per_token"], prefill["read_per_pass"]), (2, 4))
        self.assertEqual(prefill["tokens_per_read"], 2 * self.PROMPT / 4)
        self.assertEqual(prefill["busiest_ratio"], prefill["experts"] / 2)
        self.assertEqual((decode["read_per_pass"], decode["tokens_per_read"]), (2, 1))
        self.assertAlmostEqual(decode["evenness_pct"], 100 * 2 / decode["experts"])
        self.assertEqual({row["layer"] for row in report["expert_layers"]}, {self.LAYERS - 1})

    def test_routing_is_seen_on_one_thread(self):
        self.assert_routing(self.run_on("current", 1)[0])

    @measuring
    def test_the_current_layout(self):
        self.check_layout("current")

    @measuring
    def test_the_layout_of_july_2024(self):
        self.check_layout("july-2024")

    @measuring
    def test_the_layout_of_march_2024(self):
        self.check_layout("march-2024")

    @measuring
    def test_the_layout_of_ik_llama(self):
        self.check_layout("ik")

    @measuring
    def test_a_thread_that_is_held_up_is_named(self):
        report, _ = self.record(STAND_INS / "on-current", 2, 2, 6, 1)
        self.assert_waited_for(report, "T1", "qkv")

    def test_without_hooks_tokens_are_still_counted(self):
        report, _ = self.run_on("without-hooks", 1)
        self.assertEqual(report["run"]["probes"], "graphs")
        self.assertIn("link-time optimisation", report["run"]["probes_note"])
        self.assertIn(report["run"]["probes_note"], report["notices"])
        self.assertEqual(
            sum(tokens for _, tokens in tokens_by_phase(report)), self.PROMPT + self.GENERATED
        )
        self.assertEqual(report["operators"], [])

    def test_an_unknown_layout_is_left_alone(self):
        report, printed = self.run_on("unknown", 1)
        self.assertIn("decode", printed)
        self.assertEqual(report["run"]["probes"], "samples")
        self.assertIn("unknown way", report["run"]["probes_note"])
        self.assertEqual((report["operators"], tokens_by_phase(report)), ([], []))

    def test_the_probes_can_be_left_out(self):
        report, _ = self.run_on("current", 1, options=["--no-operators"])
        self.assertEqual(report["run"]["probes"], "samples")
        self.assertEqual((report["operators"], tokens_by_phase(report)), ([], []))


class Llama(Probed):
    def setUp(self):
        super().setUp()
        self.llama = outside("INFERPROF_TEST_LLAMA")

    def bench(self, model, prompt, generated, *words, threads=1, under=()):
        """The report, and the seconds that llama-bench printed for each phase."""
        model.write(self.folder / "m.gguf")
        command = [self.llama / "llama-bench", "-m", "m.gguf", "-p", prompt, "-n", generated]
        report, done = self.record(*under, *command, "-t", threads, "-r", 1, "-o", "json", *words)
        self.assertEqual(report["run"]["probes"], "operators", report["run"]["probes_note"])
        rows = json.loads(done.stdout)
        return report, {"decode" if r["n_gen"] else "prefill": r["avg_ns"] / 1e9 for r in rows}

    @measuring
    def test_kernels_add_up_to_the_printed_times(self):
        report, printed = self.bench(Model(), 100, 48, "-ub", 64, threads=2)
        self.assertEqual(tokens_by_phase(report), [("prefill", 100), ("decode", 48)])
        ((has_avx2,),) = self.query("SELECT DISTINCT value FROM settings WHERE key = 'ggml_avx2'")
        self.assertIn(has_avx2, ("yes", "no"))
        self.assertEqual({row["kernel"] for row in in_phase(report, "operators", "decode")}, DENSE)
        for phase, tokens in ("prefill", [64, 36]), ("decode", [1] * 48):
            self.assertEqual([row["tokens"] for row in in_phase(report, "passes", phase)], tokens)
        for phase, printed_s in printed.items():
            self.assert_adds_up(report, phase, printed_s)

    def test_the_tokens_of_a_completion_are_exact(self):
        Model().write(self.folder / "m.gguf")
        command = [self.llama / "llama-completion", "-m", "m.gguf", "-p", "Once upon a time"]
        command += ["-n", 20, "-t", 1, "-c", 256, "-no-cnv", "--ignore-eos"]
        record = [PROGRAM, "record", "--profile", "p.ifp", "--no-html", "--"]
        done = self.execute_llama("total time", *record, *command)
        report = json.loads(self.inferprof("report", "p.ifp", "--json").stdout)
        prompt, generated = map(int, re.findall(r"eval time = .*? / +(\d+) ", done.stderr))
        self.assertEqual(tokens_by_phase(report), [("prefill", prompt), ("decode", generated)])

    @measuring
    def test_a_matrix_left_in_floats_comes_out_on_top(self):
        odd = "blk.1.ffn_down.weight"
        # Larger than the caches, from which floats can be read as fast as integers are multiplied.
        model = Model(layers=2, width=1024, hidden=6144, types={odd: "f32"})
        report, _ = self.bench(model, 0, 24)
        (row,) = (row for row in report["weights"] if row["tensor_type"] == "f32")
        self.assertEqual((row["tensor"], row["layer"], row["kernel"]), (odd, 1, "down"))
        self.assertEqual((row["calls"], row["bytes"]), (24, 24 * model.bytes[odd]))
        (operator,) = (
            row
            for row in in_phase(report, "operators", "decode")
            if row["tensor_type"] == "f32" and row["bytes"]
        )
        self.assertEqual((operator["name"], operator["bytes"]), ("MUL_MAT", row["bytes"]))
        (down,) = (row for row in report["layers"][0]["children"] if row["part"] == "down")
        self.assertEqual(down["children"][1]["bytes"], row["bytes"])
        with timing():
            self.assertEqual(report["weights"][0], row)
            self.assertEqual(max(down["children"], key=lambda row: row["time_s"])["layer"], 1)

    @measuring
    def test_a_thread_that_is_held_up_is_named(self):
        under = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"', STAND_INS / "libhold-up.so"]
        report, _ = self.bench(Model(), 0, 5, threads=2, under=under)
        self.assert_waited_for(report, "T1", "qkv")

    def check_bytes(self, model, kernels):
        """Against the file's sizes: every matrix once, but only the experts that a token uses."""
        tokens = 48
        report, _ = self.bench(model, 0, tokens, "-fa", 1)
        self.assertEqual(
            {row["kernel"] for row in in_phase(report, "operators", "decode")}, kernels
        )
        weights = sum(
            size * (model.experts_used / model.experts if "_exps" in name else 1)
            for name, size in model.bytes.items()
            if name.endswith(".weight") and (name != "token_embd.weight" or model.tied)
        )
        rows = [row for row in in_phase(report, "kernels", "decode") if row["name"] != "recurrent"]
        self.assertAlmostEqual(total(rows, "bytes") / tokens / weights, 1, delta=0.03)
        return report

    def assert_positions(self, report, model, windows):
        positions = sum(min(seen, window) for seen in range(1, 49) for window in windows)
        expected = positions * 2 * model.kv_heads * model.head_size * 2
        self.assertEqual(self.kernel(report, "decode", "attention")["bytes"], expected)

    def test_a_mixture_of_experts_reads_only_those_chosen(self):
        model = Model("qwen3moe", layers=2, experts=16, experts_used=2)
        report = self.check_bytes(model, DENSE - {"gate_up", "down"} | EXPERTS)
        chosen = model.bytes["blk.0.ffn_down_exps.weight"] * 2 // 16
        self.assertEqual(self.kernel(report, "decode", "experts_down")["bytes"], 48 * 2 * chosen)
        (use,) = in_phase(report, "experts", "decode")
        self.assertEqual((use["experts"], use["per_token"], use["read_per_pass"]), (16, 2, 2))

    def test_sliding_windows_and_tied_embeddings(self):
        model = Model("gemma3", layers=6, window=16, tied=True)
        self.assert_positions(self.check_bytes(model, DENSE), model, [16] * 5 + [48])

    def test_a_hybrid_has_recurrent_layers(self):
        model = Model("qwen35")
        report = self.check_bytes(model, DENSE | {"recurrent"})
        self.assert_positions(report, model, [48])
        states = 48 * 3 * 2 * model.width * model.STATE * 4
        read = self.kernel(report, "decode", "recurrent")["bytes"]
        self.assertTrue(states <= read <= 1.2 * states, read)  # the rest is the convolution's

    def test_logits_are_identical(self):
        Model("qwen3moe", layers=2, experts=8, experts_used=2).write(self.folder / "m.gguf")
        for prompt in ("a", "Forty bytes or more are a batch for the matrix products."):
            command = [
                self.llama / "llama-results",
                "-m",
                "m.gguf",
                "-p",
                prompt,
                "-t",
                2,
                "-c",
                256,
            ]
            self.execute(*command, "-o", "plain.gguf")
            report, _ = self.record(*command, "-o", "probed.gguf")
            self.assertEqual(report["run"]["probes"], "operators")
            plain = (self.folder / "plain.gguf").read_bytes()
            self.assertGreater(len(set(plain[-2048:])), 200)  # they are numbers, and not all NaN
            self.assertEqual((self.folder / "probed.gguf").read_bytes(), plain)


if __name__ == "__main__":
    main()
