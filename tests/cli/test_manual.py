"""Runs the manual's examples: each page's `sh` blocks, in order, as one script in a new folder.

The examples are run as written, but for the rows of SMALLER, which make them quick.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import unittest

import mock_server
from harness import BUILD, CPUS, HAS_CURL, SOURCE, TINY, Case, main, measuring, outside, timing
from hosts import mpirun
from test_coll_check import GOOD, G, log

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
TUTORIAL = SOURCE / "docs/tutorial.md"
SMALL = "synth:small-llama:q8_0"
FABRIC_STAND_INS = BUILD / "tests/probes/collectives/nccl"

# Blocks that build, install, download, or boot a container or guest. Only their flags are checked.
NOT_RUN = r"^(\./bootstrap|cmake|cpack|docker|inferprof model pull|tests/guest/run\.py) "

OR_FAILS = r"\g<0> || [ $? = 1 ]"  # a verdict on speed, which a tiny model leaves to chance
SMALLER = (
    (r"hf:\S+|\./SmolLM2\S+", SMALL),
    (r"synth:llama\S+", SMALL),
    (r"smollm2-135m:", "small-llama:"),
    (r"(-[npd]|-npp|-ntg) (\d+,)?(512|128|4096)\b", r"\1 32"),
    (r"(--num-prompts|--input-len|--output-len) \d\d+", r"\1 8"),
    (r"--request-rate \S+", "--request-rate 50"),
    (r"-- llama-server", r"\g<0> --grammar 'root ::= [a-z]+'"),  # random bytes are no text
    (r"-r 3\b", "-r 1"),
    (r"bench -m model.gguf --device cuda$", r"\g<0> -p 4 -n 2 -r 1"),
    (r"-npp 32 -ntg 32 -npl 32", "-npp 4 -ntg 2 -npl 4"),
    (r"-([be]) (1G|64M)\b", r"-\1 1K"),
    (r"--from \d+", "--from 0.001"),
    (r"--duration \d+", "--duration 0.2"),
    (r"inferprof machine(?! --)", r"\g<0> --seconds 0.5 --no-cross-check"),
    (r"inferprof tune(?! --plan)", r"\g<0> --budget 0.5"),
    (r"inferprof compare(?= --run)", r"\g<0> --budget 20 --profile proof.ifp"),
    (r"inferprof scale", r"\g<0> -r 1"),
    (r"inferprof tune --budget(.*\\\n)*.*", OR_FAILS),
    (r"inferprof compare .*\.ifp --fail-if-slower.*", OR_FAILS),
    (r"taskset -cp 0,1", f"taskset -cp {','.join(map(str, CPUS[:2]))}"),
    (r"--backend nccl", f"--backend nccl --lib {shlex.quote(str(FABRIC_STAND_INS / 'nccl'))}"),
    (r"~/rccl/build", shlex.quote(str(FABRIC_STAND_INS / "rccl"))),
    (r"mpirun -n \d+( --bind-to none)?", lambda _: shlex.join(mpirun(2))),
)

PROGRAM_TEXT = """#!/bin/sh
i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done
echo "p99: 12.5"
"""


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)


def smaller(block):
    for pattern, replacement in SMALLER:
        block = re.sub(pattern, replacement, block, flags=re.M)
    return block


class Reader(Case):
    """Has the files that the manual takes a reader to have."""

    def setUp(self):
        super().setUp()
        self.add_folder("PATH", BUILD)
        self.environment.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        self.inferprof("model", "synth", "tiny", "-o", "model.gguf")
        (self.folder / "wiki.test.raw").write_text("a short line of words\n" * 800)
        (self.folder / "program").write_text(PROGRAM_TEXT)
        (self.folder / "program").chmod(0o755)
        (self.folder / "examples").symlink_to(SOURCE / "examples")
        self.add_logs()

    def add_logs(self):
        speeds = {**GOOD, 8 * G: 340, 16 * G: 365}
        for name in ("old", "new", "two", "four"):
            (self.folder / f"{name}.log").write_text(log(speeds, ranks=16))
        both = log(speeds, ranks=16) + log(speeds, "all_gather", ranks=16)
        (self.folder / "all_reduce.log").write_text(both)
        expected = blocks(SOURCE / "docs/collective-checks.md", "json")[0]
        (self.folder / "expectations.json").write_text(expected)

    def add_folder(self, variable, folder):
        folders = (str(folder), self.environment.get(variable))
        self.environment[variable] = os.pathsep.join(filter(None, folders))

    def provide_for(self, block):
        """Skips if the block needs something that this machine lacks."""
        if re.search(r"-- [\\\s]*llama-|top live\.ifp", block):  # which llama.cpp's run made
            self.add_folder("PATH", outside("INFERPROF_TEST_LLAMA"))
        if "--device cuda" in block:
            self.add_folder("LD_LIBRARY_PATH", outside("INFERPROF_TEST_CUDA"))
            self.environment.pop("CUDA_VISIBLE_DEVICES", None)
        if "coll install" in block and not (
            shutil.which("git") and os.path.exists("/usr/bin/mpicc")
        ):
            self.skipTest("needs git, and MPI under /usr")
        if "$SERVER_PID" in block:
            server = subprocess.Popen(["sleep", "300"])
            self.addCleanup(server.wait)
            self.addCleanup(server.kill)
            self.environment["SERVER_PID"] = str(server.pid)

    def with_own_port(self, block):
        """A free port for a server that the block starts, and otherwise a mock's."""
        if "--base-url" not in block:
            return block
        if not HAS_CURL:
            self.skipTest("needs libcurl")
        self.assertEqual(set(re.findall(r"--base-url (\S+)", block)), {"http://127.0.0.1:8080"})
        if "--port" in block:
            return block.replace("8080", str(mock_server.free_port()))
        running = contextlib.ExitStack()
        self.addCleanup(running.close)
        return block.replace("8080", str(running.enter_context(mock_server.serve()).server_port))

    def script(self, block):
        self.provide_for(block)
        return smaller(self.with_own_port(block))

    def shell(self, scripts):
        """Returns all that was printed."""
        done = self.execute("bash", "-exo", "pipefail", "-c", "".join(scripts))
        return done.stdout + done.stderr

    def follow(self, page):
        scripts = []
        for block in blocks(page, "sh"):
            if not re.search(NOT_RUN, block, flags=re.M):
                with self.subTest(block.splitlines()[0]):
                    scripts.append(self.script(block))
        self.shell(scripts)


class Pages(Reader):
    """Gets a test for each page below."""


for each in PAGES:
    if each != TUTORIAL and any(not re.search(NOT_RUN, b, flags=re.M) for b in blocks(each, "sh")):
        name = "test_" + each.stem.lower().replace("-", "_")
        setattr(Pages, name, lambda self, page=each: self.follow(page))


class Tutorial(Reader):
    def report(self, *words):
        return json.loads(self.inferprof(*words, "--format", "json").stdout)

    @measuring
    def test_the_finding_its_fix_and_the_proof(self):
        if len(CPUS) < 2:
            raise unittest.SkipTest("needs 2 CPUs")
        (self.folder / "model.gguf").unlink()
        steps = [self.script(block) for block in blocks(TUTORIAL, "sh")]
        self.environment["INFERPROF_CEILING_SECONDS"] = "0.5"
        printed = self.shell(steps)
        self.assertIn("Run queue", (self.folder / "slow.html").read_text())
        self.assertRegex(printed, r"reads [\d.]+ of a possible [\d.]+ GB/s")
        slow, fixed = (self.report("report", f"{name}.ifp") for name in ("slow", "fixed"))
        speed = self.report("report", "proof.ifp")["speeds"][0]
        (fix,) = [step.split(" -- ")[1].strip() for step in steps if "fixed.ifp" in step]
        self.assertNotIn("oversubscribed", [row["id"] for row in fixed["findings"]])
        self.assertEqual(speed["name"], "decode (tg32)")
        advice = {row["id"]: row["command"] for row in slow["findings"]}
        with timing():  # one thread is the right advice while another program has a core
            self.assertIn(advice.get("oversubscribed"), (fix, fix.replace("-t 2", "-t 1")))
            self.assertGreaterEqual(speed["repeats"], 4)
        self.assertLess(speed["low_pct"], speed["high_pct"])


class OtherBlocks(Reader):
    def test_a_failing_example_is_seen(self):
        with self.assertRaisesRegex(AssertionError, "--absent"):
            self.shell([f"inferprof run -m {TINY} --absent | cat\n", "true\n"])

    def test_no_example_is_outside_a_sh_block(self):
        for page in PAGES:
            text = re.sub(r"^```sh.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
            self.assertEqual(re.findall(r"^    (?:mpirun|inferprof) \S.*", text, re.M), [], page)

    def test_blocks_that_are_not_run_have_real_flags(self):
        unrun = [b for page in PAGES for b in blocks(page, "sh") if re.search(NOT_RUN, b, re.M)]
        lines = re.findall(r"\binferprof ((?:model )?\w+)(.*?)(?: -- .*)?$", "".join(unrun), re.M)
        self.assertTrue(lines)
        for command, rest in lines:
            known = self.inferprof(*command.split(), "--help").stdout.replace(",", " ").split()
            self.assertLessEqual({word for word in rest.split() if word[0] == "-"}, set(known))

    def test_each_shape_of_expectations_is_met(self):
        for line in "".join(blocks(SOURCE / "docs/collective-checks.md", "json")).splitlines():
            (self.folder / "e.json").write_text(line)
            done = self.inferprof("coll", "check", "all_reduce.log", "--expect", "e.json", "--json")
            self.assertIn(16 * G, [row["size"] for row in json.loads(done.stdout)["checks"]])

    def test_the_c_examples_compile(self):
        given = "#include <err.h>\n#include <stdio.h>\nint layers;\ndouble weights, weight_bytes;\n"
        given += "void multiply(int layer);\n"
        examples = blocks(SOURCE / "docs/api.md", "c")
        self.assertTrue(examples)
        for example in examples:
            top, body = re.match(
                r"(#include.*?\n(?:\nstatic .*?^}\n)?)(.*)", example, re.M | re.S
            ).groups()
            text = f"#include <inferprof/error.h>\n{given}{top}"
            text += f"void example(void) {{ ifp_error err; {{ {body} }} }}\n"
            flags = ("-std=c11", "-Werror", "-fsyntax-only", "-I", BUILD / "include")
            self.execute("cc", *flags, "-x", "c", "-", input=text)


if __name__ == "__main__":
    main()
