#!/usr/bin/env python3
"""Runs the tests of this folder in an emulated machine of 2 sockets, 2 NUMA nodes and SMT.

It first builds that machine from Debian's packages, once. $INFERPROF_BUILD names the build to test.
"""

import argparse
import shutil
import signal
import sys
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
import image  # noqa: E402
import machine  # noqa: E402

SKIPPED = 77


def why_not():
    if machine.harness.SANITIZED:
        return "sanitizers are too slow under emulation"
    if not shutil.which(machine.QEMU):
        return f"there is no {machine.QEMU} (Debian's qemu-system-x86)"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", help="such as test_slurm; the default is all")
    parser.add_argument("--no-build", action="store_true", help="skip if the guest is not built")
    parser.add_argument("-c", metavar="SCRIPT", help="run a shell script instead of the tests")
    parser.add_argument("--root", action="store_true", help="run that script as root")
    options = parser.parse_args()

    reason = why_not()
    if not reason and options.no_build and not image.FOLDER.exists():
        reason = f"the guest is not built; {Path(__file__).resolve()} builds it"
    if reason:
        print(f"skipped: {reason}", file=sys.stderr)
        return SKIPPED
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))  # so as to clean up
    image.build()

    if options.c:
        done = machine.guest().run(options.c, root=options.root)
        print(done.stdout, end="")
        print(done.stderr, end="", file=sys.stderr)
        return done.returncode
    names = options.tests or sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    suite = unittest.defaultTestLoader.loadTestsFromNames(names)
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    return 1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0


if __name__ == "__main__":
    sys.exit(main())
