"""Make the version of a notebook that is handed out, or refuse with the name of the faulty cell.

The result is that of `nbgrader generate_assignment`, which takes seconds to import, names no cell
when it fails, and lets several kinds of mistake through to the students.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.cells import Cell, cells_of, in_version_4

CODE_STUB, TEXT_STUB = "# YOUR CODE HERE\nraise NotImplementedError()", "YOUR ANSWER HERE"

# Each private region, the flag of the cells that may hold it, and their name in nbgrader's toolbar.
_REGIONS = {
    "SOLUTION": ("solution", "an answer"),
    "HIDDEN TESTS": ("grade", "Autograder tests"),
    "MARK SCHEME": ("task", "a Manually graded task"),
}
MARKER = re.compile(f"(BEGIN|END) ({'|'.join(_REGIONS)})")
_NEAR_MARKER = re.compile(
    r"(?i)^[ \t]*[#=]+[ _-]*(begin|start|end)[ _-]*(solution|hidden[ _-]*test|mark[ _-]*scheme)"
)
_AUTOTEST = re.compile(r"(?m)^[ \t]*#+[ \t]*(HASHED[ \t]+)?AUTOTEST\b")


def name_of(cell: Cell, index: int) -> str:
    """A cell as its author can find it: by its number from the top, and its id if it has one."""
    return f"cell {index + 1}" + (f" ({cell.grade_id})" if cell.grade_id else "")


def fault(source: Path, cell: Cell, index: int, cause: str) -> GraderError:
    return GraderError(f"In {source}, {name_of(cell, index)} {cause}", Status.BROKEN_ASSIGNMENT)


def student_notebook(source: Path) -> str:
    """The notebook at `source` without its solutions, hidden tests, mark schemes or outputs."""
    notebook = in_version_4(json.loads(source.read_bytes()))
    cells = cells_of(notebook)
    uses = Counter(cell.grade_id for cell in cells if _is_special(cell))
    for index, cell in enumerate(cells):
        if cause := next(_faults(cell, uses), None):
            raise fault(source, cell, index, cause)
    notebook["cells"] = list(map(_handed_out, cells))
    for key in ("widgets", "celltoolbar"):  # saved widget state is output too
        notebook.setdefault("metadata", {}).pop(key, None)
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def private_text(cell: Cell) -> str:
    """What students do not get of a cell."""
    private = [line for line, region in _lines(cell) if region and not MARKER.search(line)]
    return cell.source if _is_all_private(cell) else "\n".join(private)


def _is_all_private(cell: Cell) -> bool:
    return bool(cell.nbgrader.get("solution")) and "BEGIN SOLUTION" not in cell.source


def _is_special(cell: Cell) -> bool:
    return any(map(cell.nbgrader.get, ("grade", "solution", "locked", "task")))


def _lines(cell: Cell) -> Iterator[tuple[str, str]]:
    """Each line, and the outermost private region that it lies in or marks."""
    region = ""
    for line in cell.source.split("\n"):
        marker = MARKER.search(line)
        region = region or (marker[2] if marker else "")
        yield line, region
        if marker and marker[0] == f"END {region}":
            region = ""


def _faults(cell: Cell, uses: Counter[str]) -> Iterator[str]:
    flags, worth = cell.nbgrader, cell.nbgrader.get("points")
    if _is_special(cell) and not re.fullmatch(r"[A-Za-z0-9_-]+", cell.grade_id):
        yield "needs an ID, made of letters, digits, - and _."
    if _is_special(cell) and uses[cell.grade_id] > 1:
        yield "has the same ID as another cell."
    if (flags.get("grade") or flags.get("task")) and not (
        isinstance(worth, int | float) and worth >= 0
    ):
        yield "needs a number of points."
    if not cell.is_code and bool(flags.get("grade")) != bool(flags.get("solution")):
        yield "is text, so it must be a Manually graded answer or task, or carry no points."
    if cell.is_code and _AUTOTEST.search(cell.source):
        yield "uses AUTOTEST, which is not expanded and would test nothing. Write assertions."
    for line in cell.source.split("\n"):
        if _NEAR_MARKER.match(line) and not MARKER.search(line):
            yield f"has a misspelt marker, which would hide nothing: {line.strip()}"
    markers = MARKER.findall(cell.source)
    for region, (flag, kind) in _REGIONS.items():
        ends = [end for end, name in markers if name == region]
        if ends != ["BEGIN", "END"] * (len(ends) // 2):
            yield f"has a BEGIN {region} or an END {region} without its partner."
        if ends and not flags.get(flag) and not (flag == "task" and flags.get("solution")):
            yield f"holds BEGIN {region}, but is not marked as {kind}."


def _handed_out(cell: Cell) -> dict[str, Any]:
    stub = CODE_STUB if cell.is_code else TEXT_STUB
    lines = []
    for line, region in _lines(cell):
        if not region:
            lines.append(line)
        elif region == "SOLUTION" and "BEGIN SOLUTION" in line:
            indent = line[: len(line) - len(line.lstrip())]
            lines += [indent + part for part in stub.split("\n")]
    source = stub if _is_all_private(cell) else "\n".join(lines)

    metadata = {key: value for key, value in cell.metadata.items() if key != "trusted"}
    saved = {**cell.saved, "source": source.splitlines(keepends=True), "metadata": metadata}
    if any(map(cell.nbgrader.get, ("grade", "solution", "locked"))):
        checksum = replace(cell, source=source).checksum
        metadata["nbgrader"] = {**cell.nbgrader, "checksum": checksum, "cell_type": cell.cell_type}
        metadata["deletable"] = False
        if not cell.nbgrader.get("solution"):
            metadata["editable"] = False
    if cell.is_code:
        saved |= {"outputs": [], "execution_count": None}
        metadata.pop("collapsed", None)
        metadata.pop("scrolled", None)
    if "attachments" in saved and source != cell.source:  # a picture in the model answer
        saved["attachments"] = {k: v for k, v in saved["attachments"].items() if k in source}
    return saved
