"""An instructor's own assignment is checked before it is handed out or used."""

import json
import zipfile

import nbformat
import pytest
from nbconvert import HTMLExporter, PythonExporter
from nbgrader import preprocessors

from psrgrade.catalog import Catalog
from psrgrade.cli import main

DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return x + x\n    ### END SOLUTION"


@pytest.fixture
def start(tmp_path, capsys):
    """What `start` says against an assignment, or "" if it hands it out."""

    def run(assignment):
        code = main(
            ["start", "toy", str(tmp_path / "new"), "--source", str(assignment.path.parents[1])]
        )
        assert (tmp_path / "new").exists() == (code == 0)
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({"test-total": "### AUTOTEST total"}, "cell 10 (test-total) uses AUTOTEST"),
        ({"test-total": "assert total\n### HASHED AUTOTEST total"}, "(test-total) uses AUTOTEST"),
        ({"test-total": "assert size == 5"}, "(test-total) gives points to the untouched"),
        ({"test-total": "# to do"}, "(test-total) gives points to the untouched"),
        ({"test-double": "assert callable(double)"}, "(test-double) gives points to the untouched"),
        ({"test-total": "assert total == 11"}, "loses points"),
        (
            {
                "total": "n = 5\ntotal = 10",
                "test-total": "### BEGIN HIDDEN TESTS\nassert total == 2 * n\n### END HIDDEN TESTS",
            },
            "(test-total) uses `n`",
        ),
        ({"double": DOUBLE.replace("END", "")}, "(double) has a BEGIN SOLUTION"),
        ({"double": DOUBLE.replace("BEGIN", "")}, "(double) has a BEGIN SOLUTION"),
        (
            {"essay": "### BEGIN SOLUTION\nIt is.\n### END SOLUTION\n\n**Rubric** 1 for each."},
            "(essay) would hand out its rubric",
        ),
        ({"essay": "BEGIN SOLUTION\nEND SOLUTION\n**Grading rubric (3):**"}, "its rubric"),
        ({"demo": "### Model answer to Question 1"}, "its model answer"),
        ({"demo": "# Model answer: 2"}, "(demo) would hand out its model answer"),
        ({"demo": "### BEGIN SOLUTION\n1\n### END SOLUTION"}, "(demo) holds BEGIN SOLUTION"),
        (
            {"test-total": "### Begin hidden test\nassert total"},
            "(test-total) has a misspelt marker",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_refused_with_the_cells_name(start, write_assignment, sources, message):
    assert message in start(write_assignment(sources))


def test_grade_and_check_refuse_it_too(grading, hand_in, write_assignment, capsys):
    path = hand_in("ann")
    grading.source = write_assignment({"test-total": "assert size"}).path.parents[1]
    assert "(test-total) gives points" in grading.refusal("--unconfined")
    assert main(["check", str(path), "--json", "--source", str(grading.source)]) == 1
    assert json.loads(capsys.readouterr().out)["status"] == "broken assignment"


@pytest.mark.parametrize("model", ["n = size\ntotal = sum(range(n))", "for n in [10]: total = n"])
def test_a_model_answers_scratch_variable_is_not_asked_for(work, write_assignment, model):
    tests = {"test-double": "n = 10\nassert double(n) == 20", "test-total": "assert total == n"}
    work.assignment = write_assignment({"total": model, **tests})
    assert work.grade().score == 7
    work["total"].source = "n = total = 3"
    assert work.grade().score == 3


@pytest.mark.parametrize("name", ["toy.html", "old/export.py", "toy.ipynb.bak", "a.zip", "toy.pdf"])
def test_an_export_of_the_solution_is_not_handed_out(start, write_assignment, name):
    assignment = write_assignment({})
    (path := assignment.path.parent / name).parent.mkdir(exist_ok=True)
    if path.suffix in (".html", ".py"):
        exporter = HTMLExporter() if path.suffix == ".html" else PythonExporter()
        path.write_text(exporter.from_filename(str(assignment.path))[0], encoding="utf-8")
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(assignment.path, "a.ipynb")
    else:
        path.write_bytes(b"%PDF\0" if path.suffix == ".pdf" else assignment.path.read_bytes())
    assert f"{path} seems to hold the solution" in start(assignment)


def test_data_helpers_and_an_export_of_the_handout_are_handed_out(start, write_assignment):
    assignment = write_assignment({})
    page = HTMLExporter().from_notebook_node(nbformat.reads(assignment.student_version, 4))[0]
    files = {"toy.html": page, "toy.csv": "1,2\n", "tools.py": "import numpy", "paper.pdf": "%PDF"}
    for name, content in files.items():
        (assignment.path.parent / name).write_text(content, encoding="utf-8")
    assert start(assignment) == ""


def edited(assignment, change):
    notebook = nbformat.read(assignment.path, 4)
    change(notebook.cells)
    nbformat.write(notebook, assignment.path)
    return Catalog(assignment.path.parents[1]).named("toy")


def test_a_picture_in_the_model_answer_stays_there(write_assignment):
    def draw(cells):
        cells[-1].source = "![](attachment:answer.png)"
        cells[-1].attachments = {"answer.png": {"image/png": "U0VDUkVU"}}

    assert "U0VDUkVU" not in edited(write_assignment({}), draw).student_version


def test_automatic_ids_give_way_to_headings(grading, write_assignment, answered):
    def rename(cells):
        cells[5].source = "## The median\n\nFind it."
        for number in (4, 7, 10):
            cells[number].metadata.nbgrader.grade_id = f"cell-33bc999103caa2{number:02}"

    assignment = edited(write_assignment({}), rename)
    assert list(assignment.labels.values()) == [
        "double",
        "The median",
        "test-total",
        "The median (4)",
    ]
    grading.source = assignment.path.parents[1]
    grading.download({"ann/toy.ipynb": answered(assignment)}).again()
    assert "The median" in grading.printed
    assert "cell-33bc" not in grading.page("ann") + grading.printed + str(
        grading.table("tasks/toy.csv")
    )


@pytest.mark.parametrize("name", Catalog().assignments)
def test_the_handout_is_nbgraders_to_the_byte(name):
    assignment = Catalog().named(name)
    notebook = nbformat.read(assignment.path, 4)
    steps = "LockCells ClearSolutions ClearOutput ClearHiddenTests ClearMarkScheme ComputeChecksums"
    for step in steps.split():
        notebook, _ = getattr(preprocessors, step)().preprocess(notebook, {})
    assert assignment.student_version == nbformat.writes(notebook) + "\n"


def test_a_notebook_begun_from_an_earlier_edition_skips_that_editions_figures(
    work, write_assignment
):
    earlier = write_assignment({"demo": "shown = 2\nraise ValueError('ran')"})
    handed_out = nbformat.reads(earlier.student_version, 4).cells[2]
    work.cells[2] = handed_out
    assert (work.grade().score, work.grade().problems) == (7, [])


def test_the_courses_copy_follows_its_original_until_it_is_edited(
    grading, write_assignment, hand_in
):
    hand_in("ann", total="total = 11")
    original = write_assignment({}).path
    grading.source, copy = original.parents[1], grading.out / "source/toy/toy.ipynb"
    assert grading.again() == {"ann": 3}
    assert {"toy", "td-sr"} <= {path.name for path in (grading.out / "source").iterdir()}
    original.write_text(original.read_text().replace("total == 10", "total >= 10"))
    assert grading.again() == {"ann": 7}
    copy.write_text(copy.read_text().replace("total >= 10", "total <= 10"))
    assert grading.again() == {"ann": 3}
    original.write_text(original.read_text().replace("total >= 10", "total > 9"))
    assert "have been edited" in grading.refusal("--unconfined")
    assert "total <= 10" in copy.read_text()
