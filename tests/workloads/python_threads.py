"""After a line of input, runs threads whose functions tell which names they should have."""

import _thread
import os
import sys
import threading
import time


def work(seconds):
    """With waits that are too short to sample, and others."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))
        time.sleep(1e-6)


def long_name():
    work(0.04)
    time.sleep(0.05)


class WithOwnDict(threading.Thread):
    """Its attributes no longer lie where those of other threads do."""

    def run(self):
        vars(self).update({number: number for number in range(100)})
        own_dict()


def own_dict():
    work(0.04)


def unnamed():
    threading.current_thread()  # which makes up a name
    work(0.04)


def first_name():
    work(0.04)


def second_name():
    work(0.04)


def renamed():
    first_name()
    threading.current_thread().name = "second"
    time.sleep(0.25)
    work(0.01)
    second_name()


def even():
    work(0.002)


def odd():
    work(0.002)


def main():
    work(0.02)
    threads = [
        threading.Thread(target=long_name, name="a name of more than 15 bytes: 線程"),
        WithOwnDict(name="own dict"),
        threading.Thread(target=renamed, name="first"),
    ]
    for thread in threads:
        thread.start()
    _thread.start_new_thread(unnamed, ())
    # Each gets the ident of the one before.
    for number in range(30):
        thread = threading.Thread(target=(even, odd)[number % 2], name=f"brief-{number}")
        thread.start()
        thread.join()
    for thread in threads:
        thread.join()


print("ready", flush=True)
sys.stdin.readline()
main()
os._exit(0)
