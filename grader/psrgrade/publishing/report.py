"""What the instructor reads: grades.csv, and a summary of the class."""

import csv
import io
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping

from psrgrade.course.folder import GRADED, Record
from psrgrade.course.gradebook import Points
from psrgrade.notebook.assignment import Assignment, Role, points
from psrgrade.run.results import wrap

COLUMNS = ["student", "assignment", "score", "max_score", "status"]
COLUMNS += ["autograded", "to_mark", "late", "note"]
_BANDS, _BAR = 10, 40

Row = dict[str, str]


def row(
    assignment: str, most: Mapping[str, float], record: Record, earned: Mapping[str, Points]
) -> Row:
    """A line of grades.csv. `most` holds each graded cell's points."""
    numbers = {"max_score": sum(most.values())}
    if record.status == GRADED:
        numbers["score"] = sum(cell.score for cell in earned.values())
        numbers["autograded"] = sum(cell.automatic or 0 for cell in earned.values())
        numbers["to_mark"] = sum(most[name] for name, cell in earned.items() if cell.to_mark)
    texts = {"student": record.student, "assignment": assignment, "status": record.status}
    texts |= {"late": "late" if record.late else "", "note": record.note}
    return {
        **{column: f"{round(number, 6):.12g}" for column, number in numbers.items()},
        **{column: _as_text(text) for column, text in texts.items()},
    }


def _as_text(text: str) -> str:
    """A spreadsheet takes a field for a formula by its first character."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def table(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_ALL)
    text.write(",".join(COLUMNS) + "\r\n")
    writer.writerows(rows)
    return text.getvalue()


def summary(
    assignment: Assignment,
    records: Mapping[str, Record],
    earned: Mapping[str, Mapping[str, Points]],
    ignored: list[str],
) -> str:
    """The distribution of the tests' scores, each task's pass rate, and who has no score."""
    graded = [earned[student] for student, record in records.items() if record.status == GRADED]
    tests = {cell.grade_id: points(cell) for cell in assignment.with_role(Role.TEST)}
    lines = [f"{assignment.name}: {len(graded)} of {len(records)} students graded"]
    if graded and sum(tests.values()):
        scores = [sum(cells[test].automatic or 0 for test in tests) for cells in graded]
        lines += ["", *_distribution(scores, sum(tests.values())), "", "Passed each task"]
        for test, most in tests.items():
            passed = sum(cells[test].automatic == most for cells in graded)
            share = passed / len(graded)
            lines.append(f"  {test:<{max(map(len, tests))}}  {passed:>4}  {share:>4.0%}")
    if failed := [record for record in records.values() if record.status != GRADED]:
        lines += ["", "No score"]
        lines += [wrap("  - ", f"{r.student}: {r.status}. {r.note}") for r in failed]
    if doubtful := [r for r in records.values() if r.status == GRADED and r.note]:
        lines += ["", "Lost points, and met a limit or a missing package"]
        lines += [wrap("  - ", f"{r.student}: {r.note}") for r in doubtful]
    if ignored:
        lines += ["", "Left unread", *(wrap("  - ", line) for line in ignored)]
    if waiting := sum(cell.to_mark for cells in graded for cell in cells.values()):
        lines += ["", f"Answers to mark by hand: {waiting}"]
    return "\n".join(lines)


def _distribution(scores: list[float], most: float) -> list[str]:
    counts = Counter(int(round(_BANDS * score / most, 9)) for score in scores)
    lines = [
        f"Points from tests, out of {most:g}: mean {statistics.mean(scores):.1f}, "
        f"median {statistics.median(scores):g}, lowest {min(scores):g}, highest {max(scores):g}"
    ]
    for band in range(_BANDS, -1, -1):
        label = "100%" if band == _BANDS else f"{10 * band}-{10 * band + 9}%"
        bar = "#" * -(-_BAR * counts[band] // max(counts.values()))
        lines.append(f"  {label:>6}  {counts[band]:>4}  {bar}".rstrip())
    return lines
