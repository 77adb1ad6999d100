"""The library that times ggml's graphs, in programs that use ggml in awkward ways or not at all."""

import shutil
import sys

from harness import BUILD, Case, deny_perf, main, measuring, timing

LIBRARY = "libinferprof-ggml.so"
DEVICE_S = 0.02  # from tests/probes/ggml/hooks/llama.h
PRELUDE = f"""
import ctypes, os, threading, time

class Context:
    def __init__(self, layout="current", other=None, micro_batch=64):
        self.library = ctypes.CDLL(f"{BUILD}/tests/probes/ggml/hooks/libllama-{{layout}}.so")
        self.library.test_open.restype = ctypes.c_void_p
        self.other = other
        self.handle = ctypes.c_void_p(self.library.test_open(other, micro_batch))

    def decode(self, tokens, times=1, threads=2, sequences=1):
        for _ in range(times):
            assert self.library.test_decode(self.handle, threads, tokens, sequences) == 0

    def clear(self, erases=False):
        self.library.test_clear(self.handle, erases)

    def close(self):
        self.library.test_close(self.handle)
"""


class Hooked(Case):
    def record(self, *command, **options):
        return self.inferprof("record", "--profile", "p.ifp", "--no-html", *command, **options)

    def script(self, text, **options):
        self.record("--", sys.executable, "-c", PRELUDE + text, **options)

    def level(self):
        return self.query("SELECT probes, probes_note FROM run")[0]

    def phases(self):
        """A pause of a busy machine may split a phase, so neighbours of one name are joined."""
        joined = []
        for name, tokens in self.query("SELECT name, tokens FROM phases ORDER BY id"):
            if joined and joined[-1][0] == name:
                tokens += joined.pop()[1]
            joined.append((name, tokens))
        return joined

    def assert_covered(self):
        """Every thread's kernels add up to their phase."""
        rows = self.query(
            "SELECT sum(work_s + wait_s) / time_s FROM kernels JOIN phases ON id = phase"
            " GROUP BY phase, thread"
        )
        self.assertTrue(rows)
        for (share,) in rows:
            self.assertAlmostEqual(share, 1, places=4)


class Phases(Hooked):
    def test_tokens_of_many_sequences_decode_and_a_prompts_last_token_does_not(self):
        self.script("c = Context(micro_batch=8); c.decode(17); c.decode(3, 5, sequences=3)")
        self.assertEqual(self.level(), ("operators", None))
        self.assertEqual(self.phases(), [("prefill", 17), ("decode", 15)])
        self.assert_covered()

    @measuring
    def test_a_prompts_last_batch_may_have_one_token(self):
        self.script("c = Context(); c.library.test_queue(c.handle, 8); c.decode(1, 3, threads=1)")
        with timing():  # a long pause would end the prompt
            self.assertEqual(self.phases(), [("prefill", 9), ("decode", 2)])

    def test_thread_counts_change_with_either_collector(self):
        for options in ({}, {"preexec_fn": deny_perf}):
            self.script(
                "c = Context()\nfor _ in 1, 2: c.decode(9, threads=3); c.decode(1, 4, threads=1)",
                **options,
            )
            self.assertEqual(self.phases(), [("prefill", 9), ("decode", 4)] * 2)
            teams = self.query(
                "SELECT DISTINCT name, count(DISTINCT thread) FROM kernels"
                " JOIN phases ON id = phase GROUP BY phase"
            )
            self.assertEqual(teams, [("prefill", 3), ("decode", 1)])
            self.assert_covered()

    def test_a_pause_belongs_to_no_phase(self):
        self.script("c = Context(); c.decode(1, threads=1); time.sleep(1); c.decode(1, threads=1)")
        first, second = self.query("SELECT start_s, start_s + time_s FROM phases")
        self.assertGreaterEqual(second[0] - first[1], 1)

    def test_a_warm_up_is_told_from_a_conversation(self):
        self.script("c = Context(); c.decode(2); c.clear(True); c.decode(5); c.decode(1, 3)")
        self.assertEqual(self.phases(), [("warm-up", 2), ("prefill", 5), ("decode", 3)])
        self.script("c = Context(); c.decode(5); c.decode(1, 3); c.clear(True)")
        self.assertEqual(self.phases(), [("prefill", 5), ("decode", 3)])

    def test_a_benchmarks_tests_are_named_with_and_without_a_warm_up(self):
        self.script(
            "c = Context(); c.clear(); c.decode(6)\n"
            "for _ in 1, 2: c.clear(); c.decode(6)\n"
            "c.close(); c = Context(); c.clear()\n"
            "for _ in 1, 2: c.clear(); c.decode(1, 2)\n"
            "c.close()"
        )
        self.assertEqual(
            self.query("SELECT section, name, sum(tokens) FROM phases GROUP BY 1, 2"),
            [("pp6", "prefill", 12), ("pp6", "warm-up", 6), ("tg2", "decode", 4)],
        )

    def test_an_unknown_layout_still_has_the_batches_tokens(self):
        self.script("c = Context('unknown', micro_batch=8); c.decode(17); c.decode(1, 3)")
        level, note = self.level()
        self.assertEqual(level, "graphs")
        self.assertIn("unknown way", note)
        self.assertEqual(self.phases(), [("prefill", 17), ("decode", 3)])
        self.assertEqual(self.query("SELECT count(*) FROM kernels"), [(0,)])

    def test_a_thread_that_passes_the_hooks_by_lowers_the_level(self):
        self.script("c = Context('uneven'); c.decode(9); c.decode(1, 3)")
        level, note = self.level()
        self.assertEqual(level, "graphs")
        self.assertIn("Not every thread", note)
        self.assertEqual(self.phases(), [("prefill", 9), ("decode", 3)])
        self.assertEqual(self.query("SELECT count(*) FROM kernels"), [(0,)])


class Backends(Hooked):
    def check(self, backend, kernel, device):
        self.script("Context().decode(1, 3)")
        whole = self.query("SELECT sum(bytes), sum(ops) FROM kernels")
        self.assertEqual(self.query("SELECT * FROM kernel_kinds WHERE device = 'gpu'"), [])
        self.script(f"Context(other=b'{backend}').decode(1, 3)")
        self.assertEqual(self.level(), ("operators", None))
        self.assertEqual(self.phases(), [("decode", 3)])
        self.assertEqual(self.query("SELECT sum(bytes), sum(ops) FROM kernels"), whole)
        self.assertEqual(
            self.query("SELECT device FROM kernel_kinds WHERE kernel = ?", kernel), [(device,)]
        )
        self.assert_covered()
        rows = self.query(
            "SELECT sum(work_s), sum(wait_s) FROM kernels WHERE kernel = ? GROUP BY thread", kernel
        )
        self.assertEqual(len(rows), 2)
        for work_s, wait_s in rows:
            self.assertEqual(wait_s, 0)
            self.assertGreaterEqual(work_s, 3 * DEVICE_S * 0.99)
            with timing():
                self.assertLess(work_s, 3 * DEVICE_S * 2)

    @measuring
    def test_blas_is_named_and_is_no_wait(self):
        self.check("BLAS", "blas", "cpu")

    @measuring
    def test_a_gpu_has_the_time_until_it_is_synchronized(self):
        self.check("Vulkan0", "gpu", "gpu")


class Processes(Hooked):
    def test_two_copies_of_ggml_and_three_contexts_run_at_once(self):
        self.script(
            "jobs = [(Context(), 3), (Context(), 5), (Context('ik'), 7)]\n"
            "threads = [threading.Thread(target=c.decode, args=(1, n)) for c, n in jobs]\n"
            "for t in threads: t.start()\n"
            "for t in threads: t.join()"
        )
        self.assertEqual(self.level(), ("operators", None))
        self.assertEqual(
            self.query(
                "SELECT sum(calls) FROM kernels JOIN workers USING (thread)"
                " WHERE kernel = 'logits' AND member = 0 GROUP BY thread ORDER BY 1"
            ),
            [(3,), (5,), (7,)],
        )
        self.assert_covered()

    def test_the_child_of_a_fork_has_phases_of_its_own(self):
        self.script(
            "c = Context(); c.decode(1, 2)\n"
            "if os.fork() == 0: c.decode(1, 5); time.sleep(0.1); os._exit(0)\n"
            "assert os.wait()[1] == 0; c.decode(1)"
        )
        self.assertEqual(
            self.query("SELECT sum(tokens) FROM phases GROUP BY process"), [(3,), (5,)]
        )
        self.assert_covered()

    def test_a_program_without_ggml_is_told_nothing_and_keeps_its_own_libraries(self):
        lookup = "import ctypes; print(ctypes.CDLL(None).ggml_graph_compute(None, None))"
        line = 'echo "$LD_PRELOAD"; "$0" -c "$1"'
        self.environment["LD_PRELOAD"] = "libm.so.6"
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # for inferprof itself
        done = self.record("--", "sh", "-c", f"({line}) 2>&1", sys.executable, lookup)
        self.assertRegex(done.stdout, rf"\A\S*{LIBRARY}:(\S*:)?libm.so.6\n-1\n\Z")
        self.assertEqual(self.level()[0], "samples")
        self.assertIn("BUILD_SHARED_LIBS", self.level()[1])

    def test_a_library_in_front_of_ours_may_pass_the_same_calls_on(self):
        shutil.copy(BUILD / LIBRARY, self.folder / "front.so")
        line = 'LD_PRELOAD="./front.so:$LD_PRELOAD" exec "$0" -c "$1"'
        self.record("--", "sh", "-c", line, sys.executable, PRELUDE + "Context().decode(1, 3)")

    def test_the_library_of_an_outer_recorder_is_left_out(self):
        self.environment["LD_PRELOAD"] = shutil.copy(BUILD / LIBRARY, str(self.folder))
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # for inferprof itself
        self.script("Context().decode(1, 3)")
        self.assertEqual(self.level(), ("operators", None))
        self.assertEqual(self.phases(), [("decode", 3)])

    def test_no_operators_leaves_the_library_out(self):
        done = self.record("--no-operators", "--", "cat", "/proc/self/maps")
        self.assertNotIn(LIBRARY, done.stdout)
        self.assertIn("--no-operators", self.level()[1])

    def test_foreign_programs_hear_nothing_from_the_loader(self):
        found = list((BUILD / "tests/probes/threads").glob("foreign_*"))
        if not found:
            self.skipTest("no program on musl, of 32 bits or with a sanitizer was built")
        for program in found:
            status = self.execute("sh", "-c", '"$0" 2>&1; echo $?', program).stdout
            if status.endswith("not found\n127\n"):  # this system lacks its loader
                continue
            for wrapper in [], ["env"]:
                line = ["sh", "-c", '"$@" 2>&1; echo $?', "sh", *wrapper, program]
                self.assertEqual(self.record("--", *line).stdout, status)


if __name__ == "__main__":
    main()
