"""A digest of each answer, so that a resubmission reopens only the marks whose answer changed."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from psrgrade.marking.pictures import in_bundle
from psrgrade.notebook.cells import Cell


def as_written(cells: Iterable[Cell]) -> str:
    """The text of these cells, and the pictures that were pasted into them."""
    parts = []
    for cell in cells:
        attached = cell.saved.get("attachments")
        bundles = attached.values() if isinstance(attached, dict) else ()
        parts += [re.sub(r"!\[[^\]\n]{0,200}\]\(attachment:[^)\n]{0,200}\)", "", cell.source)]
        parts += [f"![](data:{kind};base64,{data})" for b in bundles for kind, data in in_bundle(b)]
    return "".join(parts)


def of_files(files: Iterable[Path]) -> set[bytes]:
    return {hashlib.sha256(file.read_bytes()).digest() for file in files}


def with_elsewhere(digest: str, text: str, files: set[bytes]) -> str:
    """A written answer's digest, and after a + that of whatever else may be part of the answer."""
    parts = files | ({"".join(text.split()).encode(errors="replace")} - {b""})
    return (
        f"{digest}+{hashlib.sha256(b''.join(sorted(parts))).hexdigest()[:16]}" if parts else digest
    )


def digests(written: Iterable[tuple[Cell, str]]) -> dict[str, str]:
    """From each of the instructor's cells and what the student wrote there, by graded cell.

    A test's answer is all that was written since the last graded cell. A task's is everything.
    """
    found, tasks, recent, whole = {}, [], hashlib.sha256(), hashlib.sha256()
    for cell, text in written:
        data = "".join(text.split()).encode(errors="replace")
        whole.update(data)
        if cell.nbgrader.get("task"):
            tasks.append(cell.grade_id)
        elif cell.nbgrader.get("grade") and cell.nbgrader.get("solution"):
            found[cell.grade_id] = hashlib.sha256(data).hexdigest()[:16]
        else:
            recent.update(data)
            if cell.nbgrader.get("grade"):
                found[cell.grade_id], recent = recent.hexdigest()[:16], hashlib.sha256()
    return found | dict.fromkeys(tasks, whole.hexdigest()[:16])
