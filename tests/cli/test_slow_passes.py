"""A real neighbour on the engine's only CPU is found to be the cause of its slow passes."""

import os
import subprocess

from harness import Case, deny_perf, main, measuring, timing

# The passes are far shorter than a turn on a CPU, so each of the neighbour's turns makes one slow.
WORK = ("bench", "-m", "synth:tiny:q8_0", "-t", 1, "-p", 0, "-n", 100, "-r", 20)


class Neighbour(Case):
    def check(self, **options):
        pinned = ("taskset", "-c", str(max(os.sched_getaffinity(0))))
        with subprocess.Popen([*pinned, "sh", "-c", "while kill -0 $PPID; do :; done"]) as loop:
            try:
                report, _ = self.measure(*WORK, under=pinned, **options)
            finally:
                loop.kill()
        shares = {row["cause"]: row["excess_pct"] for row in report["slow_causes"]}
        # A quota of the machine that runs the tests stops the engine as well.
        with timing():
            self.assertGreater(shares.get("preempted", 0) + shares.get("throttled", 0), 50, shares)
        self.assertTrue(self.query("SELECT * FROM disturbances WHERE thread >= 0"))

    @measuring
    def test_with_the_best_collector(self):
        self.check()

    @measuring
    def test_without_perf(self):
        self.check(preexec_fn=deny_perf)


if __name__ == "__main__":
    main()
