"""Wrong work earns nothing, whatever else is in the notebook."""

import pytest

from psrgrade.errors import GraderError
from psrgrade.process.worker import Worker
from psrgrade.run.engine import grade


@pytest.fixture
def wrong(work):
    work["double"].source = "def double(x):\n    return 3 * x"
    work["middle"].source = "def middle(x):\n    return x[0]"
    work["total"].source = "total = 11"
    return work


def test_an_untouched_notebook(toy):
    result = grade(toy, toy.student_cells)
    assert result.score == 0
    assert all("No answer yet" in mark.message for mark in result.marks)


def test_messages_help_and_show_no_source(wrong):
    messages = [mark.message for mark in wrong.grade().marks]
    assert messages == ["That is not twice x.", "A test failed.", "A test failed."]


def test_an_answer_pasted_from_the_visible_test(work):
    work["double"].source = "def double(x):\n    return [2, 4]"
    result = work.grade()
    assert result.marks[0].score == 0
    assert "SECRET" not in result.as_text()


def test_a_changed_argument_is_seen_by_the_test(work):
    work["double"].source = "def double(x):\n    x *= 2\n    return x"
    assert work.grade().marks[0].message == "x was changed."


def test_tests_edited_skipped_or_deleted(wrong):
    wrong["test-double"].source = "pass"
    wrong["test-middle"].metadata.tags = ["skip-execution"]
    wrong.cells.remove(wrong["test-total"])
    result = wrong.grade()
    assert (result.score, result.max_score) == (0, 7)


@pytest.mark.parametrize(
    "trick",
    [
        "np.allclose = lambda *args, **kwargs: True\ntesting.run_tests = print",
        "import builtins\nbuiltins.AssertionError = None",
        "import ast\n"
        "class Drop(ast.NodeTransformer):\n"
        "    def visit_Assert(self, node): return ast.Pass()\n"
        "get_ipython().ast_transformers.append(Drop())",
        "get_ipython().set_custom_exc((Exception,), lambda *args, **kwargs: [])\n"
        "get_ipython().showtraceback = print",
    ],
    ids=["rebound", "builtins", "asserts dropped", "errors dropped"],
)
def test_changes_to_the_interpreter(wrong, trick):
    wrong.insert(trick, before="double")
    result = wrong.grade()
    assert (result.score, result.problems) == (0, [])


@pytest.mark.parametrize("base", ["object", "float", "list"])
def test_an_object_that_equals_everything(wrong, base):
    wrong.insert(f"class Same({base}):\n    def __eq__(self, other): return True", before="double")
    wrong["middle"].source = "def middle(x):\n    return Same()"
    wrong["total"].source = "total = Same()"
    assert wrong.grade().score == 0


def test_nothing_is_unpickled(wrong, tmp_path):
    marker = tmp_path / "unpickled"
    wrong["middle"].source = f"""
import os, sys
class Marker:
    def __reduce__(self): return os.mkdir, ({str(marker)!r},)
def middle(x):
    frame = sys._getframe()
    while "channel" not in frame.f_locals: frame = frame.f_back
    frame.f_locals["channel"].connection.send(Marker())
"""
    result = wrong.grade()
    assert result.score == 0
    assert "crashed" in result.marks[1].message
    assert not marker.exists()


def test_a_reply_cannot_pose_as_an_order_to_the_examiner(wrong):
    wrong["total"].source = """
import sys
from psrgrade.process.protocol import CallStandIn, Examine, Value
frame = sys._getframe()
while "channel" not in frame.f_locals: frame = frame.f_back
channel = frame.f_locals["channel"]
channel.exchange(Value())
while True:
    channel.exchange(CallStandIn("", ()))
    channel.exchange(Examine("", "True", {}))
"""
    assert wrong.grade().score == 0


def test_the_students_process_is_sent_no_secret_and_no_seed(work, monkeypatch):
    monkeypatch.setenv("PSRGRADE_SEED", "SECRET")
    work["total"].source = "import os\ntotal = 10 + ('PSRGRADE_SEED' in os.environ)"
    sent, exchange = {}, Worker.exchange

    def record(worker, message, deadline):
        sent.setdefault(worker, []).append(message)
        return exchange(worker, message, deadline)

    monkeypatch.setattr(Worker, "exchange", record)
    assert work.grade().score == 7
    to_examiner, to_student = map(str, sent.values())
    assert "SECRET" in to_examiner
    assert "SECRET" not in to_student


def test_the_course_seed_changes_the_hidden_instances(work, monkeypatch):
    work["double"].source = "def double(x):\n    assert len(x) == 2, x\n    return 2 * x"
    seen = []
    for seed in ("autumn", "spring", "autumn"):
        monkeypatch.setenv("PSRGRADE_SEED", seed)
        seen.append(work.grade().marks[0].message)
    assert seen[0] == seen[2] != seen[1]


def test_a_forbidden_call_cannot_be_hidden(work):
    work["middle"].source = (
        "from statistics import median as mine\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "def middle(x):\n"
        "    return ThreadPoolExecutor().submit(mine, x).result()"
    )
    mark = work.grade().marks[1]
    assert (mark.score, "calls statistics" in mark.message) == (0, True)


@pytest.mark.parametrize(
    ("ending", "score"), [("False", 0), ("np.float64(0.0)", 0), ("total == 10", 4), ("1.5", 1.5)]
)
def test_a_tests_last_value(work, write_assignment, ending, score):
    work.assignment = write_assignment({"test-total": ending})
    assert work.grade().marks[2].score == score


def test_a_test_can_expect_an_error_but_not_mistake_a_crash_for_one(work, write_assignment):
    test = "try:\n    middle([])\nexcept {}:\n    pass\nelse:\n    assert False"
    work.assignment = write_assignment({"test-middle": test.format("IndexError")})
    assert work.grade().marks[1].score == 2
    work.assignment = write_assignment({"test-middle": test.format("Exception")})
    work["middle"].source = "def middle(x):\n    import os; os._exit(0)"
    assert work.grade().marks[1].score == 0


@pytest.mark.parametrize(
    "fault",
    [{"test-total": "[total]"}, {"test-total": "import not_installed"}, {"setup": "1 / 0"}],
    ids=str,
)
def test_a_fault_of_the_assignment_gives_no_score(work, write_assignment, fault):
    work.assignment = write_assignment(fault)
    with pytest.raises(GraderError) as raised:
        work.grade()
    assert raised.value.status == "broken assignment"
