"""Read a notebook's cells, however it was saved."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.statements import Statement, split

MAX_MEGABYTES = 500
_MAX_CODE_MEGABYTES = 5
_MAX_TEXT_READ_AS_CODE = 100_000


@dataclass(frozen=True)
class Cell:
    """A cell's type, text and metadata. No mark depends on the rest of what was `saved`."""

    cell_type: str
    source: str
    metadata: dict[str, Any]
    saved: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """The text read as code, whatever the cell's type."""
        if self.cell_type != "code" and len(self.source) > _MAX_TEXT_READ_AS_CODE:
            return ()  # a pasted picture
        return split(self.source)

    @property
    def binds(self) -> set[str]:
        return {name for statement in self.statements for name in statement.binds}

    @property
    def uses(self) -> set[str]:
        return {name for statement in self.statements for name in statement.uses}

    @property
    def fingerprint(self) -> str:
        """Equal for cells that differ only in layout or, if code, in comments."""
        if self.cell_type == "code":
            return "\n".join(statement.fingerprint for statement in self.statements)
        return " ".join(self.source.split())

    @property
    def nbgrader(self) -> dict[str, Any]:
        settings = self.metadata.get("nbgrader")
        return settings if isinstance(settings, dict) else {}

    @property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))


def read_cells(path: Path) -> list[Cell]:
    """The cells of the notebook at `path`, in any version of the format."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise GraderError(
                f"{path} is larger than {MAX_MEGABYTES} MB. Clear its outputs and save it again.",
                Status.UNREADABLE,
            )
        data = path.read_bytes()
    except OSError as error:
        raise GraderError(f"Cannot read {path}: {error.strerror}.", Status.UNREADABLE) from None
    return parse_cells(data, str(path))


def parse_cells(data: bytes, path: str) -> list[Cell]:
    """The cells in the bytes of a notebook. `path` names it in an error."""
    try:
        cells = cells_of(json.loads(data))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it is not valid JSON ({error})" if isinstance(error, ValueError) else ""
        raise GraderError(
            f"{path} is not a Jupyter notebook: {cause or 'it has no readable list of cells'}. "
            "Give the .ipynb file that Jupyter saved.",
            Status.UNREADABLE,
        ) from None
    if sum(len(c.source) for c in cells if c.cell_type == "code") > _MAX_CODE_MEGABYTES * 10**6:
        raise GraderError(f"{path} holds over {_MAX_CODE_MEGABYTES} MB of code.", Status.UNREADABLE)
    return cells


def cells_of(notebook: dict[str, Any]) -> list[Cell]:
    """The cells of a parsed notebook. It is not validated: damaged metadata costs no marks."""
    if "worksheets" in notebook:
        import nbformat  # slow to import, and needed only for formats before version 4

        notebook = nbformat.convert(nbformat.reader.reads(json.dumps(notebook)), 4)
    return [
        Cell(
            cell["cell_type"],
            "".join(cell["source"]).replace("\r\n", "\n"),
            cell["metadata"] if isinstance(cell.get("metadata"), dict) else {},
            cell,
        )
        for cell in notebook["cells"]
    ]
