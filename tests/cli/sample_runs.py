"""A quick run of every command, for the tests that walk them all."""

import contextlib
import json
import re

import mock_server
from harness import BUILD, TINY, Case
from test_coll_check import log

SAVED = "--no-html --profile out.ifp"
RUNS = {
    "run": f"run -m {TINY} -t 1 -p a -n 4 --ignore-eos --ids {SAVED}",
    "bench": f"bench -m {TINY} -t 1 -p 4 -n 2 -r 1 {SAVED}",
    "batched-bench": f"batched-bench -m {TINY} -t 1 -npp 4 -ntg 2 -npl 1 {SAVED}",
    "perplexity": f"perplexity -m {TINY} -t 1 -f text -c 16 --chunks 1 {SAVED}",
    "record": f"record {SAVED} -- true",
    "serve-bench": f"serve-bench --base-url MOCK --num-prompts 2 --output-len 2 {SAVED}",
    "top": f"top {SAVED} -- true",
    "report": "report saved.ifp",
    "compare": "compare saved.ifp saved.ifp",
    "scale": f"scale -t 1,2 -r 1 {SAVED} -- true",
    "machine": "machine --no-measure",
    "tune": f"tune --budget 0.3 --only baseline-again {SAVED} -- true",
    "coll run": f"coll run all_reduce -b 8 -e 8 -n 1 {SAVED}",
    "coll import": f"coll import a.log {SAVED}",
    "coll check": "coll check a.log --expect 1G=1",
    "coll install": "coll install stack.json --dry-run",
    "tokenize": f"tokenize -m {TINY} -p a",
    "model pull": "model pull",  # its downloads are tested against a mock, in tests/core/model
    "model convert": f"model convert {TINY} -o out.gguf",
    "model synth": "model synth tiny -o out.gguf",
    "model info": f"model info {TINY} --tensors",
}
HAS_MPI = (BUILD / "inferprof-coll").exists()


class Walk(Case):
    def commands(self):
        """As the program lists them, so that a new one cannot be missed."""
        overview = self.inferprof("--help").stdout
        return re.findall(r"^  (\S+(?: \S+)?)  +[A-Z]", overview, re.MULTILINE)

    def words(self, line):
        if "MOCK" in line:
            running = contextlib.ExitStack()
            self.addCleanup(running.close)
            line = line.replace("MOCK", running.enter_context(mock_server.serve()).url)
        return line.split()

    def sample(self, line, **options):
        """Runs a line that should succeed. On a busy machine no trial of a tuning may fit."""
        if not line.startswith("tune"):
            return self.inferprof(*self.words(line), **options)
        return self.inferprof(
            *line.split(), under=("sh", "-c", '"$@" || [ $? = 1 ]', "-"), **options
        )

    def prepare_inputs(self):
        component = {"name": "x", "repository": "repo", "build": "true", "expect": "made"}
        config = {"directory": "stack", "components": [component]}
        (self.folder / "stack.json").write_text(json.dumps(config))
        (self.folder / "a.log").write_text(log())
        (self.folder / "text").write_text("a short line of words\n" * 20)
        self.inferprof(*RUNS["run"].split(), "--profile", "saved.ifp")
        self.environment.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self")  # for a quick start
