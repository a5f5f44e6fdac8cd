"""Bring a course folder of format 1 to format 2.

Format 1 kept no student's files, and knew each student only by a label, which did not say what
site it came from. Every step here can be repeated, and the format is changed last.
"""

import ast
import hashlib
import json
import re
import shutil
from contextlib import closing, suppress
from pathlib import Path

from psrgrade.course.folder import CONFIGURATION, FORMAT, Course, Settings
from psrgrade.course.gradebook import Gradebook
from psrgrade.course.ledger import Ledger, Version
from psrgrade.course.records import Record, Records
from psrgrade.course.sources import Sources
from psrgrade.course.storage import remove_if_empty, safe_name, write
from psrgrade.downloads.senders import Sender, Site
from psrgrade.errors import GraderError, Status
from psrgrade.marking.answers import digests
from psrgrade.notebook.assignment import Role, role, title_of
from psrgrade.notebook.cells import Cell, cells_of

_OWN_SOURCE = re.compile(r"c\.CourseDirectory\.source_directory = (.+)\n")
_NUMBERED = re.compile(r"(.+)_(\d+)")


def migrate(course: Course, settings: Settings) -> None:
    backup = course.root / "format-1"
    if not backup.exists():
        for path in (course.overview, course.root / "tasks", course.root / "upload"):
            if path.exists():
                raise GraderError(f"psrgrade now writes {path}. Move yours out of the way.")
        partial = course.root / ".format-1.part"
        (course.root / "records").mkdir(exist_ok=True)
        shutil.copytree(course.root / "records", partial / "records", dirs_exist_ok=True)
        for file in filter(Path.exists, (course.gradebook, course.grades, course.configuration)):
            shutil.copy2(file, partial)
        partial.rename(backup)

    folders = [folder for folder in (backup / "records").iterdir() if folder.is_dir()]
    with closing(Gradebook(course.gradebook)) as book:
        folders = [folder for folder in folders if any(folder.glob("*.json"))]
        for folder in sorted(folders, key=lambda folder: book.begun(folder.name)):
            _migrate_assignment(course, book, folder)
            settings.assignments.append(folder.name)

    text = course.configuration.read_text(encoding="utf-8") if course.configuration.exists() else ""
    if own := _OWN_SOURCE.fullmatch(text.removeprefix(CONFIGURATION)):
        with suppress(GraderError, ValueError, SyntaxError):  # it may be on another machine
            Sources(course.root, Path(ast.literal_eval(own[1]))).copy()
        write(course.configuration, CONFIGURATION)
    course.root.chmod(0o700)
    settings.format = FORMAT
    course.save(settings)


def _migrate_assignment(course: Course, book: Gradebook, folder: Path) -> None:
    name, old = folder.name, []
    for path in sorted(folder.glob("*.json")):
        with suppress(ValueError, TypeError, KeyError):
            stored = json.loads(path.read_bytes())
            old.append((path, {**stored, "status": Status(stored["status"])}))
    labels = [stored["student"] for _, stored in old]
    # Canvas's names are in lower case, and have no spaces.
    is_moodle = all(map(_NUMBERED.fullmatch, labels)) and 2 * sum(
        " " in label or label.startswith("Participant_") for label in labels
    ) > len(labels)

    ledger, records = Ledger(title=name), Records(course, name)
    for path, stored in old:
        student, status = stored["student"], stored["status"]
        notebook = course.notebook(name, student)
        if path.stem != safe_name(student):  # its vowel signs, for one, had been replaced
            _rename(course, book, name, path.stem, student)
        sender = _sender(student, is_moodle)
        ledger.versions.append(
            Version(
                sender,
                digest=hashlib.sha256(f"{student} {stored['work']}".encode()).hexdigest(),
                work=stored["work"],
                problem=status if status.is_about_the_files else None,
                note=stored["note"] if status.is_about_the_files else "",
                late=stored["late"],
                saved=notebook.stat().st_mtime if notebook.exists() else 0,
            )
        )
        cells = cells_of(json.loads(notebook.read_bytes())) if notebook.exists() else []
        if cells:
            ledger.title = title_of(cells) or name
            ledger.tested = [cell.grade_id for cell in cells if role(cell) is Role.TEST]
        kept = {key: stored[key] for key in ("note", "work", "tests")}
        records.save(
            Record(student, sender.label, status, **kept, answers=_answers(cells), is_migrated=True)
        )
        ledger.tests = stored["tests"] if status == Status.GRADED else ledger.tests
    ledger.save(course.handed_in(name))


def _sender(label: str, is_moodle: bool) -> Sender:
    """Any other label is taken as a folder's name, and meets its site's student by that name."""
    if is_moodle and (numbered := _NUMBERED.fullmatch(label)):
        return Sender(Site.MOODLE, numbered[1], numbered[2])
    if re.fullmatch(r"anon_[A-Za-z0-9]{5}", label):
        return Sender(Site.CANVAS, "", label)
    return Sender(Site.NONE, label)


def _rename(course: Course, book: Gradebook, name: str, old: str, student: str) -> None:
    source = course.root / "autograded" / old / name
    if source.exists():
        shutil.copytree(source, course.notebook(name, student).parent, dirs_exist_ok=True)
    book.move(name, old, safe_name(student))
    (course.records(name) / f"{old}.json").unlink(missing_ok=True)
    shutil.rmtree(source, ignore_errors=True)
    remove_if_empty(source.parent)


def _answers(cells: list[Cell]) -> dict[str, str]:
    """A marked notebook of format 1 holds each answer as it was typed, but for some spaces."""
    return digests(
        (cell, cell.source if cell.nbgrader.get("solution") and not cell.is_as_handed_out else "")
        for cell in cells
    )
