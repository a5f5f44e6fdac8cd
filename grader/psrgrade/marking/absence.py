"""Decide which written answers can be given 0 unseen. In any doubt, a person looks."""

import re

from psrgrade.marking.placement import Placement, is_by_hand
from psrgrade.notebook.assignment import Assignment, Role, points, role
from psrgrade.notebook.cells import Cell

_LABEL = re.compile(r"\W{0,8}(?:(?i:part|question|task)\W*)?(\d{0,2}[a-z]|\d{1,2})[).:]")


def surely_absent(assignment: Assignment, placement: Placement) -> list[str]:
    """The hand-marked answers that are blank, and that nothing elsewhere could be."""
    cells = assignment.student_cells
    boxes = [index for index, cell in enumerate(cells) if is_by_hand(cell) and points(cell)]
    filled = [index for index in boxes if placement.own.get(index)]
    for index, own in placement.own.items():
        if index not in boxes and any(_may_be_prose(cell, cells[index]) for cell in own):
            return []
    absent = []
    for box in set(boxes) - set(filled):
        above = max((i for i in filled if i < box), default=None)
        below = min((i for i in filled if i > box), default=None)
        neighbours = [cell for i in (above, below) if i is not None for cell in placement.own[i]]
        # Code that strayed next to the box may be its answer too.
        start = max((i for i in range(box) if cells[i].is_code), default=0)
        stop = next(
            (i for i in range(box + 1, len(cells)) if role(cells[i]) is Role.ANSWER), len(cells)
        )
        strayed = any(
            placement.own.get(i)
            for i in range(start, stop)
            if not cells[i].nbgrader.get("solution")
        )
        everything = [cell for index in filled for cell in placement.own[index]]
        if not (
            strayed
            or any(len(placement.own[i]) > 1 for i in (above, below) if i is not None)
            or any(map(_has_several_parts, neighbours))
            or any(_mentions(cell, cells[box], cells[box - 1]) for cell in everything)
        ):
            absent.append(cells[box].grade_id)
    return absent


def _may_be_prose(cell: Cell, original: Cell) -> bool:
    """Whether a cell that lies outside the hand-marked boxes may hold a written answer."""
    if not cell.is_code:
        return True
    only_words = all(not s.parses or not (s.binds or s.uses - {"print"}) for s in cell.statements)
    return only_words and not (original.nbgrader.get("solution") and cell.grade_id)


def _has_several_parts(cell: Cell) -> bool:
    """Paragraphs, a list or a picture: any of these could answer a second question."""
    text = cell.source[:200_000].strip()
    parts = re.search(r"\n\s*\n|\n\W{0,4}\w{1,2}[).:]|\n\s*[-*+] |<br|!\[|<img", text)
    return bool(parts or cell.saved.get("attachments"))


def _mentions(cell: Cell, box: Cell, question: Cell) -> bool:
    """Whether the cell names this question, as in `(b)`, `9b` or `part b`."""
    lines = [line for line in question.source.splitlines()[-12:] if _LABEL.match(line)]
    labels = [match[1] for match in map(_LABEL.match, lines) if match]
    labels += re.findall(r"^\d+[a-z]\b", box.grade_id)
    for label in {*labels, *(label.lstrip("0123456789") for label in labels)} - {""}:
        pattern = rf"(?i)(?<![\w\\])(\({label}\)|{label}[):]|(part|question|q|\d)\s?{label}\b)"
        if re.search(pattern, cell.source[:200_000]):
            return True
    return False
