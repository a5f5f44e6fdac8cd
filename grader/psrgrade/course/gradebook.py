"""Keep marks in nbgrader's gradebook. A manual mark or comment is never changed."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alembic.script import ScriptDirectory
from nbgrader import api
from nbgrader.dbutil import ALEMBIC_DIR

from psrgrade.errors import GraderError
from psrgrade.notebook.assignment import Assignment, Role, points, role

COURSE_ID = "predictive-states"


@dataclass(frozen=True)
class Points:
    """What a student has for one graded cell."""

    automatic: float | None
    score: float
    to_mark: bool


class Gradebook:
    """Opening it brings the gradebook's list of cells into line with the assignment's."""

    def __init__(self, path: Path, assignment: Assignment) -> None:
        _stamp(path)
        self._book: Any = api.Gradebook(f"sqlite:///{path}", COURSE_ID)
        self._db = self._book.db
        self._by_hand = set(assignment.marked_by_hand)
        try:
            self._book.update_or_create_assignment(assignment.name)
            notebook = self._book.update_or_create_notebook(assignment.name, assignment.name)
            self._notebook_id, self._assignment_id = notebook.id, notebook.assignment_id
            self._describe(notebook, assignment)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._book.close()

    def record(self, student: str, scores: dict[str, float], new_work: bool) -> None:
        """Store the automatic scores. A manual mark on changed work is flagged for a new look."""
        submitted = self._submitted(student)
        for grade in submitted.grades:
            score = scores.get(self._names[grade.cell_id])
            if grade.manual_score is None:
                grade.needs_manual_grade = score is None
            elif new_work or score != grade.auto_score:
                grade.needs_manual_grade = True
            grade.auto_score = score
        for comment in submitted.comments:
            name = self._names[comment.cell_id]
            absent = name in self._by_hand and name in scores
            comment.auto_comment = "No response." if absent else None
        self._db.commit()

    def max_points(self, assignment: str) -> dict[str, float]:
        notebooks = [n for a in self._book.assignments if a.name == assignment for n in a.notebooks]
        return {c.name: c.max_score for n in notebooks for c in n.grade_cells + n.task_cells}

    def points(self, assignment: str) -> dict[str, dict[str, Points]]:
        """By student, and then by cell."""
        columns = api.Grade.auto_score, api.Grade.score, api.Grade.needs_manual_grade
        found: dict[str, dict[str, Points]] = defaultdict(dict)
        for student, cell, *values in self._rows(assignment, api.Grade, *columns):
            found[student][cell] = Points(*values)
        return found

    def comments(self, assignment: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for student, cell, comment in self._rows(assignment, api.Comment, api.Comment.comment):
            found[student][cell] = comment or ""
        return found

    def _rows(self, assignment: str, table: Any, *columns: Any) -> Any:
        return (
            self._db.query(api.SubmittedAssignment.student_id, api.BaseCell.name, *columns)
            .select_from(table)
            .join(api.BaseCell, table.cell_id == api.BaseCell.id)
            .join(api.SubmittedNotebook, table.notebook_id == api.SubmittedNotebook.id)
            .join(api.SubmittedNotebook.assignment)
            .join(api.SubmittedAssignment.assignment)
            .filter(api.Assignment.name == assignment)
        )

    def _submitted(self, student: str) -> Any:
        # nbgrader's own methods commit, and so wait for the disk, after every row.
        self._find_or_add(api.Student, id=student)
        whole = self._find_or_add(
            api.SubmittedAssignment, assignment_id=self._assignment_id, student_id=student
        )
        submitted = self._find_or_add(
            api.SubmittedNotebook, assignment_id=whole.id, notebook_id=self._notebook_id
        )
        if not submitted.grades and not submitted.comments:
            self._add_rows(submitted, self._kinds)
        return submitted

    def _find_or_add(self, table: Any, **keys: str) -> Any:
        if (row := self._db.query(table).filter_by(**keys).one_or_none()) is None:
            self._db.add(row := table(**keys))
            self._db.flush()
        return row

    def _add_rows(self, submitted: Any, kinds: dict[str, Any]) -> None:
        for cell, kind in kinds.items():
            if kind is not api.SolutionCell:
                self._db.add(api.Grade(cell_id=cell, notebook=submitted))
            if kind is not api.GradeCell:
                self._db.add(api.Comment(cell_id=cell, notebook=submitted))

    def _describe(self, notebook: Any, assignment: Assignment) -> None:
        flags = {"grade": api.GradeCell, "solution": api.SolutionCell, "task": api.TaskCell}
        wanted = {
            (kind, cell.grade_id): cell
            for cell in assignment.cells
            for flag, kind in flags.items()
            if cell.nbgrader.get(flag)
        }
        stored = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells]
        rows = {(type(row), row.name): row for row in stored}
        for key in rows.keys() - wanted.keys():
            self._remove(rows.pop(key))
        new = []
        for (kind, name), cell in wanted.items():
            if (kind, name) not in rows:
                new.append(rows.setdefault((kind, name), kind(name=name, notebook_id=notebook.id)))
            if kind is not api.SolutionCell:
                rows[kind, name].max_score = points(cell)
                rows[kind, name].cell_type = "markdown" if role(cell) is Role.PROSE else "code"
        self._db.add_all(new)
        self._db.flush()
        for submitted in notebook.submissions if new else ():
            self._add_rows(submitted, {row.id: type(row) for row in new})
        self._names = {row.id: row.name for row in rows.values()}
        self._kinds = {row.id: type(row) for row in rows.values()}
        self._db.commit()

    def _remove(self, cell: Any) -> None:
        grades = self._db.query(api.Grade).filter_by(cell_id=cell.id).all()
        comments = self._db.query(api.Comment).filter_by(cell_id=cell.id).all()
        by_hand = any(g.manual_score is not None or g.extra_credit for g in grades)
        if by_hand or any(comment.manual_comment for comment in comments):
            raise GraderError(
                f"The cell {cell.name!r} has manual marks or comments, and is no longer in the "
                "assignment. Put it back, or clear them in Formgrader. Nothing was changed."
            )
        for row in [*grades, *comments, cell]:
            self._db.delete(row)


def _stamp(path: Path) -> None:
    """Give a new gradebook its schema's version. nbgrader would run a command from the PATH."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("BEGIN")
        if not db.execute("SELECT name FROM sqlite_master").fetchone():
            db.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)")
            version = ScriptDirectory(ALEMBIC_DIR).get_current_head()
            db.execute("INSERT INTO alembic_version VALUES (?)", [version])
