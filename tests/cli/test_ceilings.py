"""`inferprof machine` measures ceilings, and later runs find them in the cache."""

import json
import sqlite3
from contextlib import closing

from harness import CPUS, Case, main

BOTH = ("taskset", "-c", ",".join(map(str, CPUS[:2])))
OUR_ROWS = """SELECT kind, level, threads, value FROM ceilings
              WHERE source = 'inferprof' AND cpu_numa_node IS NULL"""
LIKWID_BENCH = f"""#!/bin/sh
printf '%s\\n' - 'Group: 0 Thread 0 running on hwthread {CPUS[0]} - ' 'MByte/s:  12345.00'
"""


class Ceilings(Case):
    def sql(self, path, statement):
        with closing(sqlite3.connect(self.folder / path)) as database, database:
            return database.execute(statement).fetchall()

    def recorded(self, under=BOTH):
        self.inferprof("record", "--profile", "r.ifp", "--no-html", "--", "true", under=under)
        return self.sql("r.ifp", OUR_ROWS)

    def test_from_measuring_to_a_run(self):
        self.assertEqual(self.recorded(), [])
        self.assertFalse((self.folder / "cache").exists())

        stand_in = self.folder / "likwid-bench"
        stand_in.write_text(LIKWID_BENCH)
        stand_in.chmod(0o755)
        words = ("env", f"PATH={self.folder}")
        report, _ = self.measure("machine", "--seconds", "0.1", under=BOTH + words)
        *ours, theirs = report["ceilings"]
        self.assertLessEqual({"read", "int8", "float"}, {row["kind"] for row in ours})
        self.assertEqual(theirs["source"], "likwid-bench")
        self.assertAlmostEqual(theirs["gb_per_s"], 12.345)
        again = self.inferprof("report", "p.ifp", "--format", "json").stdout
        self.assertEqual(json.loads(again), report)
        cached = self.inferprof("machine", "--cached", "--json", under=BOTH + words).stdout
        self.assertEqual(json.loads(cached)["ceilings"], report["ceilings"])

        measured = self.sql("p.ifp", OUR_ROWS)
        self.assertEqual(self.recorded(), measured)
        confined = self.recorded(("taskset", "-c", ours[0]["cpus"]))
        self.assertEqual(confined, [row for row in measured if row[2] == 1])
        rank = ("env", "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0", "taskset", "-c", ours[0]["cpus"])
        self.inferprof("record", "--profile", "job.ifp", "--", "true", under=rank)
        (own,) = self.folder.glob("job.ifp.ranks/*.ifp")
        self.assertEqual(self.sql(own, OUR_ROWS), measured)

        (entry,) = (self.folder / "cache").rglob("*.ifp")
        self.sql(entry, "UPDATE ceilings SET value = 2 * value WHERE id = 0")
        self.assertEqual(self.recorded(), [])
        entry.write_text("damaged")
        self.assertEqual(self.recorded(), [])

    def test_refusals(self):
        self.assert_refused(["machine", "--cached", "--no-measure"], "not both")
        self.assert_refused(["machine", "--profile", "a", "--html", "a"], "name another")


if __name__ == "__main__":
    main()
