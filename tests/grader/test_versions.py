"""Every version is kept, the newest is graded, and a manual mark follows its answer."""

import pytest

WRONG = "def middle(x):\n    return x[0]"
JANUARY, FEBRUARY = (2027, 1, 15, 9, 0, 0), (2027, 2, 1, 9, 0, 0)
# The first hand-in, the second, a third that is no notebook, and the student.
SITES = {
    "folders": ("ana/toy.ipynb", "ana/toy.ipynb", "ana/toy.pdf", "ana"),
    "canvas": ("ana_1_90_toy.ipynb", "ana_LATE_1_95_toy-1.ipynb", "ana_1_99_toy.pdf", "ana_1"),
    "moodle": (*(f"A R_1_assignsubmission_file/a.{s}" for s in ("ipynb", "ipynb", "pdf")), "A R_1"),
    "blackboard": (
        *(
            f"T_ar_attempt_2027-01-{d}-00-00-00_a.{s}"
            for d, s in [(15, "ipynb"), (16, "ipynb"), (17, "pdf")]
        ),
        "ar",
    ),
}


@pytest.mark.parametrize(("first", "second", "pdf", "student"), SITES.values(), ids=SITES)
def test_older_work_never_comes_back(grading, answered, first, second, pdf, student):
    old, new = {first: answered(middle=WRONG)}, {second: answered()}
    assert grading.download(old).again() == {student: 5}
    assert grading.download(new).again() == {student: 7}
    assert (grading.download(old, saved=FEBRUARY).again(), grading.graded) == ({student: 7}, 0)
    assert "an older version was passed over" in grading.printed

    assert grading.download({pdf: b"%PDF"}).again() == {student: 7}
    assert "passed over (no notebook)" in grading.rows()[student]["note"]
    assert grading.rows()[student]["to_mark"] == "3"  # the essay may be in the PDF
    kept = {path.read_bytes() for path in grading.out.glob("handed-in/toy/*/*")}
    assert kept == {old[first], new[second], b"%PDF"}

    assert grading.download(old).again("--replace") == {student: 5}
    assert grading.again() == {student: 5}
    assert "chosen by --replace" in grading.rows()[student]["note"]


@pytest.mark.parametrize(("first", "second", "pdf", "student"), SITES.values(), ids=SITES)
def test_downloads_graded_in_the_wrong_order(grading, answered, first, second, pdf, student):
    assert grading.download({second: answered()}, saved=FEBRUARY).again() == {student: 7}
    assert grading.download({first: answered(middle=WRONG)}, saved=JANUARY).again() == {student: 7}
    assert "older version" in grading.rows()[student]["note"]


def test_going_back_to_an_earlier_notebook_on_canvas(grading, answered):
    for file, middle, score in [(90, WRONG, 5), (91, "middle = lambda x: 4", 7), (92, WRONG, 5)]:
        assert grading.download({f"ana_1_{file}_toy.ipynb": answered(middle=middle)}).again() == {
            "ana_1": score
        }


def test_two_late_students_with_dated_files_stay_two(grading, answered):
    grading.download({"late1/ana/td_sr_2027_01_15.ipynb": answered()}).again()
    grading.download({"late2/bob/td_sr_2027_01_16.ipynb": answered(middle=WRONG)})
    assert grading.again() == {"ana": 7, "bob": 5}


def test_a_folder_that_is_used_for_one_student_after_another(grading, answered):
    grading.download({"tuesday/cy.ipynb": answered()}).again()
    grading.download({"tuesday/dee.ipynb": answered(middle=WRONG)})
    assert "folder of students (cy, dee)" in grading.refusal("--unconfined")
    assert grading.again("--layout", "nested") == {"tuesday": 7, "dee": 5}


def test_another_assignments_download_changes_nothing(grading, answered, write_assignment):
    grading.source = write_assignment({}).path.parents[1]
    other = write_assignment({}, "second", grading.source)
    grading.download({"A R_1_assignsubmission_file/a.ipynb": answered()}).again()
    grading.download({"A R_7_assignsubmission_file/a.ipynb": answered(other)})
    assert "holds work for second, not toy" in grading.refusal("--unconfined")
    assert grading.scores() == {"A R_1": 7}


def test_one_students_wrong_notebook_keeps_their_score(grading, answered):
    grading.download({"ana/toy.ipynb": answered()}).again()
    other = b'{"cells": [{"cell_type": "code", "source": "1 + 1"}]}'
    assert grading.download({"ana/toy.ipynb": other}).again() == {"ana": 7}


def test_a_resubmission_reopens_only_the_answers_that_changed(grading, answered):
    def hand_in(**answers):
        grading.download({"ana/toy.ipynb": answered(**answers)}).again()
        return grading.rows()["ana"]["score"], grading.rows()["ana"]["to_mark"]

    hand_in(essay="My view.", middle=WRONG)
    grading.mark("ana", 2)
    grading.mark("ana", 0.5, "test-double")  # for bad style
    assert hand_in(essay="My  view.\n") == ("8.5", "0")
    assert hand_in(essay="My view.", double="def double(x):\n    return x + x") == ("8.5", "1")
    assert hand_in(essay="Not my view.") == ("8.5", "4")


def test_an_answer_in_another_file_or_cell_is_reopened_too(grading, answered):
    def hand_in(files):
        grading.download({f"ana/{name}": data for name, data in files.items()}).again()
        to_mark = grading.rows()["ana"]["to_mark"]
        grading.mark("ana", 1)
        return to_mark

    assert hand_in({"toy.ipynb": answered(middle=WRONG), "a.pdf": b"%PDF 1"}) == "3"
    assert hand_in({"toy.ipynb": answered(total=""), "a.pdf": b"%PDF 1"}) == "0"
    assert hand_in({"toy.ipynb": answered()}) == "0"  # the PDF still stands
    assert hand_in({"toy.ipynb": answered(), "a.pdf": b"%PDF 2"}) == "3"
    assert hand_in({"toy.ipynb": answered(total="total = 10\n# My essay is this")}) == "3"
    assert hand_in({"toy.ipynb": answered(total="total = 10\n# My essay is that")}) == "3"


def test_an_override_goes_when_its_test_passes(grading, answered):
    grading.download({"ana/toy.ipynb": answered(middle=WRONG)}).again()
    grading.mark("ana", 1.2, "test-middle")
    assert grading.again() == {"ana": 6.2}
    assert grading.download({"ana/toy.ipynb": answered()}).again() == {"ana": 7}
    assert "override of 1.2 on test-middle is withdrawn" in grading.rows()["ana"]["note"]
    with grading.by_hand() as book:
        grade = book.find_grade("test-middle", "toy", "toy", "ana")
        assert (grade.manual_score, grade.needs_manual_grade) == (None, False)


@pytest.mark.parametrize(("worth", "score"), [(2, 9), (6, 10)])
def test_a_mark_is_reopened_when_its_question_is_worth_more_or_less(
    grading, answered, write_assignment, worth, score
):
    path = write_assignment({}).path
    grading.source = path.parents[1]
    grading.download({"ana/toy.ipynb": answered(essay="My view.")}).again()
    grading.mark("ana", 3)
    path.write_text(path.read_text().replace('"points": 3', f'"points": {worth}'))
    assert grading.again() == {"ana": score}
    assert grading.rows()["ana"]["to_mark"] == str(worth)
    assert "NOT FINAL" in grading.printed


def test_an_override_stays_when_its_test_is_worth_more(grading, answered, write_assignment):
    path = write_assignment({}).path
    grading.source = path.parents[1]
    grading.download({"ana/toy.ipynb": answered()}).again()
    grading.mark("ana", 0, "test-total")  # for copying
    path.write_text(path.read_text().replace('"points": 4', '"points": 5'))
    assert grading.again() == {"ana": 3}
    assert grading.rows()["ana"]["to_mark"] == "5"


def test_every_assignments_pages_follow_its_marks(grading, answered, write_assignment):
    grading.source = write_assignment({}).path.parents[1]
    second = write_assignment({}, "second", grading.source)
    grading.download({"ana/toy.ipynb": answered(essay="My view.")}).again()
    grading.mark("ana", 2, comment="Well put.")
    grading.name = "second"
    grading.download({"ana/second.ipynb": answered(second)}).again()
    assert "9 / 10" in grading.page("ana", "toy")
    assert "Well put." in grading.page("ana", "toy")
    assert grading.table("upload/toy.csv") == [{"student": "ana", "toy": "9"}]
    assert "NOT FINAL" not in (grading.out / "reports/toy.txt").read_text()
