"""A class of 40 goes from each course site and back, through two assignments."""

import csv
import io
import json
import runpy
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

rules = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("site_rules.py"))))

WRONG = "def middle(x):\n    return x[0]"
NAMES = [("Wei", "Li"), ("Wei", "Li"), ("Zoë", "O'Neil"), ("राहुल", "शर्मा"), ("Jo_Ann", "=Sum")]
NAMES += [(f"Given{a}{b}", f"Family{b}{a}") for a in "abcde" for b in "fghijkl"]
EVERYONE, LATE, MISSING = range(40), (5, 6), (1, 7, 8)
GROUPS = {f"Team_{k + 1}": range(4 * k, 4 * k + 4) for k in range(10)}
SILENT_GROUP = "Team_10"


def text(rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    return written.getvalue()


@pytest.fixture
def term(grading, write_assignment, answered):
    """Each student's notebook for `toy`, and each group's for `second`."""
    grading.source = write_assignment({}).path.parents[1]
    second = write_assignment({}, "second", grading.source)

    def notebook(number, *assignment):
        wrong = {"middle": WRONG} if number % 2 else {}
        return answered(*assignment, essay=f"Essay number {number}.", **wrong)

    alone = {n: notebook(n) for n in EVERYONE if n not in MISSING}
    groups = {g: notebook(k, second) for k, g in enumerate(GROUPS) if g != SILENT_GROUP}
    return alone, groups


def mark_essays(grading):
    """Give a point to each essay that Formgrader offers, and count them."""
    offered = [path.parents[1].name for path in grading.out.glob(f"autograded/*/{grading.name}/*")]
    with grading.by_hand() as book:
        for student in offered:
            grade = book.find_grade("essay", grading.name, grading.name, student)
            grade.manual_score, grade.needs_manual_grade = 1, False
    return len(offered)


ALONE = {n: 8 - 2 * (n % 2) for n in EVERYONE if n not in MISSING}
TOGETHER = {n: 8 - 2 * (n // 4 % 2) for n in EVERYONE if n not in GROUPS[SILENT_GROUP]}


def check_the_term(grading, nbgrader):
    """Forty people, in our tables and in nbgrader's export."""
    overview = {row["email"]: row for row in grading.table("course.csv")}
    assert len(grading.table("course.csv")) == 40
    for n in EVERYONE:
        row = overview[f"s{n}@example.edu"]
        assert (row["toy"], row["second"]) == (str(ALONE.get(n, "")), str(TOGETHER.get(n, "")))
    statuses = [row["status"] for row in grading.table("grades.csv")]
    assert (len(statuses), statuses.count("not handed in")) == (80, len(MISSING) + 4)
    by_task = grading.table("tasks/second.csv")
    assert list(by_task[0])[1:5] == ["test-double", "test-middle", "test-total", "essay"]
    assert sum(float(row["test-middle"] or 0) for row in by_task) == 2 * 20
    for path in grading.out.glob("**/*.csv"):
        cells = [cell for row in rules.rows_of(path) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]

    nbgrader(grading.out, "export --to=stock.csv")
    exported = grading.table("stock.csv")
    assert len({row["student_id"] for row in exported}) == 40
    assert sum(float(row["score"]) for row in exported) == sum(
        [*ALONE.values(), *TOGETHER.values()]
    )


def test_canvas(grading, term, nbgrader, zipped):
    alone, together = term
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    gradebook = [[*header, "Quiz (7)", "HW 1: toy (8)", "The second one (9)", "Current Score"]]
    gradebook += [["", "", "", "", "", "Manual Posting", "", "", ""]]
    gradebook += [["    Points Possible", "", "", "", "", "5.00", "10.00", "100.00", "(read only)"]]
    gradebook += [
        [f"{last}, {first}", 100 + n, f"00{n}", f"s{n}@example.edu", "A", 4, "", "", 80]
        for n, (first, last) in enumerate(NAMES)
    ]
    gradebook += [["Student, Test", 999, "", "f00d", "A", "", "", "", ""]]
    site = {7: 5, 8: 10, 9: 100}, range(100, 140)

    def named(n):
        return "".join(c for c in "".join(NAMES[n][::-1]).lower() if c not in "'=")

    files = {
        f"{named(n)}{'_LATE' * (n in LATE)}_{100 + n}_{9000 + n}_work.ipynb": notebook
        for n, notebook in alone.items()
    }
    files["oneilzoë_102_9002_work.zip"] = zipped(
        {"a/toy.ipynb": files.pop("oneilzoë_102_9002_work.ipynb")}
    )
    grading.download({k: v for k, v in files.items() if "LATE" not in k})
    grading.again(*grading.roster(text(gradebook)))
    assert "NOT FINAL" in grading.printed
    grading.download({k: v for k, v in files.items() if "LATE" in k}).again()
    assert mark_essays(grading) == 37
    grading.again()
    assert "NOT FINAL" not in grading.printed
    assert sum(row["late"] == "late" for row in grading.rows().values()) == 2
    changes = rules.canvas_import(grading.out / "upload/toy.csv", *site)
    assert changes == {(8, 100 + n): score for n, score in ALONE.items()}
    attachments = {(100 + n, 9000 + n): "work.zip" if n == 2 else "work.ipynb" for n in alone}
    comments = rules.canvas_reupload(grading.out / "upload/toy-feedback.zip", attachments)
    assert set(comments) == {100 + n for n in alone}
    for user, (shown_as, data) in comments.items():
        if shown_as.endswith(".zip"):
            data = zipfile.ZipFile(io.BytesIO(data)).read("toy-feedback.html")
        else:
            nbformat.validate(nbformat.reads(data.decode(), as_version=4))
        assert f"Essay number {user - 100}.".encode() in data
        assert f"{ALONE[user - 100]} / 10".encode() in data
        assert b"SECRET" not in data

    grading.name = "second"
    groups = [["name", "canvas_user_id", "user_id", "login_id", "sections", "group_name"]]
    groups += [
        [NAMES[n][1], 100 + n, "", "", "A", g] for g, members in GROUPS.items() for n in members
    ]
    sent = {g: (100 + GROUPS[g][1], 9500 + GROUPS[g][0]) for g in together}
    grading.download(
        {"{}_{}_{}_a.ipynb".format(g.lower(), *sent[g]): nb for g, nb in together.items()}
    )
    grading.again()
    assert "team_1 seems to be a group" in grading.printed
    assert mark_essays(grading) == 9
    grading.again(*grading.roster(text(groups), "groups.csv"))
    assert grading.graded == 0
    changes = rules.canvas_import(grading.out / "upload/second.csv", *site)
    assert changes == {(9, 100 + n): 10 * score for n, score in TOGETHER.items()}
    attachments = dict.fromkeys(sent.values(), "a.ipynb")
    comments = rules.canvas_reupload(grading.out / "upload/second-feedback.zip", attachments)
    assert set(comments) == {user for user, _ in sent.values()}
    check_the_term(grading, nbgrader)


def worksheet(first_number, most, grouped=False):
    group_of = {n: [group] * grouped for group, members in GROUPS.items() for n in members}
    rows = [["Identifier", "Full name", "Email address", "Status", *["Group"] * grouped, "Grade"]]
    rows[0] += ["Maximum Grade", "Grade can be changed", "Last modified (submission)"]
    rows[0] += ["Last modified (grade)", "Feedback comments"]
    rows += [
        [
            f"Participant {first_number + n}",
            " ".join(NAMES[n]),
            f"s{n}@example.edu",
            "Submitted",
            *group_of[n],
            "",
            most,
            "Yes",
            "-",
            "-",
            "",
        ]
        for n in reversed(EVERYONE)
    ]
    return "\ufeff" + text(rows)


@pytest.mark.parametrize("version", ["4.1", "3.9"])
def test_moodle(grading, term, nbgrader, version):
    alone, together = term
    folder = "{}_{}_assignsubmission_file" + "_" * (version == "3.9") + "/work.ipynb"
    on_time = {n: notebook for n, notebook in alone.items() if n not in LATE}
    grading.download(
        {folder.format("Participant", 10 + n): nb for n, nb in on_time.items()}
    ).again()
    assert mark_essays(grading) == 35
    grading.download({folder.format(" ".join(NAMES[n]), 10 + n): nb for n, nb in alone.items()})
    grading.again(*grading.roster(worksheet(10, "10.00")))
    assert grading.graded == len(LATE)
    assert "Answers to mark by hand: 2" in grading.printed
    assert mark_essays(grading) == 37
    grading.again()
    numbers = range(10, 50)
    assert rules.moodle_import(grading.out / "upload/toy.csv", numbers, 10) == {
        10 + n: s for n, s in ALONE.items()
    }
    pages = rules.moodle_feedback(grading.out / "upload/toy-feedback.zip", numbers)
    assert set(pages) == {10 + n for n in alone}
    for number, (name, data) in pages.items():
        assert name == "toy.html"
        assert f"Essay number {number - 10}.".encode() in data

    grading.name = "second"
    if version == "4.1":  # some groups' numbers are also participants'
        files = {folder.format(g, 55 + GROUPS[g][0]): nb for g, nb in together.items()}
    else:
        members = [(g, n) for g in together for n in GROUPS[g]]
        files = {
            folder.format(f"{g}-{' '.join(NAMES[n])}", 60 + n): together[g] for g, n in members
        }
    grading.download(files)
    if version == "3.9":
        assert "on the roster" in grading.refusal(
            "--unconfined", *grading.roster(worksheet(10, 10))
        )
    grading.again(*grading.roster(worksheet(60, "20.00", grouped=True)))
    assert (grading.graded, mark_essays(grading)) == (9, 9)
    grading.again()
    numbers = range(60, 100)
    grades = rules.moodle_import(grading.out / "upload/second.csv", numbers, 20)
    assert grades == {60 + n: 2 * score for n, score in TOGETHER.items()}
    pages = rules.moodle_feedback(grading.out / "upload/second-feedback.zip", numbers)
    assert all(f"Essay number {n // 4}.".encode() in pages[60 + n][1] for n in TOGETHER)
    check_the_term(grading, nbgrader)


def test_anonymous_marking_on_canvas(grading, answered):
    mine, theirs = answered(essay="Mine."), answered(essay="Theirs.", middle=WRONG)
    grading.download({"anon_a1B2c_91_a.ipynb": mine, "LATE_anon_Zz9Yx_92_a.ipynb": theirs}).again()
    assert "no marks while marking is anonymous" in grading.printed
    assert list(rules.files_of(grading.out / "upload/toy-feedback.zip")) == [
        "anon_Zz9Yx_92_feedback.ipynb",
        "anon_a1B2c_91_feedback.ipynb",
    ]
    grading.mark("anon_a1B2c", 2, comment="With $x<y$.")
    grading.download({"ruizana_1_91_a.ipynb": mine, "engbo_LATE_2_92_a.ipynb": theirs})
    assert (grading.again(), grading.graded) == ({"ruizana_1": 9, "engbo_2": 5}, 0)
    feedback = rules.files_of(grading.out / "upload/toy-feedback.zip")[
        "ruizana_1_91_feedback.ipynb"
    ]
    assert r"$x\lt y$" in json.loads(feedback)["cells"][-1]["source"]
    assert sorted(path.name for path in grading.out.glob("autograded/*")) == [
        "engbo_2",
        "ruizana_1",
    ]


def test_moodle_without_a_roster_follows_only_names_that_nobody_shares(grading, term):
    alone, together = term
    folder = "{}_assignsubmission_file/a.ipynb".format
    grading.download(
        {folder(s): alone[0] for s in ("Ana Ruiz_11", "Li Wei_12", "Li Wei_13")}
    ).again()
    assert rules.moodle_import(grading.out / "upload/toy.csv", range(11, 14), 10) == {
        11: 7,
        12: 7,
        13: 7,
    }
    grading.name = "second"
    grading.download({folder(s): together["Team_1"] for s in ("Ana Ruiz_57", "Li Wei_58")})
    assert list(grading.again()) == ["Ana Ruiz_11", "Li Wei_58"]
    assert rules.moodle_import(grading.out / "upload/second.csv", (57, 58), 10) == {57: 7, 58: 7}


GRADEBOOK = """Student,ID,SIS Login ID,Section,Lab one (8),Lab two (9)
Points Possible,,,,20,10
"Ruiz, Ana",1,aruiz@example.edu,A,,
"Li, Wei",2,wli2,A,,
"Li, Wei",3,wli3,A,,
"""


def test_a_notebook_that_came_by_mail_joins_its_student(grading, answered):
    grading.download({"ruizana_1_91_a.ipynb": answered(middle=WRONG)}).again(
        *grading.roster(GRADEBOOK)
    )
    grading.download(
        {"Ana Ruiz/toy.ipynb": answered(), "wli3.ipynb": answered(), "Wei Li/toy.ipynb": answered()}
    )
    assert grading.again() == {
        "ruizana_1": 7,
        "liwei_2": "not handed in",
        "liwei_3": 7,
        "Wei Li": 7,
    }
    assert "Left out of the marks: Wei Li." in grading.printed


def test_a_column_is_never_guessed(grading, answered):
    grading.download({"ruizana_1_91_a.ipynb": answered()}).again(*grading.roster(GRADEBOOK))
    assert list(grading.table("upload/toy.csv")[0])[-1] == "toy"
    assert "add --column" in grading.printed
    assert "Lab one (8), Lab two (9)" in grading.refusal("--unconfined", "--column", "Lab")
    grading.again("--column", "lab one")
    grading.again()
    assert rules.canvas_import(grading.out / "upload/toy.csv", {8: 20}, [1]) == {(8, 1): 14}


def test_blackboard(grading, answered):
    roster = "Last Name\tFirst Name\tUsername\ttoy [Total Pts: 10 Score] |55\n"
    roster += "Ruiz\tAna\taruiz\t\nEng\tBo\tbo_e\t\n"
    grading.download({"Lab_1_aruiz_attempt_2027-01-15-10-00-00_a.ipynb": answered()})
    assert grading.again(*grading.roster(roster)) == {"aruiz": 7, "bo_e": "not handed in"}
    assert grading.table("upload/toy.csv") == [
        {"Username": "aruiz", "toy [Total Pts: 10 Score] |55": "7"}
    ]


def test_an_address_is_not_taken_for_a_login(grading, answered):
    grading.download({"wli3@example.org/toy.ipynb": answered()})
    assert grading.again(*grading.roster(GRADEBOOK))["liwei_3"] == "not handed in"


def test_a_canvas_group_keeps_its_marks_when_it_is_renamed_or_a_member_leaves(grading, answered):
    def rosters(group, ids):
        listed = "name,canvas_user_id,group_name\n" + "".join(f"N,{i},{group}\n" for i in ids)
        lines = GRADEBOOK.splitlines()
        gradebook = "\n".join([*lines[:2], *(lines[i + 1] for i in ids)])
        return *grading.roster(gradebook), *grading.roster(listed, "groups.csv")

    grading.download({"team1_1_91_a.ipynb": answered(essay="Ours.")})
    grading.again(*rosters("Team 1", [1, 2, 3]))
    grading.mark("liwei_2", 2)
    assert grading.again(*rosters("Team 1", [2, 3])) == {"liwei_2": 9, "liwei_3": 9}
    assert set(grading.again(*rosters("Owls", [1, 2, 3])).values()) == {9}
    grading.download({"owls_2_91_a.ipynb": answered(essay="Ours.")})
    assert grading.again() == {"liwei_2": 9, "liwei_3": 9, "ruizana_1": 9}


def test_a_renamed_moodle_groups_id_is_no_participants(grading, answered):
    def roster(group):
        rows = [(11, "Ana Ruiz", group), (12, "Bo Eng", group), (13, "Cy Do", "Bats")]
        lines = [f"Participant {n},{name},{g},,10,-\n" for n, name, g in rows]
        headings = "Identifier,Full name,Group,Grade,Maximum Grade,Last modified (grade)\n"
        return grading.roster(headings + "".join(lines))

    def download(group):
        work = {f"{group}_13": answered(essay="Ours."), "Bats_14": answered(middle=WRONG)}
        return grading.download({f"{k}_assignsubmission_file/a.ipynb": v for k, v in work.items()})

    download("Team 1").again(*roster("Team 1"))
    grading.mark("Ana Ruiz_11", 2)
    assert grading.again(*roster("Owls"))["Cy Do_13"] == 5
    assert download("Owls").again() == {"Ana Ruiz_11": 9, "Bo Eng_12": 9, "Cy Do_13": 5}


def test_the_instructor_joins_two_labels(grading, answered):
    grading.download({"liwei_2_91_a.ipynb": answered(middle=WRONG)})
    grading.again(*grading.roster(GRADEBOOK))
    assert grading.download({"Wie/toy.ipynb": answered(essay="Mine.")}).again()["Wie"] == 7
    grading.mark("Wie", 2)
    assert "Wei is none" in grading.refusal("--unconfined", "--same", "Wei", "liwei_2")
    assert "two students" in grading.refusal("--unconfined", "--same", "liwei_3", "liwei_2")
    grading.again("--same", "Wie", "liwei_2")
    assert grading.again() == {
        "liwei_2": 9,
        "liwei_3": "not handed in",
        "ruizana_1": "not handed in",
    }


@pytest.mark.parametrize(
    ("heading", "chosen"), [("Homework 2: A toy (8)", True), ("Toy reading quiz (8)", False)]
)
def test_only_a_column_about_this_assignment_is_taken(grading, answered, heading, chosen):
    roster = grading.roster(GRADEBOOK.replace("Lab one (8)", heading))
    grading.download({"ruizana_1_91_a.ipynb": answered()}).again(*roster)
    assert list(grading.table("upload/toy.csv")[0])[-1] == (heading if chosen else "toy")
    assert (heading in grading.printed) == chosen


def test_a_group_that_is_known_through_one_member_has_all_that_members_versions(grading, answered):
    grading.download({"team3_1_91_a.ipynb": answered(middle=WRONG)})
    grading.again(*grading.roster(GRADEBOOK))
    assert grading.download({"ruizana_1/a.ipynb": answered(total="")}).again()["ruizana_1"] == 3
    assert grading.download({"team3_1_95_a.ipynb": answered()}).again()["ruizana_1"] == 7
    assert "came another way" in grading.rows()["ruizana_1"]["note"]


def test_lateness_follows_the_site(grading, answered):
    two = {"ana_LATE_1_91_a.ipynb": answered(), "ana_LATE_1_92_b.ipynb": answered(middle=WRONG)}
    grading.download(two | {"bo_LATE_2_93_a.ipynb": answered()}).again()
    grading.download({"ana_1/a.ipynb": answered()}).again()
    grading.download({"bo_2_93_a.ipynb": answered()}).again()
    assert {s: row["late"] for s, row in grading.rows().items()} == {"ana_1": "late", "bo_2": ""}


def test_a_moodle_groups_number_is_never_uploaded_as_a_participants(grading, answered):
    folders = ("Owls_12_assignsubmission_file", "Bats_11_assignsubmission_file")
    grading.download({f"{folder}/a.ipynb": answered() for folder in folders}).again()
    assert grading.table("upload/toy.csv") == []
    assert "Give --roster" in grading.printed
