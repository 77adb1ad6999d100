"""The passes that a real quota stops are blamed on it."""

from machine import SAVE, GuestCase, harness


class Quota(GuestCase):
    def test_the_slow_passes_are_throttled(self):
        # The period is long, so that a stop stands out from the emulator's own pauses.
        enter = self.container({"cpu.max": "100000 500000"})
        report = self.launch(
            f"inferprof bench -m {harness.TINY} -t 1 -p 0 -n 150 -r 1 {SAVE}", enter=enter
        )
        excess = {row["cause"]: row["excess_s"] for row in report["slow_causes"]}
        self.assertGreater(excess.get("throttled", 0), excess.get("preempted", 0), excess)
        stat = self.shell(f"grep throttled_usec {self.cgroup}/cpu.stat").stdout
        self.assertLess(excess["throttled"], 2 * int(stat.split()[1]) / 1e6)
