"""Compressed and unknown inputs."""

import gzip

import pytest

from harness import DATA, folded, run, stacktap
from imports import refusal_under_cap


def zstd(data):
    return run("zstd", "-c", input=data, encoding=None).stdout


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
@pytest.mark.parametrize("name", ["version1.stk", "deploy.trace"])
def test_two_members_on_standard_input(compress, name):
    data = (DATA / name).read_bytes()
    command = ["convert", "-f", "folded", "-o", "-"]
    packed = compress(data[:99]) + compress(data[99:])
    result = stacktap(*command, "-", input=packed, encoding=None)
    assert result.stdout.decode() == stacktap(*command, DATA / name).stdout != ""


def test_a_cut_stream_keeps_its_content(tmp_path):
    (tmp_path / "cut").write_bytes(gzip.compress((DATA / "deploy.trace").read_bytes())[:-4])
    assert folded(tmp_path / "cut") == folded(DATA / "deploy.trace")
    assert "breaks at byte" in stacktap("top", tmp_path / "cut", "--strict", status=3).stderr


def test_a_bomb_is_refused(tmp_path):
    start = zstd((DATA / "deploy.trace").read_bytes())
    (tmp_path / "bomb").write_bytes(start + zstd(bytes(8 << 20)) * 1000)
    assert "expands more than 1,000 times" in refusal_under_cap(tmp_path / "bomb")


@pytest.mark.parametrize("text", ["\x01\x02\x03", '{"a": 1}'])
def test_an_unknown_format_lists_the_known(text):
    message = stacktap("top", "-", input=text, status=1).stderr
    assert all(word in message for word in ("known format", "pprof", "OTLP", "Erlang"))
