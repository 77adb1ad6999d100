"""-t and -tb apart: who takes part in each phase, and what the profile says of it."""

import harness
from harness import TINY

TEXT = ("-p", "a prompt of some length", "-n", 70, "--temp", 0, "--ignore-eos", "-no-cnv")


class BatchThreads(harness.Case):
    def teams(self, report, name):
        return [phase["threads"] for phase in report["efficiency"] if phase["name"] == name]

    def test_each_phase_has_its_own_team_and_the_text_is_the_same(self):
        expected = self.generated_ids(TINY, *TEXT, "-t", 1)
        for single, batch in ((1, 3), (3, 2)):
            counts = ("-t", single, "-tb", batch)
            self.assertEqual(self.generated_ids(TINY, *TEXT, *counts), expected)
            report, _ = self.measure("run", "-m", TINY, *TEXT, *counts)
            self.assertEqual(self.teams(report, "decode"), [single])
            self.assertEqual(self.teams(report, "prefill"), [batch])

    def test_sleeping_threads_are_not_imbalance(self):
        self.measure("run", "-m", TINY, *TEXT, "-t", 1, "-tb", 3)
        # Alone, a thread's own work is each step's longest. Prefill must leave nothing behind.
        rows = self.query(
            "SELECT work_s, longest_s FROM kernels JOIN phases ON phase = phases.id "
            "WHERE name = 'decode'"
        )
        self.assertTrue(rows)
        for work_s, longest_s in rows:
            self.assertAlmostEqual(longest_s, work_s, places=9)

    def test_a_phase_of_both_sizes_keeps_its_wall_time(self):
        words = ("batched-bench", "-m", TINY, "-npp", 5, "-ntg", 30, "-ub", 4, "-t", 1, "-tb", 3)
        report, log = self.measure(*words, "-npl", "1,2")
        self.assertIn("n_threads = 1, n_threads_batch = 3", log)
        self.assertEqual(self.teams(report, "decode"), [1, 3])

        # The prompt's fifth token has a pass of its own.
        report, _ = self.measure(*words, "-npl", 1)
        reported = {k["name"]: k["time_s"] for k in report["kernels"] if k["phase"] == "prefill"}
        ((longest_thread_s,),) = self.query(
            "SELECT SUM(time_s) FROM (SELECT MAX(work_s + wait_s) AS time_s FROM kernels "
            "JOIN phases ON phase = phases.id WHERE name = 'prefill' AND kernel = 'qkv' "
            "GROUP BY layer)"
        )
        self.assertAlmostEqual(reported["qkv"] / longest_thread_s, 1, places=3)


if __name__ == "__main__":
    harness.main()
