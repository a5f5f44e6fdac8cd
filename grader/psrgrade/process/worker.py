"""Talk to one process, and end it if it passes its limits."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from psrgrade.errors import GraderError, Status
from psrgrade.process import plain
from psrgrade.process.launch import Launcher
from psrgrade.process.meter import TICK_SECONDS, Meter
from psrgrade.process.protocol import Message, Start
from psrgrade.process.shortage import Shortage
from psrgrade.settings import DISK_MEGABYTES, MAX_PROCESSES, Limits

# A reply that takes this many limits by the wall clock, without using up one, ends the run.
_PATIENCE = 50
_LEAST_PATIENCE_SECONDS = 300


class StoppedError(Exception):
    """The process has ended. The message completes the sentence "The code ..."."""


class TooSlowError(StoppedError):
    """The process used up its time."""


class CrashError(StoppedError):
    """The process ended within its limits, so the cause may lie outside it."""


class Worker:
    """A process that runs `module.serve` in `folder`, with no input or output."""

    def __init__(
        self,
        launcher: Launcher,
        module: str,
        folder: Path,
        limits: Limits,
        environment: dict[str, str],
    ) -> None:
        orders = Start(module, str(folder), environment, float(limits.megabytes))
        self._channel, self._process, self._enclosure = launcher.start(orders)
        self._meter = Meter(self._process)
        self._limits = limits
        self._due: tuple[float, float] | None = None  # the deadline, and when we began to wait
        self._cause: Exception | None = None
        self._closed = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    @property
    def clock(self) -> float:
        """The seconds that the process has used."""
        return self._meter.seconds

    def exchange(self, message: Message, deadline: float) -> Message:
        """Send a message and wait for the next, until `clock` passes `deadline`."""
        self._due = deadline, time.monotonic()
        try:
            if self.clock <= deadline:
                return self._channel.exchange(message)
            self._cause = self._too_slow()
        except (EOFError, OSError, plain.NotPlainError):
            pass
        finally:
            self._due = None
        if not self._cause and (shortage := self._enclosure.shortage()):
            self._cause = self.out_of(shortage)
        self.close()
        raise self._cause or CrashError("crashed or ended the Python process")

    def close(self) -> None:
        """End the process and everything that it started."""
        self._closed.set()
        self._watchdog.join()
        self._channel.connection.close()
        self._enclosure.close()

    def out_of(self, shortage: Shortage) -> StoppedError:
        deed = {
            Shortage.MEMORY: f"using over {self._limits.megabytes:g} MB of memory",
            Shortage.PROCESSES: f"starting over {MAX_PROCESSES} processes and threads",
            Shortage.DISK: f"writing over {DISK_MEGABYTES} MB",
        }
        return StoppedError(f"was stopped for {deed[shortage]}")

    def _too_slow(self) -> StoppedError:
        seconds = self._limits.seconds
        return TooSlowError(f"was stopped after {seconds:g} seconds. Is there an endless loop?")

    def _watch(self) -> None:
        # Killing the process is what wakes a reader, even one in the middle of a message.
        try:
            earlier = None
            while not self._closed.wait(TICK_SECONDS) and self._alive():
                due = self._due
                # Between quick messages, the process sleeps because it is waiting for us.
                self._meter.tick(reply_due=due is not None and due is earlier)
                earlier = due
                if cause := self._excess(due):
                    self._cause = cause
                    break
        finally:
            self._kill()

    def _excess(self, due: tuple[float, float] | None) -> Exception | None:
        patience = max(_PATIENCE * self._limits.seconds, _LEAST_PATIENCE_SECONDS)
        if due and self.clock > due[0]:
            return self._too_slow()
        if due and time.monotonic() - due[1] > patience:
            return GraderError(
                "The code got almost no time to run. Try again.", Status.MACHINE_BUSY
            )
        if len(self._meter.processes) > MAX_PROCESSES:
            return self.out_of(Shortage.PROCESSES)
        if self._meter.exceeds(self._limits.megabytes):
            return self.out_of(Shortage.MEMORY)
        return self.out_of(shortage) if (shortage := self._enclosure.shortage()) else None

    def _alive(self) -> bool:
        with suppress(psutil.Error):
            return self._process.status() != psutil.STATUS_ZOMBIE
        return False

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._meter.search()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in self._meter.processes:
            with suppress(psutil.Error):
                process.kill()
