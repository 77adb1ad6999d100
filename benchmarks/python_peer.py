#!/usr/bin/env python3
"""Times llama-cpp-python through its Python API, with llama-bench's options and its table.

Run it with a Python that has that package. It is a peer for peers.py, and never warms up.
"""

import argparse
import importlib
import random
import time
from typing import Any

BATCH_TOKENS = 512


def tokens_per_s(model: Any, passes: list[int], options: argparse.Namespace) -> float:
    """`passes` has the number of tokens in each call."""
    seconds = 0.0
    for _ in range(options.repetitions):
        model.reset()
        if options.depth:
            model.eval(random.choices(range(model.n_vocab()), k=options.depth))
        calls = [random.choices(range(model.n_vocab()), k=count) for count in passes]
        start = time.perf_counter()
        for tokens in calls:
            model.eval(tokens)
        seconds += time.perf_counter() - start
    return float(options.repetitions * sum(passes) / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", dest="model", required=True)
    parser.add_argument("-t", dest="threads", type=int, required=True)
    parser.add_argument("-p", dest="prompts", default="512", help="lengths, between commas")
    parser.add_argument("-n", dest="generated", type=int, default=128)
    parser.add_argument("-d", dest="depth", type=int, default=0)
    parser.add_argument("-r", dest="repetitions", type=int, default=1)
    parser.add_argument("-fa", dest="flash_attention", type=int, choices=(0, 1), default=1)
    parser.add_argument("--no-warmup", action="store_true", help="changes nothing")
    options = parser.parse_args()
    prompts = [int(length) for length in options.prompts.split(",")]
    model = importlib.import_module("llama_cpp").Llama(
        options.model,
        n_ctx=max(BATCH_TOKENS, options.depth + max(*prompts, options.generated)),
        n_batch=BATCH_TOKENS,
        n_ubatch=BATCH_TOKENS,
        n_threads=options.threads,
        n_threads_batch=options.threads,
        flash_attn=bool(options.flash_attention),
        verbose=False,
    )
    tests = [(f"pp{length}", [length]) for length in prompts]
    tests.append((f"tg{options.generated}", [1] * options.generated))
    print("| test | t/s |\n| --- | --- |")
    for name, passes in tests:
        if sum(passes) > 0:
            print(f"| {name} | {tokens_per_s(model, passes, options):.2f} |")


if __name__ == "__main__":
    main()
