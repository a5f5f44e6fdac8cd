"""A roster reads the same however it was saved, or is refused with the cause."""

import csv
import io

import pytest

from psrgrade.downloads.roster import read_roster
from psrgrade.errors import GraderError

CANVAS = [
    ["Student", "ID", "SIS Login ID", "Section", "Toy (8)"],
    ["    Points Possible", "", "", "", "12.50"],
    ["Núñez, Ana", "101", "ana@example.edu", "A", "3.00"],
    ["Li, Wei", "102", "wli", "B", ""],
]
MOODLE = [
    ["Identifier", "Full name", "Email address", "Group", "Grade", "Maximum Grade"],
    ["Participant 11", "Ana Núñez", "ana@example.edu", "Red", "", "12.50"],
    ["Participant 12", "Wei Li", "wli@example.edu", "", "3.00", "12.50"],
]
MOODLE = [[*row, "-" if n else "Last modified (grade)"] for n, row in enumerate(MOODLE)]


def text(rows, **dialect):
    csv.writer(written := io.StringIO(), **dialect).writerows(rows)
    return written.getvalue()


SAVED = {
    "a BOM": lambda rows: "\ufeff" + text(rows),
    "old line ends": lambda rows: text(rows, lineterminator="\r"),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "a German Excel": lambda rows: "sep=;\n" + text(rows, delimiter=";").replace("12.50", "12,5"),
    "a title": lambda rows: text([["Marks, autumn"], [], *rows]),
    "empty rows and columns": lambda rows: text(
        [r for row in rows for r in (["", *row, ""], [""] * 9)]
    ),
    "spaces": lambda rows: text([[f" {cell}\u00a0" for cell in row] for row in rows]),
    "an exponent": lambda rows: text(rows).replace("12.50", "1.25E+01"),
    "sorted": lambda rows: text([rows[0], *rows[:0:-1]]),
}


@pytest.fixture
def read(tmp_path):
    def run(content):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "roster.csv").write_bytes(data)
        roster = read_roster(tmp_path / "roster.csv")
        return roster.site, sorted(roster.members, key=lambda m: m.number), roster.columns

    return run


def test_what_is_read(read):
    site, (ana, wei), columns = read(text(CANVAS))
    assert (site, columns) == ("Canvas", {"Toy (8)": 12.5})
    assert (ana.number, ana.name, ana.email, wei.aliases) == (
        "101",
        "Núñez, Ana",
        "ana@example.edu",
        ["wli"],
    )
    site, (ana, wei), columns = read(text(MOODLE))
    assert (site, columns) == ("Moodle", {"Grade": 12.5})
    assert (ana.number, ana.name, ana.group, wei.group) == ("11", "Ana Núñez", "Red", "")


@pytest.mark.parametrize("rows", [CANVAS, MOODLE], ids=["Canvas", "Moodle"])
@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_as_it_is_really_saved(read, rows, saved):
    def facts(site, members, columns):
        return site, [(m.number, m.name, m.aliases, m.group) for m in members], columns

    assert facts(*read(saved(rows))) == facts(*read(text(rows)))


def test_a_worksheet_in_another_language(read):
    rows = [["ID", "Vollständiger Name", "E-Mail-Adresse", "Status", "Bewertung", "Bestwertung"]]
    rows[0] += [
        "Zuletzt geändert (Abgabe)",
        "Zuletzt geändert (Bewertung)",
        "Feedback als Kommentar",
    ]
    rows += [
        [f"Teilnehmer/in{n}", "Ana", f"{n}@example.edu", "", "5,00", "20,00", "-", "-", "a"]
        for n in (7, 8)
    ]
    site, (first, _), columns = read(text(rows))
    assert (site, first.number, columns) == ("Moodle", "7", {"Bewertung": 20})
    assert first.cells == rows[1][:-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text(CANVAS).encode("cp1252"), "CSV UTF-8"),
        (text(CANVAS).encode("utf-16"), "CSV UTF-8"),
        (b"PK\3\4\xff", "CSV UTF-8"),
        ("name,mark\nAna,3\n", "no heading row"),
        ("", "no heading row"),
        (text(CANVAS[:2]), "no students"),
        (text(CANVAS).replace("102", "1.02E+02"), "line 4 has '1.02E\\+02'"),
        (text(CANVAS).replace("12.50", "#REF!"), "line 2 has '#REF!' where the points"),
        (text(MOODLE).replace("12.50", "n/a"), "line 2 has 'n/a' where the points"),
        (text(CANVAS).replace("102", "101"), "101 is on 2"),
        (text(CANVAS).replace('"', ""), "line 3"),
        (text([row[:-1] for row in MOODLE]), "Last modified"),
    ],
)
def test_refusals(read, content, cause):
    with pytest.raises(GraderError, match=cause):
        read(content)
