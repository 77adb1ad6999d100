"""--data-parallel on one node: the same results, and a profile that says who did what."""

import json
import resource
import unittest

import harness
from harness import CPUS, SANITIZED, TINY

QUIET = ("--no-html", "--profile", "p.ifp", "--rate", 0)
TEXT = " ".join(f"word {number * 7919 % 1009}" for number in range(90))


class Replicas(harness.Case):
    def settings(self):
        return dict(self.query("SELECT key, value FROM settings WHERE scope = 'engine'"))

    def tokens(self, phase, section):
        return self.query(
            f"SELECT replica, tokens FROM phases WHERE name = '{phase}' AND section = '{section}' "
            "AND tokens > 0 ORDER BY replica"
        )

    def perplexity(self, *words, model=TINY, **options):
        (self.folder / "text").write_text(TEXT)
        words = ("-m", model, "-f", "text", "-c", 32, "-ub", 20, "--ppl-output-type", 1, *words)
        return self.inferprof("perplexity", *words, *QUIET, **options)

    def bench(self, *words, **options):
        words = ("-m", TINY, "--output-format", "jsonl", *words)
        done = self.inferprof("batched-bench", *words, *QUIET, **options)
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    def test_perplexity_is_the_same_to_every_digit(self):
        expected = self.perplexity("--chunks", 11).stdout
        self.assertEqual(len(expected.splitlines()), 12)
        self.assertEqual(self.query("SELECT DISTINCT replica FROM phases"), [(None,)])
        pack = "SELECT SUM(bytes) FROM kernels WHERE kernel = 'pack'"
        one_copy = self.query(pack)
        for replicas, threads in ((2, 2), (3, 1)):
            done = self.perplexity("--chunks", 11, "-dp", replicas, "-t", threads)
            self.assertEqual(done.stdout, expected)
            settings = self.settings()
            chunks = [int(settings[f"chunks of replica {n}"]) for n in range(replicas)]
            self.assertEqual(sum(chunks), 11)
            self.assertEqual(
                self.query("SELECT replica, COUNT(*) FROM workers GROUP BY replica"),
                [(n, threads) for n in range(replicas)],
            )
            self.assertEqual(
                self.query(pack)[0][0], one_copy[0][0] * int(settings["weight_copies"])
            )

    def test_a_row_has_one_warm_up_and_names_are_whole(self):
        self.bench("-npp", 4, "-ntg", 2, "-npl", 2, "-dp", 2, "-t", 1)
        report = json.loads(self.inferprof("report", "p.ifp", "--json").stdout)
        phases = [(row["name"], row["tokens"]) for row in report["phases"]]
        self.assertEqual(phases[1:], [("warm-up", 12), ("prefill", 8), ("decode", 4)])
        engine = min(report["threads"], key=lambda row: row["start_s"])["pid"]  # not a leak checker
        names = {row["name"] for row in report["threads"] if row["pid"] == engine}
        self.assertIn("inferprof-engine", names)
        self.assertNotIn("inferprof-engin", names)

    def test_fewer_chunks_than_replicas(self):
        done = self.perplexity("--chunks", 1, "-dp", 3, under=("taskset", "-c", CPUS[0]))
        self.assertIn("Final estimate", done.stdout)
        self.assertIn("3 replicas share 1 core", done.stderr)
        self.assertIn("no chunk for at least 2 of the 3 replicas", done.stderr)
        self.assertEqual(self.settings()["weight_copies"], "1")

    def test_whole_sequences_are_dealt_out(self):
        rows, log = self.bench("-npp", 24, "-ntg", 3, "-npl", "1,3,7", "-b", 16, "-dp", 3, "-t", 1)
        self.assertEqual([(row["pl"], row["n_kv"]) for row in rows], [(1, 27), (3, 81), (7, 189)])
        self.assertEqual(self.tokens("prefill", "pp24+tg3 x 1"), [(0, 24)])
        self.assertEqual(self.tokens("prefill", "pp24+tg3 x 7"), [(0, 72), (1, 48), (2, 48)])
        self.assertEqual(self.tokens("decode", "pp24+tg3 x 7"), [(0, 9), (1, 6), (2, 6)])
        uneven = {key: text for key, text in self.settings().items() if key.startswith("uneven")}
        self.assertEqual(
            uneven,
            {
                "uneven: pp24+tg3 x 1": "no sequence for 2 of the 3 replicas",
                "uneven: pp24+tg3 x 7": "3 sequences on 1 of the 3 replicas, and 2 on the rest",
            },
        )
        for text in uneven.values():
            self.assertEqual(log.count(text), 1)
        self.assertEqual(
            self.query("SELECT name FROM phases WHERE replica = 2 AND section = 'pp24+tg3 x 1'"),
            [("idle",)],
        )

        # A row's time covers the phase of every replica, from its last wait on.
        ((longest_s,),) = self.query(
            "SELECT MAX(time_s) FROM phases WHERE name = 'decode' AND section = 'pp24+tg3 x 7'"
        )
        self.assertGreaterEqual(rows[2]["t_tg"], 0.9 * longest_s - 2e-6)

    def test_a_shared_prompt_counts_once(self):
        (row,), _ = self.bench("-npp", 24, "-ntg", 3, "-npl", 5, "-pps", "-dp", 2, "-t", 1)
        self.assertAlmostEqual(24 / row["speed_pp"], row["t_pp"], delta=1e-5 * (1 + row["t_pp"]))
        self.assertEqual(self.tokens("prefill", "pp24+tg3 x 5"), [(0, 24)])
        self.assertEqual(self.tokens("fill", "pp24+tg3 x 5"), [(1, 24)])
        self.assertEqual(self.tokens("decode", "pp24+tg3 x 5"), [(0, 9), (1, 6)])

    def test_a_row_that_does_not_fit_is_skipped_by_all(self):
        rows, log = self.bench("-npp", "16000000,2", "-ntg", 1, "-npl", 512, "-dp", 2, "-t", 1)
        self.assertEqual([row["pp"] for row in rows], [2])
        self.assertEqual(log.count("x 512 does not fit, and was not run: too little memory"), 1)

    @unittest.skipIf(SANITIZED, "sanitizers need unlimited address space")
    def test_one_replica_can_veto_a_row(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

        words = ("-npp", "8000000,8", "-ntg", 1, "-npl", 1, "-dp", 2, "-t", 1)
        rows, log = self.bench(*words, preexec_fn=limit)
        self.assertEqual([row["pp"] for row in rows], [8])
        self.assertIn("does not fit", log)

    @unittest.skipIf(SANITIZED, "sanitizers need unlimited address space")
    def test_caches_that_fit_singly_must_fit_together(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

        words = ("-npp", "3500000,8", "-ntg", 1, "-npl", 2, "-dp", 2, "-t", 1)
        rows, log = self.bench(*words, preexec_fn=limit)
        self.assertEqual([row["pp"] for row in rows], [8])
        self.assertIn("KV cache 3.58 GB", log)

    @unittest.skipIf(CPUS[:2] != [0, 1], "needs CPUs 0 and 1")
    def test_each_node_has_a_copy_and_pinning_overrides_openmp(self):
        env = {"HWLOC_SYNTHETIC": "numa:2 core:1 pu:1", "OMP_PROC_BIND": "true"}
        words = ("-npp", 4, "-ntg", 1, "-npl", 2, "-dp", 2)
        self.bench(*words, env=env, under=("taskset", "-c", "0,1"))
        self.assertEqual(self.settings()["weight_copies"], "2")
        self.assertEqual(
            self.query("SELECT replica, requested_cpus FROM workers ORDER BY replica"),
            [(0, "0"), (1, "1")],
        )

    def test_a_failure_ends_all_with_its_message(self):
        self.inferprof("model", "synth", "tiny:f32", "-o", "damaged.gguf")
        with (self.folder / "damaged.gguf").open("r+b") as model:
            model.seek(-65536, 2)
            model.write(b"\xff" * 65536)
        done = self.perplexity("--chunks", 1, "-dp", 3, model="damaged.gguf", status=2)
        self.assertRegex(done.stderr, r"replica \d: damaged.gguf: its logits are not numbers")

    def test_other_commands_take_only_one(self):
        self.inferprof("run", "-m", TINY, "-p", "a", "-n", 1, "-dp", 1, *QUIET)
        for command in ("run", "bench"):
            self.assert_refused(
                (command, "-m", TINY, "-dp", 2), f"-dp 2 is not supported by {command}"
            )


if __name__ == "__main__":
    harness.main()
