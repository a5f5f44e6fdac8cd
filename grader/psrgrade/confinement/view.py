"""Which of this machine's files a confined process sees, and where it finds its own."""

import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from psrgrade.catalog import packaged_folder
from psrgrade.notebook.assignment import Assignment

SYSTEM_PREFIXES = {Path("/"), Path("/usr"), Path("/usr/local")}
SETTINGS = [Path("/etc/alternatives"), Path("/etc/ld.so.cache"), Path("/etc/localtime")]


def python_prefixes() -> set[Path]:
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    link = Path(sys.executable)
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        prefixes.add(link.parents[1])
    return prefixes


def packages(assignment: Assignment) -> Iterator[Path]:
    """The folders of the installed packages."""
    yield from (Path(p) for p in sys.path if Path(p).name in ("site-packages", "dist-packages"))
    # An editable install puts a whole repository on the path. Only its packages are shown.
    names = {"psrgrade", *(module.partition(".")[0] for module in assignment.imports)}
    for package in importlib.metadata.distributions():
        if '"editable"' in (package.read_text("direct_url.json") or ""):
            names.add(package.name.replace("-", "_").partition(".")[0])
    for name in names - {"__main__"}:
        if (spec := importlib.util.find_spec(name)) and spec.has_location and spec.origin:
            yield from map(Path, spec.submodule_search_locations or [spec.origin])


def secrets(assignment: Assignment, private: Sequence[Path]) -> set[Path]:
    """What must stay hidden, even among the packages."""
    return {path.resolve() for path in [assignment.path.parents[1], packaged_folder(), *private]}
