"""Sort an assignment's versions into entries: each is marked once, for one person or a group."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from psrgrade.course.ledger import Ledger, Version, newest
from psrgrade.course.people import People, Person, group_named_by, resembles
from psrgrade.downloads.senders import Sender, Site

_NEVER_AN_ANSWER = (".py", ".pyc", ".csv", ".npy", ".npz", ".json", ".toml", ".yml", ".yaml")


@dataclass
class Entry:
    """The marks are kept under the first of the `people`. `versions` is empty if none came."""

    people: list[Person]
    group: str = ""
    versions: list[Version] = field(default_factory=list)
    left_group: str = ""  # which has a version too

    @property
    def student(self) -> str:
        return self.people[0].label

    @cached_property
    def graded(self) -> Version | None:
        return newest(self.versions)

    @cached_property
    def later(self) -> list[Version]:
        """What came after the version that is graded, and is not the same work."""
        if self.graded is None:
            return []
        start = max(i for i, version in enumerate(self.versions) if version is self.graded)
        return [v for v in self.versions[start + 1 :] if v.problem or v.work != self.graded.work]

    @property
    def is_overtaken(self) -> bool:
        """Whether a site's version, whose date is unknown, replaced one that came another way."""
        graded = self.graded
        if graded is None or graded.chosen or graded.sender.site == Site.NONE:
            return False
        by_hand = (v for v in self.versions if v.sender.site == Site.NONE and v.folder)
        return any(not v.problem and v.work != graded.work for v in by_hand)

    @cached_property
    def other_files(self) -> list[tuple[str, str]]:
        """The folder and name of each file, besides the notebook, that could hold an answer.

        A notebook that is handed in again by itself leaves the earlier one's in force.
        """
        until = [i for i, version in enumerate(self.versions) if version is self.graded]
        earlier = reversed(self.versions[: max(until, default=-1) + 1])
        beside = next(filter(None, (_other_files(v) for v in earlier if not v.problem)), [])
        return beside + [file for v in self.versions if v.problem for file in _other_files(v)]

    @property
    def work(self) -> str:
        """Changes with anything of the student's that could change a mark."""
        assert self.graded
        others = sorted({(folder.rpartition("-")[2], name) for folder, name in self.other_files})
        extra = hashlib.sha256(repr(others).encode()).hexdigest()[:8] if others else ""
        return self.graded.work + extra


def _other_files(version: Version) -> list[tuple[str, str]]:
    names = (name for name in version.files if name != version.notebook)
    return [(version.folder, name) for name in names if not name.endswith(_NEVER_AN_ANSWER)]


def entries(name: str, ledger: Ledger, people: People) -> list[Entry]:
    """One for each group or person who handed in, and for each on the roster who did not."""
    roster = people.rosters.get(name)
    listed = [person for person in people if name in person.members]
    senders = dict.fromkeys(version.sender for version in ledger.versions)
    behind = {sender: people.behind(name, sender) for sender in senders}
    groups = {s: group_named_by(s, roster) or _unlisted_group(s, name, behind[s]) for s in senders}
    migrated = {version.sender for version in ledger.versions if not version.folder}
    for sender, person in behind.items():
        if person and not groups[sender]:
            group = max(groups[other] for other in person.senders[name])
            # An anonymous or migrated upload is of the group that it became. So is that of the
            # one member through whom an unlisted group is known.
            is_unlisted = name in person.members and not person.members[name].group
            groups[sender] = (
                group if sender.is_anonymous or sender in migrated or is_unlisted else ""
            )

    # A Moodle group keeps its id when it is renamed, and format 1 knew it only by its label.
    for sender in [s for s in senders if groups[s] and behind[s] is None]:
        for other, person in behind.items():
            is_same = other.label == sender.label or "" != other.number == sender.number
            if is_same and person and name not in person.members:
                groups[other] = groups[sender]

    found: dict[tuple[str, str], Entry] = {}
    for version in ledger.versions:
        group, person = groups[version.sender], behind[version.sender]
        key = group, "" if group or not person else person.label
        entry = found.setdefault(key, Entry([], group))
        entry.versions.append(version)
        if person and all(person is not other for other in entry.people):
            entry.people.append(person)

    # Whoever handed in alone has a mark of their own, even if their group has one too.
    alone = {label for group, label in found if not group}
    members = defaultdict(list)
    for person in listed:
        members[person.members[name].group].append(person)
    for entry in found.values():
        if entry.group:
            everyone = {p.label: p for p in members[entry.group] or entry.people}
            entry.people = [everyone[label] for label in sorted(everyone.keys() - alone)]
            for label in everyone:
                if ("", label) in found:
                    found["", label].left_group = entry.group
            alone |= everyone.keys()
    absent = [Entry([p]) for p in listed if p.label not in alone and p.name != "Student, Test"]
    present = [entry for entry in found.values() if entry.people]
    return sorted([*present, *absent], key=lambda entry: entry.student)


def _unlisted_group(sender: Sender, assignment: str, person: Person | None) -> str:
    """Canvas puts a group's name before one member's id. With a roster, that shows."""
    member = person.members.get(assignment) if person else None
    is_canvas = sender.site == Site.CANVAS and not sender.is_anonymous
    if (
        is_canvas
        and member
        and sender.is_named_like_a_group
        and not resembles(sender.name, member.name)
    ):
        return sender.name
    return ""
