"""Cap the memory and tasks of a worker's processes together, where a control group can be made.

That is so for root on a host, and for a user in a terminal of a systemd desktop. Elsewhere each
process still has hard limits of its own, and their total is sampled.
"""

import itertools
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from psrgrade.process.launch import Enclosure
from psrgrade.process.shortage import Shortage
from psrgrade.settings import MAX_PROCESSES

_MOUNTED, _OWN = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_NUMBERS = itertools.count()


class _Group(Enclosure):
    def __init__(self, folders: set[Path]) -> None:
        super().__init__()
        self.folders = folders

    def shortage(self) -> Shortage | None:
        for folder, name in itertools.product(
            self.folders, ("memory.events", "memory.oom_control")
        ):
            with suppress(OSError):
                if re.search(r"(?m)^oom_kill [1-9]", (folder / name).read_text()):
                    return Shortage.MEMORY
        return None


class ControlGroups:
    """`available` says whether the last worker got a group."""

    def __init__(self) -> None:
        self.available = False
        self._parents = _parents()
        self._ended: set[Path] = set()
        for parent in self._parents:  # those of a run that was killed
            for folder in parent.glob("psrgrade-*-*"):
                if not Path("/proc", folder.name.split("-")[1]).exists():
                    self._ended.add(folder)

    def enclose(self, pid: int, megabytes: float) -> Enclosure:
        self._sweep()
        name = f"psrgrade-{os.getpid()}-{next(_NUMBERS)}"
        size = int(megabytes * 1e6)
        caps = {"memory.max": size, "memory.swap.max": 0, "pids.max": MAX_PROCESSES}
        caps |= {"memory.limit_in_bytes": size, "memory.memsw.limit_in_bytes": size}  # version 1
        folders = {parent / name for parent in self._parents}
        try:
            for folder in folders:
                folder.mkdir()
                for file, cap in caps.items():
                    if (folder / file).exists():
                        (folder / file).write_text(str(cap))
                (folder / "cgroup.procs").write_text(str(pid))
            self.available = bool(folders)
        except OSError:
            self._parents, self.available = set(), False
        group = _Group(folders)
        group.callback(self._ended.update, folders)
        return group

    def _sweep(self) -> None:
        """A group can be removed only once its processes have gone, which takes a moment."""
        for folder in self._ended.copy():
            with suppress(OSError):
                if folder.exists():
                    folder.rmdir()
                self._ended.discard(folder)

    def close(self) -> None:
        for _ in range(200):
            self._sweep()
            if not self._ended:
                return
            time.sleep(0.005)


def _parents() -> set[Path]:
    """Where our groups go."""
    with suppress(OSError, KeyError):
        own = {
            controller: path.lstrip("/")
            for _, controllers, path in (x.split(":", 2) for x in _OWN.read_text().splitlines())
            for controller in controllers.split(",")
        }
        if "memory" in own:
            return {_MOUNTED / controller / own[controller] for controller in ("memory", "pids")}
        # In version 2, a group that holds processes can have no children: ours go beside it.
        parent = _MOUNTED / Path(own[""]).parent
        if {"memory", "pids"} <= set((parent / "cgroup.subtree_control").read_text().split()):
            return {parent}
    return set()
