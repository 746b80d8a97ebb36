"""The installations of each runtime that the tests run on. tests/runtimes.sh chooses them."""

import os
import shutil
from pathlib import Path

import pytest


def programs(runtime, program):
    """Parameters for a fixture: Debian's program, or those of the folders in STACKTAP_RUNTIMES."""
    folders = [Path(folder) for folder in os.environ.get("STACKTAP_RUNTIMES", "").split()]
    if not folders:
        path = shutil.which(program, path="/usr/bin") or shutil.which(program)
        return [pytest.param(path, id="system")]
    return [
        pytest.param(str(folder / "bin" / program), id=folder.name, marks=pytest.mark.versions)
        for folder in folders
        if folder.name.startswith(f"{runtime}-")
    ]
