"""After a line of input, spends known shares of that many seconds of CPU in known call chains."""

import asyncio
import ctypes
import hashlib
import os
import queue
import sys
import threading
import time

SLICE = 0.01
BLOCK = bytes(1 << 16)


def burn(slices):
    end = time.thread_time() + slices * SLICE
    while time.thread_time() < end:
        sum(range(9)) + len([number * number for number in range(2000)])


class Plain:
    def __init__(self):
        self.método()

    def método(self):
        burn(3)


def 生成器():
    burn(2)
    yield


def through_generator():
    yield from 生成器()


async def inner_coroutine():
    await asyncio.sleep(0)
    burn(2)


async def outer_coroutine():
    await inner_coroutine()


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def 𠮷_compare(left, right):
    burn(1)
    return 0


def through_c(libc=ctypes.CDLL(None)):
    libc.qsort((ctypes.c_int * 2)(), 2, 4, 𠮷_compare)


def without_the_lock():
    end = time.thread_time() + SLICE
    while time.thread_time() < end:
        hashlib.sha256(BLOCK)


def in_thread(turns, done):
    """One thread for all turns: before 3.11, py-spy misjudges those that come and go."""
    while turns.get():
        burn(1)
        without_the_lock()
        done.put(True)


def main(seconds):
    loop = asyncio.new_event_loop()
    turns, done = queue.SimpleQueue(), queue.SimpleQueue()
    threading.Thread(target=in_thread, args=(turns, done)).start()
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.process_time() + seconds
    while time.process_time() < end:
        Plain()
        list(through_generator())
        loop.run_until_complete(outer_coroutine())
        through_c()
        turns.put(True)
        done.get()


main(float(sys.argv[1]))
os._exit(0)
