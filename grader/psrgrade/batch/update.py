"""Take in a download, grade what has changed, and write the results."""

import os
import secrets
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

from psrgrade.course import intake
from psrgrade.course.folder import FORMAT, Course
from psrgrade.course.gradebook import Gradebook
from psrgrade.course.ledger import Ledger, Version
from psrgrade.course.people import People
from psrgrade.course.sources import Sources
from psrgrade.course.standing import Class
from psrgrade.downloads.roster import merged, read_roster
from psrgrade.downloads.senders import Site
from psrgrade.downloads.submissions import collect
from psrgrade.errors import GraderError
from psrgrade.notebook.assignment import Role
from psrgrade.publishing.publish import publish
from psrgrade.publishing.upload import check_column
from psrgrade.settings import SEED_VARIABLE

if TYPE_CHECKING:
    from psrgrade.batch.grading import Grader


@dataclass(frozen=True)
class Options:
    """`limits` holds any of "timeout" and "memory". The first four are remembered."""

    limits: dict[str, float] = field(default_factory=dict)
    rosters: list[Path] = field(default_factory=list)
    column: str = ""
    same: list[list[str]] = field(default_factory=list)
    layout: str | None = None
    replace: bool = False
    jobs: int | None = None
    unconfined: bool = False
    force: bool = False


def grade_class(source: Path, name: str, handed_in: Path, out: Path, options: Options) -> str:
    """Bring the folder `out` up to date with a download, and return the report."""
    course = Course(out)
    if course.root.is_relative_to(handed_in.resolve()):
        raise GraderError("--out lies among the submissions, which are never changed.")
    if course.holds_as_output(handed_in.resolve()):
        raise GraderError(f"{handed_in} is psrgrade's own output. Give the students' files.")
    with course.locked([handed_in, source, *options.rosters]), ExitStack() as stack:
        return _Update(course, source, name, handed_in, options, stack).run()


class _Update:
    def __init__(
        self,
        course: Course,
        source: Path,
        name: str,
        handed_in: Path,
        options: Options,
        stack: ExitStack,
    ) -> None:
        self.course, self.name, self.handed_in = course, name, handed_in
        self.options, self.stack = options, stack
        self.settings = course.settings()
        if self.settings.format < FORMAT:
            from psrgrade.course.migration import migrate

            migrate(course, self.settings)
        self.sources = Sources(course.root, source)
        self.catalog = self.sources.catalog(name)
        self.assignment = self.catalog.named(name)
        folder = self.assignment.path.parent
        if any(
            path.resolve().is_relative_to(folder)
            for path in (course.root, handed_in, *options.rosters)
        ):
            raise GraderError(f"Students get every file in {folder}. Keep the class's elsewhere.")

        self.seed = os.environ.get(SEED_VARIABLE) or self.settings.seed or secrets.token_hex(16)
        self.chosen = {**self.settings.limits.get(name, {}), **options.limits}
        self.limits = self.assignment.limits.changed(**self.chosen)
        self.tests = self.assignment.digest(
            self.seed, float(self.limits.seconds), float(self.limits.megabytes)
        )
        names = dict.fromkeys([*self.settings.assignments, name])
        self.ledgers = {each: Ledger.read(course.handed_in(each)) for each in names}
        self.ledger = self.ledgers[name]
        self._grader: Grader | None = None

    def run(self) -> str:
        versions, unread = self._take_download()
        book = self.stack.enter_context(closing(Gradebook(self.course.gradebook)))
        book.describe(self.assignment)
        people = People(self.ledgers)
        classes = {
            n: Class(self.course, book, n, ledger, people) for n, ledger in self.ledgers.items()
        }
        group = classes[self.name]
        self.ledger.remarks = [*unread, *_passed_over(group, versions)]
        self.ledger.save(self.course.handed_in(self.name))

        ending = "Nothing needed grading."
        if due := group.due(self.options.force):
            grader = self.grader()
            grader.rehearse()
            publish(self.course, classes)  # so that a killed run shows no old mark
            try:
                grader.grade(group, due, self.options.jobs)
            except KeyboardInterrupt:
                publish(self.course, classes)
                raise
            ending = f"Graded {len(due)} now, {grader.description}."
        report = publish(self.course, classes)[self.name]
        return f"{report}\n\nTests: {self.assignment.path}\n{ending}"

    def grader(self) -> "Grader":
        """Made only if there is work, and then early, since its processes take seconds to start."""
        if self._grader is None:
            from psrgrade.batch.grading import Grader

            private = [
                self.course.root,
                self.handed_in,
                *self.options.rosters,
                *self.sources.folders(),
            ]
            self._grader = Grader(
                self.assignment,
                self.limits,
                self.seed,
                "timeout" in self.chosen,
                None if self.options.unconfined else private,
            )
            self.stack.callback(self._grader.close)
        return self._grader

    def _take_download(self) -> tuple[list[Version], list[str]]:
        """Nothing is stored until the download, the roster and the assignment have been checked."""
        ledger, options = self.ledger, self.options
        given = [read_roster(path) for path in options.rosters]
        if len({roster.site for roster in given}) > 1 or len(given) > 1 < sum(
            r.site != Site.CANVAS for r in given
        ):
            raise GraderError(
                "Give one roster or, for Canvas, its gradebook and its list of groups."
            )
        ledger.roster = reduce(merged, given, ledger.roster)
        ledger.column = options.column or ledger.column
        people = People(self.ledgers)
        for old, new in options.same:
            people.check_same(old, new)
            ledger.same[old] = new
        roster = people.rosters.get(self.name)
        if options.column and roster:
            check_column(options.column, roster.columns)

        with collect(self.handed_in, self.name, people.names(), options.layout) as (found, unread):
            stored = intake.stored(ledger, found)
            needs_rehearsal = not all(stored) or ledger.tests != self.tests
            if needs_rehearsal:
                self.grader()
            versions = [
                version or intake.examine(submission, self.catalog, self.name)
                for version, submission in zip(stored, found, strict=True)
            ]
            intake.refuse_another_assignment(found, versions, self.catalog, self.name)
            if not options.layout:
                intake.refuse_a_reused_folder(ledger, versions, self.name)
            if given and roster:
                intake.refuse_another_roster(roster, found)
            if needs_rehearsal:
                self.grader().rehearse()
                self._describe()
            self._save_settings()
            folder = self.course.handed_in(self.name)
            return intake.take_in(ledger, found, versions, folder, options.replace), unread

    def _describe(self) -> None:
        self.ledger.title, self.ledger.labels = self.assignment.title, self.assignment.labels
        self.ledger.tested = [cell.grade_id for cell in self.assignment.with_role(Role.TEST)]
        self.ledger.tests = self.tests

    def _save_settings(self) -> None:
        self.settings.seed, self.settings.limits[self.name] = self.seed, self.chosen
        self.settings.assignments = list(self.ledgers)
        self.course.save(self.settings)
        self.sources.copy()


def _passed_over(group: Class, downloaded: list[Version]) -> list[str]:
    return [
        f"{entry.student}: {'a' if entry.graded.chosen else 'an older'} version was passed over. "
        "To grade it instead, give it alone, with --replace."
        for entry in group.entries
        if entry.graded
        and entry.graded not in downloaded
        and any(
            v in downloaded and not v.problem and v.work != entry.graded.work
            for v in entry.versions
        )
    ]
