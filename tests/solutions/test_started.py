"""A notebook that was started from an earlier handout keeps its marks.

started/NAME.json is the code of the first release's handout, with that release's reference answers
filled in. Never bring it up to date. It is no .ipynb, so that nbval and ruff leave it alone.
"""

from pathlib import Path

import pytest

from psrgrade.catalog import Catalog
from psrgrade.notebook.cells import read_cells
from psrgrade.run.engine import grade

STARTED = Path(__file__).with_name("started")


@pytest.mark.parametrize("name", ["causal-states", "psr-vs-hmm", "td-sr", "transformer-probe"])
def test_the_first_releases_answers_keep_full_marks_in_its_handout(name):
    result = grade(Catalog().named(name), read_cells(STARTED / f"{name}.json"))
    assert (result.score, result.max_score, result.problems) == (80, 80, []), result.as_text()
