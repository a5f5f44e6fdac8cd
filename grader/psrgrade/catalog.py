"""Find the assignments, and tell which of them a notebook is."""

import os
from pathlib import Path

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.assignment import Assignment, Role
from psrgrade.notebook.cells import Cell

FOLDER_VARIABLE = "PSRGRADE_SOURCE"


def source_folder() -> Path:
    """The instructor's folder if one is set; else the wheel's copy, or the repository's."""
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen).expanduser().resolve()
    return packaged_folder()


def packaged_folder() -> Path:
    """The book's own assignments."""
    package = Path(__file__).resolve().parent
    packaged = package / "solutions"
    return packaged if packaged.is_dir() else package.parents[1] / "solutions"


class Catalog:
    """The assignments in a folder, each stored as NAME/NAME.ipynb."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or source_folder()
        paths = sorted(p for p in folder.glob("*/*.ipynb") if p.stem == p.parent.name)
        if not paths:
            raise GraderError(
                f"There are no assignments in {folder}. Each must be stored as NAME/NAME.ipynb.",
                Status.UNKNOWN_ASSIGNMENT,
            )
        self.assignments = {path.stem: Assignment(path.resolve()) for path in paths}

    def named(self, name: str) -> Assignment:
        if name not in self.assignments:
            raise GraderError(
                f"There is no assignment {name!r}. Choose from: {', '.join(self.assignments)}.",
                Status.UNKNOWN_ASSIGNMENT,
            )
        return self.assignments[name]

    def resembles(self, name: str, file_name: str, cells: list[Cell]) -> bool:
        """Whether a notebook that was handed in for the assignment `name` can be taken for it."""
        likeness = {key: _likeness(a, cells) for key, a in self.assignments.items()}
        enough = likeness[name] >= 0.5 or name.lower() in file_name.lower()
        return enough and likeness[name] == max(likeness.values()) > 0

    def identify(self, path: Path, cells: list[Cell]) -> Assignment:
        """Go by content, since files get renamed and metadata gets stripped."""
        likeness = {name: _likeness(a, cells) for name, a in self.assignments.items()}
        best = [name for name, value in likeness.items() if value == max(likeness.values()) > 0]
        by_file_name = [name for name in best if name.lower() in path.stem.lower()]
        if len(by_file_name) == 1:
            return self.assignments[by_file_name[0]]
        if len(best) == 1 and likeness[best[0]] >= 0.5:
            return self.assignments[best[0]]
        raise GraderError(
            f"Cannot tell that {path} is one of the assignments ({', '.join(self.assignments)}). "
            "Begin one with `psrgrade start NAME`, or say which it is with --assignment NAME.",
            Status.UNKNOWN_ASSIGNMENT,
        )


def _likeness(assignment: Assignment, cells: list[Cell]) -> float:
    """The share of the answers that `cells` define, plus the share of the prose that they hold."""
    defined = {name for cell in cells if cell.is_code for name in cell.binds}
    prose = {cell.fingerprint for cell in assignment.with_role(Role.PROSE)}
    held = {cell.fingerprint for cell in cells if not cell.is_code}
    return sum(
        len(wanted & found) / len(wanted)
        for wanted, found in [(set(assignment.answers), defined), (prose, held)]
        if wanted
    )
