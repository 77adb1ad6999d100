"""What the report of collective logs concludes, and the model that it is given."""

import json
import shutil

from harness import TINY, Case, main, outside

HEADER = """\
#                                     out-of-place                in-place
#  size  count   type  redop  root   time  algbw  busbw  #wrong   time  algbw  busbw  #wrong
#   (B)  (elements)                  (us)  (GB/s) (GB/s)          (us)  (GB/s) (GB/s)
"""


def log_of(time_us):
    """An all_reduce on 2 ranks, in which every size takes this long."""
    rows = ""
    for size in (8 << step for step in range(14)):
        group = f"{time_us} {size / time_us / 1e3:.2f} {size / time_us / 1e3:.2f} 0"
        rows += f"{size} {size // 4} float sum -1 {group} {group}\n"
    return HEADER + rows + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 0.1\n"


class Report(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "a.log").write_text(log_of(50.0))

    def imported(self, *words):
        return json.loads(self.inferprof("coll", "import", "--json", "--no-html", *words).stdout)

    def test_the_profile_keeps_the_model(self):
        self.imported("a.log", "--model", "llama-3.1-8b", "--profile", "a.ifp")
        decode = self.imported("a.ifp")["tensor_parallel"][0]
        self.assertEqual((decode["calls"], decode["size"]), (64, 8192))
        self.assertAlmostEqual(decode["token_s"], 64 * 50e-6)

    def test_a_model_is_read_as_for_the_engine(self):
        shape = json.loads(self.inferprof("model", "info", TINY, "--json").stdout)
        decode = self.imported("a.log", "-m", TINY)["tensor_parallel"][0]
        self.assertEqual(decode["calls"], 2 * shape["layers"])
        self.assertEqual(decode["size"], 2 * shape["width"])

    def test_an_unknown_model_lists_the_shapes(self):
        self.assert_refused(["coll", "import", "a.log", "--model", "llama-9"], "llama-3.1-70b")

    def test_only_runs_with_times_differ_in_their_timing(self):
        osu = "# OSU MPI Allreduce Latency Test v7.4\n# Size  Avg Latency(us)\n8 2.00\n"
        (self.folder / "osu.log").write_text(osu)
        (self.folder / "empty.log").write_text(HEADER)
        notice = "Some runs time each call alone"
        self.assertIn(notice, json.dumps(self.imported("osu.log", "a.log")))
        self.assertNotIn(notice, json.dumps(self.imported("osu.log", "empty.log")))

    def test_labels_stay_text_beside_the_plots(self):
        if not shutil.which("gnuplot"):
            self.skipTest("needs gnuplot")
        self.inferprof("coll", "import", "a.log:label=<b>'@0@", "a.log:label=b", "--html", "a.html")
        page = (self.folder / "a.html").read_text()
        self.assertEqual(page.count("<svg"), 4)
        self.assertIn("&lt;b&gt;", page)
        self.assertIn("8 B<", page)

    def test_efa_against_ethernet(self):
        operands = []
        for path in sorted((outside("INFERPROF_TEST_DATA") / "collective-logs/p3dn").iterdir()):
            label, nodes, _ = path.name.split("-")
            operands.append(f"{path}:nodes={int(nodes)},label={label}")
        verdicts = " ".join(self.imported(*operands)["verdicts"])
        self.assertIn("time doubles with the node count on both efa and ethernet", verdicts)
        self.assertIn("ethernet takes 30% less time than efa on the same number of nodes", verdicts)


if __name__ == "__main__":
    main()
