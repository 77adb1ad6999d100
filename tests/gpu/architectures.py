"""architectures.py MODULE SM...: fails unless the module holds machine code for each, as sm_80."""

import re
import struct
import sys
from pathlib import Path

FATBIN_HEADER = struct.pack("<IHH", 0xBA55ED50, 1, 16)  # its magic, version and length
MACHINE_CODE = 2


def architectures(module):
    for fatbin in re.finditer(re.escape(FATBIN_HEADER), module):
        at = fatbin.start() + 16
        end = at + struct.unpack_from("<Q", module, fatbin.end())[0]
        while at < end <= len(module):
            kind, header_bytes, code_bytes, number = struct.unpack_from("<H2xIQ12xI", module, at)
            if kind == MACHINE_CODE:
                yield f"sm_{number}"
            at += max(1, header_bytes + code_bytes)


if __name__ == "__main__":
    found = sorted(architectures(Path(sys.argv[1]).read_bytes()))
    print(f"{sys.argv[1]} has code for: {' '.join(found)}")
    if missing := set(sys.argv[2:]) - set(found):
        sys.exit(f"but none for: {' '.join(sorted(missing))}")
