"""A student's feedback page: one file, in which all that a student wrote is text."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader

from psrgrade.course.folder import GRADED, Record
from psrgrade.course.gradebook import Points
from psrgrade.marking.marked import PROBLEMS_ID
from psrgrade.notebook.assignment import Assignment, points
from psrgrade.notebook.cells import Cell

_TEMPLATES = Environment(
    loader=PackageLoader("psrgrade.publishing", "."), autoescape=True, trim_blocks=True
)
_TEMPLATES.filters["number"] = "{:g}".format

# The notes of other statuses are about the instructor's code or machine.
_ABOUT_THE_FILES = ("no notebook", "several notebooks", "wrong assignment", "unreadable", "refused")


def page(
    assignment: Assignment,
    record: Record,
    marked: list[Cell],
    earned: Mapping[str, Points],
    comments: Mapping[str, str],
) -> str:
    """`marked` are the cells of the marked notebook, which holds no hidden test."""
    most = {cell.grade_id: points(cell) for cell in assignment.cells}
    tasks: list[dict[str, Any]] = []
    answers: list[dict[str, str]] = []
    problems: list[str] = []
    for cell in marked if record.status == GRADED else ():
        name, outputs = cell.grade_id, cell.saved.get("outputs", [])
        said = ["".join(output.get("evalue") or output.get("text", "")) for output in outputs]
        if cell.saved.get("id") == PROBLEMS_ID:
            problems = said
        if cell.nbgrader.get("solution") or cell.nbgrader.get("task"):
            source = cell.source.partition("\n\n![](data:")[0]
            answers.append({"source": source, "comment": comments.get(name, "")})
        if name in earned:
            hint = "" if name in assignment.marked_by_hand else " ".join(said)
            task = {"name": name, "earned": earned[name], "most": most[name], "hint": hint}
            tasks.append({**task, "answers": answers})
            answers = []
    return _TEMPLATES.get_template("feedback.html").render(
        title=assignment.title,
        record=record,
        graded=record.status == GRADED,
        note=record.note if record.status in _ABOUT_THE_FILES else "",
        score=sum(task["earned"].score for task in tasks),
        most=sum(most.values()),
        to_mark=sum(task["most"] for task in tasks if task["earned"].to_mark),
        tasks=tasks,
        other_answers=answers,
        problems=problems,
    )
