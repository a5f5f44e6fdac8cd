"""Part one worker from the fork server and from the other workers. Linux only.

Bubblewrap hides the machine from the server. A sandbox for each submission would repeat the
imports, so a forked worker makes namespaces of its own inside the server's, and then gives up
the right to undo them.
"""

import ctypes
import os
import platform
import shutil
import signal
from functools import cache
from pathlib import Path

from psrgrade.settings import DISK_MEGABYTES

DATA = "/psrgrade/data"  # the assignment's files, read-only
CACHE = "/psrgrade/cache"  # compiled code, which only the instructor's solution may share
SCRATCH = "/psrgrade/scratch"
HOME, FOLDER = f"{SCRATCH}/home", f"{SCRATCH}/work"
DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]

# From the kernel's sched.h, mount.h, prctl.h, capability.h and keyctl.h.
_NEW_MOUNTS, _NEW_IPC, _NEW_USERS = 0x20000, 0x8000000, 0x10000000
_NEW_PIDS, _NEW_NETWORK = 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_SET_DEATH_SIGNAL, _SET_DUMPABLE, _SET_NO_NEW_PRIVILEGES = 1, 4, 38
_CAPABILITY_VERSION = 0x20080522
_KEYCTL, _JOIN_NEW_KEYRING = {"x86_64": 250, "aarch64": 219}, 1

_MAX_FILES, _MAX_THREADS = 20_000, 2048


def die_with_parent() -> None:
    _call("prctl", _SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def enter(share_cache: bool) -> None:
    """Return in a descendant that is isolated. All that it starts ends when this process does."""
    _call("unshare", _NEW_MOUNTS | _NEW_PIDS | _NEW_IPC | _NEW_NETWORK)
    _continue_in_child()
    die_with_parent()  # this is the namespace's first process, whose end ends them all
    os.setsid()
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    _mount_scratch(share_cache)

    writable_proc = os.open("/proc", os.O_DIRECTORY)
    # If root is grading, these files are the worker's own, and only this keeps it from changing
    # the devices' modes or the kernel's settings.
    for device in DEVICES:
        kept = os.statvfs(device).f_flag & (_NO_SUID | _NO_EXEC)
        _call("mount", None, device.encode(), None, _REMOUNT | _BIND | _READ_ONLY | kept, None)
    _call("mount", b"proc", b"/proc", b"proc", _READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC, None)
    _give_up_rights(writable_proc)
    os.close(writable_proc)
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)  # so that the worker cannot attach to this process
    _continue_in_child()  # a first process would ignore signals, and inherit every orphan
    _call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)


def _continue_in_child() -> None:
    if child := os.fork():
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))
        while os.wait()[0] != child:
            pass
        os._exit(0)


def _mount_scratch(share_cache: bool) -> None:
    """Put every place that can be written on one small file system, which ends with the worker."""
    copied = {FOLDER: DATA} if share_cache else {FOLDER: DATA, f"{SCRATCH}/cache": CACHE}
    files = [path for source in copied.values() for path in Path(source).rglob("*")]
    size = DISK_MEGABYTES * 10**6 + sum(path.stat().st_size for path in files)
    options = f"size={size},nr_inodes={_MAX_FILES + len(files)}".encode()
    _call("mount", b"tmpfs", SCRATCH.encode(), b"tmpfs", _NO_SUID | _NO_DEVICES, options)
    for target, source in copied.items():
        shutil.copytree(source, target, copy_function=shutil.copyfile)
    for folder in (HOME, f"{SCRATCH}/tmp", f"{SCRATCH}/shm"):
        os.mkdir(folder)
    for name in os.listdir("/tmp"):  # Python itself may be installed there
        place = Path(SCRATCH, "tmp", name)
        (place.mkdir if Path("/tmp", name).is_dir() else place.touch)()
        _bind(f"/tmp/{name}", str(place))
    _bind(f"{SCRATCH}/tmp", "/tmp")
    _bind(f"{SCRATCH}/shm", "/dev/shm")
    if not share_cache:
        _bind(f"{SCRATCH}/cache", CACHE)


def _give_up_rights(proc: int) -> None:
    import resource

    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USERS)  # which locks the mounts
    for name, text in {
        "self/setgroups": "deny",
        "self/uid_map": f"1000 {user} 1",
        "self/gid_map": f"1000 {group} 1",
        "self/oom_score_adj": "1000",
        "sys/user/max_user_namespaces": "0",
    }.items():
        file = os.open(name, os.O_WRONLY, dir_fd=proc)
        os.write(file, text.encode())
        os.close(file)
    if keyctl := _KEYCTL.get(platform.machine()):  # the login's keyring is inherited otherwise
        _libc().syscall(keyctl, _JOIN_NEW_KEYRING, None)
    for kind, most in [(resource.RLIMIT_CORE, 0), (resource.RLIMIT_NPROC, _MAX_THREADS)]:
        allowed = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (allowed if 0 <= allowed < most else most,) * 2)
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)())


def _bind(source: str, target: str) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), None, _BIND | _RECURSIVE, None)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> None:
    widened = [ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments]
    if getattr(_libc(), function)(*widened):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")
