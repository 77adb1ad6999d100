"""Every tensor type and architecture, on random weights, with llama.cpp as the oracle."""

import array
import json
import re

from harness import Case, main, outside

TYPES = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q4_K_M Q5_K_M Q6_K BF16 Q2_K Q3_K_M IQ4_NL IQ4_XS".split()


class Oracle(Case):
    def setUp(self):
        super().setUp()
        self.llama = outside("INFERPROF_TEST_LLAMA")
        text = (outside("INFERPROF_TEST_DATA") / "text/wiki.test.raw").read_text()
        (self.folder / "t.txt").write_text(text[:20000])

    def perplexity(self, model, program=None):
        words = ("-m", model, "-f", "t.txt", "-c", 256, "--chunks", 3, "-t", 1)
        if program:
            log = self.execute_llama("PPL = ", program, *words).stderr
        else:
            log = self.measure("perplexity", *words)[1]
        return float(re.search(r"PPL = ([\d.]+)", log)[1])

    def assert_agrees(self, model):
        theirs = self.perplexity(model, self.llama / "llama-perplexity")
        self.assertAlmostEqual(self.perplexity(model) / theirs, 1, delta=0.01)

    def tensors(self, model):
        info = json.loads(self.inferprof("model", "info", model, "--tensors", "--json").stdout)
        return {tensor["name"]: tensor["type"] for tensor in info["tensors"]}

    def assert_decoded_alike(self, model):
        self.execute(self.llama / "llama-quantize", "--allow-requantize", model, "a.gguf", "F32")
        self.inferprof("model", "convert", model, "--type", "f32", "-o", "b.gguf")
        info = json.loads(self.inferprof("model", "info", model, "--json").stdout)
        theirs, ours = (
            array.array("f", (self.folder / name).read_bytes()[-4 * info["parameters"] :])
            for name in ("a.gguf", "b.gguf")
        )
        self.assertTrue(ours == theirs)

    def test_their_quantised_files_and_ours(self):
        for index, name in enumerate(TYPES):
            shape = ("small-llama", "small-qwen2", "small-qwen3")[index % 3]
            with self.subTest(f"{shape} {name}"):
                self.inferprof("model", "synth", f"{shape}:f16", "-o", "f16.gguf")
                self.execute(self.llama / "llama-quantize", "f16.gguf", "theirs.gguf", name)
                self.inferprof("model", "convert", "f16.gguf", "--type", name, "-o", "ours.gguf")
                self.assertEqual(self.tensors("ours.gguf"), self.tensors("theirs.gguf"))
                self.assert_agrees("theirs.gguf")
                self.assert_decoded_alike("theirs.gguf")

    def test_a_type_for_each_matrix_of_a_layer(self):
        mix = {"attn_q": "IQ4_XS", "attn_k": "MXFP4", "attn_v": "Q2_K", "ffn_gate": "Q3_K"}
        mix |= {"attn_output": "IQ4_NL", "ffn_up": "MXFP4", "ffn_down": "MXFP4"}
        options = [word for name in mix for word in ("--tensor-type", f"{name}={mix[name]}")]
        options += ["--token-embedding-type", "MXFP4"]
        self.inferprof("model", "synth", "small-llama:f16", "-o", "f16.gguf")
        self.execute(self.llama / "llama-quantize", *options, "f16.gguf", "m.gguf", "Q8_0")
        types = self.tensors("m.gguf")
        self.assertEqual({name: types[f"blk.1.{name}.weight"] for name in mix}, mix)
        self.assert_agrees("m.gguf")
        self.assert_decoded_alike("m.gguf")

    def test_a_split_model(self):
        self.inferprof("model", "synth", "small-qwen2:q4_k_m", "-o", "m.gguf")
        self.execute(self.llama / "llama-gguf-split", "--split-max-tensors", 20, "m.gguf", "part")
        first, second, third = sorted(path.name for path in self.folder.glob("part-*"))
        self.assertEqual(self.perplexity(first), self.perplexity("m.gguf"))
        self.inferprof("model", "convert", first, "--type", "q5_k_m", "-o", "joined.gguf")
        self.assert_agrees("joined.gguf")

        self.assert_refused(("model", "info", second), "part 2 of 3", "00001-of-00003")
        (self.folder / third).replace(self.folder / second)
        self.assert_refused(("model", "info", first), second, "part 3 of 3")
        (self.folder / second).unlink()
        self.assert_refused(("model", "info", first), second, "No such file")
        (self.folder / first).rename(self.folder / "renamed.gguf")
        self.assert_refused(("model", "info", "renamed.gguf"), "one of 3 parts")


if __name__ == "__main__":
    main()
