"""Confined code reaches none of the files, sockets and variables that these tests set up."""

import socket
import time
import uuid
from contextlib import closing

import psutil
import pytest

from psrgrade.errors import GraderError
from psrgrade.process.sandbox import Sandbox
from psrgrade.settings import DISK_MEGABYTES

FULL = 7


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A folder of installed packages, with a private file and a private folder inside it."""
    folder = tmp_path_factory.mktemp("python") / "site-packages"
    (folder / "marks").mkdir(parents=True)
    for name in ("public.txt", "class.zip", "marks/gradebook.db"):
        (folder / name).write_text("text")
    return folder


@pytest.fixture(scope="module")
def sandbox(bubblewrap, toy, library):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(library)
        patch.setenv("PSRGRADE_SEED", "SECRET")
        patch.setenv("INSTRUCTORS_OWN", "SECRET")
        with closing(Sandbox(toy, [library / "marks", library / "class.zip"])) as launcher:
            yield launcher


@pytest.fixture
def outcome(work, sandbox):
    """The errors that some statements raise in a notebook that is otherwise right."""

    def run(*statements, **limits):
        work.insert("\n".join(["import os, pathlib, socket", *statements]), before="double")
        result = work.grade(sandbox, **limits)
        del work.cells[work.cells.index(work["double"]) - 1]
        assert result.score == FULL
        return result.problems

    return run


def test_ordinary_work_is_not_hindered(outcome):
    assert not outcome(
        "assert open('data.txt').read() == '2'",
        "for name in ['data.txt', '/tmp/a', os.path.expanduser('~/a')]: open(name, 'w').write('3')",
        "import multiprocessing, subprocess, sys",
        "with multiprocessing.get_context('fork').Pool(2) as p: assert p.map(abs, [-1]) == [1]",
        "subprocess.run([sys.executable, '-c', 'import json'], check=True)",
    )


def test_the_instructors_files_are_out_of_sight(outcome, toy, work, library):
    paths = [toy.path, work.path, library / "marks/gradebook.db", library / "class.zip"]
    assert len(outcome(*(f"assert open({str(path)!r}).read()" for path in paths))) == len(paths)
    assert not outcome(f"assert open({str(library / 'public.txt')!r}).read() == 'text'")


def test_libraries_cannot_be_changed(outcome, library):
    (problem,) = outcome(f"open({str(library / 'public.txt')!r}, 'w')")
    assert "Read-only" in problem
    assert (library / "public.txt").read_text() == "text"


def test_there_is_no_network(outcome, work):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"__import__('socket').create_connection({listener.getsockname()}, 5)"
        (problem,) = outcome(connect)
        assert "Error" in problem
        work.append(connect)
        work.cells.insert(0, work.cells.pop())
        assert work.grade().problems == []  # so it was confinement that stopped it


def test_neither_the_seed_nor_another_process_is_in_sight(outcome):
    assert not outcome(
        "assert 'SECRET' not in str(os.environ) + open('/proc/self/environ').read()",
        "assert {name for name in os.listdir('/proc') if name.isdigit()} == {'1', '2'}",
        "links = [os.path.realpath(p) for p in pathlib.Path('/proc/self/fd').iterdir()]",
        "assert sum('socket:' in link for link in links) == 1, links",
    )


def test_no_rights_are_left(outcome):
    assert not outcome(
        "status = dict(line.split(':', 1) for line in open('/proc/self/status'))",
        "assert int(status['CapPrm'], 16) == 0 and int(status['NoNewPrivs']) == 1",
        "assert open('/proc/sys/user/max_user_namespaces').read() == '0\\n'",
        "for p in ['/', '/proc', '/dev', '/dev/null']: assert os.statvfs(p).f_flag & os.ST_RDONLY",
    )


def test_nothing_is_left_for_the_next_submission(outcome):
    places = "['.', '/tmp', '/dev/shm', os.environ['HOME'], os.environ['MPLCONFIGDIR'] + '/..']"
    assert not outcome(
        f"for p in {places}: open(os.path.normpath(p + '/left'), 'w')",
        "np.left = True",
        "open('data.txt', 'w').close()",
    )
    assert not outcome(
        f"for p in {places}: assert not os.path.exists(os.path.normpath(p + '/left'))",
        "assert not hasattr(np, 'left')",
        "assert open('data.txt').read() == '2'",
    )


def test_no_process_outlives_its_submission(outcome):
    name = uuid.uuid4().hex
    command = f"[{name!r}, '60'], executable='sleep', start_new_session=True"
    assert not outcome(f"__import__('subprocess').Popen({command})")
    for _ in range(200):
        if not any(name in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])):
            return
        time.sleep(0.05)
    pytest.fail("The process is still running.")


def test_the_disk_is_limited(outcome):
    size = 2 * DISK_MEGABYTES * 10**6
    (problem,) = outcome(f"os.posix_fallocate(os.open('/tmp/big', os.O_CREAT | 1), 0, {size})")
    assert "No space left" in problem


@pytest.mark.parametrize(
    ("body", "limit", "message"),
    [
        ("while True: pass", {"seconds": 0.5}, "endless loop"),
        ("hoard = np.ones(4 * 10**7); time.sleep(30)", {"megabytes": 300}, "MB of memory"),
    ],
)
def test_a_child_process_counts_towards_the_limits(outcome, body, limit, message):
    (problem,) = outcome("import time", f"if os.fork(): os.wait()\nelse:\n {body}", **limit)
    assert message in problem


def test_a_sandbox_that_cannot_start_gives_no_score(work, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    launcher = Sandbox(work.assignment)
    with closing(launcher), pytest.raises(GraderError, match="--unconfined") as raised:
        work.grade(launcher)
    assert raised.value.status == "no confinement"
