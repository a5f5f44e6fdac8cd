"""A student's feedback: each question, their answer and figures, its points and the comment.

It is made from the marked notebook, which holds no hidden test, model answer or rubric.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, Template
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from psrgrade.course.gradebook import Points
from psrgrade.course.standing import Class, Standing
from psrgrade.marking import markup, outputs, reading
from psrgrade.marking.marked import PROBLEMS_ID
from psrgrade.marking.maths import as_tex
from psrgrade.notebook.cells import Cell, cells_of
from psrgrade.publishing.tables import to_mark

_MOST_HIGHLIGHTED = 20_000


@dataclass(frozen=True)
class Verdict:
    label: str
    earned: Points
    most: float
    hint: str

    @property
    def state(self) -> str:
        return (
            "open" if self.earned.to_mark else "full" if self.earned.score >= self.most else "lost"
        )

    @property
    def points(self) -> str:
        is_blank = self.earned.to_mark and not self.earned.score
        return f"{'–' if is_blank else f'{self.earned.score:g}'} / {self.most:g}"

    @property
    def remark(self) -> str:
        if self.earned.to_mark:
            return "Still to be marked."
        changed = self.hint and self.earned.score != self.earned.automatic
        return "A marker has changed these points." if changed else ""


@dataclass(frozen=True)
class Block:
    """One cell's part of the feedback. `kind` is question, answer, figures, test or problems."""

    kind: str
    cell: Cell
    html: str
    outputs: list[dict[str, Any]]
    verdict: Verdict | None
    comment: str


class Feedback:
    def __init__(self, group: Class, standing: Standing) -> None:
        self._standing = standing
        self._blocks = list(_blocks(group, standing)) if standing.score is not None else []
        self._facts = {
            "title": group.ledger.title or group.name,
            "standing": standing,
            "most": sum(group.most.values()),
            "to_mark": to_mark(group, standing),
            "verdicts": [block.verdict for block in self._blocks if block.verdict],
        }

    def page(self, name: str, stamp: str) -> str:
        """One file with no script, whose mathematics the browser typesets."""
        return _template().render(name=name, stamp=stamp, blocks=self._blocks, **self._facts)

    def notebook(self, name: str) -> str:
        """The same for Jupyter: Canvas shows feedback under the name of the student's file."""
        parts: Any = _template().make_module({"name": name, "blocks": [], **self._facts})
        cells = [_text(str(parts.heading()))]
        for block in self._blocks:
            if block.kind == "question":
                cells.append({**_text(""), **block.cell.saved, "metadata": {}})
            elif block.kind == "answer" and not block.cell.is_code:
                cells.append(_text(f"**Your answer**\n\n{_for_jupyter(block.html)}"))
            elif block.kind == "answer" or block.outputs:
                source = block.cell.source if block.kind == "answer" else ""
                code = {"cell_type": "code", "source": source, "execution_count": None}
                cells.append({**code, "metadata": {}, "outputs": block.outputs})
            if block.verdict or block.comment:
                cells.append(_text(_for_jupyter(str(parts.judgement(block)))))
        numbered = [{**cell, "id": f"feedback-{number}"} for number, cell in enumerate(cells)]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
        return json.dumps(
            {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": numbered}
        )


def _blocks(group: Class, standing: Standing) -> Iterator[Block]:
    path = group.course.notebook(group.name, standing.entry.student)
    cells = cells_of(json.loads(path.read_bytes()))
    for cell, html in zip(cells, reading.prose_as_html(cells), strict=True):
        shown, verdict, hint = cell.saved.get("outputs", []), None, ""
        if cell.nbgrader.get("solution") or reading.is_students(cell):
            kind = "answer"
        elif cell.is_code and cell.nbgrader.get("grade"):
            kind, shown, hint = "test", [], " ".join(map(outputs.text_of, shown))
        elif cell.saved.get("id") == PROBLEMS_ID:
            kind = "problems"
        else:
            kind = "figures" if cell.is_code else "question"
        if earned := standing.earned.get(cell.grade_id):
            verdict = Verdict(reading.label_of(cell), earned, group.most[cell.grade_id], hint)
        comment = reading.text_as_html(standing.comments.get(cell.grade_id, ""))
        yield Block(kind, cell, html, shown, verdict, comment)


def _text(source: str) -> dict[str, Any]:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def _for_jupyter(html: str) -> str:
    """On one line, since Markdown would take over after a blank one."""
    text = html.replace(" tex2jax_ignore mathjax_ignore", "").strip()
    return as_tex(text).replace("\n", "&#10;")


@lru_cache(maxsize=256)
def _highlighted(code: str) -> str:
    if len(code) > _MOST_HIGHLIGHTED:
        return markup.verbatim(code)
    return highlight(code, PythonLexer(), HtmlFormatter())


@cache
def _template() -> Template:
    package = Path(__file__).parents[1]
    loader = FileSystemLoader([package / "publishing", package / "marking"])
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters |= {"number": "{:g}".format, "code": _highlighted, "output": outputs.as_html}
    return templates.get_template("feedback.html")
