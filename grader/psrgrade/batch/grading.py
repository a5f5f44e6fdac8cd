"""Run a class's notebooks side by side, and store each outcome as it comes."""

import json
import os
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import psutil
from tqdm import tqdm

from psrgrade.catalog import is_the_books
from psrgrade.confinement.choice import confined
from psrgrade.course.entries import Entry
from psrgrade.course.records import Record
from psrgrade.course.standing import Class
from psrgrade.course.storage import safe_name, write
from psrgrade.errors import GraderError, Status
from psrgrade.marking.marked import Marked, mark_up
from psrgrade.marking.typesetter import Typesetter
from psrgrade.notebook.assignment import Assignment
from psrgrade.notebook.cells import read_cells
from psrgrade.notebook.vetting import vet
from psrgrade.process import launch
from psrgrade.process.shortage import Shortage, lacked
from psrgrade.run.engine import grade
from psrgrade.run.rehearsal import try_handout, try_solution
from psrgrade.run.results import shortened
from psrgrade.settings import Limits


class Grader:
    """`private` is what confined code must not see, or None to leave the code unconfined."""

    def __init__(
        self,
        assignment: Assignment,
        limits: Limits,
        seed: str,
        timeout_chosen: bool,
        private: Sequence[Path] | None,
    ) -> None:
        self._assignment, self._limits, self._seed = assignment, limits, seed
        self._timeout_chosen, self._is_rehearsed = timeout_chosen, False
        launch.preload(assignment.imports)
        self._launcher = launch.unconfined() if private is None else confined(assignment, private)
        self._launcher.preload(assignment.imports)
        self._typesetter = Typesetter()

    @property
    def description(self) -> str:
        return self._launcher.description

    def close(self) -> None:
        self._launcher.close()
        self._typesetter.close()

    def rehearse(self) -> None:
        """Fail if the assignment could give a wrong mark here."""
        if self._is_rehearsed:
            return
        run = self._assignment, self._launcher
        vet(self._assignment)
        self._limits = try_solution(*run, self._limits, self._seed, self._timeout_chosen)
        if not is_the_books(self._assignment):  # whose own tests do this
            try_handout(*run, self._limits, self._seed)
        self._is_rehearsed = True

    def grade(self, group: Class, due: list[Entry], jobs: int | None) -> None:
        with closing(self._outcomes(group, due, jobs or self._room())) as outcomes:
            for entry, outcome in outcomes:
                self._store(group, entry, outcome)

    def _outcomes(
        self, group: Class, due: list[Entry], jobs: int
    ) -> Generator[tuple[Entry, Marked | GraderError], None, None]:
        """Only a few submissions are held in memory at once."""
        queue, folder = iter(due), group.course.handed_in(group.name)
        running: dict[Future, Entry] = {}
        bar = tqdm(total=len(due), desc="Grading", unit=" notebooks", disable=None, leave=False)
        # The launcher is closed first, so that an interrupted run does not wait for its students.
        with bar, ThreadPoolExecutor(jobs) as pool, closing(self._launcher):
            while True:
                for entry in islice(queue, 2 * jobs - len(running)):
                    running[pool.submit(self._outcome, entry, folder)] = entry
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                    bar.update()

    def _room(self) -> int:
        """How many submissions the processors and the free memory can take at once."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        fit = int(psutil.virtual_memory().available / 1e6 / self._limits.megabytes)
        return max(1, min((cores or 1) + 1, fit))  # one more, since each often waits for us

    def _outcome(self, entry: Entry, folder: Path) -> Marked | GraderError:
        assert entry.graded
        try:
            cells = read_cells(folder / entry.graded.folder / entry.graded.notebook)
            run = self._assignment, cells, self._limits
            result = grade(*run, launcher=self._launcher, seed=self._seed)
            others = {name: folder / place / name for place, name in entry.other_files}
            return mark_up(self._assignment, cells, result, others, self._typesetter.typeset)
        except GraderError as error:
            return error
        except Exception as error:  # one submission must not stop the rest, but a full disk must
            if lacked(error) == Shortage.DISK:
                raise
            return GraderError(f"{type(error).__name__}: {error}")

    def _store(self, group: Class, entry: Entry, outcome: Marked | GraderError) -> None:
        assert entry.graded
        student, sender = entry.student, entry.graded.sender.label
        before = group.records.of.get(student, Record(student, sender, Status.PENDING))
        record = replace(before, sender=sender, work=entry.work, tests=group.ledger.tests)
        if isinstance(outcome, Marked):
            write(
                group.course.notebook(group.name, student), json.dumps(outcome.notebook, indent=1)
            )
            changed = {
                cell
                for cell, now in outcome.answers.items()
                # Format 1 kept only what was in each answer's own box.
                if before.answers.get(cell)
                != (now.partition("+")[0] if before.is_migrated else now)
            }
            changes = group.book.record(
                self._assignment, safe_name(student), outcome.scores, changed
            )
            record = replace(record, status=Status.GRADED, note=outcome.doubt, is_migrated=False)
            record = replace(record, answers=outcome.answers, changes=before.changes + changes)
        else:
            record = replace(record, status=outcome.status, note=shortened(str(outcome)))
        group.records.save(record)  # last, so that it vouches for the rest
