"""`inferprof record`: the program must not notice it, however either of them ends."""

import contextlib
import fcntl
import json
import os
import random
import resource
import select
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

from harness import CPUS, PROGRAM, Case, deny_perf, main, measuring, outside, timing

RECORD = [str(PROGRAM), "record", "--profile", "p.ifp", "--no-html"]
PATIENCE_S = 60
TIMING = "eval time = 500.00 ms / 21 runs ( 23.81 ms per token, 42.00 tokens per second)"


def python(code):
    return [sys.executable, "-S", "-c", f"import os, signal, sys, termios, time\n{code}"]


def shell(line):
    return ["sh", "-c", line]


def end_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    with process:
        pass


class Recording(Case):
    def start(self, command, **options):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            command, cwd=self.folder, start_new_session=True, **{**streams, **options}
        )
        self.addCleanup(end_group, process)
        return process

    def report(self, name="p.ifp"):
        return json.loads(self.inferprof("report", name, "--format", "json").stdout)

    def speeds(self):
        phases = self.report()["phases"]
        return [(p["name"], p["tokens"], p["tokens_per_s"]) for p in phases if p["label"]]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def wait_for_profile(self):
        self.wait_until((self.folder / "p.ifp").exists)

    def read_until(self, fd, ending):
        seen = b""
        while not seen.endswith(ending):
            self.assertTrue(select.select([fd], [], [], PATIENCE_S)[0], seen)
            byte = os.read(fd, 1)
            self.assertTrue(byte, seen)
            seen += byte
        return seen


class Command(Recording):
    def test_numactl_is_a_launcher(self):
        stand_in = self.folder / "numactl"
        stand_in.write_text('#!/bin/sh\nshift\nexec "$@"\n')
        stand_in.chmod(0o755)
        self.inferprof("record", "--no-html", "--profile", "p.ifp", "--", stand_in, "-l", "true")
        self.assertEqual(self.query("SELECT launcher FROM run"), [("numactl",)])

    def test_the_summary_goes_to_standard_error_and_the_status_is_passed_on(self):
        done = self.inferprof("record", "sh", "-c", 'echo "$0"; exit 3', "--json", status=3)
        self.assertEqual(done.stdout, "--json\n")
        self.assertEqual(sorted(file.suffix for file in self.folder.iterdir()), [".html", ".ifp"])
        for file in self.folder.iterdir():
            self.assertIn(file.name, done.stderr)

    def test_json_follows_the_output(self):
        done = self.execute(*RECORD, "--json", "--", "echo", "first")
        first, rest = done.stdout.split("\n", 1)
        self.assertEqual((first, json.loads(rest)["run"]["exit_code"]), ("first", 0))

    def test_a_program_that_cannot_start_gives_the_status_of_a_shell(self):
        (self.folder / "text").write_text("")
        self.assertIn("PATH", self.execute(*RECORD, "inferprof-absent", status=127).stderr)
        self.assertIn("./text", self.execute(*RECORD, "./text", status=126).stderr)
        self.assertEqual(os.listdir(self.folder), ["text"])

    def test_bad_usage(self):
        self.assert_refused(["record"], "name a program")
        self.assert_refused(["record", "--pid", os.getpid(), "true"], "not both")
        self.assert_refused(["record", "--duration", "1", "true"], "--pid")
        self.assert_refused(["record", "--profile", "no/p.ifp", "touch", "ran"], "no/p.ifp")

    def test_attaching_leaves_the_process_running(self):
        server = self.start(shell("cd /; echo ready; exec cat"))
        self.read_until(server.stdout.fileno(), b"ready\n")
        report, _ = self.measure("record", "--pid", server.pid, "--duration", "0.2")
        self.assertEqual([thread["tid"] for thread in report["threads"]], [server.pid])
        self.assertEqual(report["run"]["directory"], "/")
        self.assertIn("did not start the process", self.inferprof("report", "p.ifp").stdout)
        self.assertEqual(server.communicate(b"alive")[0], b"alive")

    def test_wrappers_are_followed(self):
        cpu = str(CPUS[-1])
        for wrapper in (["taskset", "-c"], ["numactl", "-C"], ["likwid-pin", "-q", "-c"]):
            with self.subTest(wrapper[0]):
                if not shutil.which(wrapper[0]):
                    self.skipTest(f"needs {wrapper[0]}")
                self.execute(*RECORD, *wrapper, cpu, "sleep", "0.6")
                masks = [
                    t["allowed_cpus"] for t in self.report()["threads"] if t["name"] == "sleep"
                ]
                self.assertEqual(masks, [CPUS[-1:]])


class Streams(Recording):
    def test_a_metric_with_named_groups_reads_no_other(self):
        for phase in ("prefill", "decode"):
            pattern = rf"step (\d+): (?<{phase}>\S+) tok/s"
            self.execute(*RECORD, "--metric", pattern, "printf", r"step %d: %s tok/s\n", 1, 0, 2, 7)
            self.assertEqual(self.query("SELECT role, tokens_per_s FROM speeds"), [(phase, 7)])

    def test_the_program_inherits_what_it_would_without_us(self):
        def arrange(denied):
            os.sched_setaffinity(0, CPUS[-1:])
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))
            for number in (signal.SIGHUP, signal.SIGCHLD):
                signal.signal(number, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(0)
            if denied:
                deny_perf()

        kept = "^(Sig(Blk|Ign)|Cpus_allowed_list|Umask|Max )"
        for command in (
            ["grep", "-hE", kept, "/proc/self/status", "/proc/self/limits"],
            ["ls", "/proc/self/fd"],
        ):
            for denied in (False, True):
                with self.subTest(command=command[0], denied=denied):
                    options = {"preexec_fn": lambda denied=denied: arrange(denied)}
                    plain = self.execute(*command, **options).stdout
                    self.assertEqual(self.execute(*RECORD, *command, **options).stdout, plain)

    def test_bytes_pass_unchanged_and_are_not_stored(self):
        data = b"private words\n" + random.Random(1).randbytes(3_000_000)
        output, log = self.start([*RECORD, "tee", "/dev/stderr"]).communicate(data)
        self.assertTrue(output == data and log.startswith(data))
        self.assertNotIn(b"private words", (self.folder / "p.ifp").read_bytes())

    def test_a_shared_destination_keeps_the_order(self):
        program = python("for i in range(5000): os.write(1 + i % 2, b'%d ' % i)")
        with open(self.folder / "log", "w") as log:
            self.start([*RECORD, *program], stdout=log, stderr=log).wait()
        words = (self.folder / "log").read_text().split()
        self.assertEqual(words[:5000], [str(i) for i in range(5000)])

    def test_speeds_come_from_both_streams_unless_capture_is_off(self):
        program = shell(f"echo '{TIMING}' >&2; printf %s '{TIMING}'")
        self.execute(*RECORD, *program)
        self.assertEqual(self.speeds(), [("decode", 21, 42)] * 2)
        self.execute(*RECORD, "--no-capture", *program)
        self.assertEqual(self.speeds(), [])
        with open(self.folder / "log", "w") as log:
            self.execute(*RECORD, "--no-capture", "test", "-f", "/dev/stdout", stdout=log)

    def test_the_latest_speeds_are_kept_and_the_others_counted(self):
        last = TIMING.replace("21 runs", "22 runs")
        self.execute(*RECORD, *shell(f"yes '{TIMING}' | head -n 30000; sleep 1; echo '{last}'"))
        self.assertEqual(self.query("SELECT tokens FROM speeds ORDER BY id DESC LIMIT 1"), [(22,)])
        ((kept, dropped),) = [(row["kept"], row["dropped"]) for row in self.report()["omissions"]]
        self.assertEqual(self.query("SELECT count(*) FROM speeds"), [(kept,)])
        self.assertTrue(9000 < kept <= 10000 and kept + dropped == 30001, (kept, dropped))

    def test_a_closed_reader_breaks_the_programs_pipe(self):
        process = self.start([*RECORD, "yes"])
        self.read_until(process.stdout.fileno(), b"y\n")
        process.stdout.close()
        self.assertEqual(process.wait(PATIENCE_S), 128 + signal.SIGPIPE)
        self.assertTrue(self.report()["run"]["complete"])

    def test_the_status_survives_a_summary_without_a_reader(self):
        process = self.start([*RECORD, *shell("read line; exit 5")])
        process.stderr.close()
        process.stdin.close()
        self.assertEqual(process.wait(PATIENCE_S), 5)

    def test_a_slow_reader_holds_up_neither_the_profile_nor_the_other_stream(self):
        program = shell(f"head -c 80000 /dev/zero; echo; echo '{TIMING}'; echo done >&2")
        process = self.start([*RECORD, *program], preexec_fn=lambda: os.set_blocking(1, False))
        self.read_until(process.stderr.fileno(), b"done\n")
        self.wait_for_profile()
        self.wait_until(lambda: self.report()["run"]["complete"])
        self.assertIsNone(process.poll())
        self.assertEqual(process.communicate()[0], bytes(80000) + f"\n{TIMING}\n".encode())
        self.assertEqual(self.speeds(), [("decode", 21, 42)])

    def test_a_child_in_the_background_keeps_its_stream_and_does_not_hold_us(self):
        process = self.start([*RECORD, *shell("exec 3<&0; cat <&3 & yes >&2 & exit 4")],
                             stderr=subprocess.DEVNULL)  # fmt: skip
        self.assertEqual(process.wait(PATIENCE_S), 4)
        self.assertEqual(process.communicate(b"later")[0], b"later")

    def test_output_that_cannot_be_written_is_reported(self):
        with open("/dev/full", "w") as full:
            program = shell("echo a; sleep 0.1; echo b; touch ended")
            done = self.execute(*RECORD, *program, stdout=full, status=1)
        self.assertIn("output was lost: No space left", done.stderr)
        self.assertTrue((self.folder / "ended").exists())


class Terminal(Recording):
    def start_on_terminal(self, command):
        self.terminal, self.slave = os.openpty()
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(os.close, self.slave)
        self.resize(30, 100)
        return self.start(
            command,
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.slave),
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, ending):
        return self.read_until(self.terminal, ending)

    def test_size_input_and_ctrl_c(self):
        program = python(f"""
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH, signal.SIGINT])
print(*os.get_terminal_size(1), os.isatty(2), end="\\nname? ", flush=True)
print("hello", sys.stdin.readline().strip())
while os.get_terminal_size(1) != (90, 20):
    signal.sigwait([signal.SIGWINCH])
print("resized")
signal.sigwait([signal.SIGINT])
print("{TIMING}")
sys.exit(9 if signal.sigtimedwait([signal.SIGINT], 0.2) else 7)""")
        process = self.start_on_terminal([*RECORD, *program])
        self.assertEqual(self.expect(b"name? "), b"100 30 True\r\nname? ")
        os.write(self.terminal, b"you\n")
        self.expect(b"hello you\r\n")
        self.resize(20, 90)
        self.expect(b"resized\r\n")
        os.write(self.terminal, b"\x03")
        self.expect(b"profile: p.ifp")
        self.assertEqual(process.wait(PATIENCE_S), 7)
        self.assertEqual(self.speeds(), [("decode", 21, 42)])

    def test_modes_set_through_the_output_reach_the_keyboard(self):
        program = shell("stty -echo <&1; echo secret; read word; stty echo <&1")
        self.start_on_terminal([*RECORD, *program])
        self.expect(b"secret\r\n")
        self.assertFalse(termios.tcgetattr(self.slave)[3] & termios.ECHO)
        os.write(self.terminal, b"\n")
        self.expect(b"profile: p.ifp")
        self.assertTrue(termios.tcgetattr(self.slave)[3] & termios.ECHO)

    def test_ctrl_z_stops_the_job_and_fg_resumes_it(self):
        job = shlex.join([*RECORD, *shell("echo $$; read status; exit $status")])
        script = f'{job}\necho "stopped $?"; read line; fg >/dev/null; echo "ended $?"'
        self.start_on_terminal(["bash", "--norc", "-m", "-c", script])
        stat = Path(f"/proc/{int(self.expect(os.linesep.encode()))}/stat")
        os.write(self.terminal, b"\x1a")
        self.expect(b"stopped %d" % (128 + signal.SIGTSTP))
        self.wait_until(lambda: stat.read_text().split()[2] == "T")
        os.write(self.terminal, b"\n6\n")
        self.expect(b"ended 6")


class Endings(Recording):
    def test_a_program_that_dies_leaves_a_whole_profile(self):
        def no_core():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        for number in (signal.SIGINT, signal.SIGABRT, signal.SIGKILL):
            with self.subTest(number.name):
                program = shell(f"echo '{TIMING}'; kill -{int(number)} $$")
                self.execute(*RECORD, *program, status=128 + number, preexec_fn=no_core)
                run = self.report()["run"]
                self.assertEqual((run["complete"], run["exit_code"]), (True, 128 + number))
                self.assertEqual(self.speeds(), [("decode", 21, 42)])

    @measuring
    def test_a_killed_recorder_leaves_a_recent_profile_and_a_working_program(self):
        process = self.start([*RECORD, *shell(f"echo '{TIMING}'; exec cat")])
        self.read_until(process.stdout.fileno(), b"\n")
        started = time.monotonic()
        time.sleep(3)
        lived_s = time.monotonic() - started
        process.kill()
        process.wait()
        shutil.copy(self.folder / "p.ifp", self.folder / "alone.ifp")
        run = self.report("alone.ifp")["run"]
        self.assertFalse(run["complete"])
        with timing():
            self.assertGreater(run["wall_s"], lived_s - 2)
        self.assertEqual(self.speeds(), [("decode", 21, 42)])
        self.assertEqual(process.communicate(b"alive", PATIENCE_S)[0], b"alive")

    def outgrow_the_disk(self, command, cause, restrict, **options):
        """The program prints enough speeds to swell the profile, once the room has been cut."""
        program = shell(f"read go; yes '{TIMING}' | head -n 5000; sleep 1.2; echo unharmed")
        process = self.start([*command, *program], **options)
        restrict(process)
        output, log = process.communicate(b"\n", PATIENCE_S)
        self.assertEqual(process.returncode, 1, log)
        self.assertTrue(output.endswith(b"unharmed\n"))
        self.assertRegex(log.decode(), f"p.ifp: cannot write the profile: .*{cause}.*status 0")
        self.assertFalse(self.report()["run"]["complete"])

    def test_a_limit_on_file_size(self):
        def restrict(process):
            self.wait_for_profile()
            limit = (self.folder / "p.ifp").stat().st_size + 50_000
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))

        self.outgrow_the_disk(RECORD, "too large", restrict)

    def test_a_full_disk(self):
        private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        mount = "mount -t tmpfs -o size=16m small disk"
        (self.folder / "disk").mkdir()
        if subprocess.run([*private, mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("may not mount a file system")

        def restrict(process):
            disk = Path(f"/proc/{process.pid}/root{self.folder}/disk")
            self.wait_until((disk / "p.ifp").exists)
            room = os.statvfs(disk)
            (disk / "ballast").write_bytes(bytes(room.f_bavail * room.f_frsize - 150_000))

        script = f'{mount} && cd disk && "$@"; status=$?; cp p.ifp ..; exit $status'
        self.outgrow_the_disk([*private, script, "sh", *RECORD], "full", restrict)


class Llama(Recording):
    def setUp(self):
        super().setUp()
        self.llama = outside("INFERPROF_TEST_LLAMA")
        self.model = self.folder / "model.gguf"

    def without_privilege(self):
        """A wrapper. Where only root may reach the programs, it keeps the name but no rights."""
        if os.geteuid() != 0:
            return []
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        self.folder.chmod(0o777)
        check = shell('test -x "$0" && test -x "$1"')
        if subprocess.run([*nobody, *check, PROGRAM, self.llama / "llama-completion"]).returncode:
            return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        return nobody

    @measuring
    def test_llama_completion_under_numactl_without_privilege(self):
        if not shutil.which("numactl") or len(CPUS) < 2:
            self.skipTest("needs numactl and two CPUs")
        self.inferprof("model", "convert", outside("INFERPROF_TEST_MODEL"), "-o", self.model)
        done = self.execute_llama(
            "total time",
            *[*self.without_privilege(), *RECORD, "--", "numactl", "-C", f"{CPUS[0]},{CPUS[1]}"],
            *[self.llama / "llama-completion", "-m", self.model, "-no-cnv", "-t", 2, "-n", 160],
            *["-p", "what is a LLM?", "--seed", 0, "-c", 256, "--ignore-eos"],
            env={"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"},
        )
        self.assertIn("what is a LLM?", done.stdout)
        report = self.report()
        busiest = sorted(report["threads"], key=lambda thread: thread["time_s"])[-2:]
        with timing():
            self.assertEqual(sorted(t["allowed_cpus"] for t in busiest), [CPUS[:1], CPUS[1:2]])
            self.assertIn("matmul", [function["kernel"] for function in report["functions"][:5]])
        _, tokens, speed = next(row for row in self.speeds() if row[0] == "decode")
        self.assertEqual(tokens, 159)
        self.assertIn(f" {speed:.2f} tokens per second", done.stderr)
        if "avx2" in Path("/proc/cpuinfo").read_text():
            # conda-forge's build has no AVX, and a native one has.
            is_generic = (self.llama.parent / "conda-meta").is_dir()
            findings = [finding["id"] for finding in report["findings"]]
            with timing():
                self.assertEqual("narrow-vectors" in findings, is_generic)

    def test_the_benchmarks_in_each_format(self):
        self.inferprof("model", "synth", "tiny", "-o", self.model)
        bench = ["llama-bench", "-p", 8, "-n", 4, "-r", 1, "-o"]
        batched = ["llama-batched-bench", "-npp", 4, "-ntg", 2, "-npl", 2, "--output-format"]
        commands = [[*bench, name] for name in ("md", "csv", "json", "jsonl")]
        for program, *words in [*commands, [*batched, "jsonl"]]:
            with self.subTest(program=program, format=words[-1]):
                late_text = "speed_tg" if "batched" in program else ""
                done = self.execute_llama(
                    late_text, *RECORD, self.llama / program, "-m", self.model, "-t", 1, *words
                )
                speeds = self.speeds()
                self.assertEqual([row[:2] for row in speeds], [("prefill", 8), ("decode", 4)])
                for _, _, speed in speeds:
                    self.assertIn(f"{int(speed)}.", done.stdout)


if __name__ == "__main__":
    main()
