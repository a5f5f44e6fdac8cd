"""The autograder's zip, and its results. bootstrap_gradescope.py runs its scripts."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from psrgrade.catalog import Catalog
from psrgrade.cli import main
from psrgrade.gradescope import autograder, package
from psrgrade.process import launch

LOOP = "def middle(x):\n    while True: pass"


@pytest.fixture(scope="module")
def archive(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("gradescope") / "toy.zip"
    assert "Autograder points  7" in package.write_autograder(toy, path)
    return path


@pytest.fixture
def container(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "autograder/source")
    for folder in ("submission", "results"):
        (tmp_path / "autograder" / folder).mkdir()
    return tmp_path / "autograder"


@pytest.fixture
def submit(container, monkeypatch):
    """The results, or else the message of a run that left none."""
    monkeypatch.setattr(autograder, "confined", lambda *_: launch.unconfined())

    def run(files):
        for name, data in files.items():
            (container / "submission" / name).write_bytes(data)
        failure = autograder.main([str(container)])
        assert (container / "results/results.json").exists() == (failure is None)
        return failure or json.loads((container / "results/results.json").read_bytes())

    return run


def test_the_zip(archive):
    with zipfile.ZipFile(archive) as opened:
        for script in ("setup.sh", "run_autograder"):
            assert opened.getinfo(script).external_attr >> 16 & 0o111
            assert opened.read(script).startswith(b"#!/usr/bin/env bash\n")
        notebooks = [name for name in opened.namelist() if name.endswith(".ipynb")]
        assert notebooks == ["assignments/toy/toy.ipynb"]
        assert "packages/psrgrade/gradescope/autograder.py" in opened.namelist()
    assert archive.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", Catalog().assignments)
def test_only_what_an_assignment_needs_is_installed(name):
    names = {line.partition("==")[0] for line in package._requirements(Catalog().named(name))}
    assert {"numpy", "numba", "matplotlib", "ipython", "psutil"} <= names
    assert not names & {"nbgrader", "psrlib", "pytest"}
    assert ("jax" in names) == ("optax" in names) == (name == "transformer-probe")


def test_another_file_is_not_overwritten(toy, tmp_path, capsys):
    (tmp_path / "a.zip").write_text("the class's work")
    source = ["--source", str(toy.path.parents[1])]
    assert main(["gradescope", "toy", "--out", str(tmp_path / "a.zip"), *source]) == 1
    assert "not an autograder" in capsys.readouterr().err


def test_points_and_a_hint_for_each_task_in_a_container(root, container, answered):
    peek = f"total = 10 * bool(open({str(container / 'source/settings.json')!r}).read())"
    work = answered(double="def double(x):\n    return x", total=peek)
    (container / "submission/final (2).ipynb").write_bytes(work)
    command = [sys.executable, Path(__file__).with_name("like_a_container.py"), sys.executable]
    subprocess.run([*command, "-m", "psrgrade.gradescope.autograder", container], check=True)
    text = (container / "results/results.json").read_text(encoding="utf-8")
    results = json.loads(text)
    assert results["score"] == 2
    assert [(t["score"], t["max_score"]) for t in results["tests"]] == [(0, 1), (2, 2), (0, 4)]
    assert results["tests"][0]["output"] == "That is not twice x."
    assert {part["output_format"] for part in (results, *results["tests"])} == {"text"}
    assert "SECRET" not in text


def test_a_file_that_is_no_notebook_is_explained(submit):
    assert "There is no .ipynb file. Handed in: a.pdf." in submit({"a.pdf": b""})["output"]


def test_a_failure_of_ours_leaves_no_score(submit, container, answered):
    (container / "results/results.json").write_text('{"score": 0}')
    source = container / "source/assignments/toy/toy.ipynb"
    source.write_text(source.read_text().replace("import numpy as np", "import not_installed"))
    assert "no score (broken assignment)" in submit({"toy.ipynb": answered()})


def test_an_endless_loop_fits_the_time_and_a_slow_answer_gets_more(submit, answered, monkeypatch):
    monkeypatch.setattr(autograder, "FIRST_LIMIT", 0.3)
    monkeypatch.setattr(autograder, "HEADROOM", 0)
    monkeypatch.setattr(autograder, "SHARE_OF_A_CORE", 0.004)  # so about 2 seconds are to spare
    assert submit({"toy.ipynb": answered(middle=LOOP)})["score"] == 5
    slow = "import time\ndef middle(x):\n    time.sleep(0.8)\n    return 4"
    assert submit({"toy.ipynb": answered(middle=slow)})["score"] == 7
