"""Runs a few calls between two stops, for tests/tools/replay_stops.c to step through.

usage: python_steps.py TRUTH CASE
It first runs them under sys.settrace, and writes to TRUTH, as JSON, each stack that they go
through. A stack is root first, and a frame is its name, file and line.
"""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import signal
import sys
import types
from typing import Any, Callable, Iterator


def leaf(value: int) -> int:
    return value


def twin(value: int) -> int:
    return value


def nested(value: int) -> int:
    result = leaf(value)
    return twin(result)


class Thing:
    def __init__(self) -> None:
        self.value = leaf(1)


def numbers() -> Iterator[int]:
    yield leaf(1)
    yield 2


def fails() -> None:
    raise KeyError


async def inner() -> None:
    leaf(1)


async def outer() -> None:
    await inner()  # makes inner


def calls() -> None:
    nested(1)
    Thing()
    try:
        fails()
    except KeyError:
        twin(1)


def from_c() -> None:
    # Each entry finds on the stack what the one before it left there.
    next(map(nested, ONE))
    next(map(twin, ONE))


def generators() -> None:
    made = numbers()  # makes numbers
    next(made)
    [value for value in made]
    task = outer()  # makes outer
    next(task.__await__(), None)


def like_a_greenlet() -> None:
    """Before 3.11. For a while its frame has no caller, though the native stack goes on."""
    link = ctypes.c_void_p.from_address(id(sys._getframe()) + 24)
    caller, link.value = link.value, None
    from_c()
    link.value = caller


def delegating() -> Iterator[int]:
    yield from catching()


def catching() -> Iterator[int]:
    try:
        yield 1
    except KeyError:
        yield leaf(2)


def thrown() -> None:
    made: Any = delegating()
    next(made)
    made.throw(KeyError)


def generated() -> None:
    GENERATED()


def generate() -> Callable[[], object]:
    """A function with a frame calls another. Both keep frame pointers."""
    enter, call, leave = "554889e5", "e802000000", "5dc3"
    page = mmap.mmap(
        -1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    )
    page.write(bytes(16) + bytes.fromhex(enter + call + leave + enter + "90" + leave))
    pages.append(page)
    return ctypes.PYFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page, 16)))


def chain(frame: types.FrameType | None) -> list[list[object]]:
    if not frame:
        return []
    code = frame.f_code
    name = getattr(code, "co_qualname", code.co_name)
    return chain(frame.f_back) + [[name, code.co_filename, frame.f_lineno]]


def note(frame: types.FrameType, event: str, _: object) -> Any:
    stack = chain(frame)
    stacks.append(stack)
    if event == "return":
        stacks.append(stack[:-1])
    # No event tells of the moment in which a function runs only to make its generator.
    name = LINES[frame.f_lineno - 1].partition("# makes ")[2]
    if event == "line" and name and sys.version_info >= (3, 11):
        line = globals()[name].__code__.co_firstlineno
        stacks.extend([stack + [[name, __file__, line]], stack])
    return note


def run(work: Callable[[], None], number: int) -> None:
    os.kill(PID, number)
    work()
    os.kill(PID, number)  # fmt: skip # noqa: E702


pages: list[mmap.mmap] = []
stacks: list[list[list[object]]] = []
PID, ONE, GENERATED = os.getpid(), [1], generate()
with open(__file__, encoding="utf-8") as source:
    LINES = source.read().splitlines()
# It is stepped through as it is at first, and again once the interpreter has specialized it.
for tracer, number in [
    (note, 0),
    (None, 0),
    (None, signal.SIGSTOP),
    *[(None, 0)] * 100,
    (None, signal.SIGSTOP),
]:
    sys.settrace(tracer)
    run(globals()[sys.argv[2]], int(number))
with open(sys.argv[1], "w", encoding="utf-8") as truth:
    json.dump([sys.version_info[:2], stacks], truth)
