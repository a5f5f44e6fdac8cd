"""A small assignment of an instructor's own, and submissions of it."""

import json
import os
import shutil
import subprocess
import sys
from textwrap import dedent

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from psrgrade.catalog import Catalog
from psrgrade.notebook.cells import read_cells
from psrgrade.run.engine import grade
from psrgrade.settings import Limits

RIGHT = {
    "double": "def double(x):\n    return 2 * x",
    "middle": "def middle(x):\n    return np.sort(x)[len(x) // 2]",
    "total": "total = sum(range(size))",
}


def marked(cell, grade_id, *, solution=False, points=None):
    cell.source = dedent(cell.source).strip()
    cell.metadata.nbgrader = {
        "schema_version": 3,
        "grade_id": grade_id,
        "solution": solution,
        "locked": not solution,
        "grade": points is not None,
        **({} if points is None else {"points": points}),
    }
    return cell


def toy_cells():
    def answer(name):
        return marked(new_code_cell(RIGHT[name] + "  # SECRET"), name, solution=True)

    def test(name, points, source):
        return marked(new_code_cell(source), f"test-{name}", points=points)

    setup = "import numpy as np\nfrom psrgrade import testing\nsize = 5"
    demo = new_code_cell("shown = 2", metadata={"tags": ["demo"]})
    return [
        new_markdown_cell("# A toy\n\nDouble an array."),
        marked(new_code_cell(setup), "setup"),
        marked(demo, "demo"),
        answer("double"),
        test(
            "double",
            1,
            """
            x = np.array([1.0, 2.0])
            assert np.allclose(double(x), [2, 4]), "That is not twice x."
            assert x[0] == 1, "x was changed."
            ### BEGIN HIDDEN TESTS
            x = testing.hidden_rng("SECRET").random(size)
            assert np.allclose(double(x), 2 * x)
            ### END HIDDEN TESTS
            """,
        ),
        new_markdown_cell("Find the median without the statistics module."),
        answer("middle"),
        test(
            "middle",
            2,
            """
            def test_middle():
                assert middle([9, 1, 4]) == 4
            testing.run_tests(test_middle, "middle", forbid=["statistics"])
            """,
        ),
        answer("total"),
        test("total", 4, "assert total == 10"),
        marked(new_markdown_cell("SECRET model answer"), "essay", solution=True, points=3),
    ]


@pytest.fixture(scope="session")
def bubblewrap():
    if shutil.which("bwrap") is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Confinement needs bubblewrap: sudo apt install bubblewrap")


@pytest.fixture(scope="session")
def root():
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("Confinement without namespaces needs root on Linux.")


@pytest.fixture(scope="session")
def nbgrader():
    """Run nbgrader's commands in a folder. They share one import, which is most of their time."""
    script = """
        import multiprocessing, sys
        from nbgrader.apps.nbgraderapp import main
        for command in sys.argv[1:]:
            sys.argv = ["nbgrader", *command.split()]
            process = multiprocessing.get_context("fork").Process(target=main)
            process.start()
            process.join()
            assert process.exitcode == 0, command
    """

    def run(folder, *commands):
        command = [sys.executable, "-c", dedent(script), *commands]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def write_assignment(tmp_path_factory):
    """Write the toy to a new folder, with the given cells' sources replaced."""

    def write(sources):
        cells = toy_cells()
        for cell in cells:
            cell.source = sources.get(
                cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source
            )
        folder = tmp_path_factory.mktemp("source")
        (folder / "toy").mkdir()
        (folder / "toy" / "data.txt").write_text("2")
        nbformat.write(new_notebook(cells=cells), folder / "toy" / "toy.ipynb")
        return Catalog(folder).named("toy")

    return write


@pytest.fixture(scope="session")
def toy(write_assignment):
    return write_assignment({})


class Submission:
    """The toy's student version, rightly answered. Its tasks are worth 1, 2 and 4 points."""

    def __init__(self, assignment, path):
        self.assignment, self.path = assignment, path
        self.notebook = nbformat.reads(assignment.student_version, as_version=4)
        self.cells = self.notebook.cells
        for name, source in RIGHT.items():
            self[name].source = source

    def __getitem__(self, grade_id):
        (cell,) = (
            c for c in self.cells if c.metadata.get("nbgrader", {}).get("grade_id") == grade_id
        )
        return cell

    def insert(self, source, *, before):
        self.cells.insert(self.cells.index(self[before]), new_code_cell(source))

    def append(self, source):
        self.cells.append(new_code_cell(source))

    def save(self):
        self.path.write_text(json.dumps(self.notebook), encoding="utf-8")
        return self.path

    def grade(self, launcher=None, **limits):
        return grade(self.assignment, read_cells(self.save()), Limits(**limits), launcher=launcher)


@pytest.fixture
def hand_in(toy, tmp_path):
    """Save a notebook for a student in the folder `class`, with the given answers changed."""

    def save(student, **answers):
        submission = Submission(toy, tmp_path / "class" / student / "toy.ipynb")
        for name, source in answers.items():
            submission[name].source = source
        submission.path.parent.mkdir(parents=True, exist_ok=True)
        return submission.save()

    return save


@pytest.fixture
def work(toy, tmp_path):
    return Submission(toy, tmp_path / "toy.ipynb")
