"""Each file finds its student, however the course site named it."""

import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psrgrade.catalog import Catalog
from psrgrade.downloads.files import Entry
from psrgrade.downloads.layouts import owners
from psrgrade.downloads.submissions import collect
from psrgrade.errors import GraderError

OTHER = b'{"cells": [{"cell_type": "code", "source": "1 + 1"}]}'


@pytest.fixture
def good(work):
    return work.save().read_bytes()


@pytest.fixture
def read(toy):
    """Each student's status, and the lines about files that were left unread."""

    def status(submission):
        try:
            assert submission.notebook(Catalog(toy.path.parents[1]), "toy")
        except GraderError as error:
            return error.status
        return "late" if submission.files[0].late else "found"

    def run(path, known=(), layout=None):
        with collect(path, "toy", known, layout) as (submissions, ignored):
            return {each.sender.label: status(each) for each in submissions}, ignored

    return run


@pytest.fixture(params=["zip", "folder"])
def pack(request, tmp_path, zipped):
    def run(files):
        path = tmp_path / "download.zip"
        path.write_bytes(zipped(files))
        if request.param == "zip":
            return path
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / "download")
        return tmp_path / "download"

    return run


LAYOUTS = {
    "folders and files": {
        "ann/toy.ipynb": "ann",
        "bo/toy/toy.ipynb": "bo",
        "cy/final (1).IPYNB": "cy",
        "di.ipynb": "di",
        "toy_eve.ipynb": "eve",
        "late/toy.ipynb": "late",
        unicodedata.normalize("NFD", "Zoë/toy.ipynb"): "Zoë",
    },
    "numbered files": {"2024_001_ana.ipynb": "2024_001_ana", "2024_002_bob.ipynb": "2024_002_bob"},
    "more numbers": {"hw_1_101_ana.ipynb": "hw_1_101_ana", "hw_1_102_bob.ipynb": "hw_1_102_bob"},
    "dated files": {
        "ana_2027_11_15.ipynb": "ana_2027_11_15",
        "bo_2027_11_16.ipynb": "bo_2027_11_16",
    },
    "dates in folders": {"ana/run_27_11_15.ipynb": "ana", "bob/run_27_11_16.ipynb": "bob"},
    "numbers in folders": {"ana/hw1_1_2_x.ipynb": "ana", "bob/hw2_2_3_x.ipynb": "bob"},
    "student numbers": {"2024001/toy.ipynb": "2024001", "2024002/work/toy.ipynb": "2024002"},
    "sections": {"section 1/ana/toy.ipynb": "ana", "section 2/bob/toy.ipynb": "bob"},
    "canvas": {
        "núñezana_101_9001_toy.ipynb": "núñezana_101",
        "de_la_cruz_102_9002_hw_1_2_toy-1.ipynb": "de_la_cruz_102",
        "group_3_103_9003_x.ipynb": "group_3_103",
        "new_108_9008_toy.ipynb": "new_108",
        "liwei_104_9004_toy.ipynb": "liwei_104",
        "liwei_105_9005_2027_01_15.ipynb": "liwei_105",
        "शर्माराहुल_106_9006_toy.ipynb": "शर्माराहुल_106",
        "ใจดีสมศักดิ์_107_9007_toy.ipynb": "ใจดีสมศักดิ์_107",
    },
    "canvas groups": {
        "team_1_101_9001_a.ipynb": "team_1_101",
        "team_2_107_9002_a.ipynb": "team_2_107",
    },
    "canvas's own names of groups": {
        "project1_101_9001_toy.ipynb": "project1_101",
        "project2_107_9002_answers.ipynb": "project2_107",
    },
    "numbers with a letter": {
        "V00812345/solved.ipynb": "V00812345",
        "V00812346/toy.ipynb": "V00812346",
    },
    "numbers after the title": {"toy_812345.ipynb": "812345", "toy_812346.ipynb": "812346"},
    "an initial": {"anna.ipynb": "anna", "anna_v.ipynb": "anna_v"},
    "saved by a browser": {"ana.ipynb.txt": "ana", "bo/toy.ipynb.json": "bo"},
    "anonymous": {
        "anon_a1B2c_9005_toy.ipynb": "anon_a1B2c",
        "anon_9x8Y7_9006_a.ipynb": "anon_9x8Y7",
    },
    "moodle": {
        "Éva O'Neil_11_assignsubmission_file_/toy.ipynb": "Éva O'Neil_11",
        "Fay Wu_12_assignsubmission_file/toy.ipynb": "Fay Wu_12",
        "Gus Roy_13_assignsubmission_file_hw_1_2_toy.ipynb": "Gus Roy_13",
    },
    "blackboard": {
        "Week_3 work_aruiz_attempt_2027-01-15-10-00-00_toy.ipynb": "aruiz",
        "Week_3 work_de_vries_attempt_2027-01-15-11-30-59_a_1_2_b.ipynb": "de_vries",
    },
}


@pytest.mark.parametrize("wrapper", ["", "Week 3/", "submissions/"])
@pytest.mark.parametrize("names", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(read, pack, good, wrapper, names):
    files = {wrapper + name: good for name in names}
    clutter = ["__MACOSX/ann/._toy.ipynb", ".DS_Store", f"{wrapper}ann/.ipynb_checkpoints/a.ipynb"]
    found, ignored = read(
        pack(files | dict.fromkeys(clutter[: 2 + ("ann" in names.values())], b"x"))
    )
    assert (found, ignored) == (dict.fromkeys(names.values(), "found"), [])


@pytest.mark.parametrize(
    "names",
    [
        ["ana/toy.ipynb"],
        ["ana/toy/toy.ipynb"],
        ["ana/work/a.ipynb"],
        ["submitted/ana/toy/a.ipynb"],
        ["submissions/ana.ipynb"],
        ["ana/td_sr_2027_01_15.ipynb"],
        ["late1/ana/toy_2027_11_15.ipynb"],
        ["ana/toy.ipynb", "ana/Screenshot_2027_11_15_at_10.png"],
        ["ana/toy.ipynb", "ana/IMG_20270115_153000_1.jpg"],
        ["ana/final/toy.ipynb", "ana/old/toy.ipynb"],
        ["ana/v1/toy.ipynb", "ana/2027-01-15/toy.ipynb"],
        ["ana_toy.ipynb", "ana_toy.pdf", "toy_ana_answers.pdf"],
        ["makeup/ana.ipynb"],
        ["2027/Section A/ana.ipynb"],
        ["toy - ana.ipynb", "toy(1) - ana.ipynb"],
        ["ana.ipynb", "ana (1).ipynb", "ana_final.ipynb", "ana.pdf"],
    ],
    ids=str,
)
def test_a_class_of_one(read, pack, good, names):
    assert read(pack(dict.fromkeys(names, good))) == ({"ana": "found"}, [])


@pytest.mark.parametrize(
    ("names", "layout", "students"),
    [
        (["physics/ann/toy.ipynb", "physics/bo/toy.ipynb"], "nested", ["ann", "bo"]),
        (["ana/monday/toy.ipynb", "ana/friday/toy.ipynb"], "folders", ["ana"]),
        (["late work January/ann.ipynb"], "nested", ["ann"]),
        (["Tuesday/ann/toy.ipynb", "Thursday/bo/toy.ipynb"], "nested", ["ann", "bo"]),
        (["physics/ann.ipynb", "physics/bo.ipynb"], "nested", ["ann", "bo"]),
        (["am/ann/a.ipynb", "am/bo/a.ipynb", "pm/cy/a.ipynb"], "nested", ["ann", "bo", "cy"]),
        (["cs_7_101_ana.ipynb", "cs_7_102_bob.ipynb"], "folders", ["cs_7_101_ana", "cs_7_102_bob"]),
        (["ana/run_100_200_a.ipynb"], "folders", ["ana"]),
        (["ana_1_90_a.ipynb", "bo_2_91_a.ipynb", "cy/toy.ipynb"], "canvas", ["ana_1", "bo_2"]),
        (["A B_1_assignsubmission_file/a.ipynb", "bo_2_91_a.ipynb"], "moodle", ["A B_1"]),
    ],
    ids=str,
)
def test_where_two_layouts_fit_the_instructor_chooses(read, pack, good, names, layout, students):
    path = pack(dict.fromkeys(names, good))
    with pytest.raises(GraderError, match=f"Two layouts.*--layout {layout}"):
        read(path)
    assert list(read(path, layout=layout)[0]) == students


def test_those_who_are_known_settle_a_doubt(read, pack, good):
    path = pack({"physics/ann/toy.ipynb": good, "physics/bo/toy.ipynb": good})
    assert list(read(path, known={"ann"})[0]) == ["ann", "bo"]
    assert list(read(path, known={"physics"})[0]) == ["physics"]


def test_one_known_name_does_not_make_every_folder_a_wrapper(read, pack, good):
    path = pack({"Ana Ruiz/aruiz.ipynb": good, "Bo Eng/second_go.ipynb": good})
    assert list(read(path, known={"aruiz"})[0]) == ["Ana Ruiz", "Bo Eng"]


@pytest.mark.parametrize(
    ("name", "known", "student"),
    [
        ("group_3_103_9003_x.ipynb", (), "group_3_103"),
        ("group_3_103_9003_x.ipynb", {"3"}, "group_3"),
        ("ruizana_101_9001_20270115_x.ipynb", (), "ruizana_101"),
        ("project_103_9003_x.ipynb", {"103"}, "project_103"),
        ("lab2_103_9003_x.ipynb", {"103"}, "lab2_103"),
        ("team_2027_103_9003_x.ipynb", {"103"}, "team_2027_103"),
    ],
)
def test_which_of_three_numbers_is_the_users(read, pack, good, name, known, student):
    assert list(read(pack({name: good}), known)[0]) == [student]


@given(
    st.dictionaries(
        st.from_regex("[b-df-hj-np-z]{5,7}", fullmatch=True), st.data(), min_size=1, max_size=5
    )
)
def test_no_name_of_a_file_changes_whose_folder_it_is_in(students):
    pieces = st.sampled_from(["toy", "1", "27", "2027", "9001", "LATE", "final", "run"])
    entries = [
        Entry(
            (student, "_".join(data.draw(st.lists(pieces, min_size=1, max_size=5))) + suffix), bytes
        )
        for student, data in students.items()
        for suffix in (".ipynb", ".png")
    ]
    try:
        owned = owners(entries, "toy", ())
    except GraderError as error:
        assert "Two layouts" in str(error)  # noqa: PT017
    else:
        assert [(file.entry, file.sender.label) for file in owned] == [
            (e, e.parts[0]) for e in entries
        ]


def test_blackboards_receipts_and_attempts(read, pack, good):
    stem = "Lab_one_de_vries_attempt_2027-01-15-10-00-00"
    with pytest.raises(GraderError, match="receipts"):
        read(pack({f"{stem}_toy.ipynb": good}))
    path = pack({f"{stem}_toy.ipynb": good, f"{stem}.txt": "Name: Jo de Vries (de_vries)\n"})
    assert read(path) == ({"de_vries": "found"}, [])


@pytest.mark.parametrize(
    ("typed", "kept"), [("My essay.", 2), ("There is no student submission text data.", 1)]
)
def test_what_was_typed_into_blackboard_is_kept(pack, good, typed, kept):
    stem = "Lab_jo_attempt_2027-01-15-10-00-00"
    receipt = f"Name: Jo Ek (jo)\n\nSubmission Field:\n{typed}\n\nComments:\n"
    with collect(pack({f"{stem}_toy.ipynb": good, f"{stem}.txt": receipt}), "toy") as (found, _):
        assert len(list(found[0].contents())) == kept


def test_a_folder_of_downloads_is_not_a_class(read, pack, good, zipped):
    inner = zipped({"ana_1_90_a.ipynb": good, "bo_2_91_a.ipynb": good})
    with pytest.raises(GraderError, match="itself a download"):
        read(pack({"physics.zip": inner}))


def test_who_cannot_be_graded_and_why(read, pack, good, zipped, toy):
    files = {
        "two/toy.ipynb": good,
        "two/toy (1).ipynb": good.replace(b"2 * x", b"x + x"),
        "resaved/toy.ipynb": good,
        "resaved/toy (1).ipynb": good + b" ",
        "resaved/figures.zip": b"",
        "half/toy.ipynb": good,
        "half/final.ipynb": good[:99],
        "copies/toy.ipynb": good,
        "copies/backup/toy.ipynb": good,
        "spare/mine.ipynb": good,
        "spare/toy.ipynb": toy.student_version,
        "spare/Untitled.ipynb": b"",
        "idle/toy.ipynb": toy.student_version,
        "scratch/a.ipynb": good,
        "scratch/b.ipynb": OTHER,
        "zipped.zip": zipped({"work/toy.ipynb": good}),
        "other/toy.ipynb": OTHER,
        "cut/toy.ipynb": good[:99],
        "empty/": b"",
        "notes.txt": b"",
        "toy.ipynb": good,
    }
    found, ignored = read(pack(files))
    assert found == {
        **dict.fromkeys(["two", "half"], "several notebooks"),
        **dict.fromkeys(["copies", "idle", "resaved", "scratch", "spare", "zipped"], "found"),
        "empty": "no notebook",
        "other": "wrong assignment",
        "cut": "unreadable",
    }
    assert ignored == ["notes.txt belongs to no student.", "toy.ipynb belongs to no student."]


def test_the_same_from_canvas(read, pack, good, zipped):
    files = {
        "again_1_10_toy.ipynb": good,
        "again_1_11_toy-1.ipynb": good.replace(b"2 * x", b"x + x"),
        "zipped_2_12_work.zip": zipped({"work/toy.ipynb": good}),
        "typed_3_text.html": b"",
        "roe_LATE_4_13_toy.ipynb": good,
    }
    expected = {"again_1": "several notebooks", "zipped_2": "found", "typed_3": "no notebook"}
    assert read(pack(files)) == (expected | {"roe_4": "late"}, [])


def test_entries_that_escape_or_are_too_large(read, good, tmp_path, monkeypatch, zipped):
    monkeypatch.setattr("psrgrade.downloads.files.MAX_MEGABYTES", 1)
    outside = ["../out/toy.ipynb", str(tmp_path / "out/toy.ipynb"), "C:\\out\\toy.ipynb"]
    files = dict.fromkeys([*outside, "ann\\toy.ipynb", "bo/../../toy.ipynb"], good)
    (tmp_path / "a.zip").write_bytes(zipped({**files, "cy/toy.ipynb": good + b" " * 10**6}))
    found, ignored = read(tmp_path / "a.zip")
    assert found == {"ann": "found", "bo": "refused", "cy": "refused"}
    assert len(ignored) == len(outside)


def test_accents_in_a_zip_that_does_not_declare_its_encoding(read, good, tmp_path, zipped):
    data = zipped({"Zo##/toy.ipynb": good}).replace(b"Zo##", "Zoë".encode())
    (tmp_path / "a.zip").write_bytes(data)
    assert read(tmp_path / "a.zip")[0] == {"Zoë": "found"}


def test_a_link_is_not_followed(read, toy, hand_in, tmp_path):
    hand_in("ann").unlink()
    (tmp_path / "class/ann/toy.ipynb").symlink_to(toy.path)
    (tmp_path / "class/bo").symlink_to(toy.path.parent)
    assert read(tmp_path / "class")[0] == {"ann": "refused", "bo": "refused"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"PK", "not a zip"), (b"PK\5\6" + bytes(18), "no submissions"), (None, "No such")],
)
def test_a_download_that_cannot_be_used(read, tmp_path, content, cause):
    if content:
        (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(GraderError, match=cause):
        read(tmp_path / "a.zip")
