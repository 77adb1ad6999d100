"""--device cuda: what holds on any machine, and the real module on the stand-in driver."""

import json
import os
import re
import shutil

import harness
import hosts
from harness import BUILD, TINY

QUIET = ("--no-html", "--profile", "p.ifp", "--rate", 0)
BENCH = ("bench", "-m", TINY, "-p", 0, "-n", 2, "-r", 1, "--no-warmup")
BATCHED = ("batched-bench", "-m", TINY, "-npp", 2, "-ntg", 1, "--output-format", "jsonl")
GPUS = ["0000:17:00.0", "0000:65:00.0"]
TWO_GPUS = {"STAND_IN_CUDA_GPUS": ",".join(GPUS)}
ON_GPU = ("embed", "qkv", "attention", "attention_out", "gate_up", "down", "logits")


class Anywhere(harness.Case):
    def setUp(self):
        super().setUp()
        self.environment["CUDA_VISIBLE_DEVICES"] = ""

    def test_asking_for_a_missing_gpu_names_the_fix(self):
        for words in (("-ngl", 99), ("-ngl", "all"), ("--device", "cuda"), ("-dev", "CUDA0")):
            self.assert_refused((*BENCH, *words), "cannot use a GPU", "-ngl 0")
        self.assert_refused((*BATCHED, "-npl", 2, "-dp", 2, "-ngl", 1), "cannot use a GPU")

    def test_either_option_rules_the_gpu_out(self):
        for words in (("-ngl", 0, "-dev", "cuda"), ("-ngl", 99, "-dev", "none"), ("-ngl", "auto")):
            row = json.loads(self.inferprof(*BENCH, *words, "-o", "jsonl", *QUIET).stdout)
            self.assertEqual((row["backends"], row["n_gpu_layers"]), ("CPU", 0))

    def test_bad_values(self):
        for device in ("Vulkan0", "CUDA0,", "CUDA-1", "CUDA99999999999999999999", ""):
            self.assert_refused((*BENCH, "-dev", device), "--device takes")
        self.assert_refused((*BENCH, "-ngl", "many"), "-ngl takes")
        self.assert_refused((*BENCH, "-ngl", "0,99"), "-ngl 0,99", "compare")

    def test_help_admits_what_is_untried(self):
        for words in (("--help",), ("run", "--help")):
            self.assertIn("has not yet run on a GPU", self.inferprof(*words).stdout)

    def test_the_module_is_sought_only_near_the_program(self):
        (self.folder / "bin").mkdir()
        engine = shutil.copy(BUILD / "inferprof-engine", self.folder / "bin")
        words = (engine, "", "run", "--list-devices")
        (self.folder / "libinferprof-cuda.so").write_text("not a library")
        self.assertIn("built without CUDA", self.execute(*words).stdout)

        installed = self.folder / "lib64/inferprof/libinferprof-cuda.so"
        installed.parent.mkdir(parents=True)
        installed.write_text("not a library")
        self.assertIn("cannot be loaded", self.execute(*words).stdout)
        shutil.copy(BUILD / "libinferprof.so", installed)
        self.assertIn("another version", self.execute(*words).stdout)


class StandIn(harness.Case):
    def setUp(self):
        super().setUp()
        self.driver = harness.outside("INFERPROF_TEST_CUDA")
        self.environment.pop("CUDA_VISIBLE_DEVICES", None)
        folders = (str(self.driver), os.environ.get("LD_LIBRARY_PATH"))
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))

    def gpus(self):
        """Each replica's GPU, as its number and bus id."""
        rows = self.query("SELECT value FROM settings WHERE key GLOB 'gpu [0-9]*' ORDER BY key")
        return [tuple(value.lower().split(", ")[:2]) for (value,) in rows]

    def batched(self, *words, **options):
        done = self.inferprof(*BATCHED, "-dev", "cuda", *words, *QUIET, **options)
        return json.loads(done.stdout), done.stderr

    def test_list_devices(self):
        lines = self.inferprof("bench", "--list-devices", env=TWO_GPUS).stdout.splitlines()
        self.assertEqual(len(lines), 3)
        self.assertRegex(lines[2], r"^  CUDA1: .+ \(256 MiB, \d+ MiB free\)$")

    def test_missing_gpus(self):
        words = (*BENCH, "-ngl", 99)
        self.assert_refused(words, "cannot use a GPU", "-ngl 0", env={"STAND_IN_CUDA_GPUS": ""})
        self.assert_refused(words, "driver", env={"STAND_IN_CUDA_FAULT": "old-driver"})
        self.assert_refused((*BENCH, "-dev", "CUDA2"), "no GPU 2: 2 are visible", env=TWO_GPUS)

    def test_blackwell_needs_no_compiler_in_the_driver(self):
        cache = (BUILD / "CMakeCache.txt").read_text()
        nvcc = re.search(r"CUDAToolkit_NVCC_EXECUTABLE:\w+=(.*)", cache)[1]
        if "IFP_CUDA_ARCHITECTURES:STRING=\n" not in cache:
            self.skipTest("needs the default IFP_CUDA_ARCHITECTURES")
        if "sm_120" not in self.execute(nvcc, "--list-gpu-code").stdout:
            self.skipTest("needs CUDA 12.8 or later")
        for capability in "103", "120":
            env = {"STAND_IN_CUDA_SM": capability, "STAND_IN_CUDA_FAULT": "old-compiler"}
            self.assertIn("tg2", self.inferprof(*BENCH, "-ngl", 99, *QUIET, env=env).stdout)

    def test_an_unknown_gpu_runs_from_ptx_or_is_named(self):
        words, env = (*BENCH, "-ngl", 99, *QUIET), {"STAND_IN_CUDA_SM": "990"}
        old = {**env, "STAND_IN_CUDA_FAULT": "old-compiler"}
        self.assert_refused(words, "no machine code", "-DIFP_CUDA_ARCHITECTURES=990", env=old)
        self.assertIn("tg2", self.inferprof(*words, env=env).stdout)

    def test_a_library_that_does_not_load_is_named(self):
        for name, words in (("libcuda.so", "NVIDIA driver"), ("libcublas.so", "cuBLAS")):
            broken = self.folder / name
            broken.mkdir()
            for library in self.driver.glob(name + ".*"):
                (broken / library.name).touch()
            path = {"LD_LIBRARY_PATH": f"{broken}:{self.environment['LD_LIBRARY_PATH']}"}
            self.assert_refused((*BENCH, "-ngl", 99), words, "-ngl 0", env=path)

    def test_too_little_memory_counts_all_who_share(self):
        words = ("batched-bench", "-npp", 2, "-ntg", 1, "-npl", 2, "-ngl", 99, "-m")
        self.assert_refused((*words, "synth:llama-3.1-8b:q8_0"), "GPU 0: this needs 8.", "is free")
        self.assert_refused((*words, "synth:smollm2-135m:q8_0", "-dp", 2), "2 replicas that share")

    def test_a_row_that_does_not_fit_leaves_the_others(self):
        done = self.inferprof(*BENCH, "-ngl", 99, "-d", "1000000,0", *QUIET)
        self.assertIn("too little memory on GPU 0", done.stderr)
        self.assertRegex(done.stdout, r"backend +\| ngl \|.*\n.*\n.*\| CUDA +\|   3 \| +tg2 \|")

    def test_the_self_check_refuses_wrong_results(self):
        done = self.inferprof(*BENCH, "-ngl", 99, env={"STAND_IN_CUDA_FAULT": "wrong"}, status=1)
        self.assertRegex(done.stderr, r"failed its self-check.*llama.*Q8_0.* by [\d.]+%")
        self.assertEqual((done.stdout, list(self.folder.iterdir())), ("", []))

    def test_what_the_gpu_lacks_is_refused_by_name(self):
        for model, lacks in (
            ("tiny-gpt-oss", "experts; a sliding window"),
            ("tiny:iq4_nl", "the type IQ4_NL"),
        ):
            words = (*BENCH[:2], f"synth:{model}", *BENCH[3:], "-ngl", 99, *QUIET)
            done = self.inferprof(*words, status=2)
            self.assertRegex(done.stderr, f"CUDA back end lacks.*{lacks}")

    def test_fused_matrices_give_the_cpus_perplexity(self):
        (self.folder / "text").write_text(" ".join(f"w{n * 7919 % 1009}" for n in range(20)))
        words = ("perplexity", "-m", "synth:small-phi@1:f16", "-f", "text", "-c", 8, "--chunks", 1)
        cpu, gpu = (
            float(re.search(r"PPL = ([\d.]+)", self.inferprof(*words, "-ngl", n, *QUIET).stdout)[1])
            for n in (0, 99)
        )
        self.assertAlmostEqual(gpu / cpu, 1, delta=0.002)

    def test_one_logit_that_is_no_number_ends_the_run(self):
        self.inferprof("model", "synth", "tiny", "--type", "f32", "-o", "m.gguf")
        with open(self.folder / "m.gguf", "r+b") as model:
            model.seek(-4096, os.SEEK_END)  # in a late row of the output matrix
            model.write(b"\xff" * 4)
        done = self.inferprof(*BENCH[:1], "-m", "m.gguf", *BENCH[3:], "-ngl", 99, *QUIET, status=2)
        self.assertIn("logits from GPU 0 are not finite", done.stderr)

    def test_bench_describes_its_gpu(self):
        done = self.inferprof(*BENCH, "-dev", "CUDA1", "-o", "jsonl", *QUIET, env=TWO_GPUS)
        row = json.loads(done.stdout)
        self.assertEqual((row["backends"], row["devices"]), ("CUDA", "CUDA1"))
        self.assertEqual((row["n_gpu_layers"], row["n_threads"]), (3, 1))
        settings = dict(self.query("SELECT key, value FROM settings WHERE scope = 'engine'"))
        self.assertEqual((settings["device"], settings["isa"]), ("cuda", "cuda"))
        self.assertEqual(settings["gpu 0"], f"1, {GPUS[1]}, {row['gpu_info']}")
        self.assertGreater(float(settings["gpu_bytes_per_s 0"]), 0)

    def test_kernels_add_up_to_their_phase(self):
        self.inferprof("run", "-m", TINY, "-p", "a", "-n", 4, "--ignore-eos", "-ngl", 99, *QUIET)
        [(phase, tokens, phase_s)] = self.query(
            "SELECT id, tokens, time_s FROM phases WHERE name = 'decode'"
        )
        rows = self.query(
            "SELECT kernel, SUM(calls), SUM(work_s + wait_s) FROM kernels "
            f"WHERE phase = {phase} GROUP BY kernel"
        )
        calls = {kernel: count for kernel, count, _ in rows}
        self.assertEqual([calls[kernel] / tokens for kernel in ON_GPU], [1, 2, 2, 2, 2, 2, 1])
        self.assertAlmostEqual(sum(time_s for *_, time_s in rows) / phase_s, 1, delta=1e-3)

    def test_perplexity_is_the_cpus(self):
        (self.folder / "text").write_text(" ".join(f"w{n * 7919 % 1009}" for n in range(60)))
        model = "synth:tiny:f16"  # so few tokens would not average out the rounding to 8 bits
        words = ("perplexity", "-m", model, "-f", "text", "-c", 40, "--chunks", 2, *QUIET)
        found = []
        for device in (("-ngl", 0), ("-ngl", 99, "-dp", 2, "--no-probes")):
            done = self.inferprof(*words, *device, env=TWO_GPUS)
            found.append(float(re.search(r"PPL = ([\d.]+)", done.stdout + done.stderr)[1]))
        self.assertAlmostEqual(found[1] / found[0], 1, delta=0.002)
        self.assertEqual(self.gpus(), [("0", GPUS[0]), ("1", GPUS[1])])

    def test_replicas_share_a_gpu_with_a_note(self):
        row, log = self.batched("-npl", 4, "-dp", 2, "-pps")
        self.assertEqual(row["n_gpu_layers"], 3)
        self.assertIn("2 replicas share GPU 0", log)
        self.assertEqual([number for number, _ in self.gpus()], ["0", "0"])
        copiers = self.query("SELECT DISTINCT thread FROM kernels WHERE kernel = 'copy'")
        self.assertEqual(len(copiers), 2)

    def test_ranks_of_a_host_take_its_gpus_in_turn(self):
        _, log = self.batched("-npl", 2, under=hosts.mpirun(2), env=TWO_GPUS)
        self.assertEqual(self.gpus(), [("0", GPUS[0]), ("1", GPUS[1])])
        self.assertNotIn("share GPU", log)

    def test_ranks_that_see_only_their_own_gpus(self):
        own = 'export CUDA_VISIBLE_DEVICES=$((1 - ${OMPI_COMM_WORLD_RANK:-$PMI_RANK})); exec "$@"'
        _, log = self.batched(
            "-npl", 2, under=(*hosts.mpirun(2), "sh", "-c", own, "sh"), env=TWO_GPUS
        )
        self.assertEqual(self.gpus(), [("0", GPUS[1]), ("0", GPUS[0])])
        self.assertNotIn("share GPU", log)

    def test_ranks_that_share_a_gpu_are_counted_together(self):
        words = (*BATCHED, "-npl", 2, "-ngl", 99, "-m", "synth:smollm2-135m:q8_0")
        self.assert_refused(words, "2 replicas that share", under=hosts.mpirun(2))


if __name__ == "__main__":
    harness.main()
