"""Find, by reading it, what makes an assignment unfit to hand out or to grade with."""

import html
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from psrgrade.errors import GraderError, Status
from psrgrade.notebook.assignment import Assignment, Role, role
from psrgrade.notebook.release import MARKER, fault, private_text

_PASSAGE = 40  # letters and digits: too many to recur by chance
_MOST_BYTES_READ = 50 * 10**6
# These cannot be searched, so they are judged by their names.
_OPAQUE = {".pdf", ".doc", ".docx", ".odt", ".png", ".jpg", ".jpeg", ".gz", ".tgz", ".7z", ".pyc"}
_FOR_MARKERS = re.compile(  # a heading, bold words, or a label before a colon
    r"(?im)^[> \t]*(?:[#*_][#*_ ]*|(?=[\w ]{0,30}:))(?:\w+ )?"
    r"(model answer|(rubric|mark(?:ing)? scheme))(?![a-z])"
)
_TELLING = re.compile(r"(?i)solution|answer|rubric|mark.?scheme")


def vet(assignment: Assignment) -> None:
    """Raise an error that names the cell or file at fault."""
    handed_out = assignment.student_cells  # which checks the cells' markers and metadata
    mentioned = set()
    for cell in handed_out:
        quoted = cell.source if cell.is_code else " ".join(re.findall(r"`[^`]+`", cell.source))
        mentioned |= {*re.findall(r"\w+", quoted), *re.findall(r"\w{3,}", cell.source)}
    for index, cell in enumerate(assignment.cells):
        used = cell.uses & set(assignment.answers) if role(cell) is Role.TEST else set()
        if unasked := sorted(used - mentioned):
            cause = f"uses `{unasked[0]}` from a model answer, but students are never asked for it."
            raise fault(assignment.path, cell, index, cause)

    for index, cell in enumerate(handed_out):
        # A rubric in a question's own cell is meant for the students.
        found = _FOR_MARKERS.finditer(cell.source)
        if label := next((m[1] for m in found if cell.nbgrader.get("solution") or not m[2]), ""):
            cause = (
                f"would hand out its {label.lower()}. Put that between the markers of an answer "
                "cell or, if it is meant for students, reword it."
            )
            raise fault(assignment.path, cell, index, cause)

    passages = _passages(assignment)
    for name, path in assignment.data_files.items():
        if _gives_away(assignment, name, path, passages):
            raise GraderError(
                f"{path} seems to hold the solution, and students get every file beside the "
                "notebook. Move it elsewhere or, if it is meant for them, rename or edit it.",
                Status.BROKEN_ASSIGNMENT,
            )


def _squeezed(text: str) -> str:
    """Letters and digits only, so that no markup or line break can disguise a passage."""
    return re.sub(r"[\W_]+", "", text).lower()


def _passages(assignment: Assignment) -> set[str]:
    """Stretches of the private text, and each answer cell whole, however short."""
    found = set()
    for cell in assignment.cells if assignment.data_files else ():
        text = _squeezed(private_text(cell))
        found |= {text[i : i + _PASSAGE] for i in range(0, len(text) - _PASSAGE + 1, _PASSAGE)}
        if text and len(whole := _squeezed(MARKER.sub("", cell.source))) >= _PASSAGE // 3:
            found.add(whole)
    public = _squeezed("".join(cell.source for cell in assignment.student_cells))
    # An answer may quote the data.
    return {p for p in found if p not in public and sum(map(str.isalpha, p)) > len(p) / 2}


def _gives_away(assignment: Assignment, name: str, path: Path, passages: set[str]) -> bool:
    if name.startswith(f"{assignment.name}_files/"):  # the figures of an export
        return True
    if path.suffix.lower() in _OPAQUE:
        is_export = path.suffix.lower() == ".pdf" and assignment.name.lower() in name.lower()
        return is_export or bool(_TELLING.search(name))
    for data in _contents(path):
        text = data.decode(errors="ignore")
        for reading in (text, html.unescape(re.sub("<[^<>]*>", "", text)), text.replace("\\n", "")):
            if MARKER.search(reading) or any(map(_squeezed(reading).__contains__, passages)):
                return True
    return False


def _contents(path: Path) -> Iterator[bytes]:
    """The text in a file, or in the files of a zip. Large or binary files are data."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            small = (i for i in archive.infolist() if i.file_size <= _MOST_BYTES_READ)
            yield from (data for data in map(archive.read, small) if b"\0" not in data)
    elif path.stat().st_size <= _MOST_BYTES_READ and b"\0" not in (data := path.read_bytes()):
        yield data
