"""Read the names that Canvas, Moodle and Blackboard give to the files of a download.

Each reader takes all the entries, and returns those whose names fit. `known` holds the labels
and the ids of the students whom the course or its roster already has.
"""

import math
import os
import re
import statistics
from collections.abc import Collection

from psrgrade.downloads.files import Entry
from psrgrade.downloads.senders import Owned, Sender, Site, is_personal, squeezed
from psrgrade.errors import GraderError

# name_LATE_userid_fileid_original. Anonymous marking has no name, and a typed entry no file id.
_FILE = r"_(?:(?P<file>[1-9]\d*)_(?P<original>.+)|text\.html|link\.html)"
_USER = r"_(?P<late>(?:LATE|late)_)?(?P<id>[1-9]\d*)"
_CANVAS_ANONYMOUS = re.compile(rf"(?P<name>)(?P<late>LATE_)?(?P<id>anon_[A-Za-z0-9]+){_FILE}")
_CANVAS = re.compile(rf"(?P<name>[^.\s]*?){_USER}{_FILE}")
_CANVAS_NUMBERED = re.compile(rf"(?P<name>[^.\s]*?_\d+){_USER}{_FILE}")  # as in group_3
_NUMBERED_NAME = re.compile(r"[^\W_]*[^\W\d_][^\W_]*_?\d{1,3}")
_DATED = re.compile(r"20\d\d_\d\d?_\d\d?(?!\d)|\d\d?_\d\d?_20\d\d(?!\d)|20\d{6}_\d{4}(\d\d)?_")
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<original>.*))?")
_BLACKBOARD = re.compile(
    r"(?P<head>.+_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<original>.+)|\.txt)"
)


def moodle(entries: list[Entry], assignment: str, known: Collection[str]) -> list[Owned]:
    found = []
    for entry in entries:
        for depth, part in enumerate(entry.parts):
            if match := _MOODLE.fullmatch(part):
                inside = filter(None, [match["original"], *entry.parts[depth + 1 :]])
                sender = Sender(Site.MOODLE, match["name"], match["id"])
                found.append(Owned(entry, sender, "/".join(inside), "/".join(entry.parts[:depth])))
                break
    return found


def canvas(
    entries: list[Entry], assignment: str, known: Collection[str], is_sure: bool = False
) -> list[Owned]:
    """Unless it `is_sure` that they are Canvas's, a name such as hw_1_101_ana is passed over."""
    possible = {entry: _canvas_readings(entry.parts[-1]) for entry in entries if entry.opener}
    matches = [match for found in possible.values() for match in found]
    is_flat = len({entry.parts[:-1] for entry, found in possible.items() if found}) == 1
    groups = _numbered_groups(matches) if is_flat else set()
    numbered = {match["name"] for match in matches if _NUMBERED_NAME.fullmatch(match["name"])}
    # Among people's names, a word such as `new` is one too.
    people = {match["name"] for match in matches if is_personal(match["name"], assignment)}

    def fits(match: re.Match[str]) -> bool:
        name, number = match["name"], match["id"]
        is_known = is_flat and number in known and (name.isalnum() or name in numbered)
        is_word = is_flat and len(people) > 1 and name.isalpha() and name != squeezed(assignment)
        is_named = number.startswith("anon_") or name in people or is_word
        return is_sure or is_known or is_named or name in groups

    readings = {e: kept for e, found in possible.items() if (kept := list(filter(fits, found)))}
    sure = [
        int(m["file"]) for found in readings.values() for m in found if found == [m] and m["file"]
    ]
    owned = []
    for entry, found in readings.items():
        match = found[0] if len(found) == 1 else _likelier(found, sure, known)
        sender = Sender(Site.CANVAS, match["name"], match["id"])
        original = match["original"] or entry.parts[-1].rpartition("_")[2]
        folder, order = "/".join(entry.parts[:-1]), int(match["file"] or 0)
        owned.append(Owned(entry, sender, original, folder, order, bool(match["late"])))
    return owned


def _canvas_readings(name: str) -> list[re.Match[str]]:
    if anonymous := _CANVAS_ANONYMOUS.fullmatch(name):
        return [anonymous]
    matches = filter(None, (pattern.fullmatch(name) for pattern in (_CANVAS, _CANVAS_NUMBERED)))
    undated = (match for match in matches if not _DATED.match(name, match.start("id")))
    return list({match.span("id"): match for match in undated}.values())


def _numbered_groups(matches: list[re.Match[str]]) -> set[str]:
    """Canvas names groups after their set: project1, project2. Each comes with one member's id."""
    pairs = {(m["name"], m["id"]) for m in matches if _NUMBERED_NAME.fullmatch(m["name"])}
    names, numbers = {name for name, _ in pairs}, {number for _, number in pairs}
    return names if len(names) > 1 and len(numbers) == len(pairs) else set()


def _likelier(
    readings: list[re.Match[str]], other_files: list[int], known: Collection[str]
) -> re.Match[str]:
    """In `a_3_103_9003_x`, either the name ends in 3, or the original name begins with 9003."""
    plain, numbered = readings
    if len(listed := [match for match in readings if match["id"] in known]) == 1:
        return listed[0]
    first, second, third = (int(n or 0) for n in (plain["id"], plain["file"], numbered["file"]))
    if not third:  # a typed entry, whose "file id" is the user's
        return numbered if first < 100 else plain
    # Files are numbered through the whole site, so those of one assignment have similar ids.
    if other_files:
        usual = statistics.median(other_files)
        return numbered if abs(math.log(third / usual)) < abs(math.log(second / usual)) else plain
    return numbered if first < 100 and first < second < third else plain


def blackboard(entries: list[Entry], assignment: str, known: Collection[str]) -> list[Owned]:
    matches = {e: m for e in entries if e.opener and (m := _BLACKBOARD.fullmatch(e.parts[-1]))}
    usernames, typed = {}, set()
    for entry, match in matches.items():
        if not match["original"] and not entry.refusal:  # the receipt: "Name: Ana Ruiz (aruiz)"
            receipt = entry.read().decode(errors="replace").strip()
            if re.search(r"Submission Field:\s*(?!There is no student|Comments:)\S", receipt):
                typed.add(entry)
            named = re.search(r"\(([^()]+)\)\s*$", receipt.partition("\n")[0])
            if named and match["head"].endswith(f"_{named[1]}"):
                usernames[match["head"]] = named[1]
    heads = {match["head"] for match in matches.values()}
    title = _blackboard_title(heads, usernames, assignment, known) if heads else ""
    return [
        Owned(
            entry,
            Sender(Site.BLACKBOARD, usernames.get(m["head"], m["head"].removeprefix(title))),
            m["original"] or ("typed.txt" if entry in typed else ""),
            m["time"],
            int(m["time"].replace("-", "")),
        )
        for entry, m in matches.items()
    ]


def _blackboard_title(
    heads: set[str], usernames: dict[str, str], assignment: str, known: Collection[str]
) -> str:
    """What precedes every username. Both the title and a username may hold underscores."""
    for head, username in usernames.items():
        return head.removesuffix(username)
    shared = os.path.commonprefix(sorted(heads))  # noqa: RUF071 (these are not paths)
    titles = [shared[: end + 1] for end, character in enumerate(shared) if character == "_"]
    listed = [t for t in titles if any(head.removeprefix(t) in known for head in heads)]
    named = [title for title in titles if squeezed(title).endswith(squeezed(assignment))]
    if (
        choice := listed[:1]
        or named[-1:]
        or (titles[-1:] if len(heads) > 1 or not titles[1:] else [])
    ):
        return choice[0]
    raise GraderError(
        f"In Blackboard's name {min(heads)}_attempt_…, it is not clear where the title ends and "
        "the username begins. Keep the .txt receipts in the download."
    )
