"""What our configuration changes in nbgrader's Formgrader.

The model answers and rubrics join a page only here, as Formgrader serves it. They are in no file
that feedback is made from. nbgrader has no setting for this, so its classes are changed in place.
"""

import html
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import DictLoader
from nbconvert.exporters import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader import formgrader

from psrgrade.catalog import source_folder
from psrgrade.course.entries import entries
from psrgrade.course.folder import Course
from psrgrade.course.ledger import Ledger
from psrgrade.course.people import People
from psrgrade.course.sources import Sources
from psrgrade.course.storage import safe_name
from psrgrade.errors import GraderError
from psrgrade.marking import markup, reading
from psrgrade.notebook.assignment import Assignment
from psrgrade.notebook.cells import Cell, cells_of
from psrgrade.notebook.release import private_text

_STYLES = [Path(markup.__file__).with_name(name) for name in ("typeset.css", "formgrader.css")]
# In place of MathJax from the internet. Formgrader's script waits for its signal.
_HEAD = """{%% macro mathjax() %%}<style>{%% raw %%}%s{%% endraw %%}</style><script>
var MathJax = {Hub: {Startup: {signal: {Interest: done => setTimeout(done, 0, "End")}}}};
</script>{%% endmacro %%}"""


@cache
def install(root: Path) -> None:
    """Called by our configuration, with the folder in which nbgrader was started."""
    formgrader.HTMLExporter = MarkersExporter
    NbGraderAPI.get_source_assignments = _source_assignments
    if (root / "nbgrader_config.py").exists():
        Sources(root, source_folder()).copy()


def _source_assignments(api: Any) -> set[str]:
    """nbgrader's own finds none if the path holds a bracket."""
    folder = Path(api.coursedir.root, api.coursedir.source_directory)
    return {p.name for p in folder.glob("*") if p.is_dir() and not p.name.startswith(".")}


class MarkersExporter(HTMLExporter):
    def __init__(self, **options: Any) -> None:
        head = _HEAD % "".join(path.read_text(encoding="utf-8") for path in _STYLES)
        super().__init__(extra_loaders=[DictLoader({"mathjax.html.j2": head})], **options)
        # nbconvert's own would break the links to the originals.
        self.filters = {"strip_files_prefix": lambda text: text}

    def markdown2html(self, source: str) -> str:
        return source  # each cell is HTML by then

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **options: Any) -> Any:
        course = Course(Path(resources["metadata"]["path"]).parents[2])
        name, cells = resources["assignment_id"], cells_of(nb)
        rubrics = _rubrics(course, name)
        shown = [new_markdown_cell(_originals(course, resources))]
        for node, cell, text in zip(nb.cells, cells, reading.prose_as_html(cells), strict=True):
            if not cell.is_code:
                is_stray = reading.is_students(cell) and not cell.nbgrader
                node.cell_type = "markdown"
                node.source = f'<div class="{"stray" if is_stray else "typeset"}">{text}</div>'
            shown.append(node)
            if cell.grade_id in rubrics:
                shown.append(new_markdown_cell(rubrics[cell.grade_id]))
        nb.cells = shown
        return super().from_notebook_node(nb, resources, **options)


def _rubrics(course: Course, name: str) -> dict[str, str]:
    """What goes under each answer: open if a person marks it, and folded if a test does."""
    found = {}
    with suppress(GraderError):
        for cell in Assignment(course.root / "source" / name / f"{name}.ipynb").cells:
            if (cell.nbgrader.get("solution") or cell.nbgrader.get("task")) and (
                text := private_text(cell)
            ):
                private = Cell("markdown", text, {}, cell.saved)
                body = (
                    markup.verbatim(cell.source)
                    if cell.is_code
                    else reading.prose_as_html([private])[0]
                )
                by_hand = cell.nbgrader.get("grade") or cell.nbgrader.get("task")
                title = "Model answer and rubric" if by_hand else "Model answer"
                found[cell.grade_id] = (
                    f'<details class="rubric typeset"{" open" * bool(by_hand)}>'
                    f"<summary>{title}, for markers only</summary>{body}</details>"
                )
    return found


def _originals(course: Course, resources: Any) -> str:
    """Links to every file that this student or group handed in."""
    name = resources["assignment_id"]
    ledgers = {each: Ledger.read(course.handed_in(each)) for each in course.settings().assignments}
    everyone = entries(name, ledgers[name], People(ledgers)) if name in ledgers else []
    entry = next((e for e in everyone if safe_name(e.student) == resources["student"]), None)
    if entry is None or not any(version.files for version in entry.versions):
        return ""
    # The notebook's path leads from the server's root, which may lie above the course's.
    prefix = os.path.normpath(os.path.join(resources["notebook_path"], *[os.pardir] * 4))
    items = []
    for version in reversed(entry.versions):
        links = []
        for file in version.files:
            path = Path(prefix, "handed-in", name, version.folder, file).as_posix()
            # Jupyter cleans a notebook that it opens, and serves any other file in a sandbox.
            viewer = "lab/tree" if file.endswith(".ipynb") else "files"
            address = html.escape(f"{resources['base_url']}/{viewer}/{quote(path)}")
            links.append(f'<a href="{address}" target="_blank">{html.escape(file)}</a>')
        if links:
            state = "Graded" if version is entry.graded else "Not graded"
            items.append(f"<li>{state}: {', '.join(dict.fromkeys(links))}</li>")
    group = f" by {html.escape(entry.group)}" if entry.group else ""
    return (
        f'<details class="originals" open><summary>Handed in{group}</summary>'
        f"<ul>{''.join(items)}</ul>"
        "Read these, but do not run them: their code would have your rights.</details>"
    )
