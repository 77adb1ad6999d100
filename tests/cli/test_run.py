"""`run` and `report`, end to end, on a synthetic model."""

import csv
import io
import json
import os
import resource
import signal
import sqlite3
import subprocess
import time
import unittest

from harness import CPUS, PROGRAM, SANITIZED, TINY, Case, deny_perf, main

RUN = ("run", "-m", TINY, "-no-cnv", "-p", "what is a LLM?", "--ignore-eos")

CONTRACT = {
    "threads": "node pid tid name time_s elapsed_s active_pct start_s end_s max_same_cpu_s "
    "useful_s spin_s runqueue_s migrations allowed_cpus cpu_time_s",
    "phases": "name time_s tokens tokens_per_s",
    "kernels": "phase name calls time_s wait_s bytes ops",
    "findings": "id severity message fix",
}


def engine_threads(report):
    """Leaves out the process that the leak checker starts at exit in a sanitized build."""
    threads = report["threads"]
    return [thread for thread in threads if not SANITIZED or thread["pid"] == threads[0]["pid"]]


class Run(Case):
    def test_leaves_a_summary_a_profile_and_a_report(self):
        done = self.inferprof(*RUN, "-n", 20, "-t", 2)
        (profile,) = self.folder.glob("*.ifp")
        html = profile.with_suffix(".html")
        self.assertIn("what is a LLM?", done.stdout)
        for part in (profile.name, html.name, "ynthetic"):
            self.assertIn(part, done.stdout)
        self.assertIn("ynthetic", html.read_text())

    def test_json_keeps_the_contract(self):
        report, _ = self.measure(*RUN, "-n", 40, "-t", 2)
        for key, fields in CONTRACT.items():
            self.assertTrue(report[key], key)
            self.assertLessEqual(set(fields.split()), set(report[key][0]), key)
        self.assertIsInstance(report["functions"], list)
        self.assertEqual((report["run"]["exit_code"], report["run"]["complete"]), (0, True))
        self.assertTrue(report["run"]["command"].startswith("inferprof run -m"))

        phases = {phase["name"]: phase for phase in report["phases"]}
        self.assertEqual(list(phases), ["load", "prefill", "decode"])
        self.assertEqual(phases["decode"]["tokens"], 39)
        for phase in phases.values():
            self.assertAlmostEqual(phase["coverage_pct"], 100, places=3)
        self.assertEqual(len(engine_threads(report)), 2)
        for thread in engine_threads(report):
            self.assertAlmostEqual(thread["useful_s"] + thread["spin_s"], thread["time_s"])

    def test_kernel_times_add_up_to_their_phase(self):
        # On a busy machine a second thread may leave a brief phase long after the first.
        report, _ = self.measure(*RUN, "-n", 40, "-t", 1)
        for phase in report["phases"]:
            covered = sum(k["time_s"] for k in report["kernels"] if k["phase"] == phase["name"])
            self.assertAlmostEqual(covered / phase["time_s"], 1, places=5)

    def test_loading_counts_the_time_before_a_thread_starts_as_waiting(self):
        self.measure(*RUN, "-n", 1, "-t", 3)
        database = sqlite3.connect(self.folder / "p.ifp")
        self.addCleanup(database.close)
        (load_start_s,) = database.execute("select min(start_s) from phases").fetchone()
        first_spans = database.execute(
            "select min(start_s), work_s > 0 from spans group by thread order by thread"
        )
        self.assertEqual(list(first_spans), [(load_start_s, work) for work in (1, 0, 0)])

    def test_a_seed_fixes_the_text_whatever_the_threads_batch_and_probes(self):
        words = ("-p", "once upon a time there was", "-n", 30, "--ignore-eos", "--seed")
        expected = self.generated_ids(TINY, *words, 0, "-t", 1)
        self.assertEqual(len(expected), 30)
        for more in (("-t", 3), ("-t", 2, "--no-probes"), ("-b", 2)):
            self.assertEqual(self.generated_ids(TINY, *words, 0, *more), expected)
        self.assertNotEqual(self.generated_ids(TINY, *words, 1), expected)

    def test_without_probes_spin_is_unknown_not_zero(self):
        report, _ = self.measure(*RUN, "-n", 5, "--no-probes")
        self.assertEqual(report["kernels"], [])
        self.assertEqual(report["phases"][-1]["tokens"], 4)

    def test_a_written_model_gives_the_same_text(self):
        self.inferprof("model", "synth", "tiny:q8_0", "-o", "my modèle.gguf")
        words = ("-p", "hello", "-n", 10, "--temp", 0, "--ignore-eos")
        self.assertEqual(
            self.generated_ids("my modèle.gguf", *words), self.generated_ids(TINY, *words)
        )
        info = json.loads(self.inferprof("model", "info", "my modèle.gguf", "--json").stdout)
        self.assertEqual((info["synthetic"], info["type"]), (True, "Q8_0"))

    def test_prompt_files_as_people_save_them(self):
        def prompt_ids(*words):
            _, log = self.measure("run", "-m", TINY, "-n", 0, "--ids", *words)
            return log.splitlines()[0]

        expected = prompt_ids("-p", "one\\ntwo é")
        for content in ("one\ntwo é\n", "\ufeffone\r\ntwo é\r\n"):
            (self.folder / "in.txt").write_bytes(content.encode())
            self.assertEqual(prompt_ids("-f", "in.txt"), expected)
        for encoding, cause in (("utf-16-le", "UTF-16"), ("latin-1", "line 2")):
            (self.folder / "in.txt").write_bytes("one\ntwo é\n".encode(encoding))
            self.assert_refused(("run", "-m", TINY, "-f", "in.txt"), "in.txt", cause)

    def test_the_context_bounds_the_answer(self):
        prompt = json.loads(self.inferprof("tokenize", "-m", TINY, "-p", "hi", "--ids").stdout)
        ids = self.generated_ids(TINY, "-p", "hi", "-c", 16, "--ignore-eos")
        self.assertEqual(len(prompt) + len(ids), 17)

    def test_no_first_token_is_claimed_when_none_was_made(self):
        for tokens in (0, 1):
            summary = self.inferprof(*RUN, "-n", tokens, "--no-html").stdout
            self.assertEqual("first token took" in summary, tokens == 1, summary)

    def test_control_characters_reach_a_pipe_but_not_a_terminal(self):
        words = ("run", "-m", TINY, "-p", "a\\x1b[2Jé\x9b", "-n", 0, "--no-html")
        self.assertIn("a\x1b[2Jé\x9b", self.inferprof(*words).stdout)
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.inferprof(*words, stdout=terminal, env={"NO_COLOR": "1"})
        with open(screen, "rb", closefd=False) as shown:
            self.assertIn("a\\x1b[2Jé".encode() + b"\xc2\\x9b", shown.readline())

    def test_an_interrupted_run_leaves_a_whole_profile(self):
        words = (PROGRAM, *RUN, "-n", "100000", "-c", "200000", "--profile", "p.ifp", "--no-html")
        with subprocess.Popen(
            words, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE
        ) as process:
            process.stdout.read(300)  # so the text streams
            process.send_signal(signal.SIGTERM)
            process.communicate()
        self.assertEqual(process.returncode, 1)
        report = json.loads(self.inferprof("report", "p.ifp", "--format", "json").stdout)
        self.assertEqual(report["run"]["exit_code"], 128 + signal.SIGTERM)
        self.assertGreater(report["phases"][-1]["tokens"], 10)
        self.assertIn("was interrupted", self.inferprof("report", "p.ifp").stdout)


class Threads(Case):
    def masks(self, *words, **options):
        report, _ = self.measure(*RUN, "-n", 200, *words, **options)
        return [thread["allowed_cpus"] for thread in engine_threads(report)]

    def test_the_count_follows_the_flag_then_the_variable_then_the_mask(self):
        self.assertEqual(len(self.masks(env={"OMP_NUM_THREADS": "3"})), 3)
        self.assertEqual(len(self.masks("-t", 2, env={"OMP_NUM_THREADS": "3"})), 2)
        self.assertEqual(len(self.masks("-t", 4, env={"OMP_THREAD_LIMIT": "2"})), 2)
        self.assertEqual(self.masks(under=("taskset", "-c", CPUS[-1])), [[CPUS[-1]]])

    @unittest.skipIf(len(CPUS) < 2, "needs 2 CPUs")
    def test_places_are_obeyed(self):
        env = {"OMP_PLACES": f"{{{CPUS[1]}}},{{{CPUS[0]}}}", "OMP_PROC_BIND": "close"}
        self.assertEqual(self.masks("-t", 2, env=env), [[CPUS[1]], [CPUS[0]]])

    def test_binding_does_not_shrink_the_default(self):
        self.assertEqual(len(self.masks(env={"OMP_PROC_BIND": "spread"})), len(self.masks()))

    def test_without_perf_even_a_brief_team_is_read_to_its_end(self):
        report, _ = self.measure(*RUN, "-n", 4, "-t", 3, "--rate", 0, preexec_fn=deny_perf)
        self.assertEqual(report["run"]["collector"], "proc")
        database = sqlite3.connect(self.folder / "p.ifp")
        self.addCleanup(database.close)
        read_after_the_last_phase = database.execute(
            "select count(*) from threads where process = 0 and cpu_s > 0 and "
            "end_s >= (select max(start_s + time_s) from phases)"
        )
        self.assertEqual(read_after_the_last_phase.fetchone(), (3,))

    def test_the_launcher_links_no_openmp(self):
        self.assertNotIn("omp", self.execute("ldd", PROGRAM).stdout.replace("comp", ""))
        self.assertRegex(self.execute("ldd", f"{PROGRAM}-engine").stdout, "libg?omp")


class Refusals(Case):
    def test_bad_models(self):
        self.inferprof("model", "synth", "tiny", "-o", "good.gguf")
        good = (self.folder / "good.gguf").read_bytes()
        for content, cause in (
            (good[:-100], "incomplete"),
            (b"<!DOCTYPE html><html>", "HTML"),
            (good.replace(b"\5\0\0\0\0\0\0\0llama", b"\5\0\0\0\0\0\0\0mamba", 1), "mamba"),
        ):
            (self.folder / "bad.gguf").write_bytes(content)
            self.assert_refused(("run", "-m", "bad.gguf", "-p", "hi"), "bad.gguf", cause)
        self.assert_refused(("run", "-m", "absent.gguf", "-p", "hi"), "absent.gguf")

    def test_a_prompt_longer_than_the_context(self):
        self.assert_refused((*RUN, "-c", 2), "context of 2")

    @unittest.skipIf(SANITIZED, "AddressSanitizer needs unlimited address space")
    def test_too_little_memory(self):
        self.assert_refused(
            ("run", "-m", "synth:llama-3.1-8b:q8_0", "-p", "hi", "-n", 8),
            "too little memory",
            "8.5",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        )

    @unittest.skipIf(SANITIZED, "AddressSanitizer needs unlimited address space")
    def test_no_room_for_the_stacks(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

        words = (*RUN, "-n", 2, "-t", 5)
        self.assert_refused(words, "of stacks", env={"OMP_STACKSIZE": "1 G"}, preexec_fn=limit)
        self.measure(*words, env={"OMP_STACKSIZE": "1024"}, preexec_fn=limit)

    def test_bad_usage(self):
        self.assert_refused((*RUN, "--treads", 2), "did you mean --threads?")
        self.assert_refused((*RUN, "--temp", "0,8"), "decimal mark")
        self.assert_refused((*RUN, "-t", "2x"), "whole number")
        self.assert_refused((*RUN, "-n"), "needs a value")
        self.assert_refused((*RUN, "--isa", "mmx"), "mmx", "ref")
        self.assert_refused((*RUN, "--html", "absent/r.html"), "absent/r.html")
        self.assert_refused(("run", "-p", "hi"), "-m")
        self.assert_refused(("reprot",), "did you mean 'report'?")

    def test_a_write_that_is_cut_short_leaves_nothing(self):
        words = ("model", "synth", "smollm2-135m", "-o", "m.gguf")
        done = self.inferprof(
            *words,
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        )
        self.assertIn("m.gguf", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

        words = (PROGRAM, "model", "synth", "tinyllama-1.1b", "-o", "m.gguf")
        with subprocess.Popen(words, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(self.folder.iterdir()):
                time.sleep(0.001)
            process.terminate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_closed_standard_error_damages_no_file(self):
        self.inferprof("model", "synth", "tiny", "-o", "a.gguf")
        self.inferprof("model", "synth", "tiny", "-o", "b.gguf", preexec_fn=lambda: os.close(2))
        self.execute("cmp", "a.gguf", "b.gguf")

    def test_no_file_is_lost(self):
        self.inferprof("model", "synth", "tiny", "-o", "m.gguf")
        self.assert_refused(("run", "-m", "m.gguf", "-p", "a", "--profile", "m.gguf"), "m.gguf")
        (self.folder / "p.html").write_text("mine")
        self.inferprof(*RUN, "-n", 2, "--profile", "p.ifp")
        self.assertEqual((self.folder / "p.html").read_text(), "mine")
        self.assertTrue((self.folder / "p-2.html").exists())
        saved = (self.folder / "p.ifp").read_bytes()
        self.assert_refused((*RUN, "-c", 2, "--profile", "p.ifp"), "context")
        self.assert_refused(("report", "p.ifp", "-o", "./p.ifp"), "p.ifp")
        self.assertEqual((self.folder / "p.ifp").read_bytes(), saved)


class Report(Case):
    def test_every_format_renders_a_saved_profile(self):
        env = {"OMP_WAIT_POLICY": "active", "HF_TOKEN": "hf_very_secret"}
        report, _ = self.measure(*RUN, "-n", 8, "-t", 1, env=env)

        def render(*words):
            return self.inferprof("report", "p.ifp", *words).stdout

        self.assertEqual(json.loads(render("--format", "json")), report)
        self.assertIn("OMP_WAIT_POLICY", render())
        self.assertLessEqual(len(render("--format", "summary").splitlines()), 36)
        rows = csv.DictReader(io.StringIO(render("--format", "csv", "--table", "threads")))
        self.assertEqual([int(row["tid"]) for row in rows], [t["tid"] for t in report["threads"]])
        render("--output", "r.html")
        self.assertIn("</html>", (self.folder / "r.html").read_text())
        self.assertNotIn(b"very_secret", (self.folder / "p.ifp").read_bytes())
        with open("/dev/full", "w") as full:
            self.inferprof("report", "p.ifp", stdout=full, status=1)

        database = sqlite3.connect(self.folder / "p.ifp")
        self.assertEqual(database.execute("pragma journal_mode").fetchone(), ("delete",))
        database.close()

    def test_every_command_has_help_with_an_example(self):
        overview = self.inferprof("--help").stdout.split("\n\n")[2]
        for line in overview.splitlines():
            name = line.strip().split("  ")[0]
            self.assertIn(f"  inferprof {name}", self.inferprof(*name.split(), "--help").stdout)
        self.assertGreaterEqual(len(overview.splitlines()), 7)


if __name__ == "__main__":
    main()
