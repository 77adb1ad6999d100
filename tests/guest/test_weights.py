"""Weights are placed on purpose, and the report must find the remote share that this implies."""

import sys

from machine import NODES, SAVE, GuestCase, findings, harness

# isort: split
from gguf_models import ALIGNMENT, Model

TOLERANCE_PCT = 5
PAGE_BYTES = 4096
SHAPE = {"layers": 1, "width": 1024, "heads": 8, "kv_heads": 8, "vocabulary": 1024}
TOKENS = "-p 0 -n 12 -r 1"
HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"
FIRST, SECOND = (min(cpus) for cpus in NODES)


class Placed(GuestCase):
    def send_model(self, **shape):
        model = Model(**SHAPE, **shape).write(self.folder / "m.gguf")
        self.send("m.gguf")
        return model

    def assert_remote(self, report, truth_pct, tolerance_pct=TOLERANCE_PCT):
        """For the process, and less exactly for each of its threads."""
        [process] = report["weight_reads"]
        print(f"[{process['remote_pct']:.1f}% for {truth_pct}%]", end=" ", file=sys.stderr)
        self.assertAlmostEqual(process["remote_pct"], truth_pct, delta=tolerance_pct)
        self.assertGreater(process["samples"], 1000)
        for row in report["weight_reads_by_thread"]:
            if row["samples"] >= 200:
                self.assertAlmostEqual(row["remote_pct"], truth_pct, delta=15, msg=row)
        self.assertEqual("remote-memory" in findings(report), truth_pct > 25)
        return findings(report).get("remote-memory")

    def assert_even(self, report):
        first, second = report["weight_reads_by_node"]
        self.assertEqual((first["numa_node"], second["numa_node"]), (0, 1))
        self.assertAlmostEqual(first["share_pct"], 50, delta=TOLERANCE_PCT)


class Engine(Placed):
    BENCH = f"inferprof bench -m m.gguf {TOKENS}"

    def bench(self, words, under=""):
        return self.launch(f"{under} {self.BENCH} {words} {SAVE}")

    def test_reads_are_local_by_default(self):
        self.send_model(hidden=1024)
        report = self.bench("")
        self.assert_remote(report, 0, tolerance_pct=10)
        self.assert_even(report)
        homes = sorted(row["cpu_numa_nodes"] for row in report["weight_reads_by_thread"])
        self.assertEqual(homes, ["0", "0", "1", "1"])

    def test_experts_are_local_on_nodes_of_unequal_teams(self):
        """A policy turns off the kernel's balancing, which could mend a mistake."""
        self.send_model(architecture="qwen3moe", hidden=512, experts=8, experts_used=3)
        self.assert_remote(self.bench("-t 3", "numactl --localalloc"), 0, tolerance_pct=10)

    def test_all_remote_and_then_all_local(self):
        self.send_model(hidden=1024)
        found = self.assert_remote(self.bench("-t 2", "numactl --cpunodebind=0 --membind=1"), 100)
        self.assertIn("policy is bind 1", found["message"])
        self.assert_remote(self.launch(f"{found['command']} {SAVE}"), 0)

    def test_interleaved(self):
        """A model as small as this has too few huge pages to be divided evenly."""
        self.send_model(hidden=1024)
        self.shell(f"grep -F [always] {HUGE_PAGES} && echo never >{HUGE_PAGES}", root=True)
        self.addCleanup(self.shell, f"echo always >{HUGE_PAGES}", root=True)
        report = self.bench("-t 4", "numactl --interleave=all")
        self.assertIn("numactl --localalloc", self.assert_remote(report, 50)["command"])
        self.assert_even(report)

    def test_even_but_crossed(self):
        """Two threads load the weights, and swap their CPUs in the pause before the first pass."""
        self.send_model(hidden=1024)
        report = self.launch(f"""
            OMP_PLACES={{{FIRST}}},{{{SECOND}}} numactl --localalloc \\
                {self.BENCH} -t 2 --delay 2 {SAVE} &
            until for engine in $(cat /proc/$!/task/*/children) ''; do
                grep -qs inferprof-engin /proc/$engine/comm && break; done &&
                grep -qs nanosleep /proc/$engine/wchan
            do
                kill -0 $! || exit
                sleep 0.1
            done
            for task in /proc/$engine/task/*; do
                case $(grep Cpus_allowed_list $task/status) in
                *[!0-9]{FIRST}) taskset -pc {SECOND} ${{task##*/}} ;;
                *) taskset -pc {FIRST} ${{task##*/}} ;;
                esac
            done
            wait $!""")
        self.assert_remote(report, 100)
        self.assert_even(report)


class Llama(Placed):
    """The model is on the guest's disk, so that it has a page cache."""

    MODEL = "/home/user/weights.gguf"
    EVICT = f"dd if={MODEL} iflag=nocache count=0"

    def setUp(self):
        super().setUp()
        self.program = harness.outside("INFERPROF_TEST_LLAMA") / "llama-bench"
        self.model = self.send_model(hidden=1024)
        self.shell(f"cp m.gguf {self.MODEL} && sync {self.MODEL} && {self.EVICT}")

    def bench(self, words, under="", model=MODEL):
        launch = f"env OMP_WAIT_POLICY=passive {under} {self.program}"  # spares the host's CPUs
        return self.record(f"{launch} -m {model} {TOKENS} {words}")[0]

    def assert_cured(self, found):
        eviction, launch = found["command"].split(" && ")
        self.shell(eviction)
        self.assert_remote(self.record(launch)[0], 0)

    def test_a_cache_that_was_filled_on_the_other_node(self):
        self.shell(f"{self.program} --help")  # its libraries would count as read from storage
        self.shell(f"numactl --membind=1 cat {self.MODEL} >/dev/null")
        found = self.assert_remote(self.bench("-t 2", "numactl --cpunodebind=0"), 100)
        self.assertIn("page cache already", found["message"])
        self.assert_cured(found)

    def test_a_launch_that_interleaves(self):
        report = self.bench("-t 2 --numa distribute", "numactl --interleave=all")
        found = self.assert_remote(report, 50)
        self.assert_even(report)
        self.assertIn("policy is interleave 0-1", found["message"])
        self.assert_cured(found)

    def test_even_but_crossed(self):
        """Thread N runs on node N, and reads half N of each matrix. The other node writes that."""
        whole = (self.folder / "m.gguf").read_bytes()
        sizes = [size + -size % ALIGNMENT for size in self.model.bytes.values()]
        first_halves, start = bytearray(len(whole)), len(whole) - sum(sizes)
        for size in sizes:
            ends = (at - at % PAGE_BYTES for at in (start, start + size // 2))
            half = slice(*ends)
            first_halves[half] = whole[half]
            start += size
        (self.folder / "halves").write_bytes(first_halves)
        self.send("halves")
        # In a tmpfs, a page stays where it was first written.
        self.shell(f"""
            numactl --membind=1 dd if=halves of=crossed.gguf bs={PAGE_BYTES} conv=sparse &&
            numactl --membind=0 dd if=m.gguf of=crossed.gguf bs=1M conv=notrunc""")
        report = self.bench("-t 2 --numa distribute", model="crossed.gguf")
        self.assert_remote(report, 100)
        self.assert_even(report)
