"""Course folders of format 1 open whole.

format-1.zip was written by the first release, at commit 204352a. It holds two assignments, their
downloads, and two courses with manual marks: one from Moodle and one from Canvas.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from psrgrade.course import migration

RAHUL = "राहुल शर्मा_14"


@pytest.fixture
def opened(grading):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), grading.folder)
    grading.source = grading.folder / "assignments"

    def run(course, name, download, *options):
        grading.out, grading.name = grading.folder / course, name
        grading.handed_in = grading.folder / download
        return grading.again(*options)

    return run


def overview(grading):
    return {row["student"]: (row["toy"], row["second"]) for row in grading.table("course.csv")}


def test_moodles_students_become_one_each_and_keep_their_marks(grading, opened):
    opened("moodle", "second", "moodle-second.zip")
    assert overview(grading) == {
        "Ana Ruiz_11": ("9.5", "10"),
        "Bo Eng_15": ("", ""),
        "Li Wei_12": ("6", ""),
        "Li Wei_13": ("7", ""),
        "Li Wei_58": ("", "5.5"),  # one of the two, and nothing yet says which
        RAHUL: ("9", ""),
    }
    assert {row["to_mark"] for row in grading.rows().values()} == {"0"}
    assert "<strong>put</strong>" in grading.page("Ana Ruiz_11", "toy")
    assert "Good." in grading.page("Ana Ruiz_11")
    assert "Three." in grading.page(RAHUL, "toy")
    assert {path.name for path in (grading.out / "feedback").iterdir()} == set(overview(grading))
    assert json.loads((grading.out / "psrgrade.json").read_text())["seed"] == "autumn"
    assert "source_directory" not in (grading.out / "nbgrader_config.py").read_text()
    assert grading.out.stat().st_mode & 0o077 == 0

    header = "Identifier,Full name,Email address,Grade,Maximum Grade,Last modified (grade)\n"
    row = "Participant {},Li Wei,{}@example.edu,,10,-\n".format
    opened(
        "moodle",
        "second",
        "moodle-second.zip",
        *grading.roster(header + row(58, "a") + row(59, "b")),
    )
    opened("moodle", "toy", "moodle-toy.zip", *grading.roster(header + row(12, "a") + row(13, "b")))
    assert (overview(grading)["Li Wei_12"], overview(grading)["Li Wei_13"]) == (
        ("6", "5.5"),
        ("7", ""),
    )
    assert grading.rows()["Ana Ruiz_11"]["to_mark"] == "0"
    with grading.by_hand() as book:
        assert {s.id for s in book.students} == {"Ana Ruiz_11", "Li Wei_12", "Li Wei_13", RAHUL}
        assert book.find_student("Ana Ruiz_11").score == 19.5


def test_canvass_anonymous_marks_reach_their_students(grading, opened):
    with zipfile.ZipFile(grading.folder / "canvas-toy.zip") as archive:
        first, second = map(archive.read, archive.namelist())
    named = {"ruizana_101_9001_toy.ipynb": first, "engbo_LATE_102_9002_toy.ipynb": second}
    grading.download(named)
    assert opened("canvas", "toy", "download.zip") == {"ruizana_101": 9, "engbo_102": 5}
    assert grading.rows()["engbo_102"]["late"] == "late"
    assert opened("canvas", "second", "canvas-second.zip") == {"ruizana_101": 7, "group_3_103": 8.5}


def test_a_late_download_and_changed_tests_blank_no_score(grading, opened, answered):
    path = grading.source / "toy/toy.ipynb"
    path.write_text(path.read_text().replace("total == 10", "total > 9"))
    grading.download({"Cy Ito_16_assignsubmission_file/a.ipynb": answered()})
    scores = opened("moodle", "toy", "download.zip")
    assert (scores["Ana Ruiz_11"], scores["Cy Ito_16"], scores["Bo Eng_15"]) == (
        9.5,
        7,
        "no notebook",
    )
    assert "tests have changed" in grading.rows()["Ana Ruiz_11"]["note"]


def test_an_interrupted_migration_is_finished_by_the_next_run(grading, opened, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migration.Course, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            opened("moodle", "toy", "moodle-toy.zip")
    scores = opened("moodle", "toy", "moodle-toy.zip")
    assert (scores["Ana Ruiz_11"], scores[RAHUL]) == (9.5, 9)
