"""Tell when an error means that the code ran out of something, and not that it is wrong."""

import errno
from enum import StrEnum


class Shortage(StrEnum):
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    PACKAGE = "package"


def lacked(error: BaseException) -> str:
    """The `Shortage` that `error` shows, or "" if it shows none."""
    match error:
        case MemoryError() | OSError(errno=errno.ENOMEM):
            return Shortage.MEMORY
        case RuntimeError() if "RESOURCE_EXHAUSTED" in str(error):  # JAX has no class for it
            return Shortage.MEMORY
        case OSError(errno=errno.EAGAIN) | RuntimeError(args=("can't start new thread",)):
            return Shortage.PROCESSES
        case OSError(errno=errno.ENOSPC | errno.EFBIG):
            return Shortage.DISK
        case ModuleNotFoundError():
            return Shortage.PACKAGE
    return ""
