"""No function that a chapter defines earns a task's points when pasted under the task's name."""

import ast
from contextlib import closing
from pathlib import Path

import pytest

from psrgrade.catalog import Catalog
from psrgrade.notebook.assignment import Role
from psrgrade.notebook.cells import read_cells
from psrgrade.notebook.statements import reachable, split

from .kernel import Kernel

BOOK = Path(__file__).parents[2] / "book"
PAGES = sorted([*BOOK.glob("*.ipynb"), *BOOK.glob("reference/*.ipynb")])
# The function brings the imports and functions that it needs. They are kept apart from the
# assignment's names, which they can still use.
PASTED = """
pasted = dict(globals())
for statement in {0!r}:
    try:
        exec(statement, pasted)
    except NameError:
        pass  # a default argument comes from the page's data
{1} = pasted[{2!r}]
"""


def function(statement):
    return ast.parse(statement.fingerprint).body[0]


def takes(arguments, count):
    most = len(arguments.args)
    return most - len(arguments.defaults) <= count <= (count if arguments.vararg else most)


def pastes(cells, task, n_arguments):
    """Each function of a page that can take that many arguments, as an answer to `task`."""
    definitions = [s for cell in cells for s in split(cell) if s.imports or s.defines_function]
    for chosen in definitions:
        if chosen.defines_function and takes(function(chosen).args, n_arguments):
            needed = reachable(set(chosen.uses), definitions)
            statements = [s.fingerprint for s in definitions if s.binds & needed]
            name = function(chosen).name
            yield name, PASTED.format([*statements, chosen.fingerprint], task, name)


def earning(assignment, pages):
    """(task, page, function) for each paste that earns points. `pages` holds lists of code."""
    found = []
    statements = (s for cells in pages.values() for cell in cells for s in split(cell))
    imports = "\n".join(s.fingerprint for s in statements if s.imports)
    with closing(Kernel(assignment, imports=imports)) as kernel:
        for cell in assignment.with_role(Role.ANSWER):
            task = cell.grade_id
            (reference,) = (function(s) for s in cell.statements if task in s.binds)
            for page, cells in pages.items():
                for name, source in pastes(cells, task, len(reference.args.args)):
                    if kernel.failure(task, source) is None:
                        found.append((task, page, name))
    return found


@pytest.mark.parametrize("name", Catalog().assignments)
def test_no_function_in_the_book_answers_a_task(name):
    pages = {
        path.stem: [cell.source for cell in read_cells(path) if cell.cell_type == "code"]
        for path in PAGES
    }
    assert earning(Catalog().named(name), pages) == []


def test_a_function_that_did_would_be_found():
    cells = [
        "from numpy import inner\ndef apply(M, r): return inner(r, M)",
        "def values(sr, rewards, scale=1): return scale * apply(sr, rewards)",
    ]
    found = earning(Catalog().named("td-sr"), {"planted": cells})
    assert found == [("revalue", "planted", "apply"), ("revalue", "planted", "values")]
