"""The summary of an assignment that the instructor reads."""

import statistics
from collections import Counter

from psrgrade.course.standing import Class, Standing
from psrgrade.errors import Status
from psrgrade.run.results import wrap

_BANDS, _BAR = 10, 40


def summary(group: Class, standings: list[Standing], about_upload: list[str]) -> str:
    """The distribution of the tests' scores, each task's pass rate, and what needs attention."""
    everyone = [(person.label, s) for s in standings for person in s.entry.people]
    graded = [s.earned for _, s in everyone if s.score is not None]
    tests = {cell: group.most[cell] for cell in group.ledger.tested if cell in group.most}
    lines = [f"{group.name}: {len(graded)} of {len(everyone)} students graded"]
    if graded and sum(tests.values()):
        scores = [sum(cells[test].automatic or 0 for test in tests) for cells in graded]
        lines += ["", *_distribution(scores, sum(tests.values())), "", "Passed each task"]
        labels = {test: group.ledger.labels.get(test, test) for test in tests}
        width = max(map(len, labels.values()))
        for test, most in tests.items():
            passed = sum(cells[test].automatic == most for cells in graded)
            lines.append(f"  {labels[test]:<{width}}  {passed:>4}  {passed / len(graded):>4.0%}")

    absent = [student for student, s in everyone if s.status == Status.NOT_HANDED_IN]
    handed_in = [s for s in standings if s.entry.versions]
    strangers = [p.label for s in handed_in for p in s.entry.people if group.name not in p.members]
    sections = {
        "No score": [
            f"{s.entry.student}: {s.status}. {s.cause}" for s in handed_in if s.score is None
        ],
        "On the roster, and handed in nothing": absent,
        "Handed in, and not found on the roster": strangers if group.roster else [],
        "Lost points, and met a limit or a missing package": [
            f"{s.entry.student}: {s.cause}" for s in handed_in if s.score is not None and s.cause
        ],
        "Notes": [f"{s.entry.student}: {note}" for s in handed_in for note in s.notes],
        "Left unread or passed over in the latest download": group.ledger.remarks,
        "For the course site": about_upload,
    }
    for heading, items in sections.items():
        if items:
            lines += ["", heading, *(wrap("  - ", item) for item in items)]
    if waiting := sum(points.to_mark for s in standings for points in s.earned.values()):
        lines += ["", f"Answers to mark by hand: {waiting}"]
        lines += ["Unmarked answers count as 0, so these scores are NOT FINAL. Do not upload yet."]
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
