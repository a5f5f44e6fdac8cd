"""Find, by running it, what makes an assignment unfit to hand out or to grade with."""

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.assignment import Assignment
from psrgrade.notebook.release import fault
from psrgrade.process.launch import Launcher, shared
from psrgrade.run.engine import grade
from psrgrade.settings import Limits

HEADROOM = 4  # an answer may be this many times slower than the instructor's, on any machine


def rehearse(assignment: Assignment, limits: Limits) -> None:
    """Both trials, unconfined: they run only the instructor's own code."""
    try_handout(assignment, shared(), try_solution(assignment, shared(), limits))


def try_solution(
    assignment: Assignment,
    launcher: Launcher,
    limits: Limits,
    seed: str | None = None,
    timeout_chosen: bool = False,
) -> Limits:
    """Fail unless the instructor's answers earn full marks here. Return limits with room for them.

    So a missing library, a tight limit or an unlucky seed never becomes a class's lost points.
    """
    launcher.trusted = True
    # The first run also compiles the libraries' code, which no student will have to do.
    roomy = limits.changed(timeout=HEADROOM * max(limits.seconds, assignment.limits.seconds))
    result = grade(assignment, assignment.cells, roomy, launcher=launcher, seed=seed)
    launcher.trusted = False
    if timeout_chosen and result.longest > limits.seconds:
        result = grade(assignment, assignment.cells, limits, launcher=launcher, seed=seed)
    if result.score < result.max_score:
        raise GraderError(
            f"The solution in {assignment.path} loses points here.\n\n{result.as_text()}",
            Status.BROKEN_ASSIGNMENT,
        )
    if timeout_chosen:
        return limits
    return limits.changed(timeout=max(limits.seconds, round(HEADROOM * result.longest)))


def try_handout(
    assignment: Assignment, launcher: Launcher, limits: Limits, seed: str | None = None
) -> None:
    """Fail if a student who writes nothing would earn points."""
    result = grade(assignment, assignment.student_cells, limits, launcher=launcher, seed=seed)
    free = {mark.task for mark in result.marks if mark.score}
    for index, cell in enumerate(assignment.cells):
        if cell.grade_id in free:
            cause = "gives points to the untouched handout. Make it fail until the task is done."
            raise fault(assignment.path, cell, index, cause)
