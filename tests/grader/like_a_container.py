"""Run a command as root with a container's default capabilities, and with no new namespaces.

Usage, as root: python like_a_container.py COMMAND...
"""

import ctypes
import errno
import os
import platform
import struct
import sys

# Docker's default set, by the numbers in capability.h. SYS_ADMIN and SYS_PTRACE are not in it.
KEPT = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}
UNSHARE, CLONE = {"x86_64": (272, 56), "aarch64": (97, 220)}[platform.machine()]
CLONE3, NEW_USERS = 435, 0x10000000
REFUSE, ABSENT, ALLOW = 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS, 0x7FFF0000
FILTER = [
    (0x20, 0, 0, 0),
    (0x15, 0, 1, CLONE3),
    (0x06, 0, 0, ABSENT),
    (0x15, 3, 0, UNSHARE),
    (0x15, 0, 3, CLONE),
    (0x20, 0, 0, 16),
    (0x45, 0, 1, NEW_USERS),
    (0x06, 0, 0, REFUSE),
    (0x06, 0, 0, ALLOW),
]

if __name__ == "__main__":
    libc, word = ctypes.CDLL(None), ctypes.c_ulong
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in FILTER))
    header = struct.pack("HP", len(FILTER), ctypes.addressof(code))
    assert libc.prctl(22, word(2), header, word(0), word(0)) == 0
    for capability in set(range(41)) - KEPT:
        libc.prctl(24, word(capability), word(0), word(0), word(0))
    os.execvp(sys.argv[1], sys.argv[1:])
