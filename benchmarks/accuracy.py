#!/usr/bin/env python3
"""Compares perplexity with llama-perplexity's on the same GGUF files.

accuracy.py llama-perplexity wiki.test.raw model.gguf
accuracy.py llama-perplexity wiki.test.raw synth:small-gpt-oss --types MXFP4_MOE,Q3_K_M
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


def run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return done.stdout + done.stderr


def perplexity(command: list[str], chunks: int) -> float:
    """The running estimate after so many chunks."""
    for _ in range(3):
        if found := re.search(rf"\[{chunks}\]([\d.]+),", run(command)):
            return float(found[1])
    sys.exit(
        f"{shlex.join(command)} printed no estimate for chunk {chunks}; is the text too short?"
    )


def files(model: str, arguments: argparse.Namespace, folder: str) -> Iterator[tuple[str, str]]:
    """The name of each type and a GGUF file of it, which the next one replaces."""
    source, quantized = f"{folder}/source.gguf", f"{folder}/quantized.gguf"
    if model.startswith("synth:"):
        run([arguments.inferprof, "model", "synth", f"{model[6:]}:f16", "-o", source])
    elif Path(model).is_dir():
        run([arguments.inferprof, "model", "convert", model, "--type", "f16", "-o", source])
    else:
        source = model
    if not arguments.types:
        yield "as it is", source
        return
    for name in arguments.types.split(","):
        run([*shlex.split(arguments.quantize), source, quantized, name, arguments.threads])
        yield name, quantized


def compare(path: str, arguments: argparse.Namespace, folder: str) -> tuple[float, float]:
    chunks = arguments.chunks
    common = ["-m", path, "-f", arguments.text, "-c", "512", "-t", arguments.threads]
    ours = [arguments.inferprof, "perplexity", *common, "--chunks", str(chunks)]
    ours += ["--no-html", "--profile", f"{folder}/p.ifp"]
    # On a busy machine llama.cpp can exit before its last lines are out, so it gets a chunk more.
    theirs = [*shlex.split(arguments.peer), *common, "-b", "512", "--chunks", str(chunks + 1)]
    return perplexity(ours, chunks), perplexity(theirs, chunks)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", help="a llama-perplexity program, with any options")
    parser.add_argument("text")
    parser.add_argument("models", nargs="+", help="GGUF files, Hugging Face folders or synth:SHAPE")
    parser.add_argument("--types", help="quantize each model to these, separated by commas")
    parser.add_argument("--quantize", default="llama-quantize", help="with any options")
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--chunks", type=int, default=8)
    parser.add_argument("--threads", default="2")
    arguments = parser.parse_args()

    print("| model | type | inferprof | llama.cpp | difference |\n| --- | --- | --- | --- | --- |")
    for model in arguments.models:
        name = Path(model).name.removesuffix(".gguf")
        with tempfile.TemporaryDirectory() as folder:
            for kind, path in files(model, arguments, folder):
                ours, theirs = compare(path, arguments, folder)
                difference = f"{ours / theirs - 1:+.2%}"
                print(f"| {name} | {kind} | {ours} | {theirs} | {difference} |", flush=True)


if __name__ == "__main__":
    main()
