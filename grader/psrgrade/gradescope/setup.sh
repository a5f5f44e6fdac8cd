#!/usr/bin/env bash
# Install psrgrade in /opt/psrgrade, as root, on Debian or Ubuntu.
# With arguments, it installs what they tell pip to. Without, it installs the autograder beside it.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
home=/opt/psrgrade
wanted=$(cat "$here/python-version" 2>/dev/null || echo 3.12)

if ! python3 -c "import ensurepip" 2>/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update --quiet
    apt-get install --quiet --yes --no-install-recommends ca-certificates python3 python3-venv
fi

if [ "$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')" = "$wanted" ]; then
    python3 -m venv "$home"
else
    # The system's Python is another, so take ours from conda-forge, with conda's own installer.
    scratch=$(mktemp -d)
    python3 -m venv "$scratch"
    "$scratch/bin/pip" install --quiet --no-cache-dir "py-rattler<1"
    RATTLER_CACHE_DIR="$scratch/cache" "$scratch/bin/python" - "$wanted" "$home" <<'PYTHON'
import asyncio, os, sys
import rattler

async def install(version, home):
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [f"python={version}", "pip"], virtual_packages=machine)
    await rattler.install(packages, home, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # its threads need not be waited for
PYTHON
    rm -rf "$scratch"
fi

if [ $# -gt 0 ]; then
    "$home/bin/python" -m pip install --no-cache-dir "$@"
else
    "$home/bin/python" -m pip install --no-cache-dir --requirement "$here/requirements.txt"
    packages=$("$home/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    cp -r "$here/packages/." "$packages"
    "$home/bin/python" -m compileall -q "$packages"/psr*
    # So that a broken image fails now, in front of the instructor.
    "$home/bin/python" -P -m psrgrade.gradescope.autograder --rehearse "$here"
fi
