"""What scripts rely on: JSON keys and exit statuses. The flags are in test_tables.c.

Keys and statuses may be added. None that a release had may go.
"""

import collections
import json
import os
import signal
import subprocess

from harness import PROGRAM, SOURCE, TINY, main
from sample_runs import HAS_MPI, RUNS, Walk
from test_coll_check import log, scaled

WITHOUT_JSON = ("tokenize", "model pull", "model convert", "model synth")
OUTPUTS = {
    name: line.replace(name, name + " --json", 1)
    for name, line in RUNS.items()
    if name not in WITHOUT_JSON
}
OUTPUTS.update(
    {
        "bench -o json": RUNS["bench"] + " -o json",
        "batched-bench jsonl": RUNS["batched-bench"] + " --output-format jsonl",
        "tune --plan": "tune --plan --json --topology pu:2",
        "compare logs": "compare a.log slow.log --json",
    }
)
# Other tables may have no rows on some machine, and then their keys cannot be seen.
NEVER_EMPTY = {
    "run": ".run .threads .phases .kernels",
    "tune --plan": ".candidates",
    "coll import": ".runs .runs.rows .runs.rows.in_place",
    "compare logs": ".regressions",
    "coll install": ".components",
    "model info": ".tensors",
}


def collect_keys(value, path, keys):
    """keys[".a.b"] gets those of the objects at a.b, through any lists."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            keys[path or "."].update(item)
            for key, inner in item.items():
                collect_keys(inner, f"{path}.{key}", keys)
    return keys


def released_keys():
    pinned = collections.defaultdict(lambda: collections.defaultdict(set))
    for line in (SOURCE / "tests/cli/contract/json_keys.txt").read_text().splitlines():
        if line.startswith("["):
            output = pinned[line[1:-1]]
        elif line.startswith("."):
            path, *keys = line.split()
            output[path].update(keys)
    return pinned


class Keys(Walk):
    def printed_keys(self):
        self.prepare_inputs()
        (self.folder / "slow.log").write_text(log(scaled(0.5)))
        for name, line in OUTPUTS.items():
            if name == "coll run" and not HAS_MPI:
                continue
            document = self.sample(line).stdout
            yield name, collect_keys(json.loads(document), "", collections.defaultdict(set))

    def test_released_keys_remain(self):
        pinned = released_keys()
        self.assertLessEqual(set(pinned), set(OUTPUTS))
        for name, printed in self.printed_keys():
            for path in [".", *NEVER_EMPTY.get(name, "").split()]:
                self.assertIn(path, printed, name)
            for path in pinned[name].keys() & printed.keys():
                self.assertEqual(pinned[name][path] - printed[path], set(), f"{name}: {path}")


class Statuses(Walk):
    def test_released_statuses_remain(self):
        self.prepare_inputs()
        (self.folder / "slow.log").write_text(log(scaled(0.5)))
        for line, status in {
            "--version": 0,
            "": 2,
            "report missing.ifp": 2,
            "report text": 2,
            "report saved.ifp --json --format csv": 2,
            "run -m missing.gguf -p a": 2,
            "scale -m missing.gguf": 2,
            f"bench -m {TINY},missing.gguf": 2,
            f"model convert {TINY} a.gguf -o b.gguf": 2,
            "model synth -o a.gguf": 2,
            "coll check a.log --expect 1G=999": 1,
            "compare a.log slow.log --fail-if-slower 5": 1,
            "record --no-html -- ls missing": 2,
            "record --no-html -- false": 1,
            **{f"{name} -- ./missing": 127 for name in ("record", "tune", "scale")},
            **{f"{name} -- ./text": 126 for name in ("record", "tune", "scale")},
        }.items():
            with self.subTest(line):
                done = self.inferprof(*line.split(), status=status)
                if status > 1:
                    self.assertEqual(done.stdout, "")
        self.assert_refused([*RUNS["run"].split(), "--profile", ""], "--profile needs a file")

    def test_a_full_disk_is_a_failure(self):
        self.prepare_inputs()
        for name in ("run", "bench", "report", "coll check", "coll install", "model info"):
            with self.subTest(name), open("/dev/full", "w") as full:
                done = self.inferprof(*RUNS[name].split(), stdout=full, status=1)
                self.assertIn("cannot write", done.stderr)

    def test_a_closed_pipe_leaves_no_partial_file(self):
        reader, writer = os.pipe()
        os.close(reader)
        words = [PROGRAM, *RUNS["model synth"].split()]
        done = subprocess.run(words, cwd=self.folder, env=self.environment, stderr=writer)
        os.close(writer)
        self.assertEqual(done.returncode, -signal.SIGPIPE)
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    main()
