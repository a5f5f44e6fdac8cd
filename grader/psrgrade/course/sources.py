"""The course's source/ folder, which holds every assignment that Formgrader should list.

The book's and the instructor's assignments are copied into it, so that nothing done in Formgrader
can change or add to a public folder. A copy follows its original until someone edits the copy.
"""

import json
from contextlib import suppress
from pathlib import Path

from psrgrade.catalog import Catalog, assignments_in, is_the_books, packaged_folder
from psrgrade.course.storage import write, write_json
from psrgrade.errors import GraderError, Status
from psrgrade.notebook.assignment import Assignment


class Sources:
    """`folder` is where the instructor has said that their assignments are."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._here = root / "source"
        self._state = self._here / ".copies.json"
        try:
            self._copies = json.loads(self._state.read_bytes()) if self._state.exists() else {}
        except ValueError as error:
            raise GraderError(f"{self._state} is damaged: {error}.") from None
        self._originals = assignments_in(packaged_folder())
        for name, copy in self._copies.items():
            if copy["from"]:  # if that has gone, the copy stands
                self._originals[name] = Assignment(Path(copy["from"]))
        if folder.resolve() not in (packaged_folder(), self._here):
            self._originals |= Catalog(folder).assignments
        self._local = assignments_in(self._here)
        self._now = {name: _content(a) for name, a in self._originals.items() if a.path.exists()}
        self._edited = {
            name
            for name, local in self._local.items()
            if _content(local)
            not in (self._copies.get(name, {}).get("content"), self._now.get(name))
        }

    def catalog(self, name: str) -> Catalog:
        """Each assignment's original or, if that has been edited or has gone, the course's copy."""
        catalog = Catalog(packaged_folder())
        originals = {key: self._originals[key] for key in self._now.keys() - self._edited}
        catalog.assignments = dict(sorted((self._local | originals).items()))
        is_own = name in self._now and not is_the_books(self._originals[name])
        copied = self._copies.get(name, {}).get("content")
        if is_own and name in self._edited and self._now[name] != copied:
            raise GraderError(
                f"Both {self._originals[name].path} and {self._local[name].path} have been "
                "edited. Bring all the changes into the first, and delete the second's folder.",
                Status.BROKEN_ASSIGNMENT,
            )
        return catalog

    def folders(self) -> set[Path]:
        """Everywhere that holds a solution."""
        return {self._here, *(a.path.parents[1] for a in self._originals.values())}

    def copy(self) -> None:
        for name in sorted(self._now.keys() - self._edited):
            original = self._originals[name]
            if name not in self._local or _content(self._local[name]) != self._now[name]:
                for file in self._local[name].data_files.values() if name in self._local else ():
                    file.unlink()
                original.copy_files(self._here / name)
                write(self._here / name / original.path.name, original.path.read_bytes())
            origin = "" if is_the_books(original) else str(original.path)
            self._copies[name] = {"from": origin, "content": self._now[name]}
        write_json(self._state, self._copies)


def _content(assignment: Assignment) -> str:
    """A digest that running or saving the notebook does not change."""
    with suppress(GraderError):
        return assignment.digest(
            [cell.source for cell in assignment.cells], repr(assignment.limits)
        )
    return "unreadable"
