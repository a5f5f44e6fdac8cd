"""The folder that `psrgrade grade` writes: an nbgrader course, and two things of our own.

    psrgrade.json               {"format": 1, "seed": text, "limits": {NAME: {option: number}}}
    records/NAME/STUDENT.json   a `Record`

Later releases must open these. The rest is nbgrader's (gradebook.db and autograded/), or is
written afresh from them (grades.csv, feedback/ and reports/).
"""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from psrgrade.catalog import packaged_folder
from psrgrade.errors import GraderError, Status

FORMAT = 1
GRADED, PENDING = Status.GRADED, Status.PENDING
_CONFIGURATION = """\
from psrgrade.course import configuration_file

c = get_config()
load_subconfig(configuration_file())
"""


@dataclass(frozen=True)
class Record:
    """How a student's grading ended, and digests of the `work` and the `tests` that went in."""

    student: str
    status: str
    note: str = ""
    late: bool = False
    work: str = ""
    tests: str = ""


def student_id(student: str) -> str:
    """A name that is safe for a folder, and in Formgrader's pages, which do not escape it."""
    safe = (
        re.sub(r"[^\w .,'=+@()-]|^[. ]|[. ]$", "_", student).encode()[:100].decode(errors="ignore")
    )
    return safe if safe == student else f"{safe}-{hashlib.sha256(student.encode()).hexdigest()[:8]}"


def write(path: Path, text: str) -> None:
    """Write all of the text or, if interrupted, none."""
    data = text.encode(errors="replace")
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    partial.write_bytes(data)
    os.replace(partial, path)


class Course:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.gradebook = self.root / "gradebook.db"
        self.grades = self.root / "grades.csv"
        self._settings = self.root / "psrgrade.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. SQLite's lock works on every system, and ends with the process."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / ".lock").touch()
        with closing(sqlite3.connect(self.root / ".lock", timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise GraderError(f"Another psrgrade is grading into {self.root}.") from None
            yield

    def settings(self) -> dict[str, Any]:
        if not self._settings.exists():
            if self.grades.exists():
                raise GraderError(
                    f"{self.grades} was not written by psrgrade, and would be replaced. "
                    "Move it, or give another folder."
                )
            return {"format": FORMAT, "seed": "", "limits": {}}
        try:
            match settings := json.loads(self._settings.read_bytes()):
                case {"format": int(version)} if version > FORMAT:
                    raise GraderError(f"{self.root} was written by a later psrgrade. Upgrade.")
                case {"format": int(), "seed": str(), "limits": dict()}:
                    return settings
            raise ValueError("it needs a format, a seed and limits")
        except ValueError as error:
            raise GraderError(f"{self._settings} is damaged: {error}.") from None

    def set_up(self, settings: dict[str, Any], source: Path) -> None:
        write(self._settings, json.dumps(settings, indent=2) + "\n")
        self._settings.chmod(0o600)
        if not (configuration := self.root / "nbgrader_config.py").exists():
            own = f"c.CourseDirectory.source_directory = {str(source)!r}\n"
            write(configuration, _CONFIGURATION + ("" if source == packaged_folder() else own))

    def assignments(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("records/*") if path.is_dir())

    def records(self, assignment: str) -> dict[str, Record]:
        """By student id."""
        paths = sorted((self.root / "records" / assignment).glob("*.json"))
        found, entered = {}, self._entered(assignment) if paths else set()
        for path in paths:
            try:
                record = Record(**json.loads(path.read_bytes()))
            except (ValueError, TypeError):  # as after a power cut
                record = Record(path.stem, PENDING)
            key = student_id(record.student)
            if record.status == GRADED and not (
                key in entered and self.notebook(assignment, key).exists()
            ):
                note = "The marks have been removed from this folder."
                record = replace(record, status=PENDING, note=note)
            found[key] = record
        return found

    def _entered(self, assignment: str) -> set[str]:
        """Who has a submission in the gradebook, from which nbgrader's tools can remove it."""
        if not self.gradebook.exists():
            return set()
        query = """SELECT student_id FROM submitted_assignment
            JOIN assignment ON assignment.id = assignment_id WHERE name = ?"""
        with closing(sqlite3.connect(self.gradebook)) as db:
            return {student for (student,) in db.execute(query, [assignment])}

    def save(self, assignment: str, record: Record) -> None:
        path = self.root / "records" / assignment / f"{student_id(record.student)}.json"
        write(path, json.dumps(asdict(record)) + "\n")

    def notebook(self, assignment: str, student: str) -> Path:
        return self.root / "autograded" / student / assignment / f"{assignment}.ipynb"

    def feedback(self, assignment: str, student: str) -> Path:
        return self.root / "feedback" / student / assignment / f"{assignment}.html"

    def report(self, assignment: str) -> Path:
        return self.root / "reports" / f"{assignment}.txt"
