"""`tune --base-url` on a mock server whose best settings are known."""

import json
import unittest

import mock_server
from harness import HAS_CURL, Case, main, measuring, timing

QUICK = ("--num-prompts", 4, "--output-len", 2, "--num-warmups", 0)


@unittest.skipUnless(HAS_CURL, "needs libcurl")
class Server(Case):
    def setUp(self):
        super().setUp()
        self.port = mock_server.free_port()

    def words(self, options, server, user=""):
        url = f"http://{user}127.0.0.1:{self.port}"
        common = ("--json", "--no-html", "--profile", "p.ifp", "--only", "baseline", *QUICK)
        if "--vary" not in options:  # a rival that cannot start, so that no proof follows
            options, server = (*options, "--vary", "a=,--unknown"), (*server, "{a}")
        command = mock_server.command(self.port, *server)
        return ("tune", *common, "--base-url", url, *options, "--", *command)

    def tune(self, options, server, user="", status=None):
        done = self.inferprof(*self.words(options, server, user), status=status)
        with timing():
            self.assertIn(done.returncode, (status or 0,), done.stderr)
        return json.loads(done.stdout)

    @measuring
    def test_more_slots_raise_the_throughput(self):
        options = ("--vary", "n=1,4", "--budget", 7, "--extra-body", '{"user": "swordfish"}')
        report = self.tune(options, ("--slots", "{n}", "--ttft", 0.08), user="ann:hunter2@")
        best = report["best"]
        with timing():
            self.assertEqual((best["name"], best["pairs"] > 0), ("n=4", True))
            # 8 tokens in four turns of 82 ms, however long the server took to start
            self.assertTrue(19 < report["baseline"]["score"] < 24.5, report["baseline"])
            self.assertTrue(2.5 < best["speedup"] < 4.5, best)
        self.assertEqual(best["goal"], "throughput")
        self.assertIn("--slots 4", best["command"])
        for secret in (b"swordfish", b"hunter2"):
            self.assertNotIn(secret, (self.folder / "p.ifp").read_bytes())

    @measuring
    def test_goodput_prefers_the_slower_launch_that_meets_the_limit(self):
        options = ("--vary", "a=--ttft=0.11,--tpot=0.2", "--goodput", "ttft:100", "--budget", 60)
        report = self.tune(options, ("{a}",))
        best, baseline = report["best"], report["candidates"][0]
        with timing():
            self.assertEqual((best["name"], best["verdict"]), ("a=--tpot=0.2", "baseline failed"))
            self.assertEqual(baseline["reason"], "no request met the limits of --goodput")
            self.assertTrue(14 < best["score"] < 4 / 0.22, best)
        self.assertEqual(best["goal"], "goodput")

    @measuring
    def test_a_server_that_is_never_ready_is_named(self):
        report = self.tune(("--budget", 1), ("--loading", 60), status=1)
        with timing():
            self.assertIn("no server was ready", report["trials"][0]["reason"])

    @measuring
    def test_a_launch_that_fails_a_request_has_no_score(self):
        options = ("--vary", "a=--fault=status,--fault=die,--no-usage", "--budget", 20)
        report = self.tune(options, ("{a}", "--fault-at", 1), status=1)
        shed, dead, uncounted = (row["reason"] for row in report["candidates"])
        self.assertRegex(shed, "1 of 4 requests failed: .*500")
        self.assertRegex(dead, "ended with exit status 3|requests failed")
        self.assertIn("no counts of tokens", uncounted)

    def test_what_no_launch_would_mend_is_refused(self):
        self.assert_refused(self.words(("--metric", "x"), ()), "leave out --metric")
        self.assert_refused(self.words(("--goodput", "ttft:x"), ()), "--goodput takes")
        self.assert_refused(["tune", "--goodput", "ttft:1", "--", "true"], "--base-url")
        self.assert_refused(["tune", "--base-url", f"127.0.0.1:{self.port}"], "server's command")
        self.assert_refused(self.words((), ("--models", "a,b")), "--model a")
        with mock_server.serve() as other:
            self.port = other.server_address[1]
            self.assert_refused(self.words((), ()), "another server already listens")
            self.assertEqual(other.seen, [])

    def test_model_is_the_one_to_ask_for(self):
        report = self.tune(("--model", "b"), ("--models", "a,b"))
        self.assertGreater(report["baseline"]["score"], 0)


if __name__ == "__main__":
    main()
