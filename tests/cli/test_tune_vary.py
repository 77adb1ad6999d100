"""`tune --vary` on stand-in programs whose best values are known."""

import json
import shlex

from harness import Case, main, measuring, timing

SUM = ("sh", "-c", 'echo "score $(($1 + $2))"', "sh")


class Vary(Case):
    def tune(self, *words, only="baseline", **options):
        common = ("--json", "--no-html", "--profile", "p.ifp", "--only", only)
        done = self.inferprof("tune", *common, *words, **options)
        return json.loads(done.stdout), done.stderr

    def saved(self):
        return json.loads(self.inferprof("report", "p.ifp", "--format", "json").stdout)

    def test_bad_lists_are_refused(self):
        nine = [word for name in "abcdefghi" for word in ("--vary", f"{name}=1,2")]
        for words, message in (
            (["--vary", "a"], "NAME=A,B,C"),
            (["--vary", "{a}=1,2"], "starts with a letter"),
            (["--vary", "a=1", "2"], "two values or more"),
            (["--vary", "a=1,2, 1"], "the value '1' twice"),
            (["--vary", "a=" + ",".join(map(str, range(65)))], "more than 64"),
            (["--vary", "a=1,2", "--vary", "a=3,4"], "given twice"),
            (["--vary", "b=1,2"], "has no {b}"),
            (["--vary", "threads=1,2"], "--only baseline"),
            (["--vary", "a=1,2", "--plan"], "--plan lists placements"),
            (nine, "8 times"),
        ):
            self.assert_refused(["tune", *words, "echo", "{a}", "${b}", "{threads}"], message)
        self.assert_refused(["tune", "--vary", "a=1,2", "-m", "synth:tiny"], "not with -m")

    @measuring
    def test_the_best_values_are_proven_against_the_first(self):
        lists = ("--vary", "a=10,5,30,20,1", "--vary", "b=10, 2, 70, 40, 3")
        report, log = self.tune(*lists, "--metric", r"\d+", "--", *SUM, "{a}", "{b}")
        best = report["best"]
        with timing():
            self.assertEqual((best["name"], best["proven"]), ("a=30 b=70", True))
            self.assertLess(len(report["candidates"]), 15)
        self.assertEqual((best["speedup"], report["baseline"]["settings"]), (5, "a=10 b=10"))
        self.assertIn("first value of each list: a=10 b=10", log)
        self.assertIn("first value of each list: a=10 b=10", report["verdicts"][1])
        self.assertEqual(self.execute("sh", "-c", best["command"]).stdout, "score 100\n")
        self.assertEqual(self.saved()["best"]["settings"], "a=30 b=70")

    @measuring
    def test_values_and_placements_are_combined(self):
        (first, *_) = json.loads(self.inferprof("tune", "--plan", "--json").stdout)["candidates"]
        words = ("--vary", "a=1,200", "--metric", r"\d+", "--", *SUM, "{a}", "1000 / {threads}")
        report, _ = self.tune(*words, only=first["name"], env={"OMP_NUM_THREADS": "1000"})
        with timing():
            self.assertEqual(report["best"]["name"], f"{first['name']} a=200")
        self.assertEqual(report["best"]["score"], 200 + 1000 // first["threads"])

    @measuring
    def test_values_stay_text_and_only_harmless_ones_are_saved(self):
        odd = "x'; touch hacked; $(touch hacked) <b>,y"
        program = 'printf "%s\\n" "$@" > words; echo $(wc -c < words) $#'
        report, _ = self.tune(
            *("--vary", "Zq7k19x4=swordfish,hunter2," + odd.replace(",", "\\,")),
            *("--vary", "pin=731,8642", "--vary", "switch=,--no-mmap", "--metric", r"\d+"),
            *("--", "sh", "-c", program, "sh", "{switch}", "{Zq7k19x4}", "--api-key", "{pin}"),
        )
        with timing():
            self.assertEqual(report["best"]["verdict"], "better")
        self.execute("sh", "-c", report["best"]["command"])
        words = (self.folder / "words").read_text().splitlines()
        self.assertEqual(words, ["--no-mmap", odd, "--api-key", "8642"])
        self.assertEqual(shlex.split(report["best"]["settings"])[0], f"Zq7k19x4={odd}")
        self.assertFalse((self.folder / "hacked").exists())
        self.execute("sh", "-c", report["baseline"]["command"])
        self.assertEqual((self.folder / "words").read_text(), "swordfish\n--api-key\n731\n")

        for secret in (b"swordfish", b"hunter2", b"hacked", b"Zq7k19x4", b"8642"):
            self.assertNotIn(secret, (self.folder / "p.ifp").read_bytes())
        saved = self.saved()
        kept = "REDACTED-1=REDACTED-3 pin=REDACTED-2 switch=--no-mmap"
        self.assertEqual(saved["best"]["settings"], kept)
        self.assertIn("second value of its list", saved["best"]["change"])
        names = [row["name"] for row in saved["candidates"]]
        self.assertEqual(len(set(names)), len(names))

    def test_values_that_get_no_trial_are_named(self):
        lists = ("--vary", "a=0.1,0.11,0.12,0.13,0.14", "--vary", "b=0,1")
        report, _ = self.tune(*lists, "--budget", 0.5, "--", "sleep", "{a}", "{b}", status=None)
        self.assertEqual(report["candidates"][-1]["state"], "untried")
        self.assertIn("b=1", report["candidates"][-1]["name"])
        self.assertIn("got no trial in the time", " ".join(report["notices"]))


if __name__ == "__main__":
    main()
