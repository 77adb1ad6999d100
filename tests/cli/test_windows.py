"""Parts of a run: `report --from --to` and `record --delay`; and `record --metric`."""

import json
import signal
import subprocess
import time
from pathlib import Path

from harness import BUILD, PROGRAM, SANITIZED, Case, main, measuring, timing

STAGES = BUILD / "tests/cli/two_stages"
RECORD = ("record", "--profile", "p.ifp", "--no-html")


class Windows(Case):
    def report(self, *words, profile="p.ifp"):
        return json.loads(self.inferprof("report", profile, "--json", *words).stdout)

    def check_stage(self, report, kernel, busy):
        (phase,), (thread, *others) = report["phases"], report["threads"]
        self.assertLessEqual(len(others), int(SANITIZED))  # LeakSanitizer's, at the end
        run = report["run"]
        self.assertEqual([row["name"] for row in report["kernels"]], [kernel])
        self.assertAlmostEqual(report["kernels"][0]["calls"], phase["tokens"], delta=3)
        self.assertAlmostEqual(len(report["passes"]), phase["tokens"], delta=3)
        self.assertAlmostEqual(phase["time_s"], run["wall_s"], delta=0.1)
        self.assertEqual(report["latency"][0]["min_s"] < 0.015, busy)
        wanted_s = thread["time_s"] + (thread["runqueue_s"] or 0)
        self.assertAlmostEqual(wanted_s / run["wall_s"], busy, delta=0.3)

    @measuring
    def test_a_window_has_only_what_ran_in_it(self):
        self.inferprof(*RECORD, STAGES, 1.6, 1.8)
        whole, early, late = self.report(), self.report("--to", 1), self.report("--from", 2.4)
        self.assertIsNone(whole["run"]["from_s"])
        self.assertEqual(early["run"]["from_s"], 0)
        self.assertEqual(late["run"]["whole_s"], whole["run"]["wall_s"])
        rest = self.report("--from", early["run"]["to_s"], "--save", "rest.ifp")
        self.assertEqual(self.report(profile="rest.ifp")["phases"], rest["phases"])
        for table, key in (("phases", "tokens"), ("threads", "time_s"), ("kernels", "calls")):
            sums = [sum(row[key] for row in part[table]) for part in (early, rest, whole)]
            self.assertAlmostEqual(sums[0] + sums[1], sums[2], delta=1e-3, msg=table)
        tokens = sum(
            row["decode_tokens_per_s"] * (row["end_s"] - row["start_s"]) for row in whole["history"]
        )
        self.assertAlmostEqual(tokens, whole["phases"][0]["tokens"], delta=0.1)
        for form in ("text", "markdown", "html"):
            text = self.inferprof("report", "p.ifp", "--from", 2.4, "--format", form).stdout
            self.assertIn("A window: the figures cover", text)
        self.assert_refused(("report", "p.ifp", "--from", 99), "outside the profile")
        self.assert_refused(("report", "p.ifp", "--from", 2, "--to", 1), "end after it begins")
        with timing():
            self.check_stage(early, "rest", False)
            self.check_stage(late, "spin", True)

    def test_a_window_lacks_the_first_token_of_a_prompt_that_it_cuts(self):
        self.measure("run", "-m", "synth:tiny:q8_0", "-p", "a b c d", "-n", 4, "-t", 1)
        ((start_s, time_s),) = self.query(
            "SELECT start_s, time_s FROM phases WHERE role = 'prefill'"
        )
        self.query("DROP TABLE buckets")  # so that an edge can lie anywhere
        self.assertIn("first_token", self.report("--from", start_s / 2))
        self.assertNotIn("first_token", self.report("--from", start_s + time_s / 2))

    @measuring
    def test_a_delay_leaves_out_the_start(self):
        done = self.inferprof(*RECORD, "--delay", 0.7, STAGES, 0.3, 1)
        self.assertEqual(done.stdout, "rest is over\nspin is over\n")
        report = self.report()
        with timing():
            self.assertIn("A window", done.stderr)
            self.assertAlmostEqual(report["run"]["from_s"], 0.7, delta=0.1)
            self.check_stage(report, "spin", True)

    def test_a_program_that_ends_within_the_delay_is_kept_whole(self):
        done = self.inferprof(*RECORD, "--delay", 100, "sh", "-c", "exit 3", status=3)
        self.assertIn("ended within --delay", done.stderr)
        self.assertIsNone(self.report()["run"]["from_s"])

    def test_a_running_process_is_left_alone_during_the_delay(self):
        with subprocess.Popen(["sleep", "100"]) as sleeper:
            self.addCleanup(sleeper.kill)
            words = (*RECORD, "--pid", str(sleeper.pid), "--duration", "0.05", "--delay")
            with subprocess.Popen(
                [PROGRAM, *words, "100"], cwd=self.folder, stderr=subprocess.PIPE, text=True
            ) as recorder:
                status = Path(f"/proc/{recorder.pid}/status")
                while "SigBlk:\t0000000000000000" in status.read_text():
                    time.sleep(0.01)
                recorder.send_signal(signal.SIGTERM)
                self.assertIn("nothing was recorded", recorder.communicate(timeout=60)[1])
            self.assertEqual(list(self.folder.glob("*.ifp*")), [])
            before_ns = time.time_ns()
            self.inferprof(*words, 0.4)
            sleeper.kill()
        self.assertGreater(self.query("SELECT origin_ns FROM run")[0][0], before_ns + 0.4e9)
        self.inferprof(*words, 1000, status=2)  # at once, as the process is gone


class Metric(Case):
    def speeds(self, pattern, line):
        self.log = self.inferprof(*RECORD, "--metric", pattern, "sh", "-c", line).stderr
        return self.query("SELECT role, tokens_per_s FROM speeds ORDER BY role, tokens_per_s")

    def test_each_matching_line_of_either_stream_is_a_speed(self):
        line = r"echo step 3: 1,234.5 t/s; echo 0 t/s; printf '12,5 t/s\r20 t/s' >&2"
        found = self.speeds(r"(\S+) t/s", line)
        self.assertEqual(found, [("decode", 12.5), ("decode", 20), ("decode", 1234.5)])
        self.assertIn("22.9 tokens/s (3 speeds, from", self.log)

    def test_named_groups_give_the_phases(self):
        pattern = r"in (?<prefill>\S+)( out (?<decode>\S+))?"
        found = self.speeds(pattern, "echo in 100 out 7; echo in 200")
        self.assertEqual(found, [("decode", 7), ("prefill", 100), ("prefill", 200)])

    def test_only_the_number_is_kept(self):
        (self.folder / "output").write_text("private-words 42\n")
        self.assertEqual(self.speeds(r"^p\S+ \d+", "cat output"), [("decode", 42)])
        self.assertNotIn(b"private", (self.folder / "p.ifp").read_bytes())

    def test_a_pattern_that_finds_nothing_says_so(self):
        self.assertEqual(self.speeds(r"(\d+) t/s", "echo done"), [])
        self.assertIn("--metric found no", self.log)

    def test_bad_uses_are_refused_before_the_program_runs(self):
        self.assert_refused((*RECORD, "--metric", "(", "touch", "ran"), "no regular expression")
        self.assert_refused((*RECORD, "--metric", "x", "--no-capture", "touch", "ran"), "--no-cap")
        self.assert_refused((*RECORD, "--metric", "x", "--pid", 1), "--pid")


if __name__ == "__main__":
    main()
