"""What the tests of input formats share."""

import os
import re
from pathlib import Path

import pytest

from harness import STACKTAP, run, stacktap


def corpus(name):
    if "STACKTAP_CORPUS" not in os.environ:
        pytest.skip("STACKTAP_CORPUS does not name the folder of public test files")
    return Path(os.environ["STACKTAP_CORPUS"]) / name


def convert_to_every_format(path, folder):
    refusal = stacktap("convert", path, "-f", "?", "-o", "-", status=2).stderr
    outputs = [folder / name.replace("*", "x") for name in re.findall(r"\((\S*\*\S*)\)", refusal)]
    outputs.remove(folder / "x.stk")  # only a trace can become one
    assert len(outputs) >= 4
    stacktap("convert", path, *(word for output in outputs for word in ("-o", output)))
    assert all(output.stat().st_size for output in outputs)


def refusal_under_cap(path):
    """The error, from a run with 256 MiB of heap."""
    if b"__asan_init" in STACKTAP.read_bytes():
        capped = ["env", f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:hard_rss_limit_mb=768"]
    else:
        capped = ["prlimit", f"--data={256 << 20}"]
    return run(*capped, STACKTAP, "top", path, status=1).stderr
