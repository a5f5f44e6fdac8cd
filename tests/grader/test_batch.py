"""`psrgrade grade`, from the submissions to grades.csv, and again."""

import csv
import errno
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell
from nbgrader.api import Gradebook

from psrgrade.batch import grading as grading_module
from psrgrade.course.folder import Course

WRONG = "def middle(x):\n    return x[0]"


def test_a_class_from_a_zip(bubblewrap, grading, hand_in, toy, tmp_path):
    hand_in("Zoë", essay="My view.")
    hand_in("=1+1", middle="def middle(x):\n    raise ValueError('<script>a()</script>')")
    hand_in("<b>", essay="<script>a()</script>")
    hand_in("peek", total=f"total = 10 * ('SECRET' in open({str(toy.path)!r}).read())")
    hand_in("cut").write_text("{")
    grading.handed_in = shutil.make_archive(tmp_path / "class", "zip", tmp_path / "class")
    assert grading.run() == {"Zoë": 7, "'=1+1": 5, "<b>": 7, "peek": 3, "cut": "unreadable"}

    row = grading.rows()["Zoë"]
    assert list(row.values()) == ["Zoë", "toy", "7", "10", "graded", "7", "3", "", ""]
    assert list(row)[:5] == ["student", "assignment", "score", "max_score", "status"]
    assert "mean 5.5, median 6, lowest 3, highest 7" in grading.printed
    assert "test-double 4 100% test-middle 3 75% test-total 3 75%" in grading.printed
    assert "<script>a()</script>" in BeautifulSoup(grading.page("=1+1"), "html.parser").text
    assert "Not graded: unreadable" in grading.page("cut")
    pages = list(grading.out.glob("feedback/*/toy/toy.html"))
    assert len(pages) == 5
    assert not any("<script" in page.read_text() or "<" in str(page) for page in pages)
    assert not any(b"SECRET" in p.read_bytes() for p in grading.out.glob("**/Zoë/**/*.*"))
    assert grading.out.stat().st_mode & 0o077 == 0
    assert (grading.out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,assignment,")


def test_without_confinement_it_refuses(grading, hand_in, monkeypatch):
    hand_in("ann")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)
    message = grading.refusal()
    assert "apt install bubblewrap" in message
    assert "--unconfined" in message
    assert not (grading.out / "grades.csv").exists()
    assert grading.again() == {"ann": 7}


def test_a_second_run_grades_what_changed_and_keeps_manual_work(grading, hand_in, write_assignment):
    hand_in("ann", essay="My view.", middle=WRONG)
    hand_in("bo")
    before = {path: path.read_bytes() for path in grading.handed_in.rglob("*.*")}
    assert grading.again() == {"ann": 5, "bo": 7}
    assert before == {path: path.read_bytes() for path in grading.handed_in.rglob("*.*")}
    with grading.by_hand() as book:
        essay = book.find_grade("essay", "toy", "toy", "ann")
        essay.manual_score, essay.needs_manual_grade = 2.5, False
        book.find_comment("essay", "toy", "toy", "ann").manual_comment = "Well put."
    assert (grading.again(), grading.graded) == ({"ann": 7.5, "bo": 7}, 0)

    grading.source = write_assignment({"test-total": "assert total > 9"}).path.parents[1]
    assert (grading.again(), grading.graded) == ({"ann": 7.5, "bo": 7}, 2)
    assert grading.rows()["ann"]["to_mark"] == "0"

    hand_in("ann").write_text("")
    assert grading.again() == {"ann": 7.5, "bo": 7}
    assert "passed over (unreadable)" in grading.rows()["ann"]["note"]
    hand_in("ann", essay="Another view.")
    assert (grading.again(), grading.graded) == ({"ann": 9.5, "bo": 7}, 1)
    assert grading.rows()["ann"]["to_mark"] == "3"  # the mark was for other words
    assert "Well put." in grading.page("ann")


def test_cells_may_come_and_go_unless_marked_by_hand(grading, hand_in, write_assignment):
    hand_in("ann", essay="My view.")
    grading.again()
    with grading.by_hand() as book:
        book.find_grade("essay", "toy", "toy", "ann").manual_score = 1
    path = write_assignment({}).path
    grading.source = path.parents[1]
    path.write_text(path.read_text().replace("test-total", "new").replace('ts": 4', 'ts": 6'))
    assert grading.again() == {"ann": 10}
    path.write_text(path.read_text().replace('"essay"', '"other"'))
    assert "'essay' has manual marks" in grading.refusal("--unconfined")
    assert grading.scores() == {"ann": 10}


def test_a_late_batch_adds_to_the_class_and_no_stale_mark_stays(grading, hand_in):
    hand_in("ann")
    grading.again()
    shutil.rmtree(grading.handed_in)
    hand_in("bo")
    assert grading.again() == {"ann": 7, "bo": 7}
    assert (grading.again("--timeout", "30"), grading.graded) == ({"ann": 7, "bo": 7}, 2)
    assert (grading.again(), grading.graded) == ({"ann": 7, "bo": 7}, 0)
    (grading.out / "gradebook.db").unlink()
    assert grading.again() == {"ann": 7, "bo": 7}


def test_the_seed_is_private_remembered_and_can_be_chosen(grading, hand_in, work, monkeypatch):
    echo = work["double"].source = "def double(x):\n    assert len(x) == 2, x\n    return 2 * x"
    hand_in("ann", double=echo)
    grading.again()
    first = grading.page("ann")
    assert work.grade().marks[0].message not in first
    grading.again("--force")
    assert (grading.graded, grading.page("ann")) == (1, first)
    monkeypatch.setenv("PSRGRADE_SEED", "spring")
    grading.again()
    assert work.grade().marks[0].message in grading.page("ann")


def test_nobody_is_graded_if_the_solution_fails(grading, hand_in, write_assignment):
    hand_in("ann")
    grading.source = write_assignment({"total": "import absent\ntotal = absent.x"}).path.parents[1]
    assert "No module named 'absent'" in grading.refusal("--unconfined")
    assert not grading.out.exists()


def test_a_package_that_the_machine_lacks_is_pointed_out(grading, hand_in):
    hand_in("ann", total="import absent\ntotal = absent.sum(range(5))")
    assert grading.again() == {"ann": 3}
    assert "No module named 'absent'" in grading.rows()["ann"]["note"]
    assert "ann: ModuleNotFoundError" in grading.printed


def test_a_fault_on_one_submission_stops_no_other(grading, hand_in, monkeypatch):
    hand_in("ann", essay="Unforeseen.")
    hand_in("bo")
    mark_up = grading_module.mark_up
    monkeypatch.setattr(
        grading_module, "mark_up", lambda *a: 1 / 0 if "Unfor" in str(a[1]) else mark_up(*a)
    )
    assert grading.again() == {"ann": "error", "bo": 7}


def test_folders_that_must_not_be_written(grading, hand_in):
    hand_in("ann")
    with Course(grading.out).locked():
        assert "Another psrgrade" in grading.refusal("--unconfined")
    grading.out.mkdir()
    (grading.out / "grades.csv").write_text("mine")
    assert "not written by psrgrade" in grading.refusal("--unconfined")
    (grading.out / "psrgrade.json").write_text('{"format": 3}')
    assert "later psrgrade" in grading.refusal("--unconfined")
    assert (grading.out / "grades.csv").read_text() == "mine"
    grading.out = grading.handed_in / "out"
    assert "among the submissions" in grading.refusal("--unconfined")


@pytest.mark.parametrize("theirs", ["records/2026/ann.json", "reports/toy.txt", "thesis.tex"])
def test_a_folder_that_is_in_use_is_left_as_it_is(grading, hand_in, theirs):
    hand_in("ann")
    (path := grading.out / theirs).parent.mkdir(parents=True)
    path.write_text("mine")
    before = sorted(grading.out.rglob("*")), grading.out.stat().st_mode
    assert "not written by psrgrade" in grading.refusal("--unconfined")
    assert (sorted(grading.out.rglob("*")), grading.out.stat().st_mode) == before


def test_a_folder_with_only_downloads_becomes_private(grading, hand_in):
    hand_in("ann")
    grading.out.mkdir(mode=0o755)
    grading.handed_in = shutil.make_archive(grading.out / "class", "zip", grading.handed_in)
    assert grading.again() == {"ann": 7}
    assert grading.out.stat().st_mode & 0o077 == 0
    grading.out.chmod(0o755)  # for a group of markers, and by mistake for everyone
    grading.again()
    assert grading.out.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("full", ["ledger.json", "toy.ipynb", "ann.json", "toy.html", "grades.csv"])
def test_a_full_disk_gets_one_line_and_loses_nothing(grading, hand_in, monkeypatch, full):
    hand_in("ann", essay="My view.", middle=WRONG)
    grading.again()
    grading.mark("ann", 2)
    hand_in("ann", essay="My view.")
    write_bytes = Path.write_bytes

    def write_half(path, data):
        if full not in path.name:
            return write_bytes(path, data)
        write_bytes(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert grading.refusal("--unconfined").startswith("psrgrade: The disk is full")
    assert not list(grading.out.rglob("*.part"))
    assert grading.again() == {"ann": 9}


HUGE = {
    "code": {"total": "total = 10\n" + "# 123456789\n" * 416_500},
    "statements": {"total": "total = 10\n" + "a = 1\n" * 50_000},
    "numbers": {"essay": "0.12345, " * 450_000},
    "lines": {"essay": "0.1 0.2\n" * 500_000},
    "macros": {"essay": r"$\def\a#1{\a{#1#1}}\a x$ My view."},
    "nesting": {"essay": "$" + "{" * 1900 + "$" + "[" * 30_000 + "> " * 20_000},
}


def test_huge_notebooks_hold_up_nobody(grading, hand_in):
    for student, answers in HUGE.items():
        hand_in(student, **answers)
    assert grading.again() == dict.fromkeys(HUGE, 7)
    assert (grading.again(), grading.graded) == (dict.fromkeys(HUGE, 7), 0)
    assert "more characters are in the original" in grading.page("numbers")
    assert "My view." in grading.page("macros")
    assert all(len(grading.page(student)) < 10**6 for student in HUGE)


def test_a_notebook_past_the_limits_is_refused(grading, work):
    work.cells += [new_markdown_cell("a")] * 5001
    assert grading.download({"ann/toy.ipynb": json.dumps(work.notebook)}).again() == {
        "ann": "unreadable"
    }
    assert "over 5,000 cells" in grading.printed


def test_the_gradebook_has_nbgraders_own_tables(grading, hand_in, tmp_path, monkeypatch):
    def layout(path):
        with closing(sqlite3.connect(path)) as db:
            tables = db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
            version = db.execute("SELECT * FROM alembic_version").fetchall()
        made = {"".join(sql.split()) for (sql,) in tables if "alembic" not in sql}
        return made, version

    hand_in("ann")
    grading.again()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Gradebook(f"sqlite:///{tmp_path / 'theirs.db'}").close()
    assert layout(grading.out / "gradebook.db") == layout(tmp_path / "theirs.db")


def test_a_run_with_nothing_to_do_imports_nothing_slow(grading, hand_in):
    hand_in("ann")
    grading.again()
    script = "import sys; from psrgrade.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, *grading.arguments()], capture_output=True, text=True
    )
    assert "Nothing needed grading" in done.stdout
    assert not {"numpy", "nbgrader", "nbformat", "IPython", "jinja2"} & set(done.stdout.split())


def test_a_killed_run_resumes_and_nbgrader_reads_it(bubblewrap, grading, hand_in, nbgrader):
    hand_in("ann", middle=WRONG)
    hand_in("bo", total="import time; time.sleep(50)")
    record = grading.out / "records/toy/ann.json"
    with subprocess.Popen([sys.executable, "-m", "psrgrade", *grading.arguments()]) as run:
        while not (record.exists() and '"graded"' in record.read_text()):
            assert run.poll() is None
            time.sleep(0.1)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert grading.scores()["bo"] == "not graded yet"
    left = psutil.wait_procs(children, timeout=10)[1]
    assert [p for p in left if p.status() != psutil.STATUS_ZOMBIE] == []

    hand_in("bo")
    assert (grading.again(), grading.graded) == ({"ann": 5, "bo": 7}, 1)
    nbgrader(grading.out, "export --to=stock.csv", "generate_feedback toy --force")
    with (grading.out / "stock.csv").open() as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == {"ann": 5, "bo": 7}
    assert "Score: 5.0 / 10.0" in grading.page("ann")
    assert "SECRET" not in grading.page("ann")
    grading.again()
    assert "Feedback for ann" in grading.page("ann")


def test_an_assignment_can_set_its_limits(write_assignment, grading, hand_in):
    def with_metadata(chosen):
        assignment = write_assignment({})
        notebook = json.loads(assignment.path.read_text())
        assignment.path.write_text(json.dumps({**notebook, "metadata": {"psrgrade": chosen}}))
        return assignment

    limits = with_metadata({"timeout": 300}).limits
    assert (limits.seconds, limits.megabytes) == (300, 4000)
    hand_in("ann")
    grading.source = with_metadata({"time": 1}).path.parents[1]
    assert "may hold only" in grading.refusal("--unconfined")
