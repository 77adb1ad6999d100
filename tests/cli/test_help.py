"""Every command's help and suggestions, what it shows on a terminal, and the man page."""

import os
import re
import shutil
import subprocess
import unittest

from harness import BUILD, HAS_CURL, PROGRAM, SANITIZED, main
from sample_runs import HAS_MPI, RUNS, Walk

COLOUR = re.compile(r"\x1b\[[\d;]*m")
REDRAWING = "\x1b[K"
plain_build_only = unittest.skipIf(SANITIZED, "60 starts of a sanitized program take too long")


def swapped(word):
    return word[:-2] + word[-1] + word[-2]


class Help(Walk):
    @plain_build_only
    def test_every_command_has_help_and_suggestions(self):
        self.assertEqual(self.commands(), list(RUNS))
        for name in RUNS:
            with self.subTest(name):
                done = self.inferprof(*name.split(), "--help")
                self.assertEqual(done.stderr, "")
                self.assertRegex(done.stdout, f"^usage: inferprof {name} ")
                self.assertRegex(done.stdout, f"\nexample:\n  inferprof {name} .+\n$")
                flag = max(re.findall(r"^  (?:\S+, )?(--[a-z-]+)", done.stdout, re.M), key=len)
                self.assert_refused([*name.split(), swapped(flag)], f"did you mean {flag}?")
                self.assert_refused((name + "x").split(), f"did you mean '{name}'?")

    def test_other_ways_to_ask(self):
        page = self.inferprof("model", "info", "-h").stdout
        self.assertEqual(self.inferprof("help", "model", "info").stdout, page)
        group = self.inferprof("coll", "--help").stdout
        self.assertIn("example:\n  inferprof coll run ", group)
        self.assertNotIn("bench ", group)
        self.assertEqual(self.inferprof("coll", status=2).stderr, group)

    def test_near_misses(self):
        for words, hint in {
            "pull": "'model pull'",
            "bnech --help": "'bench'",
            "--verison": "'--version'",
            "model xyzzy": "'inferprof model --help' lists",
            "run --prof": "--profile?",
            "run --xyzzy": "see 'inferprof run --help'",
        }.items():
            self.assert_refused(words.split(), hint)

    @unittest.skipUnless((BUILD / "inferprof.1").exists(), "not made in a cross build")
    def test_the_man_page_has_every_line_of_help(self):
        page = (BUILD / "inferprof.1").read_text()
        text = re.sub(r"\\f[BIR]|\\&", "", page)
        for escape, plain in {"\\-": "-", "\\(aq": "'", "\\(dq": '"', "\\e": "\\"}.items():
            text = text.replace(escape, plain)
        for line in self.inferprof("run", "--help").stdout.splitlines():
            for part in re.split("  +", re.sub("^(usage|example): ?", "", line)):
                self.assertIn(part, text)
        self.assertEqual(re.findall(r"^\.SS (.*)", text, re.M), list(RUNS))
        if shutil.which("groff"):
            done = self.execute("groff", "-man", "-ww", "-z", "-Tascii", BUILD / "inferprof.1")
            self.assertEqual(done.stderr, "")


class Terminal(Walk):
    def on_terminal(self, line, **variables):
        ours, theirs = os.openpty()
        streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
        env = {**self.environment, **variables}
        with subprocess.Popen([PROGRAM, *self.words(line)], cwd=self.folder, env=env, **streams):
            os.close(theirs)
            shown = b""
            try:
                while chunk := os.read(ours, 65536):
                    shown += chunk
            except OSError:  # how a terminal says that the other side has closed
                pass
        os.close(ours)
        return shown.decode(errors="replace")

    def setUp(self):
        super().setUp()
        self.environment.update(TERM="xterm", NO_COLOR="")
        self.prepare_inputs()

    def test_colour_and_bars_need_a_terminal(self):
        self.assertRegex(self.on_terminal(RUNS["report"]), COLOUR)
        self.assertIn(REDRAWING, self.on_terminal(RUNS["model synth"]))
        self.on_terminal("report saved.ifp -o file.txt")
        self.assertNotIn("\x1b", (self.folder / "file.txt").read_text())
        self.assertNotIn("\x1b", self.on_terminal("report saved.ifp --json"))

    @plain_build_only
    def test_every_command_can_do_without(self):
        for name, line in RUNS.items():
            with self.subTest(name):
                self.assertNotRegex(self.on_terminal(line, NO_COLOR="1"), COLOUR)
                self.assertNotRegex(self.on_terminal(line, TERM="dumb"), "\x1b|\r[^\n]")
                refused = name == "model pull" or (name == "coll run" and not HAS_MPI)
                refused |= name == "serve-bench" and not HAS_CURL
                with open(self.folder / "piped", "wb") as out:
                    done = self.sample(line, stdout=out, status=2 if refused else 0)
                self.assertNotIn("\x1b", done.stderr)
                self.assertNotRegex((self.folder / "piped").read_bytes(), b"\x1b|\r")


if __name__ == "__main__":
    main()
