"""Run an autograder's real setup.sh and run_autograder in a clean root, much as Gradescope does.

Usage, as root: python tests/grader/bootstrap_gradescope.py NAME ROOT [--suite bullseye]

ROOT is made with debootstrap if it does not exist. The runs have no namespaces, a container's
capabilities and, where control groups of version 1 allow, the memory and processor that
`psrgrade gradescope` asks for. It takes some minutes, so it is not part of `make test`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from psrgrade.catalog import Catalog
from psrgrade.gradescope.package import write_autograder
from psrgrade.notebook.assignment import Role, points

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
GROUPS = Path("/sys/fs/cgroup")


def inside(root, command, before=":", wrapper=()):
    """Run a shell command in the root, with a /proc and a /dev that end with it."""
    mounts = f"mount -t proc proc {root}/proc && mount --rbind /dev {root}/dev"
    # This machine's certificates, in case it reaches the package indexes through a proxy.
    shutil.copyfile(CERTIFICATES, root / "certificates")
    variables = (
        "PATH=/usr/sbin:/usr/bin:/sbin:/bin PIP_CERT=/certificates SSL_CERT_FILE=/certificates"
    )
    enter = [*map(str, wrapper), "chroot", str(root), "env", "-i", *variables.split(), "bash", "-c"]
    script = f'{mounts} && {before} && exec "$@"'
    subprocess.run(["unshare", "--mount", "sh", "-c", script, "-", *enter, command], check=True)


def limited(cores, gigabytes):
    """Groups with those limits, each inside the one that holds this process."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    caps = {"memory": ("limit_in_bytes", gigabytes * 2**30), "cpu": ("cfs_quota_us", cores * 1e5)}
    folders = []
    for controller, (name, cap) in caps.items() if own.keys() >= caps.keys() else ():
        folders.append(GROUPS / controller / own[controller].lstrip("/") / f"trial-{os.getpid()}")
        folders[-1].mkdir()
        (folders[-1] / f"{controller}.{name}").write_text(str(int(cap)))
    return folders


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name")
    parser.add_argument("root", type=Path)
    parser.add_argument(
        "--suite", default="bookworm", help="bullseye's Python is too old, as Gradescope's is"
    )
    options = parser.parse_args()
    root, assignment = options.root.resolve(), Catalog().named(options.name)
    if not root.exists():
        subprocess.run(["debootstrap", "--variant=minbase", options.suite, root], check=True)

    home = root / "autograder"
    for folder in (home, root / "opt/psrgrade"):
        shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(advice := write_autograder(assignment, Path(scratch, "a.zip")), flush=True)
        shutil.unpack_archive(Path(scratch, "a.zip"), home / "source")
    shutil.copy(home / "source/run_autograder", home)
    inside(root, "cd /autograder && chmod +x run_autograder && bash source/setup.sh")

    full = sum(map(points, assignment.with_role(Role.TEST)))
    size = map(float, re.search(r"([\d.]+) CPU, ([\d.]+) GB", advice).groups())
    groups = limited(*size)
    join = " && ".join(f"echo $$ > {group}/cgroup.procs" for group in groups) or ":"
    container = [sys.executable, Path(__file__).with_name("like_a_container.py")]
    trials = {
        "solution": (assignment.path.read_text(), full),
        "handout": (assignment.student_version, 0),
    }
    try:
        for title, (notebook, expected) in trials.items():
            for folder in (home / "submission", home / "results"):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            (home / "submission/work.ipynb").write_text(notebook)
            start = time.monotonic()
            inside(root, "/autograder/run_autograder", join, container)
            score = json.loads((home / "results/results.json").read_text())["score"]
            print(f"The {title} scores {score:g} of {full:g}, in {time.monotonic() - start:.0f} s")
            assert score == expected
        for peak in (path for group in groups for path in group.glob("memory.max_usage_in_bytes")):
            print(f"Most memory, with cached files: {int(peak.read_text()) / 2**20:.0f} MB")
    finally:
        for group in groups:
            group.rmdir()


if __name__ == "__main__":
    main()
