"""Tell whose each file is, from the names that course sites give them."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from psrgrade.catalog import Catalog
from psrgrade.downloads.files import Entry, folder_entries, open_zip, zip_entries
from psrgrade.errors import GraderError, Status
from psrgrade.notebook.cells import Cell, parse_cells

# name_LATE_userid_fileid_original. Anonymous marking has no name, and a typed entry no file id.
_CANVAS = re.compile(
    r"(?:(?P<name>.+?)_)??(?P<late>(?:LATE|late)_)?(?P<id>\d+|anon_[A-Za-z0-9]+)"
    r"_(?:\d+_.+|text\.html|link\.html)"
)
# Full Name_id_assignsubmission_file, as a folder or at the head of a file's name.
_MOODLE = re.compile(r"(?P<student>.+?)_assignsubmission_[a-z]+(?:_.*)?")
_MAX_NOTEBOOKS = 50


@dataclass
class Submission:
    """All that one student handed in."""

    student: str
    entries: list[Entry] = field(default_factory=list)
    late: bool = False

    def digest(self) -> str:
        """Changes when the notebooks do, and not when they are only renamed."""
        try:
            digests = {hashlib.sha256(data).digest() for _, data in self._notebooks()}
        except GraderError:
            return ""
        return hashlib.sha256(b"".join(sorted(digests))).hexdigest()

    def cells(self, catalog: Catalog, assignment: str) -> list[Cell]:
        """The cells of the student's one notebook for the assignment."""
        candidates: dict[bytes, str] = {}  # identical copies are one candidate
        others = []
        found: list[Cell] | GraderError = []
        for name, data in self._notebooks():
            try:
                cells = parse_cells(data, name)
            except GraderError as error:
                found = error  # it may be the very one that was meant
            else:
                if not catalog.resembles(assignment, name.rpartition("/")[2], cells):
                    others.append(name)
                    continue
                found = cells
            candidates.setdefault(hashlib.sha256(data).digest(), name)
        if len(candidates) > 1:
            raise GraderError(
                f"Any of these could be the one to grade: {', '.join(candidates.values())}.",
                Status.SEVERAL_NOTEBOOKS,
            )
        if isinstance(found, GraderError):
            raise found
        if candidates:
            return found
        if others:
            raise GraderError(f"Not {assignment}: {', '.join(others)}.", Status.WRONG_ASSIGNMENT)
        names = [entry.parts[-1] for entry in self.entries if entry.opener][:5]
        handed_in = ", ".join(names) or "nothing"
        raise GraderError(f"There is no .ipynb file. Handed in: {handed_in}.", Status.NO_NOTEBOOK)

    def _notebooks(self) -> Iterator[tuple[str, bytes]]:
        count = 0
        for entry in self._files():
            if entry.ends_with(".ipynb") or (entry.refusal and entry.opener is None):
                if (count := count + 1) > _MAX_NOTEBOOKS:
                    raise GraderError(f"There are over {_MAX_NOTEBOOKS} notebooks.", Status.REFUSED)
                yield entry.name, entry.read()

    def _files(self) -> Iterator[Entry]:
        """The entries, with those of any zip that the student made."""
        for entry in self.entries:
            if not entry.ends_with(".zip"):
                yield entry
                continue
            with open_zip(io.BytesIO(entry.read()), entry.name) as archive:
                for inner in zip_entries(archive):
                    yield replace(inner, parts=entry.parts + inner.parts)


@contextmanager
def collect(path: Path, assignment: str) -> Iterator[tuple[list[Submission], list[str]]]:
    """The submissions in a folder or zip, and a line about each file that is nobody's."""
    if path.is_dir():
        yield _sort_out(list(folder_entries(path)), path, assignment)
    elif path.suffix.lower() == ".ipynb":
        raise GraderError(f"{path} is one notebook. Give the folder or zip of a class.")
    else:
        with open_zip(path, str(path)) as archive:
            yield _sort_out(list(zip_entries(archive)), path, assignment)


def _sort_out(
    entries: list[Entry], path: Path, assignment: str
) -> tuple[list[Submission], list[str]]:
    ignored = [f"{entry.name} {entry.refusal}." for entry in entries if entry.parts[0] == ".."]
    entries = [entry for entry in entries if entry.parts[0] != ".."]
    while _is_wrapped(entries, path, assignment):
        entries = [entry.without_top() for entry in entries if len(entry.parts) > 1]

    students: dict[str, Submission] = {}
    for entry in entries:
        student, late = _owner(entry, assignment)
        if student:
            submission = students.setdefault(student, Submission(student))
            submission.entries.append(entry)
            submission.late |= late
        if not student or (entry.refusal and not entry.ends_with(".ipynb")):
            ignored.append(f"{entry.name} {entry.refusal or 'belongs to no student'}.")
    if not students:
        raise GraderError(
            f"There are no submissions in {path}. It should hold a folder for each student, "
            f"or a download from Canvas or Moodle. {' '.join(ignored[:3])}".strip()
        )
    return [students[name] for name in sorted(students)], ignored


def _owner(entry: Entry, assignment: str) -> tuple[str, bool]:
    """The student, or "" if there is none, and whether the work is marked as late."""
    top = entry.parts[0]
    if moodle := _MOODLE.fullmatch(top):
        return moodle["student"], False
    if len(entry.parts) > 1 or entry.opener is None:
        return ("" if top == ".." else top), False
    if canvas := _CANVAS.fullmatch(top):
        return "_".join(filter(None, canvas.group("name", "id"))), bool(canvas["late"])
    stem = top.rpartition(".")[0]
    return (stem if entry.ends_with(".ipynb") and stem != assignment else ""), False


def _is_wrapped(entries: list[Entry], path: Path, assignment: str) -> bool:
    """Whether everything lies in one folder, which is the class's and not a lone student's."""
    tops = {entry.parts[0] for entry in entries}
    if len(tops) != 1 or _MOODLE.fullmatch(top := tops.pop()):
        return False
    inner = [entry for entry in entries if len(entry.parts) > 1]
    if any(_MOODLE.fullmatch(e.parts[1]) or _CANVAS.fullmatch(e.parts[1]) for e in inner):
        return True
    folders = {e.parts[1] for e in inner if len(e.parts) > 2 and e.ends_with(".ipynb")}
    named_as_class = top in (path.stem, assignment) or top.lower().startswith("submi")
    return assignment not in folders and len(folders) >= (1 if named_as_class else 2)
