"""Grade a class: work out what has changed, grade that, and write the results."""

import hashlib
import json
import os
import secrets
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from tqdm import tqdm

from psrgrade.catalog import Catalog
from psrgrade.confinement.choice import confined
from psrgrade.course.folder import GRADED, PENDING, Course, Record, student_id, write
from psrgrade.downloads.submissions import Submission, collect
from psrgrade.errors import GraderError, Status
from psrgrade.marking.marked import Marked, mark_up
from psrgrade.notebook.assignment import Assignment, Role, points, role
from psrgrade.process import launch
from psrgrade.run.engine import grade
from psrgrade.run.results import shortened
from psrgrade.settings import Limits
from psrgrade.testing import SEED_VARIABLE

if TYPE_CHECKING:
    from psrgrade.course.gradebook import Gradebook

_HEADROOM = 4  # an answer may be this many times slower than the instructor's, on any machine


@dataclass(frozen=True)
class Options:
    """`limits` holds any of "timeout" and "memory", which are remembered for later runs."""

    limits: dict[str, float]
    jobs: int | None = None
    unconfined: bool = False
    force: bool = False


def grade_class(catalog: Catalog, name: str, handed_in: Path, out: Path, options: Options) -> str:
    """Bring the folder `out` up to date with the submissions, and return the report."""
    assignment, course = catalog.named(name), Course(out)
    _keep_apart(handed_in.resolve(), course.root, assignment.path.parent)
    with ExitStack() as stack:
        submissions, ignored = stack.enter_context(collect(handed_in, name))
        stack.enter_context(course.locked())
        settings = course.settings()
        seed = os.environ.get(SEED_VARIABLE) or settings["seed"] or secrets.token_hex(16)
        chosen = {**settings["limits"].get(name, {}), **options.limits}
        settings |= {"seed": seed, "limits": {**settings["limits"], name: chosen}}
        limits = assignment.limits.changed(**chosen)
        tests = _digest(assignment, seed, limits)
        records = course.records(name)

        work = {submission.student: submission.digest() for submission in submissions}
        marked = {(r.student, r.work, r.tests) for r in records.values() if r.status == GRADED}
        due = [
            s
            for s in submissions
            if options.force or (s.student, work[s.student], tests) not in marked
        ]
        if due:
            private = [course.root, handed_in]
            launcher = launch.unconfined() if options.unconfined else confined(assignment, private)
            stack.enter_context(closing(launcher))
            launcher.preload(assignment.imports)
            launch.preload(assignment.imports)
        # These take seconds to import, which the launchers can use too.
        from psrgrade.course.gradebook import Gradebook
        from psrgrade.publishing.publish import publish

        if due:
            slowest = _try_solution(assignment, launcher, limits, seed, "timeout" in chosen)
            if "timeout" not in chosen:
                limits = limits.changed(timeout=max(limits.seconds, round(_HEADROOM * slowest)))
        book = stack.enter_context(closing(Gradebook(course.gradebook, assignment)))
        course.set_up(settings, assignment.path.parents[1])
        _withdraw_stale(course, name, records, submissions, due, tests)
        if due:
            publish(course, assignment, book, ignored)  # so that a killed run shows no old mark
            grader = _Grader(catalog, assignment, launcher, limits, seed)
            outcomes = stack.enter_context(closing(grader.outcomes(due, options.jobs)))
            try:
                for submission, outcome in outcomes:
                    student = submission.student
                    record = Record(student, GRADED, "", submission.late, work[student], tests)
                    before = records.get(student_id(student))
                    new_work = before is None or before.work != record.work
                    _store(course, name, book, record, outcome, new_work)
            except KeyboardInterrupt:
                publish(course, assignment, book, ignored)
                raise
        summary = publish(course, assignment, book, ignored)
    return f"{summary}\n\nLooked at {len(due)}; {len(submissions) - len(due)} had not changed."


def _keep_apart(handed_in: Path, out: Path, source: Path) -> None:
    if out.is_relative_to(handed_in):
        raise GraderError("--out lies among the submissions, which are never changed.")
    if out.is_relative_to(source) or handed_in.is_relative_to(source):
        raise GraderError(f"Students get every file in {source}. Keep the class's files elsewhere.")
    if any(handed_in.is_relative_to(out / part) for part in ("autograded", "feedback", "records")):
        raise GraderError(f"{handed_in} is psrgrade's own output. Give the students' files.")


def _digest(assignment: Assignment, seed: str, limits: Limits) -> str:
    """Changes with anything of the instructor's that could change a mark."""
    parts: list[Any] = [seed, float(limits.seconds), float(limits.megabytes)]
    for cell in assignment.cells:
        if role(cell) is not Role.PROSE:
            parts.append([role(cell).name, cell.grade_id, points(cell), cell.source])
        elif any(map(cell.nbgrader.get, ("grade", "solution", "task"))):
            parts.append([cell.grade_id, points(cell)])
    for name, path in assignment.data_files.items():
        parts.append([name, hashlib.sha256(path.read_bytes()).hexdigest()])
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _try_solution(
    assignment: Assignment,
    launcher: launch.Launcher,
    limits: Limits,
    seed: str,
    timeout_chosen: bool,
) -> float:
    """Fail unless the instructor's answers earn full marks here. Return their slowest step.

    So a missing library, a tight limit or an unlucky seed never becomes a class's lost points.
    """
    launcher.trusted = True
    # The first run also compiles the libraries' code, which no student will have to do.
    roomy = limits.changed(timeout=_HEADROOM * max(limits.seconds, assignment.limits.seconds))
    result = grade(assignment, assignment.cells, roomy, launcher=launcher, seed=seed)
    launcher.trusted = False
    if timeout_chosen and result.longest > limits.seconds:
        result = grade(assignment, assignment.cells, limits, launcher=launcher, seed=seed)
    if result.score < result.max_score:
        raise GraderError(
            "Nobody was graded, because the assignment's own solution loses points here.\n\n"
            f"{result.as_text()}",
            Status.BROKEN_ASSIGNMENT,
        )
    return result.longest


def _withdraw_stale(
    course: Course,
    name: str,
    records: dict[str, Record],
    submissions: list[Submission],
    due: list[Submission],
    tests: str,
) -> None:
    """Take the status "graded" from every mark that no longer holds."""
    present = {student_id(submission.student): submission for submission in submissions}
    waiting = {submission.student for submission in due}
    for key, submission in present.items():
        record = records.get(key, Record(submission.student, PENDING))
        if submission.student in waiting:
            note = "Run psrgrade grade again."
            record = replace(record, student=submission.student, status=PENDING, note=note)
        course.save(name, replace(record, late=submission.late))
    for key, record in records.items():
        if key not in present and record.status == GRADED and record.tests != tests:
            note = "The tests, seed or limits have changed. Grade this submission again."
            course.save(name, replace(record, status=Status.OUTDATED, note=note))


def _store(
    course: Course,
    name: str,
    book: "Gradebook",
    record: Record,
    outcome: Marked | GraderError,
    new_work: bool,
) -> None:
    student = student_id(record.student)
    if isinstance(outcome, Marked):
        write(course.notebook(name, student), json.dumps(outcome.notebook, indent=1))
        book.record(student, outcome.scores, new_work)
        record = replace(record, note=outcome.doubt)
    else:
        record = replace(record, status=outcome.status, note=shortened(str(outcome)))
        if course.notebook(name, student).exists():
            book.record(student, {}, new_work)
    course.save(name, record)  # last, so that it vouches for the rest


@dataclass(frozen=True)
class _Grader:
    catalog: Catalog
    assignment: Assignment
    launcher: launch.Launcher
    limits: Limits
    seed: str

    def outcomes(
        self, submissions: list[Submission], jobs: int | None
    ) -> Generator[tuple[Submission, Marked | GraderError], None, None]:
        """Grade side by side, holding only a few submissions in memory at once."""
        jobs = jobs or self._room()
        queue = iter(submissions)
        running: dict[Future, Submission] = {}
        bar = tqdm(
            total=len(submissions), desc="Grading", unit=" students", disable=None, leave=False
        )
        # The launcher is closed first, so that an interrupted run does not wait for its students.
        with bar, ThreadPoolExecutor(jobs) as pool, closing(self.launcher):
            while True:
                for submission in islice(queue, 2 * jobs - len(running)):
                    running[pool.submit(self._outcome, submission)] = submission
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                    bar.update()

    def _room(self) -> int:
        """How many submissions the processors and the free memory can take at once."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        fit = int(psutil.virtual_memory().available / 1e6 / self.limits.megabytes)
        return max(1, min(cores or 1, fit))

    def _outcome(self, submission: Submission) -> Marked | GraderError:
        try:
            cells = submission.cells(self.catalog, self.assignment.name)
            result = grade(
                self.assignment, cells, self.limits, launcher=self.launcher, seed=self.seed
            )
            return mark_up(self.assignment, cells, result)
        except GraderError as error:
            return error
        except Exception as error:  # one submission must not stop the rest
            return GraderError(f"{type(error).__name__}: {error}")
