import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import psrlib

SOURCE = Path(psrlib.__file__).parent
PROGRAM = "import psrlib; print(psrlib.__file__, *psrlib.words.count([0, 1, 1], 1))"


@pytest.mark.parametrize("writable", [True, False])
def test_kernels_run_whether_or_not_they_can_be_kept(tmp_path, writable):
    copy = shutil.copytree(SOURCE, tmp_path / "psrlib", ignore=shutil.ignore_patterns("__py*"))
    # A file in a folder's place stops even root, whom permissions do not.
    (tmp_path / "home").touch()
    for package in () if writable else copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env=kept | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert (run.stdout, run.stderr) == (f"{copy / '__init__.py'} 1 2\n", "")
    assert any(copy.rglob("*.nbi")) == writable


def test_every_kernel_uses_the_one_decorator():
    direct = [path.name for path in SOURCE.rglob("*.py") if "njit" in path.read_text("utf-8")]
    assert direct == ["_compiled.py"]
