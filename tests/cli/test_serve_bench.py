"""serve-bench against a mock whose delays and faults are known."""

import json
import os
import signal
import socket
import statistics
import subprocess
import time
import unittest

import mock_server
from harness import HAS_CURL, PROGRAM, Case, main, measuring, outside, timing

KEY = "sk-test-4f9a1c7e"
SMALL = "--num-prompts 3 --input-len 8 --output-len 4 --num-warmups 0"
SAVED = ("--profile", "p.ifp", "--no-html", "--json")


def await_truth(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@unittest.skipUnless(HAS_CURL, "needs libcurl")
class Bench(Case):
    def setUp(self):
        super().setUp()
        self.environment.pop("OPENAI_API_KEY", None)

    def words(self, url, line, *more):
        return ["serve-bench", "--base-url", url, *SMALL.split(), *line.split(), *SAVED, *more]

    def bench(self, url, line="", *more, **options):
        done = self.inferprof(*self.words(url, line, *more), **options)
        self.log = done.stderr
        return json.loads(done.stdout)

    def against(self, mock, line="", *more, **options):
        with mock_server.serve(*mock.split()) as server:
            self.seen = server.seen
            return self.bench(server.url, line, *more, **options)

    def starting(self, mock, line="", **options):
        port = mock_server.free_port()
        command = mock_server.command(port, *mock.split())
        return self.bench(f"http://127.0.0.1:{port}", line, "--", *command, **options)

    def prompts(self):
        return [body["prompt"] for _, _, body, _ in self.seen]

    def assert_all_failed(self, report, cause):
        serving = report["serving"]
        self.assertEqual((serving["completed"], serving["failed"]), (0, 3))
        for key in ("median_ttft_ms", "median_tpot_ms", "median_e2el_ms"):
            self.assertIsNone(serving[key])
        for request in report["requests"]:
            self.assertIn(cause, request["error"])
        self.assertIn(cause, " ".join(report["notices"]))
        self.assertEqual(self.query("SELECT count(error) FROM requests"), [(3,)])


class Times(Bench):
    @measuring
    def check(self):
        mock, line = self.style
        report = self.against(f"--ttft 0.08 --tpot 0.01 {mock}", f"--output-len 13 {line}")
        serving = report["serving"]
        self.assertEqual((serving["completed"], serving["total_output_tokens"]), (3, 39))
        with timing():
            self.assertAlmostEqual(serving["median_ttft_ms"], 80, delta=10)
            self.assertAlmostEqual(serving["median_tpot_ms"], 10, delta=1)
            self.assertAlmostEqual(serving["median_e2el_ms"], 200, delta=10)

    def test_known_delays_however_the_chunks_come(self):
        for self.style in (
            ("", ""),
            ("--split", "--backend openai-chat"),
            ("--split --crlf", ""),
            ("--merge 4 --crlf", "--backend openai-chat"),
            ("--bundle 3", ""),
            ("--empty", "--backend openai-chat"),
            ("--empty --split --crlf --merge 2 --field reasoning_content", "--backend openai-chat"),
        ):
            with self.subTest(self.style):
                self.check()

    @measuring
    def test_a_queue_and_the_limits_of_goodput(self):
        mock = "--slots 1 --timings --ttft 0.1 --tpot 0.01"
        report = self.against(mock, "--goodput ttft:300 tpot:1000")
        serving = report["serving"]
        with timing():
            queues_s = sorted(request["queue_s"] for request in report["requests"])
            for queue_s, expected_s in zip(queues_s, (0, 0.13, 0.26)):
                self.assertAlmostEqual(queue_s, expected_s, delta=0.02)
            self.assertAlmostEqual(serving["request_goodput"] * serving["duration"], 2, places=3)

    @measuring
    def test_arrivals_follow_the_rate_and_no_warm_up_counts(self):
        line = "--num-prompts 10 --request-rate 25 --burstiness inf --num-warmups 1"
        report = self.against("--cold 0.2", line)
        starts_s = [request["start_s"] for request in report["requests"]]
        self.assertEqual((len(self.seen), len(starts_s)), (11, 10))
        with timing():
            self.assertLess(report["serving"]["max_ttft_ms"], 200)
            gaps_s = [later - first for first, later in zip(starts_s, starts_s[1:])]
            self.assertAlmostEqual(statistics.median(gaps_s), 0.04, delta=0.005)


class Summary(Bench):
    def test_the_formulas(self):
        report = self.against("--cached 3 --ttft 0.005", "--num-prompts 100 --max-concurrency 7")
        serving, requests = report["serving"], report["requests"]
        totals = [serving[f"total_{kind}_tokens"] for kind in ("input", "cached", "output")]
        self.assertEqual(totals, [800, 300, 400])
        self.assertEqual(serving["max_concurrent_requests"], 7)
        for key, count in ("request", 100), ("output", 400), ("total_token", 1200):
            self.assertAlmostEqual(serving[f"{key}_throughput"] * serving["duration"], count, 2)
        for request in requests:
            self.assertAlmostEqual(request["tpot_s"], (request["e2e_s"] - request["ttft_s"]) / 3, 5)
        for key, column in ("ttft", "ttft_s"), ("tpot", "tpot_s"), ("e2el", "e2e_s"):
            times = [1000 * request[column] for request in requests]
            for name, expected in {
                "mean": statistics.mean(times),
                "median": statistics.median(times),
                "std": statistics.pstdev(times),
                "p99": statistics.quantiles(times, n=100, method="inclusive")[98],
            }.items():
                self.assertAlmostEqual(serving[f"{name}_{key}_ms"], expected, 2, f"{name} {key}")
        self.assertEqual(self.query("SELECT sum(gaps) FROM chunk_gaps"), [(300,)])

    def test_too_few_requests_for_a_percentile(self):
        serving = self.against("", "--num-prompts 10")["serving"]
        self.assertGreater(serving["p90_ttft_ms"], 0)
        self.assertIsNone(serving["p99_ttft_ms"])
        self.assertIn("Too few requests", serving["percentiles_note"])
        self.assertIn("Too few requests", self.inferprof("report", "p.ifp").stdout)

    def test_tokens_that_the_server_does_not_count_are_unknown(self):
        report = self.against("--no-usage")
        for key in ("total_output_tokens", "output_throughput", "median_tpot_ms"):
            self.assertIsNone(report["serving"][key])
        self.assertIn("did not count", " ".join(report["notices"]))

    def test_short_answers_are_counted_as_they_came(self):
        report = self.against("--most-tokens 2")
        self.assertEqual(report["serving"]["total_output_tokens"], 6)
        self.assertIn("not the 4 asked for", " ".join(report["notices"]))


class Prompts(Bench):
    def test_they_defeat_the_cache_unless_they_share_a_prefix(self):
        self.against("", "--num-prompts 20")
        self.assertEqual(len({prompt.split()[0] for prompt in self.prompts()}), 20)
        self.assertIs(self.seen[0][2]["cache_prompt"], False)
        self.against("", "--prefix-len 5")
        beginnings = [{tuple(p.split()[:words]) for p in self.prompts()} for words in (5, 6)]
        self.assertEqual([len(different) for different in beginnings], [1, 3])
        self.assertIs(self.seen[0][2]["cache_prompt"], True)

    def test_only_a_seed_repeats_them(self):
        seed = self.against("")["serving"]["seed"]
        first = set(self.prompts())
        self.against("")
        self.assertFalse(first & set(self.prompts()))
        self.against("", f"--seed {seed}")
        self.assertEqual(set(self.prompts()), first)

    def test_the_warm_up_sizes_them_by_the_servers_count(self):
        report = self.against(
            "--word-tokens 3 --template-tokens 20", "--num-warmups 2 --input-len 200"
        )
        self.assertEqual({request["prompt_tokens"] for request in report["requests"]}, {200})

    def test_the_extra_body_adds_and_removes_fields(self):
        self.against("", '--extra-body {"temperature":0,"ignore_eos":null}')
        body = self.seen[0][2]
        self.assertEqual((body["temperature"], body["model"]), (0, "mock"))
        self.assertNotIn("ignore_eos", body)


class Failures(Bench):
    def test_a_refused_connection(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            report = self.bench(f"http://127.0.0.1:{deaf.getsockname()[1]}", status=1)
        self.assert_all_failed(report, "connection refused")

    def test_each_fault_is_a_failure_with_its_cause(self):
        for fault, cause in {
            "status": "HTTP 500",
            "reset": "closed without an answer",
            "cut": "broke off",
            "short": "ended before the answer",
            "garbage": "not a JSON object",
            "error": "reported an error",
            "huge": "limit of 1 MB",
            "endless": "far longer",
            "empty": "no text",
            "plain": "not a stream",
        }.items():
            with self.subTest(fault):
                self.assert_all_failed(self.against(f"--fault {fault}", status=1), cause)

    def test_a_server_that_sends_only_comments_times_out(self):
        report = self.against("--fault stall", "--timeout 0.3", status=1)
        self.assert_all_failed(report, "timed out")

    def test_a_server_that_never_gets_ready(self):
        report = self.against("--loading 600", "--ready-check-timeout-sec 0.2", status=1)
        self.assert_all_failed(report, "not ready")

    def test_one_failure_is_in_no_figure(self):
        report = self.against("--fault status --fault-at 1 --ttft 0.05", status=1)
        serving = report["serving"]
        self.assertEqual((serving["completed"], serving["failed"]), (2, 1))
        self.assertEqual((serving["total_input_tokens"], serving["total_output_tokens"]), (16, 8))
        self.assertGreater(serving["mean_e2el_ms"], 50)

    def test_a_server_that_dies(self):
        line = "--num-prompts 4 --max-concurrency 1"
        report = self.starting("--fault die --fault-at 1", line, status=1)
        self.assertEqual([bool(row["error"]) for row in report["requests"]], [0, 1, 1, 1])
        self.assertIn("broke off", report["requests"][1]["error"])
        self.assertRegex(self.log, r"ended with status 3.*\n  out of memory")
        self.assertEqual(self.query("SELECT exit_code FROM run"), [(3,)])

    def test_a_server_that_never_listens(self):
        url = f"http://127.0.0.1:{mock_server.free_port()}"
        self.assert_all_failed(self.bench(url, "", "--", "false", status=1), "had ended")
        self.inferprof(*self.words(url, "", "--", "./missing"), status=127)

    def test_bad_usage_sends_nothing(self):
        self.assert_refused(["serve-bench"], "--base-url")
        self.assert_refused(["serve-bench", "--", "true"], "--base-url")
        with mock_server.serve("--models", "a,b") as server:
            for line, hint in {
                "": "--model a",
                "-- true": "already listens",
                f"--pid {os.getpid()} -- true": "not both",
                "--goodput ttft:1,5": "decimal mark",
                "--goodput itl:5": "--goodput takes",
                "--extra-body [1]": "JSON object",
                "--backend openai-chat --endpoint /v1/completions": "does not go with",
                "--num-prompts 1000001": "--num-prompts",
            }.items():
                with self.subTest(line):
                    words = ["serve-bench", "--base-url", server.url, *line.split()]
                    self.assert_refused(words, hint)
            other_scheme = server.url.replace("http", "ftp")
            self.assert_refused(["serve-bench", "--base-url", other_scheme], "begins with http")
            self.assertEqual(server.seen, [])


class Servers(Bench):
    def test_it_waits_for_a_server_profiles_it_and_ends_its_children(self):
        port = mock_server.free_port()
        script = 'setsid sleep 600 & echo $! > child; echo $$ > server; exec "$@"'
        command = ["sh", "-c", script, "-", *mock_server.command(port, "--loading", 0.3)]
        report = self.bench(f"http://127.0.0.1:{port}", "", "--", *command)
        pids = [int((self.folder / name).read_text()) for name in ("server", "child")]
        self.assertEqual(report["serving"]["completed"], 3)
        self.assertIn(pids[0], [row["pid"] for row in report["processes"]])
        self.assertFalse(any(map(is_running, pids)))
        for request in report["requests"]:
            self.assertTrue(0.3 < request["start_s"] < report["run"]["wall_s"])

    def test_a_running_server_is_watched_and_left_running(self):
        port = mock_server.free_port()
        with subprocess.Popen(mock_server.command(port)) as server:
            try:
                await_truth(lambda: listens(port))
                report = self.bench(f"http://127.0.0.1:{port}", f"--pid {server.pid}")
                self.assertIsNone(server.poll())
            finally:
                server.kill()
        self.assertEqual(report["serving"]["completed"], 3)
        self.assertEqual([row["pid"] for row in report["processes"]], [server.pid])

    def launch(self, words):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([PROGRAM, *words], cwd=self.folder, env=self.environment, **streams)

    def test_an_interrupt_keeps_what_has_ended(self):
        with mock_server.serve("--fault", "stall", "--fault-at", 2) as server:
            client = self.launch(self.words(server.url, "--max-concurrency 1"))
            await_truth(lambda: len(server.seen) == 3)
            client.send_signal(signal.SIGINT)
            report = json.loads(client.communicate()[0])
        self.assertEqual(client.returncode, 128 + signal.SIGINT)
        self.assertEqual((report["serving"]["completed"], report["serving"]["failed"]), (2, 0))
        self.assertIn("interrupted", " ".join(report["notices"]))

    def test_a_killed_client_leaves_no_server(self):
        port = mock_server.free_port()
        command = mock_server.command(port, "--fault", "stall", "--stubborn")
        with self.launch(self.words(f"http://127.0.0.1:{port}", "", "--", *command)) as client:
            await_truth(lambda: listens(port))
            client.kill()
        await_truth(lambda: not listens(port))

    def test_llama_server(self):
        program, port = outside("INFERPROF_TEST_LLAMA") / "llama-server", mock_server.free_port()
        self.inferprof("model", "synth", "tiny", "-o", "model.gguf")
        command = [program, "-m", "model.gguf", "-t", 1, "-c", 512, "-np", 2, "--port", port]
        letters = ["--extra-body", '{"grammar": "root ::= [a-z]+"}']  # random bytes are no text
        report = self.bench(f"http://127.0.0.1:{port}", "", *letters, "--", *command)
        self.assertEqual([request["output_tokens"] for request in report["requests"]], [4] * 3)
        self.assertEqual(report["serving"]["total_cached_tokens"], 0)
        self.assertEqual(report["run"]["probes"], "operators")
        counts = "SELECT prompt_tokens, output_tokens FROM requests, serving WHERE by_client = "
        own = self.query(counts + "0 AND requests.start_s > serving.start_s")
        self.assertCountEqual(own, self.query(counts + "1"))  # as the server's batches tell them


class Privacy(Bench):
    def assert_nowhere(self, secrets, *texts):
        self.inferprof("report", "p.ifp", "-o", "p.html")
        files = [(self.folder / name).read_bytes() for name in ("p.ifp", "p.html")]
        for secret in secrets:
            for content in (*files, *(text.encode() for text in texts)):
                self.assertFalse(secret.encode() in content, secret)

    def test_no_key_prompt_answer_or_address_is_stored(self):
        for fault in ("status", "error"):  # both repeat the key and the prompt
            mock = ["--key", KEY, "--fault", fault, "--fault-at", 1]
            with self.subTest(fault), mock_server.serve(*mock) as server:
                extra = ["--extra-body", '{"user": "private-name"}', "--pid", os.getpid()]
                report = self.bench(server.url, "", *extra, env={"OPENAI_API_KEY": KEY}, status=1)
                self.seen = server.seen
                self.assertEqual(report["serving"]["completed"], 2)
                self.assertIn("the server said: Bearer ****", self.log)
                self.assertNotIn(KEY, self.log)
                beginnings = [prompt[:20] for prompt in self.prompts()]
                secrets = [KEY, "answeré", "private-name", server.url[7:], *beginnings]
                self.assert_nowhere(secrets, json.dumps(report, ensure_ascii=False))

    def test_nor_is_the_key_of_a_server_that_we_start(self):
        report = self.starting(f"--key {KEY}", env={"OPENAI_API_KEY": KEY})
        self.assertEqual(report["serving"]["completed"], 3)
        self.assert_nowhere([KEY, "answeré"])

    def test_a_missing_key_names_its_variable(self):
        self.assert_all_failed(self.against(f"--key {KEY}", status=1), "OPENAI_API_KEY")

    def test_no_redirect_or_proxy_leads_elsewhere(self):
        with mock_server.serve() as other:
            proxies = {"http_proxy": other.url, "ALL_PROXY": other.url, "no_proxy": ""}
            mock = f"--fault redirect --location {other.url}/v1/completions"
            self.assert_all_failed(self.against(mock, env=proxies, status=1), "not followed")
            self.assertEqual((len(self.seen), other.seen), (3, []))


if __name__ == "__main__":
    main()
