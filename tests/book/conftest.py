import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "book" / "_ext"))


@pytest.fixture(scope="session")
def site(missing):
    path = ROOT / "_build" / "html"
    if not (path / "searchindex.js").exists():
        missing("The book is not built: make book")
    return path
