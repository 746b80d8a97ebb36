"""Folded stacks as input."""

import random

import pytest
from harness import folded, info, stacktap

CLEAN = "app;main;work 5\napp;main;worker 2;sys_read_[k] 3\napp;main;work 1\n"
STACKS = {("app", "main", "work"): 6, ("app", "main", "worker_2", "sys_read"): 3}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "in.txt").write_bytes(text.encode())
        return tmp_path / "in.txt"

    return save


@pytest.mark.parametrize(
    "text",
    [CLEAN, CLEAN.replace("\n", "\r\n"), "\ufeff" + CLEAN, CLEAN.replace("\n", "\n\n"), CLEAN[:-1]],
)
def test_however_it_was_saved(saved, text):
    assert folded(saved(text), "--strict") == STACKS


def test_lines_that_end_in_cr_alone_are_not_joined(saved):
    assert "LF or CRLF" in stacktap("top", saved(CLEAN.replace("\n", "\r")), status=1).stderr


@pytest.mark.parametrize("seed", range(5))
def test_round_trip(saved, seed):
    rng = random.Random(seed)
    shapes = ["f{}", "T<a, b>::g{}(int)", "é{}", "k{}_[k]", "j{}_[j]", "i{}_[i]", "#{}", "{}x"]
    names = [rng.choice(shapes).format(number) for number in range(40)]
    stacks = {
        tuple(rng.choices(names, k=rng.randint(1, 30))): rng.randint(1, 2**50) for _ in range(300)
    }
    path = saved("".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks.items()))

    assert folded(path, "--annotate") == stacks


def test_fractions_are_rounded_after_adding(saved):
    path = saved("a 0.4\na 0.4\nb 2.25\n")

    assert folded(path) == {("a",): 1, ("b",): 2}
    assert folded(path, "--metric", "millionths") == {("a",): 800000, ("b",): 2250000}


def test_two_counts(saved):
    path = saved("a;b 1 2\na 3 4\n")

    assert folded(path) == {("a", "b"): 2, ("a",): 4}
    assert folded(path, "--metric", "before") == {("a", "b"): 1, ("a",): 3}


@pytest.mark.parametrize(
    "rest, words",
    [("app;ma", "line 4 does not end"), ("x" * (17 << 20), "line 4, which is past")],
    ids=["cut", "long"],
)
def test_damage_says_where_and_what_was_kept(saved, rest, words):
    path = saved(CLEAN + rest)

    [gap] = info(path)["gaps"]
    assert words in gap["description"] and "stacks kept: 3" in gap["description"]
    assert folded(path) == STACKS
    stacktap("top", "--strict", path, status=3)


def test_an_absurd_depth_keeps_the_leaf_end(saved):
    assert folded(saved("a;" * 1000000 + "leaf 7\n")) == {("[truncated]", *["a"] * 8191, "leaf"): 7}
