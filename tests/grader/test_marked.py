"""The marker sees each written answer in its box, and nothing that a browser would run."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from nbconvert.filters import markdown2html
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from psrgrade.marking import inert
from psrgrade.marking.marked import mark_up
from psrgrade.notebook.cells import Cell, cells_of
from psrgrade.run.results import Mark, Result

MARKS = [Mark(f"test-{name}", 0, 1, "Wrong.") for name in ("double", "middle", "total")]


def marked(work):
    result = Result("toy", MARKS, {"essay": 3}, ["An error."])
    made = mark_up(work.assignment, cells_of(work.notebook), result)
    nbformat.validate(nbformat.from_dict(made.notebook))
    return {cell.grade_id: cell for cell in cells_of(made.notebook)}, made


@pytest.mark.parametrize("damage", ["none", "stripped", "raw", "below", "twice"])
def test_a_written_answer_reaches_its_box(work, damage):
    essay = work["essay"]
    if damage in ("below", "twice"):
        essay = new_markdown_cell(metadata=essay.metadata if damage == "twice" else {})
        work.cells.append(essay)
    essay.source = "Because $a<1$."
    essay.cell_type = "raw" if damage == "raw" else "markdown"
    for cell in work.cells if damage == "stripped" else ():
        cell.metadata = {}
    cells, made = marked(work)
    assert cells["essay"].source == "Because $a<1$."
    assert "2 * x" in cells["double"].source
    assert "essay" not in made.scores
    assert "SECRET" not in str(made.notebook)


def test_an_answer_is_absent_only_if_it_can_be_nowhere(work):
    assert marked(work)[1].scores["essay"] == 0
    work.cells.insert(0, new_markdown_cell("My essay, up here."))
    made = marked(work)[1]
    assert "essay" not in made.scores
    assert "My essay, up here." in str(made.notebook)


def test_pictures_and_text_are_kept_and_scripts_are_not(work):
    bundle = {"image/png": "AAAA", "text/html": "<script>"}
    work["demo"].outputs = [
        new_output("display_data", bundle),
        new_output("display_data", {"image/png": '"><script>', "application/javascript": "1"}),
        new_output("stream", text="y" * 10**6),
    ]
    work["essay"].source = "![photo](attachment:a.png)"
    work["essay"].attachments = {"a.png": bundle}
    work.cells.append(new_code_cell("'\ud800'"))
    cells, made = marked(work)
    picture, text = cells["demo"].saved["outputs"]
    assert picture["data"] == {"image/png": "AAAA"}
    assert len(text["text"]) < 10**4
    assert 'src="data:image/png;base64,AAAA"' in markdown2html(cells["essay"].source)
    assert "script" not in str(made.notebook)


PIECES = ["<", "script", "img src=x", ">", "[a]", "(", ":", "b)", "!", "\n", "`", "$", "\\", "href"]


@given(st.lists(st.sampled_from([*PIECES, "<script>", "![a](b)", "\\href", "```mermaid\n"])))
def test_markdown_makes_no_tag_link_or_picture(pieces):
    source = inert.markdown(Cell("markdown", "".join(pieces), {}))
    page = BeautifulSoup(markdown2html(source), "html.parser")
    assert not page.find_all(["script", "img", "a"])
    assert "\\href" not in source
