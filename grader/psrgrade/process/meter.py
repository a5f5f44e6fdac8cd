"""A measure of what a student's code uses, which the machine's load does not change."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

TICK_SECONDS = 0.1
_TICKS_BETWEEN_SEARCHES = 5


class Meter:
    """The use of a process and its descendants.

    `seconds` adds their processor time to the time for which they slept while a reply was due.
    Time spent waiting for a busy processor or disk is not in it.
    """

    def __init__(self, root: psutil.Process) -> None:
        self.processes = [root]
        self._ticks = 0
        self._computing = 0.0
        self._sleeping = 0.0

    @property
    def seconds(self) -> float:
        return self._computing + self._sleeping

    def tick(self, reply_due: bool) -> None:
        """Take a sample. Call it every `TICK_SECONDS`."""
        self._ticks += 1
        before, total = self._computing, 0.0
        # Finding the descendants means reading every process on the machine.
        if self._ticks % _TICKS_BETWEEN_SEARCHES == 0:
            self.search()
        for process in self.processes:
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        self._computing = max(before, total)
        if reply_due and self._computing - before < TICK_SECONDS / 2 and self._asleep():
            self.search()
            self._sleeping += TICK_SECONDS * self._asleep()

    def search(self) -> None:
        with suppress(psutil.Error):
            self.processes = [self.processes[0], *self.processes[0].children(recursive=True)]

    def exceeds(self, megabytes: float) -> bool:
        """Whether the processes hold more memory than this."""
        resident = shared_once = 0
        for process in self.processes:
            with suppress(psutil.Error):
                resident += process.memory_info().rss
        if resident <= megabytes * 1e6:
            return False
        # Forked processes share pages. The measure that knows it is slow, and only on Linux.
        for process in self.processes:
            with suppress(psutil.Error):
                try:
                    shared_once += process.memory_full_info().pss
                except (psutil.AccessDenied, AttributeError):
                    shared_once += process.memory_info().rss
        return shared_once > megabytes * 1e6

    def _asleep(self) -> bool:
        if sys.platform != "linux":
            return True  # nothing tells a waiting thread from a sleeping one
        for process in self.processes:
            with suppress(OSError, IndexError):
                for thread in Path(f"/proc/{process.pid}/task").iterdir():
                    if (thread / "stat").read_bytes().rpartition(b")")[2].split()[0] in b"RD":
                        return False
        return True
