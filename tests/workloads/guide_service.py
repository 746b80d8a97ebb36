"""A service with something for each question of the guide: a hot loop, a stall and a leak."""

import itertools
import sys
import time

kept = []


def rehash(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(2000))  # the hot line


def remember():
    kept.append(b"x" * 50_000 + b"y")


with open("/proc/self/comm", "w") as name:
    name.write(sys.argv[1])
print("ready", flush=True)
for request in itertools.count(1):
    remember()
    if request % 50 == 0:
        rehash(0.25)
    time.sleep(0.01)
