"""Confined code reaches none of the files, sockets and variables that these tests set up.

Every test runs at both levels: in namespaces, and as a separate user.
"""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from psrgrade.confinement import control_groups
from psrgrade.confinement.choice import confined
from psrgrade.confinement.jail import Jail
from psrgrade.confinement.sandbox import Sandbox
from psrgrade.errors import GraderError
from psrgrade.process.worker import Worker
from psrgrade.settings import DISK_MEGABYTES, MAX_PROCESSES

FULL = 7


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A folder of installed packages, with a private file and a private folder inside it."""
    folder = tmp_path_factory.mktemp("python") / "site-packages"
    (folder / "marks").mkdir(parents=True)
    for name in ("public.txt", "guarded.txt", "class.zip", "marks/gradebook.db"):
        (folder / name).write_text("text")
        (folder / name).chmod(0o600 if name == "guarded.txt" else 0o666)
    with (folder / "large.bin").open("wb") as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, int(1.2 * DISK_MEGABYTES * 10**6))
    yield folder
    (folder / "large.bin").unlink()


@pytest.fixture(scope="module", params=[Sandbox, Jail])
def launcher(request, toy, library):
    request.getfixturevalue("bubblewrap" if request.param is Sandbox else "root")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(library)
        patch.setenv("PSRGRADE_SEED", "SECRET")
        patch.setenv("INSTRUCTORS_OWN", "SECRET")
        if request.param is Jail:  # as in a container
            patch.setattr(control_groups, "_parents", set)
        with closing(request.param(toy, [library / "marks", library / "class.zip"])) as made:
            yield made


@pytest.fixture
def outcome(work, launcher):
    """The errors that some statements raise in a notebook that is otherwise right."""

    def run(*statements, **limits):
        work.insert("\n".join(["import os, pathlib, socket, time", *statements]), before="double")
        result = work.grade(launcher, **limits)
        del work.cells[work.cells.index(work["double"]) - 1]
        assert result.score == FULL
        return result.problems

    return run


@pytest.fixture
def unsampled(monkeypatch):
    """Leave every limit to the kernel."""
    monkeypatch.setattr(Worker, "_excess", lambda worker, due: None)


def test_shell_lines_run(outcome):
    assert not outcome("!mkdir out", "open('out/a', 'w').close()")


def test_ordinary_work_is_not_hindered(outcome):
    assert not outcome(
        "assert open('data.txt').read() == '2'",
        "for name in ['data.txt', '/tmp/a', os.path.expanduser('~/a')]: open(name, 'w').write('3')",
        "import multiprocessing, sqlite3, subprocess, sys",
        "with multiprocessing.get_context('fork').Pool(2) as p: assert p.map(abs, [-1]) == [1]",
        "subprocess.run([sys.executable, '-c', 'import json'], check=True)",
        "assert subprocess.check_output('echo a', shell=True) == b'a\\n'",
    )


def test_the_instructors_files_are_out_of_sight(outcome, toy, work, library):
    paths = [toy.path, work.path, library / "marks/gradebook.db", library / "class.zip", __file__]
    assert len(outcome(*(f"assert open({str(path)!r}).read()" for path in paths))) == len(paths)
    for name in ("public.txt", "guarded.txt"):
        assert not outcome(f"assert open({str(library / name)!r}).read() == 'text'")


def test_libraries_cannot_be_changed(outcome, library):
    (problem,) = outcome(f"open({str(library / 'public.txt')!r}, 'w')")
    assert "Read-only" in problem or "Permission denied" in problem
    assert (library / "public.txt").read_text() == "text"


def test_there_is_no_network(outcome, work):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"__import__('socket').create_connection({listener.getsockname()}, 5)"
        (problem,) = outcome(connect)
        assert "Error" in problem
        work.append(connect)
        work.cells.insert(0, work.cells.pop())
        assert work.grade().problems == []  # so it was confinement that stopped it


def test_neither_the_seed_nor_another_process_is_in_reach(outcome):
    assert not outcome(
        "assert 'SECRET' not in str(os.environ)",
        "assert {name for name in os.listdir('/proc') if name.isdigit()} <= {'1', '2'}",
        "for p in pathlib.Path('/proc').glob('self/environ'): assert 'SECRET' not in p.read_text()",
        "import stat",
        "def kind(file):\n try: return stat.S_IFMT(os.fstat(file).st_mode)\n except OSError: pass",
        "kinds = [kind(file) for file in range(3, 256) if kind(file)]",
        "assert kinds == [stat.S_IFSOCK], kinds",
    )
    assert outcome(f"os.kill({os.getpid()}, 0)")


def test_no_rights_are_left(outcome, launcher):
    assert not outcome(
        "import ctypes",
        "libc, held = ctypes.CDLL(None), (ctypes.c_uint32 * 6)(*[1] * 6)",
        "libc.capget((ctypes.c_uint32 * 2)(0x20080522, 0), held)",
        "assert not any(held) and os.getuid() != 0",
        "assert libc.prctl(39, *[ctypes.c_ulong(0)] * 4) == 1, 'no new privileges'",
        "assert libc.unshare(0x10000000) == -1, 'no namespace of its own'",
        "for p in ['/', '/proc', '/dev', '/usr']: assert not os.access(p, os.W_OK), p",
    )
    if isinstance(launcher, Sandbox):
        assert not outcome("assert os.statvfs('/dev/null').f_flag & os.ST_RDONLY")


def test_nothing_is_left_for_the_next_submission(outcome):
    places = "['.', '/tmp', '/dev/shm', os.environ['HOME'], os.environ['MPLCONFIGDIR'] + '/..']"
    key = uuid.uuid4().int % 2**31
    assert not outcome(
        f"for p in {places}: open(os.path.normpath(p + '/left'), 'w')",
        "np.left = True",
        "open('data.txt', 'w').close()",
        f"__import__('ctypes').CDLL(None).shmget({key}, 8, 0o1666)",
    )
    assert not outcome(
        f"for p in {places}: assert not os.path.exists(os.path.normpath(p + '/left'))",
        "assert not hasattr(np, 'left')",
        "assert open('data.txt').read() == '2'",
        f"assert __import__('ctypes').CDLL(None).shmget({key}, 8, 0) == -1",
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


def test_installed_files_do_not_count_as_written(outcome):
    assert not outcome("time.sleep(1.5)")


def test_the_disk_is_limited(outcome):
    reserve = "os.posix_fallocate(os.open('/tmp/{}', os.O_CREAT | 1), 0, {})".format
    (problem,) = outcome(reserve("big", 2 * DISK_MEGABYTES * 10**6))
    assert "No space left" in problem or "too large" in problem
    part = int(0.6 * DISK_MEGABYTES * 10**6)
    (problem,) = outcome(f"[{reserve('a', part)}, {reserve('b', part)}, time.sleep(20)]")
    assert "No space left" in problem or "writing over" in problem


@pytest.mark.parametrize(
    ("body", "limit", "message"),
    [
        ("while True: pass", {"seconds": 0.5}, "endless loop"),
        ("hoard = np.ones(25 * 10**6); time.sleep(30)", {"megabytes": 300}, "MB of memory"),
    ],
)
def test_child_processes_count_towards_the_limits(outcome, body, limit, message):
    family = f"if os.fork() and os.fork(): os.wait(), os.wait()\nelse:\n {body}"
    (problem,) = outcome(family, **limit)
    assert message in problem


@pytest.mark.usefixtures("unsampled")
def test_memory_is_a_hard_cap(outcome):
    assert not outcome("np.ones(25 * 10**6).sum()", megabytes=300)
    for greedy in ("np.ones(5 * 10**7).sum()", "while True: hoard.append(bytearray(10**6))"):
        (problem,) = outcome("hoard = []", greedy, megabytes=300)
        assert "over 300 MB of memory" in problem


@pytest.mark.usefixtures("unsampled")
def test_a_control_group_caps_the_total(outcome, launcher):
    outcome()
    if not launcher.groups.available:
        pytest.skip("No control group can be made here, so the total is sampled.")
    shared = "np.frombuffer(__import__('mmap').mmap(-1, 5 * 10**8)).fill(1)"
    (problem,) = outcome(shared, megabytes=300)
    assert "over 300 MB of memory" in problem


@pytest.mark.usefixtures("unsampled")
def test_processes_and_threads_are_a_hard_cap(outcome, launcher):
    outcome()
    if os.geteuid() == 0 and isinstance(launcher, Sandbox) and not launcher.groups.available:
        pytest.skip("Linux lets root past this limit, and no control group can be made here.")
    many = f"for _ in range({MAX_PROCESSES + 1}): "
    for start in (
        "os.posix_spawnp('sleep', ['sleep', '20'], {})",
        "__import__('threading').Thread(target=time.sleep, args=[20]).start()",
    ):
        (problem,) = outcome(many + start)
        assert f"over {MAX_PROCESSES} processes" in problem


def test_namespaces_are_chosen_where_they_work(bubblewrap, toy):
    with closing(confined(toy)) as chosen:
        assert isinstance(chosen, Sandbox)


def test_a_sandbox_that_cannot_start_gives_no_score(work, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    launcher = Sandbox(work.assignment)
    with closing(launcher), pytest.raises(GraderError, match="--unconfined") as raised:
        work.grade(launcher)
    assert raised.value.status == "no confinement"
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(GraderError, match="No permissions"):
        confined(work.assignment)


def test_as_root_where_namespaces_really_fail(root, bubblewrap, hand_in, toy, tmp_path):
    peek = f"total = 10 * ('SECRET' in open({str(toy.path)!r}).read())"
    hand_in("ann")
    hand_in("peek", total=peek)
    command = ["-m", "psrgrade", "grade", "toy", "class", "--out", "out"]
    command += ["--source", toy.path.parents[1]]
    container = [sys.executable, Path(__file__).with_name("like_a_container.py")]
    assert subprocess.run([*container, "bwrap", "--ro-bind", "/", "/", "true"]).returncode != 0
    done = subprocess.run(
        [*container, sys.executable, *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert "as separate users" in done.stdout, done.stderr
    rows = (tmp_path / "out/grades.csv").read_text(encoding="utf-8-sig")
    assert '"ann","toy","7"' in rows
    assert '"peek","toy","3"' in rows
