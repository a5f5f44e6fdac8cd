"""How each entry's grading ended, and the moving of marks when it turns out whose they are."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from psrgrade.course.entries import Entry
from psrgrade.course.folder import Course
from psrgrade.course.gradebook import Gradebook
from psrgrade.course.storage import remove_if_empty, safe_name, write, write_json
from psrgrade.errors import Status


@dataclass(frozen=True)
class Record:
    """`work` and `tests` are digests of what went in, and `answers` of each answer in the work.

    `sender` is the label under which the work came. `changes` tells of manual marks that we
    withdrew or replaced. One that `is_migrated` is graded again once its files are given.
    """

    student: str
    sender: str
    status: Status
    note: str = ""
    work: str = ""
    tests: str = ""
    answers: dict[str, str] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    is_migrated: bool = False


class Records:
    """One assignment's records, by student."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._assignment = course, assignment
        self._folder = course.records(assignment)
        self.of: dict[str, Record] = {}
        for path in sorted(self._folder.glob("*.json")):
            try:
                stored = json.loads(path.read_bytes())
                record = Record(**stored | {"status": Status(stored["status"])})
            except (ValueError, TypeError, KeyError):
                continue  # as after a power cut: the work is graded again
            self.of[record.student] = record

    def save(self, record: Record) -> None:
        write_json(self._folder / f"{safe_name(record.student)}.json", asdict(record))
        self.of[record.student] = record

    def follow(self, entries: Sequence[Entry], book: Gradebook) -> None:
        """Put every mark under the student who is now known to own it."""
        owners = {v.sender.label: entry for entry in entries for v in entry.versions}
        misplaced = {
            entry.student: entry
            for record in self.of.values()
            if (entry := owners.get(record.sender)) and entry.student != record.student
        }
        for student, entry in misplaced.items():
            # That of the newest work is kept, and takes in the others' manual marks.
            work = entry.graded.work if entry.graded else ""
            records = [r for r in self.of.values() if owners.get(r.sender) is entry]
            records.sort(key=lambda r: (not r.work.startswith(work), r.student != student))
            kept = records[0]
            for other in records[1:]:
                same = {
                    cell for cell, seen in other.answers.items() if kept.answers.get(cell) == seen
                }
                ours, theirs = safe_name(kept.student), safe_name(other.student)
                changes = book.absorb(self._assignment, ours, theirs, same)
                self.save(kept := replace(kept, changes=kept.changes + other.changes + changes))
                self._remove(other.student)
            if kept.student != student:
                if student in self.of:  # another's, which will be moved in its turn
                    self._move(self.of[student], f"{student} (moved)", book)
                self._move(kept, student, book)

    def _move(self, record: Record, student: str, book: Gradebook) -> None:
        """In an order that an interrupted run can repeat."""
        if (notebook := self._course.notebook(self._assignment, record.student)).exists():
            write(self._course.notebook(self._assignment, student), notebook.read_bytes())
        book.move(self._assignment, safe_name(record.student), safe_name(student))
        self.save(replace(record, student=student))
        self._remove(record.student)

    def _remove(self, student: str) -> None:
        (self._folder / f"{safe_name(student)}.json").unlink(missing_ok=True)
        del self.of[student]
        marked = self._course.notebook(self._assignment, student).parent
        shutil.rmtree(marked, ignore_errors=True)
        remove_if_empty(marked.parent)
