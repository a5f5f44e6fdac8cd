"""Read a marked notebook back, for a page that shows it."""

from collections.abc import Iterable
from functools import lru_cache

from psrgrade.marking import markup
from psrgrade.marking.marked import OWN
from psrgrade.marking.pictures import Pictures
from psrgrade.notebook.cells import Cell


def is_students(cell: Cell) -> bool:
    return bool(cell.metadata.get(OWN, {}).get("student"))


def label_of(cell: Cell) -> str:
    return cell.metadata.get(OWN, {}).get("label", cell.grade_id)


def prose_as_html(cells: Iterable[Cell]) -> list[str]:
    """The HTML of each text cell, and "" for code. The student's own is HTML already."""
    cells, pictures = list(cells), Pictures()
    texts = [pictures.set_aside(c) for c in cells if not c.is_code and not is_students(c)]
    done = map(pictures.put_back, _typeset(tuple(texts)))
    return ["" if c.is_code else c.source if is_students(c) else next(done) for c in cells]


def text_as_html(text: str) -> str:
    """A marker's comment, which Formgrader says may hold Markdown and mathematics."""
    return prose_as_html([Cell("markdown", text, {})])[0] if text else ""


_typeset = lru_cache(maxsize=32)(markup.typeset)  # a class shares its questions
