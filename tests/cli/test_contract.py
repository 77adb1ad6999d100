"""What scripts rely on: JSON keys and exit statuses. The flags are in test_tables.c.

Keys and statuses may be added. None that a release had may go.
"""

import collections
import contextlib
import json
import os
import signal
import sqlite3
import subprocess

from harness import BUILD, HAS_CURL, PROGRAM, SOURCE, TINY, main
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
        "compare runs": "compare --json --no-html --profile out.ifp --run ./prints --run ./prints",
        "tune both": "tune --json --only baseline-again --no-html --profile out.ifp -- cat speeds",
        "report pairs": "report pairs.ifp --json",
        "report gpus": "report gpus.ifp --json",
        "machine gpus": "machine --no-measure --json",
        "replicas on a gpu": f"batched-bench --json -m {TINY} -npp 2 -ntg 1 -npl 2 -dp 2 -ngl 99 "
        "--no-html --profile out.ifp",
    }
)
STAND_INS = {
    "machine gpus": BUILD / "tests/probes/gpus/stand-in",
    "replicas on a gpu": os.environ.get("INFERPROF_TEST_CUDA"),
}
# The format's sample has every table, and is reported as the first kind of study that it holds.
STUDIES = ("choices", "trials", "candidates", "scale_parts", "scale_speeds", "scale_runs")
COLLECTIVES = ("coll_runs", "coll_rows", "coll_notes", "coll_ranks", "coll_pairs", "coll_models")
# Other tables may have no rows on some machine, and then their keys cannot be seen.
NEVER_EMPTY = {
    "run": ".run .threads .phases .kernels",
    "serve-bench": ".serving .requests .request_latency",
    "tune --plan": ".candidates",
    "coll import": ".runs .runs.rows .runs.rows.in_place",
    "compare logs": ".regressions",
    "compare runs": ".outcome .turns",
    "coll install": ".components",
    "model info": ".tensors",
    "report pairs": ".pairs .pair_members",
    "report gpus": ".gpus .gpu_affinity .gpu_nodes",
    "machine gpus": ".gpus",
    "replicas on a gpu": ".replicas .replica_phases",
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
    def save_sample(self, name, emptied):
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.executescript((SOURCE / "tests/probes/profile/version-1.sql").read_text())
            database.executescript("".join(f"DELETE FROM {table};" for table in emptied))
            database.executescript("INSERT INTO nodes (id, host) VALUES (1, 'node-b')")

    def print_output(self, name):
        if name not in STAND_INS:
            return self.sample(OUTPUTS[name]).stdout
        folders = (str(STAND_INS[name]), self.environment.get("LD_LIBRARY_PATH"))
        variables = {
            "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
            "CUDA_VISIBLE_DEVICES": "0",
        }
        return self.sample(OUTPUTS[name], env=variables).stdout

    def printed_keys(self):
        self.prepare_inputs()
        (self.folder / "slow.log").write_text(log(scaled(0.5)))
        (self.folder / "speeds").write_text("| test | t/s |\n| - | - |\n| pp8 | 5 |\n| tg4 | 1 |\n")
        (self.folder / "prints").write_text("cat speeds\n")
        (self.folder / "prints").chmod(0o755)
        self.save_sample("pairs.ifp", STUDIES)
        self.save_sample("gpus.ifp", STUDIES + COLLECTIVES)
        for name in OUTPUTS:
            if (name == "coll run" and not HAS_MPI) or not STAND_INS.get(name, True):
                continue
            if name == "serve-bench" and not HAS_CURL:
                continue
            document = self.print_output(name)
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
