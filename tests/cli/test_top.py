"""The live view: in a real terminal, which is tmux on a socket of our own, and into a pipe."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import PROGRAM, TINY, Case, deny_perf, main, measuring, timing

QUICK = ("--interval", "0.2", "--window", "1")
SAVED = ("--no-html", "--profile", "p.ifp")
# Its main thread works until the file `rest` exists, and it ends with status 7 once `end` does.
WORKLOAD = r"""
import ctypes, os, sys, threading, time
def sleep(name):
    ctypes.CDLL(None).prctl(15, name)
    time.sleep(100)
for name in [b"\033[31mred"] + [b"sleeper%d" % i for i in range(int(sys.argv[1]))]:
    threading.Thread(target=sleep, args=(name,), daemon=True).start()
ctypes.CDLL(None).prctl(15, b"worker")
print("said \033[2J so", flush=True)
with open("pid.new", "w") as file:
    file.write(str(os.getpid()))
os.rename("pid.new", "pid")
while not os.path.exists("end"):
    time.sleep(0.25) if os.path.exists("rest") else sum(range(100000))
sys.exit(7)
"""
# It takes the seconds of its second argument to shut down. Its files begin with its first.
SERVER = """
import os, pathlib, signal, sys, time
def tell(what):
    pathlib.Path(f"{sys.argv[1]}.{what}").write_text(str(os.getpid()))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("serving", flush=True)
tell("pid")
signal.sigwait([signal.SIGTERM])
tell("asked")
time.sleep(float(sys.argv[2]))
tell("done")
"""


def row(frame, name):
    """A thread's useful, spin, run queue and asleep percentages; None unless it has all four."""
    found = re.search(rf"^\d+ {name} +\d* +" + r"<?([\d.]+) ?% +" * 4, frame, re.MULTILINE)
    return found and [float(number) for number in found.groups()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Top(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "work.py").write_text(WORKLOAD)
        (self.folder / "server.py").write_text(SERVER)

    def workload(self, sleepers=1):
        return (sys.executable, "work.py", str(sleepers))

    def start(self, *words, **options):
        options.setdefault("stdout", subprocess.DEVNULL)
        options.setdefault("stderr", subprocess.DEVNULL)
        process = subprocess.Popen(
            list(map(str, words)), cwd=self.folder, env=self.environment, text=True, **options
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.terminate)
        return process

    def until(self, look, evidence=lambda: ""):
        deadline = time.monotonic() + 30
        while not (found := look()):
            self.assertLess(time.monotonic(), deadline, evidence())
            time.sleep(0.05)
        return found

    def read(self, name):
        self.until((self.folder / name).exists)
        return self.until((self.folder / name).read_text)


class Pipe(Top):
    def frames(self, process):
        lines = []
        for line in process.stdout:
            if "the last" in line and lines:
                yield "".join(lines)
                lines = []
            lines.append(line)

    @measuring
    def test_frames_show_the_latest_seconds_and_a_closed_pipe_ends_the_program(self):
        words = (PROGRAM, "top", *QUICK, *SAVED, "--", *self.workload())
        top = self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        frames = self.frames(top)
        busy = next(frame for frame in frames if "Functions" in frame)
        (self.folder / "rest").touch()
        rested = next(frame for frame in frames if (row(frame, "worker") or [0])[-1] > 90)
        top.stdout.close()
        said = top.stderr.read()
        self.assertEqual(top.wait(), 0, said)
        self.assertFalse(is_alive(self.read("pid")))
        self.assertNotIn("\033", busy + rested)
        self.assertIn(r"\x1b[31mred", busy)
        self.assertIn("said", said)
        self.assertIn("profile: p.ifp", said)
        self.assertEqual(self.query("SELECT complete FROM run"), [(1,)])
        self.assertAlmostEqual(sum(row(busy, "worker")), 100, delta=0.3)
        with timing():
            self.assertLess(row(busy, "worker")[-1], 25, busy)
            self.assertGreater(row(rested, "sleeper0")[-1], 99, rested)
            whole_s = float(re.search(r"s of ([\d.]+) s", rested)[1])
            self.assertLess(whole_s, 9, "an average since the start would take longer to fall")

    def test_speeds_and_kernels_are_those_of_the_report(self):
        report, _ = self.measure("run", "-m", TINY, "-p", "a", "-n", 32, "--ignore-eos", "-t", 1)
        frame = self.inferprof("top", "p.ifp", "--window", 1000).stdout
        decode = next(phase for phase in report["phases"] if phase["name"] == "decode")

        def figure(title):
            return float(re.search(title + r" +([\d.,]+) tok", frame)[1].replace(",", ""))

        self.assertAlmostEqual(figure("Decode") / decode["tokens_per_s"], 1, delta=0.01)
        generated = decode["tokens"] / report["run"]["wall_s"]
        self.assertAlmostEqual(figure("Generated") / generated, 1, delta=0.01)
        times = {}
        for kernel in report["kernels"]:
            times[kernel["name"]] = times.get(kernel["name"], 0) + kernel["time_s"]
        hottest = max(times, key=times.get)
        share = re.search(rf"^Kernels.*\n{hottest} +([\d.]+)", frame, re.MULTILINE)
        self.assertAlmostEqual(
            float(share[1]), 100 * times[hottest] / sum(times.values()), delta=0.1
        )
        self.assertIn(", ended", frame)
        self.assertNotIn("short-run", frame)

    def test_a_crowded_cpu_is_a_finding_also_without_perf_events(self):
        cpu = min(os.sched_getaffinity(0))
        loops = "for i in 1 2 3; do (while :; do :; done) & done; wait"
        words = (PROGRAM, "top", *QUICK, *SAVED, "--", "taskset", "-c", cpu, "sh", "-c", loops)
        top = self.start(*words, "sh", stdout=subprocess.PIPE, preexec_fn=deny_perf)
        wanted = r"oversubscribed|shared-cpu|cpu-contention"
        frames = zip(range(50), self.frames(top))
        self.assertTrue(any(re.search(wanted, frame) for _, frame in frames))

    def test_short_lived_threads_share_a_row(self):
        churn = "import threading\nfor _ in range(200): t = threading.Thread(); t.start(); t.join()"
        report, _ = self.measure_command(
            sys.executable, "-c", churn + "\n__import__('time').sleep(.2)"
        )
        frame = self.inferprof("top", "p.ifp", "--window", 1000).stdout
        pooled = int(re.search(r"^(\d+) short-lived", frame, re.MULTILINE)[1])
        own = len(re.findall(r"^\d+ python", frame, re.MULTILINE))
        self.assertEqual(pooled + own, len(report["threads"]))
        self.assertLess(own, 10)

    def measure_command(self, *words):
        done = self.inferprof("top", "--json", *SAVED, "--", *words)
        return json.loads(done.stdout), done.stderr

    def test_a_signal_ends_it_while_nobody_reads(self):
        self.start(PROGRAM, "record", *SAVED, "--", *self.workload(400))
        (self.folder / "rest").touch()
        self.until((self.folder / "p.ifp").exists)
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        top = self.start(PROGRAM, "top", "p.ifp", "--interval", "0.1", stdout=writer)
        self.until(lambda: not select.select([], [writer], [], 0)[1])
        top.terminate()
        self.assertEqual(top.wait(30), 0)

    def leave(self, script, *servers, **options):
        """Interrupts the view of a script, in which "$@" is SERVER, once those servers are up."""
        command = ("sh", "-c", script, "-", sys.executable, "server.py")
        top = self.start(PROGRAM, "top", *SAVED, "--", *command, **options)
        self.pids = [self.read(f"{name}.pid") for name in servers]
        top.terminate()
        return top

    def test_children_get_time_to_end_after_their_parent_and_no_more(self):
        script = """"$@" child 1 & setsid "$@" leader 0.2 & "$@" stubborn 100 &
                    setsid sh -c '"$@" daemon 0.2 &' sh "$@"; wait"""
        polite = ["child", "leader", "daemon"]
        self.assertEqual(self.leave(script, *polite, "stubborn").wait(60), 0)
        self.assertCountEqual([p.stem for p in self.folder.glob("*.done")], polite)
        self.assertFalse(any(map(is_alive, self.pids)))

    def test_an_earlier_profile_does_not_end_the_view_of_a_recording_yet_to_save(self):
        self.inferprof("record", *SAVED, "--", "true")
        program = self.start("sleep", 100)
        recorder = self.start(PROGRAM, "record", *SAVED, "--pid", program.pid, "--delay", 100)
        self.read(".p.ifp.lock")
        top = self.start(PROGRAM, "top", "p.ifp", *QUICK, stdout=subprocess.PIPE)
        self.assertEqual(len(list(zip(range(2), self.frames(top)))), 2)
        recorder.terminate()
        top.stdout.read()
        self.assertEqual(top.wait(), 0)

    def test_the_program_is_not_blamed_for_being_killed(self):
        script = '"$@" child 100 & exec "$@" parent 100'
        top = self.leave(script, "child", "parent", stderr=subprocess.PIPE)
        self.read("parent.asked")
        top.terminate()  # a second signal cuts the wait short
        said = top.stderr.read()
        self.assertEqual(top.wait(), 0, said)
        self.assertEqual(self.query("SELECT exit_code, running_processes FROM run"), [(None, 0)])
        self.assertNotRegex(said, "exit status|left 1 process")

    def test_lost_output_is_an_error_also_when_the_view_is_left(self):
        with open("/dev/full", "w") as full:
            top = self.leave('"$@" server 0', "server", stderr=full)
        self.assertEqual(top.wait(60), 1)

    def test_bad_input_is_refused(self):
        self.inferprof("machine", "--no-measure", "--no-html", "--profile", "machine.ifp")
        self.assert_refused(["top"], "give one of")
        self.assert_refused(["top", "sleep", "1"], "give one of")
        self.assert_refused(["top", "--pid", 1, "p.ifp"], "give one of")
        self.assert_refused(["top", "--pid", 1, "--", "true"], "not both")
        self.assert_refused(["top", "absent.ifp"], "absent.ifp")
        self.assert_refused(["top", "work.py"], "not an inferprof profile")
        self.assert_refused(["top", "machine.ifp"], "inferprof report")
        self.assert_refused(["top", "machine.ifp", "--json"], "go with --pid")
        self.assertIn("no such program", self.inferprof("top", "--", "absent!", status=127).stderr)


@unittest.skipUnless(shutil.which("tmux"), "needs tmux")
@unittest.skipUnless(b"libncurses" in PROGRAM.read_bytes(), "needs a build with ncurses")
class Terminal(Top):
    def tmux(self, *words):
        return self.execute("tmux", "-u", "-f", os.devnull, "-S", self.socket, *words).stdout

    def open(self, *words, size=(80, 24)):
        """The shell has no line editor, so nothing but `top` can put the terminal's modes back."""
        top = shlex.join(map(str, (PROGRAM, "top", *QUICK, *words)))
        script = (
            "trap : INT; echo before; stty -g >modes; "
            f"sh -c 'echo $$ >top; exec \"$@\"' - {top}; echo $? >status; exec cat"
        )
        self.environment.pop("TMUX", None)
        self.socket = self.folder / f"tmux-{time.monotonic_ns()}"
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)
        self.addCleanup(self.execute, "tmux", "-S", self.socket, "kill-server")
        return self.see(r"^\d+ worker")

    def screen(self, *words):
        return self.tmux("capture-pane", "-p", *words)

    def see(self, pattern):
        found = self.until(lambda: re.search(pattern, self.screen(), re.MULTILINE), self.screen)
        return found.string

    def state(self):
        """Whether it is on the second screen, shows its cursor, and has the modes that it had."""
        flags, tty = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag} #{pane_tty}").split()
        return flags, self.execute("stty", "-g", "-F", tty).stdout == self.read("modes")

    def assert_ends(self, status):
        self.assertEqual(int(self.read("status")), status, self.screen())
        self.until(lambda: self.state() == ("01", True), self.state)
        left = self.screen("-S", "-100")
        self.assertIn("before", left)
        self.assertNotIn("scroll", left)
        return left

    def test_it_follows_a_resize_and_scrolls_and_q_ends_the_program(self):
        self.open(*SAVED, "--", *self.workload(40))
        self.assertEqual(self.state(), ("10", False))
        small = self.see("Functions")
        self.assertIn("q: end the program", small.splitlines()[23])
        self.assertNotIn("sleeper39", small)
        self.assertNotIn("said", small)

        self.tmux("resize-window", "-x", 120, "-y", 90)
        large = self.see(r"sleeper39(.*\n)+ q: end")
        self.assertIn("q: end the program", large.splitlines()[89])
        self.tmux("resize-window", "-x", 10, "-y", 3)
        self.see(r"\A.*\n.*\n q: end")
        self.tmux("resize-window", "-x", 80, "-y", 24)
        self.see("Threads")
        self.tmux("send-keys", "-N", 20, "NPage")
        self.assertIsNone(row(self.see(r"Threads from 42.*\n.*sleeper39"), "worker"))
        self.tmux("send-keys", "Home")
        self.see(r"^\d+ worker")

        self.tmux("send-keys", "q")
        left = self.assert_ends(0)
        self.assertFalse(is_alive(self.read("pid")))
        self.assertIn(r"said \x1b[2J so", left)
        self.assertIn("profile: p.ifp", left)
        self.assertIn("said", self.read("p.log"))
        self.assertEqual((self.folder / "p.log").stat().st_mode & 0o077, 0)

    def test_the_program_s_end_gives_its_status(self):
        self.open(*SAVED, "--", *self.workload())
        (self.folder / "end").touch()
        self.assert_ends(7)

    def test_ctrl_c_leaves_a_watched_process_running(self):
        program = self.start(*self.workload())
        self.open(*SAVED, "--pid", self.read("pid"))
        self.tmux("send-keys", "C-c")
        self.assertIn("profile: p.ifp", self.assert_ends(0))
        self.assertIsNone(program.poll())

    def test_every_signal_restores_the_terminal_and_spares_another_s_recording(self):
        (self.folder / "rest").touch()
        recorder = self.start(PROGRAM, "record", *SAVED, "--", *self.workload())
        self.until((self.folder / "p.ifp").exists)
        endings = {"TERM": 0, "HUP": 0, "QUIT": 0, "USR1": 128 + 10, "KILL": 128 + 9}
        for name, status in endings.items():
            self.assertIn(", recording", self.open("p.ifp"))
            os.kill(int(self.read("top")), signal.Signals["SIG" + name])
            self.assert_ends(status)
            for used in ("status", "top"):
                (self.folder / used).unlink()
        self.assertIsNone(recorder.poll())
        self.open("p.ifp")
        (self.folder / "end").touch()
        self.see(", ended")
        self.tmux("send-keys", "q")
        self.assert_ends(0)


if __name__ == "__main__":
    main()
