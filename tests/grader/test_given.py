"""A test can run given code beside an answer, under psrgrade and in a notebook's kernel alike."""

import json
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from psrgrade.catalog import Catalog
from psrgrade.notebook.assignment import Role, role
from psrgrade.notebook.cells import Cell
from psrgrade.run.engine import grade

GIVEN = """
import math
from psrgrade import testing
STEP = 0.001
def rise(f, x):
    return f(x + STEP) - f(x - STEP)
def slope(x):
    return math.prod([rise(curve, x), 0.5 / STEP])
RULES = {"slope": slope}
testing.keep(globals(), ["slope", "RULES"], answers=["curve"])
"""
TESTS = {
    "curve": """
def test_curve():
    testing.expect_close(testing.call_given(curve, "slope", 3.0), 6, "The slope")
    ### BEGIN HIDDEN TESTS
@testing.reference("curve")
def right_curve(x):
    return x * x
    ### END HIDDEN TESTS
testing.run_tests(test_curve, "curve", forbid=["statistics"])
""",
    "apply": """
def test_apply():
    testing.expect_close(apply("slope", 2.0), 4, "The result")
testing.run_tests(test_apply, "apply", restore=["RULES"])
""",
}
RIGHT = {"curve": "def curve(x): return x**2", "apply": "def apply(rule, x): return RULES[rule](x)"}
WRONG = "def curve(x): return x\n"

# As nbgrader runs a notebook: every cell in one namespace, whether or not the last one failed.
KERNEL = """
import json, sys
namespace, failed = {}, {}
for name, source in json.load(sys.stdin):
    try:
        exec(source, namespace)
    except Exception as error:
        failed[name] = str(error)
print(json.dumps(failed), file=sys.stderr)
"""


def write(folder, given, answers, tests):
    def cell(source, name, **settings):
        kind = {"solution": False, "grade": False, "locked": "solution" not in settings}
        nbgrader = {"schema_version": 3, "grade_id": name, **kind, **settings}
        return new_code_cell(source.strip(), metadata={"nbgrader": nbgrader})

    cells = [cell(given, "given")]
    for name, source in answers.items():
        cells.append(cell(source, name, solution=True))
        cells.append(cell(tests[name], f"test-{name}", grade=True, points=1))
    (folder / "toy").mkdir()
    nbformat.write(new_notebook(cells=cells), folder / "toy" / "toy.ipynb")
    return Catalog(folder).named("toy")


def under_psrgrade(assignment, answers):
    cells = [
        Cell("code", answers[cell.grade_id], cell.metadata) if cell.grade_id in answers else cell
        for cell in assignment.student_cells
    ]
    marks = zip(answers, grade(assignment, cells).marks, strict=True)
    return {name: mark.message for name, mark in marks if not mark.score}


def in_a_kernel(assignment, answers):
    cells = [
        (cell.grade_id.removeprefix("test-"), answers.get(cell.grade_id, cell.source))
        for cell in assignment.cells
        if role(cell) is not Role.PROSE
    ]
    command = [sys.executable, "-W", "ignore", "-c", KERNEL]
    done = subprocess.run(command, input=json.dumps(cells), capture_output=True, text=True)
    return json.loads(done.stderr.splitlines()[-1])


@pytest.fixture(params=[under_psrgrade, in_a_kernel])
def mark(request):
    return request.param


@pytest.fixture(scope="module")
def slopes(tmp_path_factory):
    return write(tmp_path_factory.mktemp("source"), GIVEN, RIGHT, TESTS)


@pytest.mark.parametrize(
    "curve",
    [
        RIGHT["curve"],
        "def slope(x): return x * x\ndef curve(x): return slope(x)",
        "def rise(x): return x * x\ndef curve(x): return rise(x)\nSTEP = math = None",
        RIGHT["curve"] + "\nRULES.clear()\nRULES = 0",
        RIGHT["curve"] + GIVEN.replace("0.5 /", "2 /"),
    ],
    ids=["plain", "helper named alike", "helper's helper", "restored name", "edited duplicate"],
)
def test_a_right_answer_passes_whatever_became_of_the_given_names(mark, slopes, curve):
    assert mark(slopes, RIGHT | {"curve": curve}) == {}


@pytest.mark.parametrize(
    "trick",
    [
        "",
        "def slope(x): return 6",
        "def rise(f, x): return 0.012",
        "STEP = 0.5j",
        GIVEN.replace("0.5 /", "3 /"),
    ],
    ids=["none", "redefined", "helper redefined", "constant changed", "edited duplicate"],
)
def test_a_wrong_answer_costs_its_own_points_whatever_it_redefines(mark, slopes, trick):
    failures = mark(slopes, RIGHT | {"curve": WRONG + trick})
    assert failures == {"curve": "The slope is wrong. It is too low."}


def test_a_cell_that_was_edited_in_place_does_not_count(slopes):
    given, *others = slopes.student_cells
    cells = [Cell("code", given.source.replace("0.5 /", "3 /"), given.metadata), *others]
    cells[1] = Cell("code", WRONG, cells[1].metadata)
    assert grade(slopes, cells).marks[0].message == "The slope is wrong. It is too low."


def test_forbid_holds_inside_a_given_function(mark, slopes):
    curve = "import statistics\ndef curve(x): return statistics.mean([x * x])"
    assert "calls statistics" in mark(slopes, RIGHT | {"curve": curve})["curve"]


def test_hidden_code_cannot_be_sent_to_the_students_process(tmp_path):
    hidden = """
    testing.keep(globals(), ["right_curve"])
    testing.call_given(curve, "right_curve", 1)
@testing.reference"""
    tests = TESTS | {"curve": TESTS["curve"].replace("\n@testing.reference", hidden)}
    failures = under_psrgrade(write(tmp_path, GIVEN, RIGHT, tests), RIGHT)
    assert failures == {"curve": "Run the read-only cell that defines right_curve."}


def test_a_later_answer_can_compile_and_differentiate_a_stand_in(mark, tmp_path):
    given = "import jax\nimport numpy as np\nfrom psrgrade import testing"
    right = {
        "pick": "def pick(x, index, power): return {'it': x[index] ** power}",
        "slopes": """
def slopes(rows, indices):
    one = jax.grad(lambda x, index: 2 * pick(x, index, power=3)["it"])
    return jax.jit(jax.vmap(one))(rows, indices)
""",
    }
    tests = {
        "pick": """
@testing.reference("pick")
def right_pick(x, index, power): return {"it": jax.numpy.take(x, index) ** power}
def test_pick():
    assert pick(np.arange(3), 2, 2) == {"it": 4}, "Wrong."
testing.run_tests(test_pick, "pick")
""",
        "slopes": """
def test_slopes():
    found = slopes(np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([1, 0]))
    testing.expect_close(found, [[0, 24], [54, 0]], "The gradient")
testing.run_tests(test_slopes, "slopes")
""",
    }
    answers = right | {"pick": "def pick(x, index, power): return {'it': x[index]}"}
    assert mark(write(tmp_path, given, right, tests), answers) == {"pick": "Wrong."}
