"""A server's requests, told from the batches of a stand-in for llama.cpp."""

import json
import signal
import sys

from harness import BUILD, Case, main, measuring, timing

# A part of a batch is (sequence, first position, tokens, how many of the last have logits).
PRELUDE = f"""
import ctypes, functools, os, time
library = ctypes.CDLL("{BUILD}/tests/probes/ggml/hooks/libllama-current.so")
library.test_open.restype = ctypes.c_void_p
def open_context(other=None):
    return ctypes.c_void_p(library.test_open(other, 64))
context, submit = open_context(), library.test_serve

@functools.cache
def arrays(parts):
    rows = [(id, first + i, i >= count - outputs)
            for id, first, count, outputs in parts for i in range(count)]
    kinds = ctypes.c_int32, ctypes.c_int32, ctypes.c_int8
    return [(kind * len(rows))(*column) for kind, column in zip(kinds, zip(*rows))]

def batch(*parts):
    assert submit(context, len(arrays(parts)[0]), len(parts), *arrays(parts)) == 0

def answer(id, first, count):
    for position in range(first, first + count):
        batch((id, position, 1, 1))
"""
# The second request's prompt takes two batches, while the first decodes. The third repeats the
# first's prompt, of which all but a token is cached.
THREE_REQUESTS = """
batch((0, 0, 8, 1))
answer(0, 8, 2)
batch((0, 10, 1, 1), (1, 0, 21, 0))
batch((0, 11, 1, 1), (1, 21, 9, 1))
batch((0, 12, 1, 1), (1, 30, 1, 1))
answer(1, 31, 2)
answer(0, 7, 3)
"""
COUNTS = "SELECT prompt_tokens, cached_tokens, output_tokens FROM requests ORDER BY start_s"


class StandIn(Case):
    def serve(self, script, name="llama-server", **options):
        (self.folder / name).symlink_to(sys.executable)
        (self.folder / "script.py").write_text(PRELUDE + script)
        words = ["record", "--profile", "p.ifp", "--no-html", "--", f"./{name}", "script.py"]
        self.inferprof(*words, env={"PYTHONHOME": sys.base_prefix}, **options)

    def check_three_requests(self):
        self.assertEqual(self.query(COUNTS), [(8, 0, 6), (30, 0, 4), (8, 7, 3)])
        self.assertEqual(self.query("SELECT DISTINCT queue_s FROM requests"), [(None,)])
        sums = "sum(passes), sum(tokens), sum(sequences), sum(decoded_tokens)"
        mixed = self.query(f"SELECT {sums} FROM phases WHERE role = 'mixed'")
        self.assertEqual(mixed, [(2, 32, 4, 2)])
        stalls = self.query("SELECT stall_tokens FROM batches WHERE stall_s > 0 ORDER BY id")
        self.assertEqual(stalls, [(21,), (9,)])
        report = json.loads(self.inferprof("report", "p.ifp", "--json").stdout)
        self.assertEqual(
            [(row["kind"], row["sequences"], row["batches"]) for row in report["batches"]],
            [("decode", 1, 6), ("decode", 2, 1), ("mixed", 2, 2), ("prefill", 1, 2)],
        )

    def test_batches_give_requests(self):
        self.serve(THREE_REQUESTS)
        self.check_three_requests()
        self.assertEqual(self.query("SELECT slot FROM requests ORDER BY id"), [(0,), (1,), (0,)])
        self.assertEqual(self.query("SELECT slots FROM servers"), [(4,)])

    def test_the_report_says_that_the_queue_is_unseen_and_when_slots_were_full(self):
        self.serve("batch(*[(id, 0, 4, 1) for id in range(4)])")
        text = " ".join(self.inferprof("report", "p.ifp").stdout.split())
        self.assertIn("timed from their first batch. Every slot was in use for 100%", text)
        self.assertIn("100% of their time in prefill", text)

    def test_graphs_alone_give_requests(self):
        self.serve("submit = library.test_serve_graph" + THREE_REQUESTS, "ollama")
        self.check_three_requests()
        self.assertEqual(self.query("SELECT DISTINCT slot FROM requests"), [(None,)])

    def test_a_benchmarks_sequences_are_no_requests(self):
        self.serve(THREE_REQUESTS, "llama-batched-bench")
        self.assertEqual(self.query(COUNTS), [])
        self.assertEqual(self.query("SELECT * FROM omissions"), [])

    @measuring
    def test_tokens_come_when_a_device_has_finished(self):
        self.serve("context = open_context(b'CUDA0')\nbatch((0, 0, 8, 1))\nanswer(0, 8, 3)")
        ((first_s, all_s, gap_s),) = self.query("SELECT ttft_s, e2e_s, max_gap_s FROM requests")
        device_s = 0.02  # from tests/probes/ggml/hooks/llama.h
        self.assertGreaterEqual(min(first_s, (all_s - first_s) / 3, gap_s), device_s)
        with timing():
            self.assertLess(all_s, 4 * device_s + 0.1)

    def test_drafts_embeddings_and_a_draft_model(self):
        self.serve(
            """
batch((0, 0, 8, 1)); batch((0, 8, 4, 4)); batch((0, 11, 4, 4)); answer(0, 12, 1)
batch((0, 0, 6, 1)); batch((0, 6, 4, 4))
batch((1, 0, 5, 5)); batch((1, 0, 7, 7))
context = open_context(); batch((0, 0, 9, 1))
"""
        )
        self.assertEqual(self.query(COUNTS), [(8, 0, 6), (6, 0, None), (5, 0, None), (7, 0, None)])

    def test_a_request_that_the_servers_death_cut_has_no_end(self):
        script = """
import signal
context = open_context(b'CUDA0')
batch((0, 0, 8, 1)); batch((1, 0, 6, 1))
submit = library.test_queue_batch
answer(1, 6, 1)
os.kill(os.getpid(), signal.SIGKILL)
"""
        self.serve(script, status=128 + signal.SIGKILL)
        self.assertEqual(self.query(COUNTS), [(8, 0, 1), (6, 0, None)])
        self.assertEqual(self.query("SELECT e2e_s IS NULL FROM requests ORDER BY id"), [(0,), (1,)])

    def test_the_latest_requests_are_kept_however_many_come_and_the_recorder_lags(self):
        script = """
import signal, sqlite3
def burst(count):
    for _ in range(count):
        batch(*[(id, 0, 1, 1) for id in range(64)])
def has_caught_up():
    try:
        return sqlite3.connect("file:p.ifp?mode=ro", uri=True).execute(
            "SELECT count(*) FROM servers").fetchone()[0]
    except sqlite3.Error:
        return False
os.kill(os.getppid(), signal.SIGSTOP)
try:
    burst(1030)
finally:
    os.kill(os.getppid(), signal.SIGCONT)
while not has_caught_up():
    time.sleep(0.05)
burst(600)
batch((0, 5, 9, 1))
"""
        self.serve(script)
        self.assertEqual(self.query("SELECT count(*), max(id) FROM requests"), [(100000, 99999)])
        self.assertEqual(self.query(COUNTS + " DESC LIMIT 1"), [(14, 5, 1)])
        dropped = dict(self.query("SELECT subject, dropped FROM omissions"))
        self.assertGreater(dropped["servers"], 0)
        self.assertEqual(dropped["servers"] + dropped["requests"] + 100000, 1630 * 64 + 1)


if __name__ == "__main__":
    main()
