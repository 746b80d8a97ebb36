"""Boots each arm64 kernel once, for all the tests that were chosen. See tests/arm64.sh.

test_arm64_NAME.py judges what tests/guest/arm64/NAME.sh leaves in its folder, and may have:

    PACKAGES = ["python3"]     Debian's, which the script finds in /usr
    def build(folder): ...     makes the files that the script finds in /bin

The script can use the functions of tests/guest/functions.sh.
"""

import os
import shutil

import pytest
from arm64 import CROSS_BUILD, debian
from harness import ROOT, run

GUEST = ROOT / "tests" / "guest"
SECONDS_PER_SCRIPT = 600


def name_of(module):
    return module.__name__.removeprefix("test_arm64_")


@pytest.fixture(scope="session")
def parts(request, tmp_path_factory):
    """By its name, the folder of each part's script and programs."""
    modules = {item.module: None for item in request.session.items if "guest" in item.fixturenames}
    debian(*(package for module in modules for package in getattr(module, "PACKAGES", ())))
    parent = tmp_path_factory.mktemp("parts", numbered=False)
    for module in modules:
        folder = parent / name_of(module)
        folder.mkdir()
        getattr(module, "build", lambda _: None)(folder)
        shutil.copy(GUEST / "arm64" / f"{folder.name}.sh", folder / "script")
    return parent


@pytest.fixture(scope="session", params=os.environ.get("STACKTAP_KERNELS", "6.1").split())
def kernel(request):
    return request.param


@pytest.fixture(scope="session")
def booted(kernel, parts, tmp_path_factory):
    results = tmp_path_factory.mktemp(f"arm64-{kernel}", numbered=False)
    seconds = SECONDS_PER_SCRIPT * len(list(parts.iterdir()))
    console = run(
        GUEST / "boot.sh",
        f"arm64-{kernel}",
        debian().parent / "kernels",
        results,
        GUEST / "arm64" / "all.sh",
        CROSS_BUILD / "static" / "stacktap-agent",
        parts,
        env={**os.environ, "GUEST_SECONDS": str(seconds)},
        timeout=None,
    )
    (results / "console.txt").write_text(console.stdout)
    return results


@pytest.fixture(scope="module")
def guest(booted, request):
    """The folder with what this file's script left. What it printed is in output.txt."""
    return booted / name_of(request.module)


@pytest.fixture(scope="module")
def symbols(parts, request):
    """The options with which the converter finds the guest's programs."""
    return "--sysroot", debian(), "--debug-dir", parts / name_of(request.module)


@pytest.fixture(autouse=True)
def show_output(request):
    if "guest" in request.fixturenames:
        print((request.getfixturevalue("guest") / "output.txt").read_text(errors="replace"))
