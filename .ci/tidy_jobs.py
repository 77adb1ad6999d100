#!/usr/bin/env python3
"""Prints clang-tidy's arguments for each way in which the files are compiled, three to a job.

tidy_jobs.py build core/base/status.c | xargs -0 -n 3 clang-tidy

Each job needs a process of its own. clang-tidy 14 remembers where the name va_start lay in its
first translation unit, and in later ones takes whatever lies there for it. It runs all of a file's
commands together, so each command gets a compilation database to itself.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

DATABASE = "compile_commands.json"


def main() -> None:
    build = Path(sys.argv[1])
    databases: defaultdict[Path, list[Path]] = defaultdict(list)
    for number, command in enumerate(json.loads((build / DATABASE).read_bytes())):
        folder = build / "tidy" / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DATABASE).write_text(json.dumps([command]))
        databases[Path(command["file"]).resolve()].append(folder)
    for file in sys.argv[2:]:
        # For a file that was not built, clang-tidy borrows a neighbour's command.
        for folder in databases.get(Path(file).resolve(), [build]):
            print("-p", folder, file, sep="\0", end="\0")


if __name__ == "__main__":
    main()
