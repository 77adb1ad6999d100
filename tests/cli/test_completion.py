"""The completion, in an interactive bash."""

import os
import shutil
import unittest

from harness import BUILD, Case, main

SCRIPT = BUILD / "inferprof.bash"

# What is typed after "inferprof ", with its tabs, and the line that it leaves.
LINES = {
    "perp\t": "perplexity ",
    "mod\tcon\t": "model convert ",
    "coll i\tm\t": "coll import ",
    "help batch\t": "help batched-bench ",
    "run --no-pr\t": "run --no-probes ",
    "model info --te\t": "model info --tensors ",
    "model info --no-pr\t": "model info --no-pr",
    "report --format pe\t": "report --format perfetto ",
    "report --format=pe\t": "report --format=perfetto ",
    "bench -o c\t": "bench -o csv ",
    "coll run all_g\t-d bf\t": "coll run all_gather -d bfloat16 ",
    "model synth tinyl\t": "model synth tinyllama-1.1b ",
    "run -m synth:tinyl\tq8\t": "run -m synth:tinyllama-1.1b:q8_0 ",
    "run -m my\t": "run -m my\\ model.gguf ",
    "run --model=my\t": "run --model=my\\ model.gguf ",
    "run -m my\\ m\t--isa r\t": "run -m my\\ model.gguf --isa ref ",
    'report "my m\t': 'report "my model.gguf" ',
    "report caf\t\t": "report café\\ x/a.ifp ",
    "run -p 'a b' -t my\t": "run -p 'a b' -t my",
    "record --rate 9 -- shopt\t": "record --rate 9 -- shopt ",
    "record cat my\t": "record cat my\\ model.gguf ",
    "record cat --no-h\t": "record cat --no-h",
    "nonsense x -\t": "nonsense x -",
}


@unittest.skipUnless(SCRIPT.exists() and shutil.which("bash"), "needs bash and a native build")
class Completion(Case):
    def test_lines(self):
        (self.folder / "my model.gguf").touch()
        (self.folder / "café x").mkdir()
        (self.folder / "café x/a.ifp").touch()
        keys = 'set -u; . "$SCRIPT"\n'
        keys += """keep() { printf '%s\\n' "$READLINE_LINE" >>.lines; READLINE_LINE=; }\n"""
        keys += """bind -x '"\\C-t": keep'\n"""
        keys += "".join(f"inferprof {typed}\x14" for typed in LINES) + "exit 0\n"
        env = {"SCRIPT": str(SCRIPT), "INPUTRC": os.devnull, "HISTFILE": os.devnull}
        env.update(TERM="xterm", LC_ALL="C.UTF-8")
        done = self.execute("bash", "--norc", "-i", input=keys, env=env, start_new_session=True)
        lines = (self.folder / ".lines").read_text(encoding="utf-8").splitlines()
        self.assertEqual(lines, [f"inferprof {line}" for line in LINES.values()], done.stderr)
        self.assertNotRegex(done.stderr, "unbound|syntax|subscript")


if __name__ == "__main__":
    main()
