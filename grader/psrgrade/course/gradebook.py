"""Keep marks in nbgrader's gradebook, in which students go by their `safe_name`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from psrgrade.course.tables import SHARED, TABLES, Tables
from psrgrade.notebook.assignment import Assignment, points

COURSE_ID = "predictive-states"
_KINDS = {"grade": "GradeCell", "solution": "SolutionCell", "task": "TaskCell"}


@dataclass(frozen=True)
class Points:
    """What a student has for one graded cell. `is_overridden` if a person set them."""

    automatic: float | None
    score: float
    to_mark: bool
    is_overridden: bool


class Gradebook(Tables):
    def begun(self, assignment: str) -> int:
        """Lower for the assignments that were graded first."""
        found = self._all("SELECT rowid FROM assignment WHERE name = ?", assignment)
        return found[0][0] if found else 0

    def max_points(self, assignment: str) -> dict[str, float]:
        return {c["name"]: c["most"] for c in self._cells(assignment) if c["most"] is not None}

    def points(self, assignment: str) -> dict[str, dict[str, Points]]:
        """By student, and then by cell. A mark above what the cell is now worth awaits a person."""
        found: dict[str, dict[str, Points]] = defaultdict(dict)
        for row in self._marks("grade", assignment):
            automatic, manual, most = row["auto_score"], row["manual_score"], row["most"]
            base = (automatic or 0) if manual is None else manual
            score = min(base, most) + (row["extra_credit"] or 0)
            to_mark = bool(row["needs_manual_grade"]) or base > most
            found[row["student"]][row["name"]] = Points(
                automatic, score, to_mark, manual is not None
            )
        return found

    def comments(self, assignment: str) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self._marks("comment", assignment):
            automatic = row["auto_comment"] or ""
            found[row["student"]][row["name"]] = row["manual_comment"] or automatic
        return found

    def describe(self, assignment: Assignment) -> None:
        """Bring the gradebook's list of cells into line with the assignment's."""
        name = assignment.name
        wanted = {
            (kind, cell.grade_id): cell
            for cell in assignment.cells
            for flag, kind in _KINDS.items()
            if cell.nbgrader.get(flag)
        }
        with self._db:
            self._find_or_add("course", id=COURSE_ID)
            whole = self._find_or_add("assignment", {"course_id": COURSE_ID}, name=name)
            notebook = self._find_or_add("notebook", name=name, assignment_id=whole)
            stored = {(row["type"], row["name"]): row for row in self._cells(name)}
            for gone in stored.keys() - wanted.keys():
                self._remove_cell(stored[gone])
            for (kind, grade_id), cell in wanted.items():
                row = stored.get((kind, grade_id))
                if row is None:
                    key = self._add("base_cell", name=grade_id, notebook_id=notebook, type=kind)
                    worth = {
                        "max_score": points(cell),
                        "cell_type": "code" if cell.is_code else "markdown",
                    }
                    self._add(TABLES[kind], id=key, **({} if kind == "SolutionCell" else worth))
                    for submission in self._all(
                        "SELECT id FROM submission WHERE assignment = ?", name
                    ):
                        self._add_mark(submission["id"], key, kind)
                elif kind != "SolutionCell" and row["most"] != points(cell):
                    self._set(TABLES[kind], row["id"], max_score=points(cell))
                    # So that a test that is only worth more does not seem to have caught up.
                    self._all(
                        "UPDATE grade SET auto_score = auto_score * ? / ? WHERE cell_id = ?",
                        *(points(cell), row["most"] or 1, row["id"]),
                    )
                    self._all(
                        "UPDATE grade SET needs_manual_grade = 1 "
                        "WHERE cell_id = ? AND manual_score IS NOT NULL",
                        row["id"],
                    )

    def record(
        self,
        assignment: Assignment,
        student: str,
        scores: Mapping[str, float],
        changed: Collection[str],
    ) -> list[str]:
        """Store the automatic scores, and flag each manual mark on an answer that has `changed`.

        An override that the test has caught up with is withdrawn. Return a line about each.
        """
        name, withdrawn = assignment.name, []
        with self._db:
            self._submit(name, student)
            for row in self._marks("grade", name, student):
                cell, manual = row["name"], row["manual_score"]
                score, before = scores.get(cell), row["auto_score"]
                is_test = cell not in assignment.marked_by_hand
                has_all = is_test and None not in (manual, score, before)
                if has_all and before + 1e-9 < score >= manual:
                    withdrawn.append(
                        f"The override of {manual:g} on {cell} is withdrawn: it earns {score:g}."
                    )
                    manual = None
                if manual is None:
                    to_mark = score is None
                else:
                    to_mark = (
                        row["needs_manual_grade"]
                        or cell in changed
                        or (score != before and (is_test or score is None))
                    )
                self._set(
                    "grade",
                    row["id"],
                    auto_score=score,
                    manual_score=manual,
                    needs_manual_grade=to_mark,
                )
            for row in self._marks("comment", name, student):
                absent = row["name"] in assignment.marked_by_hand and row["name"] in scores
                self._set("comment", row["id"], auto_comment="No response." if absent else None)
        return withdrawn

    def move(self, assignment: str, student: str, to: str) -> None:
        """Give one student's marks for an assignment to another, who has none of their own."""
        with self._db:
            if student != to and (submission := self._submission(assignment, student)):
                self._remove_submission(assignment, to)
                self._find_or_add("student", id=to)
                self._set("submitted_assignment", submission["whole"], student_id=to)
                self._forget_if_unused(student)

    def absorb(self, assignment: str, student: str, other: str, same: Collection[str]) -> list[str]:
        """Take another's manual marks and comments into the student's, and remove the other.

        Marks on cells whose answers are not the `same` are flagged. Return a line about each
        mark that gave way to the student's own.
        """
        lost = []
        with self._db:
            self._submit(assignment, student)
            ours = {row["name"]: row for row in self._marks("grade", assignment, student)}
            for row in self._marks("grade", assignment, other):
                cell, mine = row["name"], ours[row["name"]]
                marks = {key: row[key] for key in ("manual_score", "extra_credit")}
                if mine["manual_score"] is None and (
                    row["manual_score"] is not None or row["extra_credit"]
                ):
                    doubt = row["needs_manual_grade"] or cell not in same
                    self._set("grade", mine["id"], **marks, needs_manual_grade=doubt)
                elif row["manual_score"] not in (None, mine["manual_score"]):
                    self._set("grade", mine["id"], needs_manual_grade=True)
                    lost.append(f"As {other}, this student had {row['manual_score']:g} for {cell}.")
            ours = {row["name"]: row for row in self._marks("comment", assignment, student)}
            for row in self._marks("comment", assignment, other):
                both = dict.fromkeys(
                    filter(None, (r["manual_comment"] for r in (ours[row["name"]], row)))
                )
                self._set(
                    "comment", ours[row["name"]]["id"], manual_comment="\n\n".join(both) or None
                )
            self._remove_submission(assignment, other)
            self._forget_if_unused(other)
        return lost

    def share(self, assignment: str, leads: Mapping[str, str]) -> None:
        """Repeat each group's marks for its other members, so that `nbgrader export` has them.

        They have no notebook, so Formgrader does not offer them for marking.
        """
        with self._db:
            for row in self._all("SELECT * FROM submission WHERE assignment = ?", assignment):
                if row["whole"].startswith(SHARED) and row["student"] not in leads:
                    self._remove_submission(assignment, row["student"])
                    self._forget_if_unused(row["student"])
            for member, lead in leads.items():
                if self._submit(assignment, member, SHARED)["whole"].startswith(SHARED):
                    theirs = {row["name"]: row for row in self._marks("grade", assignment, lead)}
                    for row in self._marks("grade", assignment, member):
                        marks = {
                            k: theirs[row["name"]][k]
                            for k in ("auto_score", "manual_score", "extra_credit")
                        }
                        if row["needs_manual_grade"] or any(row[k] != v for k, v in marks.items()):
                            self._set("grade", row["id"], **marks, needs_manual_grade=False)
