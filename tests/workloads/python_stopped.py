"""For a free-threaded build: one thread collects, while one would run and one waits for a lock."""

import gc
import os
import threading
import time


def spin():
    while True:
        pass


def on_a_lock(lock):
    lock.acquire()


def collect():
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        gc.collect()


kept = [[] for _ in range(200_000)]
lock = threading.Lock()
lock.acquire()
threading.Thread(target=on_a_lock, args=(lock,)).start()
threading.Thread(target=spin).start()
collect()
os._exit(0)
