"""What the course site imports: its own table of marks, and the names of the feedback files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from psrgrade.course.people import Person
from psrgrade.course.standing import Class, Standing
from psrgrade.course.storage import safe_name
from psrgrade.downloads.roster import Member
from psrgrade.downloads.senders import Sender, Site, is_personal, squeezed, words
from psrgrade.errors import GraderError
from psrgrade.publishing.tables import BOM, Field, table


@dataclass
class Upload:
    """`files` says whose each name in the zip of feedback is. `notes` are for the report."""

    marks: str = ""
    files: dict[str, tuple[Standing, Person]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def prepare(group: Class, standings: list[Standing]) -> Upload:
    """A student with no score has no row, since a site takes an empty cell for a change."""
    sent = (version.sender.site for version in reversed(group.ledger.versions))
    site = group.roster.site if group.roster else next(filter(None, sent), Site.NONE)
    sites = {Site.CANVAS: _Canvas, Site.MOODLE: _Moodle, Site.BLACKBOARD: _Blackboard}
    return sites.get(site, _Plain)(group, standings, site).upload


def columns_named(text: str, columns: dict[str, float]) -> list[str]:
    """The site's headings that are this text, with or without their id."""
    return [h for h in columns if squeezed(text) in (squeezed(h), squeezed(_title(h)))]


def check_column(text: str, columns: dict[str, float]) -> None:
    if columns and len(columns_named(text, columns)) != 1:
        raise GraderError(f"--column {text!r} must name one of: {', '.join(columns)}.")


def _title(heading: str) -> str:
    return heading.rpartition(" [Total Pts")[0] or heading.rpartition(" (")[0] or heading


def _is_about(heading: str, name: str, title: str) -> bool:
    """`Homework 2: td-sr` is about td-sr. `td-sr reading quiz` may be another assignment."""
    spaced = f" {' '.join(words(heading))} "
    holds = any(f" {' '.join(words(text))} " in spaced for text in (name, title))
    return holds and not is_personal(f"assignment {heading}", f"{name} {title}")


class _Plain:
    """For a class with no site: a student and a score, and a page named after each student."""

    def __init__(self, group: Class, standings: list[Standing], site: Site) -> None:
        self.group, self.site, self.upload = group, site, Upload()
        self.note = self.upload.notes.append
        self.most = sum(group.most.values())
        self.heading, self.out_of = self._column()
        if self.out_of != self.most:
            self.note(f"Scores are scaled from {self.most:g} to {site}'s {self.out_of:g} points.")
        rows, unknown = [], []
        for standing in (s for s in standings if s.entry.versions):
            known = [(p, member) for p in standing.entry.people if (member := self.member(p))]
            unknown += [p.label for p in standing.entry.people if not self.member(p)]
            if standing.score is not None:
                score = self.scaled(standing.score)
                rows += [self.row(member, score) for _, member in known]
            self.upload.files |= {name: (standing, p) for name, p in self.names(standing, known)}
        self.upload.marks = self.table(rows)
        if unknown:
            self.note(f"{self.why_unknown()} Left out of the marks: {', '.join(unknown)}.")

    def _column(self) -> tuple[str, float]:
        """The site's column for this assignment, and what it is out of. None is ever guessed."""
        columns = self.group.roster.columns if self.group.roster else {}
        ledger, name = self.group.ledger, self.group.name
        if self.site == Site.MOODLE:
            found = list(columns)
        elif ledger.column:
            found = columns_named(ledger.column, columns)
        else:
            found = columns_named(name, columns) or [
                heading for heading in columns if _is_about(_title(heading), name, ledger.title)
            ]
        if len(found) == 1:
            if self.site != Site.MOODLE:
                self.note(f"The marks are for the column {found[0]}.")
            return found[0], columns[found[0]] or self.most
        if columns:
            self.note(
                f"No one column of the roster is {name}'s, so {self.site} will ask which it is. "
                "To say so here, add --column with its title."
            )
        return ledger.column or name, self.most

    def scaled(self, score: float) -> float:
        return round(score * self.out_of / self.most, 2) if self.out_of != self.most else score

    def member(self, person: Person) -> Member | None:
        return Member(person.label, person.label)

    def sender(self, person: Person) -> Sender | None:
        senders = (s for s in person.senders.get(self.group.name, []) if s.site == self.site)
        return min(senders, key=lambda sender: sender.is_anonymous, default=None)

    def row(self, member: Member, score: float) -> list[Field]:
        return [member.number, score]

    def table(self, rows: list[list[Field]]) -> str:
        return BOM + table(["student", self.heading], rows)

    def names(
        self, standing: Standing, known: list[tuple[Person, Member]]
    ) -> Iterator[tuple[str, Person]]:
        for person, member in known:
            yield f"{safe_name(member.number)}/{self.group.name}.html", person

    def why_unknown(self) -> str:
        return f"Not everyone's id on {self.site} is known. Give --roster, or use --same."


class _Blackboard(_Plain):
    def member(self, person: Person) -> Member | None:
        sender = self.sender(person)
        unlisted = Member(sender.name, sender.name) if sender else None
        return person.members.get(self.group.name) or unlisted

    def table(self, rows: list[list[Field]]) -> str:
        return table(["Username", self.heading], rows)


class _Canvas(_Plain):
    def member(self, person: Person) -> Member | None:
        senders = (sender for sent in person.senders.values() for sender in sent)
        named = [s for s in senders if s.site == Site.CANVAS and not s.is_anonymous]
        unlisted = Member(named[0].number, named[0].name, cells=[""]) if named else None
        return person.members.get(self.group.name) or unlisted

    def row(self, member: Member, score: float) -> list[Field]:
        return [member.name, member.number, *member.cells, score]

    def table(self, rows: list[list[Field]]) -> str:
        worth: list[Field] = ["Points Possible", "", "", self.out_of]
        return table(["Student", "ID", "Section", self.heading], [worth, *rows])

    def names(
        self, standing: Standing, known: list[tuple[Person, Member]]
    ) -> Iterator[tuple[str, Person]]:
        """Canvas finds the student by the first two numbers, and passes a group's on to all of it.

        It shows the file under the name of the latest upload, so it must be of that kind.
        """
        entry = standing.entry
        if entry.group and not any(member.group for _, member in known):
            self.note(
                f"{entry.group} seems to be a group. Canvas gives its score to every member. To "
                "see them here too, give Canvas's list of groups as a second --roster."
            )
        uploads = [version for version in entry.versions if version.sender.site == Site.CANVAS]
        latest = max(reversed(uploads), key=lambda version: version.order, default=None)
        suffix = latest.original.lower().rpartition(".")[2] if latest and latest.order else ""
        if latest and suffix in ("ipynb", "zip", "html"):
            name, number = squeezed(latest.sender.name), latest.sender.number
            name = name if name.strip("0123456789") else "student"
            head = number if latest.sender.is_anonymous else f"{name}_{number}"
            yield f"{head}_{latest.order}_feedback.{suffix}", entry.people[0]
        else:
            self.note(
                f"{entry.student} has no notebook on Canvas to attach feedback to. Send their page."
            )

    def why_unknown(self) -> str:
        if any(version.sender.is_anonymous for version in self.group.ledger.versions):
            return (
                "Canvas imports no marks while marking is anonymous. Afterwards, download and "
                "grade again, and join any that are left to their students with --same."
            )
        return super().why_unknown()


class _Moodle(_Plain):
    def member(self, person: Person) -> Member | None:
        if self.group.roster:
            return person.members.get(self.group.name)
        # A group's number would be taken for some participant's.
        sender = self.sender(person)
        if sender and not sender.is_named_like_a_group and not self._is_of_groups:
            cells = [f"Participant {sender.number}", sender.name, "", "-"]
            return Member(sender.number, sender.name, cells=cells)
        return None

    @cached_property
    def _is_of_groups(self) -> bool:
        """Moodle gives each person two names, so a class of single words is of groups."""
        senders = {v.sender for v in self.group.ledger.versions if v.sender.site == Site.MOODLE}
        return len(senders) > 1 and all(
            s.name.isascii() and " " not in s.name and not s.is_anonymous for s in senders
        )

    @property
    def headings(self) -> list[str]:
        least = ["Identifier", "Full name", "Grade", "Last modified (grade)"]
        return self.group.roster.headings if self.group.roster else least

    def _column(self) -> tuple[str, float]:
        if self.group.roster:
            return super()._column()
        self.note(
            f"Without --roster, the worksheet assumes English, a maximum of {self.most:g} and no "
            "groups, and students who share a name cannot be followed between assignments."
        )
        return "Grade", self.most

    def scaled(self, score: float) -> float:
        return min(super().scaled(score), self.out_of)  # Moodle skips a grade above its maximum

    def row(self, member: Member, score: float) -> list[Field]:
        column = self.headings.index(self.heading)
        return [*member.cells[:column], score, *member.cells[column + 1 :]]

    def table(self, rows: list[list[Field]]) -> str:
        return table(self.headings, rows)

    def names(
        self, standing: Standing, known: list[tuple[Person, Member]]
    ) -> Iterator[tuple[str, Person]]:
        """Moodle splits the folder's name at its underscores, and takes the second part."""
        for person, member in known:
            name = safe_name(member.name.replace("_", " ") or "Participant").replace("_", "-")
            yield f"{name}_{member.number}_assignsubmission_file_/{self.group.name}.html", person
