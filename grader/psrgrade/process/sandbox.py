"""A launcher whose processes see Python, its libraries and one assignment's data, and no more."""

import importlib.metadata
import importlib.util
import os
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from psrgrade.catalog import packaged_folder
from psrgrade.errors import GraderError, Status
from psrgrade.notebook.assignment import Assignment
from psrgrade.process import isolation
from psrgrade.process.launch import FEW_THREADS, Forker
from psrgrade.process.protocol import Start

_SOFTWARE = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "pyvenv.cfg"]
_SETTINGS = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/sys/devices/system/cpu"]
_SLOW_TO_INDEX = Path("/usr/share/fonts")  # by matplotlib, which brings its own


class Sandbox(Forker):
    """`private` paths stay hidden even if they lie among the libraries.

    While `trusted` is set, what a process compiles is kept for the later ones.
    """

    def __init__(self, assignment: Assignment, private: Sequence[Path] = ()) -> None:
        program = shutil.which("bwrap") if sys.platform == "linux" else None
        if program is None:
            raise _unavailable("bubblewrap's `bwrap` was not found")
        self._environment = {
            **FEW_THREADS,
            **{k: v for k, v in os.environ.items() if k in ("PYTHONPATH", "LD_LIBRARY_PATH")},
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONUSERBASE": site.getuserbase(),
            "HOME": isolation.HOME,
            "USER": "student",
            "LANG": "C.UTF-8",
            "TMPDIR": "/tmp",
            "MPLCONFIGDIR": f"{isolation.CACHE}/matplotlib",
            "NUMBA_CACHE_DIR": f"{isolation.CACHE}/numba",
        }
        # The server's capabilities hold only inside the sandbox, and each worker drops them.
        options = "--unshare-all --unshare-user --uid 0 --gid 0 --cap-add ALL --die-with-parent"
        command = [program, *options.split(), *_view(assignment, private), "--chdir", "/"]
        super().__init__(command, self._environment)
        self.preload(assignment.imports)

    def _orders(self, module: str, folder: Path, environment: dict[str, str]) -> Start:
        return Start(
            module, isolation.FOLDER, self._environment, (isolation.__name__, self.trusted)
        )

    def _failure(self, cause: str) -> GraderError:
        return _unavailable(self._last_error() or cause or "the sandbox has ended")


def _unavailable(cause: str) -> GraderError:
    return GraderError(
        f"Students' code cannot be confined here: {cause.rstrip('.')}.\n"
        "Confinement needs Linux, bubblewrap (`sudo apt install bubblewrap`) and permission to "
        "make user namespaces, which containers and Ubuntu 24.04 withhold: see the instructor's "
        "guide. To run the submissions with all your own rights instead, add --unconfined.",
        Status.NO_CONFINEMENT,
    )


def _view(assignment: Assignment, private: Sequence[Path]) -> Iterator[str]:
    """Bubblewrap's options for the file system."""
    hidden = [assignment.path.parents[1], packaged_folder(), _SLOW_TO_INDEX, *private]
    yield from ("--proc", "/proc", "--symlink", "/proc/self/fd", "/dev/fd")
    for device in isolation.DEVICES:
        yield from ("--dev-bind", device, device)
    for folder in ("/tmp", "/dev/shm", isolation.DATA, isolation.SCRATCH):
        yield from ("--dir", folder)
    yield from ("--tmpfs", isolation.CACHE)
    for name, path in assignment.data_files.items():
        yield from ("--ro-bind", str(path), f"{isolation.DATA}/{name}")

    visible = {path for path in _software(assignment) if path.exists()}
    for path in sorted(visible):
        if not visible.isdisjoint(path.parents):
            continue
        yield from ("--ro-bind", str(path), str(path))
        inside = {p.resolve() for p in hidden if p.resolve().is_relative_to(path.resolve())}
        for secret in sorted(p for p in inside if p.exists() and inside.isdisjoint(p.parents)):
            place = str(path / secret.relative_to(path.resolve()))
            if secret.is_dir():
                yield from ("--tmpfs", place, "--remount-ro", place)
            else:
                yield from ("--ro-bind", os.devnull, place)
    yield from ("--remount-ro", "/")


def _software(assignment: Assignment) -> Iterator[Path]:
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
    link = Path(sys.executable)
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        prefixes.add(str(link.parents[1]))
    yield from (Path(prefix, part) for prefix in prefixes for part in _SOFTWARE)
    yield from map(Path, _SETTINGS)
    yield from (Path(p) for p in sys.path if Path(p).name in ("site-packages", "dist-packages"))

    # An editable install puts a whole repository on the path. Only its packages are shown.
    names = {"psrgrade", *(module.partition(".")[0] for module in assignment.imports)}
    for package in importlib.metadata.distributions():
        if '"editable"' in (package.read_text("direct_url.json") or ""):
            names.add(package.name.replace("-", "_").partition(".")[0])
    for name in names - {"__main__"}:
        if (spec := importlib.util.find_spec(name)) and spec.has_location and spec.origin:
            yield from map(Path, spec.submodule_search_locations or [spec.origin])
