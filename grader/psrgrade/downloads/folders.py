"""Read a download in which each student has a folder, or a file, of their own name."""

import re
from collections import defaultdict
from collections.abc import Collection

from psrgrade.downloads.files import Entry
from psrgrade.downloads.senders import (
    Owned,
    Sender,
    Site,
    is_impersonal_word,
    is_personal,
    squeezed,
    words,
)
from psrgrade.errors import GraderError

_A_CLASS = 4  # so many differently named notebooks or folders are not one student's
_COPY = re.compile(r"(?i)([ _-]*\(\d+\)|[ _-]+(copy|final|old|new|draft|late|v ?\d)[ \d]*)+$")

Place = tuple[str, ...]  # the path of a student's folder or file


def by_name(entries: list[Entry], assignment: str, known: Collection[str]) -> list[Owned]:
    """A file belongs to the first name on its path that could be a person's."""
    work = [entry for entry in entries if entry.is_work]
    places = _places(work, 0, assignment, known)
    depth = min((len(place) - 1 for place in places), default=_wrappers(entries, assignment))
    # Among students' folders, `late/cy.ipynb` is somebody's, and `scratch/a.ipynb` names nobody.
    places = {p for p in places if len(p) == depth + 1 or len(p[-1].partition(".")[0]) > 1}
    # Beside these stand the students who have no notebook, or a name like `late`.
    for entry in entries:
        place = entry.parts[: depth + 1]
        if len(place) == depth + 1 and (entry.opener is None or len(entry.parts) > len(place)):
            if any(other[: depth + 1] == place for other in places):
                continue
            named_as_work = squeezed(assignment) in squeezed(place[-1])
            if is_personal(place[-1], assignment) or (
                places and entry.is_work and not named_as_work
            ):
                places.add(place)
    return _owned(entries, places, assignment, known)


def at_depth(
    depth: int, entries: list[Entry], assignment: str, known: Collection[str]
) -> list[Owned]:
    """Each folder or notebook that lies in `depth` folders is a student."""
    places = {
        entry.parts[: depth + 1]
        for entry in entries
        if len(entry.parts) > depth + 1
        or (len(entry.parts) == depth + 1 and (entry.is_work or entry.opener is None))
    }
    return _owned(entries, places, assignment, known)


def _wrappers(entries: list[Entry], assignment: str) -> int:
    """How many folders that name nobody lie around everything."""
    depth = 0
    while len(names := {e.parts[depth] for e in entries if len(e.parts) > depth + 1}) == 1:
        if is_personal(names.pop(), assignment):
            break
        depth += 1
    return depth


def _name(entry: Entry, depth: int) -> str:
    is_file = entry.opener is not None and depth == len(entry.parts) - 1
    name = entry.parts[depth]
    return re.sub(r"(?i)(\.ipynb)?\.[^.]*$|^[^.]*$", "", name) if is_file else name


def _first_names(
    work: list[Entry], start: int, assignment: str, known: Collection[str]
) -> dict[Place, list[Entry]]:
    found = defaultdict(list)
    for entry in work:
        for depth in range(start, len(entry.parts)):
            if (name := _name(entry, depth)) in known or is_personal(name, assignment):
                found[entry.parts[: depth + 1]].append(entry)
                break
    return found


def _places(work: list[Entry], start: int, assignment: str, known: Collection[str]) -> set[Place]:
    """The students' places. What seem to be theirs may be folders of whole classes."""
    owners = _first_names(work, start, assignment, known)
    within = {}
    for place, held in owners.items():
        inner = _first_names(held, len(place), assignment, known)
        within[place] = {
            other: _name(entries[0], len(other) - 1)
            for other, entries in inner.items()
            if squeezed(place[-1]) not in squeezed(other[-1])
        }
        if place[-1] in known or not within[place]:
            return set(owners)
    names = {name for inner in within.values() for name in inner.values()}
    crowd = max(map(len, within.values()), default=0)
    each_has_known = all(set(inner.values()) & set(known) for inner in within.values())
    if (within and each_has_known) or (crowd >= _A_CLASS and len(owners) == 1):
        return set().union(*(_places(v, len(k), assignment, known) for k, v in owners.items()))
    files = {entry.parts for entry in work}
    in_folders = all(inner.keys() - files for inner in within.values())
    # Alone, `ana/x.ipynb` is Ana's, and so is `ana/x.ipynb` beside `ana/td-sr.ipynb`.
    all_named = sum(map(len, within.values())) == len(work)
    if len(owners) == 1:
        # But `late work of May/x.ipynb` may be x's.
        outer = [word for place in owners if "@" not in place[-1] for word in words(place[-1])]
        is_mixed = any(map(is_impersonal_word, outer))
        is_unclear = in_folders or (all_named and (crowd > 1 or is_mixed))
    else:
        is_unclear = len(names) > crowd and (in_folders or (crowd > 1 and all_named))
    if is_unclear:
        place = max(within, key=lambda place: len(within[place]))
        raise GraderError(
            f"Two layouts fit. Is {'/'.join(place)} a student, or a folder of students "
            f"({', '.join(sorted(within[place].values())[:3])})? Add --layout folders if the "
            "download's own folders are the students, or --layout nested if those inside them are."
        )
    return set(owners)


def _owned(
    entries: list[Entry], places: set[Place], assignment: str, known: Collection[str]
) -> list[Owned]:
    loose = {e: _name(e, len(e.parts) - 1) for e in entries if e.opener and e.parts in places}
    loose = _without_affixes(loose, assignment, known)
    named = {*loose.values(), *known}
    owned = []
    for entry in entries:
        depths = (d for d in range(len(entry.parts)) if entry.parts[: d + 1] in places)
        if entry in loose:
            student, original = loose[entry], entry.parts[-1]
        elif (depth := next(depths, None)) is not None:
            student, original = entry.parts[depth], "/".join(entry.parts[depth + 1 :])
        elif entry.opener and (student := _named_in(entry, named, assignment)):
            original = entry.parts[-1]
        else:
            continue
        owned.append(Owned(entry, Sender(Site.NONE, student), original))
    return owned


def _named_in(entry: Entry, students: Collection[str], assignment: str) -> str:
    """Whose loose file it is, as with ana.pdf or td-sr_ana_answers.pdf; or "" if nobody's."""
    stem = _name(entry, len(entry.parts) - 1)
    if stem in students or entry.is_work:
        return stem if stem in students else ""
    named = (s for s in students if s in stem and not re.fullmatch(r"\d{1,4}", s))
    for student in sorted(named, key=len, reverse=True):
        before, _, after = stem.partition(student)
        is_apart = not before[-1:].isalnum() and not after[:1].isalnum()
        if is_apart and not is_personal(f"file {before} {after}", assignment):
            return student
    return ""


def _without_affixes(
    stems: dict[Entry, str], assignment: str, known: Collection[str]
) -> dict[Entry, str]:
    """`ana_td-sr` is Ana's. So is `ana (1)`, if there is an `ana`."""
    name = re.escape(assignment)
    title = re.compile(rf"(?i)^{name}( ?\(\d+\))?[ _-]+|[ _-]+{name}\b")
    stems = {e: stem if stem in known else title.sub("", stem) for e, stem in stems.items()}
    bases = [_COPY.sub("", stem) for stem in stems.values()]
    return {
        entry: base if stem not in known and (base in known or bases.count(base) > 1) else stem
        for (entry, stem), base in zip(stems.items(), bases, strict=True)
    }
