"""Write all that comes from a course's ledgers, records and gradebook, for every assignment."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from psrgrade.course.folder import Course
from psrgrade.course.people import Person
from psrgrade.course.standing import Class, Standing
from psrgrade.course.storage import remove_if_empty, replacing, write
from psrgrade.publishing import report, tables, upload

if TYPE_CHECKING:
    from psrgrade.publishing.feedback import Feedback

_TEMPLATE = Path(__file__).with_name("feedback.html")


def publish(course: Course, classes: Mapping[str, Class]) -> dict[str, str]:
    """Return each assignment's report."""
    results = {name: (group, group.standings()) for name, group in classes.items()}
    write(course.grades, tables.grades(results))
    write(course.overview, tables.overview(results))
    reports = {}
    for name, (group, standings) in results.items():
        group.share(standings)
        prepared = upload.prepare(group, standings)
        write(course.tasks(name), tables.tasks(group, standings))
        write(course.upload(name)[0], prepared.marks)
        reports[name] = report.summary(group, standings, prepared.notes)
        write(course.report(name), reports[name] + "\n")
        pages = _Pages(group)
        pages.write_all(standings)
        pages.write_zip(prepared.files)
    return reports


class _Pages:
    """Each file bears a stamp of what went into it, and is made again only when that changes."""

    def __init__(self, group: Class) -> None:
        self._group, self._course = group, group.course
        self._shared = _TEMPLATE.read_bytes() + repr((group.ledger.title, group.most)).encode()

    def write_all(self, standings: list[Standing]) -> None:
        wanted = set()
        for standing in (s for s in standings if s.entry.versions):
            for person in standing.entry.people:
                wanted.add(path := self._course.feedback(self._group.name, person.label))
                stamp = self._stamp(standing, person)
                if stamp.encode() not in _beginning(path):
                    write(path, self._feedback(standing).page(_name(standing, person), stamp))
        for path in self._course.root.glob("feedback/*/*/*.html"):
            if path.stem == path.parent.name == self._group.name and path not in wanted:
                path.unlink()  # its student now has another name
                remove_if_empty(path.parent, path.parents[1])

    def write_zip(self, files: Mapping[str, tuple[Standing, Person]]) -> None:
        path = self._course.upload(self._group.name)[1]
        stamps = {name: self._stamp(*owner).encode() for name, owner in files.items()}
        with ExitStack() as stack:
            kept = None
            with suppress(OSError, zipfile.BadZipFile):
                earlier = stack.enter_context(zipfile.ZipFile(path))
                kept = {info.filename: info.comment for info in earlier.infolist()}
            if kept == stamps:
                return
            with replacing(path) as partial:
                with zipfile.ZipFile(partial, "w") as archive:
                    for name, stamp in stamps.items():
                        is_kept = kept and kept.get(name) == stamp
                        data = earlier.read(name) if is_kept else self._file(name, *files[name])
                        archive.writestr(name, data, zipfile.ZIP_DEFLATED, 1)
                        archive.getinfo(name).comment = stamp
                stack.close()

    def _file(self, name: str, standing: Standing, person: Person) -> bytes:
        if name.endswith(".ipynb"):
            return self._feedback(standing).notebook(_name(standing, person)).encode()
        page = self._course.feedback(self._group.name, person.label)
        if not name.endswith(".zip"):
            return page.read_bytes()
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(page, f"{self._group.name}-feedback.html")
        return data.getvalue()

    def _feedback(self, standing: Standing) -> "Feedback":
        from psrgrade.publishing.feedback import Feedback  # slow, and often not needed

        return Feedback(self._group, standing)

    def _stamp(self, standing: Standing, person: Person) -> str:
        marked = self._course.notebook(self._group.name, standing.entry.student)
        about = marked.stat() if standing.score is not None else None
        parts: list[object] = [
            _name(standing, person),
            standing.status,
            standing.cause,
            standing.earned,
        ]
        parts += [standing.comments, about and (about.st_size, about.st_mtime_ns)]
        return hashlib.sha256(self._shared + ascii(parts).encode()).hexdigest()[:24]


def _name(standing: Standing, person: Person) -> str:
    return standing.entry.group or person.name or person.label


def _beginning(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(200)
    return b""
