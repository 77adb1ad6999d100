"""The use of experts in our engine's reports. test_operators.py has llama.cpp's."""

import harness

MODEL = "synth:tiny-qwen3moe:q8_0"
STEPS = ("router", "experts_gate_up", "experts_down")


def in_phase(rows, phase):
    return [row for row in rows if row["phase"] == phase]


class Experts(harness.Case):
    def test_the_experts_that_were_read_account_for_the_bytes(self):
        words = ("batched-bench", "-m", MODEL, "-npp", 9, "-ntg", 6, "-t", 1)
        for sequences, replicas in ((1, 1), (3, 1), (4, 2)):
            report, _ = self.measure(*words, "-npl", sequences, "-dp", replicas)
            (use,) = in_phase(report["experts"], "decode")
            layers = in_phase(report["expert_layers"], "decode")
            self.assertEqual([row["layer"] for row in layers], [0, 1])
            self.assertEqual((use["experts"], use["per_token"]), (7, 3))
            choices = use["read_per_pass"] * use["tokens_per_read"]
            self.assertAlmostEqual(choices, 3 * sequences / replicas)

            kernels = {row["name"]: row for row in in_phase(report["kernels"], "decode")}
            self.assertLessEqual(set(STEPS), set(kernels))
            reads = use["read_per_pass"] * 6 * len(layers) * replicas
            self.assertAlmostEqual(kernels["experts_down"]["bytes"], reads * 96 * 64 / 32 * 34, 2)

    def test_a_dense_model_has_no_rows(self):
        report, _ = self.measure("bench", "-m", harness.TINY, "-p", 4, "-n", 2, "-r", 1)
        self.assertEqual((report["experts"], report["expert_layers"]), ([], []))


if __name__ == "__main__":
    harness.main()
