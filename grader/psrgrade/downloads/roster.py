"""Read the list of a class, as a course site exports it and a spreadsheet saves it again."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from psrgrade.downloads.senders import Site
from psrgrade.errors import GraderError

MAX_MEGABYTES = 50
WORKSHEET_HEADINGS = ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"]
_GROUP_HEADINGS = (
    "group",
    "group_name",
    "group name",
    "gruppe",
    "groupe",
    "grupo",
    "gruppo",
    "groep",
)
_ALIAS_HEADINGS = ("sis user id", "sis login id", "user_id", "login_id", "id number", "username")
_PARTICIPANT = re.compile(r"\D+?\s*(\d+)")
_LINES_ABOVE_THE_HEADER = 30

Row = tuple[int, list[str]]  # with its line's number


@dataclass(frozen=True)
class Member:
    """`aliases` are e-mail addresses, logins and the like. `cells` go back to the site."""

    number: str
    name: str
    aliases: list[str] = field(default_factory=list)
    group: str = ""
    cells: list[str] = field(default_factory=list)

    @property
    def email(self) -> str:
        return next((alias for alias in self.aliases if "@" in alias), "")


@dataclass(frozen=True)
class Roster:
    """`columns` gives the heading of each column for marks, and what it is out of, or 0.

    `headings` are those of the members' cells.
    """

    site: Site
    members: list[Member]
    columns: dict[str, float] = field(default_factory=dict)
    headings: list[str] = field(default_factory=list)


def merged(earlier: Roster | None, later: Roster) -> Roster:
    """The later roster, with what only the earlier has: Canvas lists its groups in another file."""
    if earlier is None or not (earlier.site == later.site == Site.CANVAS):
        return later
    grouped = later if any(member.group for member in later.members) else earlier
    listed = earlier if earlier.columns and not later.columns and grouped is later else later
    groups = {member.number: member.group for member in grouped.members}
    members = {m.number: m for m in [*(later.members if grouped is later else ()), *listed.members]}
    return replace(
        listed, members=[replace(m, group=groups.get(n, "")) for n, m in members.items()]
    )


def read_roster(path: Path) -> Roster:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise GraderError(f"The roster {path} is larger than {MAX_MEGABYTES} MB.")
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
            if roster := _recognised([row for row in rows if any(row[1])]):
                return _checked(roster)
    except UnicodeDecodeError:
        raise GraderError(
            f"The roster {path} is not UTF-8 text. Open it in a spreadsheet, and save it as "
            "CSV UTF-8."
        ) from None
    except (ValueError, csv.Error) as error:
        raise GraderError(f"In the roster {path}, {error}.") from None
    except OSError as error:
        raise GraderError(f"Cannot read the roster {path}: {error.strerror}.") from None
    raise GraderError(
        f"{path} has no heading row that is known. A roster is Canvas's gradebook (Student, ID, …) "
        "or list of groups (name, canvas_user_id, …), Moodle's grading worksheet (Identifier, "
        "Full name, …, Grade, …), or Blackboard's Grade Center (…, Username, …)."
    )


class _Table:
    def __init__(self, headings: list[str], rows: list[Row]) -> None:
        self.headings = headings
        self.keys = [heading.casefold() for heading in headings]
        self.rows = []
        for line, cells in rows:
            if any(cells[len(headings) :]):
                raise ValueError(f"line {line} has more cells than there are headings")
            if cells != headings:
                self.rows.append((line, (cells + [""] * len(headings))[: len(headings)]))

    def cell(self, cells: list[str], *keys: str) -> str:
        return next((cells[self.keys.index(key)] for key in keys if key in self.keys), "")

    def member(self, cells: list[str], number: str, name: str, kept: list[str]) -> Member:
        aliases = [self.cell(cells, key) for key in _ALIAS_HEADINGS]
        aliases = [*(c for c in cells if re.fullmatch(r"\S+@\S+\.\S+", c)), *filter(None, aliases)]
        aliases = list(dict.fromkeys(alias.casefold() for alias in aliases))
        return Member(number, name, aliases, self.cell(cells, *_GROUP_HEADINGS), kept)


def _recognised(rows: list[Row]) -> Roster | None:
    for index, (_, headings) in enumerate(rows[:_LINES_ABOVE_THE_HEADER]):
        keys, below = {heading.casefold() for heading in headings}, rows[index + 1 :]
        read: Callable[[_Table], Roster] | None = None
        if "canvas_user_id" in keys or ("id" in keys and keys & {"student", "lastname"}):
            read = _canvas
        elif "identifier" in keys or _is_translated_worksheet(headings, below):
            read = _moodle
        elif {"username", "last name"} <= keys:
            read = _blackboard
        if read and len(headings) > 1:
            return read(_Table(headings, below))
    return None


def _is_translated_worksheet(headings: list[str], below: list[Row]) -> bool:
    dated = sum("(" in heading for heading in headings) >= 2
    return dated and bool(below) and all(_PARTICIPANT.fullmatch(cells[0]) for _, cells in below)


def _canvas(table: _Table) -> Roster:
    columns = {h: 0.0 for h in table.headings if re.search(r"\(\d+\)$", h)}
    members = []
    for line, cells in table.rows:
        parts = (table.cell(cells, "lastname"), table.cell(cells, "firstname"))
        name = table.cell(cells, "student", "name") or ", ".join(filter(None, parts))
        number = table.cell(cells, "canvas_user_id", "id")
        if "points possible" in name.casefold():
            columns = {h: _maximum(cells[table.headings.index(h)], line) for h in columns}
        elif whole := re.fullmatch(r"0*(\d+)(?:[.,]0+)?", number):
            section = table.cell(cells, "section", "sections")
            members.append(table.member(cells, whole[1], name, [section]))
        elif name or number:  # the row that says "Manual Posting" has neither
            raise ValueError(f"line {line} has {number!r} where {name!r} should have an ID")
    return Roster(Site.CANVAS, members, columns, ["Section"])


def _moodle(table: _Table) -> Roster:
    proper = {heading.casefold(): heading for heading in WORKSHEET_HEADINGS}
    headings = [
        proper.get(key, given) for key, given in zip(table.keys, table.headings, strict=True)
    ]
    if "Identifier" in headings:
        if absent := [h for h in ("Grade", "Last modified (grade)") if h not in headings]:
            raise ValueError(f"there is no column {absent[0]!r}, which Moodle needs")
        identifier, grade = headings.index("Identifier"), headings.index("Grade")
        names = [table.cell(cells, "full name") for _, cells in table.rows]
        most = [_maximum(table.cell(cells, "maximum grade"), line) for line, cells in table.rows]
        kept = [i for i, h in enumerate(headings) if h and h.casefold() != "feedback comments"]
    else:
        # In another language the order tells: the maximum is the last column that is one number.
        values = [{_number(cells[i]) for _, cells in table.rows} for i in range(len(headings))]
        constant = [i for i, found in enumerate(values) if len(found) == 1 and 0 not in found]
        if not constant:
            raise ValueError(
                "no column holds the maximum grade. Marks on a scale are not filled in"
            )
        identifier, grade, most = 0, constant[-1] - 1, list(values[constant[-1]])
        names = [cells[1] if grade > 2 else "" for _, cells in table.rows]
        kept = list(range(1 + max(i for i, heading in enumerate(headings) if "(" in heading)))
    if "scale" in table.keys:
        raise ValueError("the grade is on a scale. Set the assignment's grade type to Point")
    members = []
    for (line, cells), name in zip(table.rows, names, strict=True):
        if not (participant := _PARTICIPANT.fullmatch(cells[identifier])):
            raise ValueError(f"line {line} has {cells[identifier]!r} in place of a participant")
        if cells[identifier].casefold().startswith("participant"):  # Moodle counts the letters
            cells[identifier] = f"Participant {participant[1]}"
        members.append(table.member(cells, participant[1], name, [cells[i] for i in kept]))
    columns = {headings[grade]: max(most, default=0)}
    return Roster(Site.MOODLE, members, columns, [headings[i] for i in kept])


def _blackboard(table: _Table) -> Roster:
    members = []
    for line, cells in table.rows:
        if not (username := table.cell(cells, "username")):
            raise ValueError(f"line {line} has no username")
        name = ", ".join(table.cell(cells, key) for key in ("last name", "first name"))
        members.append(table.member(cells, username, name, []))
    totals = {h: re.search(r"\[Total Pts: ([\d.,]+).*\|\d+$", h) for h in table.headings}
    return Roster(Site.BLACKBOARD, members, {h: _number(m[1]) for h, m in totals.items() if m})


def _number(text: str) -> float:
    """A maximum, written with a decimal point or comma; or 0 if the text is none."""
    if re.fullmatch(r"(?i)\d(?:[.,]\d+)?e\+?\d\d?", text):  # from a spreadsheet's narrow column
        return float(text.replace(",", "."))
    match = re.fullmatch(r"(\d+(?:[., ]\d{3})*?)(?:[.,](\d{1,2}|\d{4,}))?", text)
    return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0")) if match else 0.0


def _maximum(text: str, line: int) -> float:
    """Scores are scaled to it, so one that cannot be read must not pass for a missing one."""
    if not (most := _number(text)) and text.strip("0.,"):
        raise ValueError(f"line {line} has {text!r} where the points possible should be")
    return most


def _checked(roster: Roster) -> Roster:
    if not roster.members:
        raise ValueError("there are no students")
    distinct = {(member.number, member.name, member.group): member for member in roster.members}
    number, count = Counter(key[0] for key in distinct).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the number {number} is on {count} different rows")
    return replace(roster, members=list(distinct.values()))
