#!/usr/bin/env python3
"""Compares perplexity with llama-perplexity's on the same GGUF files."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def perplexity(command: list[str]) -> float:
    for _ in range(3):  # on a busy machine, llama.cpp can exit before its last log lines are out
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if found := re.search(r"Final estimate: PPL = ([\d.]+)", done.stdout + done.stderr):
            return float(found[1])
    sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a llama-perplexity program, with any options")
    parser.add_argument("text")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--chunks", default="8")
    parser.add_argument("--threads", default="2")
    arguments = parser.parse_args()

    print("| model | inferprof | llama.cpp | difference |\n| --- | --- | --- | --- |")
    for model in arguments.models:
        common = ["-m", model, "-f", arguments.text, "-c", "512", "--chunks", arguments.chunks]
        common += ["-t", arguments.threads]
        with tempfile.TemporaryDirectory() as folder:
            profile = ["--no-html", "--profile", f"{folder}/p.ifp"]
            ours = perplexity([arguments.inferprof, "perplexity", *common, *profile])
        theirs = perplexity([*shlex.split(arguments.peer), *common])
        print(f"| {Path(model).stem} | {ours} | {theirs} | {ours / theirs - 1:+.2%} |", flush=True)


if __name__ == "__main__":
    main()
