"""Leaks through an extension, and is driven as heap.c is. usage: heap_leak.py ROUNDS REQUESTS"""

import sys
import time

import heap_extension


def churn(requests):
    return sum(len(b"x" * (600 + size)) for size in range(requests))


def remember_session():
    heap_extension.leak(4000)


def main(rounds, requests):
    print("ready", flush=True)
    sys.stdin.readline()
    for _ in range(rounds):
        churn(requests)
        remember_session()
        time.sleep(0.001)
    print("leak", 4000 * rounds, rounds, 4000 * rounds, flush=True)
    sys.stdin.read()


main(*map(int, sys.argv[1:]))
