"""The rows of nbgrader's database.

This is plain SQL, because importing nbgrader takes longer than grading a small class.
"""

import sqlite3
import uuid
from pathlib import Path
from typing import Any

from psrgrade.errors import GraderError

TABLES = {"GradeCell": "grade_cells", "SolutionCell": "solution_cells", "TaskCell": "task_cells"}
SHARED = "shared"  # begins the id of a submission that only repeats a group's marks

_VIEWS = """
CREATE TEMP VIEW cell AS
    SELECT c.rowid AS position, c.id, c.name, c.type, n.name AS assignment,
        coalesce(g.max_score, t.max_score) AS most
    FROM base_cell c JOIN notebook n ON n.id = c.notebook_id
    JOIN assignment a ON a.id = n.assignment_id AND a.name = n.name
    LEFT JOIN grade_cells g ON g.id = c.id LEFT JOIN task_cells t ON t.id = c.id;
CREATE TEMP VIEW submission AS
    SELECT s.id, w.id AS whole, w.student_id AS student, n.name AS assignment
    FROM submitted_notebook s JOIN submitted_assignment w ON w.id = s.assignment_id
    JOIN notebook n ON n.id = s.notebook_id
    JOIN assignment a ON a.id = w.assignment_id AND a.name = n.name;
"""


class Tables:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=30)
        self._db.row_factory = sqlite3.Row
        try:
            if not self._all("SELECT name FROM sqlite_master"):
                tables = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
                self._db.executescript(f"BEGIN; {tables} COMMIT;")
            self._db.executescript(f"PRAGMA temp_store = MEMORY; {_VIEWS}")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def _all(self, query: str, *values: Any) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _add(self, table: str, **values: Any) -> str:
        values = {"id": uuid.uuid4().hex, **values}
        holes = ", ".join("?" * len(values))
        self._all(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({holes})", *values.values())
        return values["id"]

    def _set(self, table: str, key: str, **values: Any) -> None:
        columns = ", ".join(f"{column} = ?" for column in values)
        self._all(f"UPDATE {table} SET {columns} WHERE id = ?", *values.values(), key)

    def _find_or_add(self, table: str, defaults: dict | None = None, **keys: str) -> str:
        where = " AND ".join(f"{column} = ?" for column in keys)
        found = self._all(f"SELECT id FROM {table} WHERE {where}", *keys.values())
        return found[0]["id"] if found else self._add(table, **keys, **defaults or {})

    def _cells(self, assignment: str) -> list[Any]:
        return self._all("SELECT * FROM cell WHERE assignment = ? ORDER BY position", assignment)

    def _marks(self, table: str, assignment: str, student: str | None = None) -> list[Any]:
        """The rows of `grade` or `comment`, each with its student and its cell's name and worth."""
        query = f"""SELECT m.*, s.student, c.name, c.most FROM submission s CROSS JOIN cell c
            CROSS JOIN {table} m ON m.notebook_id = s.id AND m.cell_id = c.id
            WHERE s.assignment = ?1 AND c.assignment = ?1"""
        if student is None:
            return self._all(query, assignment)
        return self._all(f"{query} AND s.student = ?2", assignment, student)

    def _submission(self, assignment: str, student: str) -> Any:
        query = "SELECT * FROM submission WHERE assignment = ? AND student = ?"
        return next(iter(self._all(query, assignment, student)), None)

    def _submit(self, assignment: str, student: str, prefix: str = "") -> Any:
        """The student's submission, made if need be. One of their own replaces a shared one."""
        if found := self._submission(assignment, student):
            if prefix or not found["whole"].startswith(SHARED):
                return found
            self._remove_submission(assignment, student)
        self._find_or_add("student", id=student)
        parent = self._find_or_add("assignment", name=assignment)
        notebook = self._find_or_add("notebook", name=assignment, assignment_id=parent)
        fresh = {"id": prefix + uuid.uuid4().hex[len(prefix) :]}
        whole = self._find_or_add(
            "submitted_assignment", fresh, assignment_id=parent, student_id=student
        )
        key = self._add(
            "submitted_notebook", assignment_id=whole, notebook_id=notebook, flagged=False
        )
        for cell in self._cells(assignment):
            self._add_mark(key, cell["id"], cell["type"])
        return self._submission(assignment, student)

    def _add_mark(self, submission: str, cell: str, kind: str) -> None:
        if kind != "SolutionCell":
            self._add("grade", notebook_id=submission, cell_id=cell, needs_manual_grade=True)
        if kind != "GradeCell":
            self._add("comment", notebook_id=submission, cell_id=cell)

    def _remove_submission(self, assignment: str, student: str) -> None:
        if found := self._submission(assignment, student):
            for table in ("grade", "comment"):
                self._all(f"DELETE FROM {table} WHERE notebook_id = ?", found["id"])
            self._all("DELETE FROM submitted_notebook WHERE id = ?", found["id"])
            self._all("DELETE FROM submitted_assignment WHERE id = ?", found["whole"])

    def _forget_if_unused(self, student: str) -> None:
        if not self._all("SELECT id FROM submitted_assignment WHERE student_id = ?", student):
            self._all("DELETE FROM student WHERE id = ?", student)

    def _remove_cell(self, cell: Any) -> None:
        by_hand = """SELECT id FROM grade
            WHERE cell_id = ?1 AND (manual_score NOT NULL OR extra_credit)
            UNION SELECT id FROM comment WHERE cell_id = ?1 AND manual_comment != ''"""
        if self._all(by_hand, cell["id"]):
            raise GraderError(
                f"The cell {cell['name']!r} has manual marks or comments, and is no longer in the "
                "assignment. Put it back, or clear them in Formgrader. No mark was changed."
            )
        for table in ("grade", "comment"):
            self._all(f"DELETE FROM {table} WHERE cell_id = ?", cell["id"])
        for table in (TABLES[cell["type"]], "base_cell"):
            self._all(f"DELETE FROM {table} WHERE id = ?", cell["id"])
