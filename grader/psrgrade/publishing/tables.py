"""The instructor's spreadsheets: grades.csv, course.csv, and each assignment's points by task."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from psrgrade.course.standing import Class, Standing

Field = str | float | None
Results = Mapping[str, tuple[Class, list[Standing]]]  # by assignment

COLUMNS = ["student", "assignment", "score", "max_score", "status"]
COLUMNS += ["autograded", "to_mark", "late", "note"]
BOM = "\ufeff"  # without it, Excel garbles accents


def table(headings: Sequence[str], rows: Iterable[Sequence[Field]]) -> str:
    text = io.StringIO()
    plain = all(heading.isidentifier() for heading in headings)
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    csv.writer(text, quoting=csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL).writerow(
        map(_written, headings)
    )
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def _written(field: Field) -> str:
    """A spreadsheet takes a text for a formula by its first character."""
    if not isinstance(field, str):
        return "" if field is None else f"{round(field, 6):.12g}"
    # The two joiners are part of the spelling of Persian and Indic names.
    text = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in field)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and text != "-" else text


def to_mark(group: Class, standing: Standing) -> float:
    return sum(group.most[cell] for cell, points in standing.earned.items() if points.to_mark)


def grades(results: Results) -> str:
    rows: list[list[Field]] = []
    for name, (group, standings) in sorted(results.items()):
        found = {person.label: s for s in standings for person in s.entry.people}
        for student, s in sorted(found.items()):
            automatic = sum(points.automatic or 0 for points in s.earned.values())
            parts = [None, None] if s.score is None else [automatic, to_mark(group, s)]
            note = " ".join(filter(None, [s.cause, *s.notes]))
            late = "late" if s.is_late else ""
            rows.append(
                [student, name, s.score, sum(group.most.values()), s.status, *parts, late, note]
            )
    return BOM + table(COLUMNS, rows)


def tasks(group: Class, standings: list[Standing]) -> str:
    """A cell that awaits a person is empty."""
    rows: list[list[Field]] = []
    for s in standings:
        earned = [s.earned.get(cell) for cell in group.most]
        points = [None if p is None or p.to_mark else p.score for p in earned]
        rows += [[person.label, *points, s.score, s.status] for person in s.entry.people]
    labels = [group.ledger.labels.get(cell, cell) for cell in group.most]
    return BOM + table(
        ["student", *labels, "score", "status"], sorted(rows, key=lambda r: str(r[0]))
    )


def overview(results: Results) -> str:
    """`unfinished` names the assignments in which a score may still change."""
    people, scores, unfinished = {}, {}, set()
    for name, (group, standings) in results.items():
        for s in standings:
            for person in s.entry.people:
                people[person.label], scores[person.label, name] = person, s.score
                if to_mark(group, s) or (s.score is None and s.entry.versions):
                    unfinished.add((person.label, name))
    rows: list[list[Field]] = [
        [
            label,
            person.name,
            person.email,
            *(scores.get((label, name)) for name in results),
            " ".join(name for name in results if (label, name) in unfinished),
        ]
        for label, person in sorted(people.items())
    ]
    return BOM + table(["student", "name", "email", *results, "unfinished"], rows)
