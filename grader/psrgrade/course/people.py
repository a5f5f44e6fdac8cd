"""Work out, from all of a course's downloads and rosters, who is one person.

This is done afresh in every run, so a roster that comes later corrects an earlier guess.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from psrgrade.course.ledger import Ledger, Version
from psrgrade.downloads.roster import Member, Roster, merged
from psrgrade.downloads.senders import Sender, Site, squeezed, words
from psrgrade.errors import GraderError

Key = tuple[str, ...]  # one way in which a person is known


@dataclass
class Person:
    """`label` is their name in our tables. `senders` and `members` are by assignment."""

    label: str = ""
    senders: dict[str, list[Sender]] = field(default_factory=lambda: defaultdict(list))
    members: dict[str, Member] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return next((member.name for member in reversed(self.members.values())), "")

    @property
    def email(self) -> str:
        return next((m.email for m in reversed(self.members.values()) if m.email), "")


def rosters_of(ledgers: Mapping[str, Ledger]) -> dict[str, Roster]:
    """Canvas's and Blackboard's are the whole course's, so they serve other assignments too."""
    given = {name: ledger.roster for name, ledger in ledgers.items() if ledger.roster}
    shared = [roster for roster in given.values() if roster.site != Site.MOODLE and roster.columns]
    if not shared:
        return given
    latest = replace(shared[-1], members=[replace(m, group="") for m in shared[-1].members])
    return {
        name: merged(latest, given[name]) if name in given else latest
        for name, ledger in ledgers.items()
        if name in given or all(v.sender.site in (latest.site, Site.NONE) for v in ledger.versions)
    }


def group_named_by(sender: Sender, roster: Roster | None) -> str:
    """The group on the roster that a sender stands for, or ""."""
    members = [member for member in roster.members if member.group] if roster else []
    name = squeezed(sender.name)
    for member in members:
        # Older Moodle gives each member a copy, under the group's name and their own.
        own = (squeezed(member.name), squeezed(member.group + member.name))
        is_members = sender.site == Site.MOODLE and sender.number == member.number
        if is_members and (sender.is_anonymous or name in own):
            return member.group
    named = [member for member in members if squeezed(member.group) == name]
    if sender.site != Site.CANVAS:
        return min((member.group for member in named), key=sender.name.__ne__, default="")
    # Canvas gives the id of one member, who may since have left, as the group's name may have.
    own_row = [member for member in members if member.number == sender.number]
    if both := [member for member in own_row if member in named]:
        return both[0].group
    if sender.is_anonymous or any(resembles(sender.name, member.name) for member in own_row):
        return ""
    return next((member.group for member in [*named, *own_row]), "")


def _strangers(senders: Collection[Sender], roster: Roster | None) -> set[Sender]:
    """Those of Moodle's whose number is, on the roster, somebody else's: it is a group's id."""
    listed = {member.number: member.name for member in roster.members} if roster else {}
    # While marking is anonymous, everyone has the same name, in whatever language.
    bearers = Counter(sender.name.replace(sender.number, "") for sender in senders)
    return {
        sender
        for sender in senders
        if sender.site == Site.MOODLE
        and not sender.is_anonymous
        and bearers[sender.name.replace(sender.number, "")] == 1
        and (name := listed.get(sender.number))
        and set(words(name)).isdisjoint(words(sender.name))
        and not resembles(sender.name, name)
    }


def resembles(sent: str, listed: str) -> bool:
    """Whether a name in a file's name can be the roster's, in another order or spelling."""
    orders = (listed, " ".join(reversed(listed.split(","))), " ".join(reversed(listed.split())))
    return any(SequenceMatcher(None, squeezed(sent), squeezed(o)).ratio() > 0.6 for o in orders)


def key_of(assignment: str, sender: Sender) -> Key:
    """Moodle's numbers and Canvas's anonymous ids hold for one assignment only."""
    is_local = sender.site == Site.MOODLE or sender.is_anonymous
    return sender.site, assignment if is_local else "", sender.number or sender.name


def as_sender(site: Site, member: Member) -> Sender:
    """A member of a roster, as the site's download would name them."""
    if site == Site.BLACKBOARD:
        return Sender(site, member.number)
    name = squeezed(member.name) if site == Site.CANVAS else member.name
    return Sender(site, name or "Participant", member.number)


class People:
    """Everyone in a course. The ledgers are in the order in which they were begun."""

    def __init__(self, ledgers: Mapping[str, Ledger]) -> None:
        self.rosters = rosters_of(ledgers)
        self._parents: dict[Key, Key] = {}
        self._strangers = {
            name: _strangers({v.sender for v in ledger.versions}, self.rosters.get(name))
            for name, ledger in ledgers.items()
        }
        self._sent = [
            (name, sender)
            for name, ledger in ledgers.items()
            for sender in dict.fromkeys(version.sender for version in ledger.versions)
            if not self._is_only_a_group(name, sender)
        ]
        self._listed = [
            (name, as_sender(roster.site, member), member)
            for name, roster in self.rosters.items()
            for member in roster.members
        ]
        self._join_by_address()
        for name, ledger in ledgers.items():
            self._join_by_upload(name, ledger.versions)
        self._join_by_name()
        self._join_folders()
        self._given_up = {old for ledger in ledgers.values() for old in ledger.same}
        for ledger in ledgers.values():
            for pair in ledger.same.items():
                self._join(
                    self._key(n, sender) for n, sender in self._all() if sender.label in pair
                )
        self._people = self._gather()

    def __iter__(self) -> Iterator[Person]:
        return iter(self._people.values())

    def names(self) -> set[str]:
        """All that a download might call them: labels, addresses, logins and Canvas's ids."""
        senders = [sender for _, sender in self._all()]
        names = {s.label for s in senders} | {s.number for s in senders if s.site == Site.CANVAS}
        return names | {alias for *_, member in self._listed for alias in member.aliases}

    def check_same(self, old: str, new: str) -> None:
        """Fail unless these two labels can be one student's."""
        found = {sender.label: self.behind(name, sender) for name, sender in self._all()}
        for label in (old, new):
            if not found.get(label):
                raise GraderError(f"--same takes labels from grades.csv, and {label} is none.")
        first, second = found[old], found[new]
        if first and second and first is not second and first.members.keys() & second.members:
            raise GraderError(f"{old} and {new} are two students on the roster.")

    def behind(self, assignment: str, sender: Sender) -> Person | None:
        """The person whose id or name a sender bears. A group's own number is nobody's."""
        if self._is_only_a_group(assignment, sender):
            return None
        return self._people[self._owner(assignment, sender)]

    def _is_only_a_group(self, assignment: str, sender: Sender) -> bool:
        group = group_named_by(sender, self.rosters.get(assignment))
        return (
            bool(group) and sender.site != Site.CANVAS and squeezed(group) == squeezed(sender.name)
        )

    def _key(self, assignment: str, sender: Sender) -> Key:
        is_stranger = sender in self._strangers[assignment]
        return key_of(assignment, sender) + (sender.name,) * is_stranger

    def _owner(self, assignment: str, sender: Sender) -> Key:
        """The one key of the person whom a sender is so far known to be."""
        return self._root(self._key(assignment, sender))

    def _root(self, key: Key) -> Key:
        while key in self._parents:
            key = self._parents[key]
        return key

    def _join(self, keys: Iterable[Key]) -> None:
        first, *others = dict.fromkeys(map(self._root, keys))
        self._parents |= dict.fromkeys(others, first)

    def _all(self) -> list[tuple[str, Sender]]:
        return [*self._sent, *((name, sender) for name, sender, _ in self._listed)]

    def _join_by_address(self) -> None:
        holders = defaultdict(list)
        for name, sender, member in self._listed:
            for alias in member.aliases if sender.site == Site.MOODLE else ():
                holders[alias].append((name, self._key(name, sender)))
        for found in holders.values():
            if len(dict(found)) == len(found):  # or it is shared, like a placeholder
                self._join(key for _, key in found)

    def _join_by_upload(self, name: str, versions: list[Version]) -> None:
        """When anonymous marking ends, Canvas's file keeps its id. A format-1 record has none."""
        for version in versions:
            sender = version.sender
            if sender.site == Site.CANVAS and sender.is_anonymous and version.order:
                same = [v for v in versions if v.order == version.order]
            elif not version.folder:
                same = [v for v in versions if v.folder and _is_later_form(version, v)]
            else:
                continue
            keys = {self._key(name, v.sender) for v in same if not v.sender.is_anonymous}
            if len(keys) == 1:
                self._join([*keys, self._key(name, sender)])

    def _join_by_name(self) -> None:
        """Without addresses, Moodle's students are told by their names, if no two share one."""
        bearers = defaultdict(set)
        for name, sender in self._all():
            if sender.site == Site.MOODLE and not sender.is_anonymous:
                bearers[" ".join(words(sender.name))].add((name, self._owner(name, sender)))
        addressed = {self._owner(n, s) for n, s, member in self._listed if member.email}
        for found in bearers.values():
            keys = {key for _, key in found}
            if len(dict(found)) == len(found) and len(keys & addressed) <= 1:
                self._join(sorted(keys))

    def _join_folders(self) -> None:
        """A folder may be named after a student's label, address, login, id or name."""
        holders = defaultdict(set)
        for name, sender in self._all():
            if sender.site != Site.NONE:
                key = self._owner(name, sender)
                holders[sender.label.casefold()].add(key)
                if not (sender.is_anonymous or sender.is_named_like_a_group):
                    holders[squeezed(sender.name)].add(key)
                if sender.site == Site.CANVAS:
                    holders[sender.number].add(key)
        for name, sender, member in self._listed:
            in_order = squeezed("".join(reversed(member.name.split(","))))
            logins = (alias.partition("@")[0] for alias in member.aliases)
            for alias in (in_order, *member.aliases, *logins):
                holders[alias].add(self._owner(name, sender))
        claims = defaultdict(set)
        for name, sender in self._sent:
            found = holders.get(sender.name.casefold()) or holders.get(squeezed(sender.name), set())
            if sender.site == Site.NONE and len(found) == 1:
                claims[min(found)].add(self._key(name, sender))
        for key, folders in claims.items():
            self._join([key, *folders])

    def _gather(self) -> dict[Key, Person]:
        people: dict[Key, Person] = defaultdict(Person)
        known_as = defaultdict(list)
        for name, sender, member in self._listed:
            people[self._owner(name, sender)].members[name] = member
        for name, sender in self._sent:
            people[self._owner(name, sender)].senders[name].append(sender)
        for name, sender in self._all():
            known_as[self._owner(name, sender)].append(sender)
        taken: Counter[str] = Counter()
        for key, person in people.items():
            fit = [s for s in known_as[key] if s.label not in self._given_up] or known_as[key]
            label = min(fit, key=lambda sender: _unfitness(sender, person)).label
            taken[label] += 1
            person.label = label if taken[label] == 1 else f"{label} ({taken[label]})"
        return dict(people)


def _is_later_form(old: Version, new: Version) -> bool:
    """Whether a version of format 1, which has only a label, is from the sender of a new one."""
    label, sender = old.sender.label, new.sender
    if sender.site == Site.CANVAS and label.endswith(f"_{sender.number}"):
        return True
    if sender.site == Site.BLACKBOARD:
        return f"_{sender.label}_attempt_" in label
    is_hidden = old.sender.is_anonymous and old.sender.site == Site.CANVAS
    return "" != old.work == new.work and (is_hidden or sender.label.startswith(f"{label}_"))


def _unfitness(sender: Sender, person: Person) -> tuple[bool, ...]:
    """The first name under which a person handed in stays theirs, unless it was not their own."""
    names = [member.name for member in person.members.values()]
    is_a_groups = sender.is_named_like_a_group and not any(
        squeezed(n) == squeezed(sender.name) for n in names
    )
    is_anothers = (
        bool(names)
        and sender.site != Site.BLACKBOARD
        and not any(resembles(sender.name, name) for name in names)
    )
    is_prefixed = any(
        squeezed(m.group + m.name) == squeezed(sender.name)
        for m in person.members.values()
        if m.group
    )
    return sender.is_anonymous, sender.site == Site.NONE, is_a_groups or is_anothers or is_prefixed
