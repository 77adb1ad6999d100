"""The cost of a token comes from the header of any GGUF file, whether or not our engine runs it."""

import dataclasses
import json
import os
import re
import sys
from unittest import mock

import gguf_models
from gguf_models import Model
from harness import Case, main, outside

SPEEDS = "| test | t/s |\n| --- | --- |\n| tg32 | 100.0 |"
# Of the default shape, in weights: a layer's attention and feed-forward, and the output.
ATTENTION, FFN, OUTPUT = 2 * 256 * 256 + 2 * 256 * 128, 3 * 256 * 512, 256 * 512
DENSE = 4 * (ATTENTION + FFN) + OUTPUT
POSITION = 2 * (64 + 64) * 2  # bytes in a layer


def q8_0(weights):
    return weights * 34 // 32


@dataclasses.dataclass
class Changed(Model):
    """With other keys, which follow the architecture's name, and more tensors."""

    own_keys: dict = dataclasses.field(default_factory=dict)
    more: dict = dataclasses.field(default_factory=dict)

    def keys(self):
        own = {f"{self.architecture}.{key}": value for key, value in self.own_keys.items()}
        return {key: value for key, value in (super().keys() | own).items() if value is not None}

    def tensors(self):
        yield from super().tensors()
        yield from self.more.items()


@dataclasses.dataclass
class Part(Model):
    number: int = 0

    def keys(self):
        return (super().keys() if self.number == 0 else {}) | {
            "split.no": self.number,
            "split.count": 2,
        }

    def tensors(self):
        return list(super().tensors())[self.number :: 2]


class Cost(Case):
    def info(self, *words, name="m.gguf"):
        return json.loads(self.inferprof("model", "info", name, "--json", *words).stdout)

    def row(self, model):
        """What a profile stores of it."""
        model.write(self.folder / "m.gguf")
        engine = (sys.executable, "-S", "-c", f"print({SPEEDS!r})", "m.gguf")
        self.inferprof("record", "--no-html", "--profile", "p.ifp", "--", *engine)
        columns = [row[1] for row in self.query("PRAGMA table_info(models)")]
        (row,) = self.query("SELECT * FROM models")
        return dict(zip(columns, row))

    def assert_has(self, found, **expected):
        self.assertEqual({key: found[key] for key in expected}, expected)

    def test_a_token_reads_the_experts_that_it_uses(self):
        shared = {f"blk.{i}.ffn_up_shexp.weight": (256, 64) for i in range(4)}
        row = self.row(Changed("qwen3moe", experts=8, experts_used=2, more=shared))
        router, chosen = 256 * 8, 2 * FFN + 256 * 64
        self.assert_has(
            row,
            experts=8,
            experts_used=2,
            expert_bytes=q8_0(4 * 8 * FFN),
            pass_bytes=q8_0(4 * (ATTENTION + chosen) + OUTPUT) + 4 * 4 * router,
            token_ops=2 * (4 * (ATTENTION + chosen + router) + OUTPUT),
            prompt_token_ops=2 * (4 * ATTENTION + 3 * (chosen + router)),
            token_float_ops=2 * 4 * router,
            prompt_float_ops=2 * 3 * router,
        )
        info = self.info("--tensors")
        self.assert_has(info, runs=False, experts=8, expert_width=512, pass_bytes=row["pass_bytes"])
        self.assertRegex(info["why_not_run"], "^unsupported tensor blk.0.ffn_up_shexp")
        (up,) = (t for t in info["tensors"] if t["name"] == "blk.0.ffn_up_exps.weight")
        self.assert_has(up, rows=512, columns=256, matrices=8, bytes=q8_0(8 * 256 * 512))
        self.assert_refused(["run", "-m", "m.gguf", "-p", "a"], "unsupported tensor")

    def test_what_a_token_does_not_multiply_is_not_counted(self):
        idle = {
            "per_layer_token_embd.weight": (1024, 512),
            "position_embd.weight": (256, 64),
            "v.blk.0.attn_q.weight": (256, 256),
            "blk.0.ffn_up_exps.bias": (512, 8),
        }
        for tied in (False, True):
            row = self.row(Changed("other", tied=tied, more=idle))
            self.assert_has(row, pass_bytes=q8_0(DENSE), token_ops=2 * DENSE, experts=None)
        row = self.row(Changed("other", layers=5, own_keys={"nextn_predict_layers": 1}))
        self.assert_has(row, pass_bytes=q8_0(DENSE), position_bytes=4 * POSITION)
        row = self.row(Changed("other", own_keys={"attention.shared_kv_layers": 1}))
        self.assert_has(row, pass_bytes=q8_0(DENSE - 2 * 256 * 128), position_bytes=4 * POSITION)

    def test_each_layer_has_its_own_cache(self):
        window, pattern = "attention.sliding_window", "attention.sliding_window_pattern"
        narrow = {"attention.key_length_swa": 32, "attention.value_length_swa": 32}
        latent = {"attention.key_length": 192, "attention.key_length_mla": 64}
        # In layers' worth of bytes: of a near position, the window, and of a far position.
        for architecture, keys, near, positions, far in (
            ("gemma3", {window: 32}, 7, 32, 1),
            ("gemma3", {window: 32, pattern: 3}, 7, 32, 2),
            ("gemma3", {}, 7, None, None),
            ("smallthinker", {window: 32}, 7, 32, 2),
            ("phi3", {window: 32}, 7, None, None),
            ("gemma4", {window: 32, pattern: [True] * 4 + [False] * 3, **narrow}, 5, 32, 3),
            ("other", {window: 32}, 7, 32, None),
            ("other", {"attention.indexer.top_k": 16}, 7, 16, None),
            ("other", {"attention.head_count_kv": [2, 0, 4, 4, 0, 0, 2]}, 6, None, None),
            ("other", {"attention.head_count_kv": 1, **latent}, 7 * 0.75, None, None),
        ):
            with self.subTest(architecture=architecture, keys=keys):
                self.assert_has(
                    self.row(Changed(architecture, layers=7, hidden=32, own_keys=keys)),
                    position_bytes=near * POSITION,
                    window_positions=positions,
                    far_position_bytes=far and far * POSITION,
                    state_bytes=None,
                )

    def test_recurrent_layers_have_a_state_in_place_of_a_cache(self):
        state = 4 * (512 * 64 + 3 * (512 + 2 * 2 * 64))
        self.assert_has(self.row(Model("qwen35")), position_bytes=POSITION, state_bytes=3 * state)
        self.assert_has(self.row(Model("mamba2")), position_bytes=0, state_bytes=4 * state)

    def test_caches_and_states_are_as_large_as_llama_cpp_makes_them(self):
        bench = outside("INFERPROF_TEST_LLAMA") / "llama-bench"
        for model in (Model("qwen35"), Model("gpt-oss", experts=2, experts_used=1, window=512)):
            model.write(self.folder / "m.gguf")
            words = (bench, "-m", "m.gguf", "-p", 0, "-n", 1, "-r", 1, "-t", 1, "-v")
            log = self.execute_llama("tg1", *words).stderr
            caches = re.findall(r"size = +([\d.]+) MiB \( *(\d+) cells.*, (K|R) \(", log)
            found = {"K": 0.0, "R": 0.0}
            for size, cells, kind in caches:
                found[kind] += float(size) * 2**20 / int(cells)
            info = self.info()
            self.assertAlmostEqual(info["position_bytes"], found["K"], delta=0.05 * found["K"])
            self.assertAlmostEqual(info["state_bytes"], found["R"], delta=0.05 * found["R"])

    def test_any_tensor_type_has_its_size(self):
        for name, layout in {
            "IQ3_S": (21, 256, 110),
            "NVFP4": (40, 64, 36),
            "IQ4_KS": (144, 256, 140),
            "type 777": (777, 256, 100),
        }.items():
            with self.subTest(name), mock.patch.dict(gguf_models.TYPES, odd=layout):
                Model(type="odd", types={"output.weight": "q8_0"}).write(self.folder / "m.gguf")
                layers = (DENSE - OUTPUT) // layout[1] * layout[2]
                info = self.info()
                self.assert_has(info, type=name, runs=False, pass_bytes=layers + q8_0(OUTPUT))
                self.assertIn("unsupported tensor type", info["why_not_run"])
                self.assertIn("Q4_K_M and Q8_0 files", info["why_not_run"])

    def test_the_parts_of_a_split_file_are_added_up(self):
        shape = {"architecture": "qwen3moe", "experts": 4, "experts_used": 1}
        Model(**shape).write(self.folder / "m.gguf")
        for number in range(2):
            Part(**shape, number=number).write(self.folder / f"m-0000{number + 1}-of-00002.gguf")
        parts = self.info(name="m-00001-of-00002.gguf")
        self.assertEqual(parts | {"name": "m.gguf"}, self.info())
        os.truncate(self.folder / "m-00002-of-00002.gguf", 100000)
        self.assert_refused(["model", "info", "m-00001-of-00002.gguf"], "00002-of", "truncated")

    def test_what_the_header_cannot_tell_is_unknown(self):
        for changes, reason in (
            ({"own_keys": {"attention.causal": False}}, "one token after another"),
            ({"own_keys": {"block_count": None}}, "how many layers"),
            ({"own_keys": {"attention.head_count_kv": [2, 2]}}, "size of the KV cache"),
            ({"own_keys": {"expert_count": 8}}, "which tensors are the experts"),
            ({"experts": 4, "own_keys": {"expert_used_count": None}}, "how many experts"),
            ({"more": {"enc.blk.0.ffn_up.weight": (256, 512)}}, "outside its layers"),
        ):
            with self.subTest(reason):
                row = self.row(Changed("other", **changes))
                self.assertIn(reason, row["work_unknown"])
                self.assert_has(row, pass_bytes=None, token_ops=None, width=256, type="Q8_0")
                self.assert_has(self.info(), pass_bytes=None, work_unknown=row["work_unknown"])

    def test_a_model_that_we_run_says_so(self):
        Model().write(self.folder / "m.gguf")
        self.assert_has(self.info(), runs=True, why_not_run=None, pass_bytes=q8_0(DENSE))
        self.assertRegex(self.inferprof("model", "info", "m.gguf").stdout, r"\nruns +true\n")


if __name__ == "__main__":
    main()
