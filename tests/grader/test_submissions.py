"""Each file finds its student, however the course site named it."""

import io
import unicodedata
import zipfile

import pytest

from psrgrade.catalog import Catalog
from psrgrade.downloads.submissions import collect
from psrgrade.errors import GraderError

OTHER = b'{"cells": [{"cell_type": "code", "source": "1 + 1"}]}'


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def good(work):
    return work.save().read_bytes()


@pytest.fixture
def read(toy):
    """Each student's status, and the lines about files that were left unread."""

    def status(submission):
        try:
            assert submission.cells(Catalog(toy.path.parents[1]), "toy")
        except GraderError as error:
            return error.status
        return "late" if submission.late else "found"

    def run(path):
        with collect(path, "toy") as (submissions, ignored):
            return {submission.student: status(submission) for submission in submissions}, ignored

    return run


@pytest.fixture(params=["zip", "folder"])
def pack(request, tmp_path):
    def run(files):
        path = tmp_path / "download.zip"
        path.write_bytes(zipped(files))
        if request.param == "zip":
            return path
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / "download")
        return tmp_path / "download"

    return run


NAMES = {
    "ann/toy.ipynb": "ann",
    "bo/toy/toy.ipynb": "bo",
    "cy/final (1).IPYNB": "cy",
    "di.ipynb": "di",
    unicodedata.normalize("NFD", "Zoë/toy.ipynb"): "Zoë",
    "núñezana_101_9001_toy.ipynb": "núñezana_101",
    "de_la_cruz_102_9002_hw_1_2_toy-1.ipynb": "de_la_cruz_102",
    "liwei_103_9003_toy.ipynb": "liwei_103",
    "liwei_104_9004_toy.ipynb": "liwei_104",
    "anon_a1B2c_9005_toy.ipynb": "anon_a1B2c",
    "Éva O'Neil_11_assignsubmission_file_/toy.ipynb": "Éva O'Neil_11",
    "Fay Wu_12_assignsubmission_file/toy.ipynb": "Fay Wu_12",
    "Gus Roy_13_assignsubmission_file_hw_1_2_toy.ipynb": "Gus Roy_13",
}


@pytest.mark.parametrize("wrapper", ["", "Week 3/"])
def test_names(read, pack, good, wrapper):
    files = {wrapper + name: good for name in [*NAMES, "roe_LATE_105_9006_toy.ipynb"]}
    clutter = ["__MACOSX/ann/._toy.ipynb", ".DS_Store", f"{wrapper}ann/.ipynb_checkpoints/a.ipynb"]
    found, ignored = read(pack(files | dict.fromkeys(clutter, b"x")))
    assert found == {**dict.fromkeys(NAMES.values(), "found"), "roe_105": "late"}
    assert ignored == []


@pytest.mark.parametrize(
    "name", ["ann/toy.ipynb", "ann/toy/toy.ipynb", "ann/work/a.ipynb", "submitted/ann/toy/a.ipynb"]
)
def test_a_class_of_one(read, pack, good, name):
    assert read(pack({name: good}))[0] == {"ann": "found"}


def test_who_cannot_be_graded_and_why(read, pack, good):
    files = {
        "two/toy.ipynb": good,
        "two/toy (1).ipynb": good + b" ",
        "again_1_10_toy.ipynb": good,
        "again_LATE_1_11_toy-1.ipynb": good + b" ",
        "half/toy.ipynb": good,
        "half/final.ipynb": good[:99],
        "copies/toy.ipynb": good,
        "copies/backup/toy.ipynb": good,
        "scratch/a.ipynb": good,
        "scratch/b.ipynb": OTHER,
        "zipped_2_12_work.zip": zipped({"work/toy.ipynb": good}),
        "other/toy.ipynb": OTHER,
        "cut/toy.ipynb": good[:99],
        "empty/": b"",
        "typed_3_text.html": b"",
        "Al B_4_assignsubmission_onlinetext_/onlinetext.html": b"",
        "notes.txt": b"",
    }
    found, ignored = read(pack(files))
    assert found == {
        **dict.fromkeys(["two", "again_1", "half"], "several notebooks"),
        **dict.fromkeys(["copies", "scratch", "zipped_2"], "found"),
        **dict.fromkeys(["empty", "typed_3", "Al B_4"], "no notebook"),
        "other": "wrong assignment",
        "cut": "unreadable",
    }
    assert ignored == ["notes.txt belongs to no student."]


def test_entries_that_escape_or_are_too_large(read, good, tmp_path, monkeypatch):
    monkeypatch.setattr("psrgrade.downloads.files.MAX_MEGABYTES", 1)
    outside = ["../out/toy.ipynb", str(tmp_path / "out/toy.ipynb"), "C:\\out\\toy.ipynb"]
    files = dict.fromkeys([*outside, "ann\\toy.ipynb", "bo/../../toy.ipynb"], good)
    (tmp_path / "a.zip").write_bytes(zipped({**files, "cy/toy.ipynb": good + b" " * 10**6}))
    found, ignored = read(tmp_path / "a.zip")
    assert found == {"ann": "found", "bo": "refused", "cy": "refused"}
    assert len(ignored) == len(outside)


def test_accents_in_a_zip_that_does_not_declare_its_encoding(read, good, tmp_path):
    data = zipped({"Zo##/toy.ipynb": good}).replace(b"Zo##", "Zoë".encode())
    (tmp_path / "a.zip").write_bytes(data)
    assert read(tmp_path / "a.zip")[0] == {"Zoë": "found"}


def test_a_link_is_not_followed(read, toy, hand_in, tmp_path):
    hand_in("ann").unlink()
    (tmp_path / "class/ann/toy.ipynb").symlink_to(toy.path)
    (tmp_path / "class/bo").symlink_to(toy.path.parent)
    assert read(tmp_path / "class")[0] == {"ann": "refused", "bo": "refused"}


@pytest.mark.parametrize(
    ("content", "cause"), [(b"PK", "not a zip"), (zipped({}), "no submissions"), (None, "No such")]
)
def test_a_download_that_cannot_be_used(read, tmp_path, content, cause):
    if content:
        (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(GraderError, match=cause):
        read(tmp_path / "a.zip")
