"""The kernels' variants are timed once for a CPU, and runs use those that won."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Case, main

TINY = "synth:tiny:q8_0"
NOTE = "timing the kernels' variants"


class Variants(Case):
    def setUp(self):
        super().setUp()
        if "reference kernels" in self.facility()["detail"]:
            self.skipTest("this CPU has no vector kernels")

    def facility(self):
        report = json.loads(self.inferprof("machine", "--no-measure", "--json").stdout)
        return next(row for row in report["facilities"] if row["name"] == "kernel variants")

    def start_large(self, name="large.ifp", **options):
        """Whether it measured. The engine refuses the prompt, so the model is never loaded."""
        words = ("-m", "synth:qwen2.5-0.5b:q4_0", "-p", "far too long a prompt", "-c", 2)
        done = self.inferprof("run", *words, "--profile", name, status=2, **options)
        self.assertIn("context of 2", done.stderr)
        return NOTE in done.stderr

    def run_tiny(self):
        ids = self.generated_ids(TINY, "-p", "hello there", "-n", 8, "--seed", 1)
        return ids, dict(self.query("SELECT key, value FROM settings WHERE scope = 'engine'"))

    def test_from_measuring_to_a_run(self):
        ids, settings = self.run_tiny()
        self.assertEqual(settings["variants"], "defaults")
        self.assertRegex(settings["variant Q8_0 decode"], "L1 prefetch 1536 B|L2 prefetch 6144 B")
        self.assertFalse((self.folder / "cache").exists())
        self.assertFalse(self.facility()["available"])

        with ThreadPoolExecutor(3) as pool:
            measured = list(pool.map(self.start_large, ["a.ifp", "b.ifp", "c.ifp"]))
        self.assertEqual(sum(measured), 1)
        (entry,) = (self.folder / "cache/variants").iterdir()
        self.assertRegex(entry.read_text(), r"(?s)^(in)?conclusive .*\nend\n$")
        self.assertFalse(self.start_large())

        other = settings["variant Q8_0 decode"].split(",")[0] + ", L1 prefetch 768 B ahead"
        unknown = "mmx, tiles of 3 tokens"
        entry.write_text(f"conclusive 1 2\nQ8_0 decode 12 {other}\nQ8_0 prefill 5 {unknown}\nend\n")
        changed = {"variants": "chosen by measurement", "variant Q8_0 decode": other}
        self.assertEqual(self.run_tiny(), (ids, {**settings, **changed}))
        self.assertIn(f"Q8_0 decode: {other} (+12%)", self.facility()["detail"])
        self.assertFalse(self.start_large())

        for text in (f"inconclusive {int(time.time())} 2\nend\n", "conclusive 1 2\nQ8_0 dec"):
            entry.write_text(text)
            self.assertEqual(self.run_tiny(), (ids, settings))
            self.assertFalse(self.facility()["available"])

        entry.write_text("inconclusive 1 2\nend\n")
        self.assertTrue(self.start_large())

    def test_nothing_is_timed_that_could_not_be_kept(self):
        (self.folder / "file").touch()
        self.assertFalse(self.start_large(env={"INFERPROF_CACHE": str(self.folder / "file")}))


if __name__ == "__main__":
    main()
