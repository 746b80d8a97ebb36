"""The cache of inflated debug sections saves time, and never changes a result."""

import os
import shutil

import pytest
from harness import stacktap
from recording import record

GIB = 1 << 30


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    work = "sum(len(str(n)) for n in range(1000000))"
    return record(tmp_path_factory.mktemp("cache") / "a.stk", "--", "/usr/bin/python3", "-c", work)


def convert(trace, cache_home):
    options = "--lines", "--interpreter-frames", "-f", "folded", "-o", "-"
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache_home)}
    return stacktap("convert", trace, *options, env=environment).stdout


@pytest.fixture(scope="module")
def expected(trace):
    text = convert(trace, os.devnull)
    assert "ceval.c:" in text
    return text


def inodes(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_entries_are_used_again_and_are_safe_to_delete(trace, expected, tmp_path):
    folder = tmp_path / "cache" / "stacktap"
    assert convert(trace, folder.parent) == expected
    first = inodes(folder)
    for path in folder.iterdir():
        os.utime(path, (0, 0))

    assert convert(trace, folder.parent) == expected
    assert first and inodes(folder) == first
    assert all(path.stat().st_mtime for path in folder.iterdir())
    shutil.rmtree(folder)
    assert convert(trace, folder.parent) == expected


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data.replace(b"\x01", b"\x02")]
)
def test_a_damaged_entry_is_replaced(trace, expected, tmp_path, damage):
    convert(trace, tmp_path)
    entries = {path: path.read_bytes() for path in (tmp_path / "stacktap").iterdir()}
    for path, data in entries.items():
        path.write_bytes(damage(data))

    assert convert(trace, tmp_path) == expected
    assert all(path.read_bytes() == data for path, data in entries.items())


def test_the_oldest_entry_gives_way(trace, tmp_path):
    folder = tmp_path / "stacktap"
    folder.mkdir()
    for age, name in enumerate(["notes.txt", "old.section", "recent.section"]):
        (folder / name).touch()
        os.truncate(folder / name, GIB)
        os.utime(folder / name, (age, age))
    convert(trace, tmp_path)

    assert {"notes.txt", "old.section", "recent.section"} - set(inodes(folder)) == {"old.section"}


def test_another_users_folder_is_left_alone(trace, expected, tmp_path):
    shutil.chown(tmp_path, "nobody")

    assert convert(trace, tmp_path) == convert(trace, tmp_path / ".cache") == expected
    assert not inodes(tmp_path)
