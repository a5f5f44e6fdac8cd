"""Confinement by namespaces: bubblewrap hides the machine, and `isolation` parts the workers."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from psrgrade.confinement import isolation, kernel, view
from psrgrade.confinement.launcher import Confined
from psrgrade.notebook.assignment import Assignment
from psrgrade.process.launch import Enclosure
from psrgrade.process.protocol import Start

# The server's capabilities hold only inside the sandbox, and each worker drops them.
_OPTIONS = ["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
_SOFTWARE = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "pyvenv.cfg"]
_SLOW_TO_INDEX = Path("/usr/share/fonts")  # by matplotlib, which brings its own


class Sandbox(Confined):
    description = "confined in namespaces"

    def __init__(self, assignment: Assignment, private: Sequence[Path] = ()) -> None:
        command = [shutil.which("bwrap") or "bwrap", *_OPTIONS, "--die-with-parent"]
        super().__init__([*command, *_view(assignment, private), "--chdir", "/"], isolation.CACHE)
        self.preload(assignment.imports)

    def _orders(self, start: Start, enclosure: Enclosure) -> Start:
        steps = (isolation.__name__, self.trusted)
        return Start(start.module, kernel.FOLDER, self._environment, start.megabytes, steps)


def why_not_namespaces() -> str:
    """What stops a sandbox from being made here, or "" if nothing does."""
    if (program := shutil.which("bwrap")) is None:
        return "bubblewrap's `bwrap` was not found"
    whole_machine = ["--dev-bind", "/", "/"]
    # The outer one tries the server's namespaces, and the inner one a worker's inside them.
    outer = [program, *_OPTIONS, *whole_machine, "--proc", "/proc"]
    inner = [program, "--unshare-all", "--unshare-user", *whole_machine, program, "--version"]
    done = subprocess.run([*outer, *inner], capture_output=True, text=True)
    return (done.stderr.strip() or "bubblewrap failed") if done.returncode else ""


def _view(assignment: Assignment, private: Sequence[Path]) -> Iterator[str]:
    """Bubblewrap's options for the file system."""
    hidden = view.secrets(assignment, [_SLOW_TO_INDEX, *private])
    yield from ("--proc", "/proc", "--symlink", "/proc/self/fd", "/dev/fd")
    for device in kernel.DEVICES:
        yield from ("--dev-bind", device, device)
    for folder in ("/tmp", "/dev/shm", isolation.DATA, kernel.SCRATCH):
        yield from ("--dir", folder)
    yield from ("--tmpfs", isolation.CACHE)
    for name, path in assignment.data_files.items():
        yield from ("--ro-bind", str(path), f"{isolation.DATA}/{name}")

    visible = {path for path in _software(assignment) if path.exists()}
    for path in sorted(visible):
        if not visible.isdisjoint(path.parents):
            continue
        yield from ("--ro-bind", str(path), str(path))
        inside = {p for p in hidden if p.is_relative_to(path.resolve())}
        for secret in sorted(p for p in inside if p.exists() and inside.isdisjoint(p.parents)):
            place = str(path / secret.relative_to(path.resolve()))
            if secret.is_dir():
                yield from ("--tmpfs", place, "--remount-ro", place)
            else:
                yield from ("--ro-bind", os.devnull, place)
    yield from ("--remount-ro", "/")


def _software(assignment: Assignment) -> Iterator[Path]:
    prefixes = view.SYSTEM_PREFIXES | view.python_prefixes()
    yield from (prefix / part for prefix in prefixes for part in _SOFTWARE)
    yield from (*view.SETTINGS, Path("/sys/devices/system/cpu"), *view.packages(assignment))
