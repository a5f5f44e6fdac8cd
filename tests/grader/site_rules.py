"""What Canvas and Moodle do with an uploaded file, restated from their source.

Canvas: lib/gradebook_importer.rb, and infer_comment_context_from_filename in the assignment model.
Moodle: mod/assign/feedback/offline/ and mod/assign/feedback/file/importziplib.php.
"""

import csv
import io
import re
import zipfile


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text(encoding="utf-8"), newline="")))


def files_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def canvas_import(path, assignments, students):
    """The changes, by assignment's id and student's id. An empty cell is a change too."""
    header, *rows = rows_of(path)
    assert len(header) > 3
    assert "Student" in header[0]
    assert "ID" in header[1]
    first = 3 + sum(h in ("SIS User ID", "SIS Login ID", "Integration ID") for h in header[2:5])
    assert "Section" in header[first - 1]
    ids = [int(re.fullmatch(r".*\((\d+)\)", heading)[1]) for heading in header[first:]]
    changes = {}
    for row in rows:
        assert len(row) == len(header)
        if "Points Possible" in row[0]:
            assert [float(cell) for cell in row[first:]] == [assignments[i] for i in ids]
            continue
        assert int(row[1]) in students
        for assignment, cell in zip(ids, row[first:], strict=True):
            assert (assignment, int(row[1])) not in changes
            changes[assignment, int(row[1])] = float(cell) if cell else None
    return changes


def canvas_reupload(path, attachments):
    """By user's id: the name that Canvas shows, and the content. `attachments` is by both ids."""
    comments = {}
    for name, data in files_of(path).items():
        pieces = name.rpartition("/")[2].split("_")
        assert not pieces[-1].startswith("link")
        user, file = [int(piece) for piece in pieces if piece.isascii() and piece.isdigit()][:2]
        assert user not in comments
        comments[user] = attachments[user, file], data
    return comments


def moodle_import(path, participants, most):
    """The grades that are set, by participant's number."""
    header, *rows = rows_of(path)
    identifier, grade, _ = map(header.index, ("Identifier", "Grade", "Last modified (grade)"))
    assert "Feedback comments" not in header  # whose empty cells would erase those on the site
    grades = {}
    for row in rows:
        assert len(row) == len(header)
        number = int(row[identifier][len("Participant ") :])
        assert number in participants
        assert 0 <= float(row[grade]) <= most
        grades[number] = float(row[grade])
    return grades


def moodle_feedback(path, participants):
    """By participant's number: the file's name and content."""
    found = {}
    for name, data in files_of(path).items():
        folder, file = name.split("/")
        _, number, *plugin = folder.split("_", 4)[:4]
        assert plugin == ["assignsubmission", "file"]
        assert int(number) in participants
        assert not file.startswith((".", "~"))
        found[int(number)] = file, data
    return found
