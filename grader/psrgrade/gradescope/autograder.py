"""Grade one submission on Gradescope: python -m psrgrade.gradescope.autograder /autograder"""

import hashlib
import json
import signal
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from psrgrade.catalog import Catalog
from psrgrade.confinement.choice import confined
from psrgrade.course.storage import write_json
from psrgrade.downloads.files import folder_entries
from psrgrade.downloads.senders import Owned, Sender, Site
from psrgrade.downloads.submissions import Submission
from psrgrade.errors import GraderError
from psrgrade.notebook.cells import parse_cells
from psrgrade.process import launch
from psrgrade.run.engine import grade
from psrgrade.run.rehearsal import HEADROOM, rehearse, try_solution
from psrgrade.run.results import Result, shortened

SHARE_OF_A_CORE = 0.5  # in Gradescope's smallest container
FIRST_LIMIT = 10  # seconds
_MARGIN = 40  # seconds, for starting and for clearing up


class _OutOfTime(BaseException):
    """Gradescope is about to stop the container, and would then give 0."""


def _out_of_time(*_: Any) -> NoReturn:
    raise _OutOfTime


def results(root: Path) -> dict[str, Any]:
    """What goes into results.json. A failure that is not the student's raises."""
    settings = json.loads((root / "source/settings.json").read_bytes())
    catalog = Catalog(root / "source/assignments")
    assignment = catalog.named(settings["assignment"])
    deadline = time.monotonic() + 60 * settings["minutes"] - _MARGIN
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.alarm(60 * settings["minutes"] - _MARGIN)

    sender = Sender(Site.NONE, "")
    files = [Owned(entry, sender, entry.name) for entry in folder_entries(root / "submission")]
    try:
        _, data = Submission(sender, files).notebook(catalog, assignment.name)
    except GraderError as error:
        advice = f"Nothing was graded. {shortened(str(error))} Hand in your one notebook again."
        return {"score": 0, "output": advice, "output_format": "text"}
    cells = parse_cells(data, "The notebook")
    # A message can quote a hidden input. Any edit of the notebook brings other inputs.
    seed = settings["seed"] + hashlib.sha256(data).hexdigest()

    launch.preload(assignment.imports)
    with closing(confined(assignment, [root])) as launcher:
        limits = try_solution(assignment, launcher, assignment.limits, seed)
        # Endless loops must not use up the container's time before the other tasks are tested.
        first = min(limits.seconds, max(FIRST_LIMIT, HEADROOM * settings["slowest"]))
        started = time.monotonic()
        result = grade(
            assignment, cells, replace(limits, seconds=first), launcher=launcher, seed=seed
        )
        if result.timeouts and result.score < result.max_score:
            spare = (deadline - time.monotonic() - (time.monotonic() - started)) * SHARE_OF_A_CORE
            longer = replace(
                limits, seconds=min(limits.seconds, int(first + spare / result.timeouts))
            )
            with suppress(_OutOfTime):
                if longer.seconds > first:
                    again = grade(assignment, cells, longer, launcher=launcher, seed=seed)
                    result = max(again, result, key=lambda each: each.score)
        if sys.platform != "win32":
            signal.alarm(0)
    return _report(result)


def _report(result: Result) -> dict[str, Any]:
    """All in the format `text`, since Gradescope's default reads a student's words as HTML."""
    lines = [f"Score: {result.score:g} / {result.max_score:g}."]
    if by_hand := sum(result.marked_by_hand.values()):
        lines += [f"Another {by_hand:g} points are marked by hand."]
    if result.problems and result.score < result.max_score:
        lines += ["Errors while running your cells:", *result.problems[:5]]
    tests = [
        {
            "name": result.labels.get(mark.task, mark.task),
            "score": mark.score,
            "max_score": mark.max_score,
            "status": "passed" if mark.score == mark.max_score else "failed",
            "output": mark.message,
            "output_format": "text",
        }
        for mark in result.marks
    ]
    summary = {"score": result.score, "output": "\n".join(lines), "output_format": "text"}
    return {**summary, "stdout_visibility": "hidden", "tests": tests}


def main(arguments: list[str]) -> str | None:
    try:
        if arguments[0] == "--rehearse":
            (assignment,) = Catalog(Path(arguments[1], "assignments")).assignments.values()
            rehearse(assignment, assignment.limits)
            return None
        (path := Path(arguments[0], "results/results.json")).unlink(missing_ok=True)
        write_json(path, results(Path(arguments[0])))
    except GraderError as error:
        return f"psrgrade: this submission has no score ({error.status}). {error}"
    except _OutOfTime:
        return "psrgrade: this submission has no score, because the container's time ran out."
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
