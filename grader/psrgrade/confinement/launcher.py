"""What both levels of confinement share."""

import os
import site
import sys
from collections.abc import Sequence
from pathlib import Path

from psrgrade.confinement import kernel
from psrgrade.confinement.control_groups import ControlGroups
from psrgrade.errors import GraderError, Status
from psrgrade.process.launch import FEW_THREADS, Enclosure, Forker


class Confined(Forker):
    """While `trusted` is set, what a process compiles is kept in `cache` for the later ones."""

    def __init__(self, wrapper: Sequence[str], cache: str, home: str = kernel.HOME) -> None:
        self._environment = {
            **FEW_THREADS,
            **{k: v for k, v in os.environ.items() if k in ("PYTHONPATH", "LD_LIBRARY_PATH")},
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONUSERBASE": site.getuserbase(),
            "HOME": kernel.HOME,
            "USER": "student",
            "LANG": "C.UTF-8",
            "TMPDIR": "/tmp",
            "PIP_NO_INDEX": "1",  # so that `%pip install` does not wait for the network
            "MALLOC_ARENA_MAX": "2",  # each arena reserves address space, which is capped
            "IPYTHONDIR": f"{cache}/ipython",
            "MPLCONFIGDIR": f"{cache}/matplotlib",
            "NUMBA_CACHE_DIR": f"{cache}/numba",
        }
        self.groups = ControlGroups()
        super().__init__(wrapper, {**self._environment, "HOME": home})

    def _enclose(self, pid: int, megabytes: float) -> Enclosure:
        return self.groups.enclose(pid, megabytes)

    def _failure(self, cause: str) -> GraderError:
        return unavailable(self._last_error() or cause or "the sandbox has ended")

    def close(self) -> None:
        super().close()
        self.groups.close()


def unavailable(cause: str) -> GraderError:
    return GraderError(
        f"Students' code cannot be confined here: {cause.rstrip('.')}.\n"
        "Confinement needs Linux, and either bubblewrap (`sudo apt install bubblewrap`) with "
        "permission to make user namespaces, or root, as in a container. The instructor's guide "
        "has a container for macOS and Windows. To run the submissions with all your own rights "
        "instead, add --unconfined.",
        Status.NO_CONFINEMENT,
    )
