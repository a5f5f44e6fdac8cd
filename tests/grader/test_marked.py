"""The marker sees all that the student wrote, each answer in its box, and nothing that runs."""

import base64
import copy
import re

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from nbconvert.filters import markdown2html
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from psrgrade.catalog import Catalog
from psrgrade.marking import markup
from psrgrade.marking.marked import mark_up
from psrgrade.marking.maths import as_tex
from psrgrade.notebook.cells import cells_of
from psrgrade.notebook.release import private_text
from psrgrade.run.results import Result

TD_SR = Catalog().named("td-sr")
BOXES = dict(zip("abcd", TD_SR.marked_by_hand, strict=True))
PHOTO = base64.b64encode(bytes(4 * 10**6)).decode()


class Report:
    """td-sr's handout, whose last cells are four questions and their boxes."""

    def __init__(self):
        self.notebook = nbformat.reads(TD_SR.student_version, as_version=4)
        self.cells = self.notebook.cells
        self.box = {k: next(c for c in self.cells if c.id == name) for k, name in BOXES.items()}
        self.question = {k: self.cells[self.cells.index(box) - 1] for k, box in self.box.items()}

    def after(self, cell, new):
        self.cells.insert([id(c) for c in self.cells].index(id(cell)) + 1, new)

    def strip(self):
        for cell in self.cells:
            cell.metadata = {}
            cell.pop("id", None)

    def mark(self, **files):
        """Each box as a browser gets it from nbgrader's own converter. `zeros` are unseen."""
        self.made = mark_up(TD_SR, cells_of(self.notebook), Result("", [], {}, []), files)
        nbformat.validate(nbformat.from_dict(self.made.notebook))
        self.zeros = "".join(k for k, name in BOXES.items() if name in self.made.scores)
        sources = {cell.grade_id: cell.source for cell in cells_of(self.made.notebook)}
        return {
            k: BeautifulSoup(markdown2html(sources[n]), "html.parser") for k, n in BOXES.items()
        }

    def texts(self):
        return {key: " ".join(page.text.split()) for key, page in self.mark().items()}


@pytest.fixture
def report():
    return Report()


WAYS = {
    "in the box": lambda r, k, text: r.box[k].update(source=text),
    "under the stub": lambda r, k, text: r.box[k].update(source=f"YOUR ANSWER HERE\n\n{text}"),
    "as raw text": lambda r, k, text: r.box[k].update(source=text, cell_type="raw"),
    "in a cell below": lambda r, k, text: r.after(r.box[k], new_markdown_cell(text)),
    "in a cell above": lambda r, k, text: r.after(r.question[k], new_markdown_cell(text)),
    "in a code cell": lambda r, k, text: r.after(r.box[k], new_code_cell(f"# {text}")),
    "as bare words in code": lambda r, k, text: r.after(r.question[k], new_code_cell(text)),
    "in the box made code": lambda r, k, text: r.box[k].update(source=text, cell_type="code"),
    "after the question": lambda r, k, t: r.question[k].update(
        source=f"{r.question[k].source}\n\n{t}"
    ),
    "on its last line": lambda r, k, t: r.question[k].update(source=f"{r.question[k].source} {t}"),
    "inside the question": lambda r, k, t: r.question[k].update(
        source=r.question[k].source.replace("\n", f"\n{t}\n", 1)
    ),
    "in a copy of another box": lambda r, k, text: r.after(
        r.box[k], nbformat.from_dict({**copy.deepcopy(r.box["a"]), "source": text})
    ),
    "with the box deleted": lambda r, k, text: (
        r.after(r.question[k], new_markdown_cell(text)),
        r.cells.remove(r.box[k]),
    ),
}


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_each_answer_reaches_its_own_box(report, way, stripped):
    report.box["a"].source = "Answer alpha."
    for key in "bcd":
        way(report, key, f"Answer {key * 3} is mine.")
    if stripped:
        report.strip()
    found = {key: re.findall(r"Answer (\w+)", text) for key, text in report.texts().items()}
    assert found == {"a": ["alpha"], "b": ["bbb"], "c": ["ccc"], "d": ["ddd"]}
    assert report.zeros == ""


def test_questions_and_answers_merged_into_one_cell(report):
    start = report.cells.index(report.question["b"])
    merged = [text for k in "bcd" for text in (report.question[k].source, f"Answer {k * 3}.")]
    report.cells[start : start + 6] = [new_markdown_cell("\n\n".join(merged))]
    assert report.texts() == {"a": "YOUR ANSWER HERE", **{k: f"Answer {k * 3}." for k in "bcd"}}


def test_a_question_answered_by_deleting_from_it(report):
    kept = report.question["b"].source.splitlines()[:-1]
    report.question["b"].source = "\n".join(kept)
    assert "Schedules" in report.texts()["b"]
    assert "b" not in report.zeros


def test_what_is_surely_blank_gets_0(report):
    report.mark()
    assert report.zeros == "abcd"
    report.box["a"].source = "It falls (a lot), and then stays."
    report.box["c"].source = ""
    report.cells.remove(report.box["d"])
    report.after(report.cells[3], new_code_cell("helper = abs"))
    last_function(report, "    return M @ reward  # one product for each state")
    report.mark()
    assert report.zeros == "bcd"


def last_function(report, line):
    cell = next(cell for cell in report.cells if cell.id == "revalue")
    cell.source += f"\n{line}"


ELSEWHERE = {
    "at the top": lambda r: r.cells.insert(0, new_markdown_cell("My answers.")),
    "at the end": lambda r: r.cells.append(new_markdown_cell("My answers.")),
    "in the last cell": lambda r: r.cells[-1].update(source=r.cells[-1].source + "\nMy answers."),
    "in comments": lambda r: r.cells.append(new_code_cell("# My answers.")),
    "printed": lambda r: r.cells.insert(2, new_code_cell("print('My answers.')")),
    "under a figure's code": lambda r: r.cells[9].update(
        source=r.cells[9].source + "\n# My answers."
    ),
    "all in one box": lambda r: r.box["a"].update(source="My answers.\n\nNext.\n\nLast."),
    "in one paragraph": lambda r: r.box["a"].update(source="My answers. (b) No. c) Yes. 9d: so."),
    "for the next": lambda r: r.box["a"].update(source="My answers. For the next question: no."),
    "by number": lambda r: r.box["d"].update(source="My answers. Q1 was forgotten: it falls."),
    "far from its box": lambda r: r.box["d"].update(source="My answers.\n\nEarlier, it falls."),
    "below the last function": lambda r: last_function(r, "# My answers. It falls, and stays."),
    "inside it": lambda r: last_function(r, "    # My answers. (a) So. (b) No. (c) Yes. (d) Any."),
    "in a variable": lambda r: r.cells.insert(2, new_code_cell("a = 'My answers. It falls a lot'")),
    "in a long string": lambda r: r.cells.insert(2, new_code_cell('a = """\nMy answers.\n"""')),
    "one to a line": lambda r: r.box["a"].update(
        source="My answers.\nSchedules: so.\nLearners: no."
    ),
    "behind a link": lambda r: r.box["a"].update(source="My answers. https://example.org/mine"),
    "in a scan": lambda r: r.cells.insert(2, new_code_cell("show('My answers.png')")),
    "in code at the end": lambda r: r.after(r.box["d"], new_code_cell("a = 'My answers.'")),
    "in one photo": lambda r: r.box["a"].update(source="My answers. ![](a.png)"),
}


@pytest.mark.parametrize("way", ELSEWHERE.values(), ids=ELSEWHERE)
def test_an_answer_that_may_be_elsewhere_awaits_a_person(report, way):
    way(report)
    report.mark()
    assert report.zeros == ""
    assert "My answers." in str(report.made.notebook)


def test_so_does_one_that_may_be_in_another_file(report, tmp_path):
    (tmp_path / "answers.pdf").touch()
    report.mark(**{"answers.pdf": tmp_path / "answers.pdf"})
    assert report.zeros == ""


@pytest.mark.parametrize(
    "source",
    [
        "![photo](attachment:my photo.jpg)",
        "YOUR ANSWER HERE![photo](attachment:my%20photo.jpg)",
        "YOUR ANSWER HERE",
        '<img src="attachment:my photo.jpg" width="300">',
        "<img src=attachment:my%20photo.jpg width=300>",
    ],
)
def test_a_pasted_photo(report, source):
    report.box["b"].update(source=source, attachments={"my photo.jpg": {"image/jpeg": PHOTO}})
    (picture,) = report.mark()["b"].find_all("img")
    assert picture["src"] == f"data:image/jpeg;base64,{PHOTO}"
    assert "b" not in report.zeros


def test_other_pictures(report, tmp_path):
    (tmp_path / "scan (1).png").write_bytes(b"PNG")
    report.box["a"].source = f"![](data:image/png;base64,{PHOTO}) Seen above."
    report.box["b"].source = '<svg width="9"><script>a()</script></svg>'
    report.box["c"].source = '![](figures/scan%20(1).png "A title")'
    report.box["d"].source = "![](https://example.org/a.png) ![](gone.png)"
    boxes = report.mark(**{"scan (1).png": tmp_path / "scan (1).png"})
    assert (boxes["a"].img["src"][-9:], boxes["a"].text.strip()) == (PHOTO[-9:], "Seen above.")
    assert boxes["b"].img["src"].startswith("data:image/svg+xml;base64,")
    assert boxes["c"].img["src"] == "data:image/png;base64,UE5H"
    assert not boxes["d"].img
    assert "gone.png is not in the notebook" in boxes["d"].text


def test_outputs_are_kept_and_their_scripts_are_not(report):
    figure = next(cell for cell in report.cells if "demo" in cell.metadata.get("tags", ()))
    figure.outputs = [
        new_output("display_data", {"image/png": "AAAA", "text/html": "<script>"}),
        new_output("display_data", {"image/svg+xml": "<svg onload='a()'/>"}),
        new_output("display_data", {"text/html": "<table onclick='a()'><tr><td>7</table>"}),
        new_output("display_data", {"text/latex": r"$\alpha$"}),
        new_output("display_data", {"image/png": '"><script>', "application/javascript": "1"}),
        new_output("stream", text="y" * 10**6),
    ]
    report.cells.append(new_code_cell("'\ud800'"))
    report.mark()
    png, svg, table, latex, text = next(
        c["outputs"] for c in report.made.notebook["cells"] if c.get("outputs")
    )
    assert png["data"] == {"image/png": "AAAA"}
    assert svg["data"]["text/html"].startswith('<img src="data:image/svg+xml;base64,')
    assert "<td>7</td>" in table["data"]["text/html"]
    assert "<mi>α</mi>" in latex["data"]["text/html"]
    assert len(text["text"]) < 2 * 10**4
    assert not re.search("<script|a\\(\\)", str([png, svg, table, latex]))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"$\sqrt{\alpha}$ and **bold**", ["<msqrt><mi>α</mi></msqrt>", "<strong>bold</strong>"]),
        ("one<br>two<sub>3</sub>", ["one<br>two<sub>3</sub>"]),
        (
            "a<b and c>d, <state>, <script>x</script>",
            ["a&lt;b and c&gt;d, &lt;state&gt;, &lt;script&gt;x"],
        ),
        ("$a_1 * b_2 * c<d$", ["∗</mo><msub>", "<mo>&lt;</mo>"]),
        ("`$a$` costs \\$5, or \\$6", ["<code>$a$</code> costs $5, or $6"]),
        (r"$\newcommand{\R}{\mathbf r}$ so $\R$", ["<mi>𝐫</mi>"]),
        ("\\newcommand{\\sq}[1]{#1^2}\n\n$\\sq x$", ["<msup><mi>x</mi>"]),
        (r"$$\DeclareMathOperator{\tr}{tr} \tr A \tag{1}$$", ["<mi>tr</mi>", "(1)"]),
        ("\\begin{eqnarray}a&=&b\\\\\n&\\le&c\\end{eqnarray}", ["<mtable"]),
        (r"\[\begin{split}a&=\substack{b\\c}\end{split}\] \(\mathbbm 1\)", ["<mtable", "𝟙"]),
        (r"$$a \\ \text{if $b$ is}$$", ["<mtable", "<mi>b</mi>"]),
        ("<center>$x$</center>", ["<center><math>"]),
        (r"$\nonsense{a<b}$", [r"<code>$\nonsense{a&lt;b}$</code>"]),
        ("| a | b |\n|---|---|\n| $|x|$ | 2 |", ["<td>2</td>"]),
        ("[a]: is my first point", ["is my first point"]),
        ("<!-- my answer -->", ["my answer"]),
    ],
)
def test_what_students_write(source, shown):
    (html,) = markup.typeset([source])
    assert [part for part in shown if part not in html] == []


@pytest.mark.parametrize("name", Catalog().assignments)
def test_every_formula_of_the_assignments_is_typeset(name):
    cells = [cell for cell in Catalog().named(name).cells if not cell.is_code]
    html = "".join(markup.typeset(private_text(cell) or cell.source for cell in cells))
    assert html.count("<math") > 20
    assert "$" not in html


PIECES = [
    "<",
    ">",
    '"',
    "'",
    "\n",
    "\n\n",
    "`",
    "$",
    "\\",
    "=",
    " ",
    "a",
    "](",
    ")",
    "![",
    "[",
    "}",
]
PIECES += ["<script>", "<img src=x onerror=a()>", "<a href=", "<a title=", "javascript:a()", "<div"]
PIECES += [" onclick=a()", " class=score", " id=a", "<svg>", "</svg>", "<math>", "<style>", "<!--"]
PIECES += [
    "\\href{",
    "\\text{",
    "picture:0",
    ' src="picture:0"',
    "data:image/png;base64,AA",
    "<mtext>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_nothing_that_is_written_can_run_or_fetch(pieces):
    report = Report()
    report.box["a"].source = "".join(pieces)
    for tag in report.mark()["a"].div.find_all() if "".join(pieces).strip() else ():
        assert tag.name not in ("script", "style", "svg", "iframe", "input")
        assert not [name for name in tag.attrs if name.startswith("on") or name in ("id", "class")]
        assert re.match("https?:|mailto:|picture:|$", tag.get("href", ""))
        assert re.match("data:image/|$", tag.get("src", ""))


def test_formulas_go_back_to_tex_for_jupyter():
    (page,) = markup.typeset([r"$\newcommand{\E}{e}$ $\E<1$ costs \$5 or \$6"])
    dollar = "<span>&#36;</span>"
    assert as_tex(page).strip() == (
        rf"<p>$\renewcommand{{\E}}{{e}}$ $\E\lt 1$ costs {dollar}5 or {dollar}6</p>"
    )
