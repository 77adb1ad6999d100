"""Reports of a job too large to list: the invented one of benchmarks/cluster."""

import json
import re
import sqlite3
from contextlib import closing

from harness import BUILD, Case, main

NODES, TEAM = 36, 16
THREADS = NODES * (TEAM + 1)  # each rank has one that only listens
SPINNER, WANDERER, SLOW_NODE = "R1:T5", "R2:T9", "node034"


def shown_table(page, title):
    """Its rows, each with its cells' texts by column title and its depth."""
    table = re.search(f'<table[^>]*aria-label="{title}.*?</table>', page, re.S)[0]
    head, *rows = (
        (row, [re.sub("<[^>]*>", "", cell) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row)])
        for row in table.split("<tr")[1:]
    )
    alike = next(i for i, name in enumerate(head[1]) if name.startswith("Alike"))
    return [
        {
            "name": cells[0],
            "alike": int(cells[alike].replace(",", "")),
            "text": " | ".join(cells),
            "depth": int((re.findall(r"--depth:(\d+)", row) or [0])[0]),
        }
        for row, cells in rows
    ]


class Folding(Case):
    def make_job(self, nodes):
        self.execute(BUILD / "benchmarks" / "make_cluster", "ranks", nodes, TEAM, 2, 2)
        return self.report("ranks", "--save", "job.ifp", "--format", "summary")

    def report(self, *words):
        return self.inferprof("report", *words).stdout

    def check_page(self, page):
        for title, total in ("Time by thread", THREADS), ("From the threads", THREADS):
            rows = shown_table(page, title)
            self.assertLess(len(rows), 20, title)
            self.assertEqual(sum(row["alike"] for row in rows), total, title)
        tree = shown_table(page, "Nodes, processes and threads")
        for depth, total in enumerate((NODES, NODES, THREADS)):
            self.assertEqual(sum(row["alike"] for row in tree if row["depth"] == depth), total)

        def alone(title):
            return [row["text"] for row in shown_table(page, title) if row["alike"] == 1]

        self.assertTrue(any(row.startswith(SPINNER + " |") for row in alone("Time by thread")))
        self.assertEqual([row.split()[0] for row in alone("From the threads")], [WANDERER])
        self.assertEqual([SLOW_NODE in row for row in alone("Replicas in")], [True])
        slow = [r for r in shown_table(page, "Time by thread") if f"| {SLOW_NODE} |" in r["text"]]
        self.assertEqual(sum(row["alike"] for row in slow), TEAM)
        self.assertIn(f"<title>Thread {SPINNER}</title>", page)  # a lane of the timeline
        # The map draws the nodes of the spinner and the wanderer, the slow one, and one other.
        self.assertEqual(page.count('data-kind="node"><p>'), 4)
        self.assertIn(f"node000, and {NODES - 4} more like it", page)

    def test_people_get_outliers_and_programs_every_thread(self):
        self.assertLessEqual(len(self.make_job(NODES).splitlines()), 30)
        self.check_page(self.report("job.ifp", "--format", "html"))

        self.report("job.ifp", "-o", "bug.md")
        pasted = (self.folder / "bug.md").read_text()
        self.assertIn(f"| Threads | {THREADS} |", pasted)
        self.assertLess(len(pasted), 8000)

        data = json.loads(self.report("job.ifp", "--format", "json"))
        for key in "threads", "thread_states", "affinity":
            self.assertEqual(len(data[key]), THREADS)
        self.assertEqual(len(data["machine"]), NODES)
        text = self.report("job.ifp")
        self.assertRegex(text, f"\n{WANDERER} +1 ")
        self.assertIn(f"--table affinity lists all {THREADS}.", text)
        speeds = sorted(replica["tokens_per_s"] for replica in data["replicas"])
        self.assertIn(f" {speeds[1]:.1f}–{speeds[-1]:.1f} tokens/s", text)

    def test_summed_layers_leave_the_totals(self):
        self.make_job(4)
        before = json.loads(self.report("job.ifp", "--format", "json"))
        with closing(sqlite3.connect(self.folder / "job.ifp")) as profile:
            profile.executescript("""
                CREATE TEMP TABLE sums AS SELECT phase, thread, kernel, -1, serial, sum(calls),
                    sum(work_s), sum(wait_s), sum(spin_s), sum(longest_s), sum(last_arrivals),
                    sum(bytes), sum(ops) FROM kernels WHERE thread > 16 GROUP BY 1, 2, 3;
                DELETE FROM kernels WHERE thread > 16;
                INSERT INTO kernels SELECT * FROM sums;
                INSERT INTO omissions SELECT id, 'layers', 1, 1, '' FROM processes WHERE id > 0;
            """)
        after = json.loads(self.report("job.ifp", "--format", "json"))
        self.assertEqual(after["notices"], before["notices"])
        self.assertIn("proportions", after["notes"]["layers"])
        for old, new in zip(before["layers"][0]["children"], after["layers"][0]["children"]):
            layers = new.get("children") or []
            self.assertEqual(len(layers), len(old.get("children") or []))
            for key in "calls", "time_s", "wait_s":
                self.assertAlmostEqual(new[key], old[key])
                self.assertAlmostEqual(sum(row[key] for row in layers or [new]), new[key])


if __name__ == "__main__":
    main()
