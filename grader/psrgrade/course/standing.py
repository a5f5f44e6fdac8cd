"""Where each entry of an assignment stands, from its versions, its record and the gradebook."""

from dataclasses import dataclass, field
from functools import cached_property

from psrgrade.course.entries import Entry, entries
from psrgrade.course.folder import Course
from psrgrade.course.gradebook import Gradebook, Points
from psrgrade.course.ledger import Ledger
from psrgrade.course.people import People
from psrgrade.course.records import Record, Records
from psrgrade.course.storage import safe_name
from psrgrade.downloads.senders import Site
from psrgrade.errors import Status


@dataclass(frozen=True)
class Standing:
    """`cause` explains an empty score, or lost points. `notes` are for the instructor alone."""

    entry: Entry
    status: Status
    cause: str = ""
    notes: list[str] = field(default_factory=list)
    earned: dict[str, Points] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)

    @property
    def score(self) -> float | None:
        return sum(p.score for p in self.earned.values()) if self.status == Status.GRADED else None

    @property
    def is_late(self) -> bool:
        """As the site says of the graded version or, if that came another way, of its latest."""
        versions = [*self.entry.versions, *filter(None, [self.entry.graded])]
        from_site = (v for v in reversed(versions) if v.sender.site != Site.NONE or not v.folder)
        return next((version.late for version in from_site), False)


class Class:
    """One assignment's entries. Making this moves any marks that are under an outdated name."""

    def __init__(self, course: Course, book: Gradebook, name: str, ledger: Ledger, people: People):
        self.course, self.book, self.name, self.ledger = course, book, name, ledger
        self.roster = people.rosters.get(name)
        self.entries = entries(name, ledger, people)
        self.records = Records(course, name)
        self.records.follow(self.entries, book)

    @cached_property
    def most(self) -> dict[str, float]:
        """Each graded cell's points, in the notebook's order."""
        most = self.book.max_points(self.name)
        return {cell: most[cell] for cell in [*self.ledger.labels, *most] if cell in most}

    def due(self, force: bool = False) -> list[Entry]:
        """The entries that can be graded and have no current mark."""
        return [
            s.entry
            for s in self.standings()
            if s.entry.graded
            and s.entry.graded.folder
            and (force or s.status != Status.GRADED or self.records.of[s.entry.student].is_migrated)
        ]

    def standings(self) -> list[Standing]:
        earned, comments = self.book.points(self.name), self.book.comments(self.name)
        standings = []
        for entry in self.entries:
            key, record = safe_name(entry.student), self.records.of.get(entry.student)
            is_entered = key in earned and self.course.notebook(self.name, entry.student).exists()
            status, cause = self._status(entry, record, is_entered)
            notes = [*self._notes(entry, record), *(record.changes if record else ())]
            marks = (earned[key], comments[key]) if status == Status.GRADED else ({}, {})
            standings.append(Standing(entry, status, cause, notes, *marks))
        return standings

    def share(self, standings: list[Standing]) -> None:
        """Give the other members of each group its marks, in the gradebook."""
        leads = {
            safe_name(person.label): safe_name(standing.entry.student)
            for standing in standings
            for person in standing.entry.people[1:]
            if standing.score is not None
        }
        self.book.share(self.name, leads)

    def _status(self, entry: Entry, record: Record | None, is_entered: bool) -> tuple[Status, str]:
        if not entry.versions:
            return Status.NOT_HANDED_IN, ""
        if entry.graded is None:
            return entry.versions[-1].problem or Status.ERROR, entry.versions[-1].note
        is_current = record and (record.work, record.tests) == (entry.work, self.ledger.tests)
        if record is None or (entry.graded.folder and not is_current):
            return Status.PENDING, "Run psrgrade grade again."
        if record.status == Status.GRADED and not is_entered:
            return Status.PENDING, "The marks have been removed from this folder."
        return record.status, record.note

    def _notes(self, entry: Entry, record: Record | None) -> list[str]:
        notes = [f"Group work: {entry.group}."] if entry.group else []
        for version in entry.later:
            if version.problem:
                notes.append(f"A later hand-in was passed over ({version.problem}). {version.note}")
            else:
                notes.append("An older version came later, and was passed over.")
        if (
            (graded := entry.graded)
            and graded.chosen
            and {v.work for v in entry.versions} - {graded.work}
        ):
            notes.append("This version was chosen by --replace, over another.")
        if entry.left_group:
            notes.append(f"Handed in alone, so the work of {entry.left_group} does not count.")
        if entry.is_overtaken:
            notes.append(
                "The site's version came last, and is graded. If the one that came another way is "
                "newer, give it again alone, with --replace."
            )
        is_stuck = entry.graded and not entry.graded.folder
        if is_stuck and record and record.tests != self.ledger.tests:
            notes.append("The tests have changed since. To regrade, give this download again.")
        return list(dict.fromkeys(notes))
