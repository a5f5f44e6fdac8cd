"""The notebook that a marker reads in Formgrader.

It is the version that was handed out, so it holds no hidden test, with the student's cells in
their places and each test's message as its output.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from psrgrade.marking import inert
from psrgrade.notebook.assignment import Assignment
from psrgrade.notebook.cells import Cell
from psrgrade.run.results import Mark, Result

PROBLEMS_ID = "psrgrade-problems"


@dataclass(frozen=True)
class Marked:
    """`scores` has each test's points, and a 0 for each written answer that is surely absent.

    `doubt` is a cause of lost points that the instructor may want to remove.
    """

    notebook: dict[str, Any]
    scores: dict[str, float]
    doubt: str


def mark_up(assignment: Assignment, submitted: list[Cell], result: Result) -> Marked:
    copies, own = _place(assignment, submitted)
    marks = {mark.task: mark for mark in result.marks}
    scores = {task: mark.score for task, mark in marks.items()}
    # An answer may have been typed anywhere. While there is stray text, a person must look.
    stray = any(
        cell.cell_type != "code" and not _is_written(assignment.cells[index])
        for index, placed in own.items()
        for cell in placed
    )
    cells = []
    for index, original in enumerate(assignment.student_cells):
        placed = own[index]
        if original.grade_id in marks:
            cell = _cell("code", original.source, [_verdict(marks[original.grade_id])])
        elif original.nbgrader.get("solution"):
            if original.grade_id in result.marked_by_hand and not placed and not stray:
                scores[original.grade_id] = 0.0
            cell, placed = _answer(original, placed)
        else:
            shown = inert.outputs(copies[index]) if index in copies else []
            cell = _cell(original.cell_type, original.source, shown)
        if original.nbgrader:
            cell["metadata"]["nbgrader"] = original.nbgrader
        cells += [cell, *map(_copy, placed)]
    if result.problems:
        report = [inert.printed(f"{problem}\n") for problem in result.problems[:20]]
        cells.append({**_cell("code", "# Errors outside the tests", report), "id": PROBLEMS_ID})
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"language_info": {"name": "python", "pygments_lexer": "ipython3"}},
        "cells": [{"id": f"cell-{number}", **cell} for number, cell in enumerate(cells)],
    }
    return Marked(notebook, scores, result.doubt)


def _is_written(cell: Cell) -> bool:
    return cell.cell_type != "code" and bool(cell.nbgrader.get("solution"))


def _place(
    assignment: Assignment, submitted: list[Cell]
) -> tuple[dict[int, Cell], dict[int, list[Cell]]]:
    """By the index of the instructor's cell: its unchanged copy, and the student's own cells."""
    originals = list(enumerate(assignment.student_cells))
    answers = [index for index, cell in originals if cell.nbgrader.get("solution")]
    by_text = defaultdict(list)
    for index, cell in originals:
        by_text[cell.fingerprint].append(index)
    by_id = {cell.grade_id: index for index, cell in originals if cell.grade_id}

    copies: dict[int, Cell] = {}
    own: dict[int, list[Cell]] = defaultdict(list)
    at = 0
    for cell in submitted:
        if not cell.source.strip():
            continue
        same, named = by_text.get(cell.fingerprint, []), by_id.get(cell.grade_id)
        # Comments are not in a fingerprint, and may be the whole of an answer.
        same = [
            i for i in same if i not in answers or originals[i][1].source == cell.source.strip()
        ]
        if same:
            at = named if named in same else next((i for i in same if i > at), same[0])
            copies[at] = cell
            continue
        names = cell.binds & set(assignment.answers) if cell.cell_type == "code" else set()
        defining = [index for index in answers if assignment.cells[index].binds & names]
        if named is not None and (named in defining or not defining):
            at = named
        elif defining:
            at = defining[0]
        elif at + 1 in answers and not (at in answers and cell.cell_type == "code"):
            at += 1
        own[at].append(cell)
    return copies, own


def _answer(stub: Cell, placed: list[Cell]) -> tuple[dict[str, Any], list[Cell]]:
    """One cell for the answer's box, and the student's cells that cannot go into it."""
    is_code = stub.cell_type == "code"
    inside = [cell for cell in placed if (cell.cell_type == "code") == is_code]
    parts = [inert.text(cell.source) if is_code else inert.markdown(cell) for cell in inside]
    shown = [output for cell in inside for output in inert.outputs(cell)]
    box = _cell(stub.cell_type, "\n\n".join(parts) or stub.source, shown)
    return box, [cell for cell in placed if (cell.cell_type == "code") != is_code]


def _copy(cell: Cell) -> dict[str, Any]:
    if cell.cell_type == "code":
        return _cell("code", inert.text(cell.source), inert.outputs(cell))
    return _cell("markdown", inert.markdown(cell), [])


def _cell(cell_type: str, source: str, outputs: list[dict[str, Any]]) -> dict[str, Any]:
    cell: dict[str, Any] = {"cell_type": cell_type, "source": source, "metadata": {}}
    return {**cell, "outputs": outputs, "execution_count": None} if cell_type == "code" else cell


def _verdict(mark: Mark) -> dict[str, Any]:
    if mark.score == mark.max_score:
        return inert.printed(mark.message)
    failure = {"ename": "Failed", "evalue": mark.message, "traceback": [mark.message]}
    return {"output_type": "error", **failure}
