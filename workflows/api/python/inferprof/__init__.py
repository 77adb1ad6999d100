"""Marks a program's phases, tokens and kernels for `inferprof record` (docs/python.md).

    with inferprof.phase("decode", tokens=1):
        with inferprof.kernel("matmul", layer=0, bytes=weights.nbytes):
            ...

Without a recorder the marks do nothing, and no library is loaded.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._library import Library

__all__ = [
    "begin_kernel",
    "begin_phase",
    "end_kernel",
    "end_phase",
    "is_recorded",
    "kernel",
    "phase",
]


def _connect() -> Library | None:
    if "INFERPROF_PROBE_SOCKET" not in os.environ:
        return None
    try:
        from ._library import Library

        return Library(os.environ.get("INFERPROF_REGION_LIBRARY") or "libinferprof.so.0")
    except (ImportError, OSError, AttributeError) as error:
        print(
            f"inferprof: this program's marks are not recorded: {error}. "
            "Set INFERPROF_REGION_LIBRARY to the path of libinferprof.so.",
            file=sys.stderr,
        )
        return None


_library = _connect()


def is_recorded() -> bool:
    """Whether the program was started by a recorder, and its library is loaded."""
    return _library is not None


def begin_phase(name: str) -> None:
    """Begins a pass of a phase such as "load", "prefill" or "decode"."""
    if _library:
        _library.begin_phase(name)


def end_phase(name: str, tokens: int = 0) -> None:
    """Ends that pass, which read or generated `tokens`."""
    if _library:
        _library.end(name, tokens, 0, 0)


def begin_kernel(name: str, layer: int | None = None) -> None:
    """Begins a piece of this thread's work. Kernels nest."""
    if _library:
        _library.begin_kernel(name, layer)


def end_kernel(name: str, *, bytes: int = 0, ops: int = 0) -> None:
    """Ends it, with the bytes that it read and its operations, of which a multiply-add is two."""
    if _library:
        _library.end(name, 0, bytes, ops)


class phase:
    """One pass, for `with`. Set `tokens` inside it if the count is not known before.

    A pass that ends in an exception counts its time, but no tokens.
    """

    __slots__ = ("name", "tokens")

    def __init__(self, name: str, tokens: int = 0) -> None:
        self.name = name
        self.tokens = tokens

    def __enter__(self) -> phase:
        begin_phase(self.name)
        return self

    def __exit__(self, exception: type[BaseException] | None, *_: object) -> None:
        end_phase(self.name, 0 if exception else self.tokens)


class kernel:
    """One call of a kernel, for `with`. Likewise `bytes` and `ops` may be set inside it."""

    __slots__ = ("bytes", "layer", "name", "ops")

    def __init__(
        self, name: str, layer: int | None = None, *, bytes: int = 0, ops: int = 0
    ) -> None:
        self.name = name
        self.layer = layer
        self.bytes = bytes
        self.ops = ops

    def __enter__(self) -> kernel:
        begin_kernel(self.name, self.layer)
        return self

    def __exit__(self, exception: type[BaseException] | None, *_: object) -> None:
        if exception:
            end_kernel(self.name)
        else:
            end_kernel(self.name, bytes=self.bytes, ops=self.ops)
