"""What the tests of every assignment share: marking a notebook with some answers replaced."""

import dataclasses
import os
from contextlib import closing

from psrgrade.notebook.assignment import Role
from psrgrade.process.launch import preload
from psrgrade.run.engine import grade

from .kernel import Kernel


def seeds(usual):
    """Course seeds. For more than `usual`: TEST_SEEDS=100 pytest tests/solutions -k every_seed"""
    return [str(seed or "") for seed in range(int(os.environ.get("TEST_SEEDS", usual)))]


def _grade(assignment, cells):
    preload(assignment.imports)
    return grade(assignment, cells)


def lost(assignment, answers):
    """The message for each answer that loses points, with `answers` in place of the reference's.

    An answer's cell must have its name as id, and one test cell.
    """
    cells = [
        dataclasses.replace(cell, source=answers.get(cell.grade_id, cell.source))
        for cell in assignment.cells
    ]
    marks = zip(assignment.answers, _grade(assignment, cells).marks, strict=True)
    return {name: mark.message for name, mark in marks if mark.score < mark.max_score}


def check_full_and_empty(assignment, points):
    """The reference scores `points`, which is full marks, and an untouched notebook none."""
    solved = _grade(assignment, assignment.cells)
    assert (solved.score, solved.max_score, solved.problems) == (points, points, []), solved
    assert _grade(assignment, assignment.student_cells).score == 0


def check_coverage(assignment, right, wrong):
    """Every task has an entry in `right`, and at least three cases in `wrong`."""
    assert list(right) == list(assignment.answers)
    assert all(sum(case[0] == name for case in wrong) >= 3 for name in right)


def first_of_each_task(wrong):
    return list({case[0]: case for case in reversed(wrong)}.values())[::-1]


def check_wrong(assignment, answers, name, old, new, diagnosis):
    """With `old` changed to `new`, the answer `name` alone fails, and is told `diagnosis`."""
    assert answers[name].count(old) == 1, f"{old!r} must occur once in {name}"
    failures = lost(assignment, {**answers, name: answers[name].replace(old, new)})
    assert list(failures) == [name], failures
    assert diagnosis in failures[name], failures[name]


def misjudged(assignment, right, wrong, n_seeds=3):
    """The answers that get the wrong mark or message under some seed, with both.

    `right` and `wrong` are lists of (name, source). A wrong case may add words of its failure.
    """
    cases = [(name, source, None) for name, source in right]
    cases += [(name, source, "".join(words)) for name, source, *words in wrong]
    cases.sort(key=lambda case: list(assignment.answers).index(case[0]))
    found = {}
    with closing(Kernel(assignment, patience=200)) as kernel:
        for name, source, diagnosis in cases:
            for kernel.seed in seeds(n_seeds):
                message = kernel.failure(name, source)
                if not is_due(message, diagnosis):
                    found[source] = kernel.seed, message
    return found


def is_due(message, diagnosis):
    """Whether a failure holds the words `diagnosis`, or there is neither."""
    if message is None or diagnosis is None:
        return message is diagnosis
    # An answer that is meant to be wrong must be so by more than a typing error.
    return diagnosis in message and not message.startswith(("NameError", "SyntaxError"))


def edited(answers, edits):
    """(name, source, ...) for each (name, old, new, ...): `answers[name]`, `old` made `new`."""
    for name, old, *_ in edits:
        assert answers[name].count(old) == 1, f"{old!r} must occur once in {name}"
    return [(name, answers[name].replace(old, new), *rest) for name, old, new, *rest in edits]


def solution(assignment, **given):
    """The reference's answers by name, run in this process with the globals `given`."""
    for cell in assignment.with_role(Role.ANSWER):
        exec(cell.source, given)
    return given
