"""`psrgrade grade`, from the submissions to grades.csv, and again."""

import csv
import json
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil
import pytest
from bs4 import BeautifulSoup
from nbgrader.api import Gradebook

from psrgrade import batch
from psrgrade.cli import main
from psrgrade.course.folder import Course
from psrgrade.process import launch

WRONG = "def middle(x):\n    return x[0]"


class Borrowed:
    """The shared launcher, which saves each run the start of a server."""

    start = staticmethod(lambda *arguments: launch.shared().start(*arguments))
    preload = close = staticmethod(lambda *arguments: None)


class Grading:
    def __init__(self, folder, source, capsys):
        self.out, self.source, self.capsys = folder / "out", source, capsys
        self.handed_in = folder / "class"
        self.graded = 0

    def arguments(self):
        places = [self.handed_in, "--out", self.out, "--source", self.source]
        return ["grade", "toy", *map(str, places)]

    def run(self, *options):
        """Each student's score, or status if there is none."""
        self.graded = 0
        code = main([*self.arguments(), *options])
        self.printed, errors = self.capsys.readouterr()
        assert (code, errors) == (0, "")
        return self.scores()

    def again(self, *options):
        return self.run("--unconfined", *options)

    def refusal(self, *options):
        assert main([*self.arguments(), *options]) == 1
        return self.capsys.readouterr().err

    def rows(self):
        with (self.out / "grades.csv").open(encoding="utf-8", newline="") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    def scores(self):
        return {s: float(r["score"]) if r["score"] else r["status"] for s, r in self.rows().items()}

    def page(self, student):
        return (self.out / "feedback" / student / "toy/toy.html").read_text(encoding="utf-8")

    @contextmanager
    def by_hand(self):
        with closing(Gradebook(f"sqlite:///{self.out / 'gradebook.db'}")) as book:
            yield book
            book.db.commit()


@pytest.fixture
def grading(tmp_path, toy, capsys, monkeypatch):
    made, mark_up = Grading(tmp_path, toy.path.parents[1], capsys), batch.mark_up

    def counted(*arguments):
        made.graded += 1
        return mark_up(*arguments)

    launch.shared()
    monkeypatch.delenv("PSRGRADE_SEED", raising=False)
    monkeypatch.setattr(batch, "mark_up", counted)
    monkeypatch.setattr(launch, "unconfined", Borrowed)
    return made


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
    words = " ".join(grading.printed.split())
    assert "mean 5.5, median 6, lowest 3, highest 7" in words
    assert "test-double 4 100% test-middle 3 75% test-total 3 75%" in words
    assert "<script>a()</script>" in BeautifulSoup(grading.page("=1+1"), "html.parser").text
    assert "Not graded: unreadable" in grading.page("cut")
    pages = list(grading.out.glob("feedback/*/toy/toy.html"))
    assert len(pages) == 5
    assert not any("<script" in page.read_text() or "<" in str(page) for page in pages)
    assert not any(b"SECRET" in p.read_bytes() for p in grading.out.glob("**/Zoë/**/*.*"))
    assert grading.out.stat().st_mode & 0o077 == 0


def test_without_confinement_it_refuses(grading, hand_in, monkeypatch):
    hand_in("ann")
    monkeypatch.setenv("PATH", "")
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
    assert grading.again() == {"ann": "unreadable", "bo": 7}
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
    assert grading.again("--timeout", "30") == {"ann": "outdated", "bo": 7}
    assert (grading.again(), grading.graded) == ({"ann": "outdated", "bo": 7}, 0)
    (grading.out / "gradebook.db").unlink()
    assert grading.again()["bo"] == 7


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
    assert "No module named 'absent'" in " ".join(grading.refusal("--unconfined").split())
    assert not (grading.out / "grades.csv").exists()


def test_a_package_that_the_machine_lacks_is_pointed_out(grading, hand_in):
    hand_in("ann", total="import absent\ntotal = absent.sum(range(5))")
    assert grading.again() == {"ann": 3}
    assert "No module named 'absent'" in grading.rows()["ann"]["note"]
    assert "ann: ModuleNotFoundError" in grading.printed


def test_a_fault_on_one_submission_stops_no_other(grading, hand_in, monkeypatch):
    hand_in("ann", essay="Unforeseen.")
    hand_in("bo")
    mark_up = batch.mark_up
    monkeypatch.setattr(batch, "mark_up", lambda *a: 1 / 0 if "Unfor" in str(a[1]) else mark_up(*a))
    assert grading.again() == {"ann": "error", "bo": 7}


def test_folders_that_must_not_be_written(grading, hand_in):
    hand_in("ann")
    with Course(grading.out).locked():
        assert "Another psrgrade" in grading.refusal("--unconfined")
    (grading.out / "grades.csv").write_text("mine")
    assert "not written by psrgrade" in grading.refusal("--unconfined")
    (grading.out / "psrgrade.json").write_text('{"format": 2}')
    assert "later psrgrade" in grading.refusal("--unconfined")
    assert (grading.out / "grades.csv").read_text() == "mine"
    grading.out = grading.handed_in / "out"
    assert "among the submissions" in grading.refusal("--unconfined")


def test_format_1_opens(grading, hand_in):
    # Written out here, since every later release must read exactly this.
    (grading.out / "records/toy").mkdir(parents=True)
    settings = {"format": 1, "seed": "autumn", "limits": {"toy": {"timeout": 9.0, "memory": 900.0}}}
    record = {"student": "bo", "status": "no notebook", "note": "", "late": True}
    (grading.out / "psrgrade.json").write_text(json.dumps(settings))
    (grading.out / "records/toy/bo.json").write_text(json.dumps(record | {"work": "", "tests": ""}))
    hand_in("ann")
    assert grading.again() == {"ann": 7, "bo": "no notebook"}
    assert json.loads((grading.out / "psrgrade.json").read_text()) == settings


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
