"""The two calls of inferprof/region.h."""

from __future__ import annotations

import ctypes
import struct

PHASE, KERNEL, NO_LAYER = 0, 1, -1
LARGEST_INT = 2**31 - 1
LARGEST_COUNT = 2**63 - 1
WORK = struct.Struct("=3Q")  # ifp_region_work


def count(number: int) -> int:
    """What is no count, such as a negative number, is unknown to the report, as 0 is."""
    return int(number) if 0 < number <= LARGEST_COUNT else 0


class Library:
    def __init__(self, path: str) -> None:
        # PyDLL keeps the interpreter's lock. Waiting to get it back would count as the mark's time.
        library = ctypes.PyDLL(path)
        self._begin, self._end = library.ifp_region_begin, library.ifp_region_end
        self._begin.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_int)
        self._end.argtypes = (ctypes.c_char_p, ctypes.c_char_p)
        self._begin.restype = self._end.restype = None

    def begin_phase(self, name: str) -> None:
        self._begin(PHASE, name.encode(errors="replace"), NO_LAYER)

    def begin_kernel(self, name: str, layer: int | None) -> None:
        number = NO_LAYER if layer is None or layer < 0 else int(min(layer, LARGEST_INT))
        self._begin(KERNEL, name.encode(errors="replace"), number)

    def end(self, name: str, tokens: int, bytes: int, ops: int) -> None:
        work = WORK.pack(count(tokens), count(bytes), count(ops))
        self._end(name.encode(errors="replace"), work)
