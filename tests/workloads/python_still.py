"""Prints a thread's ident and the address of a code object, and stays until its input ends."""

import sys
import threading


def stay():
    print(threading.get_ident(), id(stay.__code__), flush=True)
    sys.stdin.read()


class Stubbed:
    """From 3.13 on, its later instances are made under a stub."""

    def __init__(self, stays):
        if stays:
            stay()


def main():
    for number in range(100):
        Stubbed(number == 99)


threading.Thread(target=main, name="still").start()
